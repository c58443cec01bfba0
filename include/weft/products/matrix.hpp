// The operands of a matrix product, and the copies that lay them out for the kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/products/call.hpp"
#include "weft/simd/arithmetic.hpp"
#include "weft/simd/memory.hpp"
#include "weft/simd/pack.hpp"

namespace weft::detail::simd {

/// Strides count elements, and may be zero or negative.
template <class T>
struct Matrix {
  const T* data;
  Index row_stride;
  Index column_stride;

  /// The part that starts at this element.
  [[nodiscard]] WEFT_DETAIL_INLINE Matrix from(Index row, Index column) const {
    return {data + (row * row_stride + column * column_stride), row_stride, column_stride};
  }
  [[nodiscard]] WEFT_DETAIL_INLINE Matrix transposed() const { return {data, column_stride, row_stride}; }
};

/// `left` is `rows` by `depth`, and `right` is `depth` by `columns`.
template <class T>
struct Product {
  Matrix<T> left;
  Matrix<T> right;
  Index rows;
  Index columns;
  Index depth;
  int skips = -1;  // if 0 or 1, the terms in which `left` or `right` is 0 are left out

  [[nodiscard]] WEFT_DETAIL_INLINE Product rows_from(Index first, Index count) const {
    return {left.from(first, 0), right, count, columns, depth, skips};
  }
};

template <class T>
WEFT_DETAIL_INLINE Matrix<T> matrix_of(const ProductOperand& operand) {
  return {reinterpret_cast<const T*>(operand.data), operand.strides[0], operand.strides[1]};
}

/// One full register of `T`.
template <class T, class Arch>
using Full = Pack<T, register_bytes<Arch> / static_cast<int>(sizeof(T)), Arch>;

constexpr Index at_most(Index value, Index limit) { return value < limit ? value : limit; }

/// Asks for the register that starts `offset` elements on, which may lie outside the array. Loops that take a whole
/// cache line with each load outrun the processor's own prefetching. Narrower ones do not, so for them this is nothing.
template <class V, class T>
WEFT_DETAIL_INLINE void fetch_ahead([[maybe_unused]] const T* from, [[maybe_unused]] Index offset) {
  if constexpr (sizeof(V) == 64) {
    const auto address = reinterpret_cast<std::uintptr_t>(from) + static_cast<std::uintptr_t>(offset) * sizeof(T);
    __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
  }
}

/// Starts the way from memory to L2 for what lies `bytes` on, which may be outside the array.
WEFT_DETAIL_INLINE void fetch_later(const void* from, Index bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(from) + static_cast<std::uintptr_t>(bytes);
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

/// The same within one long run of memory, all of which is read. It takes the lines of four pages in turn: a processor
/// follows each page as a stream of its own, and one stream gets only three quarters of what memory can give a core.
inline constexpr Index stream_window = 4 * 4096;
WEFT_DETAIL_INLINE void fetch_in_streams(const void* from, Index bytes) {
  const auto at = reinterpret_cast<std::uintptr_t>(from) + static_cast<std::uintptr_t>(bytes);
  const auto address = (at & ~std::uintptr_t{stream_window - 1}) | (at << 6U & 0x3000U) | (at >> 2U & 0xFC0U);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// `sum + a * b`, rounded once where the instruction set can. The operators would leave that to the compiler's tuning.
template <class P>
WEFT_DETAIL_INLINE typename P::Raw add_product(typename P::Raw sum, typename P::Raw a, typename P::Raw b) {
  using Part = typename P::Part;
  using Register = typename Part::register_type;
  return typename P::Raw(simd::fma(Part(Register(a)), Part(Register(b)), Part(Register(sum))).data);
}

/// Transposes a square of registers, by transposing its 2 by 2 blocks at each scale from `Scale` down.
template <int Scale, class V>
WEFT_DETAIL_INLINE void transpose_square(V* rows) {
#pragma GCC unroll 16
  for (int i = 0; i < raw::lane_count<V>; ++i)
    if ((i & Scale) == 0) raw::Shuffles<raw::lane_count<V>>::template transpose<Scale>(rows[i], rows[i + Scale]);
  if constexpr (Scale > 1) transpose_square<Scale / 2>(rows);
}

/// Copies `rows` by `columns` elements into strips of `Width` columns. Each strip is dense, and `rows * Width`
/// elements long. Zeros fill up the last register of each row.
template <class P, int Width, class T>
[[gnu::noinline]] void pack_strips(Matrix<T> from, Index rows, Index columns, T* to) {
  using V = typename P::Raw;
  constexpr int lanes = P::size;
  Index column = 0;
  if (from.column_stride == 1 && columns >= Width) {
    // A few rows at a time, so that the reads are a few long streams and the writes fill whole cache lines.
    column = columns / Width * Width;
    for (Index first = 0; first < rows; first += 8)
      for (Index strip = 0; strip < column; strip += Width)
        for (Index row = first; row < at_most(first + 8, rows); ++row)
#pragma GCC unroll 4
          for (int i = 0; i < Width; i += lanes) {
            const T* const source = from.from(row, strip + i).data;
            fetch_ahead<V>(source, 8 * from.row_stride);
            raw::write(to + strip * rows + row * Width + i, raw::read<V>(source));
          }
  }
  for (; column < columns; column += lanes) {
    const int count = static_cast<int>(at_most(columns - column, lanes));
    T* const strip = to + column / Width * Width * rows + column % Width;
    Index row = 0;
    if (from.column_stride == 1) {
      for (; row < rows; ++row) store(strip + row * Width, load<P>(from.from(row, column).data, count));
    } else if (from.row_stride == 1) {
      for (; row + lanes <= rows; row += lanes) {
        V square[static_cast<unsigned>(lanes)];
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i) square[i] = i < count ? raw::read<V>(from.from(row, column + i).data) : V{};
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i)
          fetch_ahead<V>(from.from(row, column).data, (i + 2 * lanes) * from.column_stride);
        transpose_square<lanes / 2>(square);
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i) raw::write(strip + (row + i) * Width, square[i]);
      }
    }
    for (; row < rows; ++row)
      store(strip + row * Width, load_strided<P>(from.from(row, column).data, from.column_stride, count));
  }
}

/// Copies `rows` by `columns` elements into rows that start `stride` elements apart. `Arch` keeps the linker from
/// swapping in a copy that was built for another instruction set.
template <class Arch, class T>
void copy_matrix(Matrix<T> from, Index rows, Index columns, T* to, Index stride) {
  for (Index row = 0; row < rows; ++row)
#pragma GCC unroll 4
    for (Index column = 0; column < columns; ++column) to[row * stride + column] = *from.from(row, column).data;
}

}  // namespace weft::detail::simd
