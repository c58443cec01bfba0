// The routines behind the solvers, each over a batch of square matrices, and their derivatives.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>

#include "weft/eigen/factorise.hpp"
#include "weft/eigen/small.hpp"
#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/marks.hpp"
#include "weft/graph/primitives/comparison.hpp"

namespace weft::detail {

/// Whom a singular matrix is reported to. If `quiet`, nobody, and its result is NaN. Files hold these numbers.
enum class Solving : std::uint8_t { solve = 0, inverse = 1, gradient = 2, quiet = 3, triangular = 4, factored = 5 };

constexpr const char* operation_of(Solving purpose) {
  switch (purpose) {
    case Solving::inverse: return "inverse";
    case Solving::gradient: return "grad";
    case Solving::triangular: return "solve_triangular";
    case Solving::factored: return "cholesky_solve";
    default: return "solve";
  }
}

/// What the matrix of a linear system is: all of `a`, one of its triangles, or its lower triangle times the transpose.
enum class System : std::uint8_t { general, lower, upper, factored };

constexpr Value solution(Value a, Value b, Solving purpose, System system = System::general);
constexpr Value cofactors_of(Value a);

/// An int64 like `x`: how far each element of its matrices lies below the diagonal.
constexpr Value below_diagonal(Value x) {
  const Value rows = x.builder->iota(x.shape(), x.rank() - 2);
  return rows - x.builder->iota(x.shape(), x.rank() - 1);
}

constexpr Value lower_triangle(Value x) { return where(below_diagonal(x) < 0, 0, x); }
constexpr Value upper_triangle(Value x) { return where(below_diagonal(x) > 0, 0, x); }
constexpr Value symmetric_part(Value x) { return (x + transpose_matrices(x)) * 0.5; }

constexpr Value inverse_of(Value a, Solving purpose) {
  return solution(a, cast(below_diagonal(a) == 0, a.dtype()), purpose);
}

/// The cotangents of the matrices and of the right-hand sides, given that of the solution `x`.
constexpr std::array<Value, 2> derive_solution(Value g, Value x, Value a, Solving purpose, System system) {
  if (purpose != Solving::quiet) purpose = Solving::gradient;
  const System transposed = system == System::lower ? System::upper : system == System::upper ? System::lower : system;
  const Value to_b = solution(system == System::factored ? a : transpose_matrices(a), g, purpose, transposed);
  const Value to_a = -dot(to_b, transpose_matrices(x));
  switch (system) {
    case System::general: return {to_a, to_b};
    case System::lower: return {lower_triangle(to_a), to_b};
    case System::upper: return {upper_triangle(to_a), to_b};
    default: return {lower_triangle(dot(to_a + transpose_matrices(to_a), lower_triangle(a))), to_b};
  }
}

/// In place of each element, the sum along the axis that is `back` from the end.
constexpr Value line_totals(Value x, int back) {
  const int axis = 1 << (x.rank() - back);
  return insert_axes(reduce_sum(x, axis), axis, x.shape());
}

[[noreturn, gnu::cold]] inline void refuse_matrix(const char* operation, const Dims& dims, Index number,
                                                  const char* problem) {
  const std::string which = dims.rank == 2 ? "the matrix" : "matrix " + std::to_string(number) + " of the batch";
  fail(std::string(operation) + ": " + which + " of shape " + shape_text(dims) + " is " + problem);
}

template <class T>
void fill_with_nan(DenseMatrix<T> x) {
  std::fill_n(x.data, x.rows * x.columns, std::numeric_limits<T>::quiet_NaN());
}

template <class T>
void report_singular(const RoutineCall& call, Index number, Solving purpose, DenseMatrix<T> result) {
  if (purpose != Solving::quiet) refuse_matrix(operation_of(purpose), call.operands[0].dims, number, "singular");
  fill_with_nan(result);
}

/// Calls `Op::each<T, Arch>(call, number)` for every matrix of the first operand.
template <class Op>
struct MatrixRoutine {
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;
  static constexpr Bits on_batch(Bits setting) { return setting; }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    if constexpr (std::floating_point<T>) {
      const Dims& dims = call.operands[0].dims;
      const Index count = checked_size(Op::name, leading_axes(dims, dims.rank - 2), 1);
      if (checked_size(Op::name, dims, 1) == 0 && checked_size(Op::name, call.result.dims, 1) == 0) return;
      for (Index number = 0; number < count; ++number) Op::template each<T, Arch>(call, number);
    } else {
      fail(std::string(Op::name) + ": a 16-bit float must be widened first");
    }
  }

