// Reads and adds at positions that a tensor of indices holds.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/graph/build/lookup.hpp"
#include "weft/ops/shapes.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(IndicesAreNotIntegers, "indices must be integers. Convert them with weft::cast<T>(x).");
WEFT_DETAIL_REFUSAL(ValuesDoNotFit,
                    "the values' shape (first) does not broadcast to that of the elements they go to (-1 is dyn).");
WEFT_DETAIL_REFUSAL(IndicesDoNotFit,
                    "take_along_axis: the indices must have the operand's rank, and broadcast with it along the "
                    "other axes (-1 is dyn).");

/// Whether `I` can index axis `A` of `X`, and give a result of rank `R`. If not, it refuses them.
template <class Op, int A, class X, class I, int R = X::rank + I::rank - 1>
constexpr bool can_index() {
  if constexpr (!is_integer(dtype_of<typename I::value_type>)) {
    refuse<IndicesAreNotIntegers<Op, typename I::value_type>>();
    return false;
  } else if constexpr (R > max_rank) {
    refuse<RankTooHigh<Op, typename X::shape_type, typename I::shape_type>>();
    return false;
  } else {
    return axes_are_valid<Op, X::rank, A>();
  }
}

/// Whether `V` can be written to elements of `X` that have the shape `To`. If not, it refuses them.
template <class Op, class X, class V, class To>
constexpr bool values_fit() {
  if constexpr (!may_broadcast_to(dims_in<V>, dims_in<To>)) {
    refuse<ValuesDoNotFit<Op, typename V::shape_type, typename To::shape_type>>();
    return false;
  } else {
    return types_agree<Op, Symbol<typename X::value_type>, V>();
  }
}

}  // namespace detail

namespace op {

template <int A = 0>
struct Gather : detail::Callable<Gather<A>> {
  static constexpr bool detail_rearranges = true;

  template <class X, class I>
  static constexpr auto trace(const X& x, const I& indices) {
    using namespace detail;
    if constexpr (!can_index<Gather, A, X, I>()) {
      return x;
    } else {
      constexpr int axis = wrap_axis(A, X::rank);
      constexpr Dims dims = splice_axes(dims_in<X>, axis, 1, dims_in<I>);
      return SymbolOf<typename X::value_type, dims>(gather_along(x.detail_value, axis, indices.detail_value));
    }
  }
};

template <int A = 0>
struct ScatterAdd : detail::Callable<ScatterAdd<A>> {
  template <class X, class I, class V>
  static constexpr auto trace(const X& x, const I& indices, const V& values) {
    using namespace detail;
    using T = typename X::value_type;
    if constexpr (std::is_same_v<T, bool>) {
      refuse<ElementTypeNotAccepted<ScatterAdd, T>>();
    } else if constexpr (can_index<ScatterAdd, A, X, I>()) {
      if constexpr (values_fit<ScatterAdd, X, V, decltype(Gather<A>::trace(x, indices))>())
        return X(scatter_add_along(x.detail_value, wrap_axis(A, X::rank), indices.detail_value, computed_as<T>(values),
                                   "scatter_add"));
    }
    return x;
  }
};

template <int A = -1>
struct TakeAlongAxis : detail::Callable<TakeAlongAxis<A>> {
  static constexpr bool detail_rearranges = true;

  template <class X, class I>
  static constexpr auto trace(const X& x, const I& indices) {
    using namespace detail;
    if constexpr (!can_index<TakeAlongAxis, A, X, I, X::rank>()) {
      return x;
    } else {
      constexpr int axis = wrap_axis(A, X::rank);
      constexpr Broadcast result = Broadcast{with_extent(dims_in<X>, axis, Index{1})}.with(dims_in<I>);
      if constexpr (X::rank != I::rank || !result.valid) {
        return refused<IndicesDoNotFit<TakeAlongAxis, typename X::shape_type, typename I::shape_type>>(x);
      } else {
        const Extents from = x.detail_value.shape();
        const Extents given = indices.detail_value.shape();
        const Check complaint{.operation = "take_along_axis", .problem = cannot_broadcast, .shown = {from, given}};
        const Extents shape = broadcast_shape(x.detail_value.sizes(), with_extent(from, axis, Sizes::one), given);
        const Value array = stretch(x.detail_value, with_extent(shape, axis, from[axis]), complaint);
        const Value positions = stretch(as_positions(indices.detail_value), shape, complaint);
        return SymbolOf<typename X::value_type, result.dims>(take_along(array, axis, positions));
      }
    }
  }
};

}  // namespace op

/// NumPy's `take`: the axes of `indices` replace axis `Axis` of `x`. A negative index counts from the end, and one out
/// of range is an error.
template <int Axis = 0, TensorLike X, Operand I>
constexpr auto gather(X&& x, I&& indices) {
  return op::Gather<Axis>{}(std::forward<X>(x), std::forward<I>(indices));
}

/// `x` with `values` added to the elements that `gather<Axis>(x, indices)` reads. Repeated indices add up.
template <int Axis = 0, TensorLike X, Operand I, Operand V>
constexpr auto scatter_add(X&& x, I&& indices, V&& values) {
  return op::ScatterAdd<Axis>{}(std::forward<X>(x), std::forward<I>(indices), std::forward<V>(values));
}

/// For each index, the element of `x` at that position along `Axis` and at the index's own along the other axes.
template <int Axis = -1, TensorLike X, TensorLike I>
constexpr auto take_along_axis(X&& x, I&& indices) {
  return op::TakeAlongAxis<Axis>{}(std::forward<X>(x), std::forward<I>(indices));
}

}  // namespace weft
