// Mistakes with expressions and compiled functions. cmake/check_compile_error.cmake describes the format.
#include "weft/weft.hpp"

using weft::dyn;
using weft::Tensor;

#if CASE == 1
// expect: op::Add
// expect: Shape<2, 3>
// expect: Shape<4>
// expect: do not broadcast
#ifdef BAD
const auto sum = eval(Tensor<float, 2, 3>() + Tensor<float, 4>());
#else
const auto sum = eval(Tensor<float, 2, 3>() + Tensor<float, 3>());
#endif
#endif

#if CASE == 2
// expect: op::Multiply
// expect: Shape<2, 1>
// expect: Shape<0, 1>
#ifdef BAD
const auto in_trace =
    weft::compile([](auto x, auto y) { return exp(x * y) + 1; })(Tensor<float, 2, 1>(), Tensor<float, 0, 1>());
#else
const auto in_trace =
    weft::compile([](auto x, auto y) { return exp(x * y) + 1; })(Tensor<float, 1, 1>(), Tensor<float, 0, 1>());
#endif
#endif

#if CASE == 3
// expect: op::Subtract
// expect: float, double
// expect: cast
#ifdef BAD
const auto mixed = eval(Tensor<float, 2>() - Tensor<double, 2>());
#else
const auto mixed = eval(cast<double>(Tensor<float, 2>()) - Tensor<double, 2>());
#endif
#endif

#if CASE == 4
// expect: op::Multiply
// expect: cast
#ifdef BAD
const auto scaled = eval(Tensor<int, 2>{8, 5} * 0.9);
#else
const auto scaled = eval(cast<double>(Tensor<int, 2>{8, 5}) * 0.9);
#endif
#endif

#if CASE == 5
// expect: op::Exp
// expect: cast
#ifdef BAD
const auto grown = eval(exp(Tensor<int, 2>()));
#else
const auto grown = eval(abs(Tensor<int, 2>()));
#endif
#endif

#if CASE == 6
// expect: Axis<0>
// expect: Rank<0>
#ifdef BAD
const auto of_scalar = eval(weft::sum<0>(Tensor<float>()));
#else
const auto of_scalar = eval(weft::sum(Tensor<float>()));
#endif
#endif

#if CASE == 7
// expect: Axis<-3>
// expect: Rank<2>
#ifdef BAD
const auto past_rank = eval(softmax<-3>(Tensor<float, 2, 2>()));
#else
const auto past_rank = eval(softmax<-2>(Tensor<float, 2, 2>()));
#endif
#endif

#if CASE == 8
// expect: reshape
// expect: Shape<2, 3>
// expect: Shape<4, -1>
#ifdef BAD
const auto reshaped = eval(reshape<4, dyn>(Tensor<int, 2, 3>()));
#else
const auto reshaped = eval(reshape<3, dyn>(Tensor<int, 2, 3>()));
#endif
#endif

#if CASE == 9
// expect: assign
// expect: Shape<3, 2>
// expect: Shape<3>
#ifdef BAD
void fill(Tensor<int, 3, 3>& m) {
  assign(slice(m, weft::whole, weft::upto<2>()), slice(m, weft::whole, weft::at<2>()));
}
#else
void fill(Tensor<int, 3, 3>& m) {
  assign(slice(m, weft::whole, weft::upto<2>()), slice(m, weft::whole, weft::from<2>()));
}
#endif
#endif

#if CASE == 10
// expect: assign
// expect: const
#ifdef BAD
void write(const Tensor<int, 3>& v) { assign(slice(v, weft::from<1>()), 0); }
#else
void write(Tensor<int, 3>& v) { assign(slice(v, weft::from<1>()), 0); }
#endif
#endif

#if CASE == 11
// expect: captures
// expect: arguments
#ifdef BAD
Tensor<float, 2> capture(float k) {
  return weft::compile([k](auto x) { return x * k; })(Tensor<float, 2>());
}
#else
Tensor<float, 2> capture(float k) {
  return weft::compile([](auto x, auto c) { return x * c; })(Tensor<float, 2>(), k);
}
#endif
#endif

#if CASE == 12
// expect: into
// expect: Tensor<float, 3>
// expect: Tensor<float, 2>
#ifdef BAD
void store(Tensor<float, 3>& y) {
  weft::compile([](auto x) { return -x; }).into(y, Tensor<float, 2>());
}
#else
void store(Tensor<float, 3>& y) {
  weft::compile([](auto x) { return -x; }).into(y, Tensor<float, 3>());
}
#endif
#endif

#if CASE == 13
// expect: assign
// expect: Shape<3>
// expect: Shape<2>
#ifdef BAD
const Tensor<float, 3> declared = Tensor<float, 2>() + 1;
#else
const Tensor<float, dyn> declared = Tensor<float, 2>() + 1;
#endif
#endif
