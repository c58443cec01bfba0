// One kernel of each kind, to be run on a matrix of any shape and layout.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace weft::bench {

template <class T>
struct Operands {
  std::int64_t rows, columns, row_stride, column_stride;
  const T* matrix;
  const T* weights;           // for a vector as long as a row, or a matrix with as many rows
  const std::int64_t* picks;  // a shuffle of the rows, and then one of the columns
  T* out;                     // dense

  [[nodiscard]] double at(std::int64_t row, std::int64_t column) const {
    return matrix[row * row_stride + column * column_stride];
  }
};

template <class T>
struct SweptKernel {
  std::string name;
  /// Gives the number of elements written.
  std::function<std::int64_t(const Operands<T>&)> run;
  /// One element of the flattened result, by plain arithmetic.
  double (*wanted)(const Operands<T>&, std::int64_t at);
};

template <class T>
std::vector<SweptKernel<T>> swept_kernels();

}  // namespace weft::bench
