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

/// Moves elements of 4 or 8 `Bytes` between `Rows` rows, a multiple of `Lanes`, and a tile whose iterations lie `Pitch`
/// elements apart. `Out` says that they leave the tile.
template <std::size_t Bytes, int Lanes, int Rows, Index Pitch, bool Out, class Arch>
class TileMover {
 public:
  /// Element `iteration` of row `lane` is at `rows + lane * stride + iteration * pace`, in elements. Only `count` rows
  /// exist.
  WEFT_DETAIL_INLINE static void move(std::byte* rows, Index stride, Index pace, int count, Index iterations,
                                      std::byte* tile) {
    if (count == Rows && pace == 1)
      by_squares(rows, stride * unit, iterations, tile);
    else
      by_elements(rows, stride * unit, pace * unit, count, iterations, tile);
  }

 private:
  static constexpr Index unit = Bytes;
  static constexpr std::size_t width = Lanes * Bytes < register_bytes<Arch> ? Lanes * Bytes : register_bytes<Arch>;
  static constexpr int height = width / Bytes;
  using Element = std::conditional_t<Bytes == 4, float, double>;
  using Register = raw::Builtin<Element, width>;
  using Squares = raw::Squares<Register>;
  static constexpr int side = Squares::side;

  [[gnu::noinline]] static void by_squares(std::byte* rows, Index stride, Index iterations, std::byte* tile) {
    if (iterations >= side) {
      // The last square overlaps the one before it, rather than run past the rows.
      for (Index iteration = 0; iteration < iterations - side; iteration += side)
        squares<side>(rows, stride, iteration, tile);
      squares<side>(rows, stride, iterations - side, tile);
    } else if (iterations == 1) {
      squares<1>(rows, stride, 0, tile);
    } else if constexpr (side == 4) {
      if (iterations == 2) squares<2>(rows, stride, 0, tile);
      if (iterations == 3) squares<3>(rows, stride, 0, tile);
    }
  }

  /// Moves `Iterations` iterations of every row, from `iteration` on.
  template <int Iterations>
  WEFT_DETAIL_INLINE static void squares(std::byte* rows, Index stride, Index iteration, std::byte* tile) {
    rows += iteration * unit;
    tile += iteration * Pitch * unit;
#pragma GCC unroll 4
    for (int lane = 0; lane < Rows; lane += height, rows += height * stride, tile += width) {
      Register columns[side]{};
      if constexpr (!Out) Squares::template read<Iterations>(rows, stride, columns);
#pragma GCC unroll 4
      for (int i = 0; i < Iterations; ++i) {
        if constexpr (Out)
          columns[i] = raw::read<Register>(tile + i * Pitch * unit);
        else
          raw::write(tile + i * Pitch * unit, columns[i]);
      }
      if constexpr (Out) Squares::template write<Iterations>(rows, stride, columns);
    }
  }

  /// Padding lanes get zeros, since stale bytes could be subnormal numbers, which are slow.
  [[gnu::noinline]] static void by_elements(std::byte* rows, Index stride, Index pace, int count, Index iterations,
                                            std::byte* tile) {
    if (count == Rows && stride == unit) {
      for (Index iteration = 0; iteration < iterations; ++iteration)
        for (Index part = 0; part < Rows * unit; part += Index{width})
          copy<width>(rows + iteration * pace + part, tile + iteration * Pitch * unit + part);
      return;
    }
    if (count == Rows) {
      for (Index iteration = 0; iteration < iterations; ++iteration)
#pragma GCC unroll 8
        for (int lane = 0; lane < Rows; ++lane)
          copy<Bytes>(rows + (lane * stride + iteration * pace), tile + (iteration * Pitch + lane) * unit);
      return;
    }
    for (Index iteration = 0; !Out && iteration < iterations; ++iteration)
      std::memset(tile + iteration * Pitch * unit, 0, Rows * Bytes);
    for (int lane = 0; lane < count; ++lane)
      for (Index iteration = 0; iteration < iterations; ++iteration)
        copy<Bytes>(rows + (lane * stride + iteration * pace), tile + (iteration * Pitch + lane) * unit);
  }

  template <std::size_t Count>
  WEFT_DETAIL_INLINE static void copy(std::byte* outside, std::byte* inside) {
    using Run = raw::Builtin<Element, Count>;
    raw::write(Out ? outside : inside, raw::read<Run>(Out ? inside : outside));
  }
};

}  // namespace weft::detail::simd
