// The error function, the normal distribution function and the logarithm of the gamma function.
#pragma once

#include <numbers>

#include "weft/graph/primitives/exponential.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/math/special.hpp"

// HLO has no erfc, and 1 - erf loses the tail. From 2 on, this takes the even part of Laplace's continued fraction.
// It leaves erfc($0) in $1.
// clang-format off
#define WEFT_DETAIL_TERM(whole, part) "$2 = subtract(add($1, " #whole "), divide(" #part ", $2)); "
#define WEFT_DETAIL_ERFC \
  "$1 = multiply(2, multiply($0, $0)); $2 = add($1, 97); " \
  WEFT_DETAIL_TERM(93, 2256) WEFT_DETAIL_TERM(89, 2070) WEFT_DETAIL_TERM(85, 1892) WEFT_DETAIL_TERM(81, 1722) \
  WEFT_DETAIL_TERM(77, 1560) WEFT_DETAIL_TERM(73, 1406) WEFT_DETAIL_TERM(69, 1260) WEFT_DETAIL_TERM(65, 1122) \
  WEFT_DETAIL_TERM(61, 992) WEFT_DETAIL_TERM(57, 870) WEFT_DETAIL_TERM(53, 756) WEFT_DETAIL_TERM(49, 650) \
  WEFT_DETAIL_TERM(45, 552) WEFT_DETAIL_TERM(41, 462) WEFT_DETAIL_TERM(37, 380) WEFT_DETAIL_TERM(33, 306) \
  WEFT_DETAIL_TERM(29, 240) WEFT_DETAIL_TERM(25, 182) WEFT_DETAIL_TERM(21, 132) WEFT_DETAIL_TERM(17, 90) \
  WEFT_DETAIL_TERM(13, 56) WEFT_DETAIL_TERM(9, 30) WEFT_DETAIL_TERM(5, 12) WEFT_DETAIL_TERM(1, 2) \
  "$1 = multiply(exponential(multiply(-0.5, $1)), divide(multiply(1.1283791670955126, $0), $2)); " \
  "$1 = select(and(compare.GT($0, 2), compare.LT($0, 30)), $1, subtract(1, erf($0))); "
// clang-format on

namespace weft::detail::prim {

struct Erf : OnFloats {
  static constexpr const char* name = "erf";
  static constexpr int cost = 40;
  static constexpr const char* hlo = "erf($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::erf(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) {
    return g * (2 * std::numbers::inv_sqrtpi * call<Exp>(-(x * x)));
  }
};

struct Erfc : OnFloats {
  static constexpr const char* name = "erfc";
  static constexpr int cost = 70;
  static constexpr const char* hlo = WEFT_DETAIL_ERFC "$1";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::erfc(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) {
    return g * (-2 * std::numbers::inv_sqrtpi * call<Exp>(-(x * x)));
  }
};

struct Ndtr : OnFloats {
  static constexpr const char* name = "ndtr";
  static constexpr int cost = 42;
  static constexpr const char* hlo = "$0 = multiply($0, -0.7071067811865476); " WEFT_DETAIL_ERFC "multiply(0.5, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::ndtr(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) {
    return g * (std::numbers::inv_sqrtpi / std::numbers::sqrt2 * call<Exp>(-0.5 * x * x));
  }
};

// HLO has none of the gamma functions. Those before Lgamma exist only as its first three derivatives.

struct Tetragamma : OnFloats {
  static constexpr const char* name = "tetragamma";
  static constexpr int cost = 120;
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::polygamma<2>(x); }
};

struct Trigamma : OnFloats {
  static constexpr const char* name = "trigamma";
  static constexpr int cost = 110;
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::polygamma<1>(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Tetragamma>(x); }
};

struct Digamma : OnFloats {
  static constexpr const char* name = "digamma";
  static constexpr int cost = 120;
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::polygamma<0>(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Trigamma>(x); }
};

struct Lgamma : OnFloats {
  static constexpr const char* name = "lgamma";
  static constexpr int cost = 130;
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::lgamma(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Digamma>(x); }
};

}  // namespace weft::detail::prim

#undef WEFT_DETAIL_TERM
#undef WEFT_DETAIL_ERFC
