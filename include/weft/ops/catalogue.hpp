// Every elementwise primitive that is a public function, as `X(function, Tag, number of operands)`.
//
// The tag names both the struct in `weft::detail::prim`, which defines the op, and its callable in `weft::op`.
#pragma once

#include "weft/graph/primitives/activation.hpp"
#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/primitives/exponential.hpp"
#include "weft/graph/primitives/hyperbolic.hpp"
#include "weft/graph/primitives/power.hpp"
#include "weft/graph/primitives/remainder.hpp"
#include "weft/graph/primitives/rounding.hpp"
#include "weft/graph/primitives/special.hpp"
#include "weft/graph/primitives/trigonometric.hpp"

// clang-format off
#define WEFT_DETAIL_CATALOGUE(X) \
  X(add, Add, 2) \
  X(subtract, Subtract, 2) \
  X(multiply, Multiply, 2) \
  X(negative, Negative, 1) \
  X(divide, Divide, 2) \
  X(abs, Abs, 1) \
  X(maximum, Maximum, 2) \
  X(minimum, Minimum, 2) \
  X(square, Square, 1) \
  X(sqrt, Sqrt, 1) \
  X(rsqrt, Rsqrt, 1) \
  X(equal, Equal, 2) \
  X(not_equal, NotEqual, 2) \
  X(less, Less, 2) \
  X(less_equal, LessEqual, 2) \
  X(greater, Greater, 2) \
  X(greater_equal, GreaterEqual, 2) \
  X(isnan, IsNan, 1) \
  X(isinf, IsInf, 1) \
  X(isfinite, IsFinite, 1) \
  X(signbit, Signbit, 1) \
  X(bitwise_and, BitwiseAnd, 2) \
  X(bitwise_or, BitwiseOr, 2) \
  X(bitwise_xor, BitwiseXor, 2) \
  X(invert, Invert, 1) \
  X(left_shift, LeftShift, 2) \
  X(right_shift, RightShift, 2) \
  X(logical_and, LogicalAnd, 2) \
  X(logical_or, LogicalOr, 2) \
  X(logical_xor, LogicalXor, 2) \
  X(logical_not, LogicalNot, 1) \
  X(relu, Relu, 1) \
  X(sigmoid, Sigmoid, 1) \
  X(softplus, Softplus, 1) \
  X(log_sigmoid, LogSigmoid, 1) \
  X(elu, Elu, 1) \
  X(selu, Selu, 1) \
  X(exp, Exp, 1) \
  X(exp2, Exp2, 1) \
  X(expm1, Expm1, 1) \
  X(log, Log, 1) \
  X(log2, Log2, 1) \
  X(log10, Log10, 1) \
  X(log1p, Log1p, 1) \
  X(xlogy, Xlogy, 2) \
  X(xlog1py, Xlog1py, 2) \
  X(tanh, Tanh, 1) \
  X(sinh, Sinh, 1) \
  X(cosh, Cosh, 1) \
  X(arcsinh, Arcsinh, 1) \
  X(arccosh, Arccosh, 1) \
  X(arctanh, Arctanh, 1) \
  X(pow, Pow, 2) \
  X(cbrt, Cbrt, 1) \
  X(hypot, Hypot, 2) \
  X(floor_div, FloorDiv, 2) \
  X(mod, Mod, 2) \
  X(fmod, Fmod, 2) \
  X(floor, Floor, 1) \
  X(ceil, Ceil, 1) \
  X(trunc, Trunc, 1) \
  X(rint, Rint, 1) \
  X(sign, Sign, 1) \
  X(copysign, Copysign, 2) \
  X(nextafter, Nextafter, 2) \
  X(erf, Erf, 1) \
  X(erfc, Erfc, 1) \
  X(ndtr, Ndtr, 1) \
  X(lgamma, Lgamma, 1) \
  X(sin, Sin, 1) \
  X(cos, Cos, 1) \
  X(tan, Tan, 1) \
  X(arcsin, Arcsin, 1) \
  X(arccos, Arccos, 1) \
  X(arctan, Arctan, 1) \
  X(arctan2, Arctan2, 2)
// clang-format on
