// Splits a tensor into parts, which like a `slice` move no elements, and which `assign` writes through.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/graph/build/untyped/slice.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace detail {

/// An operand that several expressions will use. Only a tensor that outlives the call can be written through them.
template <class X>
using Reused = std::conditional_t<std::is_lvalue_reference_v<X>, X, const X&>;

/// Stands for any part of a split in a compile error, so that all the parts give one.
template <class... Facts>
struct AnyPart;

WEFT_DETAIL_REFUSAL(UnstackNeedsCount,
                    "unstack: the type does not give this axis an extent. Name it, as in unstack<0, 3>(x).");

/// The extent that a type gives an axis, or `dyn`.
template <class X>
constexpr Index static_extent(int axis) {
  if constexpr (requires { typename X::shape_type; })
    return is_axis(axis, X::rank) ? dims_in<X>[wrap_axis(axis, X::rank)] : 1;  // the operation refuses a wrong axis
  else
    return dyn;
}

}  // namespace detail

namespace op {

/// Part number `Which` of a `split`.
template <int A, Index Parts, Index Which>
struct Split : detail::Callable<Split<A, Parts, Which>> {
  static constexpr bool detail_is_view = true;
  using detail_shown = detail::AnyPart<detail::Axis<A>, detail::Count<Parts>>;
  static constexpr detail::Value build(auto x) { return detail::untyped::split(x, A, Parts, Which); }
};

/// One part of a `split_at`: the slice `Start:Stop` along an axis.
template <int A, Index Start, Index Stop>
struct SplitAt : detail::Callable<SplitAt<A, Start, Stop>> {
  static constexpr bool detail_is_view = true;
  using detail_shown = detail::AnyPart<detail::Axis<A>>;
  static constexpr detail::Value build(auto x) { return detail::untyped::split_at(x, A, Start, Stop); }
};

/// Part number `Which` of an `unstack`.
template <int A, Index Parts, Index Which>
struct Unstack : detail::Callable<Unstack<A, Parts, Which>> {
  static constexpr bool detail_is_view = true;
  using detail_shown = detail::AnyPart<detail::Axis<A>, detail::Count<Parts>>;
  static constexpr detail::Value build(auto x) { return detail::untyped::unstack(x, A, Parts, Which); }
};

}  // namespace op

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

/// A tuple with one part for each position along an axis, which goes. A `dyn` axis needs their number as `Parts`.
template <int Axis = 0, Index Parts = dyn, TensorLike X>
  requires(Parts > 0 || Parts == dyn)
constexpr auto unstack(X&& x) {
  constexpr Index parts = Parts == dyn ? detail::static_extent<std::remove_cvref_t<X>>(Axis) : Parts;
  if constexpr (parts == dyn) {
    return detail::refused<detail::UnstackNeedsCount<std::remove_cvref_t<X>, detail::Axis<Axis>>>();
  } else {
    return [&]<Index... Which>(std::integer_sequence<Index, Which...>) {
      return std::make_tuple(op::Unstack<Axis, parts, Which>{}(static_cast<detail::Reused<X>>(x))...);
    }(std::make_integer_sequence<Index, parts>{});
  }
}

}  // namespace weft
