// The commonest functions of batches again, for one number. Each gives what a lane would hold.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/simd/arithmetic.hpp"

namespace weft::detail::simd {

template <class T>
concept Scalar = std::is_arithmetic_v<T>;

/// The type in which arithmetic on T cannot overflow.
template <class T>
using Wrapping = std::conditional_t<std::integral<T>, std::uint64_t, T>;

template <Scalar T>
WEFT_DETAIL_INLINE T rounded(T x) {
  if constexpr (std::floating_point<T>) {
#if defined(__SSE2__)
    asm("" : "+x"(x));
#elif defined(__ARM_NEON)
    asm("" : "+w"(x));
#else
    asm("" : "+m"(x));
#endif
  }
  return x;
}

template <Scalar T>
WEFT_DETAIL_INLINE T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <Scalar T>
WEFT_DETAIL_INLINE T subtract(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <Scalar T>
WEFT_DETAIL_INLINE T multiply(T a, T b) {
  return simd::rounded(static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b)));
}

template <Scalar T>
WEFT_DETAIL_INLINE T negative(T x) {
  return static_cast<T>(-static_cast<Wrapping<T>>(x));
}

template <Scalar T>
WEFT_DETAIL_INLINE T divide(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return simd::negative(a);
  }
  return simd::rounded(static_cast<T>(a / b));
}

template <Scalar T>
WEFT_DETAIL_INLINE T fma(T a, T b, T c) {
  if constexpr (std::integral<T> || !has_fma<Native>)
    return simd::add(simd::multiply(a, b), c);
  else if constexpr (std::same_as<T, float>)
    return __builtin_fmaf(a, b, c);
  else
    return __builtin_fma(a, b, c);
}

template <Scalar T>
WEFT_DETAIL_INLINE T fms(T a, T b, T c) {
  return simd::fma(a, b, simd::negative(c));
}

template <Scalar T>
WEFT_DETAIL_INLINE T fnma(T a, T b, T c) {
  return simd::fma(simd::negative(a), b, c);
}

// Which zero or which NaN comes out of floats depends on the instruction set, so they stay in batches.
template <std::integral T>
WEFT_DETAIL_INLINE T maximum(T a, T b) {
  return a < b ? b : a;
}

template <std::integral T>
WEFT_DETAIL_INLINE T minimum(T a, T b) {
  return b < a ? b : a;
}

template <Scalar T>
WEFT_DETAIL_INLINE bool equal(T a, T b) {
  return a == b;
}

template <Scalar T>
WEFT_DETAIL_INLINE bool not_equal(T a, T b) {
  return a != b;
}

template <Scalar T>
WEFT_DETAIL_INLINE bool less(T a, T b) {
  return a < b;
}

template <Scalar T>
WEFT_DETAIL_INLINE bool less_equal(T a, T b) {
  return a <= b;
}

template <std::integral T>
WEFT_DETAIL_INLINE T bitwise_and(T a, T b) {
  return static_cast<T>(a & b);
}

template <std::integral T>
WEFT_DETAIL_INLINE T bitwise_or(T a, T b) {
  return static_cast<T>(a | b);
}

template <std::integral T>
WEFT_DETAIL_INLINE T bitwise_xor(T a, T b) {
  return static_cast<T>(a ^ b);
}

template <std::integral T>
WEFT_DETAIL_INLINE T invert(T x) {
  if constexpr (std::same_as<T, bool>)
    return !x;
  else
    return static_cast<T>(~x);
}

template <std::integral T>
WEFT_DETAIL_INLINE T left_shift(T x, T count) {
  const auto n = static_cast<std::uint64_t>(count);
  return n < lane_bits<T> ? static_cast<T>(static_cast<std::uint64_t>(x) << n) : T{0};
}

template <std::integral T>
WEFT_DETAIL_INLINE T right_shift(T x, T count) {
  const auto n = static_cast<std::uint64_t>(count);
  if (n < lane_bits<T>) return static_cast<T>(x >> n);
  return std::is_signed_v<T> ? static_cast<T>(x >> (lane_bits<T> - 1)) : T{0};
}

}  // namespace weft::detail::simd
