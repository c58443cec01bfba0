// Arithmetic on batches: integers wrap and never trap, and floats round exactly where the source says.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/base/config.hpp"
#include "weft/simd/batch.hpp"
#include "weft/simd/bits.hpp"
#include "weft/simd/comparison.hpp"

namespace weft::detail::simd {

// AVX-512 intrinsics appear with a full mask, since GCC 12 finds an uninitialised variable in its own unmasked ones.

/// Whether `fma` rounds once.
template <class Arch>
inline constexpr bool has_fma =
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
    true;
#else
    prints<Arch> || register_bytes<Arch> == 64;
#endif

/// Hides where x came from, at no cost. Compilers otherwise fuse a product into a later sum as they see fit, and the
/// same formula would give different bits in different loops.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> rounded(Batch<T, A> x) {
  if constexpr (prints<A>) {
    return x;
  } else {
    auto vector = x.data;
#if defined(__AVX512F__)
    asm("" : "+v"(vector));
#elif defined(__SSE2__)
    asm("" : "+x"(vector));
#elif defined(__ARM_NEON)
    asm("" : "+w"(vector));
#else
    asm("" : "+m"(vector));
#endif
    return vector;
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> add(Batch<T, A> a, Operand<T, A> b) {
  if constexpr (std::floating_point<T>) {
    return a + b;
  } else {
    return simd::from_builtin<T, A>(simd::bits_of(a) + simd::bits_of(b));
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> subtract(Batch<T, A> a, Operand<T, A> b) {
  if constexpr (std::floating_point<T>) {
    return a - b;
  } else {
    return simd::from_builtin<T, A>(simd::bits_of(a) - simd::bits_of(b));
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> multiply(Batch<T, A> a, Operand<T, A> b) {
  if constexpr (std::floating_point<T>) {
    return simd::rounded(a * b);
  } else {
    return simd::from_builtin<T, A>(simd::bits_of(a) * simd::bits_of(b));
  }
}

// xsimd's negation gives +0 for +0 on AVX-512.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> negative(Batch<T, A> x) {
  using Lane = std::conditional_t<std::floating_point<T>, T, Unsigned<sizeof(T)>>;
  return simd::from_builtin<T, A>(-simd::to_builtin<Lane>(x));
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> abs(Batch<T, A> x) {
  if constexpr (std::floating_point<T>) {
    return simd::from_builtin<T, A>(simd::bits_of(x) & ~sign_bit<T>);
  } else if constexpr (prints<A>) {
    return simd::choose(x < T{0}, -x, x);
  } else if constexpr (std::is_signed_v<T>) {
    return simd::from_builtin<T, A>(simd::to_builtin<T>(x) < 0 ? -simd::bits_of(x) : simd::bits_of(x));
  } else {
    return x;
  }
}

/// Integers truncate, x / 0 is 0, and the lowest number over -1 wraps. Use this and never `/`, which on NEON only
/// estimates a quotient of floats.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> divide(Batch<T, A> a, Operand<T, A> b) {
  if constexpr (std::floating_point<T>) {
    // Division by a power of two may become a product.
    return simd::rounded(simd::from_builtin<T, A>(simd::to_builtin<T>(a) / simd::to_builtin<T>(b)));
  } else if constexpr (prints<A>) {
    return a / b;
  } else {
    auto top = simd::to_builtin<T>(a);
    auto bottom = simd::to_builtin<T>(b);
    if constexpr (std::is_signed_v<T>) {
      top = bottom == -1 ? simd::to_builtin<T>(simd::negative(a)) : top;
      bottom = bottom == -1 ? 1 : bottom;
    }
    top = bottom == 0 ? 0 : top;
    bottom = bottom == 0 ? 1 : bottom;
    // GCC 12 crashes on converting sixteen 32-bit lanes to double.
    if constexpr (sizeof(T) == 8 || (sizeof(T) == 4 && sizeof(a) == 64)) {
      return simd::from_builtin<T, A>(top / bottom);
    } else {
      // No instruction set divides integer lanes, but a float that is wide enough truncates to the same quotient.
      // GCC vectorises a conversion only by way of 32-bit integers.
      using Word = raw::Builtin<std::conditional_t<sizeof(T) == 4, T, std::int32_t>, 4 * Batch<T, A>::size>;
      using Wide = std::conditional_t<sizeof(T) == 4, double, float>;
      using Real = raw::Builtin<Wide, sizeof(Wide) * Batch<T, A>::size>;
      const Real quotient = __builtin_convertvector(__builtin_convertvector(top, Word), Real) /
                            __builtin_convertvector(__builtin_convertvector(bottom, Word), Real);
      return simd::from_builtin<T, A>(__builtin_convertvector(__builtin_convertvector(quotient, Word), decltype(top)));
    }
  }
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> divide(T a, Batch<T, A> b) {
  return simd::divide(Batch<T, A>(a), b);
}

/// a * b + c, rounded once if `has_fma`. xsimd 8 does not fuse it on AVX-512, nor 14 on AVX-VNNI.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> fma(Batch<T, A> a, Operand<T, A> b, Operand<T, A> c) {
  if constexpr (std::integral<T> || !has_fma<A>) {
    return simd::add(simd::multiply(a, b), c);
  } else if constexpr (prints<A>) {
    return A::call("fma", a, b, c);
  } else {
#if defined(__SSE2__)
    constexpr bool single = std::same_as<T, float>;
    if constexpr (sizeof(a) == 64 && single) return _mm512_fmadd_ps(a, b, c);
    if constexpr (sizeof(a) == 64 && !single) return _mm512_fmadd_pd(a, b, c);
    if constexpr (sizeof(a) == 32 && single) return _mm256_fmadd_ps(a, b, c);
    if constexpr (sizeof(a) == 32 && !single) return _mm256_fmadd_pd(a, b, c);
    if constexpr (sizeof(a) == 16 && single) return _mm_fmadd_ps(a, b, c);
    if constexpr (sizeof(a) == 16 && !single) return _mm_fmadd_pd(a, b, c);
#else
    return xsimd::fma(a, b, c);
#endif
  }
}

/// a * b - c
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> fms(Batch<T, A> a, Operand<T, A> b, Operand<T, A> c) {
  return simd::fma(a, b, simd::negative(c));
}

/// c - a * b
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> fnma(Batch<T, A> a, Operand<T, A> b, Operand<T, A> c) {
  return simd::fma(simd::negative(a), b, c);
}

/// The greater of the two, in one instruction. A NaN in x is kept; `bound` must not be NaN.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> at_least(Batch<T, A> x, Operand<T, A> bound) {
  if constexpr (prints<A>) {
    return simd::choose(x < bound, bound, x);
  } else if constexpr (std::integral<T>) {
    const auto a = simd::to_builtin<T>(x);
    const auto b = simd::to_builtin<T>(bound);
    return simd::from_builtin<T, A>(a < b ? b : a);
  } else {
#if defined(__SSE2__)
    // These give their second operand for NaN. Versions of xsimd disagree on which operand comes second.
    constexpr bool single = std::same_as<T, float>;
    if constexpr (sizeof(x) == 64 && single) return _mm512_maskz_max_ps(0xFFFF, bound, x);
    if constexpr (sizeof(x) == 64 && !single) return _mm512_maskz_max_pd(0xFF, bound, x);
    if constexpr (sizeof(x) == 32 && single) return _mm256_max_ps(bound, x);
    if constexpr (sizeof(x) == 32 && !single) return _mm256_max_pd(bound, x);
    if constexpr (sizeof(x) == 16 && single) return _mm_max_ps(bound, x);
    if constexpr (sizeof(x) == 16 && !single) return _mm_max_pd(bound, x);
#elif defined(__ARM_NEON)
    return xsimd::max(x, bound);
#else
    return simd::choose(x < bound, bound, x);
#endif
  }
}

/// The lesser of the two, in one instruction. A NaN in x is kept; `bound` must not be NaN.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> at_most(Batch<T, A> x, Operand<T, A> bound) {
  if constexpr (prints<A>) {
    return simd::choose(bound < x, bound, x);
  } else if constexpr (std::integral<T>) {
    const auto a = simd::to_builtin<T>(x);
    const auto b = simd::to_builtin<T>(bound);
    return simd::from_builtin<T, A>(a < b ? a : b);
  } else {
#if defined(__SSE2__)
    constexpr bool single = std::same_as<T, float>;
    if constexpr (sizeof(x) == 64 && single) return _mm512_maskz_min_ps(0xFFFF, bound, x);
    if constexpr (sizeof(x) == 64 && !single) return _mm512_maskz_min_pd(0xFF, bound, x);
    if constexpr (sizeof(x) == 32 && single) return _mm256_min_ps(bound, x);
    if constexpr (sizeof(x) == 32 && !single) return _mm256_min_pd(bound, x);
    if constexpr (sizeof(x) == 16 && single) return _mm_min_ps(bound, x);
    if constexpr (sizeof(x) == 16 && !single) return _mm_min_pd(bound, x);
#elif defined(__ARM_NEON)
    return xsimd::min(x, bound);
#else
    return simd::choose(bound < x, bound, x);
#endif
  }
}

/// A NaN in x is kept.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> clamp(Batch<T, A> x, Operand<T, A> low, Operand<T, A> high) {
  return simd::at_most(simd::at_least(x, low), high);
}

/// x, but NaN where `source` is NaN.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> with_nan_of(Batch<T, A> source, Batch<T, A> x) {
  if constexpr (mask_fills_register<T, A>) {
    // A lane of all ones is itself a NaN, and `or` is cheaper than a blend.
    // The compiler's own comparison lets it test `y` and `-y` once.
    const auto bits = simd::bits_of(x);
    const auto lanes = simd::to_builtin<T>(source);
    return simd::from_builtin<T, A>(bits | decltype(bits)(lanes != lanes));  // NOLINT(misc-redundant-expression)
  } else {
    return simd::choose(simd::isnan(source), source, x);
  }
}

/// Whether `at_least` and `at_most` already keep a NaN in either operand.
template <class T, class Arch>
inline constexpr bool bounds_keep_nan =
#if defined(__ARM_NEON)
    std::integral<T> || !prints<Arch>;
#else
    std::integral<T>;
#endif

/// NaN if either is. In a reduction, pass the running value first: one instruction fewer then waits for it.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> maximum(Batch<T, A> a, Operand<T, A> b) {
  if constexpr (bounds_keep_nan<T, A>) {
    return simd::at_least(a, b);
#if defined(__AVX512F__)
  } else if constexpr (!prints<A> && sizeof(a) == 64 && sizeof(T) == 4) {
    return _mm512_mask_max_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
  } else if constexpr (!prints<A> && sizeof(a) == 64) {
    return _mm512_mask_max_pd(b, _mm512_cmp_pd_mask(b, b, _CMP_ORD_Q), b, a);
#endif
  } else {
    return simd::with_nan_of(b, simd::at_least(a, b));
  }
}

