// Mistakes with products and convolutions. cmake/check_compile_error.cmake describes the format.
#include "weft/weft.hpp"

const weft::Tensor<float, 2, 3> x;
const weft::Tensor<float, 1, 4, 4, 3> image;
const weft::Tensor<float, 2, 2, 3, 5> kernel;

#if CASE == 1
// expect: weft: matmul: the first shape's last extent
// expect: Shape<2, 3>
#ifdef BAD
const auto case_1 = weft::eval(matmul(x, x));
#else
const auto case_1 = matmul(x, transpose(x));
#endif
#endif

#if CASE == 2
// expect: weft: einsum: write up to 8 letters
#ifdef BAD
const auto case_2 = weft::eval(weft::einsum<"ij-j">(x));
#else
const auto case_2 = weft::einsum<"ij->j">(x);
#endif
#endif

#if CASE == 3
// expect: weft: einsum: the subscripts must name each operand
#ifdef BAD
const auto case_3 = weft::eval(weft::einsum<"ij,kj">(x));
#else
const auto case_3 = weft::einsum<"ij,kj">(x, x);
#endif
#endif

#if CASE == 4
// expect: weft: einsum: each letter of the result
#ifdef BAD
const auto case_4 = weft::eval(weft::einsum<"ij->k">(x));
#else
const auto case_4 = weft::einsum<"ij->i">(x);
#endif
#endif

#if CASE == 5
// expect: weft: einsum: axes with the same letter differ
// expect: Shape<2, 3>
#ifdef BAD
const auto case_5 = weft::eval(weft::einsum<"ij,jk">(x, x));
#else
const auto case_5 = weft::einsum<"ij,ik">(x, x);
#endif
#endif

#if CASE == 6
// expect: weft: the kernel (second) must have the shape
#ifdef BAD
const auto case_6 = weft::eval(conv2d(image, transpose(kernel)));
#else
const auto case_6 = conv2d(image, kernel);
#endif
#endif

#if CASE == 7
// expect: weft: each window size, stride and dilation must be positive
#ifdef BAD
const auto case_7 = weft::eval(weft::conv2d<{.strides = 0}>(image, kernel));
#else
const auto case_7 = weft::conv2d<{.strides = 2}>(image, kernel);
#endif
#endif

#if CASE == 8
// expect: weft: the window (second) is empty, or larger
#ifdef BAD
const auto case_8 = weft::eval(weft::max_pool2d<{.size = 5}>(image));
#else
const auto case_8 = weft::max_pool2d<{.size = 4}>(image);
#endif
#endif

#if CASE == 9
// expect: weft: the input must have the shape [batch, length, channels]
#ifdef BAD
const auto case_9 = weft::eval(avg_pool1d(image));
#else
const auto case_9 = avg_pool2d(image);
#endif
#endif
