// The elementwise functions and operators.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <type_traits>
#include <utility>

#include "weft/base/fixed_string.hpp"
#include "weft/graph/build/untyped/elementwise.hpp"
#include "weft/ops/callable.hpp"
#include "weft/ops/catalogue.hpp"

namespace weft {
namespace detail {

/// The public face `Op` of a primitive or a composite. Operands after the first `Inputs` are settings.
template <class Op, class Definition, std::size_t Inputs>
struct ElementwiseTag : Callable<Op> {
  static constexpr std::size_t detail_inputs = Inputs;
  static constexpr Argument build(auto... x) { return untyped::elementwise<Definition>({x...}); }
};

/// The untyped handles that an op's `derivative` works on, possibly among numbers.
template <class... X>
concept Handles = ((std::is_same_v<std::remove_cvref_t<X>, Value> || Scalar<X>) && ...) && !(Scalar<X> && ...);

template <class Op, class Prim, class... X>
constexpr auto call_primitive(X&&... x) {
  if constexpr (Handles<X...>) {
    Value partner;
    (
        [&](const auto& each) {
          if constexpr (!Scalar<decltype(each)>) partner = each;
        }(x),
        ...);
    return call<Prim>(lift_like(partner, x)...);
  } else {
    return Op{}(std::forward<X>(x)...);
  }
}

WEFT_DETAIL_REFUSAL(ContainerAsOperand, "a container is no operand. Wrap it in weft::view(x).");
WEFT_DETAIL_REFUSAL(SymbolPrinted, "a symbol has no value to print while its function is traced. Return it instead.");

template <class X>
concept Container = !TensorLike<X> && requires(const X& x) { x.data(); };

}  // namespace detail

// Each is a function of 1 or 2 operands under NumPy's name, with a callable tag in `weft::op`.
#define WEFT_DETAIL_DEFINE(function, Tag, arity)                                           \
  namespace op {                                                                           \
  struct Tag : detail::ElementwiseTag<Tag, detail::prim::Tag, arity> {};                   \
  }                                                                                        \
  template <class... X>                                                                    \
    requires(sizeof...(X) == (arity)) && (detail::Operands<X...> || detail::Handles<X...>) \
  constexpr auto function(X&&... x) {                                                      \
    return detail::call_primitive<op::Tag, detail::prim::Tag>(std::forward<X>(x)...);      \
  }
WEFT_DETAIL_CATALOGUE(WEFT_DETAIL_DEFINE)
#undef WEFT_DETAIL_DEFINE

namespace op {

template <class Definition, std::size_t Arity = 1>
struct Elementwise : detail::ElementwiseTag<Elementwise<Definition, Arity>, Definition, Arity> {};

template <Element T>
struct Cast : detail::Callable<Cast<T>> {
  static constexpr std::size_t detail_inputs = 1;
  static constexpr detail::Value build(auto x) { return detail::cast(x, detail::dtype_of<T>, /*is_explicit=*/true); }
};

struct Where : detail::Callable<Where> {
  static constexpr std::size_t detail_inputs = 3;
  static constexpr detail::Argument build(auto mask, auto yes, auto no) {
    return detail::untyped::where(mask, yes, no);
  }
};

template <detail::FixedString Operation, detail::FixedString Problem>
struct Expect : detail::Callable<Expect<Operation, Problem>> {
  static constexpr detail::Argument build(auto condition, auto x) {
    return detail::untyped::expect(condition, x, Operation.text, Problem.text);
  }
};

}  // namespace op

/// Applies your own op: a struct with a `name` and an `apply` on one to four SIMD batches.
template <class Definition, class... X>
  requires(sizeof...(X) >= 1 && sizeof...(X) <= detail::max_operands) &&
          (detail::Operands<X...> || detail::Handles<X...>) && requires { Definition::name; }
constexpr auto elementwise(X&&... x) {
  return detail::call_primitive<op::Elementwise<Definition, sizeof...(X)>, Definition>(std::forward<X>(x)...);
}

/// Converts each element. Integers wrap; floats truncate towards zero and saturate, and NaN becomes 0.
template <Element T, TensorLike X>
constexpr auto cast(X&& x) {
  return op::Cast<T>{}(std::forward<X>(x));
}

/// `yes` where `mask` is true, and `no` elsewhere. All three broadcast.
template <class Mask, class Yes, class No>
  requires detail::Operands<Mask, Yes, No>
constexpr auto where(Mask&& mask, Yes&& yes, No&& no) {
  return op::Where{}(std::forward<Mask>(mask), std::forward<Yes>(yes), std::forward<No>(no));
}

/// `x`, provided that a bool of rank 0 holds. Otherwise, computing anything that needs `x` raises the `Error`
/// "Operation: Problem". The text of the problem must hold neither `#` nor braces.
template <detail::FixedString Operation, detail::FixedString Problem, Operand Condition, TensorLike X>
constexpr auto expect(Condition&& condition, X&& x) {
  return op::Expect<Operation, Problem>{}(std::forward<Condition>(condition), std::forward<X>(x));
}

#define WEFT_DETAIL_BINARY(symbol, Tag)                       \
  template <class A, class B>                                 \
    requires detail::Operands<A, B>                           \
  constexpr auto operator symbol(A&& a, B&& b) {              \
    return op::Tag{}(std::forward<A>(a), std::forward<B>(b)); \
  }
WEFT_DETAIL_BINARY(+, Add)
WEFT_DETAIL_BINARY(-, Subtract)
WEFT_DETAIL_BINARY(*, Multiply)
WEFT_DETAIL_BINARY(/, Divide)
WEFT_DETAIL_BINARY(%, Fmod)
WEFT_DETAIL_BINARY(==, Equal)
WEFT_DETAIL_BINARY(!=, NotEqual)
WEFT_DETAIL_BINARY(<, Less)
WEFT_DETAIL_BINARY(<=, LessEqual)
WEFT_DETAIL_BINARY(>, Greater)
WEFT_DETAIL_BINARY(>=, GreaterEqual)
WEFT_DETAIL_BINARY(&, BitwiseAnd)
WEFT_DETAIL_BINARY(|, BitwiseOr)
WEFT_DETAIL_BINARY(^, BitwiseXor)
WEFT_DETAIL_BINARY(<<, LeftShift)
WEFT_DETAIL_BINARY(>>, RightShift)
WEFT_DETAIL_BINARY(&&, LogicalAnd)
WEFT_DETAIL_BINARY(||, LogicalOr)
#undef WEFT_DETAIL_BINARY

// Without these, the compiler would list every operator of the standard library.
#define WEFT_DETAIL_CONTAINER(symbol, Tag)                                                     \
  template <class A, class B>                                                                  \
    requires(TensorLike<A> && detail::Container<B>) || (TensorLike<B> && detail::Container<A>) \
  constexpr auto operator symbol(const A& /*a*/, const B& /*b*/) {                             \
    return detail::refused<detail::ContainerAsOperand<op::Tag, A, B>>();                       \
  }
WEFT_DETAIL_CONTAINER(+, Add)
WEFT_DETAIL_CONTAINER(-, Subtract)
WEFT_DETAIL_CONTAINER(*, Multiply)
WEFT_DETAIL_CONTAINER(/, Divide)
#undef WEFT_DETAIL_CONTAINER

template <class Traits, detail::Symbolic X>
constexpr std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const X& /*symbol*/) {
  detail::refuse<detail::SymbolPrinted<X>>();
  return out;
}

#define WEFT_DETAIL_UNARY(symbol, Tag)    \
  template <TensorLike X>                 \
  constexpr auto operator symbol(X&& x) { \
    return op::Tag{}(std::forward<X>(x)); \
  }
WEFT_DETAIL_UNARY(-, Negative)
WEFT_DETAIL_UNARY(~, Invert)
WEFT_DETAIL_UNARY(!, LogicalNot)
#undef WEFT_DETAIL_UNARY

}  // namespace weft
