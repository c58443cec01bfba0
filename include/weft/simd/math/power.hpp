// Powers, the cube root and the hypotenuse.
#pragma once

#include <concepts>
#include <type_traits>

#include "weft/base/config.hpp"
#include "weft/simd/math/exponential.hpp"
#include "weft/simd/math/logarithm.hpp"
#include "weft/simd/rounding.hpp"

namespace weft::detail::simd {

/// Wraps. A negative exponent truncates as `/` does, so it gives 0 unless the base is 1 or -1.
template <std::integral T, class A>
Batch<T, A> pow(Batch<T, A> base, Batch<T, A> exponent) {
  const Batch<T, A> one(T{1});
  auto result = one;
  if constexpr (std::is_signed_v<T>) {
    const auto inverse = simd::less(exponent, T{0});
    result = simd::choose(inverse & simd::not_equal(simd::abs(base), one), T{0}, one);
    exponent = simd::choose(inverse, simd::bitwise_and(exponent, one), exponent);
  }
  const auto take_a_bit = [&] {
    result = simd::choose(simd::bitwise_and(exponent, one) == one, simd::multiply(result, base), result);
    base = simd::multiply(base, base);
    exponent = simd::from_builtin<T, A>(simd::bits_of(exponent) >> 1);
  };
  simd::while_in_any_lane([&] { return simd::not_equal(exponent, T{0}); }, take_a_bit, result, base, exponent);
  return result;
}

template <std::floating_point T, class A>
Batch<T, A> pow_by_logarithm(Batch<T, A> base, Batch<T, A> exponent) {
  const auto size = simd::abs(base);
  auto result = simd::precise_exp(simd::precise_product(simd::precise_log(size), DoubleWord<T, A>{exponent, T{0}}));
  result = simd::choose((size == T{1}) | (exponent == T{0}), T{1}, result);

  const auto whole = simd::rint(exponent) == exponent;
  const auto half = simd::multiply(exponent, T{0.5});
  result = simd::choose(whole & simd::not_equal(simd::rint(half), half), simd::flip_sign(result, base), result);
  return simd::choose(~whole & (base < T{0}) & simd::isfinite(base), not_a_number<T>, result);
}

/// Whole exponents in this range are products, which have C's special values too. `prim::Pow` builds the same ones.
inline constexpr int least_small_exponent = -2, greatest_small_exponent = 4;

/// A lane takes the way that its own exponent calls for, so its neighbours never change its result.
template <std::floating_point T, class A>
Batch<T, A> pow_by_lane(Batch<T, A> base, Batch<T, A> exponent) {
  const auto small = simd::clamp(simd::rint(exponent), T{least_small_exponent}, T{greatest_small_exponent}) == exponent;
  if (!simd::in_any_lane(small)) return simd::pow_by_logarithm(base, exponent);
  const auto factor = simd::choose(exponent < T{0}, simd::divide(T{1}, base), base);
  const auto count = simd::abs(exponent);
  const auto square = simd::multiply(factor, factor);
  const auto low = simd::choose((count == T{1}) | (count == T{3}), factor, simd::choose(count == T{4}, square, T{1}));
  const auto product = simd::multiply(simd::choose(count >= T{2}, square, T{1}), low);
  return simd::in_any_lane(~small) ? simd::choose(small, product, simd::pow_by_logarithm(base, exponent)) : product;
}

/// The exponent in an eager `pow(x, 2)` is a run-time number, so the commonest case is caught here.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> pow(Batch<T, A> base, Batch<T, A> exponent) {
  return simd::in_any_lane(simd::not_equal(exponent, T{2})) ? simd::pow_by_lane(base, exponent)
                                                            : simd::multiply(base, base);
}

template <std::floating_point T, class A>
Batch<T, A> cbrt(Batch<T, A> x) {
  constexpr T third = T{1} / 3;
  const auto size = simd::abs(x);
  const auto guess = simd::exp2(simd::multiply(simd::log2(size), third));
  const auto root = simd::fma(simd::divide(size, guess * guess) - guess, third, guess);  // One step of Newton's method.
  return simd::choose((size > T{0}) & simd::isfinite(x), simd::copysign(root, x), x);
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> hypot(Batch<T, A> a, Batch<T, A> b) {
  // Beyond these sizes a square could overflow or lose bits, so both sides are scaled towards 1.
  constexpr T large = two_to<T, exponent_bias<T> * 4 / 10>;
  constexpr T factor = two_to<T, exponent_bias<T> * 7 / 10>;
  const auto size = simd::abs(a) + simd::abs(b);
  const auto scale = simd::choose(size > large, 1 / factor, simd::choose(size < 1 / large, factor, T{1}));
  const auto x = a * scale;
  const auto y = b * scale;
  const auto length = simd::divide(simd::sqrt(simd::fma(x, x, y * y)), scale);
  return simd::choose(simd::isinf(a) | simd::isinf(b), infinity<T>, length);
}

}  // namespace weft::detail::simd
