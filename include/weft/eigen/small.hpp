// Writes the solvers out for small static matrices, as elementwise nodes over the batch, which fuse and vectorise.
#pragma once

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/marks.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/comparison.hpp"

namespace weft::detail {

/// A solve takes about 200 nodes at this size, and they grow with its cube.
inline constexpr int largest_small_matrix = 4;

constexpr bool is_small_matrix(Value a) {
  const Index n = a.sizes().value_or(a.shape()[a.rank() - 1], dyn);
  return n >= 1 && n <= largest_small_matrix;
}

/// A result, and for each matrix, whether it could not be factorised.
struct Attempt {
  Value result;
  Value failed;
};

/// Holds a node for each element of a batch of square matrices, and one for each row of their right-hand sides.
class SmallSystem {
 public:
  /// If it `spoils`, a matrix that fails gives NaN throughout. Otherwise the caller must not let its result be used.
  constexpr SmallSystem(Value a, bool spoils)
      : a_(a),
        batch_(leading_axes(a.shape(), a.rank() - 2)),
        n_(static_cast<int>(a.sizes()[a.shape()[batch_.rank]].value)),
        spoils_(spoils) {}

  constexpr Attempt cholesky() {
    read_triangle(true);
    for (int j = 0; j < n_; ++j) {
      for (int i = j; i < n_; ++i)
        for (int k = 0; k < j; ++k) at_[i][j] = at_[i][j] - at_[i][k] * at_[j][k];
      fails_where(at_[j][j] <= zero_);
      at_[j][j] = call<prim::Sqrt>(at_[j][j]);
      for (int i = j + 1; i < n_; ++i) at_[i][j] = at_[i][j] / at_[j][j];
    }
    Value factor = a_.builder->uninitialized(a_.dtype(), a_.shape());
    for (int i = 0; i < n_; ++i)
      for (int j = 0; j < n_; ++j) factor = update(factor, element(i, j), j > i ? zero_ : spoilt(at_[i][j]));
    return {factor, failed_};
  }

  /// By elimination with partial pivoting.
  constexpr Attempt solve(Value b) {
    read_rows(b);
    for (int i = 0; i < n_; ++i)
      for (int j = 0; j < n_; ++j) at_[i][j] = view(a_, element(i, j), batch_);
    for (int k = 0; k < n_; ++k) {
      raise_pivot(k);
      for (int i = k + 1; i < n_; ++i) {
        const Value factor = at_[i][k] / at_[k][k];
        for (int j = k + 1; j < n_; ++j) at_[i][j] = at_[i][j] - factor * at_[k][j];
        rows_[i] = rows_[i] - along_row(factor) * rows_[k];
      }
    }
    substitute(false, false);
    return solved(b);
  }

  /// With one triangle, and then if `twice`, with its transpose.
  constexpr Attempt solve_triangular(Value b, bool lower, bool twice) {
    read_rows(b);
    read_triangle(lower);
    for (int k = 0; k < n_; ++k) fails_where(at_[k][k] == zero_);
    substitute(lower, false);
    if (twice) substitute(!lower, true);
    return solved(b);
  }

 private:
  [[nodiscard]] constexpr IndexMap element(int row, int column) const {
    IndexMap map = IndexMap::identity(batch_.rank);
    map.start.push_back(a_.sizes().constant(row));
    map.start.push_back(a_.sizes().constant(column));
    return map;
  }
  [[nodiscard]] constexpr IndexMap row(int number) const {
    IndexMap map = element(number, 0);
    if (row_shape_.rank > batch_.rank) map.walk(batch_.rank + 1);
    return map;
  }

  constexpr void read_triangle(bool lower) {
    for (int i = 0; i < n_; ++i)
      for (int j = lower ? 0 : i; j < (lower ? i + 1 : n_); ++j) at_[i][j] = view(a_, element(i, j), batch_);
  }
  constexpr void read_rows(Value b) {
    if (const Size columns = b.shape()[batch_.rank + 1]; columns != Sizes::one) row_shape_.push_back(columns);
    for (int i = 0; i < n_; ++i) rows_[i] = view(b, row(i), row_shape_);
  }

  [[nodiscard]] constexpr Value along_row(Value x) const {
    return row_shape_.rank == batch_.rank ? x : insert_axes(x, 1 << batch_.rank, row_shape_);
  }
  [[nodiscard]] constexpr Value spoilt(Value x) const { return spoils_ ? where(failed_, nan_like(x), x) : x; }
  constexpr void fails_where(Value mask) { failed_ = failed_.id == none ? mask : call<prim::LogicalOr>(failed_, mask); }

  static constexpr void exchange_where(Value mask, Value& first, Value& second) {
    const Value old = first;
    first = where(mask, second, old);
    second = where(mask, old, second);
  }

  /// Moves the row whose element in column `k` is greatest up to row `k`. A column with a NaN is not singular.
  constexpr void raise_pivot(int k) {
    Value greatest = k + 1 < n_ ? call<prim::Abs>(at_[k][k]) : at_[k][k];
    for (int i = k + 1; i < n_; ++i) {
      const Value size = call<prim::Abs>(at_[i][k]);
      const Value is_greater = size > greatest;
      greatest = call<prim::Maximum>(greatest, size);
      for (int j = k; j < n_; ++j) exchange_where(is_greater, at_[k][j], at_[i][j]);
      exchange_where(along_row(is_greater), rows_[k], rows_[i]);
    }
    fails_where(greatest == zero_);
  }

  constexpr void substitute(bool downwards, bool transposed) {
    for (int step = 0; step < n_; ++step) {
      const int i = downwards ? step : n_ - 1 - step;
      for (int earlier = 0; earlier < step; ++earlier) {
        const int j = downwards ? earlier : n_ - 1 - earlier;
        rows_[i] = rows_[i] - along_row(transposed ? at_[j][i] : at_[i][j]) * rows_[j];
      }
      rows_[i] = rows_[i] / along_row(spoilt(at_[i][i]));
    }
  }

  [[nodiscard]] constexpr Attempt solved(Value b) const {
    Value x = b.builder->uninitialized(b.dtype(), b.shape());
    for (int i = 0; i < n_; ++i) x = update(x, row(i), rows_[i]);
    return {x, failed_};
  }

  Value a_;
  Extents batch_;
  Extents row_shape_ = batch_;  // with an axis for the columns, unless there is only one
  int n_;
  bool spoils_;
  Value zero_ = a_.builder->constant(a_.dtype(), 0, batch_);
  Value failed_;
  Value at_[largest_small_matrix][largest_small_matrix]{};
  Value rows_[largest_small_matrix]{};
};

}  // namespace weft::detail
