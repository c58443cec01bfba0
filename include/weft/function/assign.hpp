// `assign` and the compound assignments, which write through tensors, views and slices.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/function/eval.hpp"
#include "weft/graph/build/axes.hpp"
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
WEFT_DETAIL_REFUSAL(VariableHasAssign, "assign: to write to a variable, call its member, as in v.assign(y).");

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
template <class Op, class First, class... Bounds>
constexpr const auto& base_of(const Expr<Op, First, Bounds...>& place) {
  if constexpr (Lazy<First>)
    return detail::base_of(place.detail_operands.ExprOperand<0, First>::operand);
  else
    return place.detail_operands.ExprOperand<0, First>::operand;
}

inline namespace WEFT_DETAIL_ARCH {

/// The same chain over `memory`, with its bounds computed, so that they are known before anything runs.
template <class Op, class First, class... Bounds, class Memory>
auto rebased(const Expr<Op, First, Bounds...>& place, const Memory& memory) {
  return place.detail_operands.unpack([&]([[maybe_unused]] const First& first, const Bounds&... bounds) {
    const auto base = [&] {
      if constexpr (Lazy<First>)
        return detail::rebased(first, memory);
      else
        return memory;
    };
    return Expr<Op, decltype(base()), decltype(computed(bounds))...>{{{base()}, {computed(bounds)}...}};
  });
}

/// The elements that such a chain selects. Simplification has already made it one view of the first parameter.
template <class E>
auto locate(const E& place) {
  using S = Source<Identity, 0, FormOf<E>>;
  Call<S> call;
  call.template bind<FormOf<E>>(place);
  call.enter();
  constexpr const Graph& graph = plan_of<S>.graph;
  constexpr Node selected = graph[graph[plan_of<S>.outputs[0].node].operands[0]];
  constexpr IndexMap map =
      selected.kind == Kind::view ? graph.map_of(selected) : IndexMap::identity(selected.shape.rank);
  const Index* const slots = call.executor.slots;
  MappedWindow window = window_of<S, map>(shape_value<S, graph[0].shape>(slots), slots);
  Dims dims = shape_value<S, selected.shape>(slots);
  if constexpr (Complex<typename E::value_type>) {  // The plan counts reals, and has a last axis for the parts.
    dims = leading_axes(dims, E::rank);
    window.offset /= 2;
    window.strides = leading_axes(window.strides, E::rank);
    for (int axis = 0; axis < E::rank; ++axis) window.strides[axis] /= 2;
  }
  const auto& base = base_of(place);
  const Index offset = checked_size("assign", dims, 1) > 0 ? window.offset : 0;
  return Like<StridedView, typename E::value_type, E>(address_of(base) + offset, dims, window.strides,
                                                      base.detail_header());
}

template <class Memory, class X>
void write_through(Memory destination, X&& source, Scratch scratch = {}) {
  with_dyn_extents(destination, [&](auto... extents) {
    auto fitted = Like<Assign, typename Memory::value_type, Memory>{}(std::forward<X>(source), extents...);
    Evaluator<decltype(fitted)>::into(destination, std::move(fitted), scratch);
  });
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
  if constexpr (Lazy<Target> && is_place<Plain>) {
    if constexpr (const auto& base = base_of(target); is_view<decltype(base)>) {
      write_through(locate(rebased(target, base)), std::forward<X>(source));
    } else {
      auto values = keep(std::forward<X>(source));
      base.write([&](auto& tensor) { write_through(locate(rebased(target, weft::view(tensor))), std::move(values)); });
    }
  } else if constexpr (is_place<Plain> || (is_tensor<Target> && std::is_same_v<Target, Plain&>)) {
    write_through(weft::view(target), std::forward<X>(source));
  } else {
    refuse<NotWritable<Target>>();
  }
}

/// A likely mistake.
template <class Target, Operand X>
  requires detail::Symbolic<Target> || detail::Untyped<Target>
constexpr void assign(const Target& /*target*/, const X& /*source*/) {
  if constexpr (detail::is_variable<Target>)
    detail::refuse<detail::VariableHasAssign<Target>>();
  else
    detail::refuse<detail::SymbolWrittenTo<Target, X>>();
}

// `x += y` writes into a tensor, a view, a slice or a variable, and rebinds a symbol or an extension value.
#define WEFT_DETAIL_COMPOUND(symbol, Tag)                                                        \
  template <TensorLike X, Operand Y>                                                             \
    requires(!detail::Named<X>)                                                                  \
  constexpr X&& operator symbol(X && x, Y && y) {                                                \
    if constexpr (detail::is_variable<std::remove_cvref_t<X>>) {                                 \
      x.assign(op::Tag{}(x, std::forward<Y>(y)));                                                \
    } else if constexpr ((detail::Stored<X> || detail::Lazy<X>) && detail::Symbolic<Y>) {        \
      detail::refuse<detail::TargetIsNoSymbol<op::Tag, std::remove_cvref_t<X>, Y>>();            \
    } else if constexpr (detail::Stored<X> || detail::Lazy<X>) {                                 \
      if constexpr (detail::follows_tensor<std::remove_cvref_t<X>>) detail::base_of(x).rejoin(); \
      weft::assign(x, op::Tag{}(x, std::forward<Y>(y)));                                         \
    } else if constexpr (detail::Symbolic<X> && !std::is_lvalue_reference_v<X>) {                \
      detail::refuse<detail::SymbolWrittenTo<X, Y>>();                                           \
    } else {                                                                                     \
      x = op::Tag{}(x, std::forward<Y>(y));                                                      \
    }                                                                                            \
    return std::forward<X>(x);                                                                   \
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
