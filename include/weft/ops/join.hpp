// `stack` and `concat`, of operands whose number is known while compiling.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/graph/build/untyped/join.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace detail {

template <class Op, int A, bool IsNew>
struct Joining : Callable<Op> {
  static constexpr bool detail_joins = true;
  static constexpr Value build(auto... parts) { return join({A, IsNew}, {parts...}); }
};

/// A `std::tuple`, `std::pair` or `std::array` that is not empty.
template <class X>
concept OperandTuple = (std::tuple_size<std::remove_cvref_t<X>>::value > 0) && !Operand<X>;

}  // namespace detail

namespace op {

template <int Axis = 0>
struct Stack : detail::Joining<Stack<Axis>, Axis, true> {};

template <int Axis = 0>
struct Concat : detail::Joining<Concat<Axis>, Axis, false> {};

}  // namespace op

/// Joins operands of one shape along a new axis of the result.
template <int Axis = 0, class... X>
  requires detail::Operands<X...>
constexpr auto stack(X&&... xs) {
  return op::Stack<Axis>{}(std::forward<X>(xs)...);
}
template <int Axis = 0, detail::OperandTuple Tuple>
constexpr auto stack(Tuple&& xs) {
  return std::apply(op::Stack<Axis>{}, std::forward<Tuple>(xs));
}

/// Joins operands end to end along an axis. Their other extents must agree.
template <int Axis = 0, TensorLike... X>
  requires(sizeof...(X) > 0)
constexpr auto concat(X&&... xs) {
  return op::Concat<Axis>{}(std::forward<X>(xs)...);
}
template <int Axis = 0, detail::OperandTuple Tuple>
constexpr auto concat(Tuple&& xs) {
  return std::apply(op::Concat<Axis>{}, std::forward<Tuple>(xs));
}

}  // namespace weft
