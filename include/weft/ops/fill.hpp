// Tensors that hold one value everywhere. They take no memory, and join whichever graph they meet.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/graph/build/untyped/fill.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace detail {

template <class T>
concept ElementOrVoid = Element<T> || std::is_void_v<T>;

template <class T>
constexpr DType dtype_or(Value otherwise) {
  if constexpr (std::is_void_v<T>)
    return otherwise.dtype();
  else
    return dtype_of<T>;
}

}  // namespace detail

namespace op {

template <Element T, Index... Extents>
struct Zeros : detail::Leaf<Zeros<T, Extents...>> {
  static constexpr detail::Value build(detail::Builder& builder, auto... extents) {
    return detail::untyped::zeros(builder, detail::dtype_of<T>,
                                  detail::fill_extents<Extents...>("zeros", builder, {extents...}));
  }
};

template <Element T, Index... Extents>
struct Ones : detail::Leaf<Ones<T, Extents...>> {
  static constexpr detail::Value build(detail::Builder& builder, auto... extents) {
    return detail::untyped::ones(builder, detail::dtype_of<T>,
                                 detail::fill_extents<Extents...>("ones", builder, {extents...}));
  }
};

template <Element T, Index... Extents>
struct Full : detail::Callable<Full<T, Extents...>> {
  static constexpr detail::Value build(auto value, auto... extents) {
    return detail::untyped::full(value, detail::dtype_of<T>,
                                 detail::fill_extents<Extents...>("full", *value.value.builder, {extents...}));
  }
};

template <detail::ElementOrVoid T = void>
struct ZerosLike : detail::Callable<ZerosLike<T>> {
  static constexpr std::size_t detail_inputs = 1;
  static constexpr detail::Value build(auto x) { return detail::untyped::zeros_like(x, detail::dtype_or<T>(x)); }
};

template <detail::ElementOrVoid T = void>
struct OnesLike : detail::Callable<OnesLike<T>> {
  static constexpr std::size_t detail_inputs = 1;
  static constexpr detail::Value build(auto x) { return detail::untyped::ones_like(x, detail::dtype_or<T>(x)); }
};

template <detail::ElementOrVoid T = void>
struct FullLike : detail::Callable<FullLike<T>> {
  static constexpr std::size_t detail_inputs = 1;
  static constexpr detail::Value build(auto x, auto value) {
    return detail::untyped::full_like(x, value, detail::dtype_or<T>(x));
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
