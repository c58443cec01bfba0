// Mistakes with the solvers and with selection. cmake/check_compile_error.cmake describes the format.
#include "weft/eigen.hpp"

const weft::Tensor<float, 2, 3> x;
const weft::Tensor<float, 3, 3> a;

#if CASE == 1
// expect: weft: this operation needs square matrices
// expect: Shape<2, 3>
#ifdef BAD
const auto case_1 = weft::eval(det(x));
#else
const auto case_1 = det(a);
#endif
#endif

#if CASE == 2
// expect: weft: solve: the right-hand side
#ifdef BAD
const auto case_2 = weft::eval(solve(a, x));
#else
const auto case_2 = solve(a, transpose(x));
#endif
#endif

#if CASE == 3
// expect: weft: this operation needs matrices in the last two axes
#ifdef BAD
const auto case_3 = weft::eval(svd(weft::sum<0>(x)));
#else
const auto case_3 = svd(x);
#endif
#endif

#if CASE == 4
// expect: weft: compress: the first operand must hold bools
#ifdef BAD
const auto case_4 = weft::eval(compress(x, x));
#else
const auto case_4 = compress(x > 0, x);
#endif
#endif
