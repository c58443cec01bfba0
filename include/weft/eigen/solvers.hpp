// `solve`, `inverse`, `det` and `cholesky`, on the last two axes.
#pragma once

#include <utility>

#include "weft/eigen/routines.hpp"
#include "weft/ops/matmul.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(NotSquare, "this operation needs square matrices in the last two axes (-1 is dyn).");
WEFT_DETAIL_REFUSAL(CannotSolve,
                    "solve: the right-hand side (second) must be a vector or matrices with as many rows as the "
                    "first operand, and the axes before the last two must broadcast (-1 is dyn).");

/// Whether `X` holds floating square matrices. If not, it refuses it.
template <class Op, class X>
constexpr bool holds_squares() {
  if constexpr (!Floating<typename X::value_type>) {
    refuse<ElementTypeNotAccepted<Op, typename X::value_type>>();
  } else if constexpr (X::rank < 2 || !compatible({dims_in<X>[X::rank - 2]}, {dims_in<X>[X::rank - 1]})) {
    refuse<NotSquare<Op, typename X::shape_type>>();
  } else {
    return true;
  }
  return false;
}

/// `a`, widened, provided that its matrices are square.
constexpr Value expect_square(Value a, const char* operation) {
  const Extents shape = a.shape();
  const int last = shape.rank - 1;
  const Size n = shape[a.sizes().is_constant(shape[last]) ? last : last - 1];
  const Check complaint{
      .operation = operation, .problem = "shape {} is not square in its last two axes", .shown = {shape}};
  return widen(expect_extent(expect_extent(a, last, n, complaint), last - 1, n, complaint));
}

constexpr Value solve_systems(Value a, Value b) {
  const Check complaint{.operation = "solve",
                        .problem = "matrices of shape {} do not fit a right-hand side of shape {}",
                        .shown = {a.shape(), b.shape()}};
  const bool is_vector = b.rank() == 1;
  a = expect_square(a, "solve");
  b = widen(is_vector ? with_unit_axis(b, 1) : b);
  b = expect_extent(b, b.rank() - 2, a.shape()[a.rank() - 1], complaint);
  broadcast_batches(a, b, complaint);
  return without_axes(solution(a, b, Solving::solve), is_vector ? 1 << (a.rank() - 1) : 0);
}

}  // namespace detail

namespace op {

struct Solve : detail::Callable<Solve> {
  template <class A, class B>
  static constexpr auto trace(const A& a, const B& b) {
    using namespace detail;
    using T = typename A::value_type;
    constexpr Broadcast shape = product_dims(dims_in<A>, dims_in<B>);
    constexpr Dims dims = shape.dims;
    if constexpr (!holds_squares<Solve, A>()) {
    } else if constexpr (!shape.valid) {
      refuse<CannotSolve<typename A::shape_type, typename B::shape_type>>();
    } else if constexpr (types_agree<Solve, A, B>()) {
      return SymbolOf<T, dims>(cast(solve_systems(a.detail_value, b.detail_value), dtype_of<T>));
    }
    return stand_in<T, dims>(builder_of(a));
  }
};

struct Inverse : detail::Callable<Inverse> {
  template <class A>
  static constexpr auto trace(const A& a) {
    using namespace detail;
    if (!holds_squares<Inverse, A>()) return a;
    return A(cast(inverse_of(expect_square(a.detail_value, "inverse")), a.detail_value.dtype()));
  }
};

struct Det : detail::Callable<Det> {
  template <class A>
  static constexpr auto trace(const A& a) {
    using namespace detail;
    using T = typename A::value_type;
    constexpr Dims dims = batch_axes(dims_in<A>);
    if (!holds_squares<Det, A>()) return stand_in<T, dims>(builder_of(a));
    const Value square = expect_square(a.detail_value, "det");
    const Value result = routine<prim::Det>(square.dtype(), batch_axes(square.shape()), 0, square);
    return SymbolOf<T, dims>(cast(result, dtype_of<T>));
  }
};

struct Cholesky : detail::Callable<Cholesky> {
  template <class A>
  static constexpr auto trace(const A& a) {
    using namespace detail;
    if (!holds_squares<Cholesky, A>()) return a;
    const Value square = expect_square(a.detail_value, "cholesky");
    return A(cast(routine<prim::Cholesky>(square.dtype(), square.shape(), 0, square), a.detail_value.dtype()));
  }
};

}  // namespace op

/// The ops behind `solve`, `inverse`, `det` and `cholesky`, for `OpSet::add`.
struct EigenOps {
  template <class Arch, class Set>
  static Set& detail_add_to(Set& set) {
    using namespace detail;
    return set.template add<prim::Solve, 3, Arch>()
        .template add<prim::Det, 2, Arch>()
        .template add<prim::Cofactors, 2, Arch>()
        .template add<prim::Cholesky, 1, Arch>();
  }
};

/// The `x` for which `matmul(a, x)` is `b`, by LU with partial pivoting. `b` is one vector, or matrices whose batch
/// axes broadcast with `a`'s. A pivot of exactly 0 is an error.
template <TensorLike A, TensorLike B>
constexpr auto solve(A&& a, B&& b) {
  return op::Solve{}(std::forward<A>(a), std::forward<B>(b));
}

/// The inverse of each matrix. A pivot of exactly 0 is an error.
template <TensorLike A>
constexpr auto inverse(A&& a) {
  return op::Inverse{}(std::forward<A>(a));
}

/// The determinant of each matrix. Its gradient is the matrix of cofactors, at any rank.
template <TensorLike A>
constexpr auto det(A&& a) {
  return op::Det{}(std::forward<A>(a));
}

/// The lower triangular `l` for which `matmul(l, transpose(l))` is the matrix, which must be positive definite. It
/// reads only the lower triangle, and its gradient is symmetric.
template <TensorLike A>
constexpr auto cholesky(A&& a) {
  return op::Cholesky{}(std::forward<A>(a));
}

}  // namespace weft
