// Fits the source of an assignment to the shape of its destination.
#pragma once

#include "weft/graph/build/untyped/fill.hpp"
#include "weft/ops/callable.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(cannot_assign_shape, misfit,
                    "assign: the source's shape (first) does not broadcast to the destination's (-1 is dyn).");

/// Broadcasts its first operand to a destination's shape, given that shape's `dyn` extents.
template <class T, Index... Dims>
struct Assign : Callable<Assign<T, Dims...>> {
  static constexpr Value build(auto x, auto... extents) {
    const Extents shape = fill_extents<Dims...>("assign", *x.value.builder, {extents...});
    return filled("assign", x, dtype_of<T>, shape, cannot_assign_shape);
  }
};

/// The same, given the value that it replaces.
struct Reassign : Callable<Reassign> {
  static constexpr Value build(auto x, auto old) {
    return filled("assign", x, old.value.dtype(), old.value.shape(), cannot_assign_shape);
  }
};

}  // namespace weft::detail
