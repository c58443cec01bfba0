// A batch as bits: reinterpretation, bitwise logic, shifts and the sign bit.
#pragma once

#include <concepts>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "weft/base/config.hpp"
#include "weft/simd/batch.hpp"
#include "weft/simd/vector.hpp"

namespace weft::detail::simd {

/// A batch whose type the other arguments decide, so that a number can stand in for it.
template <class T, class Arch>
using Operand = std::type_identity_t<Batch<T, Arch>>;

/// The register as the compiler's own vector of U, which has every integer operation on every instruction set.
template <class U, class T, class A>
WEFT_DETAIL_INLINE auto to_builtin(Batch<T, A> x) {
  if constexpr (prints<A>) {
    return A::template bit_cast<U>(x);
  } else {
    return __builtin_bit_cast(raw::Builtin<U, sizeof(x)>, x.data);
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> from_builtin(auto vector) {
  if constexpr (prints<A>) {
    return A::template bit_cast<T>(vector);
  } else {
    return Batch<T, A>(__builtin_bit_cast(typename Batch<T, A>::register_type, vector));
  }
}

/// The lanes as unsigned integers, on which the built-in operators wrap.
template <class T, class A>
WEFT_DETAIL_INLINE auto bits_of(Batch<T, A> x) {
  return simd::to_builtin<Unsigned<sizeof(T)>>(x);
}

template <class T, class A>
WEFT_DETAIL_INLINE auto signed_bits_of(Batch<T, A> x) {
  return simd::to_builtin<Signed<sizeof(T)>>(x);
}

template <class T>
inline constexpr int lane_bits = 8 * static_cast<int>(sizeof(T));

template <class T>
inline constexpr auto sign_bit = static_cast<Unsigned<sizeof(T)>>(Unsigned<sizeof(T)>{1} << (lane_bits<T> - 1));

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> bitwise_and(Batch<T, A> a, Operand<T, A> b) {
  return simd::from_builtin<T, A>(simd::bits_of(a) & simd::bits_of(b));
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> bitwise_or(Batch<T, A> a, Operand<T, A> b) {
  return simd::from_builtin<T, A>(simd::bits_of(a) | simd::bits_of(b));
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> bitwise_xor(Batch<T, A> a, Operand<T, A> b) {
  return simd::from_builtin<T, A>(simd::bits_of(a) ^ simd::bits_of(b));
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> invert(Batch<T, A> x) {
  return simd::from_builtin<T, A>(~simd::bits_of(x));
}

/// Zero where the count is negative or no less than the width, as in NumPy.
template <std::integral T, class A>
WEFT_DETAIL_INLINE Batch<T, A> left_shift(Batch<T, A> x, Batch<T, A> count) {
  if constexpr (prints<A>) {
    return x << count;
  } else {
    constexpr Unsigned<sizeof(T)> last = lane_bits<T> - 1;
    const auto n = simd::bits_of(count);
    return simd::from_builtin<T, A>(n <= last ? simd::bits_of(x) << (n & last) : 0);
  }
}

/// Only the sign is left where the count is negative or no less than the width, as in NumPy.
template <std::integral T, class A>
WEFT_DETAIL_INLINE Batch<T, A> right_shift(Batch<T, A> x, Batch<T, A> count) {
  [[maybe_unused]] constexpr Unsigned<sizeof(T)> last = lane_bits<T> - 1;
  [[maybe_unused]] const auto n = simd::bits_of(count);
  if constexpr (prints<A>) {
    return x >> count;
  } else if constexpr (std::is_signed_v<T>) {
    const auto limited = simd::from_builtin<T, A>(n <= last ? n : decltype(n){} + last);
    return simd::from_builtin<T, A>(simd::to_builtin<T>(x) >> simd::to_builtin<T>(limited));
  } else {
    return simd::from_builtin<T, A>(n <= last ? simd::bits_of(x) >> (n & last) : 0);
  }
}

/// x, negated where the sign bit of `sign` is set.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> flip_sign(Batch<T, A> x, Batch<T, A> sign) {
  return simd::from_builtin<T, A>(simd::bits_of(x) ^ (simd::bits_of(sign) & sign_bit<T>));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> copysign(Batch<T, A> magnitude, Batch<T, A> sign) {
  return simd::from_builtin<T, A>((simd::bits_of(magnitude) & ~sign_bit<T>) | (simd::bits_of(sign) & sign_bit<T>));
}

}  // namespace weft::detail::simd
