// Registers the rows of the `features` section, each of which sets a feature of weft beside a yardstick.
#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <initializer_list>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>

#include "tools/benchmarks/support/timing.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft::bench {

/// Registers `workload/name` for each variant. The summary gives each one's time as a multiple of the first's.
/// A variant that takes under a microsecond should loop `calls` times, to hide the cost of reaching it.
void compare(const std::string& workload, std::initializer_list<Variant> variants, int calls = 1);

/// Runs `set_up` once `main` has begun: `const bool registered = bench::add(set_up);`
bool add(void (*set_up)()) noexcept;

/// Fills a tensor with normal numbers.
template <class X>
X noise(X x, float scale = 1) {
  static std::mt19937 random(1);  // NOLINT(cert-msc*): the same data on every run
  for (float& element : x) element = std::normal_distribution<float>(0, scale)(random);
  return x;
}

/// Stops the program unless two variants computed the same numbers.
void expect_close(const std::string& workload, const auto& ours, const auto& theirs) {
  if (!std::ranges::equal(ours, theirs, [](float a, float b) { return std::abs(a - b) <= 1e-3F * (1 + std::abs(b)); }))
    throw std::runtime_error(workload + ": the variants disagree");
}

}  // namespace weft::bench
