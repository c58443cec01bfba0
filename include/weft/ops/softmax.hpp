// Softmax and its logarithm, as compositions that the fuser turns into one kernel.
#pragma once

#include <utility>

#include "weft/ops/reductions.hpp"

namespace weft {
namespace detail {

/// The maximum, for use as a shift or a scale that cancels out of the result. No gradient flows through it.
constexpr Value detached_maximum(Value x, int axes) {
  return detach(reduce(x, axes, op_info<prim::Maximum, 2>, lowest(x.dtype())));
}

constexpr Value less_maximum(Value x, int axes) { return x - spread(detached_maximum(x, axes), axes, x); }

/// The mask of the axes, or of the last if none is given. It refuses bad ones, and then gives 0.
template <class Op, int Rank, int... Axes>
constexpr int axes_or_last() {
  if constexpr (sizeof...(Axes) == 0)
    return axes_or_last<Op, Rank, -1>();
  else
    return axes_are_valid<Op, Rank, Axes...>() ? axis_mask<Axes...>(Rank) : 0;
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
    } else if (constexpr int axes = axes_or_last<Op, X::rank, Axes...>(); axes != 0) {
      return Result(cast(Op::along(widen(x.detail_value), axes), dtype_of<T>));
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

template <int... Axes>
struct LogSoftmax : detail::AlongAxes<LogSoftmax<Axes...>, Axes...> {
  static constexpr detail::Value along(detail::Value x, int axes) {
    const detail::Value shifted = detail::less_maximum(x, axes);
    return shifted - detail::spread(weft::log(detail::reduce_sum(weft::exp(shifted), axes)), axes, x);
  }
};

}  // namespace op

/// `exp(x) / sum(exp(x))` over the axes, or over the last, without overflow.
template <int... Axes, TensorLike X>
constexpr auto softmax(X&& x) {
  return op::Softmax<Axes...>{}(std::forward<X>(x));
}

/// `x - logsumexp(x)` over the axes, or over the last. It stays finite where `softmax` underflows.
template <int... Axes, TensorLike X>
constexpr auto log_softmax(X&& x) {
  return op::LogSoftmax<Axes...>{}(std::forward<X>(x));
}

}  // namespace weft
