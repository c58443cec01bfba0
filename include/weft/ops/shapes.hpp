// Operations that rearrange axes, and `extent`.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/graph/build/untyped/shapes.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace op {

template <int... Order>
struct Transpose : detail::Callable<Transpose<Order...>> {
  static constexpr bool detail_is_view = true;
  static constexpr detail::Value build(auto x) { return detail::untyped::transpose(x, {Order...}); }
};

template <int... Axes>
struct ExpandDims : detail::Callable<ExpandDims<Axes...>> {
  static constexpr bool detail_is_view = true;
  static constexpr detail::Value build(auto x) { return detail::untyped::expand_dims(x, {Axes...}); }
};

template <int... Axes>
struct Squeeze : detail::Callable<Squeeze<Axes...>> {
  static constexpr bool detail_is_view = true;
  static constexpr detail::Value build(auto x) { return detail::untyped::squeeze(x, {Axes...}); }

  /// Without axes, the type says which go: the graph may know an extent of 1 that the type calls `dyn`.
  template <class X>
  static constexpr auto trace(detail::Builder& builder, const X& x) {
    using namespace detail;
    if constexpr (sizeof...(Axes) > 0) {
      return Callable<Squeeze>::trace(builder, x);
    } else {
      constexpr Dims dims = inferred<Squeeze, X>.result.dims;
      return SymbolOf<typename X::value_type, dims>(without_axes(x.detail_value, axes_of_extent(dims_in<X>, 1)));
    }
  }
};

template <int... Axes>
struct Flip : detail::Callable<Flip<Axes...>> {
  static constexpr bool detail_is_view = true;
  static constexpr detail::Value build(auto x) { return detail::untyped::flip(x, {Axes...}); }
};

template <Index... Target>
struct Reshape : detail::Callable<Reshape<Target...>> {
  static constexpr bool detail_rearranges = true;

  static constexpr detail::Value build(auto x, auto... extents) {
    detail::Builder& builder = *x.value.builder;
    if constexpr (sizeof...(extents) == 0 && (0 + ... + int{Target == dyn}) == 1)
      return detail::untyped::reshape(x, {(Target == dyn ? detail::none : builder.graph.sizes.constant(Target))...});
    else
      return detail::untyped::reshape(x, detail::fill_extents<Target...>("reshape", builder, {extents...}));
  }

  /// The type is as it was asked for, even where the inferred extent is a constant.
  template <class X, class... S>
  static constexpr auto trace(detail::Builder& builder, const X& x, const S&... extents) {
    return Symbol<typename X::value_type, Target...>(
        detail::Callable<Reshape>::trace(builder, x, extents...).detail_value);
  }
};

template <Index... Target>
struct BroadcastTo : detail::Callable<BroadcastTo<Target...>> {
  static constexpr bool detail_rearranges = true;
  static constexpr detail::Value build(auto x, auto... extents) {
    return detail::untyped::broadcast_to(
        x, detail::fill_extents<Target...>("broadcast_to", *x.value.builder, {extents...}));
  }
};

template <int A>
struct Extent : detail::Callable<Extent<A>> {
  static constexpr detail::Argument build(auto x) { return detail::untyped::extent(x, A); }
};

}  // namespace op

/// Axis `Order[i]` of `x` becomes axis `i`. Without an order, it reverses the axes.
template <int... Order, TensorLike X>
constexpr auto transpose(X&& x) {
  return op::Transpose<Order...>{}(std::forward<X>(x));
}

/// Inserts axes of extent 1 at the given positions of the result.
template <int... Axes, TensorLike X>
  requires(sizeof...(Axes) > 0)
constexpr auto expand_dims(X&& x) {
  return op::ExpandDims<Axes...>{}(std::forward<X>(x));
}

/// Removes axes of extent 1. Without `Axes`, it removes those whose extent is a static 1.
template <int... Axes, TensorLike X>
constexpr auto squeeze(X&& x) {
  return op::Squeeze<Axes...>{}(std::forward<X>(x));
}

/// Reverses the order along the axes, or along all of them.
template <int... Axes, TensorLike X>
constexpr auto flip(X&& x) {
  return op::Flip<Axes...>{}(std::forward<X>(x));
}

/// The same elements in another shape. A lone `dyn` extent is inferred; otherwise pass one number for each.
template <Index... Extents, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto reshape(X&& x, N&&... extents) {
  return op::Reshape<Extents...>{}(std::forward<X>(x), std::forward<N>(extents)...);
}

/// Repeats `x` to fill a shape, given one number for each `dyn` extent. Even a `dyn` extent of 1 repeats.
template <Index... Extents, Operand X, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto broadcast_to(X&& x, N&&... extents) {
  return op::BroadcastTo<Extents...>{}(std::forward<X>(x), std::forward<N>(extents)...);
}

/// The length of an axis: an `Index` for a tensor or a view, and otherwise a number within the graph.
template <int Axis, TensorLike X>
constexpr auto extent(X&& x) {
  if constexpr (detail::Stored<X>) {
    constexpr int rank = std::remove_cvref_t<X>::rank;
    if constexpr (!detail::is_axis(Axis, rank))
      detail::refuse<
          detail::Misuse<&detail::axis_out_of_range, op::Extent<Axis>, detail::Axis<Axis>, detail::Rank<rank>>>();
    return detail::is_axis(Axis, rank) ? x.extent(Axis) : 0;
  } else if constexpr (detail::Untyped<X>) {
    return x.extent(Axis);
  } else {
    return op::Extent<Axis>{}(std::forward<X>(x));
  }
}

}  // namespace weft
