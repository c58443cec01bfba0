// Logarithms over the whole range, with C's answers at zero, infinity and below zero.
#pragma once

#include <concepts>
#include <limits>
#include <numbers>

#include "weft/base/config.hpp"
#include "weft/simd/math/coefficients.hpp"
#include "weft/simd/math/double_word.hpp"

namespace weft::detail::simd {

/// x = 2^exponent (1 + fraction), with 1 + fraction between sqrt(1/2) and sqrt(2).
template <std::floating_point T, class A>
struct Binade {
  Batch<T, A> exponent;
  Batch<T, A> fraction;
};

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Binade<T, A> binade_of_normal(Batch<T, A> x) {
  using Bits = Unsigned<sizeof(T)>;
  constexpr T carrier = two_to<T, fraction_bits<T>>;  // Its low bits hold an integer, which saves a conversion.
  constexpr auto lowest = __builtin_bit_cast(Bits, std::numbers::sqrt2_v<T> / 2);
  constexpr auto fraction_mask = (Bits{1} << fraction_bits<T>)-1;
  const auto bits = simd::bits_of(x) + (__builtin_bit_cast(Bits, T{1}) - lowest);
  const auto exponent = simd::from_builtin<T, A>((bits >> fraction_bits<T>) | __builtin_bit_cast(Bits, carrier));
  return {exponent - (carrier + exponent_bias<T>), simd::from_builtin<T, A>((bits & fraction_mask) + lowest) - T{1}};
}

/// Where log(x) is not finite, the exponent is log(x). The fraction is always finite.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Binade<T, A> binade_of(Batch<T, A> x) {
  constexpr T smallest = std::numeric_limits<T>::min();
  if (!simd::in_any_lane(simd::not_equal(simd::clamp(x, smallest, std::numeric_limits<T>::max()), x))) [[likely]] {
    return simd::binade_of_normal(x);
  }
  const auto subnormal = x < smallest;
  auto [exponent, fraction] = simd::binade_of_normal(simd::choose(subnormal, x * two_to<T, fraction_bits<T>>, x));
  exponent = simd::choose(subnormal, exponent - T{fraction_bits<T>}, exponent);
  exponent = simd::choose(x < infinity<T>, exponent, x);
  exponent = simd::choose(x == T{0}, -infinity<T>, exponent);
  return {simd::choose(x < T{0}, not_a_number<T>, exponent), fraction};
}

/// log(1 + f) for a binade's fraction. It is a series in s = f / (2 + f), whose first term 2 s equals f - s f.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> log_of_fraction(Batch<T, A> f) {
  const auto s = simd::divide(f, f + T{2});
  const auto square = s * s;
  return simd::fnma(s, simd::fnma(square, simd::polynomial(square, fitted::log<T>), f), f);
}

/// k (parts[0] + parts[1]) + rest. An infinite k stays so, whatever the sign of the second part.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> add_multiple(Batch<T, A> k, const auto& parts, Batch<T, A> rest) {
  const auto finite = simd::clamp(k, T{-2 * exponent_bias<T>}, T{2 * exponent_bias<T>});
  return simd::fma(k, parts[0], simd::fma(finite, parts[1], rest));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> log(Batch<T, A> x) {
  const auto [exponent, fraction] = simd::binade_of(x);
  return simd::add_multiple(exponent, fitted::ln2<T>, simd::log_of_fraction(fraction));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> log2(Batch<T, A> x) {
  const auto [exponent, fraction] = simd::binade_of(x);
  return simd::fma(simd::log_of_fraction(fraction), std::numbers::log2e_v<T>, exponent);
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> log10(Batch<T, A> x) {
  const auto [exponent, fraction] = simd::binade_of(x);
  return simd::add_multiple(exponent, fitted::log10_2<T>, simd::log_of_fraction(fraction) * std::numbers::log10e_v<T>);
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> log1p(Batch<T, A> x) {
  const auto sum = x + T{1};
  const auto rough = simd::log(sum);
  const auto lost = x - (sum - T{1});
  return simd::copysign(simd::choose(simd::isfinite(rough), rough + simd::divide(lost, sum), rough), x);
}

/// x times the logarithm of y, and 0 where x is 0 unless y is NaN, as in SciPy.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> weighted_log(Batch<T, A> x, Batch<T, A> y, Batch<T, A> logarithm) {
  return simd::choose((x == T{0}) & (y == y), T{0}, simd::multiply(x, logarithm));
}

/// log(x) to about eleven more bits than T has: pow multiplies the error by up to log of the largest number.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE DoubleWord<T, A> precise_log(Batch<T, A> x) {
  const auto [exponent, f] = simd::binade_of(x);
  const auto divisor = simd::exact_sum(Batch<T, A>(T{2}), f);
  const auto quotient = simd::divide(f, divisor.high);
  const auto lost = simd::fnma(quotient, divisor.low, simd::residual(quotient, divisor.high, f));
  const DoubleWord<T, A> s{quotient, simd::divide(lost, divisor.high)};

  const auto square = simd::precise_product(s, s);
  const auto higher = simd::multiply(square.high, simd::polynomial(square.high, fitted::precise_log<T>));
  auto series = simd::exact_sum(Batch<T, A>(fitted::two_thirds<T>[0]), higher);
  series.low += fitted::two_thirds<T>[1];
  const auto cubic = simd::precise_product(simd::precise_product(square, s), series);
  const auto of_fraction = simd::precise_sum(DoubleWord<T, A>{s.high + s.high, s.low + s.low}, cubic);

  const DoubleWord<T, A> of_exponent{simd::multiply(exponent, fitted::ln2<T>[0]),
                                     simd::multiply(exponent, fitted::ln2<T>[1])};
  const auto sum = simd::precise_sum(of_exponent, of_fraction);
  const auto result = simd::exact_sum(sum.high, sum.low);
  return {simd::choose(simd::isfinite(exponent), result.high, exponent), result.low};
}

}  // namespace weft::detail::simd
