// The routines behind `qr`, `eigh` and `svd`, each over a batch of matrices, and their derivatives.
//
// Eigen's decompositions are slow to build, so all element types share those for double. They take their memory from
// the heap. A matrix that is not finite gives NaN, and no error.
#pragma once

#include <Eigen/Core>
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <limits>

#include "weft/eigen/routines.hpp"
#include "weft/graph/build/untyped/reductions.hpp"
#include "weft/transform/differentiate/choices.hpp"

namespace weft::detail {

/// Depends on `Arch`, so that only a file which runs a decomposition instantiates it.
template <class Arch>
using WorkMatrix = Eigen::Matrix<double, Eigen::Dynamic, sizeof(Arch*) == 0 ? 1 : Eigen::Dynamic>;

/// Calls `Op::decompose(a, results)` on a copy of each matrix. That returns false if it fails.
template <class Op>
struct Decomposition : MatrixRoutine<Op> {
  static constexpr bool may_fail = false;

  /// Whether result number `which` has the operand's type and batch, and then the extents `own`.
  static constexpr bool has_result(const RoutineCall& call, int which, const Dims& own) {
    const RoutineCall::Array& a = call.operands[0];
    const RoutineCall::Array& result = result_of(call, which);
    return result.dtype == a.dtype && result.dims == splice_axes(a.dims, a.dims.rank - 2, 2, own);
  }

  template <class T, class Arch>
  static void each(const RoutineCall& call, Index number) {
    const DenseMatrix<T> given = Decomposition::template matrix<T>(call.operands[0], number);
    if (given.rows == 0 || given.columns == 0) return;
    WorkMatrix<Arch> a(given.rows, given.columns);
    for (Index i = 0; i < given.rows; ++i)
      for (Index j = 0; j < given.columns; ++j) a(i, j) = static_cast<double>(given.data[i * given.columns + j]);
    WorkMatrix<Arch> results[Op::results];
    const bool succeeded = Op::decompose(a, results);
    for (int which = 0; which < Op::results; ++which) {
      const RoutineCall::Array& to = result_of(call, which);
      const Index size = checked_size(Op::name, splice_axes(to.dims, 0, call.operands[0].dims.rank - 2, {}), 1);
      T* next = static_cast<T*>(to.data) + number * size;
      if (!succeeded) std::fill_n(next, size, std::numeric_limits<T>::quiet_NaN());
      for (Index i = 0; succeeded && i < results[which].rows(); ++i)
        for (Index j = 0; j < results[which].cols(); ++j) *next++ = static_cast<T>(results[which](i, j));
    }
  }

 private:
  static constexpr const RoutineCall::Array& result_of(const RoutineCall& call, int which) {
    return which == 0 ? call.result : call.parts[which - 1];
  }
};

/// The extents of the matrices in an array, and the lesser of the two.
struct MatrixDims {
  Index rows, columns, least;

  constexpr explicit MatrixDims(const Dims& dims)
      : rows(dims[dims.rank - 2]), columns(dims[dims.rank - 1]), least(std::min(rows, columns)) {}
};

constexpr double machine_epsilon(DType type) { return type == DType::f64 ? 0x1p-52 : 0x1p-23; }

/// Repeats each vector of `x` as the rows, or as the columns, of matrices of this shape.
constexpr Value as_rows(Value x, const Extents& shape) { return insert_axes(x, 1 << (shape.rank - 2), shape); }
constexpr Value as_columns(Value x, const Extents& shape) { return insert_axes(x, 1 << (shape.rank - 1), shape); }

/// The size below which rounding alone can explain a number, along an axis of `x`, which goes.
constexpr Value noise_along(Value x, int axis) {
  return detached_maximum(call<prim::Abs>(x), 1 << axis) * (16 * machine_epsilon(x.dtype()));
}

/// `x`, but NaN where it is within `noise` of 0. Dividing by it there would give a number that means nothing.
constexpr Value beyond_noise(Value x, Value noise) { return x * where(call<prim::Abs>(x) <= noise, nan_like(x), 1); }

/// `x[i, j] / (values[j] - values[i])`, with 0 on the diagonal, and NaN for values that tie.
constexpr Value over_gaps(Value x, Value values) {
  const Extents shape = x.shape();
  const Value gaps = as_rows(values, shape) - as_columns(values, shape);
  const Value noise = insert_axes(noise_along(values, values.rank() - 1), 3 << (shape.rank - 2), shape);
  const Value on_diagonal = below_diagonal(x) == 0;
  return where(on_diagonal, 0, x) / where(on_diagonal, 1, beyond_noise(gaps, noise));
}

/// Whether a result has a cotangent. Leaving out the others' terms keeps their singular points out too.
constexpr bool has_cotangent(Value g) { return !is_zero(g.node()); }

constexpr void add_term(Value& total, Value term) { total = total.id == none ? term : total + term; }

namespace prim {

/// Its results are Q and R.
struct Qr : Decomposition<Qr> {
  static constexpr const char* name = "qr";
  static constexpr int results = 2;

