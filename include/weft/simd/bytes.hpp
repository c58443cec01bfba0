// Reads and writes the first bytes of a register, and touches no memory past them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "weft/base/config.hpp"
#include "weft/simd/vector.hpp"

namespace weft::detail::simd::raw {
inline namespace WEFT_DETAIL_ARCH {

static_assert(std::endian::native == std::endian::little, "weft: big-endian targets are not supported");

template <std::size_t Bytes>
using Words = Builtin<std::uint64_t, Bytes>;

/// Reads a `T` at any alignment.
template <class T>
WEFT_DETAIL_INLINE T read(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
WEFT_DETAIL_INLINE void write(void* to, T value) {
  __builtin_memcpy(to, &value, sizeof(T));
}

/// Writes a whole, aligned cache line without reading it first, and without keeping it in a cache. Other threads are
/// sure to see it only after `finish_streaming`.
template <class V>
WEFT_DETAIL_INLINE void stream(void* to, V v) {
#if defined(__AVX512F__)
  _mm512_stream_si512(static_cast<__m512i*>(to), __m512i(v));
#else
  write(to, v);
#endif
}

WEFT_DETAIL_INLINE void finish_streaming() {
#if defined(__AVX512F__)
  _mm_sfence();
#endif
}

template <class V>
WEFT_DETAIL_INLINE void write_by_halves(void* to, V v) {
  auto high = high_half(v);
  asm("" : "+x"(high));  // Clang would make one store of the two.
  write(to, low_half(v));
  write(static_cast<std::byte*>(to) + sizeof(high), high);
}

/// Reads `Bytes` bytes into the start of a `V`.
template <class V, std::size_t Bytes>
WEFT_DETAIL_INLINE V read_low(const void* from) {
  if constexpr (Bytes == sizeof(V))
    return read<V>(from);
  else if constexpr (Bytes >= 16)
    return V(pad<sizeof(V)>(read<Words<Bytes>>(from)));
  else if constexpr (Bytes == 8)
    return V(pad<sizeof(V)>(Words<16>{read<std::uint64_t>(from), 0}));
  else
    return V(pad<sizeof(V)>(Builtin<std::uint32_t, 16>{read<Unsigned<Bytes>>(from), 0, 0, 0}));
}

/// Writes the first `Bytes` bytes of `v`.
template <std::size_t Bytes, class V>
WEFT_DETAIL_INLINE void write_low(void* to, V v) {
  if constexpr (Bytes == sizeof(V))
    write(to, v);
  else if constexpr (Bytes >= 16)
    write_low<Bytes>(to, low_half(v));
  else
    write(to, Like<Unsigned<Bytes>, V>(v)[0]);
}

/// Reads `count` bytes, a multiple of `Unit` that is less than 8.
template <std::size_t Unit>
WEFT_DETAIL_INLINE std::uint64_t read_word(const std::byte* from, std::size_t count) {
  std::uint64_t word = 0;
  if (Unit < 2 && (count & 1U) != 0) word = read<std::uint8_t>(from + (count & 6U));
  if (Unit < 4 && (count & 2U) != 0) word = word << 16U | read<std::uint16_t>(from + (count & 4U));
  if (Unit < 8 && (count & 4U) != 0) word = word << 32U | read<std::uint32_t>(from);
  return word;
}

/// Reads `count` bytes, a multiple of `Unit` that is less than `Bytes`, and makes the rest zero. A copy through the
/// stack would be shorter, but a wide load from narrow stores stalls.
template <std::size_t Bytes, std::size_t Unit>
WEFT_DETAIL_INLINE auto read_pieces(const std::byte* from, std::size_t count) {
  constexpr std::size_t half = Bytes / 2;
  if constexpr (Bytes <= 8) {
    return Words<16>{read_word<Unit>(from, count), 0};
  } else if constexpr (Bytes == 16) {
    const std::uint64_t rest = read_word<Unit>(from + (count & half), count % half);
    return count >= half ? Words<16>{read<std::uint64_t>(from), rest} : Words<16>{rest, 0};
  } else {
    const auto rest = read_pieces<half, Unit>(from + (count & half), count % half);
    return count >= half ? join(read<Words<half>>(from), rest) : join(rest, Words<half>{});
  }
}

/// Whether the compiler knows that two plain moves cover `count` bytes. They beat a masked move, which cannot hand its
/// data from a store to a load that follows. It finds out only late, and carries both ways until then, so a caller
/// can say that the count is never known.
template <bool MayBeKnown>
WEFT_DETAIL_INLINE bool is_two_pieces([[maybe_unused]] std::size_t count) {
  if constexpr (MayBeKnown)
    return __builtin_constant_p(count) != 0 && __builtin_popcountll(count) <= 2;
  else
    return false;
}

/// Reads up to `Bytes` bytes of whole lanes into the start of a `V`. The rest of those `Bytes` become zero.
template <class V, std::size_t Bytes, bool MayBeKnown = true>
WEFT_DETAIL_INLINE V read_some(const void* from, int lanes) {
  constexpr std::size_t unit = sizeof(LaneOf<V>);
  const std::size_t count = static_cast<std::size_t>(lanes) * unit;
#if defined(__AVX512BW__)
  if constexpr (sizeof(V) == 64) {
    if constexpr (unit >= 4) {
      if (!is_two_pieces<MayBeKnown>(count))
        return V(_mm512_maskz_loadu_epi32(static_cast<__mmask16>((1U << count / 4) - 1), from));
    } else if (!is_two_pieces<MayBeKnown>(count)) {
      return V(_mm512_maskz_loadu_epi8(count == 64 ? ~0ULL : (1ULL << count) - 1, from));
    }
  }
#endif
#if defined(__AVX2__)
  if constexpr (sizeof(V) == 32 && unit >= 4) {
    const auto mask = Builtin<int, 32>{0, 1, 2, 3, 4, 5, 6, 7} < lanes * static_cast<int>(unit / 4);
    return V(_mm256_maskload_ps(static_cast<const float*>(from), __m256i(mask)));
  } else
#endif
  {
    if (count == Bytes) return read_low<V, Bytes>(from);
    return V(pad<sizeof(V)>(read_pieces<Bytes, unit>(static_cast<const std::byte*>(from), count)));
  }
}

/// Writes the first `count` bytes of `v`, a multiple of `Unit` that is less than `Bytes`. AVX2 has a masked store,
/// but AMD's processors take tens of cycles over it.
template <std::size_t Bytes, std::size_t Unit, class V>
WEFT_DETAIL_INLINE void write_pieces(std::byte* to, V v, std::size_t count) {
  constexpr std::size_t half = Bytes / 2;
  if constexpr (sizeof(V) > 16 && sizeof(V) > Bytes) {
    write_pieces<Bytes, Unit>(to, low_half(v), count);
  } else if constexpr (half >= Unit) {
    if ((count & half) != 0) {
      write_low<half>(to, v);
      to += half;
      if constexpr (half >= 8)
        v = Shuffles<lane_count<V>>::template exchange<half / 8>(v);
      else
        v >>= 8 * half;
    }
    write_pieces<half, Unit>(to, v, count);
  }
}

/// Writes the first lanes of `v`, which take up at most `Bytes` bytes.
template <std::size_t Bytes, bool MayBeKnown = true, class V>
WEFT_DETAIL_INLINE void write_some(void* to, V v, int lanes) {
  constexpr std::size_t unit = sizeof(LaneOf<V>);
  const std::size_t count = static_cast<std::size_t>(lanes) * unit;
#if defined(__AVX512BW__)
  if constexpr (sizeof(V) == 64 && unit >= 4) {
    if (!is_two_pieces<MayBeKnown>(count))
      return _mm512_mask_storeu_epi32(to, static_cast<__mmask16>((1U << count / 4) - 1), __m512i(v));
  }
#endif
  if (count == Bytes) return write_low<Bytes>(to, v);
#if defined(__AVX512BW__)
  if constexpr (sizeof(V) == 64) {
    if (!is_two_pieces<MayBeKnown>(count)) return _mm512_mask_storeu_epi8(to, (1ULL << count) - 1, __m512i(v));
  }
#endif
  write_pieces<Bytes, unit>(static_cast<std::byte*>(to), Words<sizeof(V)>(v), count);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::simd::raw
