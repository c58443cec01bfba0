// Runs an op's SIMD body on plain numbers.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <vector>

#include "weft/simd/comparison.hpp"

namespace weft::test {

/// `Op` on lists of one length, a register at a time and padded with zeros. A predicate gives 0 or 1.
template <class Op, class T, class... More>
std::vector<T> apply_to_lists(const std::vector<T>& first, const More&... more) {
  using Batch = detail::simd::Batch<T, detail::simd::Native>;
  std::vector<T> results(first.size() + Batch::size);
  for (std::size_t start = 0; start < first.size(); start += Batch::size) {
    const auto load = [&](const std::vector<T>& list) {
      std::array<T, Batch::size> lanes{};
      for (std::size_t i = 0; i < Batch::size && start + i < list.size(); ++i) lanes[i] = list[start + i];
      return Batch::load_unaligned(lanes.data());
    };
    const auto result = Op::apply(load(first), load(more)...);
    if constexpr (requires { Op::returns_bool; }) {
      detail::simd::choose(result, T{1}, T{0}).store_unaligned(&results[start]);
    } else {
      result.store_unaligned(&results[start]);
    }
  }
  results.resize(first.size());
  return results;
}

template <class Op, class T, std::same_as<T>... More>
T apply_to(T first, More... more) {
  return apply_to_lists<Op>(std::vector{first}, std::vector{more}...)[0];
}

/// Unlike `==`, tells the two zeros apart and takes all NaNs for one.
template <class T>
bool same_number(T a, T b) {
  if constexpr (std::floating_point<T>) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
  } else {
    return a == b;
  }
}

}  // namespace weft::test