  static constexpr bool fits(const RoutineCall& call) {
    if (call.operands[0].dims.rank < 2) return false;
    const MatrixDims a(call.operands[0].dims);
    return has_result(call, 0, {a.rows, a.least}) && has_result(call, 1, {a.least, a.columns});
  }

  /// Eigen squares the elements, so each column is first scaled by a power of two, which leaves Q as it is.
  template <class Matrix>
  static bool decompose(Matrix& a, Matrix* factors) {
    if (!a.allFinite()) return false;
    Matrix scales(1, a.cols());
    for (Index j = 0; j < a.cols(); ++j) {
      const double greatest = a.col(j).cwiseAbs().maxCoeff();
      scales(0, j) = greatest == 0 ? 1 : std::scalbn(1.0, std::ilogb(greatest));
      a.col(j) /= scales(0, j);
    }
    const Index k = std::min(a.rows(), a.cols());
    const Eigen::HouseholderQR<Matrix> qr(a);
    factors[0].setIdentity(a.rows(), k);
    Eigen::Matrix<typename Matrix::Scalar, Eigen::Dynamic, 1> room;
    qr.householderQ().applyThisOnTheLeft(factors[0], room);
    factors[1].setZero(k, a.cols());
    for (Index j = 0; j < a.cols(); ++j)
      for (Index i = 0; i < std::min(k, j + 1); ++i) factors[1](i, j) = qr.matrixQR()(i, j) * scales(0, j);
    return true;
  }

  /// The first k columns settle Q. The rest of R is Q' times the rest of the matrix.
  static constexpr void derivative(const auto* g, const Value* factors, const Value* operands, Value* derived) {
    const Value a = operands[0];
    const Value q = factors[0];
    const int last = a.rank() - 1;
    const Size k = q.shape()[last];
    const Size more = a.sizes().subtract(a.shape()[last], k);
    const bool may_be_wide = more != Sizes::zero && has_cotangent(g[1]);
    const Value r = part_along(factors[1], last, Sizes::zero, k);
    const Value to_rest = part_along(g[1], last, k, more);

    Value to_q = g[0];
    if (may_be_wide) to_q = to_q + dot(part_along(a, last, k, more), transpose_matrices(to_rest));
    const Value to_r = part_along(upper_triangle(g[1]), last, Sizes::zero, k);
    const Value m = dot(r, transpose_matrices(to_r)) - dot(transpose_matrices(to_q), q);
    const Value depth = below_diagonal(m);
    const Value sides = to_q + dot(q, where(depth < 0, transpose_matrices(m), m));
    const Value divisor = where(depth == 0, beyond_noise(r, as_rows(noise_along(r, last - 1), r.shape())), r);
    const Value first = transpose_matrices(solution(divisor, transpose_matrices(sides), Solving::quiet, System::upper));

    derived[0] = more == Sizes::zero ? first : update(constant_like(a, 0), IndexMap::identity(a.rank()), first);
    if (may_be_wide) derived[0] = update(derived[0], offset_along(a.rank(), last, k), dot(q, to_rest));
  }
};

/// Its results are the eigenvalues, and the eigenvectors as columns.
struct Eigh : Decomposition<Eigh> {
  static constexpr const char* name = "eigh";
  static constexpr int results = 2;

  static constexpr bool fits(const RoutineCall& call) {
    if (call.operands[0].dims.rank < 2) return false;
    const MatrixDims a(call.operands[0].dims);
    return a.rows == a.columns && has_result(call, 0, {a.rows}) && has_result(call, 1, {a.rows, a.rows});
  }

  template <class Matrix>
  static bool decompose(Matrix& a, Matrix* factors) {
    for (Index j = 1; j < a.cols(); ++j) std::fill_n(&a(0, j), j, 0.0);
    if (!a.allFinite()) return false;
    const Eigen::SelfAdjointEigenSolver<Matrix> solver(a);
    factors[0] = solver.eigenvalues();
    factors[1] = solver.eigenvectors();
    return solver.info() == Eigen::Success;
  }

  static constexpr void derivative(const auto* g, const Value* factors, const Value* /*operands*/, Value* derived) {
    const Value vectors = factors[1];
    Value left;
    if (has_cotangent(g[0])) left = vectors * as_rows(g[0], vectors.shape());
    if (has_cotangent(g[1]))
      add_term(left, dot(vectors, over_gaps(dot(transpose_matrices(vectors), g[1]), factors[0])));
    if (left.id != none) derived[0] = symmetric_part(dot(left, transpose_matrices(vectors)));
  }
};

/// Its results are U, the singular values, and the transpose of V.
struct Svd : Decomposition<Svd> {
  static constexpr const char* name = "svd";
  static constexpr int results = 3;

  static constexpr bool fits(const RoutineCall& call) {
    if (call.operands[0].dims.rank < 2) return false;
    const MatrixDims a(call.operands[0].dims);
    return has_result(call, 0, {a.rows, a.least}) && has_result(call, 1, {a.least}) &&
           has_result(call, 2, {a.least, a.columns});
  }

