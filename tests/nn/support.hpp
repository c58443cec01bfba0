// Compares whole models.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "support/tensors.hpp"

namespace weft::test {

/// The largest difference between the elements of two trees. It is infinite for a NaN, or where shapes differ.
double distance(const auto& a, const auto& b) {
  double largest = 0;
  const auto compare = [&](const auto& x, const auto& y) {
    const Elements left = elements(x);
    const Elements right = elements(y);
    if (detail::dims_of(x) != detail::dims_of(y)) largest = HUGE_VAL;
    for (std::size_t i = 0; i < std::min(left.size(), right.size()); ++i)
      largest = std::max(largest, std::isnan(left[i] - right[i]) ? HUGE_VAL : std::abs(left[i] - right[i]));
  };
  detail::tree::for_each(compare, a, b);
  return largest;
}

}  // namespace weft::test
