// The mistakes of someone new who knows NumPy and C++. cmake/check_compile_error.cmake describes the format.
#include <cmath>
#include <iostream>
#include <vector>

#include "weft/weft.hpp"

using weft::dyn, weft::Tensor;
using Matrix = Tensor<float, 2, 3>;

#if CASE == 1
// expect: all(x) or any(x)
#ifdef BAD
bool positive(const Matrix& m) { return static_cast<bool>(m > 0); }
#else
bool positive(const Matrix& m) { return static_cast<bool>(all(m > 0)); }
#endif
#endif

#if CASE == 2
// expect: Tensor<...>::zeros(n, m)
#ifdef BAD
auto sized() { return Tensor<float, dyn, dyn>(3, 4); }
#else
auto sized() { return Tensor<float, dyn, dyn>::zeros(3, 4); }
#endif
#endif

#if CASE == 3
// expect: pass every extent
#ifdef BAD
auto rows() { return Tensor<float, dyn, 3>::zeros(4); }
#else
auto rows() { return Tensor<float, dyn, 3>::zeros(4, 3); }
#endif
#endif

#if CASE == 4
// expect: an element is x(i, j)
#ifdef BAD
float corner(const Matrix& m) { return m[0][0]; }
#else
float corner(const Matrix& m) { return m(0, 0); }
#endif
#endif

#if CASE == 5
// expect: one index for each axis
#ifdef BAD
float first(const Matrix& m) { return m(0); }
#else
float first(const Matrix& m) { return m(0, 0); }
#endif
#endif

#if CASE == 6
// expect: weft::eval(e)(i, j)
#ifdef BAD
float of_sum(const Matrix& m) { return (m + m)(0, 0); }
#else
float of_sum(const Matrix& m) { return eval(m + m)(0, 0); }
#endif
#endif

#if CASE == 7
// expect: For a row, write x[i]
// expect: Symbol<float, 2, 3>
Tensor<float, 3> of_symbol(const Matrix& m) {
#ifdef BAD
  return weft::compile([](auto x) { return tanh(x(0)) + 1; })(m);
#else
  return weft::compile([](auto x) { return tanh(x[0]) + 1; })(m);
#endif
}
#endif

#if CASE == 8
// expect: Start from eval(e)
void doubled(const Matrix& m) {
#ifdef BAD
  auto e = m + m;
#else
  auto e = eval(m + m);
#endif
  e = e * 2;
}
#endif

#if CASE == 9
// expect: assign(slice(...), y)
#ifdef BAD
void copy_row(Matrix& m) { slice(m, weft::at(0)) = slice(m, weft::at(1)); }
#else
void copy_row(Matrix& m) { assign(slice(m, weft::at(0)), slice(m, weft::at(1))); }
#endif
#endif

#if CASE == 10
// expect: weft::cos(x) for std::cos(x)
auto in_std(const Matrix& m) {
#ifdef BAD
  return weft::compile([](auto x) { return x * std::cos(x(0, 0)); })(m);
#else
  return weft::compile([](auto x) { return x * cos(x(0, 0)); })(m);
#endif
}
#endif

#if CASE == 11
// expect: axes are template arguments
// expect: op::Sum
Matrix descend(const Matrix& m) {
#ifdef BAD
  static constexpr auto loss = [](auto x) { return mean(square(sum(x, 0))); };
#else
  static constexpr auto loss = [](auto x) { return mean(square(sum<0>(x))); };
#endif
  return weft::compile([](auto w) { return w - 0.5 * weft::grad(loss)(w); })(m);
}
#endif

#if CASE == 12
// expect: Check their number
Matrix slope(const Matrix& m) {
#ifdef BAD
  return weft::grad([](auto x, auto y) { return sum(x * y); })(m);
#else
  return weft::grad([](auto x, auto y) { return sum(x * y); })(m, m);
#endif
}
#endif

#if CASE == 13
// expect: Check their number
Matrix iterations(const Matrix& m) {
#ifdef BAD
  return weft::for_range(3, m, [](auto s) { return s * 2; });
#else
  return weft::for_range(3, m, [](auto, auto s) { return s * 2; });
#endif
}
#endif

#if CASE == 14
// expect: sum
Matrix member(const Matrix& m) {
#ifdef BAD
  return weft::grad([](auto x) { return x.sum(); })(m);
#else
  return weft::grad([](auto x) { return sum(x); })(m);
#endif
}
#endif

#if CASE == 15
// expect: keeps its type
// expect: Symbol<float, 3>
auto reassigned(const Matrix& m) {
  return weft::compile([](auto x) {
#ifdef BAD
    x = sum<0>(x);
#else
    x = x + sum<0>(x);
#endif
    return x;
  })(m);
}
#endif

#if CASE == 16
// expect: start an accumulator as zeros_like(x)
auto accumulated(const Matrix& m) {
  return weft::compile([](auto x) {
#ifdef BAD
    auto total = weft::zeros<float, 2, 3>();
#else
    auto total = zeros_like(x);
#endif
    total += x;
    return total;
  })(m);
}
#endif

#if CASE == 17
// expect: no value to print
#ifdef BAD
void printed(const Matrix& m) {
  weft::compile([](auto x) { std::cout << x; })(m);
}
#else
void printed(const Matrix& m) { std::cout << m; }
#endif
#endif

#if CASE == 18
// expect: weft::view(x)
// expect: op::Add
#ifdef BAD
Matrix shifted(const Matrix& m, const std::vector<float>& v) { return m + v; }
#else
Matrix shifted(const Matrix& m, const std::vector<float>& v) { return m + weft::view(v); }
#endif
#endif

#if CASE == 19
// expect: A struct needs WEFT_EXTENSION_TYPE
template <class W>
struct Weights {
  W w;
#ifndef BAD
  WEFT_EXTENSION_TYPE(Weights, "test.Weights", w);
#endif
};
Matrix of_struct(const Weights<Matrix>& weights) {
  return weft::compile([](auto p) { return p.w; })(weights);
}
#endif
