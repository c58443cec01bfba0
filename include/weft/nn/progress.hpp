// The progress bar that `fit` draws.
#pragma once

#include <chrono>
#include <cmath>
#include <cstdio>

#include "weft/nn/history.hpp"
#include "weft/os/terminal.hpp"

namespace weft::detail::learn {

/// One epoch's line on a terminal. It writes nothing to any other file.
class ProgressBar {
  using Clock = std::chrono::steady_clock;

 public:
  ProgressBar(std::FILE* file, Index epoch, Index last_epoch)
      : file_(file != nullptr && os::is_terminal(file) ? file : nullptr), epoch_(epoch), last_epoch_(last_epoch) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { end_line(); }

  /// `batches` is how many there are in all, or `dyn`.
  void update(const Tally& tally, Index batches) {
    batches_ = batches;
    if (file_ == nullptr || Clock::now() < next_draw_) return;
    next_draw_ = Clock::now() + std::chrono::milliseconds(100);
    draw(tally);
  }

  /// Ends the line of the pass, so that whatever validation or a callback prints starts on its own.
  void finish(const Tally& tally) {
    if (file_ != nullptr) draw(tally);
    end_line();
  }

  void show_validation(const nn::Scores& scores) {
    if (file_ == nullptr) return;
    std::fputs("  validation", file_);
    print(scores);
    end_line();
  }

 private:
  void draw(const Tally& tally) {
    std::fprintf(file_, "\repoch %lld/%lld  ", static_cast<long long>(epoch_), static_cast<long long>(last_epoch_));
    if (batches_ > 0) {
      const auto done = static_cast<int>(20 * tally.batches / batches_);
      std::fprintf(file_, "[%-20.*s] ", done, "====================");
    }
    std::fprintf(file_, "batch %lld", static_cast<long long>(tally.batches));
    print(tally.means());
  }

  void print(const nn::Scores& scores) {
    std::fprintf(file_, "  loss %.4g", scores.loss);
    if (!std::isnan(scores.accuracy)) std::fprintf(file_, "  accuracy %.4f", scores.accuracy);
    std::fputs("\033[K", file_);  // clears the rest of the line
    std::fflush(file_);
    is_open_ = true;
  }

  void end_line() {
    if (is_open_) std::fputc('\n', file_);
    is_open_ = false;
  }

  std::FILE* file_;
  Index epoch_, last_epoch_, batches_ = dyn;
  Clock::time_point next_draw_{};
  bool is_open_ = false;
};

}  // namespace weft::detail::learn
