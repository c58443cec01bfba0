// LU and Cholesky factorisations, and cofactors, that work in place and never allocate.
//
// Eigen's own take pivots and packing buffers from the heap. These hand Eigen one tile at a time, in types whose
// bounded size lets it keep the buffers on the stack.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"

namespace weft::detail {
inline namespace WEFT_DETAIL_ARCH {

/// A row-major matrix in memory that something else owns.
template <class T>
struct DenseMatrix {
  /// A product of two tiles of doubles then takes 64 KiB of stack, and runs near full speed.
  static constexpr int tile_size = 64;

  T* data;
  Index rows, columns;

  [[nodiscard]] auto whole() const {
    return Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>(data, rows, columns);
  }

  /// The tile that begins at an element. The matrix's edges cut it short.
  [[nodiscard]] auto tile(Index row, Index column) const {
    using Bounded = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor, tile_size, tile_size>;
    return Eigen::Map<Bounded, Eigen::Unaligned, Eigen::OuterStride<>>(
        data + row * columns + column, std::min<Index>(tile_size, rows - row),
        std::min<Index>(tile_size, columns - column), Eigen::OuterStride<>(columns));
  }
};

/// Solves for the tiles of `b` at row `k`, from `first` on, with the triangle of `a`'s diagonal tile there. It then
/// takes them out of the rows below for a lower triangle, or above for an upper one.
template <int Triangle, class T>
void eliminate(DenseMatrix<T> a, Index k, DenseMatrix<T> b, Index first) {
  constexpr bool is_lower = (Triangle & Eigen::Lower) != 0;
  for (Index column = first; column < b.columns; column += a.tile_size) {
    auto solved = b.tile(k, column);
    a.tile(k, k).template triangularView<Triangle>().solveInPlace(solved);
    for (Index row = is_lower ? k + a.tile_size : 0; row < (is_lower ? a.rows : k); row += a.tile_size)
      b.tile(row, column).noalias() -= a.tile(row, k) * solved;
  }
}

/// Overwrites `b` with the solution for one triangle of `a`.
template <int Triangle, class T>
void substitute(DenseMatrix<T> a, DenseMatrix<T> b) {
  const Index tiles = (a.rows + a.tile_size - 1) / a.tile_size;
  for (Index step = 0; step < tiles; ++step)
    eliminate<Triangle>(a, ((Triangle & Eigen::Lower) != 0 ? step : tiles - 1 - step) * a.tile_size, b, 0);
}

/// LU with partial pivoting. It calls `swapped(i, j)` for each exchange of rows, and returns false at a pivot of 0.
template <class T, class F>
bool factorise_lu(DenseMatrix<T> matrix, F swapped) {
  auto a = matrix.whole();
  const Index n = matrix.rows;
  for (Index begin = 0; begin < n; begin += matrix.tile_size) {
    const Index end = std::min(n, begin + matrix.tile_size);
    for (Index k = begin; k < end; ++k) {
      Index below = 0;
      if (a.col(k).tail(n - k).cwiseAbs().template maxCoeff<Eigen::PropagateNaN>(&below) == 0) return false;
      if (below != 0) {
        a.row(k).swap(a.row(k + below));
        swapped(k, k + below);
      }
      for (Index row = k + 1; row < n; ++row) {
        const T factor = a(row, k) /= a(k, k);
        a.row(row).segment(k + 1, end - k - 1) -= factor * a.row(k).segment(k + 1, end - k - 1);
      }
    }
    eliminate<Eigen::UnitLower>(matrix, begin, matrix, end);
  }
  return true;
}

/// Overwrites `b` with the solution of `a x = b`, and `a` with its factors. Returns false if `a` is singular.
template <class T>
bool solve_in_place(DenseMatrix<T> a, DenseMatrix<T> b) {
  if (!factorise_lu(a, [&](Index i, Index j) { b.whole().row(i).swap(b.whole().row(j)); })) return false;
  substitute<Eigen::UnitLower>(a, b);
  substitute<Eigen::Upper>(a, b);
  return true;
}

/// `sign` times the product of a diagonal, less the element `left_out`. With the exponent kept apart, only a result
/// that is itself out of range overflows.
template <class T>
T diagonal_product(DenseMatrix<T> a, double sign, Index left_out = -1) {
  double fraction = sign;
  long exponent = 0;
  for (Index k = 0; k < a.rows; ++k) {
    if (k == left_out) continue;
    int own = 0;
    int carried = 0;
    fraction = std::frexp(fraction * std::frexp(static_cast<double>(a.whole()(k, k)), &own), &carried);
    exponent += own + carried;
  }
  return static_cast<T>(std::scalbln(fraction, exponent));
}

/// Rook pivoting: the row and the column, from `k` on, of an element that nothing else in either exceeds.
template <class T>
std::pair<Index, Index> rook_pivot(DenseMatrix<T> matrix, Index k) {
  const auto a = matrix.whole();
  const auto rest = a.bottomRightCorner(matrix.rows - k, matrix.rows - k);
  Index row = 0;
  Index column = 0;
  for (Index better = 0;; column = better) {
    const T size = rest.col(column).cwiseAbs().template maxCoeff<Eigen::PropagateNaN>(&row);
    if (!(rest.row(row).cwiseAbs().template maxCoeff<Eigen::PropagateNaN>(&better) > size))
      return {k + row, k + column};
  }
}

/// Overwrites `result` with the cofactors of `matrix`, which it spoils. `exchanged` has room for one row.
///
/// With its rows and columns exchanged, the matrix is L D U for unit triangles, and its adjugate inv(U) adj(D) inv(L).
/// The pivots keep the triangles' elements within 1, and adj(D) takes no division, so the rank does not matter.
template <class T>
void find_cofactors(DenseMatrix<T> matrix, T* exchanged, DenseMatrix<T> result) {
  auto a = matrix.whole();
  auto x = result.whole();
  const Index n = matrix.rows;
  x.setIdentity();
  double sign = 1;
  for (Index k = 0; k < n; ++k) {
    const auto [row, column] = rook_pivot(matrix, k);
    if ((row == k) != (column == k)) sign = -sign;
    a.row(k).swap(a.row(row));
    x.row(k).swap(x.row(row));
    a.col(k).swap(a.col(column));
    exchanged[k] = static_cast<T>(column);
    if (a(k, k) == 0) continue;
    auto right = a.row(k).tail(n - k - 1);
    for (Index below = k + 1; below < n; ++below) a.row(below).tail(n - k - 1) -= (a(below, k) /= a(k, k)) * right;
    right /= a(k, k);
  }
  substitute<Eigen::UnitLower>(matrix, result);
  for (Index row = 0; row < n; ++row) x.row(row) *= diagonal_product(matrix, sign, row);
  substitute<Eigen::UnitUpper>(matrix, result);
  for (Index row = n - 1; row >= 0; --row) x.row(row).swap(x.row(static_cast<Index>(exchanged[row])));
  x.transposeInPlace();
}

/// Overwrites the lower triangle of `a` with its Cholesky factor. Returns false if `a` is not positive definite.
template <class T>
bool factorise_cholesky(DenseMatrix<T> a) {
  for (Index k = 0; k < a.rows; k += a.tile_size) {
    auto diagonal = a.tile(k, k);
    using InPlace = Eigen::Ref<typename decltype(diagonal)::PlainObject>;
    if (Eigen::LLT<InPlace>(diagonal).info() != Eigen::Success) return false;
    for (Index row = k + a.tile_size; row < a.rows; row += a.tile_size) {
      auto solved = a.tile(row, k);
      diagonal.transpose().template triangularView<Eigen::Upper>().template solveInPlace<Eigen::OnTheRight>(solved);
      for (Index column = k + a.tile_size; column <= row; column += a.tile_size)
        a.tile(row, column).noalias() -= solved * a.tile(column, k).transpose();
    }
  }
  return true;
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
