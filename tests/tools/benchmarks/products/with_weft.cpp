// weft's matrix products, with every extent `dyn`.
#include "tools/benchmarks/products/multiply.hpp"
#include "weft/weft.hpp"

namespace weft::bench {
namespace {

constexpr auto product = compile([](auto a, auto b) { return matmul(a, b); });
constexpr auto left_transposed = compile([](auto a, auto b) { return matmul(transpose(a), b); });
constexpr auto right_transposed = compile([](auto a, auto b) { return matmul(a, transpose(b)); });

auto matrix(auto* data, Index rows, Index columns) { return view<dyn, dyn>(data, rows, columns); }

template <class T>
struct Weft {
  static void matrix_matrix(const ProductShape& s, const T* a, const T* b, T* out) {
    product.into(matrix(out, s.rows, s.columns), matrix(a, s.rows, s.depth), matrix(b, s.depth, s.columns));
  }
  static void transposed_matrix(const ProductShape& s, const T* a, const T* b, T* out) {
    left_transposed.into(matrix(out, s.rows, s.columns), matrix(a, s.depth, s.rows), matrix(b, s.depth, s.columns));
  }
  static void matrix_transposed(const ProductShape& s, const T* a, const T* b, T* out) {
    right_transposed.into(matrix(out, s.rows, s.columns), matrix(a, s.rows, s.depth), matrix(b, s.columns, s.depth));
  }
  static void matrix_vector(const ProductShape& s, const T* a, const T* b, T* out) {
    product.into(view<dyn>(out, s.rows), matrix(a, s.rows, s.depth), view<dyn>(b, s.depth));
  }
  static void vector_matrix(const ProductShape& s, const T* a, const T* b, T* out) {
    product.into(view<dyn>(out, s.columns), view<dyn>(a, s.depth), matrix(b, s.depth, s.columns));
  }
};

}  // namespace

template <class T>
Multiply<T> with_weft(const ProductShape& shape) {
  return for_form<T, Weft<T>>(shape);
}
template Multiply<float> with_weft(const ProductShape&);
template Multiply<double> with_weft(const ProductShape&);

}  // namespace weft::bench
