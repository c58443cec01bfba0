// `squeeze`, `flip` and `split`, which like `slice` move no elements, and which `assign` writes through.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/ops/slice.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(CannotSqueeze, "squeeze: an axis to remove must have extent 1.");
WEFT_DETAIL_REFUSAL(CannotSplit, "split: the number of parts must divide the axis's extent. See split_at.");

/// The mask of the axes whose static extent is `extent`.
constexpr int axes_of_extent(const Dims& dims, Index extent) {
  int mask = 0;
  for (int axis = 0; axis < dims.rank; ++axis) mask |= (dims[axis] == extent ? 1 : 0) << axis;
  return mask;
}

/// An operand that several expressions will use. Only a tensor that outlives the call can be written through them.
template <class X>
using Reused = std::conditional_t<std::is_lvalue_reference_v<X>, X, const X&>;

}  // namespace detail

namespace op {

template <int... Axes>
struct Squeeze : detail::Callable<Squeeze<Axes...>> {
  static constexpr bool detail_is_view = true;

  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    using T = typename X::value_type;
    constexpr int ones = axes_of_extent(dims_in<X>, 1);
    constexpr int axes = sizeof...(Axes) == 0 ? ones : axis_mask<Axes...>(X::rank);
    constexpr Dims dims = pick_axes(dims_in<X>, ~axes);
    if constexpr (!axes_are_valid<Squeeze, X::rank, Axes...>()) {
    } else if constexpr ((axes & ~ones & ~axes_of_extent(dims_in<X>, dyn)) != 0) {
      refuse<CannotSqueeze<Squeeze, typename X::shape_type>>();
    } else {
      Value value = x.detail_value;
      const Check complaint{
          .operation = "squeeze", .problem = "shape {} is not 1 along an axis to remove", .shown = {value.shape()}};
      for (int axis = 0; axis < X::rank; ++axis)
        if (has_axis(axes, axis)) value = expect_extent(value, axis, Sizes::one, complaint);
      return SymbolOf<T, dims>(without_axes(value, axes));
    }
    return stand_in<T, dims>(builder_of(x));
  }
};

template <int... Axes>
struct Flip : detail::Callable<Flip<Axes...>> {
  static constexpr bool detail_is_view = true;

  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    if (!axes_are_valid<Flip, X::rank, Axes...>()) return x;
    return X(flip_axes(x.detail_value, sizeof...(Axes) == 0 ? all_axes(X::rank) : axis_mask<Axes...>(X::rank)));
  }
};

/// Part number `Which` of a `split`.
template <int A, Index Parts, Index Which>
struct Split : detail::Callable<Split<A, Parts, Which>> {
  static constexpr bool detail_is_view = true;

  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    // The refusals leave `Which` out, so that all the parts give one error.
    if constexpr (!axes_are_valid<Split<A, Parts, 0>, X::rank, A>()) {
      return x;
    } else if constexpr (constexpr int axis = wrap_axis(A, X::rank);
                         dims_in<X>[axis] != dyn && dims_in<X>[axis] % Parts != 0) {
      return refused<CannotSplit<Axis<A>, Count<Parts>, typename X::shape_type>>(x);
    } else {
      constexpr Dims dims = with_extent(dims_in<X>, axis, dims_in<X>[axis] == dyn ? dyn : dims_in<X>[axis] / Parts);
      Sizes& sizes = x.detail_value.sizes();
      const Extents shape = x.detail_value.shape();
      const Size length = sizes.divide(shape[axis], Parts);
      const Value even = guard(x.detail_value, {sizes.remainder(shape[axis], Parts),
                                                Check::equal,
                                                Sizes::zero,
                                                "split",
                                                "shape {} does not divide into # equal parts",
                                                {shape, {sizes.constant(Parts)}}});
      return SymbolOf<typename X::value_type, dims>(
          part_along(even, axis, sizes.multiply(length, sizes.constant(Which)), length));
    }
  }
};

/// One part of a `split_at`: the slice `Start:Stop` along an axis.
template <int A, Index Start, Index Stop>
struct SplitAt : detail::Callable<SplitAt<A, Start, Stop>> {
  static constexpr bool detail_is_view = true;

  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    if constexpr (!axes_are_valid<SplitAt<A, 0, 0>, X::rank, A>()) {
      return x;
    } else {
      return [&]<int... Before>(std::integer_sequence<int, Before...>) {
        return Slice<(static_cast<void>(Before), Cut{})..., Cut{.start = Start, .stop = Stop}>::trace(x);
      }(std::make_integer_sequence<int, wrap_axis(A, X::rank)>{});
    }
  }
};

}  // namespace op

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

/// A tuple of `Parts` equal parts along an axis.
template <int Axis, Index Parts, TensorLike X>
  requires(Parts > 0)
constexpr auto split(X&& x) {
  return [&]<Index... Which>(std::integer_sequence<Index, Which...>) {
    return std::make_tuple(op::Split<Axis, Parts, Which>{}(static_cast<detail::Reused<X>>(x))...);
  }(std::make_integer_sequence<Index, Parts>{});
}

/// A tuple of the parts before, between and after some positions along an axis, which count as a slice's bounds do.
template <int Axis, Index... Positions, TensorLike X>
constexpr auto split_at(X&& x) {
  return [&]<std::size_t... Which>(std::index_sequence<Which...>) {
    constexpr Index bounds[]{detail::open_bound, Positions..., detail::open_bound};
    return std::make_tuple(op::SplitAt<Axis, bounds[Which], bounds[Which + 1]>{}(static_cast<detail::Reused<X>>(x))...);
  }(std::make_index_sequence<sizeof...(Positions) + 1>{});
}

}  // namespace weft
