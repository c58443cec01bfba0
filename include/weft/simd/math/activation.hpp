// The activation functions whose plain formulas would overflow or lose their tails.
#pragma once

#include <concepts>
#include <numbers>

#include "weft/base/config.hpp"
#include "weft/simd/math/exponential.hpp"
#include "weft/simd/math/logarithm.hpp"

namespace weft::detail::simd {

/// With x = k ln(2) + r, this is 2^k / (2^k + exp(-r)). Both sides are scaled up, so that 2^k stays a normal number
/// where the quotient is subnormal.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> sigmoid(Batch<T, A> x) {
  constexpr int lift = 2 * fraction_bits<T>;
  constexpr T shift = integer_shift<T> + exponent_bias<T> + lift;
  x = simd::clamp(x, -exp_reach<T>, T{40});
  const auto shifted = simd::fma(x, std::numbers::log2e_v<T>, shift);
  const auto k = shifted - shift;
  const auto t = simd::fma(k, fitted::ln2<T>[1], simd::fms(k, fitted::ln2<T>[0], x));
  const auto power = simd::from_biased_exponent<T, A>(simd::bits_of(shifted));
  const auto excess = simd::fma(t * t, simd::paired_polynomial(t, fitted::exp<T>), t);
  return simd::divide(power, simd::fma(excess, two_to<T, lift>, power + two_to<T, lift>));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> softplus(Batch<T, A> x) {
  return simd::at_least(x, T{0}) + simd::log1p(simd::exp(simd::negative(simd::abs(x))));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> log_sigmoid(Batch<T, A> x) {
  return simd::negative(simd::softplus(simd::negative(x)));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> elu(Batch<T, A> x) {
  return simd::choose(x > T{0}, x, simd::expm1(x));
}

/// The slopes of selu just above and just below zero, which keep a layer's mean at 0 and its variance at 1.
inline constexpr double selu_slope_above = 1.0507009873554804934;
inline constexpr double selu_slope_below = 1.7580993408473768599;

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> selu(Batch<T, A> x) {
  const auto slope = simd::choose(x > T{0}, static_cast<T>(selu_slope_above), static_cast<T>(selu_slope_below));
  return simd::multiply(simd::elu(x), slope);
}

}  // namespace weft::detail::simd
