// Moves the elements of a plane between any two layouts: by rows, by transposed squares, or one at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/interpreter/call.hpp"
#include "weft/products/matrix.hpp"
#include "weft/runtime/journal.hpp"
#include "weft/simd/squares.hpp"

namespace weft::detail {

/// One side of a plane as elements of `T`. It is a copy, which no store can be suspected of changing.
template <class T>
struct Strided {
  T* first;
  Index column_step, row_step;

  WEFT_DETAIL_INLINE explicit Strided(const Plane::Side& side)
      : first(pointer_to<T>(side.first)), column_step(side.column_step), row_step(side.row_step) {}
  [[nodiscard]] WEFT_DETAIL_INLINE T* row(Index number) const { return first + number * row_step; }
};

/// Calls `f(to, from, offset)` for each element, along the longer axis. The offset is the scaled index, or else 0.
template <class T, class F>
WEFT_DETAIL_INLINE void for_each_pair(Plane plane, F f) {
  if (plane.rows > plane.columns && plane.columns < 16) {
    std::swap(plane.rows, plane.columns);
    for (Plane::Side* side : {&plane.to, &plane.from, &plane.other}) std::swap(side->row_step, side->column_step);
  }
  const Strided<T> to(plane.to);
  const Strided<T> from(plane.from);
  const Strided<Index> indices(plane.other);
  for (Index row = 0; row < plane.rows; ++row) {
    T* a = to.row(row);
    T* b = from.row(row);
    const Index* index = indices.row(row);
    if (indices.column_step == 0) {
      const Index offset = *index * plane.scale;
#pragma GCC unroll 4
      for (Index at = 0; at < plane.columns; ++at) f(a + at * to.column_step, b + at * from.column_step, offset);
    } else {
      for (Index at = 0; at < plane.columns; ++at)
        f(a + at * to.column_step, b + at * from.column_step, index[at * indices.column_step] * plane.scale);
    }
  }
}

/// Rows of at least `Piece` bytes. The last piece of each overlaps the one before it, rather than run past the end.
template <class T, std::size_t Piece, bool Repeats>
WEFT_DETAIL_INLINE void copy_rows(const Plane& plane) {
  constexpr Index step = Piece / sizeof(T);
  if constexpr (step > 1) {
    if (plane.columns < step) return copy_rows<T, Piece / 2, Repeats>(plane);
  }
  using V = simd::raw::Builtin<T, Piece>;
  const Strided<T> to(plane.to);
  const Strided<T> from(plane.from);
  const Strided<Index> indices(plane.other);
  for (Index row = 0, rows = plane.rows, last = plane.columns - step, scale = plane.scale; row < rows; ++row) {
    const T* const source = from.row(row) + (Repeats ? 0 : *indices.row(row) * scale);
    const V end = Repeats ? V{} + simd::raw::read<T>(source) : simd::raw::read<V>(source + last);
    if constexpr (Piece >= 16) {
      for (Index at = 0; at < last; at += step)
        simd::raw::write(to.row(row) + at, Repeats ? end : simd::raw::read<V>(source + at));
    } else {
      simd::raw::write(to.row(row), Repeats ? end : simd::raw::read<V>(source));
    }
    simd::raw::write(to.row(row) + last, end);
  }
}

/// Moves between `wide`, whose rows fill registers, and `tall`, which has them as columns. `Out` says towards `tall`.
template <class V, bool Out, int Count = simd::raw::Squares<V>::side, class T>
void transpose_rows(Strided<T> wide, Index rows, Index columns, T* tall, Index tall_step) {
  if constexpr (Count > 2) {
    if (rows < Count) return transpose_rows<V, Out, Count - 1>(wide, rows, columns, tall, tall_step);
  }
  using Squares = simd::raw::Squares<V>;
  constexpr Index lanes = simd::raw::lane_count<V>;
  const Index stride = tall_step * Index{sizeof(T)};
  for (Index next = 0; next < columns; next += lanes) {
    const Index column = simd::at_most(next, columns - lanes);
    for (Index below = 0; below < rows; below += Count) {
      const Index row = simd::at_most(below, rows - Count);
      auto* const square = reinterpret_cast<std::byte*>(tall + column * tall_step + row);
      V lines[Squares::side]{};
      if constexpr (!Out) Squares::template read<Count>(square, stride, lines);
#pragma GCC unroll 4
      for (int i = 0; i < Count; ++i) {
        if constexpr (Out)
          lines[i] = simd::raw::read<V>(wide.row(row + i) + column);
        else
          simd::raw::write(wide.row(row + i) + column, lines[i]);
      }
      if constexpr (Out) Squares::template write<Count>(square, stride, lines);
    }
  }
}

/// Rows of at least one pack, whose elements lie a short way apart.
template <class P, Index Stride = 4>
WEFT_DETAIL_INLINE void copy_channel(const Plane& plane) {
  if constexpr (Stride > 0) {
    if (plane.from.column_step != Stride) return copy_channel < P, Stride == 2 ? -1 : Stride - 1 > (plane);
  }
  const Strided<typename P::Element> to(plane.to);
  const Strided<typename P::Element> from(plane.from);
  for (Index row = 0, rows = plane.rows, columns = plane.columns; row < rows; ++row) {
    for (Index next = 0; next < columns; next += P::size) {
      const Index at = simd::at_most(next, columns - P::size);
      simd::store(to.row(row) + at, simd::load_channel<P, Stride>(from.row(row) + at * Stride));
    }
  }
}

template <class T, class Arch>
void copy_plane(const Plane& plane);

/// Transposes a source whose short step is not 1, through a block in which its gaps have been closed.
template <class T, class Arch>
[[gnu::noinline]] void transpose_channel(const Plane& plane) {
  constexpr Index side = 32;
  alignas(64) T block[side * side];
  const auto closed = reinterpret_cast<Location>(block);
  const auto start = [](const Plane::Side& of, Index row, Index column) {
    return of.first + static_cast<Location>(row * of.row_step + column * of.column_step) * sizeof(T);
  };
  for (Index row = 0; row < plane.rows; row += side) {
    for (Index column = 0; column < plane.columns; column += side) {
      const Index rows = simd::at_most(plane.rows - row, side);
      const Index columns = simd::at_most(plane.columns - column, side);
      const Plane::Side from{start(plane.from, row, column), plane.from.row_step, plane.from.column_step};
      const Plane::Side to{start(plane.to, row, column), 1, plane.to.row_step};
      copy_plane<T, Arch>({{closed, 1, side}, from, plane.other, rows, columns});
      copy_plane<T, Arch>({to, {closed, side, 1}, plane.other, columns, rows});
    }
  }
}

/// `T` is an unsigned type of the elements' width. `other` has an index into `from` for each.
template <class T, class Arch>
void copy_plane(const Plane& plane) {
  constexpr std::size_t widest = simd::register_bytes<Arch>;
  const auto& [to, from, indices, columns, rows, scale] = plane;
  if (to.column_step == 1 && indices.column_step == 0) {
    if (from.column_step == 1) return copy_rows<T, widest, false>(plane);
    if (from.column_step == 0 && scale == 0) return copy_rows<T, widest, true>(plane);
    if constexpr (sizeof(T) >= 4) {
      using V = simd::raw::Builtin<std::conditional_t<sizeof(T) == 4, float, double>, widest>;
      constexpr Index lanes = simd::raw::lane_count<V>;
      if (from.column_step <= 4 && from.column_step >= -1 && scale == 0 && columns >= lanes &&
          (rows == 1 || from.row_step != 1))
        return copy_channel<simd::Full<simd::raw::LaneOf<V>, Arch>>(plane);
      if (from.row_step == 1 && scale == 0 && columns >= lanes && rows > 1)
        return transpose_rows<V, false>(Strided<T>(to), rows, columns, Strided<T>(from).first, from.column_step);
      if (from.row_step == 1 && scale == 0 && rows >= lanes && columns > 1)
        return transpose_rows<V, true>(Strided<T>({from.first, 1, from.column_step}), columns, rows,
                                       Strided<T>(to).first, to.row_step);
      if (from.row_step > 1 && from.row_step <= 4 && from.column_step > 4 && scale == 0 && rows >= lanes &&
          columns >= lanes)
        return transpose_channel<T, Arch>(plane);
    }
  }
  for_each_pair<T>(plane, [](T* a, const T* b, Index offset) { simd::raw::write(a, simd::raw::read<T>(b + offset)); });
}

/// Adds in order, since several elements may go to one place. `other` has an index into `to` for each.
template <class T, class Arch>
void add_plane(const Plane& plane) {
  using P = simd::Full<T, Arch>;
  const Index whole = plane.to.column_step == 1 && plane.from.column_step == 1 && plane.other.column_step == 0
                          ? plane.columns / P::size * P::size
                          : 0;
  for (Index row = 0; row < plane.rows && whole > 0; ++row) {
    T* const to = Strided<T>(plane.to).row(row) + *Strided<Index>(plane.other).row(row) * plane.scale;
    const T* const from = Strided<T>(plane.from).row(row);
    for (Index at = 0; at < whole; at += P::size)
      simd::store(to + at, simd::apply<prim::Add>(simd::load<P>(to + at), simd::load<P>(from + at)));
  }
  Plane rest = plane;
  for (Plane::Side* side : {&rest.to, &rest.from}) side->first += static_cast<Location>(whole) * sizeof(T);
  rest.columns -= whole;
  if (rest.columns > 0)
    for_each_pair<T>(rest, [](T* a, const T* b, Index offset) { a[offset] = prim::Add::fold(a[offset], *b); });
}

/// Wraps negative indices once, and raises an error for any that is then outside the extent `scale`.
inline void check_indices(const Plane& plane) {
  for_each_pair<Index>(plane, [extent = plane.scale](Index* to, const Index* index, Index /*offset*/) {
    if (extent <= 0) refuse_gathered_index(*index, extent);
    *to = checked_index(*index, extent);
  });
}

/// Writes the position that each element of `from`, which has no memory, would have. `to` has contiguous rows.
template <class Arch>
void write_positions(const Plane& plane) {
  using V = simd::raw::Builtin<Location, simd::register_bytes<Arch>>;
  constexpr int lanes = simd::raw::lane_count<V>;
  const Strided<Location> to(plane.to);
  const auto step = static_cast<Location>(plane.from.column_step);
  for (Index row = 0, columns = plane.columns; row < plane.rows; ++row) {
    V next = simd::raw::Shuffles<lanes>::template iota<V>() * step +
             (plane.from.first + static_cast<Location>(row * plane.from.row_step));
    Index at = 0;
    for (; at + lanes <= columns; at += lanes, next += lanes * step) simd::raw::write(to.row(row) + at, next);
    for (Location last = next[0]; at < columns; ++at, last += step) to.row(row)[at] = last;
  }
}

}  // namespace weft::detail
