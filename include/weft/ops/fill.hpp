// Tensors that hold one value everywhere. They take no memory, and join whichever graph they meet.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/ops/elementwise.hpp"
#include "weft/ops/shapes.hpp"

namespace weft {
namespace detail {

/// The base of an op whose operands are optional. `Op::build(builder, operands...)` builds it.
template <class Op>
struct Leaf : Callable<Op> {
  static constexpr auto trace(Builder& builder) { return Op::build(builder); }
  template <Symbolic... S>
  static constexpr auto trace(const S&... operands) {
    return Op::build(builder_of(operands...), operands...);
  }
};

/// Calls `make(shape)` for the shape `To` with the given `dyn` extents, once they are checked, and types the result.
template <class Op, class T, class To, class Make, class... S>
constexpr auto make_shaped(Builder& builder, const char* operation, Make make, const S&... extents) {
  if constexpr (extents_are_given<Op, To, sizeof...(S)>()) {
    const Extents shape = fill_extents(builder, To::dims, extents...);
    return typename LikeImpl<Symbol, T, To>::type(expect_valid(make(shape), shape, operation));
  } else {
    return stand_in<T, To::dims>(builder);
  }
}

template <class Op, int N, class T, Index... Dims>
struct Repeated : Leaf<Op> {
  template <class... S>
  static constexpr auto build(Builder& builder, const S&... extents) {
    const auto make = [&](const Extents& shape) {
      return builder.constant(dtype_of<T>, number_as(dtype_of<T>, N), shape);
    };
    return make_shaped<Op, T, Shape<Dims...>>(builder, N == 0 ? "zeros" : "ones", make, extents...);
  }
};

template <class T>
concept ElementOrVoid = Element<T> || std::is_void_v<T>;

template <class T, class Otherwise>
using GivenOr = std::conditional_t<std::is_void_v<T>, Otherwise, T>;

template <class Op, int N, class T>
struct RepeatedLike : Callable<Op> {
  static constexpr std::size_t detail_inputs = 1;

  template <class X>
  static constexpr auto trace(const X& x) {
    using U = GivenOr<T, typename X::value_type>;
    return Like<Symbol, U, X>(builder_of(x).constant(dtype_of<U>, number_as(dtype_of<U>, N), x.detail_value.shape()));
  }
};

}  // namespace detail

namespace op {

template <Element T, Index... Extents>
struct Zeros : detail::Repeated<Zeros<T, Extents...>, 0, T, Extents...> {};

template <Element T, Index... Extents>
struct Ones : detail::Repeated<Ones<T, Extents...>, 1, T, Extents...> {};

template <Element T, Index... Extents>
struct Full : detail::Callable<Full<T, Extents...>> {
  template <class V, class... S>
  static constexpr auto trace(const V& value, const S&... extents) {
    using To = detail::Shape<Extents...>;
    const auto make = [&](const detail::Extents& shape) { return detail::filled<Full, T, To>(value, shape, "full"); };
    return detail::make_shaped<Full, T, To>(detail::builder_of(value), "full", make, extents...);
  }
};

template <detail::ElementOrVoid T = void>
struct ZerosLike : detail::RepeatedLike<ZerosLike<T>, 0, T> {};

template <detail::ElementOrVoid T = void>
struct OnesLike : detail::RepeatedLike<OnesLike<T>, 1, T> {};

template <detail::ElementOrVoid T = void>
struct FullLike : detail::Callable<FullLike<T>> {
  static constexpr std::size_t detail_inputs = 1;

  template <class X, class V>
  static constexpr auto trace(const X& x, const V& value) {
    using namespace detail;
    using U = GivenOr<T, typename X::value_type>;
    return Like<Symbol, U, X>(filled<FullLike, U, typename X::shape_type>(value, x.detail_value.shape(), "full_like"));
  }
};

}  // namespace op

/// Zeros of a shape, given one number for each `dyn` extent.
template <Element T, Index... Extents, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto zeros(N&&... extents) {
  return op::Zeros<T, Extents...>{}(std::forward<N>(extents)...);
}

/// Ones of a shape, given one number for each `dyn` extent.
template <Element T, Index... Extents, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto ones(N&&... extents) {
  return op::Ones<T, Extents...>{}(std::forward<N>(extents)...);
}

/// `value` broadcast to a shape, given one number for each `dyn` extent.
template <Element T, Index... Extents, Operand V, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto full(V&& value, N&&... extents) {
  return op::Full<T, Extents...>{}(std::forward<V>(value), std::forward<N>(extents)...);
}

/// Zeros in the shape of `x`, and in its element type unless another is given.
template <detail::ElementOrVoid T = void, TensorLike X>
constexpr auto zeros_like(X&& x) {
  return op::ZerosLike<T>{}(std::forward<X>(x));
}

/// Ones in the shape of `x`, and in its element type unless another is given.
template <detail::ElementOrVoid T = void, TensorLike X>
constexpr auto ones_like(X&& x) {
  return op::OnesLike<T>{}(std::forward<X>(x));
}

/// `value` broadcast to the shape of `x`, and in its element type unless another is given.
template <detail::ElementOrVoid T = void, TensorLike X, Operand V>
constexpr auto full_like(X&& x, V&& value) {
  return op::FullLike<T>{}(std::forward<X>(x), std::forward<V>(value));
}

}  // namespace weft
