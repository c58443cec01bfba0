// Mends a product that should leave out the terms in which one operand is 0, even if the other is infinite or NaN.
#pragma once

#include "weft/base/config.hpp"
#include "weft/products/matrix.hpp"
#include "weft/simd/comparison.hpp"

namespace weft::detail::simd {

/// `count` elements of a row of the product, which are at most a register's worth.
template <class T, class Arch>
[[gnu::noinline]] typename Full<T, Arch>::Raw sum_without_zeros(const Product<T>& p, Index row, Index column,
                                                                int count) {
  using P = Full<T, Arch>;
  using V = typename P::Raw;
  constexpr Index block = 512;  // as in the kernels, so that the error grows no faster
  V total{};
  for (Index first = 0; first < p.depth; first += block) {
    V sum{};
    for (Index k = first; k < at_most(first + block, p.depth); ++k) {
      const T* const from = p.right.from(k, column).data;
      const V a = splat<P>(*p.left.from(row, k).data).template get<0>();
      const V b =
          (p.right.column_stride == 1 ? load<P>(from, count) : load_strided<P>(from, p.right.column_stride, count))
              .template get<0>();
      const auto is_kept = (p.skips == 0 ? a : b) != 0;
      sum = add_product<P>(sum, is_kept ? a : V{}, is_kept ? b : V{});
    }
    total += sum;
  }
  return total;
}

/// `out` holds the plain product, in rows that start `stride` elements apart. An element of the other operand that is
/// not finite spoils a whole column or a whole row of it, so the first row or the first column shows them all.
template <class T, class Arch>
[[gnu::noinline]] void skip_zeros(const Product<T>& p, T* out, Index stride) {
  using P = Full<T, Arch>;
  const auto count_from = [&](Index column) { return static_cast<int>(at_most(p.columns - column, P::size)); };
  const auto mend = [&](Index row, Index column) {
    const int count = count_from(column);
    T* const to = out + row * stride + column;
    const auto old = load<P>(to, count).template get<0>();
    store(to, P::of(old == old ? old : sum_without_zeros<T, Arch>(p, row, column, count)),
          count);  // NOLINT(misc-redundant-expression)
  };
  if (p.skips == 1) {
    for (Index row = 0; row < p.rows; ++row)
      if (!__builtin_isfinite(out[row * stride]))
        for (Index column = 0; column < p.columns; column += P::size) mend(row, column);
    return;
  }
  for (Index column = 0; p.rows > 0 && column < p.columns; column += P::size)
    if (simd::in_any_lane<T, Arch>(~simd::isfinite(load<P>(out + column, count_from(column)).part[0])))
      for (Index row = 0; row < p.rows; ++row) mend(row, column);
}

}  // namespace weft::detail::simd
