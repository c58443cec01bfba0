// Remainders and the floored quotient, with NumPy's answers. An integer divisor of zero gives zero.
#pragma once

#include <concepts>
#include <limits>

#include "weft/base/config.hpp"
#include "weft/simd/math/double_word.hpp"
#include "weft/simd/rounding.hpp"

namespace weft::detail::simd {

/// The exact remainder, with the sign of a.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> fmod(Batch<T, A> a, Batch<T, A> b) {
  if constexpr (std::integral<T>) {
    return simd::choose(b == T{0}, T{0}, simd::fnma(simd::divide(a, b), b, a));
  } else {
    // Below this the rounded quotient is at most one too large, and the residual is exact.
    constexpr int exact_bits = has_fma<A> ? fraction_bits<T> : fraction_bits<T> / 2;
    constexpr T largest_quotient = two_to<T, exact_bits>;
    const auto top = simd::abs(a);
    const auto bottom = simd::abs(b);
    const auto quotient = simd::trunc(simd::divide(top, bottom));
    auto rest = simd::residual(quotient, bottom, top);
    rest = simd::choose(rest < T{0}, rest + bottom, rest);
    rest = simd::choose(top < bottom, top, rest);
    const auto hard = (quotient >= largest_quotient) | (top > std::numeric_limits<T>::max() / 2);
    if (simd::in_any_lane(hard)) [[unlikely]] {
      rest = simd::redo_lanes(hard, rest, ScalarFmod{}, top, bottom);
    }
    return simd::copysign(rest, a);
  }
}

/// Where truncation rounded the quotient up, given the remainder that it left.
template <class T, class A>
WEFT_DETAIL_INLINE Mask<T, A> rounded_up(Batch<T, A> rest, Batch<T, A> divisor) {
  const Batch<T, A> zero(T{0});
  return (simd::less(rest, zero) & simd::less(zero, divisor)) | (simd::less(zero, rest) & simd::less(divisor, zero));
}

/// The remainder with the sign of b.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> mod(Batch<T, A> a, Batch<T, A> b) {
  const auto rest = simd::fmod(a, b);
  const auto result = simd::choose(simd::rounded_up(rest, b), simd::add(rest, b), rest);
  if constexpr (std::integral<T>) {
    return result;
  } else {
    return simd::copysign(result, b);
  }
}

/// The quotient that goes with `mod`. It is not floor(a / b): 1 over 0.1 gives 9, since 0.1 is stored too large.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> floor_div(Batch<T, A> a, Batch<T, A> b) {
  const auto rest = simd::fmod(a, b);
  const auto excess = simd::choose(simd::rounded_up(rest, b), T{1}, T{0});
  if constexpr (std::integral<T>) {
    return simd::subtract(simd::divide(a, b), excess);
  } else {
    const auto nearly = simd::divide(a - rest, b) - excess;
    const auto below = simd::floor(nearly);
    const auto quotient = simd::choose(nearly - below > T{0.5}, below + T{1}, below);
    const auto plain = simd::divide(a, b);
    return simd::choose(b == T{0}, plain, simd::copysign(quotient, plain));
  }
}

}  // namespace weft::detail::simd
