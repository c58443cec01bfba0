// xsimd's functions on batches that print, for the ops that users write. Each becomes weft's own.
#pragma once

#include "weft/cuda/text/batch.hpp"
#include "weft/ops/catalogue.hpp"

namespace xsimd {

#define WEFT_DETAIL_BATCH batch<T, weft::detail::gpu::Printing>
#define WEFT_DETAIL_MASK batch_bool<T, weft::detail::gpu::Printing>
#define WEFT_DETAIL_UNARY(name, own)      \
  template <class T>                      \
  auto name(const WEFT_DETAIL_BATCH& x) { \
    return weft::detail::simd::own(x);    \
  }
#define WEFT_DETAIL_BINARY(name, own)                                 \
  template <class T>                                                  \
  auto name(const WEFT_DETAIL_BATCH& a, const WEFT_DETAIL_BATCH& b) { \
    return weft::detail::simd::own(a, b);                             \
  }
#define WEFT_DETAIL_TERNARY(name)                                                                 \
  template <class T>                                                                              \
  auto name(const WEFT_DETAIL_BATCH& a, const WEFT_DETAIL_BATCH& b, const WEFT_DETAIL_BATCH& c) { \
    return weft::detail::simd::name(a, b, c);                                                     \
  }
#define WEFT_DETAIL_SAME(name) WEFT_DETAIL_UNARY(name, name)

// clang-format off
WEFT_DETAIL_SAME(abs) WEFT_DETAIL_SAME(sign) WEFT_DETAIL_SAME(sqrt) WEFT_DETAIL_SAME(rsqrt) WEFT_DETAIL_SAME(cbrt)
WEFT_DETAIL_SAME(floor) WEFT_DETAIL_SAME(ceil) WEFT_DETAIL_SAME(trunc) WEFT_DETAIL_SAME(rint)
WEFT_DETAIL_SAME(isnan) WEFT_DETAIL_SAME(isinf) WEFT_DETAIL_SAME(isfinite)
WEFT_DETAIL_SAME(exp) WEFT_DETAIL_SAME(exp2) WEFT_DETAIL_SAME(expm1)
WEFT_DETAIL_SAME(log) WEFT_DETAIL_SAME(log2) WEFT_DETAIL_SAME(log10) WEFT_DETAIL_SAME(log1p)
WEFT_DETAIL_SAME(sin) WEFT_DETAIL_SAME(cos) WEFT_DETAIL_SAME(tan)
WEFT_DETAIL_SAME(sinh) WEFT_DETAIL_SAME(cosh) WEFT_DETAIL_SAME(tanh)
WEFT_DETAIL_SAME(erf) WEFT_DETAIL_SAME(erfc) WEFT_DETAIL_SAME(lgamma)
WEFT_DETAIL_UNARY(fabs, abs) WEFT_DETAIL_UNARY(nearbyint, rint)
WEFT_DETAIL_UNARY(asin, arcsin) WEFT_DETAIL_UNARY(acos, arccos) WEFT_DETAIL_UNARY(atan, arctan)
WEFT_DETAIL_UNARY(asinh, arcsinh) WEFT_DETAIL_UNARY(acosh, arccosh) WEFT_DETAIL_UNARY(atanh, arctanh)
WEFT_DETAIL_BINARY(max, at_least) WEFT_DETAIL_BINARY(min, at_most) WEFT_DETAIL_BINARY(atan2, arctan2)
WEFT_DETAIL_BINARY(pow, pow) WEFT_DETAIL_BINARY(hypot, hypot) WEFT_DETAIL_BINARY(fmod, fmod)
WEFT_DETAIL_BINARY(copysign, copysign) WEFT_DETAIL_BINARY(nextafter, nextafter)
WEFT_DETAIL_TERNARY(fma) WEFT_DETAIL_TERNARY(fms) WEFT_DETAIL_TERNARY(fnma)

template <class T>
WEFT_DETAIL_BATCH select(const WEFT_DETAIL_MASK& mask, const WEFT_DETAIL_BATCH& yes, const WEFT_DETAIL_BATCH& no) {
  return weft::detail::gpu::Printing::select(mask, yes, no);
}

// A lane's result must not depend on the others', so the way for mixed lanes is right for every one.
template <class T> bool any(const WEFT_DETAIL_MASK& /*mask*/) { return true; }
template <class T> bool all(const WEFT_DETAIL_MASK& /*mask*/) { return false; }
template <class T> bool none(const WEFT_DETAIL_MASK& /*mask*/) { return false; }
// clang-format on

#undef WEFT_DETAIL_SAME
#undef WEFT_DETAIL_TERNARY
#undef WEFT_DETAIL_BINARY
#undef WEFT_DETAIL_UNARY
#undef WEFT_DETAIL_MASK
#undef WEFT_DETAIL_BATCH

}  // namespace xsimd
