// Eigen's matrix products, with every extent dynamic.
#include <Eigen/Core>

#include "tools/benchmarks/products/multiply.hpp"

namespace weft::bench {
namespace {

template <class T>
struct WithEigen {
  template <int Rows, int Columns, int Order = Eigen::RowMajor>
  using Dense = Eigen::Matrix<T, Rows, Columns, Order>;
  using Matrix = Dense<Eigen::Dynamic, Eigen::Dynamic>;
  using Transpose = Dense<Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;
  using Column = Dense<Eigen::Dynamic, 1, Eigen::ColMajor>;
  using Row = Dense<1, Eigen::Dynamic>;

  template <class Left, class Right, class Out>
  static void multiply(const ProductShape& s, const T* a, const T* b, T* out) {
    Out::MapAligned(out, s.rows, s.columns).noalias() =
        Left::MapAligned(a, s.rows, s.depth) * Right::MapAligned(b, s.depth, s.columns);
  }

  static constexpr Multiply<T> matrix_matrix = multiply<Matrix, Matrix, Matrix>;
  static constexpr Multiply<T> transposed_matrix = multiply<Transpose, Matrix, Matrix>;
  static constexpr Multiply<T> matrix_transposed = multiply<Matrix, Transpose, Matrix>;
  static constexpr Multiply<T> matrix_vector = multiply<Matrix, Column, Column>;
  static constexpr Multiply<T> vector_matrix = multiply<Row, Matrix, Row>;
};

}  // namespace

template <class T>
Multiply<T> with_eigen(const ProductShape& shape) {
  return for_form<T, WithEigen<T>>(shape);
}
template Multiply<float> with_eigen(const ProductShape&);
template Multiply<double> with_eigen(const ProductShape&);

}  // namespace weft::bench
