// The primitives for powers, the cube root and the hypotenuse.
#pragma once

#include <array>
#include <concepts>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/primitives/exponential.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/math/power.hpp"

namespace weft::detail::prim {

struct Pow {
  static constexpr const char* name = "pow";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 110;
  static constexpr const char* hlo = "power($0, $1)";
  // XLA reads only six bits of an integer exponent, so this takes them six at a time.
#define WEFT_DETAIL_STEP \
  "$3 = shift-right-logical($3, 6); $2 = power(power($2, 8), 8); $4 = multiply($4, power($2, and($3, 63))); "
#define WEFT_DETAIL_STEPS WEFT_DETAIL_STEP WEFT_DETAIL_STEP WEFT_DETAIL_STEP WEFT_DETAIL_STEP WEFT_DETAIL_STEP
  static constexpr const char* hlo_integer =
      "$2 = $0; $3 = $1; $4 = power($0, and($1, 63)); " WEFT_DETAIL_STEPS WEFT_DETAIL_STEPS
      "select(compare.LT($1, 0), power($0, $1), $4)";
#undef WEFT_DETAIL_STEP
#undef WEFT_DETAIL_STEPS
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::pow(a, b); }
  static constexpr auto derivative(auto g, auto y, auto a, auto b) {
    // a^0 is constant in a, and 0^b in b. Up to b = 1, the mixed derivative at a = 0 is not finite.
    const auto at_zero = a == 0;
    const auto rough = call<LogicalAnd>(at_zero, real_part(b) <= 1);
    const auto lowered = singular_where(rough, b) - cast(call<LogicalOr>(a != 0, b != 0), b.dtype());
    const auto base = singular_where(rough, a) + cast(at_zero, a.dtype());
    return std::array{g * (b * call<Pow>(a, lowered)), g * (y * call<Log>(base))};
  }

  /// A small constant exponent becomes products.
  template <std::same_as<Value> V>  // so that only its users pay for the ops that it calls
  static constexpr bool expand(V base, V exponent, V& result) {
    const Node given = exponent.node();
    if (given.kind != Kind::constant || given.shape.rank != 0) return false;
    for (int n = is_floating(given.dtype) ? simd::least_small_exponent : 1; n <= simd::greatest_small_exponent; ++n) {
      if (n == 0 || given.value() != number_as(given.dtype, n)) continue;
      const V factor = n < 0 ? 1 / widen(base) : widen(base);
      result = n == 1 || n == -1 ? factor : call<Square>(factor);
      result = n == 3 ? result * factor : n == 4 ? call<Square>(result) : result;
      return true;
    }
    return false;
  }
};

struct Cbrt : OnFloats {
  static constexpr const char* name = "cbrt";
  static constexpr int cost = 55;
  static constexpr const char* hlo = "cbrt($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::cbrt(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g / (3 * y * y); }
};

/// What the slopes of a Euclidean length are divided by. At the origin they are 0, as for abs, and have no derivative.
constexpr auto length_as_divisor(auto length) {
  const auto origin = length == 0;
  return singular_where(origin, length + cast(origin, length.dtype()));
}

struct Hypot : OnFloats {
  static constexpr const char* name = "hypot";
  static constexpr int cost = 28;
  static constexpr const char* hlo =
      "select(or(compare.EQ(abs($0), inf), compare.EQ(abs($1), inf)), inf, select(compare.EQ(add(abs($0), abs($1)), "
      "0), 0, multiply(maximum(abs($0), abs($1)), sqrt(add(power(divide($0, maximum(abs($0), abs($1))), 2), "
      "power(divide($1, maximum(abs($0), abs($1))), 2))))))";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::hypot(a, b); }
  static constexpr auto derivative(auto g, auto y, auto a, auto b) {
    const auto length = length_as_divisor(y);
    return std::array{g * (a / length), g * (b / length)};
  }
};

}  // namespace weft::detail::prim
