// Transposes a few neighbouring elements of several rows, between memory and registers that have one row in each lane.
#pragma once

#include <cstddef>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/simd/bytes.hpp"
#include "weft/simd/channel.hpp"

namespace weft::detail::simd::raw {
inline namespace WEFT_DETAIL_ARCH {

/// `V` has lanes of 4 or 8 bytes. Shuffles are cheapest within 16 bytes, so a register is taken as a stack of squares.
template <class V>
class Squares {
  using Element = LaneOf<V>;
  static constexpr Index unit = sizeof(Element);

 public:
  static constexpr int side = 16 / sizeof(Element);

  /// Fills `Count` of the `side` registers at `columns`, from rows that start `stride` bytes apart.
  template <int Count>
  WEFT_DETAIL_INLINE static void read(const std::byte* rows, Index stride, V* columns) {
    if constexpr (has_channels<Count>) {
      if (stride == Count * unit) {
#pragma GCC unroll 4
        for (int i = 0; i < Count; ++i)
          columns[i] = ChannelReader<Element, lane_count<V>, Count>::read(rows + i * unit);
        return;
      }
    }
#pragma GCC unroll 4
    for (int i = 0; i < side; ++i) columns[i] = collect<Count, sizeof(V)>(rows + i * stride, stride);
    transpose(columns);
  }

  /// The reverse, which uses up `columns`.
  template <int Count>
  WEFT_DETAIL_INLINE static void write(std::byte* rows, Index stride, V* columns) {
    if constexpr (has_channels<Count>) {
      if (stride == Count * unit) return ChannelWriter<V, Count>::write(rows, columns);
    }
    transpose(columns);
#pragma GCC unroll 4
    for (int i = 0; i < side; ++i) spread<Count>(rows + i * stride, stride, columns[i]);
  }

 private:
  /// Rows that are narrower than a square, and have no gaps between them, can be moved several at a time.
  template <int Count>
  static constexpr bool has_channels = Count > 1 && Count < side;

  WEFT_DETAIL_INLINE static void transpose(V* stack) {
    using All = Shuffles<lane_count<V>>;
    if constexpr (side == 2) {
      All::template transpose<1>(stack[0], stack[1]);
    } else {
      All::zip_quarters(stack[0], stack[2]);
      All::zip_quarters(stack[1], stack[3]);
      All::zip_quarters(stack[0], stack[1]);
      All::zip_quarters(stack[2], stack[3]);
    }
  }

  /// The same row of each square in a stack.
  template <int Count, std::size_t Width>
  WEFT_DETAIL_INLINE static Builtin<Element, Width> collect(const std::byte* row, Index stride) {
    using Piece = Builtin<Element, 16>;
    if constexpr (Width > 16) {
      constexpr Index half = Width / sizeof(Element) / 2;
      return join(collect<Count, Width / 2>(row, stride), collect<Count, Width / 2>(row + half * stride, stride));
    } else if constexpr (Count == 3) {
      auto piece = read_low<Piece, 8>(row);
      piece[2] = raw::read<Element>(row + 8);
      return piece;
    } else {
      return read_low<Piece, Count * sizeof(Element)>(row);
    }
  }

  template <int Count, class Pieces>
  WEFT_DETAIL_INLINE static void spread(std::byte* row, Index stride, Pieces pieces) {
    if constexpr (sizeof(Pieces) > 16) {
      spread<Count>(row, stride, low_half(pieces));
      spread<Count>(row + lane_count<Pieces> / 2 * stride, stride, high_half(pieces));
    } else if constexpr (Count == 3) {
      write_low<8>(row, pieces);
      raw::write(row + 8, pieces[2]);
    } else {
      write_low<Count * sizeof(Element)>(row, pieces);
    }
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::simd::raw
