// Builds the gathers and scatters that index one axis of an array.
#pragma once

#include <cstdint>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/primitives/comparison.hpp"

namespace weft::detail {

/// Indices as int64. A uint64 too large for that stays out of range, and does not turn into one from the end.
constexpr Value as_positions(Value indices) {
  if (indices.dtype() == DType::u64) indices = call<prim::Minimum>(indices, INT64_MAX);
  return cast(indices, DType::i64);
}

/// The operands of a gather or a scatter in which the axes of some indices take the place of one axis of an array.
struct Lookup {
  IndexMap map;
  Value positions;
};

constexpr Lookup lookup_along(const Extents& array, int axis, Value indices) {
  IndexMap map = IndexMap::into(array.rank);
  for (int own = 0; own < array.rank; ++own) {
    if (own != axis) map.walk(own);
    for (int count = own == axis ? indices.rank() : 0; count > 0; --count) map.repeat();
  }
  const int from_indices = all_axes(indices.rank()) << axis;
  return {map, insert_axes(as_positions(indices), ~from_indices, splice_axes(array, axis, 1, indices.shape()))};
}

constexpr Value gather_along(Value x, int axis, Value indices) {
  const Lookup lookup = lookup_along(x.shape(), axis, indices);
  return gather(x, lookup.map, axis, lookup.positions);
}

WEFT_DETAIL_MISTAKE(values_do_not_fit, misfit,
                    "the values' shape (first) does not broadcast to that of the elements they go to (-1 is dyn).");

/// `values` broadcast to the shape of the elements that they go to.
constexpr Value fit_values(Value values, const Extents& shape, const char* operation) {
  return stretch(values, shape,
                 {.operation = operation,
                  .problem = "values of shape {} do not broadcast to {}",
                  .shown = {values.shape(), shape},
                  .mistake = &values_do_not_fit});
}

constexpr Value scatter_add_along(Value base, int axis, Value indices, Value values, const char* operation) {
  const Lookup lookup = lookup_along(base.shape(), axis, indices);
  return scatter_add(base, lookup.map, axis, fit_values(values, lookup.positions.shape(), operation), lookup.positions);
}

/// The map of a gather or a scatter with one index for each element.
constexpr IndexMap all_but_axis(int rank, int axis) {
  IndexMap map = IndexMap::identity(rank);
  map.axis[axis] = none;
  map.step[axis] = Sizes::zero;
  return map;
}

/// `positions` is int64, and has `x`'s extents along the other axes.
constexpr Value take_along(Value x, int axis, Value positions) {
  return gather(x, all_but_axis(x.rank(), axis), axis, positions);
}

}  // namespace weft::detail
