// Exponentials over the whole range, subnormal results included, without a branch.
#pragma once

#include <concepts>
#include <numbers>

#include "weft/base/config.hpp"
#include "weft/simd/math/coefficients.hpp"
#include "weft/simd/math/double_word.hpp"

namespace weft::detail::simd {

/// exp overflows above this, even when halved, and is zero below its negative.
template <std::floating_point T>
inline constexpr T exp_reach = fitted::by_type<T>(110.F, 760.);

/// An integer k, as a number and in the low bits of k + `shift`.
template <std::floating_point T, class A>
struct Exponent {
  /// Twice the bias, since 2^k is made as two factors: alone it can overflow or underflow where the result does not.
  static constexpr T shift = integer_shift<T> + 2 * exponent_bias<T>;

  Batch<T, A> shifted;

  [[nodiscard]] WEFT_DETAIL_INLINE Batch<T, A> value() const { return shifted - shift; }
  [[nodiscard]] WEFT_DETAIL_INLINE Batch<T, A> first_factor() const {
    return simd::from_biased_exponent<T, A>(simd::bits_of(shifted) >> 1);
  }
  [[nodiscard]] WEFT_DETAIL_INLINE Batch<T, A> second_factor() const {
    return simd::from_biased_exponent<T, A>(simd::bits_of(shifted) - (simd::bits_of(shifted) >> 1));
  }
};

/// The k for which 2^k is nearest to exp(x).
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Exponent<T, A> nearest_exponent(Batch<T, A> x) {
  return {simd::fma(x, std::numbers::log2e_v<T>, Exponent<T, A>::shift)};
}

/// x - k ln(2)
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> minus_ln2_times(Batch<T, A> k, Batch<T, A> x) {
  return simd::fma(k, -fitted::ln2<T>[1], simd::fma(k, -fitted::ln2<T>[0], x));
}

/// 2^k exp(r) for |r| <= ln(2) / 2.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> scaled_exp(Exponent<T, A> k, Batch<T, A> r) {
  const auto excess = simd::fma(r * r, simd::paired_polynomial(r, fitted::exp<T>), r);
  const auto first = k.first_factor();
  return simd::multiply(simd::fma(excess, first, first), k.second_factor());
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> exp(Batch<T, A> x) {
  x = simd::clamp(x, -exp_reach<T>, exp_reach<T>);
  const auto k = simd::nearest_exponent(x);
  return simd::scaled_exp(k, simd::minus_ln2_times(k.value(), x));
}

/// exp(x) / 2, which is finite for a little longer than exp(x).
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> half_exp(Batch<T, A> x) {
  x = simd::clamp(x, -exp_reach<T>, exp_reach<T>);
  const auto k = simd::nearest_exponent(x);
  return simd::scaled_exp(Exponent<T, A>{k.shifted - T{1}}, simd::minus_ln2_times(k.value(), x));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> exp2(Batch<T, A> x) {
  constexpr T reach = exp_reach<T> * std::numbers::log2e_v<T>;
  x = simd::clamp(x, -reach, reach);
  const Exponent<T, A> k{x + Exponent<T, A>::shift};
  return simd::scaled_exp(k, (x - k.value()) * std::numbers::ln2_v<T>);
}

/// So close before its last rounding that a result which T can hold comes out exactly.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> precise_exp(DoubleWord<T, A> x) {
  const auto high = simd::clamp(x.high, -exp_reach<T>, exp_reach<T>);
  const auto low = simd::choose(high == x.high, x.low, T{0});
  const auto k = simd::nearest_exponent(high);
  const auto r =
      simd::exact_sum(simd::fnma(k.value(), fitted::ln2<T>[0], high), simd::fnma(k.value(), fitted::ln2<T>[1], low));
  const auto linear = simd::exact_sum(Batch<T, A>(T{1}), r.high);
  const auto rest =
      simd::fma(r.high * r.high, simd::polynomial(r.high, fitted::exp<T>), simd::fma(r.low, linear.high, linear.low));
  return simd::multiply((linear.high + rest) * k.first_factor(), k.second_factor());
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> expm1(Batch<T, A> x) {
  // Below the lower bound the result is -1. The upper one overflows, while half of 2^k does not.
  const auto bounded = simd::clamp(x, T{-40}, fitted::by_type<T>(89.F, 710.));
  const auto k = simd::nearest_exponent(bounded);
  const auto r = simd::minus_ln2_times(k.value(), bounded);
  const auto small = simd::fma(r * r, simd::polynomial(r, fitted::exp<T>), r);
  const auto half_scale = simd::from_biased_exponent<T, A>(simd::bits_of(k.shifted) - (exponent_bias<T> + 1));
  const auto half = simd::fma(half_scale, small, half_scale - T{0.5});
  return simd::choose(k.value() == T{0}, simd::copysign(small, x), half + half);
}

}  // namespace weft::detail::simd
