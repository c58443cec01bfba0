// The `main` of every benchmark program, and what they all measure and print with.
#include "tools/benchmarks/support/timing.hpp"

#include <benchmark/benchmark.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <iomanip>
#include <iostream>
#include <limits>
#include <new>
#include <random>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <xsimd/xsimd.hpp>

namespace weft::bench {
namespace {

std::regex filter;
std::minstd_rand engine;

struct BestOfTurns : benchmark::BenchmarkReporter {
  std::vector<double> best;

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      double& time = best[std::stoul(run.run_name.function_name)];
      time = std::min(time, run.GetAdjustedRealTime());
    }
  }
};

using Floats = xsimd::batch<float>;
/// More than latency times throughput, and few enough for the registers.
constexpr std::size_t chains = 12;
constexpr std::size_t steps = 50'000;

}  // namespace

std::vector<double> best_times(std::span<const Variant> variants, Turns turns) {
  if (variants.empty()) return {};
  for (std::size_t i = 0; i < variants.size(); ++i) {
    const auto measure = [&run = variants[i].run](benchmark::State& state) {
      run();
      while (state.KeepRunning()) run();
    };
    benchmark::RegisterBenchmark(std::to_string(i).c_str(), measure)
        ->Unit(benchmark::kMicrosecond)
        ->UseRealTime()
        ->MinTime(turns.seconds)
        ->Repetitions(turns.count);
  }
  BestOfTurns reporter;
  reporter.best.assign(variants.size(), std::numeric_limits<double>::infinity());
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::ClearRegisteredBenchmarks();
  return reporter.best;
}

template <class T>
std::shared_ptr<T[]> normal_numbers(std::size_t count, T scale) {
  static constexpr std::align_val_t line{64};
  std::shared_ptr<T[]> numbers(new (line) T[count], [](T* memory) { ::operator delete[](memory, line); });
  std::normal_distribution<T> draw(0, scale);
  std::generate_n(numbers.get(), count, [&] { return draw(engine); });
  return numbers;
}
template std::shared_ptr<float[]> normal_numbers(std::size_t, float);
template std::shared_ptr<double[]> normal_numbers(std::size_t, double);

const double peak_flops = 2 * steps * chains * Floats::size;

void run_at_peak() {
  float seed = 0.5F;
  benchmark::DoNotOptimize(seed);
  const Floats factor = seed;
  std::array<Floats, chains> sums;
#pragma GCC unroll 12
  for (std::size_t i = 0; i < chains; ++i) sums[i] = seed + static_cast<float>(i);
  for (std::size_t step = 0; step < steps; ++step)
#pragma GCC unroll 12
    for (Floats& sum : sums) sum = xsimd::fma(sum, factor, factor);
  Floats total = 0;
#pragma GCC unroll 12
  for (const Floats& sum : sums) total += sum;
  benchmark::DoNotOptimize(total.get(0));
}

bool is_selected(const std::string& name) { return std::regex_search(name, filter); }

template <class T>
void expect_same(const std::string& what, std::span<const T> ours, std::span<const T> theirs) {
  double scale = 0;
  for (const T value : theirs) scale += std::abs(value) / static_cast<double>(theirs.size());
  const auto close = [&](double a, double b) { return std::abs(a - b) <= 3e-4 * (scale + std::abs(b)); };
  if (!std::ranges::equal(ours, theirs, close)) throw std::runtime_error(what + ": the results disagree");
}
template void expect_same(const std::string&, std::span<const float>, std::span<const float>);
template void expect_same(const std::string&, std::span<const double>, std::span<const double>);

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

std::string figure(double value) { return fixed(value, int{value < 100} + int{value < 10} + int{value < 1}); }

double geometric_mean(std::span<const double> values) {
  double logs = 0;
  for (const double value : values) logs += std::log(value);
  return std::exp(logs / static_cast<double>(values.size()));
}

void print_table(const std::string& marker, std::span<const Row> rows, std::size_t text_columns) {
  if (rows.size() < 2) return;
  const auto letters = [](const std::string& utf8) {
    return static_cast<std::size_t>(std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; }));
  };
  std::vector<std::size_t> widths(rows[0].size(), 3);
  for (const Row& row : rows)
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], letters(row[i]));
  const auto print = [&](Row row) {
    row.resize(widths.size());
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - letters(row[i]), ' ');
      std::cout << "| " << (i < text_columns ? row[i] + padding : padding + row[i]) << ' ';
    }
    std::cout << "|\n";
  };
  Row rule;
  for (const std::size_t width : widths)
    rule.push_back(std::string(width - 1, '-') + (rule.size() < text_columns ? '-' : ':'));

  std::cout << "<!-- " << marker << " -->\n";
  print(rows[0]);
  print(rule);
  for (const Row& row : rows.subspan(1)) print(row);
  std::cout << "<!-- /" << marker << " -->\n\n" << std::flush;
}

}  // namespace weft::bench

int main(int argc, char** argv) try {
  if (argc > 2) throw std::runtime_error("A benchmark takes one argument at most, a regular expression for its rows.");
  weft::bench::filter = argc == 2 ? argv[1] : "";
  // Peers allocate on each call. If glibc gave freed memory back to the system, they would be timed on page faults.
  mallopt(M_TRIM_THRESHOLD, 1 << 30);   // NOLINT(concurrency-mt-unsafe): no thread has started
  mallopt(M_MMAP_THRESHOLD, 32 << 20);  // NOLINT(concurrency-mt-unsafe): no thread has started
  std::string shuffle = "--benchmark_enable_random_interleaving=true";
  std::array options{argv[0], shuffle.data()};
  int count = 2;
  benchmark::Initialize(&count, options.data());
  weft::bench::run_section();
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
