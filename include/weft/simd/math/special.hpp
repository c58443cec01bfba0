// The error function, the logarithm of the gamma function, and the derivatives of the latter.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <numbers>

#include "weft/base/config.hpp"
#include "weft/simd/math/exponential.hpp"
#include "weft/simd/math/logarithm.hpp"
#include "weft/simd/math/trigonometric.hpp"
#include "weft/simd/rounding.hpp"

namespace weft::detail::simd {

/// For |x| <= 1.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> erf_near_zero(Batch<T, A> x) {
  return simd::fma(x, simd::polynomial(x * x, fitted::erf<T>), x);
}

/// For x >= 1/2.
template <std::floating_point T, class A>
Batch<T, A> erfc_of_positive(Batch<T, A> x) {
  x = simd::at_most(x, fitted::by_type<T>(10.5F, 27.5));  // The result is zero from here on.
  const auto gaussian = simd::precise_exp(simd::exact_product(simd::negative(x), x));
  const auto correction = simd::polynomial(simd::divide(x - T{3}, x + T{3}), fitted::erfc<T>);
  return simd::divide(simd::fma(gaussian, correction, gaussian), simd::fma(x, T{2}, T{1}));
}

/// erfc(x) for x >= 1, with an error that is small beside 1 but not beside the result.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> erf_shortfall(Batch<T, A> x) {
  if constexpr (std::same_as<T, float>) {
    return simd::exp2(simd::polynomial(simd::at_most(x, T{4}) - T{1}, fitted::erf_tail));
  } else {
    return simd::erfc_of_positive(x);
  }
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> erf(Batch<T, A> x) {
  const auto size = simd::abs(x);
  return simd::copysign(simd::choose(size < T{1}, simd::erf_near_zero(size), T{1} - simd::erf_shortfall(size)), x);
}

template <std::floating_point T, class A>
Batch<T, A> erfc(Batch<T, A> x) {
  const auto size = simd::abs(x);
  const auto tail = simd::erfc_of_positive(size);
  return simd::choose(size < T{0.5}, T{1} - simd::erf_near_zero(x), simd::choose(x < T{0}, T{2} - tail, tail));
}

/// The standard normal distribution function. It keeps its precision in the lower tail, which (1 + erf) / 2 would not.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> ndtr(Batch<T, A> x) {
  const auto size = simd::at_most(simd::abs(x), fitted::by_type<T>(14.5F, 39.));  // The tail is zero from here on.
  const auto inverse = simd::divide(T{1}, size + T{4});
  const auto ratio = inverse * simd::paired_polynomial((size - T{4}) * inverse, fitted::ndtr<T>);
  const auto exponent = simd::exact_product(size * T{-0.5}, size);
  const auto k = simd::nearest_exponent(exponent.high);
  const auto gaussian = simd::scaled_exp(k, simd::minus_ln2_times(k.value(), exponent.high) + exponent.low);
  const auto tail = simd::multiply(gaussian, ratio);
  return simd::choose(x > T{0}, T{1} - tail, tail);
}

/// Steps x into [1, 2) by gamma(x + 1) = x gamma(x). Only the chosen lanes are right, and cost time.
template <std::floating_point T, class A>
Batch<T, A> lgamma_by_recurrence(Mask<T, A> chosen, Batch<T, A> x) {
  const auto whole = simd::floor(x);
  const auto fraction = x - whole;
  const auto steps = simd::choose(chosen, simd::abs(whole - T{1}), T{0});
  const auto first = simd::at_most(x, fraction + T{1});
  Batch<T, A> product(T{1});
  Batch<T, A> step(T{0});
  const auto take_a_step = [&] {
    product = simd::choose(step < steps, product * (first + step), product);
    step += T{1};
  };
  simd::while_in_any_lane([&] { return step < steps; }, take_a_step, product, step);
  const auto stepped = simd::flip_sign(simd::log(simd::abs(product)), whole - T{1});
  return simd::fma(fraction * (fraction - T{1}), simd::polynomial(fraction - T{0.5}, fitted::lgamma<T>), stepped);
}

/// Stirling's series, for x >= 8.
template <std::floating_point T, class A>
Batch<T, A> lgamma_of_large(Batch<T, A> x) {
  constexpr auto offset = static_cast<T>(0.41893853320467274178);  // (log(2 pi) - 1) / 2
  const auto inverse = simd::divide(T{1}, x);
  const auto series = simd::fma(inverse, simd::polynomial(inverse * inverse, fitted::stirling<T>), offset);
  return simd::fma(x - T{0.5}, simd::log(x) - T{1}, series);
}