  /// Whether the first operand holds square matrices, and the result has its type and the shape `result`.
  static constexpr bool fits_matrices(const RoutineCall& call, const Dims& result) {
    const RoutineCall::Array& a = call.operands[0];
    return a.dims.rank >= 2 && a.dims[a.dims.rank - 1] == a.dims[a.dims.rank - 2] && call.result.dtype == a.dtype &&
           call.result.dims == result;
  }
  /// The same where the second operand holds right-hand sides, and the result is like it.
  static constexpr bool fits_system(const RoutineCall& call) {
    const RoutineCall::Array& a = call.operands[0];
    const RoutineCall::Array& b = call.operands[1];
    const int last = a.dims.rank - 1;
    return fits_matrices(call, b.dims) && b.dtype == a.dtype && b.dims == with_extent(a.dims, last, b.dims[last]);
  }
  static constexpr Node room_for_one(const Node& matrices) {
    const Size n = matrices.shape.rank > 0 ? matrices.shape[matrices.shape.rank - 1] : Sizes::one;
    return {.kind = Kind::uninitialized, .dtype = matrices.dtype, .shape = {n, n}};
  }
  static constexpr bool is_room_for_one(const RoutineCall::Array& room, const RoutineCall::Array& a,
                                        Index more_rows = 0) {
    const Index n = a.dims[a.dims.rank - 1];
    return room.is_scratch && room.dtype == a.dtype && room.dims == Dims{n + more_rows, n};
  }

  template <class T>
  static DenseMatrix<T> matrix(const RoutineCall::Array& of, Index number) {
    const Index rows = of.dims[of.dims.rank - 2];
    const Index columns = of.dims[of.dims.rank - 1];
    return {static_cast<T*>(of.data) + number * rows * columns, rows, columns};
  }

  /// Copies matrix `number` of `from` to matrix `place` of `to`.
  template <class T>
  static DenseMatrix<T> copied(const RoutineCall::Array& from, Index number, const RoutineCall::Array& to,
                               Index place) {
    const DenseMatrix<T> source = matrix<T>(from, number);
    T* const data = static_cast<T*>(to.data) + place * source.rows * source.columns;
    std::copy_n(source.data, source.rows * source.columns, data);
    return {data, source.rows, source.columns};
  }
};

namespace prim {

/// Its operands are the matrices, the right-hand sides, and room for one matrix. Its setting is a `Solving`.
struct Solve : MatrixRoutine<Solve> {
  static constexpr const char* name = "solve";

  static constexpr Node scratch(Graph& graph, const Node& routine) { return room_for_one(graph[routine.operands[0]]); }

  static constexpr bool fits(const RoutineCall& call) {
    return fits_system(call) && is_room_for_one(call.operands[2], call.operands[0]);
  }

  template <class T, class Arch>
  static void each(const RoutineCall& call, Index number) {
    const DenseMatrix<T> x = copied<T>(call.operands[1], number, call.result, number);
    if (!solve_in_place(copied<T>(call.operands[0], number, call.operands[2], 0), x))
      report_singular(call, number, static_cast<Solving>(call.setting), x);
  }

