// `tile` and `roll`, which treat an array as one period of an endless one.
#pragma once

#include <utility>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/build/untyped/checker.hpp"
#include "weft/graph/primitives/remainder.hpp"

namespace weft::detail {

/// `x` repeated `repeats[axis]` times along each axis. An extent of 1 repeats as a broadcast. Any other is written
/// through a window with two axes on that one: the copy, and the position within it.
constexpr Value tile_axes(Value x, Extents repeats) {
  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  IndexMap read = IndexMap::into(from.rank);
  IndexMap write = IndexMap::into(from.rank);
  Extents window;
  Extents shape = from;
  bool is_done = true;
  for (int axis = 0; axis < from.rank; ++axis) {
    const bool doubles = from[axis] != Sizes::one && repeats[axis] != Sizes::one;
    const bool waits = doubles && window.rank + from.rank - axis == max_rank;  // for a window with axes to spare
    const Size copies = waits ? Sizes::one : std::exchange(repeats[axis], Sizes::one);
    is_done = is_done && !waits;
    shape[axis] = sizes.multiply(from[axis], copies);
    if (copies != Sizes::one) {
      read.repeat();
      write.walk(axis, from[axis]);
      window.push_back(copies);
    }
    if (copies == Sizes::one || doubles) {
      read.walk(axis);
      write.walk(axis);
      window.push_back(from[axis]);
    }
  }
  x = view(x, read, window);
  if (window.rank != from.rank) x = update(x.builder->uninitialized(x.dtype(), shape), write, x);
  return is_done ? x : tile_axes(x, repeats);
}

/// The elements that a roll takes from the end to the front, if a size can say so without reading the shift.
constexpr Size constant_roll(Sizes& sizes, Value shift, Size length) {
  constexpr Index most = 4;
  if (shift.node().kind != Kind::constant || shift.dtype() == DType::u64) return none;
  const auto by = from_bits<Index>(shift.node().value());
  const Index count = sizes.value_or(length, 0);
  if (count <= 0 && (by < -most || by > most)) return none;
  size_of(shift);  // which tells a session that the shift can no longer be fed
  if (count > 0) return sizes.constant((by % count + count) % count);
  // A size divides only by constants, so each whole turn is taken off on its own.
  const Index distance = by < 0 ? -by : by;
  Size rest = sizes.constant(distance);
  for (Index turns = 1; turns < distance; ++turns) {
    const Size fits = sizes.less(sizes.multiply(length, sizes.constant(turns)), sizes.constant(distance));
    rest = sizes.subtract(rest, sizes.multiply(fits, length));
  }
  rest = sizes.minimum(rest, length);
  return by < 0 ? sizes.subtract(length, rest) : rest;
}

namespace untyped {

/// The repeats go with the last axes. More of them than axes add leading axes.
constexpr Value tile(Value x, const Extents& repeats) {
  const int own = x.rank();
  const int rank = own > repeats.rank ? own : repeats.rank;
  if (!Checker("tile", x).require(rank < max_rank, rank_too_high)) return x;
  const auto raised = [&](Extents values) {
    while (values.rank < rank) values = stacked(Sizes::one, values);
    return values;
  };
  for (const Size count : repeats)
    x = guard(x, {Sizes::zero,
                  Check::at_most,
                  count,
                  "tile",
                  "the repeats {} must not be negative",
                  {repeats},
                  &negative_extent});
  return tile_axes(insert_axes(x, all_axes(rank - own), raised(x.shape())), raised(repeats));
}

constexpr Value roll(Value x, Value shift, int axis) {
  Checker check("roll", x, shift);
  shift = check.integer(shift);
  axis = check.axis(axis, x.rank());
  if (check.failed) return x;
  Builder& builder = *x.builder;
  const Extents shape = x.shape();
  const Size length = shape[axis];
  if (const Size wrapped = axis == shape.rank - 1 ? constant_roll(x.sizes(), shift, length) : none; wrapped != none) {
    if (wrapped == Sizes::zero) return x;
    const Size kept = x.sizes().subtract(length, wrapped);
    const Value front = update(builder.uninitialized(x.dtype(), shape), IndexMap::identity(shape.rank),
                               part_along(x, axis, kept, wrapped));
    return update(front, offset_along(shape.rank, axis, wrapped), part_along(x, axis, Sizes::zero, kept));
  }
  const Value offset = call<prim::Mod>(cast(shift, DType::i64), builder.value_of(length));
  // A gather of whole rows fuses at no cost, and counts a negative position from the end.
  if (axis < shape.rank - 1 || shape.rank == max_rank) return gather_along(x, axis, builder.iota({length}, 0) - offset);
  // Along the last axis it would load lane by lane, which is slower than to read a window of two copies.
  Extents repeats;
  while (repeats.rank < shape.rank) repeats.push_back(repeats.rank == axis ? x.sizes().constant(2) : Sizes::one);
  const Value twice = tile_axes(x, repeats);
  return part_along(twice, axis, x.sizes().subtract(length, size_of(offset)), length);
}

}  // namespace untyped
}  // namespace weft::detail
