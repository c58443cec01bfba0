// Comparisons and tests of a number's class, with IEEE's answers for NaN on every version of xsimd.
#pragma once

#include <concepts>
#include <limits>

#include "weft/base/config.hpp"
#include "weft/simd/batch.hpp"
#include "weft/simd/bits.hpp"

namespace weft::detail::simd {

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();

template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

/// AVX-512 keeps a mask as one bit per lane; the others keep it in a whole register.
template <class T, class A>
inline constexpr bool mask_fills_register = !prints<A> && sizeof(Mask<T, A>) == sizeof(Batch<T, A>);

template <class T, class A>
WEFT_DETAIL_INLINE Mask<T, A> mask_from_builtin(auto vector) {
  return Mask<T, A>(__builtin_bit_cast(typename Mask<T, A>::register_type, vector));
}

/// `a` where the mask is set, else `b`.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> choose(Mask<T, A> mask, Operand<T, A> a, Operand<T, A> b) {
#if defined(__AVX512BW__)
  // Where GCC does not optimise, its blends are macros, and xsimd 8's use of them on integers does not compile.
  if constexpr (std::integral<T> && sizeof(a) == 64) {
    if constexpr (sizeof(T) == 1) return _mm512_mask_mov_epi8(b, mask.data, a);
    if constexpr (sizeof(T) == 2) return _mm512_mask_mov_epi16(b, mask.data, a);
    if constexpr (sizeof(T) == 4) return _mm512_mask_mov_epi32(b, mask.data, a);
    if constexpr (sizeof(T) == 8) return _mm512_mask_mov_epi64(b, mask.data, a);
  } else
#endif
  {
    if constexpr (prints<A>) {
      return A::select(mask, a, b);
    } else {
      return xsimd::select(mask, a, b);
    }
  }
}

/// Whether a slow path that only some lanes need has to run. It is right for every lane, so text always has it.
template <class T, class A>
WEFT_DETAIL_INLINE bool in_any_lane([[maybe_unused]] Mask<T, A> mask) {
  if constexpr (prints<A>) {
    return true;
  } else {
    return xsimd::any(mask);
  }
}

/// Runs `step()`, which assigns to `state`, until the mask `condition()` is false in every lane.
template <class A, class... T>
WEFT_DETAIL_INLINE void while_in_any_lane(auto condition, auto step, [[maybe_unused]] Batch<T, A>&... state) {
  if constexpr (prints<A>) {
    A::loop(condition, step, state...);
  } else {
    while (simd::in_any_lane(condition())) step();
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Mask<T, A> equal(Batch<T, A> a, Operand<T, A> b) {
  return a == b;
}

// xsimd 8's `!=` is false for NaN on AVX.
template <class T, class A>
WEFT_DETAIL_INLINE Mask<T, A> not_equal(Batch<T, A> a, Operand<T, A> b) {
  return ~(a == b);
}

template <class T, class A>
WEFT_DETAIL_INLINE Mask<T, A> less(Batch<T, A> a, Operand<T, A> b) {
  if constexpr (std::integral<T> && mask_fills_register<T, A>) {
    return simd::mask_from_builtin<T, A>(simd::to_builtin<T>(a) < simd::to_builtin<T>(b));
  } else {
    return a < b;
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Mask<T, A> less_equal(Batch<T, A> a, Operand<T, A> b) {
  if constexpr (std::integral<T> && mask_fills_register<T, A>) {
    return simd::mask_from_builtin<T, A>(simd::to_builtin<T>(a) <= simd::to_builtin<T>(b));
  } else {
    return a <= b;
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Mask<T, A> isnan(Batch<T, A> x) {
  if constexpr (prints<A>) {
    return x != x;
  } else if constexpr (std::floating_point<T>) {
    return xsimd::isnan(x);
  } else {
    return simd::less(x, x);
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Mask<T, A> isinf(Batch<T, A> x) {
  if constexpr (std::floating_point<T>) {
    return simd::from_builtin<T, A>(simd::bits_of(x) & ~sign_bit<T>) == infinity<T>;
  } else {
    return simd::less(x, x);
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Mask<T, A> isfinite(Batch<T, A> x) {
  if constexpr (std::floating_point<T>) {
    return simd::from_builtin<T, A>(simd::bits_of(x) & ~sign_bit<T>) < infinity<T>;
  } else {
    return x == x;
  }
}

/// Unlike `x < 0`, true for -0 and for a NaN whose sign bit is set.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Mask<T, A> signbit(Batch<T, A> x) {
  return simd::flip_sign(Batch<T, A>(T{1}), x) < T{0};
}

}  // namespace weft::detail::simd
