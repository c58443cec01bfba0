// The instructions that multiply the narrow numbers within two 32-bit lanes, and add the products to a third.
// With them, the shuffles that lay bytes out that way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/simd/vector.hpp"

namespace weft::detail::simd::raw {
inline namespace WEFT_DETAIL_ARCH {

/// Takes runs of `T` from `a` and `b` in turn, within each 16 bytes. `a` gets the first halves, and `b` the second.
template <class T, class V, int... I>
WEFT_DETAIL_INLINE void zip_by_16_bytes(V& a, V& b, std::integer_sequence<int, I...> /*lanes*/) {
  constexpr int run = 16 / sizeof(T);
  constexpr int count = sizeof...(I);
  const auto x = Like<T, V>(a);
  const auto y = Like<T, V>(b);
  a = V(WEFT_DETAIL_SHUFFLE(x, y, (I / run * run + I % run / 2 + I % 2 * count)...));
  b = V(WEFT_DETAIL_SHUFFLE(x, y, (I / run * run + run / 2 + I % run / 2 + I % 2 * count)...));
}

/// Turns four registers of bytes into 32-bit lanes that each have a byte of all four, in the same order.
template <class V, int... I>
WEFT_DETAIL_INLINE void interleave_bytes(V (&rows)[4], std::integer_sequence<int, I...> /*lanes*/) {
  constexpr int count = sizeof...(I);
#pragma GCC unroll 4
  for (V& row : rows) row = WEFT_DETAIL_SHUFFLE(row, row, (I % 4 * (count / 4) + I / 4)...);
  auto [a, c, b, d] = rows;
  zip_by_16_bytes<std::uint8_t>(a, c, std::make_integer_sequence<int, 4 * count>{});
  zip_by_16_bytes<std::uint8_t>(b, d, std::make_integer_sequence<int, 4 * count>{});
  zip_by_16_bytes<std::uint16_t>(a, b, std::make_integer_sequence<int, 2 * count>{});
  zip_by_16_bytes<std::uint16_t>(c, d, std::make_integer_sequence<int, 2 * count>{});
  rows[0] = a;
  rows[1] = b;
  rows[2] = c;
  rows[3] = d;
}

/// The size of the registers that `add_byte_products` takes, or 0, and whether the operands must differ in sign.
#if defined(__AVX512VNNI__)
inline constexpr int byte_dot_register = 64;
inline constexpr bool byte_dot_mixes_signs = true;
#elif defined(__AVXVNNI__)
inline constexpr int byte_dot_register = 32;
inline constexpr bool byte_dot_mixes_signs = true;
#elif defined(__ARM_FEATURE_DOTPROD)
inline constexpr int byte_dot_register = 16;
inline constexpr bool byte_dot_mixes_signs = false;
#else
inline constexpr int byte_dot_register = 0;
inline constexpr bool byte_dot_mixes_signs = false;
#endif

/// Four bytes in each lane. The sums wrap.
template <bool FirstIsSigned, class V>
WEFT_DETAIL_INLINE V add_byte_products(V sums, [[maybe_unused]] V a, [[maybe_unused]] V b) {
  static_assert(sizeof(V) == byte_dot_register);
#if defined(__AVX512VNNI__)
  sums = V(_mm512_dpbusd_epi32(__m512i(sums), __m512i(FirstIsSigned ? b : a), __m512i(FirstIsSigned ? a : b)));
#elif defined(__AVXVNNI__)
  sums = V(_mm256_dpbusd_avx_epi32(__m256i(sums), __m256i(FirstIsSigned ? b : a), __m256i(FirstIsSigned ? a : b)));
#elif defined(__ARM_FEATURE_DOTPROD)
  if constexpr (FirstIsSigned)
    sums = V(vdotq_s32(int32x4_t(sums), int8x16_t(a), int8x16_t(b)));
  else
    sums = V(vdotq_u32(uint32x4_t(sums), uint8x16_t(a), uint8x16_t(b)));
#endif
  return sums;
}

/// Two int16 in each lane, on any instruction set. The sums wrap.
template <class V>
WEFT_DETAIL_INLINE V add_int16_products(V sums, V a, V b) {
#if defined(__SSE2__)
  if constexpr (sizeof(V) == 16) {
    return sums + V(_mm_madd_epi16(__m128i(a), __m128i(b)));
#if defined(__AVX2__)
  } else if constexpr (sizeof(V) == 32) {
    return sums + V(_mm256_madd_epi16(__m256i(a), __m256i(b)));
#endif
#if defined(__AVX512BW__)
  } else if constexpr (sizeof(V) == 64) {
    return sums + V(_mm512_madd_epi16(__m512i(a), __m512i(b)));
#endif
  } else {
    return join(add_int16_products(low_half(sums), low_half(a), low_half(b)),
                add_int16_products(high_half(sums), high_half(a), high_half(b)));
  }
#elif defined(__aarch64__)
  // A tile shares these shuffles among its sums.
  const int16x8_t x = __builtin_shufflevector(int16x8_t(a), int16x8_t(a), 0, 2, 4, 6, 1, 3, 5, 7);
  const int16x8_t y = __builtin_shufflevector(int16x8_t(b), int16x8_t(b), 0, 2, 4, 6, 1, 3, 5, 7);
  return V(vmlal_high_s16(vmlal_s16(int32x4_t(sums), vget_low_s16(x), vget_low_s16(y)), x, y));
#else
  using S = Like<std::int32_t, V>;
  return sums + V((S(a << 16U) >> 16) * (S(b << 16U) >> 16)) + V((S(a) >> 16) * (S(b) >> 16));
#endif
}

/// The size of the registers for which `add_bfloat16_products` beats widening to float, or 0. Processors with AMX have
/// the instruction too, but it takes them longer than the two multiplications that it stands for.
#if defined(__AVX512BF16__) && !defined(__AMX_BF16__)
inline constexpr int bfloat16_dot_register = 64;
#else
inline constexpr int bfloat16_dot_register = 0;
#endif

/// Two bfloat16 in each lane: a fused multiply-add of the upper ones, and then of the lower ones. Subnormal operands
/// and sums count as 0.
template <class Floats, class V>
WEFT_DETAIL_INLINE Floats add_bfloat16_products(Floats sums, [[maybe_unused]] V a, [[maybe_unused]] V b) {
  static_assert(sizeof(V) == bfloat16_dot_register);
#if defined(__AVX512BF16__)
  sums = _mm512_dpbf16_ps(sums, __m512bh(a), __m512bh(b));
#endif
  return sums;
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::simd::raw
