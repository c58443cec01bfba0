// Operations that rearrange axes, and `extent`.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/ops/callable.hpp"
#include "weft/ops/typing.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(NotAPermutation, "transpose: name every axis of the operand, or none to reverse them.");
WEFT_DETAIL_REFUSAL(CannotReshape, "reshape: the two shapes cannot hold the same number of elements (-1 is dyn).");
WEFT_DETAIL_REFUSAL(WrongNumberOfExtents, "pass one number for each dyn extent of the result (-1 is dyn).");
WEFT_DETAIL_REFUSAL(CannotBroadcastTo, "the first shape does not broadcast to the second (-1 is dyn).");

constexpr int count_dyn(const Dims& dims) {
  int count = 0;
  for (const Index extent : dims) count += extent == dyn ? 1 : 0;
  return count;
}

constexpr Index static_product(const Dims& dims) {
  Index product = 1;
  for (const Index extent : dims) product = checked(SizeKind::multiply, product, extent == dyn ? 1 : extent);
  return product;
}

/// The sizes of a shape, with one of `given` for each `dyn` extent.
template <class... S>
constexpr Extents fill_extents(Builder& builder, const Dims& dims, const S&... given) {
  const Size sizes[]{size_in(given)..., none};
  Extents shape;
  for (int next = 0; const Index extent : dims)
    shape.push_back(extent == dyn ? sizes[next++] : builder.graph.sizes.constant(extent));
  return shape;
}

/// Whether there is one argument for each `dyn` extent. If not, it refuses them.
template <class Op, class Target, int Given>
constexpr bool extents_are_given() {
  if constexpr (count_dyn(Target::dims) != Given) refuse<WrongNumberOfExtents<Op, Target, Count<Given>>>();
  return count_dyn(Target::dims) == Given;
}

constexpr bool may_reshape(const Dims& from, const Dims& to, bool infers) {
  const Index have = static_product(from);
  const Index want = static_product(to);
  if (infers && want == 0) return false;
  if (count_dyn(from) > 0) return count_dyn(to) > 0 || (have == 0 ? want == 0 : want % have == 0);
  return count_dyn(to) == 0 || want == 0 ? have == want : have % want == 0;
}

constexpr bool may_broadcast_to(const Dims& from, const Dims& to) {
  for (int axis = 0; axis < from.rank && from.rank <= to.rank; ++axis)
    if (const Index target = to[to.rank - from.rank + axis];
        from[axis] != 1 && from[axis] != dyn && target != dyn && from[axis] != target)
      return false;
  return from.rank <= to.rank;
}

/// `value`, broadcast to `shape`. A value that does not fit `T` and `To` is refused.
template <class Op, class T, class To, template <class...> class Misfit = CannotBroadcastTo, class V>
constexpr Value filled(const V& value, const Extents& shape, const char* operation) {
  if constexpr (!may_broadcast_to(dims_in<V>, To::dims)) {
    refuse<Misfit<Op, typename V::shape_type, To>>();
  } else if constexpr (types_agree<Op, Symbol<T>, V>()) {
    const Check complaint{.operation = operation,
                          .problem = "shape {} does not broadcast to {}",
                          .shown = {value.detail_value.shape(), shape}};
    return stretch(value_as<T>(value), shape, complaint);
  }
  return builder_of(value).constant(dtype_of<T>, 0, shape);
}

/// As `stretch`, but an extent that turns out to be 1 at run time repeats too.
constexpr Value broadcast_to(Value x, const Extents& shape) {
  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  IndexMap map = IndexMap::into(from.rank);
  x = expect_valid(x, shape, "broadcast_to");
  for (int axis = 0, own = from.rank - shape.rank; axis < shape.rank; ++axis, ++own) {
    if (own < 0 || from[own] == Sizes::one) {
      map.repeat();
    } else if (from[own] == shape[axis]) {
      map.walk(own);
    } else {
      const Size mismatch =
          sizes.multiply(sizes.subtract(from[own], Sizes::one), sizes.subtract(from[own], shape[axis]));
      x = guard(
          x, {mismatch, Check::equal, Sizes::zero, "broadcast_to", "shape {} does not broadcast to {}", {from, shape}});
      map.walk(own, sizes.less(Sizes::one, from[own]));
    }
  }
  return view(x, map, shape);
}

}  // namespace detail

