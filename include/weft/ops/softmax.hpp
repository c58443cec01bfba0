// Softmax, as a composition that the fuser turns into one kernel.
#pragma once

#include <utility>

#include "weft/ops/reductions.hpp"

namespace weft {
namespace detail {

/// `x` less its maximum over the axes. The shift cancels out of softmax and its kin, so no gradient flows through it.
constexpr Value less_maximum(Value x, int axes) {
  const Value greatest = reduce(x, axes, op_info<prim::Maximum, 2>, lowest(x.dtype()));
  return x - spread(x.builder->add(over(Kind::identity, greatest)), axes, x);
}

/// An operation on floats that keeps the shape and works along some axes, or along the last if none is given.
/// `Op::along(x, axes)` builds it, and gets the 16-bit floats as float.
template <class Op, int... Axes>
struct AlongAxes : Callable<Op> {
  template <class X>
  static constexpr auto trace(const X& x) {
    using T = typename X::value_type;
    using Result = Like<Symbol, T, X>;
    if constexpr (!Floating<T>) {
      refuse<ElementTypeNotAccepted<Op, T>>();
    } else if constexpr (sizeof...(Axes) == 0) {
      if (axes_are_valid<Op, X::rank, -1>())
        return Result(cast(Op::along(widen(x.detail_value), axis_mask<-1>(X::rank)), dtype_of<T>));
    } else if (axes_are_valid<Op, X::rank, Axes...>()) {
      return Result(cast(Op::along(widen(x.detail_value), axis_mask<Axes...>(X::rank)), dtype_of<T>));
    }
    return Result(x.detail_value);
  }
};

}  // namespace detail

namespace op {

template <int... Axes>
struct Softmax : detail::AlongAxes<Softmax<Axes...>, Axes...> {
  static constexpr detail::Value along(detail::Value x, int axes) {
    const detail::Value weights = weft::exp(detail::less_maximum(x, axes));
    return weights * detail::spread(1 / detail::reduce_sum(weights, axes), axes, x);
  }
};

}  // namespace op

/// `exp(x) / sum(exp(x))` over the axes, or over the last, without overflow.
template <int... Axes, TensorLike X>
constexpr auto softmax(X&& x) {
  return op::Softmax<Axes...>{}(std::forward<X>(x));
}

}  // namespace weft