template <std::floating_point T, class A>
Batch<T, A> lgamma(Batch<T, A> x) {
  constexpr T pi = std::numbers::pi_v<T>;
  // The two terms of the reflection formula cancel near the zeros, so the recurrence reaches well past the last one.
  constexpr T lowest_stepped = -32;
  const auto size = simd::abs(x);
  auto result = simd::lgamma_of_large(size);
  const auto reflected = x <= lowest_stepped;
  if (simd::in_any_lane(reflected)) {
    const auto sine = simd::sin(simd::abs(x - simd::rint(x)) * pi);
    const auto mirror = simd::log(simd::divide(pi, size * sine)) - result;
    result = simd::choose(reflected, simd::choose(sine > T{0}, mirror, infinity<T>), result);
  }
  const auto stepped = (x > lowest_stepped) & (x < T{8});
  if (simd::in_any_lane(stepped)) result = simd::choose(stepped, simd::lgamma_by_recurrence(stepped, x), result);
  return result;
}

/// The coefficients B(2k) (2k + Order - 1)! / (2k)! of the asymptotic series, where B are the Bernoulli numbers.
template <int Order, std::floating_point T>
inline constexpr auto polygamma_series = [] {
  constexpr std::array bernoulli{1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6, -3617. / 510};
  std::array<T, bernoulli.size()> series{};
  for (std::size_t i = 0; i < series.size(); ++i) {
    const auto degree = static_cast<double>(2 * i + 2);
    double term = bernoulli[i] / degree;
    for (int j = 0; j < Order; ++j) term *= degree + j;
    series[i] = static_cast<T>(term);
  }
  return series;
}();

/// For x >= 0. The recurrence takes x to where the asymptotic series is accurate.
template <int Order, std::floating_point T, class A>
Batch<T, A> polygamma_of_positive(Batch<T, A> x) {
  constexpr int steps = fitted::by_type<T>(5, 12);
  const auto power = [](Batch<T, A> base) { return Order == 0 ? base : Order == 1 ? base * base : base * base * base; };
  const auto shifted = x + T{steps};
  const auto inverse = simd::divide(T{1}, shifted);
  const auto series =
      simd::fma(inverse, simd::polynomial(inverse * inverse, polygamma_series<Order, T>), Order == 2 ? T{1} : T{0.5});
  Batch<T, A> leading = Order == 1 ? inverse : inverse * inverse;
  if constexpr (Order == 0) leading = simd::negative(simd::log(shifted));
  auto sum = simd::fma(series, power(inverse), leading);
  for (int step = steps - 1; step >= 0; --step)
    sum += simd::divide(Order == 2 ? T{2} : T{1}, power(x + static_cast<T>(step)));
  return Order == 1 ? sum : simd::negative(sum);
}

/// The derivative of lgamma of order `Order + 1`. At a negative integer it is infinite if both sides agree, else NaN.
template <int Order, std::floating_point T, class A>
  requires(Order <= 2)
Batch<T, A> polygamma(Batch<T, A> x) {
  constexpr T pi = std::numbers::pi_v<T>;
  const auto reflected = x < T{0};
  const auto direct = simd::polygamma_of_positive<Order>(simd::choose(reflected, T{1} - x, x));
  if (!simd::in_any_lane(reflected)) return direct;

  // The reflection formula subtracts a derivative of pi cot(pi x). Near a half, cot is the tangent of what is left.
  const auto offset = x - simd::rint(x);
  const auto size = simd::abs(offset);
  const auto near_half = size > T{0.25};
  const auto tangent = simd::tan(simd::choose(near_half, T{0.5} - size, size) * pi);
  const auto cotangent = simd::flip_sign(simd::choose(near_half, tangent, simd::divide(T{1}, tangent)), offset);
  const auto slope = simd::fma(cotangent, cotangent, T{1}) * (pi * pi);
  if constexpr (Order == 1) {
    return simd::choose(reflected, simd::rounded(slope) - direct, direct);
  } else {
    const auto mirror = simd::fnma(cotangent, Order == 0 ? Batch<T, A>(pi) : slope * (2 * pi), direct);
    return simd::choose(reflected, simd::choose(offset == T{0}, not_a_number<T>, mirror), direct);
  }
}

}  // namespace weft::detail::simd
