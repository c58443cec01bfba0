// `qr`, `eigh`, `svd` and `lstsq`, on the last two axes.
#pragma once

#include <concepts>
#include <tuple>
#include <utility>

#include "weft/eigen/orthogonal.hpp"
#include "weft/eigen/solvers.hpp"
#include "weft/graph/build/untyped/grids.hpp"

namespace weft {
namespace detail {

/// `a`, widened, provided that it holds floating matrices.
constexpr Value expect_matrices(Value a, const char* operation) {
  Checker check(operation, a);
  check.accepts(is_floating(a.dtype()));
  return check.require(a.rank() >= 2, needs_matrices) ? widen(a)
                                                      : a.builder->constant(a.dtype(), 0, {Sizes::one, Sizes::one});
}

// These are templates, so that a file which does not call them does not instantiate their derivatives. Each gives the
// result with the number `which`. Simplifying merges the routines of several calls.
namespace untyped {

constexpr Value qr(std::same_as<Value> auto given, int which) {
  const auto a = expect_matrices(given, "qr");
  const Size m = a.shape()[a.rank() - 2];
  const Size n = a.shape()[a.rank() - 1];
  const Size k = a.sizes().minimum(m, n);
  return cast(decomposed<prim::Qr>(a, {m, k}, Extents{k, n})[which], given.dtype());
}

constexpr Value eigh(std::same_as<Value> auto given, int which) {
  const auto a = expect_square(given, "eigh");
  const Size n = a.shape()[a.rank() - 1];
  return cast(decomposed<prim::Eigh>(a, {n}, Extents{n, n})[which], given.dtype());
}

constexpr Value svd(std::same_as<Value> auto given, int which) {
  return cast(singular_triplets(expect_matrices(given, "svd"))[which], given.dtype());
}

/// `rcond` may be left empty.
constexpr Value lstsq(std::same_as<Value> auto given, Value b, Value rcond = {}) {
  const Value a = expect_matrices(given, "lstsq");
  const double epsilon = machine_epsilon(a.dtype());
  if (rcond.id == none || !Checker("lstsq", rcond).require(rcond.rank() == 0, not_one_number)) {
    const Size longer = a.sizes().maximum(a.shape()[a.rank() - 2], a.shape()[a.rank() - 1]);
    rcond = cast(a.builder->value_of(longer), a.dtype()) * epsilon;
  } else {
    rcond = cast(rcond, a.dtype());
    rcond = detail::where(rcond < 0, epsilon, rcond);
  }
  return solve_with("lstsq", given, a, b, [&](auto matrices, Value sides) {
    return least_squares<false>(matrices, sides, insert_axes(rcond, ~0, batch_axes(matrices.shape())));
  });
}

}  // namespace untyped
}  // namespace detail

namespace op {

// `Which` counts the results of the function.

template <int Which>
struct Qr : detail::Callable<Qr<Which>> {
  using detail_shown = Qr<0>;
  static constexpr detail::Value build(auto a) { return detail::untyped::qr(a.value, Which); }
};

template <int Which>
struct Eigh : detail::Callable<Eigh<Which>> {
  using detail_shown = Eigh<0>;
  static constexpr detail::Value build(auto a) { return detail::untyped::eigh(a.value, Which); }
};

template <int Which>
struct Svd : detail::Callable<Svd<Which>> {
  using detail_shown = Svd<0>;
  static constexpr detail::Value build(auto a) { return detail::untyped::svd(a.value, Which); }
};

struct Lstsq : detail::Callable<Lstsq> {
  static constexpr detail::Value build(auto a, auto b, auto... rcond) {
    return detail::untyped::lstsq(a.value, b, rcond...);
  }
};

}  // namespace op

/// The ops behind `qr`, `eigh`, `svd` and `lstsq`, for `OpSet::add`. They are slow to build, so `EigenOps` lacks them.
struct DecompositionOps {
  template <class Arch, class Set>
  static Set& detail_add_to(Set& set) {
    using namespace detail;
    return set.template add<prim::Qr, 1, Arch>()
        .template add<prim::Eigh, 1, Arch>()
        .template add<prim::Svd, 1, Arch>()
        .template add<prim::SolveTriangular, 2, Arch>();
  }
};

/// A pair for each matrix of m rows and n columns, with k the lesser: k orthonormal columns `q`, and an upper triangle
/// `r` of k rows, whose product is the matrix.
template <TensorLike A>
constexpr auto qr(const A& a) {
  return std::pair{op::Qr<0>{}(a), op::Qr<1>{}(a)};
}

/// A pair for each symmetric matrix: its eigenvalues in rising order, and its eigenvectors as columns. It reads only
/// the lower triangle, and its gradient is symmetric.
template <TensorLike A>
constexpr auto eigh(const A& a) {
  return std::pair{op::Eigh<0>{}(a), op::Eigh<1>{}(a)};
}

/// A tuple for each matrix, as from NumPy with `full_matrices=False`: `u`, the singular values in falling order, and
/// `vh`.
template <TensorLike A>
constexpr auto svd(const A& a) {
  return std::tuple{op::Svd<0>{}(a), op::Svd<1>{}(a), op::Svd<2>{}(a)};
}

/// The shortest `x` that brings `matmul(a, x)` closest to `b`. Singular values up to `rcond` times the greatest count
/// as 0. By default that is the type's epsilon times the matrix's longer side.
template <TensorLike A, TensorLike B, Operand... Cutoff>
  requires(sizeof...(Cutoff) <= 1)
constexpr auto lstsq(A&& a, B&& b, Cutoff&&... rcond) {
  return op::Lstsq{}(std::forward<A>(a), std::forward<B>(b), std::forward<Cutoff>(rcond)...);
}

// Each of these returns a tuple: the results, and then a bool for each matrix that says whether they are finite.

template <TensorLike A>
constexpr auto try_qr(const A& a) {
  const auto [q, r] = weft::qr(a);
  return std::tuple{q, r, detail::AllFinite<2>{}(r)};
}

template <TensorLike A>
constexpr auto try_eigh(const A& a) {
  const auto [values, vectors] = weft::eigh(a);
  return std::tuple{values, vectors, detail::AllFinite<1>{}(values)};
}

template <TensorLike A>
constexpr auto try_svd(const A& a) {
  const auto [u, values, vh] = weft::svd(a);
  return std::tuple{u, values, vh, detail::AllFinite<1>{}(values)};
}

}  // namespace weft
