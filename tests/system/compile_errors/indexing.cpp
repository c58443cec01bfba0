// Mistakes with joins, gathers, padding and sorting. cmake/check_compile_error.cmake describes the format.
#include "weft/weft.hpp"

const weft::Tensor<float, 2, 3> x;
const weft::Tensor<int, 2> rows;

#if CASE == 1
// expect: weft: stack needs operands of one shape
// expect: Shape<3, 2>
#ifdef BAD
const auto case_1 = weft::eval(concat(x, transpose(x)));
#else
const auto case_1 = concat(x, x);
#endif
#endif

#if CASE == 2
// expect: weft: indices must be integers
#ifdef BAD
const auto case_2 = weft::eval(gather(x, x));
#else
const auto case_2 = gather(x, rows);
#endif
#endif

#if CASE == 3
// expect: weft: the values' shape (first) does not broadcast
// expect: Shape<2, 3>
#ifdef BAD
const auto case_3 = weft::eval(scatter_add(x, rows, transpose(x)));
#else
const auto case_3 = scatter_add(x, rows, x);
#endif
#endif

#if CASE == 4
// expect: weft: split: the number of parts must divide
// expect: Count<2>
#ifdef BAD
const auto case_4 = weft::eval(weft::split<1, 2>(x));
#else
const auto case_4 = weft::split<1, 3>(x);
#endif
#endif

#if CASE == 5
// expect: weft: pad: give a width before and one after
#ifdef BAD
const auto case_5 = weft::eval(weft::pad<1, 1, 1>(x));
#else
const auto case_5 = weft::pad<1, 1, 1, 1>(x);
#endif
#endif

#if CASE == 6
// expect: weft: the axis is out of range
// expect: Axis<2>
#ifdef BAD
const auto case_6 = weft::eval(weft::top_k<1, 2>(x));
#else
const auto case_6 = weft::top_k<1, 1>(x);
#endif
#endif

#if CASE == 7
// expect: weft: top_k: the axis has fewer than k elements
#ifdef BAD
const auto case_7 = weft::eval(weft::top_k<4>(x));
#else
const auto case_7 = weft::top_k<3>(x);
#endif
#endif

#if CASE == 8
// expect: weft: squeeze: an axis to remove must have extent 1
#ifdef BAD
const auto case_8 = weft::eval(weft::squeeze<0>(x));
#else
const auto case_8 = squeeze(x);
#endif
#endif

#if CASE == 9
// expect: weft: the segment ids (second) must be a vector
#ifdef BAD
const auto case_9 = weft::eval(segment_sum(transpose(x), rows, 4));
#else
const auto case_9 = segment_sum(x, rows, 4);
#endif
#endif
