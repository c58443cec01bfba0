// Numbers held as the sum of two floats, for the few steps that need about twice the precision.
#pragma once

#include <concepts>

#include "weft/base/config.hpp"
#include "weft/simd/math/approximation.hpp"

namespace weft::detail::simd {

template <std::floating_point T, class A>
struct DoubleWord {
  Batch<T, A> high;
  Batch<T, A> low;
};

/// a + b without error, if a is zero or its exponent is no less than b's.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE DoubleWord<T, A> exact_sum(Batch<T, A> a, Operand<T, A> b) {
  const auto high = a + b;
  return {high, (a - high) + b};
}

/// a * b without error, unless it overflows or underflows. An unfused double keeps about 100 of the 106 bits.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE DoubleWord<T, A> exact_product(Batch<T, A> a, Operand<T, A> b) {
  const auto high = simd::multiply(a, b);
  if constexpr (has_fma<A>) {
    return {high, simd::fms(a, b, high)};
  } else {
    // Dekker's product, with the halves cut by a mask, which cannot overflow.
    constexpr auto upper_half = ~Unsigned<sizeof(T)>{0} << (fraction_bits<T> / 2 + 1);
    const auto a_high = simd::from_builtin<T, A>(simd::bits_of(a) & upper_half);
    const auto b_high = simd::from_builtin<T, A>(simd::bits_of(b) & upper_half);
    const auto a_low = a - a_high;
    const auto b_low = b - b_high;
    const auto most = simd::fma(a_low, b_high, simd::fma(a_high, b_low, simd::fms(a_high, b_high, high)));
    return {high, simd::fma(a_low, b_low, most)};
  }
}

/// a + b, on the same condition as `exact_sum`.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE DoubleWord<T, A> precise_sum(DoubleWord<T, A> a, DoubleWord<T, A> b) {
  const auto sum = simd::exact_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE DoubleWord<T, A> precise_product(DoubleWord<T, A> a, DoubleWord<T, A> b) {
  const auto product = simd::exact_product(a.high, b.high);
  return {product.high, simd::fma(a.high, b.low, simd::fma(a.low, b.high, product.low))};
}

/// c - a * b, where the two nearly cancel.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> residual(Batch<T, A> a, Batch<T, A> b, Batch<T, A> c) {
  if constexpr (has_fma<A>) {
    return simd::fnma(a, b, c);
  } else {
    const auto product = simd::exact_product(a, b);
    return (c - product.high) - product.low;
  }
}

}  // namespace weft::detail::simd
