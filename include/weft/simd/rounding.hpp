// Rounding to integers, signs and neighbouring floats. Zeros keep their sign, as in C.
#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/base/config.hpp"
#include "weft/simd/math/approximation.hpp"

namespace weft::detail::simd {

/// Elsewhere xsimd rounds through integers, which loses the sign of zero.
template <class Arch>
inline constexpr bool has_rounding =
    prints<Arch> || std::is_base_of_v<xsimd::sse4_1, Arch> || register_bytes<Arch> > 16;

/// In the order in which x86 numbers them.
enum class Towards : std::uint8_t { nearest, below, above, zero };

template <Towards Direction, std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> round_in_hardware(Batch<T, A> x) {
  if constexpr (prints<A>) {
    constexpr const char* names[]{"rint", "floor", "ceil", "trunc"};
    return A::call(names[static_cast<int>(Direction)], x);
  } else {
#if defined(__AVX512F__)
    constexpr int mode = static_cast<int>(Direction) | _MM_FROUND_NO_EXC;
    if constexpr (sizeof(x) == 64 && sizeof(T) == 4) return _mm512_maskz_roundscale_ps(0xFFFF, x, mode);
    if constexpr (sizeof(x) == 64 && sizeof(T) == 8) return _mm512_maskz_roundscale_pd(0xFF, x, mode);
#endif
    if constexpr (Direction == Towards::nearest) return xsimd::nearbyint(x);
    if constexpr (Direction == Towards::below) return xsimd::floor(x);
    if constexpr (Direction == Towards::above) return xsimd::ceil(x);
    if constexpr (Direction == Towards::zero) return xsimd::trunc(x);
  }
}

/// Halves go to the even neighbour.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> rint(Batch<T, A> x) {
  if constexpr (std::integral<T>) {
    return x;
  } else if constexpr (has_rounding<A>) {
    return simd::round_in_hardware<Towards::nearest>(x);
  } else {
    constexpr T all_integers = two_to<T, fraction_bits<T>>;
    const auto size = simd::abs(x);
    return simd::copysign(simd::choose(size < all_integers, (size + all_integers) - all_integers, size), x);
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> floor(Batch<T, A> x) {
  if constexpr (std::integral<T>) {
    return x;
  } else if constexpr (has_rounding<A>) {
    return simd::round_in_hardware<Towards::below>(x);
  } else {
    const auto nearest = simd::rint(x);
    return simd::choose(x < nearest, nearest - T{1}, nearest);
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> ceil(Batch<T, A> x) {
  if constexpr (std::floating_point<T> && has_rounding<A>) {
    return simd::round_in_hardware<Towards::above>(x);
  } else {
    return simd::negative(simd::floor(simd::negative(x)));
  }
}

template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> trunc(Batch<T, A> x) {
  if constexpr (std::integral<T>) {
    return x;
  } else if constexpr (has_rounding<A>) {
    return simd::round_in_hardware<Towards::zero>(x);
  } else {
    return simd::copysign(simd::floor(simd::abs(x)), x);
  }
}

/// -1, 0 or 1, and NaN for NaN. Either zero gives +0, as in NumPy.
template <class T, class A>
WEFT_DETAIL_INLINE Batch<T, A> sign(Batch<T, A> x) {
  if constexpr (std::floating_point<T>) {
    return simd::choose(simd::abs(x) > T{0}, simd::copysign(Batch<T, A>(T{1}), x), simd::abs(x));
  } else if constexpr (std::is_signed_v<T>) {
    return simd::clamp(x, T{-1}, T{1});
  } else {
    return simd::at_most(x, T{1});
  }
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> nextafter(Batch<T, A> from, Batch<T, A> to) {
  const auto outward = simd::from_builtin<T, A>(simd::bits_of(from) + 1);
  const auto inward = simd::from_builtin<T, A>(simd::bits_of(from) - 1);
  const auto smallest = simd::copysign(Batch<T, A>(std::numeric_limits<T>::denorm_min()), to);
  const auto step = simd::choose(simd::abs(from) < simd::flip_sign(to, from), outward, inward);
  const auto next = simd::choose(from == to, to, simd::choose(from == T{0}, smallest, step));
  return simd::choose(simd::isnan(from) | simd::isnan(to), not_a_number<T>, next);
}

}  // namespace weft::detail::simd
