// The kernel for a matrix of short rows times a vector: each lane takes a row.
#pragma once

#include <cstddef>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/products/matrix.hpp"
#include "weft/simd/squares.hpp"

namespace weft::detail::simd {

/// However a row is loaded, its terms are added in the same order.
template <class T, class Arch>
class LaneProducts {
 public:
  /// Whether transposing the rows costs less than adding up the lanes of each.
  static constexpr bool suits(const Product<T>& p) {
    return p.depth <= 4 || (p.left.column_stride == 1 && p.rows >= lanes && p.depth < lanes + 8);
  }

  static void multiply(const Product<T>& p, Index first_row, Index row_count, T* out) {
    const Index whole = p.left.column_stride == 1 ? row_count / lanes * lanes : 0;
    if (whole > 0) by_squares<side - 1>(p, first_row, whole, out);
    for (Index row = whole; row < row_count; row += lanes) {
      const int count = static_cast<int>(at_most(row_count - row, lanes));
      V sum{};
      for (Index k = 0; k < p.depth; ++k) {
        const P column = load_strided<P>(p.left.from(first_row + row, k).data, p.left.row_stride, count);
        sum = add_product<P>(sum, column.template get<0>(), factor(p.right, k));
      }
      store(out + row, P::of(sum), count);
    }
  }

 private:
  using P = Full<T, Arch>;
  using V = typename P::Raw;
  static constexpr int lanes = P::size;
  static constexpr int side = raw::Squares<V>::side;

  WEFT_DETAIL_INLINE static V factor(const Matrix<T>& right, Index k) {
    return splat<P>(*right.from(k, 0).data).template get<0>();
  }

  /// For whole registers of contiguous rows. `Rest` counts down to the depth that whole squares leave over.
  template <int Rest>
  [[gnu::noinline]] static void by_squares(const Product<T>& p, Index first_row, Index row_count, T* out) {
    if constexpr (Rest > 0) {
      if (p.depth % side != Rest) return by_squares<Rest - 1>(p, first_row, row_count, out);
    }
    const Matrix<T> left = p.left.from(first_row, 0);
    const Matrix<T> right = p.right;
    const Index whole = p.depth - Rest;
    for (Index row = 0; row < row_count; row += lanes) {
      V sum{};
      for (Index k = 0; k < whole; k += side) sum = add_columns<side>(sum, left.from(row, 0), right, k);
      if constexpr (Rest > 0) sum = add_columns<Rest>(sum, left.from(row, 0), right, whole);
      raw::write(out + row, sum);
    }
  }

  template <int Count>
  WEFT_DETAIL_INLINE static V add_columns(V sum, const Matrix<T>& left, const Matrix<T>& right, Index k) {
    V columns[static_cast<unsigned>(side)];
    raw::Squares<V>::template read<Count>(reinterpret_cast<const std::byte*>(left.data + k),
                                          left.row_stride * Index{sizeof(T)}, columns);
#pragma GCC unroll 4
    for (int i = 0; i < Count; ++i) sum = add_product<P>(sum, columns[i], factor(right, k + i));
    return sum;
  }
};

}  // namespace weft::detail::simd
