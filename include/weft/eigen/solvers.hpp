// `solve`, `inverse`, `det` and `cholesky`, on the last two axes.
#pragma once

#include <utility>

#include "weft/eigen/routines.hpp"
#include "weft/graph/build/untyped/matmul.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_MISTAKE(not_square, shapes, "this operation needs square matrices in the last two axes (-1 is dyn).");
WEFT_DETAIL_MISTAKE(cannot_solve, shapes,
                    "solve: the right-hand side (second) must be a vector or matrices with as many rows as the "
                    "first operand, and the axes before the last two must broadcast (-1 is dyn).");

/// `a`, widened, provided that it holds floating square matrices.
constexpr Value expect_square(Value a, const char* operation) {
  Checker check(operation, a);
  check.accepts(is_floating(a.dtype()));
  if (!check.require(a.rank() >= 2, not_square)) return a.builder->constant(a.dtype(), 0, {Sizes::one, Sizes::one});
  const Extents shape = a.shape();
  const int last = shape.rank - 1;
  const Size n = shape[a.sizes().is_constant(shape[last]) ? last : last - 1];
  const Check complaint{.operation = operation,
                        .problem = "shape {} is not square in its last two axes",
                        .shown = {shape},
                        .mistake = &not_square};
  return widen(expect_extent(expect_extent(a, last, n, complaint), last - 1, n, complaint));
}

namespace untyped {

constexpr Value solve(Value a, Value b) {
  const Check complaint{.operation = "solve",
                        .problem = "matrices of shape {} do not fit a right-hand side of shape {}",
                        .shown = {a.shape(), b.shape()},
                        .mistake = &cannot_solve};
  Checker check("solve", a, b);
  const DType type = check.common_type().dtype;
  const bool is_vector = b.rank() == 1;
  a = expect_square(a, "solve");
  if (!check.require(b.rank() > 0, cannot_solve)) return b;
  b = widen(is_vector ? with_unit_axis(b, 1) : b);
  b = expect_extent(b, b.rank() - 2, a.shape()[a.rank() - 1], complaint);
  broadcast_batches(a, b, complaint);
  return cast(without_axes(solution(a, b, Solving::solve), is_vector ? 1 << (a.rank() - 1) : 0), type);
}

constexpr Value inverse(Value a) { return cast(inverse_of(expect_square(a, "inverse")), a.dtype()); }

constexpr Value det(Value a) {
  const Value square = expect_square(a, "det");
  return cast(routine<prim::Det>(square.dtype(), batch_axes(square.shape()), 0, square), a.dtype());
}

constexpr Value cholesky(Value a) {
  const Value square = expect_square(a, "cholesky");
  return cast(routine<prim::Cholesky>(square.dtype(), square.shape(), 0, square), a.dtype());
}

}  // namespace untyped
}  // namespace detail

namespace op {

struct Solve : detail::Callable<Solve> {
  static constexpr detail::Value build(auto a, auto b) { return detail::untyped::solve(a, b); }
};

struct Inverse : detail::Callable<Inverse> {
  static constexpr detail::Value build(auto a) { return detail::untyped::inverse(a); }
};

struct Det : detail::Callable<Det> {
  static constexpr detail::Value build(auto a) { return detail::untyped::det(a); }
};

struct Cholesky : detail::Callable<Cholesky> {
  static constexpr detail::Value build(auto a) { return detail::untyped::cholesky(a); }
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