  static constexpr auto derivative(auto g, auto x, auto a, auto /*b*/, auto /*scratch*/) {
    const auto to = derive_solution(g, x, a, static_cast<Solving>(x.node().setting()), System::general);
    return std::array{to[0], to[1], Value{}};
  }
  static constexpr int linear_operand = 1, columns_operand = 1;
  static constexpr Value reach(Value /*x*/, Value paths) { return line_totals(paths, 2); }
};

/// Its operands are the matrices and the right-hand sides. Its setting is twice a `Solving`, plus 1 for the lower
/// triangle.
struct SolveTriangular : MatrixRoutine<SolveTriangular> {
  static constexpr const char* name = "solve_triangular";
  static constexpr const char* hlo = "triangular-solve.false($0, $1) | triangular-solve.true($0, $1)";

  static constexpr bool fits(const RoutineCall& call) { return fits_system(call); }

  template <class T, class Arch>
  static void each(const RoutineCall& call, Index number) {
    const DenseMatrix<T> a = matrix<T>(call.operands[0], number);
    const DenseMatrix<T> x = copied<T>(call.operands[1], number, call.result, number);
    for (Index k = 0; k < a.rows; ++k)
      if (a.whole()(k, k) == 0) return report_singular(call, number, static_cast<Solving>(call.setting / 2), x);
    if (call.setting % 2 != 0)
      substitute<Eigen::Lower>(a, x);
    else
      substitute<Eigen::Upper>(a, x);
  }

  static constexpr auto derivative(auto g, auto x, auto a, auto /*b*/) {
    const Bits setting = x.node().setting();
    return derive_solution(g, x, a, static_cast<Solving>(setting / 2),
                           setting % 2 != 0 ? System::lower : System::upper);
  }
  static constexpr int linear_operand = 1, columns_operand = 1;
  static constexpr Value reach(Value /*x*/, Value paths) { return line_totals(paths, 2); }
};

/// The derivative of `Det`. Its operands are the matrices, and room for one and a row.
struct Cofactors : MatrixRoutine<Cofactors> {
  static constexpr const char* name = "cofactors";

  static constexpr Node scratch(Graph& graph, const Node& routine) {
    Node room = room_for_one(routine);
    room.shape[0] = graph.sizes.add(room.shape[0], Sizes::one);
    return room;
  }

  static constexpr bool fits(const RoutineCall& call) {
    return fits_matrices(call, call.operands[0].dims) && is_room_for_one(call.operands[1], call.operands[0], 1);
  }

  template <class T, class Arch>
  static void each(const RoutineCall& call, Index number) {
    const DenseMatrix<T> a = copied<T>(call.operands[0], number, call.operands[1], 0);
    const Index size = a.rows * a.rows;
    find_cofactors(a, a.data + size, {static_cast<T*>(call.result.data) + number * size, a.rows, a.rows});
  }

  /// The sum of g times the cofactors is that of the determinants of `a` with one row taken from g. The quicker formula
  /// divides a difference by the determinant, and so gives noise near a singular matrix.
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto /*scratch*/) {
    Builder& builder = *a.builder;
    const Value zeros = constant_like(a, 0);
    LoopBuilder loop(builder, a.shape()[a.rank() - 1]);
    const Value total = loop.carry(zeros);
    const Value is_taken = builder.iota(a.shape(), a.rank() - 2) == builder.value_of(loop.iteration());
    loop.next(total, total + where(is_taken, 0, cofactors_of(where(is_taken, g, a))));
    loop.close();
    return std::array{loop.result(total), Value{}};
  }
  /// A row of zeros makes the cofactors of all other rows 0.
  static constexpr int linear_operand = 0;
  static constexpr Value reach(Value /*y*/, Value paths) {
    const Value is_empty = cast(line_totals(paths, 1) == 0, paths.dtype());
    return cast(line_totals(is_empty, 2) == is_empty, paths.dtype());
  }
};

