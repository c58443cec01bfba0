// One matrix product, by weft and by Eigen.
#pragma once

#include <cstdint>

namespace weft::bench {

/// Which operand is stored as its transpose. All else is row-major and dense.
enum class Transposed : std::uint8_t { neither, left, right };

/// One row or one column is passed to both libraries as a vector.
struct ProductShape {
  std::int64_t rows, depth, columns;
  Transposed transposed = Transposed::neither;
};

template <class T>
using Multiply = void (*)(const ProductShape& shape, const T* left, const T* right, T* out);

template <class T>
Multiply<T> with_weft(const ProductShape& shape);
template <class T>
Multiply<T> with_eigen(const ProductShape& shape);

/// Prints the table of narrow.cpp.
void run_narrow_products();
/// Prints that of weights.cpp.
void run_weight_products();

/// Gives `Library`'s function for the form of this shape, so that the choice is not timed.
template <class T, class Library>
Multiply<T> for_form(const ProductShape& shape) {
  if (shape.transposed == Transposed::left) return Library::transposed_matrix;
  if (shape.transposed == Transposed::right) return Library::matrix_transposed;
  if (shape.columns == 1) return Library::matrix_vector;
  return shape.rows == 1 ? Library::vector_matrix : Library::matrix_matrix;
}

}  // namespace weft::bench
