// The `signals` section: a log-mel spectrogram, batches of transforms, and filters.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "examples/log_mel.hpp"
#include "tools/benchmarks/signals/sizes.hpp"
#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {
namespace {

template <class T>
Array noise(std::vector<std::int64_t> shape, bool is_complex = false) {
  const std::size_t parts = is_complex ? 2 : 1;
  Array array{std::move(shape), (is_complex ? "complex" : "float") + std::to_string(8 * parts * sizeof(T)), nullptr};
  array.memory = normal_numbers<T>(parts * array.size());
  return array;
}

Problem spectrogram(std::int64_t rate, std::int64_t seconds) {
  const Array filters = noise<float>({audio::bins, audio::bands});
  std::ranges::copy(audio::mel_filters(rate), filters.data());
  const std::int64_t frames = (rate * seconds - audio::frame_length) / audio::frame_step + 1;
  return {"log_mel", {noise<float>({rate * seconds}), filters}, {noise<float>({frames, audio::bands})}};
}

/// Four stable sections, each with a resonance of its own.
Array sections() {
  const Array array = noise<float>({4, 6});
  for (int row = 0; row < 4; ++row)
    std::ranges::copy(std::vector<float>{0.2F, 0.4F, 0.2F, 1, -0.3F * static_cast<float>(row), 0.5F},
                      array.data() + 6 * row);
  return array;
}

}  // namespace

std::vector<Problem> problems() {
  std::vector<Problem> all{spectrogram(16'000, 30)};
  const auto add = [&]<class T>(const std::string& kind, bool is_complex, T /*real*/) {
    for (const std::int64_t n : transform_lengths) {
      const std::int64_t lines = points_in_batch / n;
      all.push_back({kind + std::to_string(n),
                     {noise<T>({lines, n}, is_complex)},
                     {noise<T>({lines, is_complex ? n : n / 2 + 1}, true)}});
    }
  };
  add("fft_float_", true, float{});
  add("fft_double_", true, double{});
  add("rfft_float_", false, float{});
  all.push_back({"convolve", {noise<float>({100'000}), noise<float>({63})}, {noise<float>({100'062})}});
  all.push_back({"sosfilt_1", {sections(), noise<float>({100'000})}, {noise<float>({100'000})}});
  all.push_back({"sosfilt_32", {sections(), noise<float>({32, 4000})}, {noise<float>({32, 4000})}});
  return all;
}

void run_section() {
  const std::vector<Problem> selected = selected_problems();
  const Grid<double> times = hold_contest(selected, {.count = 10});
  std::vector<Row> rows{{"Problem", "weft, µs", "FFTW", "SciPy", "JAX"}};
  for (const Problem& problem : selected) {
    const auto& time = times.at(problem.name);
    Row& row = rows.emplace_back(Row{problem.name, figure(time.at("weft"))});
    for (const char* const peer : {"FFTW", "SciPy", "JAX"})
      row.push_back(time.contains(peer) ? fixed(time.at(peer) / time.at("weft")) : "");
  }
  print_table("signals", rows);
}

}  // namespace weft::bench