/// Its operands are the matrices, and room for one.
struct Det : MatrixRoutine<Det> {
  static constexpr const char* name = "det";
  static constexpr Node scratch(Graph& graph, const Node& routine) { return room_for_one(graph[routine.operands[0]]); }

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& a = call.operands[0];
    return a.dims.rank >= 2 && fits_matrices(call, leading_axes(a.dims, a.dims.rank - 2)) &&
           is_room_for_one(call.operands[1], a);
  }

  template <class T, class Arch>
  static void each(const RoutineCall& call, Index number) {
    const DenseMatrix<T> a = copied<T>(call.operands[0], number, call.operands[1], 0);
    double sign = 1;
    const bool is_regular = factorise_lu(a, [&](Index /*i*/, Index /*j*/) { sign = -sign; });
    static_cast<T*>(call.result.data)[number] = is_regular ? diagonal_product(a, sign) : 0;
  }

  static constexpr auto derivative(auto g, auto y, auto a, auto /*scratch*/) {
    const Value cofactors = cofactors_of(a);
    return std::array{insert_axes(g, ~all_axes(y.rank()), a.shape()) * cofactors, Value{}};
  }
};

/// Its operands are the matrices, and room for one. Its result has a last axis of 2: the sign, and the logarithm.
struct Slogdet : MatrixRoutine<Slogdet> {
  static constexpr const char* name = "slogdet";
  static constexpr Node scratch(Graph& graph, const Node& routine) { return room_for_one(graph[routine.operands[0]]); }

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& a = call.operands[0];
    return a.dims.rank >= 2 && fits_matrices(call, splice_axes(a.dims, a.dims.rank - 2, 2, {2})) &&
           is_room_for_one(call.operands[1], a);
  }

  template <class T, class Arch>
  static void each(const RoutineCall& call, Index number) {
    const DenseMatrix<T> a = copied<T>(call.operands[0], number, call.operands[1], 0);
    double sign = 1;
    const bool is_regular = factorise_lu(a, [&](Index /*i*/, Index /*j*/) { sign = -sign; });
    double logarithm = is_regular ? 0 : -std::numeric_limits<double>::infinity();
    for (Index k = 0; is_regular && k < a.rows; ++k) {
      const auto pivot = static_cast<double>(a.whole()(k, k));
      logarithm += std::log(std::abs(pivot));
      if (pivot < 0) sign = -sign;
    }
    T* const result = static_cast<T*>(call.result.data) + 2 * number;
    result[0] = static_cast<T>(!is_regular ? 0 : std::isnan(logarithm) ? logarithm : sign);
    result[1] = static_cast<T>(logarithm);
  }

  static constexpr auto derivative(auto g, auto y, auto a, auto /*scratch*/) {
    const int last = y.rank() - 1;
    const Value of_logarithm = without_axes(part_along(g, last, Sizes::one, Sizes::one), 1 << last);
    const Value slope = transpose_matrices(inverse_of(a, Solving::quiet));
    return std::array{insert_axes(of_logarithm, ~all_axes(last), a.shape()) * slope, Value{}};
  }
};

/// Its setting is 1 if a matrix that is not positive definite gives NaN, and no error.
struct Cholesky : MatrixRoutine<Cholesky> {
  static constexpr const char* name = "cholesky";

  static constexpr bool fits(const RoutineCall& call) { return fits_matrices(call, call.operands[0].dims); }
  static constexpr const char* hlo = "cholesky($0)";

  template <class T, class Arch>
  static void each(const RoutineCall& call, Index number) {
    const DenseMatrix<T> a = copied<T>(call.operands[0], number, call.result, number);
    if (!factorise_cholesky(a)) {
      if (call.setting == 0) refuse_matrix(name, call.operands[0].dims, number, "not positive definite");
      fill_with_nan(a);
    }
    a.whole().template triangularView<Eigen::StrictlyUpper>().setZero();
  }

  /// With P the lower triangle of L'g with its diagonal halved, it is the symmetric part of inv(L') P inv(L).
  static constexpr auto derivative(auto g, auto factor, auto /*a*/) {
    const Value upper = transpose_matrices(factor);
    const Value product = dot(upper, lower_triangle(g));
    // Its lower triangle, mirrored, is P + P'.
    const Value mirrored = where(below_diagonal(factor) < 0, transpose_matrices(product), product);
    const Value left = solution(upper, mirrored, Solving::quiet, System::upper);
    return symmetric_part(solution(upper, transpose_matrices(left), Solving::quiet, System::upper)) * 0.5;
  }
};

}  // namespace prim

