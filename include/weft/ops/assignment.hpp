// Fits the source of an assignment to the shape of its destination.
#pragma once

#include "weft/ops/shapes.hpp"

namespace weft::detail {

WEFT_DETAIL_REFUSAL(CannotAssignShape,
                    "assign: the source's shape (first) does not broadcast to the destination's (-1 is dyn).");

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
    return filled<Assign, T, To, CannotAssignShape>(x, shape, "assign");
  }
};

}  // namespace weft::detail
