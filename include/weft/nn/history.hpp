// What training reports: scores, epochs, and the progress bar that shows them.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <optional>
#include <vector>

#include "weft/base/shape.hpp"

namespace weft {
namespace nn {

/// Means over all the examples.
struct Scores {
  double loss = 0;
  /// NaN unless the loss has a member `accuracy`, as the cross-entropies do.
  double accuracy = 0;
};

/// One pass over the training data. Each batch was scored before its update.
struct Epoch : Scores {
  /// From 1, and counting those of earlier calls with the same `TrainingState`.
  Index number = 0;
  std::optional<Scores> validation = std::nullopt;
  /// The time of the pass, without validation.
  double seconds = 0;
};

using History = std::vector<Epoch>;

}  // namespace nn

namespace detail::learn {

/// Adds up the batches of one pass.
struct Tally {
  Index batches = 0, examples = 0;
  nn::Scores totals{};

  void add(double loss, double accuracy, Index count) {
    examples += count;
    totals.loss += loss * static_cast<double>(count);
    totals.accuracy += accuracy * static_cast<double>(count);
  }
  [[nodiscard]] nn::Scores means() const {
    return {totals.loss / static_cast<double>(examples), totals.accuracy / static_cast<double>(examples)};
  }
};

/// One epoch's line on a terminal. It writes nothing to any other file.
class ProgressBar {
  using Clock = std::chrono::steady_clock;

 public:
  ProgressBar(std::FILE* file, Index epoch, Index last_epoch)
      : file_(file != nullptr && ::isatty(::fileno(file)) != 0 ? file : nullptr),
        epoch_(epoch),
        last_epoch_(last_epoch) {}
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

}  // namespace detail::learn
}  // namespace weft
