// Sorting, and selecting the greatest elements.
#pragma once

#include <utility>

#include "weft/graph/primitives/order.hpp"
#include "weft/ops/gather.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(TooFewElements, "top_k: the axis has fewer than k elements.");

}  // namespace detail

namespace op {

template <int A = -1>
struct Argsort : detail::Callable<Argsort<A>> {
  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    constexpr int axis = wrap_axis(A, X::rank);
    if (!axes_are_valid<Argsort, X::rank, A>()) return stand_in<Index, dims_in<X>>(builder_of(x));
    return Like<Symbol, Index, X>(ordered_positions<prim::Argsort>(x.detail_value, axis, x.detail_value.shape()[axis]));
  }
};

template <int A = -1>
struct Sort : detail::Callable<Sort<A>> {
  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    if constexpr (!axes_are_valid<Sort, X::rank, A>())
      return x;
    else
      return X(take_along(x.detail_value, wrap_axis(A, X::rank), Argsort<A>::trace(x).detail_value));
  }
};

/// The positions that `top_k` returns.
template <Index K, int A = -1>
struct ArgTopK : detail::Callable<ArgTopK<K, A>> {
  template <class X, class... S>
  static constexpr auto trace(const X& x, const S&... k) {
    using namespace detail;
    if constexpr (!axes_are_valid<ArgTopK, X::rank, A>()) {
      return stand_in<Index, dims_in<X>>(builder_of(x));
    } else {
      constexpr int axis = wrap_axis(A, X::rank);
      constexpr Dims dims = with_extent(dims_in<X>, axis, K);
      if constexpr (dims_in<X>[axis] != dyn && K > dims_in<X>[axis]) {
        refuse<TooFewElements<Count<K>, Axis<A>, typename X::shape_type>>();
      } else if constexpr (extents_are_given<ArgTopK, Shape<K>, sizeof...(S)>()) {
        const Size kept = fill_extents(builder_of(x), {K}, k...)[0];
        const Extents shape = x.detail_value.shape();
        const char* const problem = "cannot take # elements along an axis of shape {}";
        Value checked = guard(x.detail_value, {Sizes::zero, Check::at_most, kept, "top_k", problem, {{kept}, shape}});
        checked = guard(checked, {kept, Check::at_most, shape[axis], "top_k", problem, {{kept}, shape}});
        return SymbolOf<Index, dims>(ordered_positions<prim::ArgTopK>(checked, axis, kept));
      }
      return stand_in<Index, dims>(builder_of(x));
    }
  }
};

/// The elements that `top_k` returns, given their positions.
template <int A = -1>
struct TopK : detail::Callable<TopK<A>> {
  template <class X, class I>
  static constexpr auto trace(const X& x, const I& positions) {
    if constexpr (detail::is_axis(A, X::rank))
      return TakeAlongAxis<A>::trace(x, positions);
    else
      return x;  // The positions have been refused already.
  }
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

}  // namespace weft