  template <class Matrix>
  static bool decompose(Matrix& a, Matrix* factors) {
    if (!a.allFinite()) return false;
    constexpr int thin = Eigen::ComputeThinU | Eigen::ComputeThinV;
#if EIGEN_WORLD_VERSION * 10000 + EIGEN_MAJOR_VERSION * 100 + EIGEN_MINOR_VERSION >= 30490
    const Eigen::JacobiSVD<Matrix, thin | int{Eigen::HouseholderQRPreconditioner}> svd(a);
#else
    const Eigen::JacobiSVD<Matrix, Eigen::HouseholderQRPreconditioner> svd(a, thin);
#endif
    factors[0] = svd.matrixU();
    factors[1] = svd.singularValues();
    factors[2] = svd.matrixV().transpose();
    return true;
  }

  static constexpr void derivative(const auto* g, const Value* factors, const Value* /*operands*/, Value* derived) {
    const Value u = factors[0];
    const Value v = transpose_matrices(factors[2]);
    Value left;
    if (has_cotangent(g[1])) left = u * as_rows(g[1], u.shape());
    if (has_cotangent(g[0])) add_term(left, through_vectors(g[0], u, factors[1]));
    if (left.id != none) derived[0] = dot(left, factors[2]);
    if (has_cotangent(g[2]))
      add_term(derived[0], dot(u, transpose_matrices(through_vectors(transpose_matrices(g[2]), v, factors[1]))));
  }

 private:
  /// What multiplies the other side's vectors. They turn within their own span, and if that is not all, out of it.
  static constexpr Value through_vectors(Value g, Value vectors, Value values) {
    const Extents shape = vectors.shape();
    const int last = shape.rank - 1;
    const Value inner = dot(transpose_matrices(vectors), g);
    const Value own = as_rows(values, inner.shape());
    const Value share = own / where(below_diagonal(inner) == 0, 1, own + as_columns(values, inner.shape()));
    const Value within = dot(vectors, over_gaps(inner - transpose_matrices(inner), values) * share);
    if (shape[last] == shape[last - 1]) return within;
    const Value divisors = beyond_noise(values, spread(noise_along(values, last - 1), 1 << (last - 1), values));
    const Value is_tall = g.builder->value_of(shape[last]) < g.builder->value_of(shape[last - 1]);
    return within + where(is_tall, (g - dot(vectors, inner)) / as_rows(divisors, shape), 0);
  }
};

}  // namespace prim

/// The results of a decomposition of `a`. The extents are what follows the batch in each.
template <class Op, std::same_as<Extents>... More>
constexpr Vector<Value> decomposed(Value a, const Extents& first, const More&... more) {
  const auto batched = [&](const Extents& own) { return splice_axes(a.shape(), a.rank() - 2, 2, own); };
  return all_results(routine<Op>(a.dtype(), batched(first), 0, a), {ArrayType{a.dtype(), batched(more)}...});
}

constexpr Vector<Value> singular_triplets(std::same_as<Value> auto a) {
  const Size m = a.shape()[a.rank() - 2];
  const Size n = a.shape()[a.rank() - 1];
  const Size k = a.sizes().minimum(m, n);
  return decomposed<prim::Svd>(a, {m, k}, Extents{k}, Extents{k, n});
}

/// The pseudo-inverse of `a`, or of its transpose, times `b`. `cutoff` has one number for each matrix.
template <bool Transposed>
constexpr Value least_squares(Value a, Value b, Value cutoff);

/// Holds while the rank stays the same. Unlike the derivative of the singular vectors, it does so where values tie.
template <bool Transposed>
struct LeastSquaresRule {
  static constexpr const char* rule = Transposed ? "transposed_least_squares" : "least_squares";

  static constexpr auto derivative(Value g, Value x, Value a, Value b, Value cutoff) {
    const auto outer = [](Value left, Value right) { return dot(left, transpose_matrices(right)); };
    const Value matrix = Transposed ? transpose_matrices(a) : a;
    const Value to_b = least_squares<!Transposed>(a, g, cutoff);
    const Value by_residual = outer(b - dot(matrix, x), least_squares<Transposed>(a, to_b, cutoff));
    const Value by_null_space =
        outer(least_squares<!Transposed>(a, x, cutoff), g - dot(transpose_matrices(matrix), to_b));
    const Value to_a = by_residual + by_null_space - outer(to_b, x);
    return std::array{Transposed ? transpose_matrices(to_a) : to_a, to_b, Value{}};
  }
};

template <bool Transposed>
constexpr Value least_squares(Value a, Value b, Value cutoff) {
  const Vector<Value> factors = singular_triplets(a);
  const Value values = factors[1];
  const int last = 1 << (values.rank() - 1);
  const Value is_noise = values <= spread(cutoff * detached_maximum(values, last), last, values);
  const Value divisors = where(is_noise, std::numeric_limits<double>::infinity(), values);
  const Value projected = dot(Transposed ? factors[2] : transpose_matrices(factors[0]), b);
  const Value x = dot(Transposed ? factors[0] : transpose_matrices(factors[2]),
                      projected / as_columns(divisors, projected.shape()));
  return with_rule_of<LeastSquaresRule<Transposed>>(x, a, b, cutoff);
}

}  // namespace weft::detail
