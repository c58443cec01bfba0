// Gives an operation's result its static type, or refuses the call, by running the untyped operation on a scratch
// graph.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/graph/build/untyped/checker.hpp"
#include "weft/ops/symbol.hpp"

namespace weft::detail {

template <class S>
inline constexpr ElementType element_type_of{dtype_of<typename S::value_type>, Weak<S>};

/// Whether a symbol has the element type `T`, or is a number that can take it.
template <class S, class T>
inline constexpr bool can_be = element_type_of<S>.can_be(dtype_of<NumberType<T>>);

template <class... S>
using CommonElement = TypeOf<(... | element_type_of<S>).dtype>;

/// The type that `T` is computed in.
template <class T>
using Widened = std::conditional_t<OneOf<T, half, bfloat16>, float, T>;

/// An operation with all its template arguments, as a plain function.
using Build = Argument (*)(Builder&, Arguments);

template <class Op, std::size_t... I>
constexpr Argument build_op([[maybe_unused]] Builder& builder, [[maybe_unused]] Arguments operands) {
  if constexpr (requires { Op::detail_is_leaf; })
    return Op::build(builder, operands.first[I]...);
  else
    return Op::build(operands.first[I]...);
}

template <class Op, std::size_t... I>
constexpr Build build_taking(std::index_sequence<I...> /*operands*/) {
  return &build_op<Op, I...>;
}
template <class Op, std::size_t Count>
inline constexpr Build build_of = build_taking<Op>(std::make_index_sequence<Count>{});

/// All that a symbol's type says, as a value.
struct SymbolType {
  ElementType element;
  Dims dims;
};

struct Inferred {
  SymbolType result;
  Fault fault;
};

/// Makes an empty builder one that infers, and gives it operands of these types.
constexpr Vector<Argument> start_inferring(Builder& scratch, Items<SymbolType> types) {
  scratch.checking = Checking::inferring;
  Vector<Argument> operands;
  for (const SymbolType& type : types)
    operands.push({scratch.parameter(type.element.dtype, type.dims), type.element.is_number});
  return operands;
}

constexpr Inferred infer(Build build, Items<SymbolType> types) {
  Builder scratch;
  const Argument result = build(scratch, start_inferring(scratch, types));
  Inferred inferred{{result.type(), scratch.graph.sizes.known(result.value.shape())}, scratch.fault};
  for (Index& extent : inferred.result.dims.at) extent = extent < 0 ? dyn : extent;  // as after a mistake
  return inferred;
}

template <class Op, class... S>
inline constexpr Inferred inferred = infer(build_of<Op, sizeof...(S)>, {SymbolType{element_type_of<S>, dims_in<S>}...});

template <const Inferred& Found, class T = TypeOf<Found.result.element.dtype>>
using Typed = std::conditional_t<Found.result.element.is_number, Number<T>, SymbolOf<T, Found.result.dims>>;

/// Builds an operation whose types have passed.
constexpr Value build_typed(Builder& builder, Build build, Arguments operands) {
  struct Restore {
    Builder& builder;
    Checking before;
    constexpr ~Restore() { builder.checking = before; }
  } const even_after_an_error{builder, builder.checking};
  builder.checking = Checking::typed;
  return build(builder, operands).value;
}

/// The compile error for the fault in `Found`. It shows `Op`, and what the mistake is about among the operands `S`.
template <const Inferred& Found, class Op, class... S>
constexpr auto refusal_for() {
  constexpr const Mistake* made = Found.fault.mistake;
  constexpr Dims first = Found.fault.first;
  constexpr Dims second = Found.fault.second;
  if constexpr (made->about == Mistake::types)
    return Misuse<made, Op, typename S::value_type...>{};
  else if constexpr (made->about == Mistake::settings)
    return Misuse<made, Op>{};
  else if constexpr (made->about == Mistake::axis)
    return Misuse<made, Op, Axis<first[0]>, Rank<first[1]>>{};
  else if constexpr (made->about == Mistake::shapes)
    return Misuse<made, Op, typename S::shape_type...>{};
  else
    return Misuse<made, Op, typename SymbolOf<bool, first>::shape_type, typename SymbolOf<bool, second>::shape_type>{};
}

}  // namespace weft::detail
