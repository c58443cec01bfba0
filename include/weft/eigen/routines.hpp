// The routines behind the solvers, each over a batch of square matrices, and their derivatives.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <string>

#include "weft/eigen/factorise.hpp"
#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/primitives/comparison.hpp"

namespace weft::detail {

/// Whom a singular matrix is reported to. Files hold these numbers.
enum class Solving : std::uint8_t { solve = 0, inverse = 1, gradient = 2 };

constexpr Value solution(Value a, Value b, Solving purpose);
constexpr Value cofactors_of(Value a);

/// An int64 like `x`: how far each element of its matrices lies below the diagonal.
constexpr Value below_diagonal(Value x) {
  const Value rows = x.builder->iota(x.shape(), x.rank() - 2);
  return rows - x.builder->iota(x.shape(), x.rank() - 1);
}

constexpr Value inverse_of(Value a) { return solution(a, cast(below_diagonal(a) == 0, a.dtype()), Solving::inverse); }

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

/// Calls `Op::each<T, Arch>(call, number)` for every matrix of the first operand.
template <class Op>
struct MatrixRoutine {
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    if constexpr (std::floating_point<T>) {
      const Dims& dims = call.operands[0].dims;
      const Index count = checked_size(Op::name, leading_axes(dims, dims.rank - 2), 1);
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
  static constexpr Node room_for_one(const Node& matrices) {
    const Size n = matrices.shape.rank > 0 ? matrices.shape[matrices.shape.rank - 1] : Sizes::one;
    return {.kind = Kind::uninitialized, .dtype = matrices.dtype, .shape = {n, n}};
  }
  static constexpr bool is_room_for_one(const RoutineCall::Array& room, const RoutineCall::Array& a,
                                        Index more_rows = 0) {
    const Index n = a.dims[a.dims.rank - 1];
    return room.is_scratch && room.dtype == a.dtype && room.dims == Dims{n + more_rows, n};
  }

  /// Copies matrix `number` of `from` to matrix `place` of `to`.
  template <class T>
  static DenseMatrix<T> copied(const RoutineCall::Array& from, Index number, const RoutineCall::Array& to,
                               Index place) {
    const Index rows = from.dims[from.dims.rank - 2];
    const Index columns = from.dims[from.dims.rank - 1];
    T* const data = static_cast<T*>(to.data) + place * rows * columns;
    std::copy_n(static_cast<const T*>(from.data) + number * rows * columns, rows * columns, data);
    return {data, rows, columns};
  }
};

namespace prim {

/// Its operands are the matrices, the right-hand sides, and room for one matrix. Its setting is a `Solving`.
struct Solve : MatrixRoutine<Solve> {
  static constexpr const char* name = "solve";

  static constexpr Node scratch(Graph& graph, const Node& routine) { return room_for_one(graph[routine.operands[0]]); }

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& a = call.operands[0];
    const RoutineCall::Array& b = call.operands[1];
    const int last = a.dims.rank - 1;
    return fits_matrices(call, b.dims) && b.dtype == a.dtype && b.dims == with_extent(a.dims, last, b.dims[last]) &&
           is_room_for_one(call.operands[2], a);
  }

  template <class T, class Arch>
  static void each(const RoutineCall& call, Index number) {
    if (solve_in_place(copied<T>(call.operands[0], number, call.operands[2], 0),
                       copied<T>(call.operands[1], number, call.result, number)))
      return;
    const auto purpose = static_cast<Solving>(call.setting);
    refuse_matrix(purpose == Solving::gradient  ? "grad"
                  : purpose == Solving::inverse ? "inverse"
                                                : name,
                  call.operands[0].dims, number, "singular");
  }

  static constexpr auto derivative(auto g, auto x, auto a, auto /*b*/, auto /*scratch*/) {
    const Value to_b = solution(transpose_matrices(a), g, Solving::gradient);
    return std::array{-dot(to_b, transpose_matrices(x)), to_b, Value{}};
  }
  static constexpr int linear_operand = 1;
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

struct Cholesky : MatrixRoutine<Cholesky> {
  static constexpr const char* name = "cholesky";

  static constexpr bool fits(const RoutineCall& call) { return fits_matrices(call, call.operands[0].dims); }
  static constexpr const char* hlo = "cholesky($0)";

  template <class T, class Arch>
  static void each(const RoutineCall& call, Index number) {
    const DenseMatrix<T> a = copied<T>(call.operands[0], number, call.result, number);
    if (!factorise_cholesky(a)) refuse_matrix(name, call.operands[0].dims, number, "not positive definite");
    a.whole().template triangularView<Eigen::StrictlyUpper>().setZero();
  }

  /// With P the lower triangle of L'g with its diagonal halved, it is the symmetric part of inv(L') P inv(L).
  static constexpr auto derivative(auto g, auto factor, auto /*a*/) {
    const Value upper = transpose_matrices(factor);
    const Value depth = below_diagonal(factor);
    const Value product = dot(upper, where(depth < 0, 0, g));
    const Value halved = where(depth == 0, product * 0.5, product);
    const Value left = solution(upper, where(depth < 0, 0, halved), Solving::gradient);
    const Value both = solution(upper, transpose_matrices(left), Solving::gradient);
    return (both + transpose_matrices(both)) * 0.5;
  }
};

}  // namespace prim

/// `a` is [batch..., n, n], and `b` is [batch..., n, k].
constexpr Value solution(Value a, Value b, Solving purpose) {
  return routine<prim::Solve>(b.dtype(), b.shape(), static_cast<Bits>(purpose), a, b);
}

constexpr Value cofactors_of(Value a) { return routine<prim::Cofactors>(a.dtype(), a.shape(), 0, a); }

}  // namespace weft::detail