/// The result of an attempt on `a`, provided that no matrix failed. The texts are for one matrix and for a batch.
constexpr Value unless_failed(const Attempt& attempt, Value a, const char* operation, const char* of_one,
                              const char* of_batch) {
  const Extents batch = attempt.failed.shape();
  if (batch.rank == 0)
    return guard(attempt.result, {size_of(attempt.failed), Check::equal, Sizes::zero, operation, of_one, {a.shape()}});
  const Size count = a.sizes().product(batch);
  const Value numbers = where(attempt.failed, reshape(a.builder->iota({count}, 0), batch), INT64_MAX);
  const Size first = size_of(reduce(numbers, all_axes(batch.rank), op_info<prim::Minimum, 2>, highest(DType::i64)));
  return guard(attempt.result, {count, Check::at_most, first, operation, of_batch, {{first}, a.shape()}});
}

/// Small solvers take the derivatives of the routines, which are shorter than those of their own nodes.
template <System Form>
struct SmallSolveRule {
  static constexpr std::array names{"small_solve", "small_lower", "small_upper", "small_factored"};
  static constexpr const char* rule = names[static_cast<std::size_t>(Form)];
  static constexpr auto derivative(Value g, Value x, Value a, Value /*b*/) {
    return derive_solution(g, x, a, Solving::quiet, Form);
  }
};

struct SmallCholeskyRule {
  static constexpr const char* rule = "small_cholesky";
  static constexpr Value derivative(Value g, Value factor, Value a) { return prim::Cholesky::derivative(g, factor, a); }
};

template <System Form>
constexpr Value small_solution(Value a, Value b, Solving purpose) {
  SmallSystem system(a, purpose == Solving::quiet);
  Attempt attempt = Form == System::general
                        ? system.solve(b)
                        : system.solve_triangular(b, Form != System::upper, Form == System::factored);
  attempt.result = with_rule_of<SmallSolveRule<Form>>(attempt.result, a, b);
  if (purpose == Solving::quiet) return attempt.result;
  return unless_failed(attempt, a, operation_of(purpose), "the matrix of shape {} is singular",
                       "matrix # of the batch of shape {} is singular");
}

/// `a` is [batch..., n, n], and `b` is [batch..., n, k].
constexpr Value solution(Value a, Value b, Solving purpose, System system) {
  const bool is_small = is_small_matrix(a) && a.builder->checking != Checking::inferring;
  const auto setting = static_cast<Bits>(purpose);
  switch (system) {
    case System::general:
      return is_small ? small_solution<System::general>(a, b, purpose)
                      : routine<prim::Solve>(b.dtype(), b.shape(), setting, a, b);
    case System::lower:
      return is_small ? small_solution<System::lower>(a, b, purpose)
                      : routine<prim::SolveTriangular>(b.dtype(), b.shape(), 2 * setting + 1, a, b);
    case System::upper:
      return is_small ? small_solution<System::upper>(a, b, purpose)
                      : routine<prim::SolveTriangular>(b.dtype(), b.shape(), 2 * setting, a, b);
    default:
      return is_small ? small_solution<System::factored>(a, b, purpose)
                      : solution(transpose_matrices(a), solution(a, b, purpose, System::lower), purpose, System::upper);
  }
}

constexpr Value cholesky_factor(Value a, bool quiet) {
  if (!is_small_matrix(a) || a.builder->checking == Checking::inferring)
    return routine<prim::Cholesky>(a.dtype(), a.shape(), quiet ? 1 : 0, a);
  Attempt attempt = SmallSystem(a, quiet).cholesky();
  attempt.result = with_rule<SmallCholeskyRule>(a, attempt.result);
  if (quiet) return attempt.result;
  return unless_failed(attempt, a, "cholesky", "the matrix of shape {} is not positive definite",
                       "matrix # of the batch of shape {} is not positive definite");
}

constexpr Value cofactors_of(Value a) { return routine<prim::Cofactors>(a.dtype(), a.shape(), 0, a); }

}  // namespace weft::detail
