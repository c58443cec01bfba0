// The swept kernels as a user would write them.
#pragma once

#include <algorithm>

#include "weft/weft.hpp"

namespace weft::bench {

inline constexpr auto scale_and_shift = compile([](auto x, auto shift) { return x * 2 + shift; });
inline constexpr auto row_sums = compile([](auto x) { return sum<1>(x); });
inline constexpr auto column_sums = compile([](auto x) { return sum<0>(x); });
inline constexpr auto row_softmax = compile([](auto x) { return softmax<1>(x); });
inline constexpr auto transposed = compile([](auto x) { return transpose(x); });
inline constexpr auto picked_rows = compile([](auto x, auto picks) { return gather<0>(x, picks); });
inline constexpr auto picked_columns = compile([](auto x, auto picks) { return gather<1>(x, picks); });
inline constexpr auto product = compile([](auto x, auto weights) { return matmul(x, weights); });

/// The columns of the product, whose result is never larger than its operand.
constexpr Index product_width(Index depth) { return std::min<Index>(depth, 32); }

}  // namespace weft::bench
