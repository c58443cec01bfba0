// Compiler settings that weft depends on, and the attributes that it uses.
#pragma once

// The vector maths depends on the order of its roundings, and NaN and the infinities have a meaning.
#ifndef WEFT_ALLOW_FAST_MATH
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "weft: -ffast-math and its parts give wrong results. Define WEFT_ALLOW_FAST_MATH to accept that."
#elif defined(__clang__)
// Clang has no macros for the parts, but refuses this pragma under most of them, and quotes the line.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma float_control(except, on, push)  // weft: parts of -ffast-math give wrong results. See WEFT_ALLOW_FAST_MATH.
#pragma float_control(pop)
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wnan-infinity-disabled"
namespace weft::detail {
[[gnu::error("weft: -fno-honor-nans and -fno-honor-infinities give wrong results. See WEFT_ALLOW_FAST_MATH.")]] void
refuse_finite_math();
/// The other two show only in what the optimiser takes for granted.
[[gnu::used]] inline void expect_nan_and_infinity(double x) {
  // NOLINTNEXTLINE(readability-implicit-bool-conversion): these built-ins give an int
  if (__builtin_constant_p(__builtin_isnan(x)) || __builtin_constant_p(__builtin_isinf(x))) refuse_finite_math();
}
}  // namespace weft::detail
#pragma clang diagnostic pop
#endif
#endif
static_assert(sizeof 1.0 == sizeof(double), "weft: -fsingle-precision-constant gives wrong results.");

// nvcc warns of `#pragma GCC unroll`, which it hands to the host compiler all the same, of friends that are not
// templates, of `is_constant_evaluated` in a template that turns out not to be constexpr, and of the name `module`.
#if defined(__NVCC__)
#pragma nv_diag_suppress 1675, 1301, 3060, 3189
#endif

// A kernel is fast only once all its steps are inlined into one function. Unoptimised and sanitized builds gain
// nothing from that, and would pay for it in build time and stack.
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_DETAIL_TSAN
#elif __has_feature(address_sanitizer)
#define WEFT_DETAIL_ASAN
#endif
#endif
#if !defined(WEFT_DETAIL_TSAN) && defined(__SANITIZE_THREAD__)
#define WEFT_DETAIL_TSAN
#endif
#if defined(WEFT_DETAIL_TSAN) || defined(WEFT_DETAIL_ASAN) || defined(__SANITIZE_ADDRESS__)
#define WEFT_DETAIL_SANITIZED
#endif
#if defined(__OPTIMIZE__) && !defined(WEFT_DETAIL_SANITIZED)
#define WEFT_DETAIL_INLINE [[gnu::always_inline]] inline
#define WEFT_DETAIL_FLATTEN [[gnu::flatten]]
#else
#define WEFT_DETAIL_INLINE inline
#define WEFT_DETAIL_FLATTEN
#endif

// GCC optimises a function that must be inlined again at each level of its callers, and always with the calls to xsimd
// still in it. So below a function with WEFT_DETAIL_WHOLE, which inlines it in the end, a large piece is better left
// an ordinary function. That fails if either has been cloned. Merged with a piece of another kernel, it would draw
// false warnings about the bounds of its frame.
#if defined(__OPTIMIZE__) && !defined(WEFT_DETAIL_SANITIZED) && !defined(__clang__)
#define WEFT_DETAIL_PIECE [[gnu::flatten, gnu::noclone, gnu::no_icf]] inline
#define WEFT_DETAIL_WHOLE [[gnu::flatten, gnu::noclone]]
#define WEFT_DETAIL_HAS_PIECES true
#else
#define WEFT_DETAIL_PIECE WEFT_DETAIL_INLINE
#define WEFT_DETAIL_WHOLE WEFT_DETAIL_FLATTEN
#define WEFT_DETAIL_HAS_PIECES false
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
