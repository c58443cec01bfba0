// What the transcendental functions are built from: the layout of a float, polynomials and a scalar way out.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>

#include "weft/base/config.hpp"
#include "weft/simd/arithmetic.hpp"

namespace weft::detail::simd {

template <std::floating_point T>
inline constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;

template <std::floating_point T>
inline constexpr int exponent_bias = std::numeric_limits<T>::max_exponent - 1;

/// 2^N, which must be a normal number.
template <std::floating_point T, int N>
inline constexpr T two_to =
    __builtin_bit_cast(T, static_cast<Unsigned<sizeof(T)>>(exponent_bias<T> + N) << fraction_bits<T>);

/// Adding this rounds a small number to an integer, and leaves that integer in the low bits of the sum.
template <std::floating_point T>
inline constexpr T integer_shift = T{1.5} * two_to<T, fraction_bits<T>>;

/// The power of two whose biased exponent is in the low bits of each lane.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> from_biased_exponent(auto bits) {
  return simd::from_builtin<T, A>(bits << fraction_bits<T>);
}

/// Horner's rule. The lowest degree comes first.
template <std::floating_point T, class A, std::size_t N>
WEFT_DETAIL_INLINE Batch<T, A> polynomial(Batch<T, A> x, const std::array<T, N>& coefficients) {
  Batch<T, A> sum(coefficients[N - 1]);
#pragma GCC unroll 32
  for (std::size_t i = 2; i <= N; ++i) sum = simd::fma(sum, x, coefficients[N - i]);
  return sum;
}

/// Horner's rule in x^2 on pairs of terms. Its chain of dependent steps is half as long, and that chain, not the number
/// of steps, is what bounds a long kernel.
template <std::floating_point T, class A, std::size_t N>
WEFT_DETAIL_INLINE Batch<T, A> paired_polynomial(Batch<T, A> x, const std::array<T, N>& coefficients) {
  const auto square = x * x;
  Batch<T, A> sum(coefficients[N - 1]);
  if constexpr (N % 2 == 0) sum = simd::fma(sum, x, coefficients[N - 2]);
#pragma GCC unroll 32
  for (std::size_t i = (N - 1) / 2; i > 0; --i)
    sum = simd::fma(sum, square, simd::fma(x, coefficients[2 * i - 1], coefficients[2 * i - 2]));
  return sum;
}

/// x + x^3 P(x^2)
template <std::floating_point T, class A, std::size_t N>
WEFT_DETAIL_INLINE Batch<T, A> odd_polynomial(Batch<T, A> x, const std::array<T, N>& coefficients) {
  const auto square = x * x;
  return simd::fma(x * square, simd::polynomial(square, coefficients), x);
}

/// 1 + x^2 P(x^2)
template <std::floating_point T, class A, std::size_t N>
WEFT_DETAIL_INLINE Batch<T, A> even_polynomial(Batch<T, A> x, const std::array<T, N>& coefficients) {
  const auto square = x * x;
  return simd::fma(square, simd::polynomial(square, coefficients), T{1});
}

/// The C library's functions, for `redo_lanes`. Text for a GPU calls them by name.
#define WEFT_DETAIL_FROM_C(Name, callee)                           \
  struct Name {                                                    \
    static constexpr const char* name = #callee;                   \
    auto operator()(auto... x) const { return std::callee(x...); } \
  }
WEFT_DETAIL_FROM_C(ScalarSin, sin);
WEFT_DETAIL_FROM_C(ScalarCos, cos);
WEFT_DETAIL_FROM_C(ScalarTan, tan);
WEFT_DETAIL_FROM_C(ScalarFmod, fmod);
#undef WEFT_DETAIL_FROM_C

/// Replaces the chosen lanes of `result` with a scalar function's answer, for arguments too rare to vectorise.
template <std::floating_point T, class A>
[[gnu::noinline, gnu::cold]] Batch<T, A> redo_lanes(Mask<T, A> chosen, Batch<T, A> result, auto scalar,
                                                    auto... operands) {
  if constexpr (prints<A>) {
    return A::redo(chosen, result, scalar, operands...);
  } else {
    const auto flags = simd::to_builtin<T>(simd::choose(chosen, T{1}, T{0}));
    auto lanes = simd::to_builtin<T>(result);
    for (std::size_t i = 0; i < Batch<T, A>::size; ++i) {
      if (flags[i] != 0) lanes[i] = scalar(simd::to_builtin<T>(operands)[i]...);
    }
    return simd::from_builtin<T, A>(lanes);
  }
}

}  // namespace weft::detail::simd
