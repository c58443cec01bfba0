// Mistakes with the solvers. cmake/check_compile_error.cmake describes the format.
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