namespace op {

template <int... Order>
struct Transpose : detail::Callable<Transpose<Order...>> {
  static constexpr bool detail_is_view = true;

  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    if constexpr (sizeof...(Order) != 0 && sizeof...(Order) != X::rank) {
      return refused<NotAPermutation<Transpose, typename X::shape_type>>(x);
    } else if constexpr (!axes_are_valid<Transpose, X::rank, Order...>()) {
      return x;
    } else {
      constexpr PerAxis<int> order = [] {
        PerAxis<int> axes;
        (axes.push_back(wrap_axis(Order, X::rank)), ...);
        while (axes.rank < X::rank) axes.push_back(X::rank - 1 - axes.rank);
        return axes;
      }();
      constexpr Dims dims = [&] {
        Dims permuted;
        for (const int axis : order) permuted.push_back(dims_in<X>[axis]);
        return permuted;
      }();
      return SymbolOf<typename X::value_type, dims>(permute(x.detail_value, order));
    }
  }
};

template <int... Axes>
struct ExpandDims : detail::Callable<ExpandDims<Axes...>> {
  static constexpr bool detail_is_view = true;

  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    constexpr int rank = X::rank + int{sizeof...(Axes)};
    if constexpr (rank > max_rank) {
      return refused<RankTooHigh<ExpandDims, typename X::shape_type>>(x);
    } else if constexpr (!axes_are_valid<ExpandDims, rank, Axes...>()) {
      return x;
    } else {
      constexpr int added = axis_mask<Axes...>(rank);
      constexpr auto expanded = []<class T>(const PerAxis<T>& shape, T one) {
        PerAxis<T> result;
        for (int own = 0; result.rank < rank;) result.push_back(has_axis(added, result.rank) ? one : shape[own++]);
        return result;
      };
      constexpr Dims dims = expanded(dims_in<X>, Index{1});
      return SymbolOf<typename X::value_type, dims>(
          insert_axes(x.detail_value, added, expanded(x.detail_value.shape(), Sizes::one)));
    }
  }
};

template <Index... Target>
struct Reshape : detail::Callable<Reshape<Target...>> {
  static constexpr bool detail_rearranges = true;

  template <class X, class... S>
  static constexpr auto trace(const X& x, const S&... extents) {
    using namespace detail;
    using To = Shape<Target...>;
    using T = typename X::value_type;
    constexpr bool infers = sizeof...(S) == 0 && count_dyn(To::dims) == 1;
    Builder& builder = builder_of(x);
    if constexpr (!may_reshape(dims_in<X>, To::dims, infers)) {
      refuse<CannotReshape<Reshape, typename X::shape_type, To>>();
    } else if constexpr (infers) {
      Sizes& sizes = builder.graph.sizes;
      const Size inferred = sizes.divide(sizes.product(x.detail_value.shape()), static_product(To::dims));
      const Extents shape = fill_extents(builder, To::dims, Number<Index>(builder.value_of(inferred)));
      return Symbol<T, Target...>(reshape(x.detail_value, shape));
    } else if constexpr (extents_are_given<Reshape, To, sizeof...(S)>()) {
      const Extents shape = fill_extents(builder, To::dims, extents...);
      return Symbol<T, Target...>(reshape(expect_valid(x.detail_value, shape, "reshape"), shape));
    }
    return stand_in<T, To::dims>(builder);
  }
};

template <Index... Target>
struct BroadcastTo : detail::Callable<BroadcastTo<Target...>> {
  static constexpr bool detail_rearranges = true;

  template <class X, class... S>
  static constexpr auto trace(const X& x, const S&... extents) {
    using namespace detail;
    using To = Shape<Target...>;
    using T = typename X::value_type;
    if constexpr (!may_broadcast_to(dims_in<X>, To::dims)) {
      refuse<CannotBroadcastTo<BroadcastTo, typename X::shape_type, To>>();
    } else if constexpr (extents_are_given<BroadcastTo, To, sizeof...(S)>()) {
      return Symbol<T, Target...>(broadcast_to(x.detail_value, fill_extents(builder_of(x), To::dims, extents...)));
    }
    return stand_in<T, To::dims>(builder_of(x));
  }
};

template <int A>
struct Extent : detail::Callable<Extent<A>> {
  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    const bool valid = axes_are_valid<Extent, X::rank, A>();
    return Number<Index>(builder_of(x).value_of(valid ? x.detail_value.shape()[wrap_axis(A, X::rank)] : Sizes::one));
  }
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
    constexpr bool valid = detail::axes_are_valid<op::Extent<Axis>, std::remove_cvref_t<X>::rank, Axis>();
    return valid ? x.extent(Axis) : 0;
  } else {
    return op::Extent<Axis>{}(std::forward<X>(x));
  }
}

}  // namespace weft
