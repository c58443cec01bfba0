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

#if CASE == 10
// expect: x = weft::update_slice(x, y, weft::at(i))
const auto case_10 = weft::compile([](auto m) {
#ifdef BAD
  assign(slice(m, weft::at(0)), 1);
#else
  m = update_slice(m, 1, weft::at(0));
#endif
  return m;
})(x);
#endif

#if CASE == 11
// expect: x = weft::update_slice(x, y, weft::at(i))
const auto case_11 = weft::compile([](auto m) {
#ifdef BAD
  m[0] = m[1];
#else
  m = update_slice(m, m[1], weft::at(0));
#endif
  return m;
})(x);
#endif

#if CASE == 12
// expect: x = weft::update_slice(x, y, weft::at(i))
const auto case_12 = weft::compile([](auto m) {
#ifdef BAD
  m(0, 1) += 1;
#else
  m = update_slice(m, m(0, 1) + 1, weft::at(0), weft::at(1));
#endif
  return m;
})(x);
#endif

#if CASE == 13
// expect: For a range use weft::slice
const auto case_13 = weft::compile([](auto m) {
#ifdef BAD
  return m[weft::from<1>()] + 1;
#else
  return slice(m, weft::from<1>()) + 1;
#endif
})(x);
#endif

#if CASE == 14
// expect: weft: cross: the last extent of both operands must be 3
// expect: Shape<3, 2>
const auto case_14 = weft::compile([](auto m) {
#ifdef BAD
  return cross(m, transpose(m));
#else
  return cross(m, m[0]);
#endif
})(x);
#endif

#if CASE == 15
// expect: weft: dot: the first shape
// expect: Shape<2, 3>
const auto case_15 = weft::compile([](auto m) {
#ifdef BAD
  return dot(m, m);
#else
  return dot(m, m[0]);
#endif
})(x);
#endif

#if CASE == 16
// expect: as in unstack<0, 3>(x)
const auto case_16 = weft::compile([](auto m) {
#ifdef BAD
  return unstack(slice(m, weft::range(0, 2)));
#else
  return weft::unstack<0, 2>(slice(m, weft::range(0, 2)));
#endif
})(x);
#endif

#if CASE == 17
// expect: tree_map: the arguments must have one structure
const auto case_17 = weft::compile([](auto m) {
#ifdef BAD
  return weft::tree_map(weft::op::Add{}, std::pair{m, m}, m);
#else
  return weft::tree_map(weft::op::Add{}, std::pair{m, m}, std::pair{m, 1});
#endif
})(x);
#endif
