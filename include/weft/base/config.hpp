// Compiler settings that weft depends on, and the attributes that it uses.
#pragma once

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#ifndef WEFT_ALLOW_FAST_MATH
#error "weft: -ffast-math breaks NaN, infinities and the accuracy bounds. Define WEFT_ALLOW_FAST_MATH to accept that."
#endif
#endif

// A kernel is fast only once all its steps are inlined into one function. Unoptimised and sanitized builds gain
// nothing from that, and would pay for it in build time and stack.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define WEFT_DETAIL_SANITIZED
#endif
#endif
#if defined(__OPTIMIZE__) && !defined(WEFT_DETAIL_SANITIZED) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define WEFT_DETAIL_INLINE [[gnu::always_inline]] inline
#define WEFT_DETAIL_FLATTEN [[gnu::flatten]]
#else
#define WEFT_DETAIL_INLINE inline
#define WEFT_DETAIL_FLATTEN
#endif

// Whatever leads to SIMD code lives in an inline namespace of this name, so that the linker never swaps functions
// between files built with different -m flags. The prefix keeps it from clashing with a user's names.
#if defined(__AVX512BW__)
#define WEFT_DETAIL_ARCH isa_avx512bw
#elif defined(__AVX512F__)
#define WEFT_DETAIL_ARCH isa_avx512f
#elif defined(__AVX2__) && defined(__FMA__)
#define WEFT_DETAIL_ARCH isa_avx2_fma
#elif defined(__AVX2__)
#define WEFT_DETAIL_ARCH isa_avx2
#elif defined(__AVX__)
#define WEFT_DETAIL_ARCH isa_avx
#elif defined(__SSE4_1__)
#define WEFT_DETAIL_ARCH isa_sse4
#else
#define WEFT_DETAIL_ARCH isa_baseline
#endif
