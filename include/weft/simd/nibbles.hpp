// Reads the 4-bit numbers within 32-bit lanes.
#pragma once

#include <cstdint>

#include "weft/simd/vector.hpp"

namespace weft::detail::simd::raw {
inline namespace WEFT_DETAIL_ARCH {

/// Signed number `Field` of the eight in each lane, counted from the top.
template <int Field, class Words32>
WEFT_DETAIL_INLINE Like<float, Words32> nibble_as_float(Words32 words) {
  using Bits = Like<std::uint32_t, Words32>;
#if defined(__AVX512F__)
  if constexpr (sizeof(Words32) == 64) {
    // The permutation looks at the low four bits alone.
    constexpr Builtin<float, 64> values{0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
    return _mm512_maskz_permutexvar_ps(0xFFFF, __m512i(Bits(words) >> (28U - 4U * Field)), values);
  } else
#endif
    return __builtin_convertvector(Like<std::int32_t, Bits>(Bits(words) << 4U * Field) >> 28, Like<float, Words32>);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::simd::raw
