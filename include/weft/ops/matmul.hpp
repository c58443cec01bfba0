// The matrix product, and sums of products.
#pragma once

#include <utility>

#include "weft/base/fixed_string.hpp"
#include "weft/graph/build/untyped/einsum.hpp"
#include "weft/graph/build/untyped/matmul.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace op {

struct Matmul : detail::Callable<Matmul> {
  static constexpr detail::Value build(auto a, auto b) { return detail::untyped::matmul(a, b); }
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

/// A sum of products in NumPy's notation: `einsum<"bij,bjk->bik">(x, y)`. Without `->`, the result has the letters
/// that occur once, in alphabetical order. A letter twice in one operand takes its diagonal.
template <detail::FixedString Subscripts, class... X>
  requires detail::Operands<X...>
constexpr auto einsum(X&&... xs) {
  return op::Einsum<Subscripts>{}(std::forward<X>(xs)...);
}

}  // namespace weft
