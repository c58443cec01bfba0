// Transposes a stretch of several rows into a tile that has one row in each lane, and back.
#pragma once

#include <cstddef>
#include <cstring>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/simd/bytes.hpp"
#include "weft/simd/pack.hpp"
#include "weft/simd/squares.hpp"

namespace weft::detail::simd {

/// Moves elements of 4 or 8 `Bytes` between `Rows` rows, a multiple of `Lanes`, and a tile whose turns lie `Pitch`
/// elements apart. `Out` says that they leave the tile.
template <std::size_t Bytes, int Lanes, int Rows, Index Pitch, bool Out, class Arch>
class TileMover {
 public:
  /// Element `turn` of row `lane` is at `rows + lane * stride + turn * pace`, in elements. Only `count` rows exist.
  WEFT_DETAIL_INLINE static void move(std::byte* rows, Index stride, Index pace, int count, Index turns,
                                      std::byte* tile) {
    if (count == Rows && pace == 1)
      by_squares(rows, stride * unit, turns, tile);
    else
      by_elements(rows, stride * unit, pace * unit, count, turns, tile);
  }

 private:
  static constexpr Index unit = Bytes;
  static constexpr std::size_t width = Lanes * Bytes < register_bytes<Arch> ? Lanes * Bytes : register_bytes<Arch>;
  static constexpr int height = width / Bytes;
  using Element = std::conditional_t<Bytes == 4, float, double>;
  using Register = raw::Vector<Element, width>;
  using Squares = raw::Squares<Register>;
  static constexpr int side = Squares::side;

  [[gnu::noinline]] static void by_squares(std::byte* rows, Index stride, Index turns, std::byte* tile) {
    if (turns >= side) {
      // The last square overlaps the one before it, rather than run past the rows.
      for (Index turn = 0; turn < turns - side; turn += side) squares<side>(rows, stride, turn, tile);
      squares<side>(rows, stride, turns - side, tile);
    } else if (turns == 1) {
      squares<1>(rows, stride, 0, tile);
    } else if constexpr (side == 4) {
      if (turns == 2) squares<2>(rows, stride, 0, tile);
      if (turns == 3) squares<3>(rows, stride, 0, tile);
    }
  }

  /// Moves `Turns` turns of every row, from `turn` on.
  template <int Turns>
  WEFT_DETAIL_INLINE static void squares(std::byte* rows, Index stride, Index turn, std::byte* tile) {
    rows += turn * unit;
    tile += turn * Pitch * unit;
#pragma GCC unroll 4
    for (int lane = 0; lane < Rows; lane += height, rows += height * stride, tile += width) {
      Register columns[side]{};
      if constexpr (!Out) Squares::template read<Turns>(rows, stride, columns);
#pragma GCC unroll 4
      for (int i = 0; i < Turns; ++i) {
        if constexpr (Out)
          columns[i] = raw::read<Register>(tile + i * Pitch * unit);
        else
          raw::write(tile + i * Pitch * unit, columns[i]);
      }
      if constexpr (Out) Squares::template write<Turns>(rows, stride, columns);
    }
  }

  /// Padding lanes get zeros, since stale bytes could be subnormal numbers, which are slow.
  [[gnu::noinline]] static void by_elements(std::byte* rows, Index stride, Index pace, int count, Index turns,
                                            std::byte* tile) {
    if (count == Rows && stride == unit) {
      for (Index turn = 0; turn < turns; ++turn)
        for (Index part = 0; part < Rows * unit; part += Index{width})
          copy<width>(rows + turn * pace + part, tile + turn * Pitch * unit + part);
      return;
    }
    if (count == Rows) {
      for (Index turn = 0; turn < turns; ++turn)
#pragma GCC unroll 8
        for (int lane = 0; lane < Rows; ++lane)
          copy<Bytes>(rows + (lane * stride + turn * pace), tile + (turn * Pitch + lane) * unit);
      return;
    }
    for (Index turn = 0; !Out && turn < turns; ++turn) std::memset(tile + turn * Pitch * unit, 0, Rows * Bytes);
    for (int lane = 0; lane < count; ++lane)
      for (Index turn = 0; turn < turns; ++turn)
        copy<Bytes>(rows + (lane * stride + turn * pace), tile + (turn * Pitch + lane) * unit);
  }

  template <std::size_t Count>
  WEFT_DETAIL_INLINE static void copy(std::byte* outside, std::byte* inside) {
    using Run = raw::Vector<Element, Count>;
    raw::write(Out ? outside : inside, raw::read<Run>(Out ? inside : outside));
  }
};

}  // namespace weft::detail::simd
