// The matrix product, products of vectors, and sums of products.
#pragma once

#include <utility>

#include "weft/base/fixed_string.hpp"
#include "weft/graph/build/untyped/einsum.hpp"
#include "weft/graph/build/untyped/matmul.hpp"
#include "weft/graph/build/untyped/vectors.hpp"
#include "weft/ops/callable.hpp"
#include "weft/ops/elementwise.hpp"

namespace weft {
namespace op {

struct Matmul : detail::Callable<Matmul> {
  static constexpr detail::Value build(auto a, auto b) { return detail::untyped::matmul(a, b); }
};

struct Dot : detail::Callable<Dot> {
  static constexpr detail::Argument build(auto a, auto b) { return detail::untyped::dot_product(a, b); }
};

struct Cross : detail::Callable<Cross> {
  static constexpr detail::Value build(auto a, auto b) { return detail::untyped::cross(a, b); }
};

template <detail::FixedString Subscripts>
struct Einsum : detail::Leaf<Einsum<Subscripts>> {
  static constexpr detail::Value build(detail::Builder& builder, auto... xs) {
    return detail::untyped::einsum(builder, Subscripts.view(), {xs...});
  }
};

}  // namespace op

/// `a @ b`. The last two axes are the matrices, and the others broadcast. A vector is a row on the left and a column
/// on the right, and its axis goes. Transposed and sliced operands are read where they lie.
template <TensorLike A, TensorLike B>
constexpr auto matmul(A&& a, B&& b) {
  return op::Matmul{}(std::forward<A>(a), std::forward<B>(b));
}

/// `matmul(cast<T>(a), cast<T>(b))`: the sums and the result have the type `T`. Narrow operands are read as they are,
/// as in `matmul<std::int32_t>` of bytes, or `matmul<float>` of 16-bit floats.
template <Element T, TensorLike A, TensorLike B>
constexpr auto matmul(A&& a, B&& b) {
  return op::Matmul{}(weft::cast<T>(std::forward<A>(a)), weft::cast<T>(std::forward<B>(b)));
}

/// The inner product of vectors, and `matmul` of matrices. In general it sums over the last axis of `a` and the last
/// but one of `b`, and the result has all their other axes. With a number, it is `a * b`.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto dot(A&& a, B&& b) {
  return op::Dot{}(std::forward<A>(a), std::forward<B>(b));
}

/// The cross product of the vectors along the last axis, whose extent is 3. The other axes broadcast.
template <TensorLike A, TensorLike B>
constexpr auto cross(A&& a, B&& b) {
  return op::Cross{}(std::forward<A>(a), std::forward<B>(b));
}

/// A sum of products in NumPy's notation: `einsum<"bij,bjk->bik">(x, y)`. Without `->`, the result has the letters
/// that occur once, in alphabetical order. A letter twice in one operand takes its diagonal.
template <detail::FixedString Subscripts, class... X>
  requires detail::Operands<X...>
constexpr auto einsum(X&&... xs) {
  return op::Einsum<Subscripts>{}(std::forward<X>(xs)...);
}

}  // namespace weft
