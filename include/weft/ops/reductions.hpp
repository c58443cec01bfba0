// Reductions over any axes.
#pragma once

#include <concepts>
#include <utility>

#include "weft/graph/build/untyped/reductions.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace detail {

struct KeepDims {};

struct Ddof {
  double value;
};

WEFT_DETAIL_REFUSAL(AxisAsArgument,
                    "a reduction's axes are template arguments, as in sum<0>(x). To compare two operands element by "
                    "element, use maximum or minimum.");

}  // namespace detail

/// As a reduction's last argument, keeps the reduced axes with extent 1, so that the result broadcasts back.
inline constexpr detail::KeepDims keepdims;

// Defines `function<Axes...>(x)` and `function<Axes...>(x, keepdims)`, with the tag `op::Tag<Keep, Axes...>`.
#define WEFT_DETAIL_REDUCTION(function, Tag)                                        \
  namespace op {                                                                    \
  template <bool Keep = false, int... Axes>                                         \
  struct Tag : detail::Callable<Tag<Keep, Axes...>> {                               \
    static constexpr bool keepdims = Keep;                                          \
    static constexpr detail::Value build(auto x, auto... ddof) {                    \
      return detail::untyped::function(x, {Axes...}, Keep, ddof...);                \
    }                                                                               \
  };                                                                                \
  }                                                                                 \
  template <int... Axes, TensorLike X>                                              \
  constexpr auto function(X&& x) {                                                  \
    return op::Tag<false, Axes...>{}(std::forward<X>(x));                           \
  }                                                                                 \
  template <int... Axes, TensorLike X>                                              \
  constexpr auto function(X&& x, detail::KeepDims /*keepdims*/) {                   \
    return op::Tag<true, Axes...>{}(std::forward<X>(x));                            \
  }                                                                                 \
  template <TensorLike X, detail::Scalar Axis>                                      \
  constexpr auto function(const X& /*x*/, Axis /*axis*/, const auto&... /*more*/) { \
    return detail::refused<detail::AxisAsArgument<op::Tag<>, X>>();                 \
  }

/// The sum, which is 0 for no elements. Integers and bools are summed in 64 bits.
WEFT_DETAIL_REDUCTION(sum, Sum)
/// The product, which is 1 for no elements. Integers and bools are multiplied in 64 bits.
WEFT_DETAIL_REDUCTION(prod, Prod)
/// Whether any element is not zero, which is false for no elements.
WEFT_DETAIL_REDUCTION(any, Any)
/// Whether every element is not zero, which is true for no elements.
WEFT_DETAIL_REDUCTION(all, All)
/// The mean, which is NaN for no elements, and double for integers and bools.
WEFT_DETAIL_REDUCTION(mean, Mean)
/// The greatest element, or NaN if there is one. An empty axis is an error.
WEFT_DETAIL_REDUCTION(max, Max)
/// The least element, or NaN if there is one. An empty axis is an error.
WEFT_DETAIL_REDUCTION(min, Min)
/// The position of the first greatest element or NaN. Over several axes, it counts in row-major order.
WEFT_DETAIL_REDUCTION(argmax, Argmax)
/// The position of the first least element or NaN. Over several axes, it counts in row-major order.
WEFT_DETAIL_REDUCTION(argmin, Argmin)
/// The mean squared distance from the mean. It is NaN for no elements, and double for integers and bools.
WEFT_DETAIL_REDUCTION(variance, Variance)
/// The square root of the variance.
WEFT_DETAIL_REDUCTION(stddev, Stddev)
/// The Euclidean length. It overflows or underflows only if the result does.
WEFT_DETAIL_REDUCTION(norm, Norm)
/// `log(sum(exp(x)))`, without overflow. It is minus infinity for no elements.
WEFT_DETAIL_REDUCTION(logsumexp, Logsumexp)
#undef WEFT_DETAIL_REDUCTION

/// As an argument of `variance` or `stddev`, lowers the divisor by `count`. `ddof(1)` gives the sample variance.
constexpr detail::Ddof ddof(double count) { return {count}; }

/// `variance<0>(x, ddof(1))`, optionally followed by `keepdims`.
template <int... Axes, TensorLike X, std::same_as<detail::KeepDims>... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto variance(X&& x, detail::Ddof lost, Keep... /*keepdims*/) {
  return op::Variance<sizeof...(Keep) == 1, Axes...>{}(std::forward<X>(x), lost.value);
}

/// `stddev<0>(x, ddof(1))`, optionally followed by `keepdims`.
template <int... Axes, TensorLike X, std::same_as<detail::KeepDims>... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto stddev(X&& x, detail::Ddof lost, Keep... /*keepdims*/) {
  return op::Stddev<sizeof...(Keep) == 1, Axes...>{}(std::forward<X>(x), lost.value);
}

}  // namespace weft
