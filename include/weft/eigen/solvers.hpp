// Linear systems, inverses, determinants and Cholesky factors, on the last two axes.
#pragma once

#include <utility>

#include "weft/eigen/routines.hpp"
#include "weft/graph/build/untyped/join.hpp"
#include "weft/graph/build/untyped/matmul.hpp"
#include "weft/graph/build/untyped/reductions.hpp"
#include "weft/graph/primitives/complex.hpp"
#include "weft/ops/callable.hpp"

namespace weft {

/// Which triangle `solve_triangular` reads, whether it solves with the transpose of that, and whether it takes the
/// diagonal to be ones. The names and the defaults are SciPy's.
struct TriangularOptions {
  bool lower = false;
  bool trans = false;
  bool unit_diagonal = false;
};

namespace detail {

WEFT_DETAIL_MISTAKE(not_square, shapes, "this operation needs square matrices in the last two axes (-1 is dyn).");
WEFT_DETAIL_MISTAKE(cannot_solve, shapes,
                    "solve: the right-hand side (second) must be a vector or matrices with as many rows as the "
                    "first operand, and the axes before the last two must broadcast (-1 is dyn).");

/// `a`, widened, provided that it holds floating square matrices.
constexpr Value expect_square(Value a, const char* operation, bool takes_complex = false) {
  Checker check(operation, a);
  if (!takes_complex || !is_complex(a.dtype())) check.accepts(is_floating(a.dtype()));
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

/// Checks the right-hand side `b`, brings it and the widened matrices `a` to one batch, and calls `solver` on them.
/// `given` is `a` as the user passed it.
constexpr Value solve_with(const char* operation, Value given, Value a, Value b, const auto& solver) {
  const Check complaint{.operation = operation,
                        .problem = "matrices of shape {} do not fit a right-hand side of shape {}",
                        .shown = {given.shape(), b.shape()},
                        .mistake = &cannot_solve};
  Checker check(operation, given, b);
  const DType type = check.common_type().dtype;
  const bool is_vector = b.rank() == 1;
  if (!check.require(b.rank() > 0, cannot_solve)) return b;
  b = widen(is_vector ? with_unit_axis(b, 1) : b);
  b = expect_extent(b, b.rank() - 2, a.shape()[a.rank() - 2], complaint);
  broadcast_batches(a, b, complaint);
  return cast(without_axes(solver(a, b), is_vector ? 1 << (a.rank() - 1) : 0), type);
}

/// (A + iB)(x + iy) = c + id is the real system [A -B; B A] [x; y] = [c; d].
constexpr Value complex_solution(Value a, Value b, Solving purpose) {
  const int rows = a.rank() - 2;
  const Size n = a.shape()[rows];
  const auto halves = [&](Value z) { return untyped::concat({real_part(z), imaginary_part(z)}, rows); };
  const Value right = untyped::concat({-imaginary_part(a), real_part(a)}, rows);
  const Value matrix = untyped::concat({halves(a), right}, rows + 1);
  const Value x = solution(matrix, halves(b), purpose);
  const Value re = part_along(x, rows, Sizes::zero, n);
  return from_parts(re, part_along(x, rows, n, n));
}

constexpr Value solve_system(Value a, Value b, Solving purpose, bool quiet, System system) {
  const char* const name = operation_of(purpose);
  if (quiet) purpose = Solving::quiet;
  return solve_with(name, a, expect_square(a, name, system == System::general), b, [&](Value square, Value sides) {
    const bool is_real = !is_complex(square.dtype()) || !is_complex(sides.dtype());
    return is_real ? solution(square, sides, purpose, system) : complex_solution(square, sides, purpose);
  });
}

namespace untyped {

// With `quiet`, a matrix that fails gives NaN.

constexpr Value solve(Value a, Value b, bool quiet = false) {
  return solve_system(a, b, Solving::solve, quiet, System::general);
}

constexpr Value cholesky_solve(Value factor, Value b, bool quiet = false) {
  return solve_system(factor, b, Solving::factored, quiet, System::factored);
}

constexpr Value solve_triangular(Value a, Value b, TriangularOptions options, bool quiet = false) {
  const char* const name = operation_of(Solving::triangular);
  return solve_with(name, a, expect_square(a, name), b, [&](Value square, Value sides) {
    if (options.unit_diagonal) square = detail::where(below_diagonal(square) == 0, 1, square);
    return solution(options.trans ? transpose_matrices(square) : square, sides,
                    quiet ? Solving::quiet : Solving::triangular,
                    options.lower != options.trans ? System::lower : System::upper);
  });
}

constexpr Value inverse(Value a, bool quiet = false) {
  const Value square = expect_square(a, "inverse", true);
  const Solving purpose = quiet ? Solving::quiet : Solving::inverse;
  if (is_complex(a.dtype())) return complex_solution(square, cast(below_diagonal(square) == 0, a.dtype()), purpose);
  return cast(inverse_of(square, purpose), a.dtype());
}

/// The signs and the logarithms, along a last axis of 2.
constexpr Value slogdet(Value a) {
  const Value square = expect_square(a, "slogdet");
  const Extents shape = splice_axes(square.shape(), square.rank() - 2, 2, {a.sizes().constant(2)});
  return cast(routine<prim::Slogdet>(square.dtype(), shape, 0, square), a.dtype());
}

constexpr Value det(Value a) {
  const Value square = expect_square(a, "det");
  return cast(routine<prim::Det>(square.dtype(), batch_axes(square.shape()), 0, square), a.dtype());
}

constexpr Value cholesky(Value a, bool quiet = false) {
  return cast(cholesky_factor(expect_square(a, "cholesky"), quiet), a.dtype());
}

}  // namespace untyped

/// Whether each result, in the last `Rank` axes, is finite. A solution has one axis if its right-hand side does.
template <int Rank>
struct AllFinite : Callable<AllFinite<Rank>> {
  static constexpr Value build(auto x, auto... b) {
    const int axes = ((b.value.rank() == 1) || ...) ? 1 : Rank;
    const int rank = x.value.rank();
    return reduce(call<prim::IsFinite>(x.value), all_axes(rank) & ~all_axes(rank < axes ? 0 : rank - axes),
                  op_info<prim::LogicalAnd, 2>, 1);
  }
};

/// A pair of a result and its flags.
template <class X, class... B>
constexpr auto with_flags(const X& x, const B&... b) {
  return std::pair{x, AllFinite<2>{}(x, b...)};
}

/// One position along the last axis.
template <Index Position>
struct Component : Callable<Component<Position>> {
  static constexpr Value build(auto x) {
    const int last = x.value.rank() - 1;
    return without_axes(part_along(x, last, x.value.sizes().constant(Position), Sizes::one), 1 << last);
  }
};

}  // namespace detail

namespace op {

struct Solve : detail::Callable<Solve> {
  static constexpr detail::Value build(auto a, auto b) { return detail::untyped::solve(a, b); }
};
struct TrySolve : detail::Callable<TrySolve> {
  static constexpr detail::Value build(auto a, auto b) { return detail::untyped::solve(a, b, true); }
};

template <TriangularOptions Options = TriangularOptions{}>
struct SolveTriangular : detail::Callable<SolveTriangular<Options>> {
  static constexpr detail::Value build(auto a, auto b) { return detail::untyped::solve_triangular(a, b, Options); }
};
template <TriangularOptions Options = TriangularOptions{}>
struct TrySolveTriangular : detail::Callable<TrySolveTriangular<Options>> {
  static constexpr detail::Value build(auto a, auto b) {
    return detail::untyped::solve_triangular(a, b, Options, true);
  }
};

struct CholeskySolve : detail::Callable<CholeskySolve> {
  static constexpr detail::Value build(auto factor, auto b) { return detail::untyped::cholesky_solve(factor, b); }
};
struct TryCholeskySolve : detail::Callable<TryCholeskySolve> {
  static constexpr detail::Value build(auto factor, auto b) { return detail::untyped::cholesky_solve(factor, b, true); }
};

struct Inverse : detail::Callable<Inverse> {
  static constexpr detail::Value build(auto a) { return detail::untyped::inverse(a); }
};
struct TryInverse : detail::Callable<TryInverse> {
  static constexpr detail::Value build(auto a) { return detail::untyped::inverse(a, true); }
};

/// Both results of `slogdet`, along a last axis of 2.
struct Slogdet : detail::Callable<Slogdet> {
  static constexpr detail::Value build(auto a) { return detail::untyped::slogdet(a); }
};

struct Det : detail::Callable<Det> {
  static constexpr detail::Value build(auto a) { return detail::untyped::det(a); }
};

struct Cholesky : detail::Callable<Cholesky> {
  static constexpr detail::Value build(auto a) { return detail::untyped::cholesky(a); }
};
struct TryCholesky : detail::Callable<TryCholesky> {
  static constexpr detail::Value build(auto a) { return detail::untyped::cholesky(a, true); }
};

}  // namespace op

/// The ops behind the functions of this file, for `OpSet::add`.
struct EigenOps {
  template <class Arch, class Set>
  static Set& detail_add_to(Set& set) {
    using namespace detail;
    return set.template add<prim::Solve, 3, Arch>()
        .template add<prim::SolveTriangular, 2, Arch>()
        .template add<prim::Det, 2, Arch>()
        .template add<prim::Slogdet, 2, Arch>()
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

/// `solve` for one triangle of `a`, by default the upper. It ignores the other. A 0 on the diagonal is an error.
template <TriangularOptions Options = TriangularOptions{}, TensorLike A, TensorLike B>
constexpr auto solve_triangular(A&& a, B&& b) {
  return op::SolveTriangular<Options>{}(std::forward<A>(a), std::forward<B>(b));
}

/// `solve(a, b)`, given `cholesky(a)`. It reads only the lower triangle of that. A 0 on the diagonal is an error.
template <TensorLike L, TensorLike B>
constexpr auto cholesky_solve(L&& factor, B&& b) {
  return op::CholeskySolve{}(std::forward<L>(factor), std::forward<B>(b));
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

/// A pair: the sign of each determinant, and the logarithm of its magnitude. A singular matrix gives 0 and -infinity.
template <TensorLike A>
constexpr auto slogdet(A&& a) {
  const auto both = op::Slogdet{}(std::forward<A>(a));
  return std::pair{detail::Component<0>{}(both), detail::Component<1>{}(both)};
}

/// The lower triangular `l` for which `matmul(l, transpose(l))` is the matrix, which must be positive definite. It
/// reads only the lower triangle, and its gradient is symmetric.
template <TensorLike A>
constexpr auto cholesky(A&& a) {
  return op::Cholesky{}(std::forward<A>(a));
}

// Each of these returns a pair: the result, and a bool for each matrix that says whether its result is finite. Where
// the plain function would raise an error, the result is NaN.

template <TensorLike A, TensorLike B>
constexpr auto try_solve(const A& a, const B& b) {
  return detail::with_flags(op::TrySolve{}(a, b), b);
}

template <TriangularOptions Options = TriangularOptions{}, TensorLike A, TensorLike B>
constexpr auto try_solve_triangular(const A& a, const B& b) {
  return detail::with_flags(op::TrySolveTriangular<Options>{}(a, b), b);
}

template <TensorLike L, TensorLike B>
constexpr auto try_cholesky_solve(const L& factor, const B& b) {
  return detail::with_flags(op::TryCholeskySolve{}(factor, b), b);
}

template <TensorLike A>
constexpr auto try_inverse(const A& a) {
  return detail::with_flags(op::TryInverse{}(a));
}

template <TensorLike A>
constexpr auto try_cholesky(const A& a) {
  return detail::with_flags(op::TryCholesky{}(a));
}

}  // namespace weft
