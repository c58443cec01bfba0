// The error function, the normal distribution function and the logarithm of the gamma function.
#pragma once

#include <numbers>

#include "weft/graph/ops/exponential.hpp"
#include "weft/graph/ops/traits.hpp"
#include "weft/simd/special.hpp"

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
  // HLO has no erfc, so this spelling loses the far tail.
  static constexpr const char* hlo = "subtract(1, erf($0))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::erfc(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) {
    return g * (-2 * std::numbers::inv_sqrtpi * call<Exp>(-(x * x)));
  }
};

struct Ndtr : OnFloats {
  static constexpr const char* name = "ndtr";
  static constexpr int cost = 42;
  static constexpr const char* hlo = "multiply(0.5, add(1, erf(multiply($0, 0.7071067811865476))))";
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
