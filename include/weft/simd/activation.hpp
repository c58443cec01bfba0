// The activation functions whose plain formulas would overflow or lose their tails.
#pragma once

#include <concepts>

#include "weft/base/config.hpp"
#include "weft/simd/exponential.hpp"
#include "weft/simd/logarithm.hpp"

namespace weft::detail::simd {

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> sigmoid(Batch<T, A> x) {
  const auto small = simd::exp(simd::negative(simd::abs(x)));
  return simd::choose(x < T{0}, small, T{1}) / (small + T{1});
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
