// Sorting, selecting the greatest elements, and running sums.
#pragma once

#include <utility>

#include "weft/graph/build/untyped/gather.hpp"
#include "weft/graph/build/untyped/order.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace op {

template <int A = -1>
struct Argsort : detail::Callable<Argsort<A>> {
  static constexpr detail::Value build(auto x) { return detail::untyped::argsort(x, A); }
};

template <int A = -1>
struct Sort : detail::Callable<Sort<A>> {
  static constexpr detail::Value build(auto x) { return detail::untyped::sort(x, A); }
};

/// The positions that `top_k` returns.
template <Index K, int A = -1>
struct ArgTopK : detail::Callable<ArgTopK<K, A>> {
  static constexpr detail::Value build(auto x, auto... k) {
    return detail::untyped::arg_top_k(x, detail::fill_extents<K>("top_k", *x.value.builder, {k...})[0], A);
  }
};

/// The elements that `top_k` returns, given their positions.
template <int A = -1>
struct TopK : detail::Callable<TopK<A>> {
  static constexpr detail::Value build(auto x, auto positions) {
    // For a bad axis, the positions have been refused already.
    return detail::is_axis(A, x.value.rank()) ? detail::untyped::take_along_axis(x, positions, A) : x.value;
  }
};

template <int... A>
struct Cumsum : detail::Callable<Cumsum<A...>> {
  static constexpr detail::Value build(auto x) { return detail::untyped::cumsum(x, A...); }
};

}  // namespace op

/// The positions that would sort `x` along an axis. Equal elements keep their order, and NaNs come last.
template <int Axis = -1, TensorLike X>
constexpr auto argsort(X&& x) {
  return op::Argsort<Axis>{}(std::forward<X>(x));
}

/// `x` in rising order along an axis, with NaNs last.
template <int Axis = -1, TensorLike X>
constexpr auto sort(X&& x) {
  return op::Sort<Axis>{}(std::forward<X>(x));
}

/// A pair: the `K` greatest elements along an axis in falling order, and their positions. For a run-time `k`, call
/// `top_k(x, k)`. A NaN counts as greatest, and the first of equal elements wins.
template <Index K = dyn, int Axis = -1, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<K>
constexpr auto top_k(const X& x, const N&... k) {
  const auto positions = op::ArgTopK<K, Axis>{}(x, k...);
  return std::pair{op::TopK<Axis>{}(x, positions), positions};
}

/// The running sums along an axis, or without one, of all elements in row-major order. Integers and bools are summed in
/// 64 bits, and the error of a floating sum does not grow with its length.
template <int... Axis, TensorLike X>
  requires(sizeof...(Axis) <= 1)
constexpr auto cumsum(X&& x) {
  return op::Cumsum<Axis...>{}(std::forward<X>(x));
}

}  // namespace weft
