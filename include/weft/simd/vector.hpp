// Moves lanes and bytes within the compiler's own vector types, for which xsimd 8 has no operations.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/base/config.hpp"
#include "weft/simd/batch.hpp"

// The intrinsics here stand where GCC makes several instructions of the portable form beside them.
namespace weft::detail::simd::raw {
inline namespace WEFT_DETAIL_ARCH {

template <class T, std::size_t Bytes>
struct BuiltinImpl {
  using type [[gnu::vector_size(Bytes)]] = T;
};

/// `Bytes` bytes of `T`, with the arithmetic, comparison and `?:` operators lane by lane.
template <class T, std::size_t Bytes>
using Builtin = typename BuiltinImpl<T, Bytes>::type;

/// A vector of `T` that is as large as `V`.
template <class T, class V>
using Like = Builtin<T, sizeof(V)>;

template <class V>
using LaneOf = std::remove_cvref_t<decltype(std::declval<V>()[0])>;

template <class V>
inline constexpr int lane_count = static_cast<int>(sizeof(V) / sizeof(LaneOf<V>));

// WEFT_DETAIL_SHUFFLE(a, b, lanes...) gives those lanes of `a` followed by `b`.
#if defined(__NVCC__)
/// nvcc loses the `...` of a pack that it passes to the built-in. The host compiler makes a shuffle of this.
template <int... I, class V>
WEFT_DETAIL_INLINE auto shuffle_by_lanes(V a, V b) {
  constexpr int count = lane_count<V>;
  return Builtin<LaneOf<V>, sizeof(LaneOf<V>) * sizeof...(I)>{(I < count ? a[I % count] : b[I % count])...};
}
#define WEFT_DETAIL_SHUFFLE(a, b, ...) ::weft::detail::simd::raw::shuffle_by_lanes<__VA_ARGS__>(a, b)
#else
#define WEFT_DETAIL_SHUFFLE __builtin_shufflevector
#endif

/// Shuffles that give `Count` lanes. A class, so that its members share one pack of lane numbers.
template <int Count, class = std::make_integer_sequence<int, Count>>
struct Shuffles;

template <int Count, int... I>
struct Shuffles<Count, std::integer_sequence<int, I...>> {
  /// Lanes First, First + Step, ... of `a` followed by `b`.
  template <int First, int Step = 1, class V>
  WEFT_DETAIL_INLINE static auto pick(V a, V b) {
    return WEFT_DETAIL_SHUFFLE(a, b, (First + I * Step)...);
  }

  /// Swaps each lane with the one `Distance` away, which is a power of two.
  template <int Distance, class V>
  WEFT_DETAIL_INLINE static V exchange(V v) {
    return WEFT_DETAIL_SHUFFLE(v, v, (I ^ Distance)...);
  }

  /// Reverses the order of the first `Used` lanes.
  template <int Used, class V>
  WEFT_DETAIL_INLINE static V reverse(V v) {
    return WEFT_DETAIL_SHUFFLE(v, v, (I < Used ? Used - 1 - I : I)...);
  }

  /// Takes lanes from `a` and `b` in turn, starting at lane `First` of each.
  template <int First, class V>
  WEFT_DETAIL_INLINE static V interleave(V a, V b) {
    return WEFT_DETAIL_SHUFFLE(a, b, (First + I / 2 + I % 2 * Count)...);
  }

  /// Transposes the 2 by 2 matrices whose rows lie in `a` and `b`, and whose entries are runs of `Run` lanes.
  template <int Run, class V>
  WEFT_DETAIL_INLINE static void transpose(V& a, V& b) {
    const V top = WEFT_DETAIL_SHUFFLE(a, b, ((I & Run) == 0 ? I : Count + I - Run)...);
    b = WEFT_DETAIL_SHUFFLE(a, b, ((I & Run) == 0 ? I + Run : Count + I)...);
    a = top;
  }

  /// Within each four lanes, `a` gets the first two of both in turn, and `b` the last two.
  template <class V>
  WEFT_DETAIL_INLINE static void zip_quarters(V& a, V& b) {
    const V low = WEFT_DETAIL_SHUFFLE(a, b, (I / 4 * 4 + I % 4 / 2 + I % 2 * Count)...);
    b = WEFT_DETAIL_SHUFFLE(a, b, (I / 4 * 4 + 2 + I % 4 / 2 + I % 2 * Count)...);
    a = low;
  }
  /// Within each 16 bytes, moves the first `Keep` bytes of every `Every` to the front.
  template <int Keep, int Every, class V>
  WEFT_DETAIL_INLINE static V compact(V bytes) {
    return WEFT_DETAIL_SHUFFLE(bytes, bytes, (I / 16 * 16 + (I / Keep * Every + I % Keep) % 16)...);
  }

  /// Converts `Count` lanes of `v`, starting at lane `First`.
  template <class To, int First, class V>
  WEFT_DETAIL_INLINE static auto convert(V v) {
    // Unlike a conversion of half a register, this is one that GCC 12 keeps in one piece.
    const auto all = __builtin_convertvector(v, Builtin<To, sizeof(To) * lane_count<V>>);
    return WEFT_DETAIL_SHUFFLE(all, all, (First + I)...);
  }

  /// Converts the lanes of `a` followed by those of `b`.
  template <class To, class V>
  WEFT_DETAIL_INLINE static auto convert(V a, V b) {
    return __builtin_convertvector(WEFT_DETAIL_SHUFFLE(a, b, I...), Builtin<To, sizeof(To) * Count>);
  }

  template <class V>
  WEFT_DETAIL_INLINE static V splat(LaneOf<V> value) {
    return V{(static_cast<void>(I), value)...};
  }

  template <class V, int First = 0>
  WEFT_DETAIL_INLINE static V iota() {
    return V{static_cast<LaneOf<V>>(First + I)...};
  }
};

template <class V>
WEFT_DETAIL_INLINE auto low_half(V v) {
  return Shuffles<lane_count<V> / 2>::template pick<0>(v, v);
}

template <class V>
WEFT_DETAIL_INLINE auto high_half(V v) {
  return Shuffles<lane_count<V> / 2>::template pick<lane_count<V> / 2>(v, v);
}

template <class V>
WEFT_DETAIL_INLINE auto join(V low, V high) {
#if defined(__AVX2__) && !defined(__clang__)
  if constexpr (sizeof(V) == 16) {
    return Builtin<LaneOf<V>, 32>(_mm256_set_m128i(__m128i(high), __m128i(low)));
#if defined(__AVX512F__)
  } else if constexpr (sizeof(V) == 32) {
    return Builtin<LaneOf<V>, 64>(
        _mm512_maskz_inserti64x4(0xFF, _mm512_castsi256_si512(__m256i(low)), __m256i(high), 1));
#endif
  } else
#endif
    return Shuffles<2 * lane_count<V>>::template pick<0>(low, high);
}

/// `v` at the start of a vector of `Bytes` bytes. The rest is unspecified.
template <std::size_t Bytes, class V>
WEFT_DETAIL_INLINE Builtin<LaneOf<V>, Bytes> pad(V v) {
  if constexpr (sizeof(V) == Bytes) {
    return v;
#if defined(__AVX__)
  } else if constexpr (sizeof(V) == 16) {
    return pad<Bytes>(Builtin<LaneOf<V>, 32>(_mm256_castsi128_si256(__m128i(v))));
#endif
#if defined(__AVX512F__)
  } else if constexpr (sizeof(V) == 32) {
    return Builtin<LaneOf<V>, 64>(_mm512_castsi256_si512(__m256i(v)));
#endif
  } else {
    return pad<Bytes>(join(v, V{}));
  }
}

#if defined(__AVX2__)
/// Extends the first integers of `v` to fill 32 bytes.
template <class From, std::size_t ToBytes>
WEFT_DETAIL_INLINE __m256i extend(__m128i v) {
  constexpr bool sign = std::is_signed_v<From>;
  if constexpr (sizeof(From) == 4)
    return sign ? _mm256_cvtepi32_epi64(v) : _mm256_cvtepu32_epi64(v);
  else if constexpr (sizeof(From) == 2 && ToBytes == 8)
    return sign ? _mm256_cvtepi16_epi64(v) : _mm256_cvtepu16_epi64(v);
  else if constexpr (sizeof(From) == 2)
    return sign ? _mm256_cvtepi16_epi32(v) : _mm256_cvtepu16_epi32(v);
  else if constexpr (ToBytes == 8)
    return sign ? _mm256_cvtepi8_epi64(v) : _mm256_cvtepu8_epi64(v);
  else if constexpr (ToBytes == 4)
    return sign ? _mm256_cvtepi8_epi32(v) : _mm256_cvtepu8_epi32(v);
  else
    return sign ? _mm256_cvtepi8_epi16(v) : _mm256_cvtepu8_epi16(v);
}
#endif

#if defined(__AVX512BW__)
/// The same for 64 bytes. The masks are full: GCC 12 warns of an uninitialised variable in its unmasked intrinsics.
template <class From, std::size_t ToBytes>
WEFT_DETAIL_INLINE __m512i extend(__m256i v) {
  constexpr bool sign = std::is_signed_v<From>;
  [[maybe_unused]] const __m128i low = _mm256_castsi256_si128(v);
  if constexpr (sizeof(From) == 4)
    return sign ? _mm512_maskz_cvtepi32_epi64(0xFF, v) : _mm512_maskz_cvtepu32_epi64(0xFF, v);
  else if constexpr (sizeof(From) == 2 && ToBytes == 8)
    return sign ? _mm512_maskz_cvtepi16_epi64(0xFF, low) : _mm512_maskz_cvtepu16_epi64(0xFF, low);
  else if constexpr (sizeof(From) == 2)
    return sign ? _mm512_maskz_cvtepi16_epi32(0xFFFF, v) : _mm512_maskz_cvtepu16_epi32(0xFFFF, v);
  else if constexpr (ToBytes == 8)
    return sign ? _mm512_maskz_cvtepi8_epi64(0xFF, low) : _mm512_maskz_cvtepu8_epi64(0xFF, low);
  else if constexpr (ToBytes == 4)
    return sign ? _mm512_maskz_cvtepi8_epi32(0xFFFF, low) : _mm512_maskz_cvtepu8_epi32(0xFFFF, low);
  else
    return sign ? _mm512_maskz_cvtepi8_epi16(~0U, v) : _mm512_maskz_cvtepu8_epi16(~0U, v);
}
#endif

/// Converts to a wider type, and gives register number `Part` of the result. Either both types are integers, or
/// this is float or int32 to double.
template <class To, int Part, class V>
WEFT_DETAIL_INLINE Like<To, V> widen(V v) {
  using From = LaneOf<V>;
  using Result = Like<To, V>;
  constexpr int count = lane_count<Result>;
  [[maybe_unused]] constexpr int skip = Part * count * static_cast<int>(sizeof(From));
#if defined(__AVX512BW__)
  if constexpr (sizeof(V) == 64) {
    const __m256i source = Shuffles<4>::pick<skip / 8>(__m512i(v), __m512i(v));
    if constexpr (std::is_integral_v<To>)
      return Result(extend<From, sizeof(To)>(source));
    else if constexpr (std::is_integral_v<From>)
      return _mm512_maskz_cvtepi32_pd(0xFF, source);
    else
      return _mm512_maskz_cvtps_pd(0xFF, __m256(source));
  } else
#endif
#if defined(__AVX2__)
      if constexpr (sizeof(V) == 32) {
    __m128i source = _mm256_castsi256_si128(__m256i(v));
    if constexpr (skip == 16)
      source = _mm256_extracti128_si256(__m256i(v), 1);
    else if constexpr (skip > 0)
      source = _mm_srli_si128(source, skip);
    if constexpr (std::is_integral_v<To>)
      return Result(extend<From, sizeof(To)>(source));
    else if constexpr (std::is_integral_v<From>)
      return _mm256_cvtepi32_pd(source);
    else
      return _mm256_cvtps_pd(__m128(source));
  } else
#endif
      if constexpr (sizeof(To) == 2 * sizeof(From)) {
    return Shuffles<count>::template convert<To, Part * count>(v);
  } else {
    using Middle = std::conditional_t<std::is_signed_v<From>, Signed<2 * sizeof(From)>, Unsigned<2 * sizeof(From)>>;
    return widen<To, Part>(widen<Middle, 0>(v));
  }
}

/// Converts `a` and then `b` to a type half as wide. Integers wrap; a double must fit an integer that it becomes.
template <class To, class V>
WEFT_DETAIL_INLINE Like<To, V> narrow(V a, V b) {
  using Result = Like<To, V>;
#if defined(__AVX2__)
  if constexpr (sizeof(V) == 32 && sizeof(To) == 4 && std::is_integral_v<LaneOf<V>>) {
    return Result(_mm256_permute4x64_pd(__m256d(_mm256_shuffle_ps(__m256(a), __m256(b), 0x88)), 0xD8));
  } else
#endif
      if constexpr (std::is_integral_v<LaneOf<V>>) {
    return Shuffles<lane_count<Result>>::template pick<0, 2>(Result(a), Result(b));
  } else if constexpr (sizeof(V) == 64) {
    return join(__builtin_convertvector(a, Builtin<To, 32>), __builtin_convertvector(b, Builtin<To, 32>));
  } else {
    return Shuffles<lane_count<Result>>::template convert<To>(a, b);
  }
}

/// Likewise for one register, and from an integer to any narrower one. The lanes left over are unspecified.
template <class To, class V>
WEFT_DETAIL_INLINE Like<To, V> narrow(V v) {
  using From = LaneOf<V>;
#if defined(__AVX2__)
  if constexpr (sizeof(V) == 32 && std::is_same_v<From, double>) {
    return pad<32>(__builtin_convertvector(v, Builtin<To, 16>));
  } else if constexpr (sizeof(V) == 32 && sizeof(To) < 4) {
    using Piece = Builtin<Unsigned<16 * sizeof(To) / sizeof(From)>, 16>;
    const auto bytes = __m256i(Shuffles<32>::compact<sizeof(To), sizeof(From)>(Like<std::uint8_t, V>(v)));
    return Like<To, V>(pad<32>(Shuffles<lane_count<Piece>>::template interleave<0>(
        Piece(_mm256_castsi256_si128(bytes)), Piece(_mm256_extracti128_si256(bytes, 1)))));
  } else
#endif
      if constexpr (sizeof(From) == 2 * sizeof(To)) {
    return narrow<To>(v, v);
  } else {
    return narrow<To>(narrow<Unsigned<sizeof(From) / 2>>(v, v));
  }
}

/// Takes `yes` where the lane of `mask` is all ones, and `no` where it is zero.
template <class M, class V>
WEFT_DETAIL_INLINE V blend(M mask, V yes, V no) {
#if defined(__AVX__)
  if constexpr (sizeof(V) == 32 && sizeof(LaneOf<V>) == 4) {
    return V(_mm256_blendv_ps(__m256(no), __m256(yes), __m256(mask)));
  } else if constexpr (sizeof(V) == 32 && sizeof(LaneOf<V>) == 8) {
    return V(_mm256_blendv_pd(__m256d(no), __m256d(yes), __m256d(mask)));
  } else
#endif
    return V((mask & M(yes)) | (~mask & M(no)));
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::simd::raw
