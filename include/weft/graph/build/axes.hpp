// Edits shapes, and builds views, one axis at a time.
#pragma once

#include <utility>

#include "weft/graph/build/shaping.hpp"

namespace weft::detail {

/// Counts a negative axis from the end.
constexpr int wrap_axis(int axis, int rank) { return axis < 0 ? axis + rank : axis; }

constexpr bool is_axis(int axis, int rank) { return axis >= -rank && axis < rank; }

/// `shape` with the `count` axes from `axis` on replaced by `middle`.
template <class T>
constexpr PerAxis<T> splice_axes(const PerAxis<T>& shape, int axis, int count, const PerAxis<T>& middle) {
  PerAxis<T> result;
  for (int own = 0; own < axis; ++own) result.push_back(shape[own]);
  for (const T& value : middle) result.push_back(value);
  for (int own = axis + count; own < shape.rank; ++own) result.push_back(shape[own]);
  return result;
}

template <class T>
constexpr PerAxis<T> with_extent(PerAxis<T> shape, int axis, T extent) {
  shape[axis] = extent;
  return shape;
}

/// The first `count` axes.
template <class T>
constexpr PerAxis<T> leading_axes(const PerAxis<T>& shape, int count) {
  return splice_axes(shape, count, shape.rank - count, {});
}

/// The window of an array that begins at `start` along `axis`, and at 0 along the others.
constexpr IndexMap offset_along(int rank, int axis, Size start) {
  IndexMap map = IndexMap::identity(rank);
  map.start[axis] = start;
  return map;
}

/// `shape` with one more axis in front.
constexpr Extents stacked(Size rows, const Extents& shape) { return splice_axes(shape, 0, 0, {rows}); }

/// The window onto one row of a stack, whose rows have rank `rank`.
constexpr IndexMap row_of_stack(Size row, int rank) {
  IndexMap map = IndexMap::into(rank + 1);
  map.start[0] = row;
  for (int axis = 1; axis <= rank; ++axis) map.walk(axis);
  return map;
}

/// `x` with its last two axes swapped.
constexpr Value transpose_matrices(Value x) {
  PerAxis<int> order = IndexMap::identity(x.rank()).axis;
  std::swap(order[order.rank - 2], order[order.rank - 1]);
  return permute(x, order);
}

/// `x` with axis `from` at position `to`, and the others in order.
constexpr Value move_axis(Value x, int from, int to) {
  if (from == to) return x;
  return permute(x, splice_axes(splice_axes(IndexMap::identity(x.rank()).axis, from, 1, {}), to, 0, {from}));
}

/// `length` elements from `start` on. The caller sees to it that they lie within `x`.
constexpr Value part_along(Value x, int axis, Size start, Size length) {
  return view(x, offset_along(x.rank(), axis, start), with_extent(x.shape(), axis, length));
}

/// `x` with a new axis of extent 1.
constexpr Value with_unit_axis(Value x, int axis) {
  return insert_axes(x, 1 << axis, splice_axes(x.shape(), axis, 0, {Sizes::one}));
}

/// `x` at position 0 of the axes in the mask, which go.
constexpr Value without_axes(Value x, int axes) {
  const Extents from = x.shape();
  IndexMap map = IndexMap::into(from.rank);
  Extents shape;
  for (int axis = 0; axis < from.rank; ++axis) {
    if (has_axis(axes, axis)) continue;
    map.walk(axis);
    shape.push_back(from[axis]);
  }
  return axes == 0 ? x : view(x, map, shape);
}

/// `x` reversed along the axes in the mask.
constexpr Value flip_axes(Value x, int axes) {
  const Extents shape = x.shape();
  const Size back = x.sizes().constant(-1);
  IndexMap map = IndexMap::identity(shape.rank);
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (!has_axis(axes, axis)) continue;
    map.start[axis] = x.sizes().add(shape[axis], back);
    map.step[axis] = back;
  }
  return view(x, map, shape);
}

}  // namespace weft::detail
