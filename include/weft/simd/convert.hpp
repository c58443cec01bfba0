// Conversions between packs of any two element types, with the same result on every instruction set.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/base/config.hpp"
#include "weft/base/dtype.hpp"
#include "weft/simd/memory.hpp"
#include "weft/simd/pack.hpp"

namespace weft::detail::simd {

// Each step works on one register, and keeps the width of its lanes.
namespace raw {
inline namespace WEFT_DETAIL_ARCH {

/// Runs `Step::apply` on each part of `x`, and takes the bits as a pack of `To`.
template <class To, class Step, class P>
WEFT_DETAIL_INLINE auto each_part(P x) {
  using Result = typename P::template With<To>;
  if constexpr (P::parts == 1)
    return Result::of(Step::apply(x.template get<0>()));
  else
    return Result::of(Step::apply(x.template get<0>()), Step::apply(x.template get<1>()));
}

template <class T>
struct IsNonzero {
  template <class V>
  WEFT_DETAIL_INLINE static auto apply(V v) {
    if constexpr (std::is_class_v<T>)
      return (v & 0x7FFF) != 0;
    else
      return v != 0;
  }
};

/// Turns a mask into the bits of 1 or 0 in `T`.
template <class T>
struct OneOrZero {
  template <class V>
  WEFT_DETAIL_INLINE static V apply(V mask) {
    constexpr auto one = __builtin_bit_cast(LaneOf<V>, T(1));
    return mask & one;
  }
};

/// Clears the low `Bits` bits, and sets the next one if any of them was set. Unlike rounding to nearest, this leaves
/// a later rounding to at least two bits fewer with the result that it would have had alone.
template <int Bits>
struct RoundToOdd {
  template <class V>
  WEFT_DETAIL_INLINE static V apply(V v) {
    using U = Unsigned<sizeof(LaneOf<V>)>;
    constexpr U low = (U{1} << Bits) - 1;
    const auto bits = Like<U, V>(v);
    return V((bits | ((bits & low) + low)) & ~low);
  }
};

/// Rounds to odd those integers that the floating type of their width may not hold exactly.
struct FitSignificand {
  template <class V>
  WEFT_DETAIL_INLINE static V apply(V v) {
    using T = LaneOf<V>;
    constexpr int digits = sizeof(T) == 4 ? 24 : 53;
    constexpr T limit = T{1} << digits;
    auto large = v > limit;
    if constexpr (std::is_signed_v<T>) large |= v < -limit;
    return blend(large, RoundToOdd<8 * sizeof(T) - digits>::apply(v), v);
  }
};

struct IntegerToFloating {
  template <class V>
  WEFT_DETAIL_INLINE static auto apply(V v) {
    using Result = Like<std::conditional_t<sizeof(LaneOf<V>) == 4, float, double>, V>;
#if defined(__SSE2__) && !defined(__AVX512DQ__)
    if constexpr (sizeof(LaneOf<V>) == 8) {
      // There is no such instruction. Each half goes into the significand of a power of two, which is then taken
      // away exactly, so only the last addition rounds.
      constexpr bool sign = std::is_signed_v<LaneOf<V>>;
      const auto bits = Like<std::uint64_t, V>(v);
      const auto low = Result((bits & 0xFFFFFFFFU) | 0x4330000000000000U);
      const auto high = Result((bits >> 32U) ^ (sign ? 0x4530000080000000U : 0x4530000000000000U));
      return (high - (0x1p84 + (sign ? 0x1p63 : 0) + 0x1p52)) + low;
    } else
#endif
      return __builtin_convertvector(v, Result);
  }
};

/// Truncates to the integer type `T` of the same width. Values out of range saturate, and NaN gives 0.
template <class T>
struct Truncate {
  template <class V>
  WEFT_DETAIL_INLINE static auto apply(V v) {
    using Result = Like<T, V>;
    constexpr T least = std::numeric_limits<T>::min();
    constexpr T most = std::numeric_limits<T>::max();
    constexpr auto floor = static_cast<LaneOf<V>>(least);
    constexpr auto ceiling = static_cast<LaneOf<V>>((most >> 1U) + 1) * 2;
    const auto above = Result(v >= ceiling);
    const auto inside = Result(v > floor) & ~above;
    return __builtin_convertvector(V(Result(v) & inside), Result) | (above & most) | (Result(v <= floor) & least);
  }
};

/// Clamps to the range of the narrower integer type `T`, and turns NaN into 0.
template <class T>
struct ClampTo {
  template <class V>
  WEFT_DETAIL_INLINE static V apply(V v) {
    using All = Shuffles<lane_count<V>>;
    const V least = All::template splat<V>(std::numeric_limits<T>::min());
    const V most = All::template splat<V>(std::numeric_limits<T>::max());
    if constexpr (std::is_signed_v<T>) v = v == v ? v : V{};  // NOLINT(misc-redundant-expression)
    v = v > least ? v : least;
    return v < most ? v : most;
  }
};

/// For floats that are known to fit.
struct FloatToInt32 {
  template <class V>
  WEFT_DETAIL_INLINE static auto apply(V v) {
    return __builtin_convertvector(v, Like<std::int32_t, V>);
  }
};

/// Takes the bits of a half or bfloat16, in 32-bit lanes, to those of a float. `base/half.hpp` has the scalar forms
/// of this step and the next.
template <class T>
struct Decode {
  template <class V>
  WEFT_DETAIL_INLINE static V apply(V bits) {
    if constexpr (std::is_same_v<T, bfloat16>) {
      return bits << 16U;
    } else {
      const V rest = (bits & 0x7FFFU) << 13U;
      const V special = V(Like<std::int32_t, V>(rest) >= 0x0F800000) & 0x7F800000U;
      const auto small = __builtin_convertvector(Like<std::int32_t, V>(bits & 0x3FFU), Like<float, V>) * 0x1p-24F;
      const V magnitude = blend(Like<std::int32_t, V>(rest) < 0x00800000, V(small), rest + 0x38000000U);
      return (bits & 0x8000U) << 16U | magnitude | special;
    }
  }
};

/// Rounds floats to the bits of a half or bfloat16, in 32-bit lanes.
template <class T>
struct Encode {
  template <class V>
  WEFT_DETAIL_INLINE static auto apply(V v) {
    using Bits = Like<std::uint32_t, V>;
    const auto all = Bits(v);
    const Bits magnitude = all & 0x7FFFFFFFU;
    const auto is_nan = Like<std::int32_t, V>(magnitude) > 0x7F800000;
    if constexpr (std::is_same_v<T, bfloat16>) {
      return blend(is_nan, all | 0x400000U, all + 0x7FFFU + ((all >> 16U) & 1U)) >> 16U;
    } else {
      const Bits normal = (magnitude - 0x38000000U + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
      const Bits subnormal = Bits(V(magnitude) + 0.5F) - 0x3F000000U;
      const Bits special = (Bits(is_nan) & 0x200U) | 0x7C00U;
      return blend(V(magnitude) < 0x1p16F, blend(V(magnitude) < 0x1p-14F, subnormal, normal), special) |
             ((all >> 16U) & 0x8000U);
    }
  }
};

#if defined(__F16C__)
WEFT_DETAIL_INLINE Builtin<float, 32> from_halves(Builtin<std::uint16_t, 16> bits) {
  return _mm256_cvtph_ps(__m128i(bits));
}
WEFT_DETAIL_INLINE Words<16> to_halves(Builtin<float, 32> v) {
  return Words<16>(_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT));
}
#endif
#if defined(__AVX512F__)
// The unmasked forms draw a false warning from GCC 12.
WEFT_DETAIL_INLINE Builtin<float, 64> from_halves(Builtin<std::uint16_t, 32> bits) {
  return _mm512_maskz_cvtph_ps(0xFFFF, __m256i(bits));
}
WEFT_DETAIL_INLINE Words<32> to_halves(Builtin<float, 64> v) {
  return Words<32>(_mm512_maskz_cvtps_ph(0xFFFF, v, _MM_FROUND_TO_NEAREST_INT));
}
#endif

}  // namespace WEFT_DETAIL_ARCH
}  // namespace raw

/// From half or bfloat16 to float.
template <class From, int N, class Arch>
WEFT_DETAIL_INLINE Pack<float, N, Arch> decode_floats(Pack<From, N, Arch> x) {
#if defined(__F16C__)
  if constexpr (std::is_same_v<From, half> && register_bytes<Arch> >= 32) {
    using Result = Pack<float, N, Arch>;
    const auto bits = x.template get<0>();
    if constexpr (Result::parts == 1)
      return Result::of(raw::from_halves(raw::low_half(bits)));
    else
      return Result::of(raw::from_halves(raw::low_half(bits)), raw::from_halves(raw::high_half(bits)));
  } else
#endif
    return raw::each_part<float, raw::Decode<From>>(resize_lanes<Pack<std::uint32_t, N, Arch>>(x));
}

/// From float to half or bfloat16.
template <class To, int N, class Arch>
WEFT_DETAIL_INLINE Pack<To, N, Arch> encode_floats(Pack<float, N, Arch> x) {
  using Result = Pack<To, N, Arch>;
#if defined(__F16C__)
  if constexpr (std::is_same_v<To, half> && register_bytes<Arch> >= 32) {
    const auto low = raw::to_halves(x.template get<0>());
    if constexpr (Pack<float, N, Arch>::parts == 1)
      return Result::of(raw::pad<sizeof(Result)>(low));
    else
      return Result::of(raw::join(low, raw::to_halves(x.template get<1>())));
  } else
#endif
    return resize_lanes<Result>(raw::each_part<std::uint32_t, raw::Encode<To>>(x));
}

/// Converts as NumPy's `astype` does: integers wrap, whatever is not zero is true, and a floating result is rounded
/// once, to nearest. Where NumPy leaves it open, XLA is followed: floating to integer saturates, and NaN gives 0.
template <class To, class From, int N, class Arch>
WEFT_DETAIL_INLINE Pack<To, N, Arch> convert(Pack<From, N, Arch> x) {
  using Result = Pack<To, N, Arch>;
  using raw::each_part;
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (std::is_same_v<To, bool>) {
    return resize_lanes<Result>(each_part<Signed<sizeof(From)>, raw::IsNonzero<From>>(x));
  } else if constexpr (std::is_same_v<From, bool>) {
    return each_part<To, raw::OneOrZero<To>>(mask_for<Result>(x));
  } else if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    return resize_lanes<Result>(x);
  } else if constexpr (N == register_bytes<Arch>) {
    // The way leads through float, and this many floats do not fit in a pack.
    From from[static_cast<unsigned>(N)];
    To to[static_cast<unsigned>(N)];
    store(from, x);
    for (int lane = 0; lane < N; lane += N / 2)
      store(to + lane, convert<To>(load<Pack<From, N / 2, Arch>>(from + lane)));
    return load<Result>(to);
  } else if constexpr (std::is_class_v<From>) {
    return convert<To>(decode_floats(x));
  } else if constexpr (std::is_class_v<To>) {
    // On the way to float, nothing may round to nearest. The 13 bits left of a double fit even a subnormal float,
    // wherever the result is not zero.
    if constexpr (std::is_same_v<From, double>) {
      return encode_floats<To>(convert<float>(each_part<double, raw::RoundToOdd<40>>(x)));
    } else if constexpr (std::is_same_v<From, float> || sizeof(From) < 4) {
      return encode_floats<To>(convert<float>(x));
    } else {
      using Exact = std::conditional_t<sizeof(From) == 4, float, double>;
      return convert<To>(convert<Exact>(each_part<From, raw::FitSignificand>(x)));
    }
  } else if constexpr (std::is_integral_v<From>) {
    if constexpr (sizeof(From) == sizeof(To))
      return each_part<To, raw::IntegerToFloating>(x);
    else if constexpr (sizeof(From) < 4)
      return convert<To>(convert<std::int32_t>(x));
    else if constexpr (sizeof(From) == 8)
      return convert<To>(convert<double>(each_part<From, raw::FitSignificand>(x)));
    else if constexpr (std::is_signed_v<From>)
      return resize_lanes<Result>(x);
    else
      return convert<To>(convert<std::uint64_t>(x));
  } else if constexpr (std::is_floating_point_v<To>) {
    return resize_lanes<Result>(x);
  } else if constexpr (sizeof(To) == sizeof(From)) {
    return each_part<To, raw::Truncate<To>>(x);
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return convert<To>(convert<double>(x));
  } else {
    const auto clamped = each_part<From, raw::ClampTo<To>>(x);
    if constexpr (sizeof(To) == 4)
      return resize_lanes<Result>(clamped);
    else if constexpr (sizeof(From) == 8)
      return convert<To>(resize_lanes<Pack<std::int32_t, N, Arch>>(clamped));
    else
      return convert<To>(each_part<std::int32_t, raw::FloatToInt32>(clamped));
  }
}

}  // namespace weft::detail::simd
