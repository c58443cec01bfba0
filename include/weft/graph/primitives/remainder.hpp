// The primitives for the floored quotient and the two remainders.
#pragma once

#include <array>

#include "weft/graph/primitives/rounding.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/math/remainder.hpp"

namespace weft::detail::prim {

struct FloorDiv {
  static constexpr const char* name = "floor_div";
  static constexpr int cost = 45;
  static constexpr bool piecewise_constant = true;
  static constexpr const char* hlo =
      "$2 = remainder($0, $1); $2 = subtract(round-nearest-even(divide(subtract($0, $2), $1)), "
      "select(or(and(compare.LT($2, 0), compare.GT($1, 0)), and(compare.GT($2, 0), compare.LT($1, 0))), 1, 0)); "
      "select(compare.EQ($1, 0), divide($0, $1), select(compare.EQ($2, 0), multiply(0, divide($0, $1)), $2))";
  static constexpr const char* hlo_integer =
      "select(compare.EQ($1, 0), 0, subtract(divide($0, $1), select(or(and(compare.LT(remainder($0, $1), 0), "
      "compare.GT($1, 0)), and(compare.GT(remainder($0, $1), 0), compare.LT($1, 0))), 1, 0)))";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::floor_div(a, b); }
};

/// The remainder with the sign of b.
struct Mod {
  static constexpr const char* name = "mod";
  static constexpr int cost = 32;
  static constexpr const char* hlo =
      "$2 = remainder($0, $1); select(compare.EQ($2, 0), multiply(0, sign($1)), "
      "select(compare.EQ(sign($2), sign($1)), $2, add($2, $1)))";
  static constexpr const char* hlo_integer =
      "select(compare.EQ($1, 0), 0, select(or(and(compare.LT(remainder($0, $1), 0), compare.GT($1, 0)), "
      "and(compare.GT(remainder($0, $1), 0), compare.LT($1, 0))), add(remainder($0, $1), $1), remainder($0, $1)))";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::mod(a, b); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b) {
    return std::array{g, -(g * call<FloorDiv>(a, b))};
  }
};

/// The remainder with the sign of a.
struct Fmod {
  static constexpr const char* name = "fmod";
  static constexpr int cost = 22;
  static constexpr const char* hlo = "remainder($0, $1)";
  static constexpr const char* hlo_integer = "select(compare.EQ($1, 0), 0, remainder($0, $1))";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::fmod(a, b); }
  static constexpr auto derivative(auto g, auto y, auto a, auto b) {
    return std::array{g, -(g * call<Rint>((a - y) / b))};
  }
};

}  // namespace weft::detail::prim
