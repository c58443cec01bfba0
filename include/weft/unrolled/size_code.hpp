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

template <class Source, Extents Shape, int... Axis>
WEFT_DETAIL_INLINE Dims shape_value([[maybe_unused]] const Index* slots, std::integer_sequence<int, Axis...> /*axes*/) {
  Dims dims;
  dims.rank = Shape.rank;
  ((dims.at[Axis] = size_value<Source, Shape.at[Axis], true>(slots)), ...);
  return dims;
}
template <class Source, Extents Shape>
WEFT_DETAIL_INLINE Dims shape_value(const Index* slots) {
  return shape_value<Source, Shape>(slots, Upto<Shape.rank>{});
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

/// The same with the extents in registers.
template <class... Extent>
[[gnu::noinline]] Index bytes_for_extents(Index element_bytes, Extent... extents) {
  return bytes_for({extents...}, element_bytes);
}

template <class Source, DType Type, Extents Shape, int... Axis>
WEFT_DETAIL_INLINE Index array_bytes([[maybe_unused]] const Index* slots,
                                     std::integer_sequence<int, Axis...> /*axes*/) {
  if constexpr (((plan_of<Source>.graph.sizes.value_or(Shape.at[Axis], dyn) >= 0) && ...)) {
    constexpr Index count = checked_size("allocate", plan_of<Source>.graph.sizes.known(Shape), bytes_of(Type));
    return count * bytes_of(Type);
  } else {
    return bytes_for_extents(bytes_of(Type), size_value<Source, Shape.at[Axis], true>(slots)...);
  }
}

template <class Source, int NodeId>
WEFT_DETAIL_INLINE Index buffer_bytes(const Index* slots) {
  constexpr Node node = plan_of<Source>.graph[NodeId];
  return array_bytes<Source, node.dtype, node.shape>(slots, Upto<node.shape.rank>{});
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