/// NaN if either is.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> minimum(Batch<T, A> a, Operand<T, A> b) {
  if constexpr (bounds_keep_nan<T, A>) {
    return simd::at_most(a, b);
#if defined(__AVX512F__)
  } else if constexpr (!prints<A> && sizeof(a) == 64 && sizeof(T) == 4) {
    return _mm512_mask_min_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
  } else if constexpr (!prints<A> && sizeof(a) == 64) {
    return _mm512_mask_min_pd(b, _mm512_cmp_pd_mask(b, b, _CMP_ORD_Q), b, a);
#endif
  } else {
    return simd::with_nan_of(b, simd::at_most(a, b));
  }
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> sqrt(Batch<T, A> x) {
  if constexpr (prints<A>) {
    return A::call("sqrt", x);
  } else {
#if defined(__AVX512F__)
    if constexpr (sizeof(x) == 64 && sizeof(T) == 4) return _mm512_maskz_sqrt_ps(0xFFFF, x);
    if constexpr (sizeof(x) == 64 && sizeof(T) == 8) return _mm512_maskz_sqrt_pd(0xFF, x);
#elif defined(__aarch64__)
    if constexpr (sizeof(T) == 4) return vsqrtq_f32(x);  // xsimd only estimates it.
#endif
    return xsimd::sqrt(x);
  }
}

// The hardware's estimate differs between processors, and is wrong for subnormal numbers.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> rsqrt(Batch<T, A> x) {
  return simd::divide(T{1}, simd::sqrt(x));
}

}  // namespace weft::detail::simd
