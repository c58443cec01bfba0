// The hyperbolic functions and their inverses.
#pragma once

#include <concepts>
#include <limits>
#include <numbers>

#include "weft/base/config.hpp"
#include "weft/simd/math/exponential.hpp"
#include "weft/simd/math/logarithm.hpp"

namespace weft::detail::simd {

/// With x = k ln(2) / 2 + r, the addition formula gives tanh(x) from tanh(r) and (2^k - 1) / (2^k + 1). That takes
/// fewer instructions than one rational function for the whole range, has half its error, and cannot exceed 1.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> tanh(Batch<T, A> x) {
  constexpr T saturated = fitted::by_type<T>(10.F, 20.);
  constexpr T shift = integer_shift<T> + exponent_bias<T>;
  x = simd::clamp(x, -saturated, saturated);
  const auto shifted = simd::fma(x, 2 * std::numbers::log2e_v<T>, shift);
  const auto r = simd::fma(shifted - shift, -std::numbers::ln2_v<T> / 2, x);
  const auto small = r * simd::even_polynomial(r, fitted::tanh<T>);
  const auto scale = simd::from_biased_exponent<T, A>(simd::bits_of(shifted));
  const auto sum = T{1} + scale;
  const auto difference = T{1} - scale;  // This way round, so that -0 gives -0.
  return simd::divide(simd::fms(small, sum, difference), simd::fnma(small, difference, sum));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> sinh(Batch<T, A> x) {
  const auto size = simd::abs(x);
  const auto half = simd::half_exp(size);
  return simd::copysign(
      simd::choose(size < T{1}, simd::odd_polynomial(size, fitted::sinh<T>), half - simd::divide(T{0.25}, half)), x);
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> cosh(Batch<T, A> x) {
  const auto half = simd::half_exp(simd::abs(x));
  return simd::at_least(half + simd::divide(T{0.25}, half), T{1});
}

/// log(1 + x + root), where the root grows as x does. Its square can overflow, but by then the result is log(2 x).
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> log1p_of_sum(Batch<T, A> x, Batch<T, A> root) {
  const auto large = x > 1 / std::numeric_limits<T>::epsilon();
  return simd::log1p(simd::choose(large, x, x + root)) + simd::choose(large, std::numbers::ln2_v<T>, T{0});
}

template <std::floating_point T, class A>
Batch<T, A> arcsinh(Batch<T, A> x) {
  const auto square = simd::multiply(x, x);
  return simd::copysign(simd::log1p_of_sum(simd::abs(x), simd::divide(square, T{1} + simd::sqrt(square + T{1}))), x);
}

template <std::floating_point T, class A>
Batch<T, A> arccosh(Batch<T, A> x) {
  const auto excess = simd::choose(x < T{1}, not_a_number<T>, x - T{1});
  return simd::log1p_of_sum(excess, simd::sqrt(simd::fma(excess, excess, excess + excess)));
}

template <std::floating_point T, class A>
Batch<T, A> arctanh(Batch<T, A> x) {
  const auto size = simd::abs(x);
  return simd::copysign(simd::log1p(simd::divide(size + size, T{1} - size)) * T{0.5}, x);
}

}  // namespace weft::detail::simd
