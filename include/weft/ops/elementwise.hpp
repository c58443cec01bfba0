// The elementwise functions and operators.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <type_traits>
#include <utility>

#include "weft/ops/callable.hpp"
#include "weft/ops/catalogue.hpp"
#include "weft/ops/typing.hpp"

namespace weft {
namespace detail {

/// Numbers alone give a number, which still takes the type of the next tensor that it meets.
template <class T, class... S>
struct ElementwiseResultImpl {
  static constexpr Dims dims = broadcast_of<typename S::shape_type...>.dims;
  using type = std::conditional_t<(Weak<S> && ...), Number<T>, SymbolOf<T, dims>>;
};
template <class T, class... S>
using ElementwiseResult = typename ElementwiseResultImpl<T, S...>::type;

/// Whether `Op` can take these operands, given whether it `Accepts` their common type. If not, it refuses them.
template <class Op, bool Accepts, class... S>
constexpr bool operands_agree() {
  if constexpr (!types_agree<Op, S...>()) {
    return false;
  } else if constexpr (!Accepts) {
    refuse<ElementTypeNotAccepted<Op, CommonElement<S...>>>();
    return false;
  } else {
    return shapes_agree<Op, S...>();
  }
}

template <class Result>
constexpr Result stand_in_for(Builder& builder) {
  return Result(stand_in<typename Result::value_type, dims_in<Result>>(builder).detail_value);
}

/// The public face `Op` of the primitive `Prim`.
template <class Op, class Prim>
struct Primitive : Callable<Op> {
  template <class... S>
  static constexpr auto trace(const S&... x) {
    using T = CommonElement<S...>;
    using Result = ElementwiseResult<std::conditional_t<Predicate<Prim>, bool, T>, S...>;
    if constexpr (operands_agree<Op, op_accepts<Prim, T>(), S...>()) {
      Value operands[]{value_as<Widened<T>>(x)...};  // A number beside a 16-bit float is not rounded to it.
      constexpr DType type = dtype_of<typename Result::value_type>;
      // A primitive may stand aside for other nodes, where it sees that they serve these operands better.
      if constexpr (Value expanded; requires { Prim::expand(operands[0], operands[1], expanded); })
        if (Prim::expand(operands[0], operands[1], expanded)) return Result(cast(expanded, type));
      return Result(cast(elementwise(op_info<Prim, sizeof...(S)>, operands), type));
    } else {
      return stand_in_for<Result>(builder_of(x...));
    }
  }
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

WEFT_DETAIL_REFUSAL(MaskIsNotBool, "where: the first operand must hold bools. Compare it with something.");
WEFT_DETAIL_REFUSAL(ContainerAsOperand, "a container is no operand. Wrap it in weft::view(x).");
WEFT_DETAIL_REFUSAL(SymbolPrinted, "a symbol has no value to print while its function is traced. Return it instead.");

template <class X>
concept Container = !TensorLike<X> && requires(const X& x) { x.data(); };

}  // namespace detail

// Each is a function of 1 or 2 operands under NumPy's name, with a callable tag in `weft::op`.
#define WEFT_DETAIL_DEFINE(function, Tag, arity)                                           \
  namespace op {                                                                           \
  struct Tag : detail::Primitive<Tag, detail::prim::Tag> {                                 \
    static constexpr std::size_t detail_inputs = arity;                                    \
  };                                                                                       \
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
struct Elementwise : detail::Primitive<Elementwise<Definition, Arity>, Definition> {
  static constexpr std::size_t detail_inputs = Arity;
};

template <Element T>
struct Cast : detail::Callable<Cast<T>> {
  static constexpr std::size_t detail_inputs = 1;
  template <class X>
  static constexpr auto trace(const X& x) {
    return detail::Like<Symbol, T, X>(detail::cast(x.detail_value, detail::dtype_of<T>));
  }
};

struct Where : detail::Callable<Where> {
  static constexpr std::size_t detail_inputs = 3;

  template <class Mask, class Yes, class No>
  static constexpr auto trace(const Mask& mask, const Yes& yes, const No& no) {
    using namespace detail;
    using T = CommonElement<Yes, No>;
    using Result = ElementwiseResult<T, Mask, Yes, No>;
    if constexpr (!std::is_same_v<typename Mask::value_type, bool>) {
      refuse<MaskIsNotBool<Where, typename Mask::value_type>>();
    } else if constexpr (types_agree<Where, Yes, No>()) {
      if (shapes_agree<Where, Mask, Yes, No>())
        return Result(detail::where(mask.detail_value, value_as<T>(yes), value_as<T>(no)));
    }
    return stand_in_for<Result>(builder_of(mask));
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
