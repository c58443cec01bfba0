// Copies the items that a mask marks, with no gaps between them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/simd/batch.hpp"

namespace weft::detail::simd {

/// Copies those of 16 items whose bool is true, and returns their number. It may overwrite the room for all 16.
template <std::size_t Bytes, class Arch>
WEFT_DETAIL_INLINE Index copy_some_of_16(const std::byte* from, const std::uint8_t* mask, std::byte* to) {
  std::uint64_t words[2];
  std::memcpy(words, mask, sizeof words);
  if ((words[0] | words[1]) == 0) return 0;
#if defined(__AVX512F__)
  if constexpr (Bytes >= 4 && register_bytes<Arch> == 64) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(mask));
    const auto bits = static_cast<unsigned>(_mm_movemask_epi8(_mm_slli_epi64(bytes, 7)));
    if constexpr (Bytes == 4) {
      _mm512_storeu_si512(to, _mm512_maskz_compress_epi32(static_cast<__mmask16>(bits), _mm512_loadu_si512(from)));
    } else {
      _mm512_storeu_si512(to, _mm512_maskz_compress_epi64(static_cast<__mmask8>(bits), _mm512_loadu_si512(from)));
      _mm512_storeu_si512(
          to + Index{8} * std::popcount(bits & 255U),
          _mm512_maskz_compress_epi64(static_cast<__mmask8>(bits >> 8U), _mm512_loadu_si512(from + 64)));
    }
    return std::popcount(bits);
  }
#endif
  if ((words[0] & words[1]) == 0x0101'0101'0101'0101) {
    std::memcpy(to, from, 16 * Bytes);
    return 16;
  }
  // Each is stored whether it is kept or not, since a branch on the mask would often be mispredicted.
  std::size_t kept = 0;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < 16; ++i) {
    std::memcpy(to + kept * Bytes, from + i * Bytes, Bytes);
    kept += mask[i] & 1U;
  }
  return static_cast<Index>(kept);
}

}  // namespace weft::detail::simd
