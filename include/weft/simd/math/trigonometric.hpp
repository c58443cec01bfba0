// The circular functions and their inverses.
#pragma once

#include <concepts>
#include <cstddef>
#include <numbers>

#include "weft/base/config.hpp"
#include "weft/simd/math/approximation.hpp"
#include "weft/simd/math/coefficients.hpp"

namespace weft::detail::simd {

/// An angle as quarter turns, counted in the low bits of `turns`, plus a remainder of at most pi / 4.
template <std::floating_point T, class A>
struct Angle {
  /// Beyond this the parts of pi / 2 are too few, and the C library takes over.
  static constexpr T reach = has_fma<A> ? fitted::by_type<T>(0x1p17F, 0x1p30) : fitted::by_type<T>(0x1p13F, 0x1p20);

  Batch<T, A> turns;
  Batch<T, A> rest;

  [[nodiscard]] WEFT_DETAIL_INLINE Batch<T, A> by_parity(Batch<T, A> even, Batch<T, A> odd) const {
    const auto parity = simd::signed_bits_of(simd::from_builtin<T, A>(simd::bits_of(turns) << (lane_bits<T> - 1)));
    if constexpr (prints<A>) {
      return A::select(parity < 0, odd, even);
    } else {
      return simd::from_builtin<T, A>(parity < 0 ? simd::to_builtin<T>(odd) : simd::to_builtin<T>(even));
    }
  }
};

/// Cody and Waite's reduction. Without FMA it takes more steps, so what each rounds away is added back.
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Angle<T, A> angle_of(Batch<T, A> x) {
  constexpr auto parts = [] {
    if constexpr (has_fma<A>) {
      return fitted::half_pi<T>;
    } else {
      return fitted::half_pi_unfused<T>;
    }
  }();
  const auto turns = simd::fma(x, 2 * std::numbers::inv_pi_v<T>, integer_shift<T>);
  const auto k = turns - integer_shift<T>;
  auto rest = simd::fnma(k, parts[0], x);
  Batch<T, A> lost(T{0});
#pragma GCC unroll 4
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const auto next = simd::fnma(k, parts[i], rest);
    if constexpr (!has_fma<A>) lost += simd::fnma(k, parts[i], rest - next);
    rest = next;
  }
  return {turns, has_fma<A> ? rest : rest + lost};
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> sine_of(Angle<T, A> angle) {
  const auto size = angle.by_parity(simd::odd_polynomial(angle.rest, fitted::sin<T>),
                                    simd::even_polynomial(angle.rest, fitted::cos<T>));
  return simd::flip_sign(size, simd::from_builtin<T, A>(simd::bits_of(angle.turns) << (lane_bits<T> - 2)));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> redo_large_angles(Batch<T, A> x, Batch<T, A> result, auto scalar) {
  const auto large = simd::abs(x) > Angle<T, A>::reach;
  if (simd::in_any_lane(large)) [[unlikely]]
    return simd::redo_lanes(large, result, scalar, x);
  return result;
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> sin(Batch<T, A> x) {
  const auto result = simd::flip_sign(simd::sine_of(simd::angle_of(simd::abs(x))), x);
  return simd::redo_large_angles(x, result, ScalarSin{});
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> cos(Batch<T, A> x) {
  auto angle = simd::angle_of(simd::abs(x));
  angle.turns += T{1};
  return simd::redo_large_angles(x, simd::sine_of(angle), ScalarCos{});
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> tan(Batch<T, A> x) {
  const auto angle = simd::angle_of(simd::abs(x));
  const auto adjacent = simd::even_polynomial(angle.rest, fitted::cot<T>);
  const auto ratio =
      simd::divide(angle.by_parity(angle.rest, simd::negative(adjacent)), angle.by_parity(adjacent, angle.rest));
  return simd::redo_large_angles(x, simd::flip_sign(ratio, x), ScalarTan{});
}

/// Quarters * pi / 2 - angle
template <int Quarters, std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> complement(Batch<T, A> angle) {
  return (Quarters * fitted::half_pi<T>[0] - angle) + Quarters * fitted::half_pi<T>[1];
}

/// arcsin(size) up to a size of 1/2. Beyond that, where arcsin grows too steep for a polynomial, arccos(size).
template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> arcsin_or_arccos(Batch<T, A> size) {
  const auto steep = size > T{0.5};
  const auto square = simd::choose(steep, simd::fnma(size, T{0.5}, T{0.5}), size * size);
  const auto sine = simd::choose(steep, simd::sqrt(square), size);
  const auto angle = simd::fma(sine * square, simd::polynomial(square, fitted::arcsin<T>), sine);
  return simd::choose(steep, angle + angle, angle);
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> arcsin(Batch<T, A> x) {
  const auto size = simd::abs(x);
  const auto angle = simd::arcsin_or_arccos(size);
  return simd::copysign(simd::choose(size > T{0.5}, simd::complement<1>(angle), angle), x);
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> arccos(Batch<T, A> x) {
  const auto angle = simd::arcsin_or_arccos(simd::abs(x));
  const auto outer = simd::choose(x < T{0}, simd::complement<2>(angle), angle);
  return simd::choose(simd::abs(x) > T{0.5}, outer, simd::complement<1>(simd::copysign(angle, x)));
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> arctan(Batch<T, A> x) {
  const auto size = simd::abs(x);
  const auto steep = size > T{1};
  const auto angle = simd::odd_polynomial(simd::choose(steep, simd::divide(T{1}, size), size), fitted::arctan<T>);
  return simd::copysign(simd::choose(steep, simd::complement<1>(angle), angle), x);
}

template <std::floating_point T, class A>
WEFT_DETAIL_INLINE Batch<T, A> arctan2(Batch<T, A> y, Batch<T, A> x) {
  const auto rise = simd::abs(y);
  const auto run = simd::abs(x);
  const auto steep = rise > run;
  auto slope = simd::divide(simd::choose(steep, run, rise), simd::choose(steep, rise, run));
  slope = simd::choose(rise == run, simd::choose(rise == T{0}, T{0}, T{1}), slope);  // Two zeros or two infinities.
  auto angle = simd::odd_polynomial(slope, fitted::arctan<T>);
  const auto left = simd::signbit(x);
  angle = simd::choose(steep, simd::complement<1>(simd::flip_sign(angle, x)),
                       simd::choose(left, simd::complement<2>(angle), angle));
  return simd::copysign(angle, y);
}

}  // namespace weft::detail::simd
