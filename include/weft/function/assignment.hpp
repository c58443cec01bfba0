// Fits the source of an assignment to the shape of its destination.
#pragma once

#include "weft/ops/shapes.hpp"

namespace weft::detail {

WEFT_DETAIL_REFUSAL(CannotAssignShape,
                    "assign: the source's shape (second) does not broadcast to the destination's (-1 is dyn).");

/// Broadcasts its first operand to a destination's shape, given that shape's `dyn` extents.
template <class T, Index... Extents>
struct Assign : Callable<Assign<T, Extents...>> {
  using To = Shape<Extents...>;

  template <class X, class... S>
  static constexpr auto trace(const X& x, const S&... extents) {
    return Symbol<T, Extents...>(fit(x, fill_extents(builder_of(x), To::dims, extents...)));
  }

  template <class X>
  static constexpr Value fit(const X& x, const detail::Extents& shape) {
    if constexpr (!may_broadcast_to(dims_in<X>, To::dims)) {
      refuse<CannotAssignShape<To, typename X::shape_type>>();
    } else if constexpr (types_agree<Assign, Symbol<T>, X>()) {
      const Check complaint{.operation = "assign",
                            .problem = "shape {} does not broadcast to {}",
                            .shown = {x.detail_value.shape(), shape}};
      return stretch(value_as<T>(x), shape, complaint);
    }
    return builder_of(x).constant(dtype_of<T>, 0, shape);
  }
};

}  // namespace weft::detail
