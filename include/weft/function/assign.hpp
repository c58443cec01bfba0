// `assign` and the compound assignments, which write through tensors, views and slices.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/function/eval.hpp"
#include "weft/ops/assignment.hpp"
#include "weft/ops/elementwise.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(
    NotWritable,
    "assign: the destination must be a tensor or a view that is not const, or a slice or a transpose of one. "
    "Any other expression has no memory: start from weft::eval(e).");
WEFT_DETAIL_REFUSAL(TargetIsNoSymbol,
                    "only a symbol can take a symbol's value. In a compiled function, start an accumulator as "
                    "zeros_like(x).");

/// Calls `f` with the extents that are `dyn` in the type of `x`.
template <int Axis = 0, class X, class F, class... Found>
constexpr auto with_dyn_extents(const X& x, F f, Found... found) {
  if constexpr (Axis == X::rank)
    return f(found...);
  else if constexpr (dims_in<X>[Axis] == dyn)
    return detail::with_dyn_extents<Axis + 1>(x, f, found..., x.extent(Axis));
  else
    return detail::with_dyn_extents<Axis + 1>(x, f, found...);
}

template <class X>
inline constexpr bool is_place = is_lent<X>;
template <class X>
  requires is_view<X>
inline constexpr bool is_place<X> = !std::is_const_v<std::remove_pointer_t<decltype(std::declval<X>().data())>>;
template <ViewOp Op, class X, class... More>
inline constexpr bool is_place<Expr<Op, X, More...>> = is_place<X>;

/// The tensor or view at the bottom of a chain of slices and transposes.
template <class X>
constexpr auto& base_of(X& place) {
  if constexpr (Lazy<X>) {
    return [&]<class Op, class First, class... More>(const Expr<Op, First, More...>&) -> auto& {
      using Operand = std::conditional_t<std::is_const_v<X>, const ExprOperand<0, First>, ExprOperand<0, First>>;
      return detail::base_of(static_cast<Operand&>(place.detail_operands).operand);
    }(place);
  } else {
    return place;
  }
}

inline namespace WEFT_DETAIL_ARCH {

/// The same chain with its bounds computed, so that they are known before anything runs.
template <class X>
auto with_known_bounds(const X& base) {
  return base;
}
template <class Op, class First, class... Bounds>
auto with_known_bounds(const Expr<Op, First, Bounds...>& place) {
  return place.detail_operands.unpack([](const First& first, const Bounds&... bounds) {
    using Known = Expr<Op, decltype(with_known_bounds(first)), decltype(computed(bounds))...>;
    return Known{{{with_known_bounds(first)}, {computed(bounds)}...}};
  });
}

/// The elements that such a chain selects. Simplification has already made it one view of the first parameter.
template <class E>
auto locate(const E& place) {
  using S = Source<Identity, 0, FormOf<E>>;
  using T = typename E::value_type;
  Call<S> call;
  call.template bind<FormOf<E>>(place);
  call.enter();
  constexpr const Graph& graph = plan_of<S>.graph;
  constexpr Node selected = graph[graph[plan_of<S>.outputs[0].node].operands[0]];
  constexpr IndexMap map = selected.kind == Kind::view ? graph.maps[selected.attribute] : IndexMap::identity(E::rank);
  const Index* const slots = call.executor.slots;
  const Dims base_strides = dense_strides(shape_value<S, graph[0].shape>(slots));
  const Dims start = shape_value<S, map.start>(slots);
  Dims strides = shape_value<S, map.step>(slots);
  for (int axis = 0; axis < E::rank; ++axis) strides[axis] *= map.axis[axis] == none ? 0 : base_strides[map.axis[axis]];

  const Dims dims = shape_value<S, selected.shape>(slots);
  const auto& base = base_of(place);
  T* data = nullptr;
  if constexpr (is_view<decltype(base)>)
    data = base.data();
  else
    data = base.origin;
  for (int axis = 0; axis < start.rank && checked_size("assign", dims, 1) > 0; ++axis)
    data += start[axis] * base_strides[axis];
  return Like<StridedView, T, E>(data, dims, strides);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// Writes `source`, broadcast, into a tensor, a view, or a slice or transpose of one. It never resizes the destination.
/// Where the two overlap, the result is what a copy of `source` would give.
template <class Target, detail::HasData X>
  requires detail::Stored<Target> || detail::Lazy<Target>
void assign(Target&& target, X&& source) {
  using namespace detail;
  using Plain = std::remove_cvref_t<Target>;
  using T = typename Plain::value_type;
  if constexpr (Lazy<Target> && is_place<Plain>) {
    weft::assign(locate(with_known_bounds(target)), std::forward<X>(source));
    // The slice of a small tensor reads from its own copy.
    if constexpr (auto& base = base_of(target); requires {
                    requires is_tensor<decltype(base.kept)>;
                    base.kept.data()[0] = T{};
                  })
      copy_out(base.kept, base.origin);
  } else if constexpr (is_place<Plain> || (is_tensor<Target> && std::is_same_v<Target, Plain&>)) {
    auto destination = weft::view(target);
    with_dyn_extents(destination, [&](auto... extents) {
      const auto fitted = Like<Assign, T, Plain>{}(std::forward<X>(source), extents...);
      Evaluator<std::remove_const_t<decltype(fitted)>>::into(destination, fitted);
    });
  } else {
    refuse<NotWritable<Target>>();
  }
}

// `x += y` writes into a tensor, a view, a slice or a variable, and rebinds a symbol or an extension value.
#define WEFT_DETAIL_COMPOUND(symbol, Tag)                                                 \
  template <TensorLike X, Operand Y>                                                      \
    requires(!detail::Named<X>)                                                           \
  constexpr X&& operator symbol(X && x, Y && y) {                                         \
    if constexpr (detail::is_variable<std::remove_cvref_t<X>>) {                          \
      x.assign(op::Tag{}(x, std::forward<Y>(y)));                                         \
    } else if constexpr ((detail::Stored<X> || detail::Lazy<X>) && detail::Symbolic<Y>) { \
      detail::refuse<detail::TargetIsNoSymbol<op::Tag, std::remove_cvref_t<X>, Y>>();     \
    } else if constexpr (detail::Stored<X> || detail::Lazy<X>) {                          \
      weft::assign(x, op::Tag{}(x, std::forward<Y>(y)));                                  \
    } else {                                                                              \
      x = op::Tag{}(x, std::forward<Y>(y));                                               \
    }                                                                                     \
    return std::forward<X>(x);                                                            \
  }
WEFT_DETAIL_COMPOUND(+=, Add)
WEFT_DETAIL_COMPOUND(-=, Subtract)
WEFT_DETAIL_COMPOUND(*=, Multiply)
WEFT_DETAIL_COMPOUND(/=, Divide)
WEFT_DETAIL_COMPOUND(%=, Fmod)
WEFT_DETAIL_COMPOUND(&=, BitwiseAnd)
WEFT_DETAIL_COMPOUND(|=, BitwiseOr)
WEFT_DETAIL_COMPOUND(^=, BitwiseXor)
WEFT_DETAIL_COMPOUND(<<=, LeftShift)
WEFT_DETAIL_COMPOUND(>>=, RightShift)
#undef WEFT_DETAIL_COMPOUND

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
