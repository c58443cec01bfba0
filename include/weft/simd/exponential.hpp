// Exponentials of batches.
#pragma once

#include "weft/simd/arithmetic.hpp"

namespace weft::detail::simd {

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> exp(Batch<T, A> x) {
  return xsimd::exp(x);
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> log(Batch<T, A> x) {
  return xsimd::log(x);
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> tanh(Batch<T, A> x) {
  return xsimd::tanh(x);
}

}  // namespace weft::detail::simd
