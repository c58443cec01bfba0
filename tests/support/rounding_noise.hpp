// Imitates what an engine is free to do to a floating sum: take its terms in any order, and fuse a product into it.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>

#include "support/plain_array.hpp"

namespace weft::detail {

/// The distance from 1 to the next value of a floating type.
inline double epsilon_of(DType type) {
  return type == DType::f64 ? 0x1p-52 : type == DType::f32 ? 0x1p-23 : type == DType::f16 ? 0x1p-10 : 0x1p-7;
}

/// A sum in higher precision, with what bounds the error of any other way to take it.
struct ExactSum {
  long double total = 0, magnitude = 0;
  int terms = 0;
  bool has_fractions = false;

  void add(long double term) {
    total += term;
    magnitude += std::abs(term);
    ++terms;
    has_fractions = has_fractions || std::trunc(static_cast<double>(term)) != term;
  }
};

/// Evaluating a graph with and without this noise shows how far apart two right answers may lie.
class RoundingNoise {
 public:
  explicit RoundingNoise(unsigned seed) : random_(seed) {}

  /// `rounded`, which is `sum` as a value of `type`, or a value near it. Small whole numbers add up exactly in any
  /// order, so their sum stays.
  Bits disturb(DType type, Bits rounded, const ExactSum& sum) {
    const double epsilon = epsilon_of(type);
    const bool is_exact = !sum.has_fractions && sum.magnitude * std::min(epsilon, epsilon_of(DType::f32)) <= 1;
    if (is_exact || !std::isfinite(sum.magnitude)) return rounded;
    has_disturbed_ = true;
    // Long sums are taken in blocks, so their error stops growing.
    const double reach = 2 * epsilon * std::sqrt(std::min(sum.terms, 256));
    return round_to(type, sum.total + sum.magnitude * std::uniform_real_distribution(-reach, reach)(random_));
  }

  [[nodiscard]] bool has_disturbed() const { return has_disturbed_; }

 private:
  std::mt19937 random_;
  bool has_disturbed_ = false;
};

}  // namespace weft::detail
