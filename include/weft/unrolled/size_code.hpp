// Turns a plan's symbolic sizes into integer code.
#pragma once

#include <utility>

#include "weft/runtime/journal.hpp"
#include "weft/unrolled/stages.hpp"

namespace weft::detail {
inline namespace WEFT_DETAIL_ARCH {

template <int Count>
using Upto = std::make_integer_sequence<int, Count>;

/// Shapes and checks are `Checked` for overflow. Addresses need not be, since they lie within checked shapes.
template <class Source, Size S, bool Checked = false>
WEFT_DETAIL_INLINE Index size_value([[maybe_unused]] const Index* slots,
                                    [[maybe_unused]] const Index* counters = nullptr) {
  constexpr SizeExpr expr = plan_of<Source>.graph.sizes[S];
  if constexpr (expr.kind == SizeKind::constant) {
    return expr.value;
  } else if constexpr (expr.kind == SizeKind::probe) {
    return 0;
  } else if constexpr (expr.kind == SizeKind::counter) {
    return counters[expr.value];
  } else if constexpr (is_leaf(expr.kind)) {
    return slots[expr.value];
  } else {
    const Index a = size_value<Source, expr.left, Checked>(slots, counters);
    const Index b = size_value<Source, expr.right, Checked>(slots, counters);
    if constexpr (!Checked && expr.kind == SizeKind::add)
      return a + b;
    else if constexpr (!Checked && expr.kind == SizeKind::multiply)
      return a * b;
    else
      return checked<expr.kind>(a, b);
  }
}

template <class Source, Extents Shape>
WEFT_DETAIL_INLINE Dims shape_value([[maybe_unused]] const Index* slots) {
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    Dims dims;
    dims.rank = Shape.rank;
    ((dims.at[Axis] = size_value<Source, Shape.at[Axis], true>(slots)), ...);
    return dims;
  }(std::make_integer_sequence<int, Shape.rank>{});
}

/// Where `Map` leads within a dense array.
template <class Source, IndexMap Map>
WEFT_DETAIL_INLINE MappedWindow window_of(const Dims& array, const Index* slots) {
  return {array, Map.axis, shape_value<Source, Map.step>(slots), shape_value<Source, Map.start>(slots)};
}

/// A negative extent counts as 0 here, because the check that refuses it may lie in a branch that has yet to run.
[[gnu::noinline]] inline Index bytes_for(Dims dims, Index element_bytes) {
  for (int axis = 0; axis < dims.rank; ++axis)
    if (dims[axis] < 0) dims[axis] = 0;
  return checked_size("allocate", dims, element_bytes) * element_bytes;
}

template <class Source, int NodeId>
WEFT_DETAIL_INLINE Index buffer_bytes([[maybe_unused]] const Index* slots) {
  constexpr Node node = plan_of<Source>.graph[NodeId];
  constexpr Dims known = plan_of<Source>.graph.sizes.known(node.shape);
  constexpr Index bytes = [&] {
    for (const Index extent : known)
      if (extent < 0) return dyn;
    return checked_size("allocate", known, bytes_of(node.dtype)) * bytes_of(node.dtype);
  }();
  if constexpr (bytes != dyn)
    return bytes;
  else
    return bytes_for(shape_value<Source, node.shape>(slots), bytes_of(node.dtype));
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
