// The exponential and logarithmic primitives.
#pragma once

#include <array>
#include <numbers>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/math/exponential.hpp"
#include "weft/simd/math/logarithm.hpp"

namespace weft::detail::prim {

struct Exp : OnFloats {
  static constexpr const char* name = "exp";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 18;
  static constexpr const char* hlo = "exponential($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::exp(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g * y; }
};

struct Exp2 : OnFloats {
  static constexpr const char* name = "exp2";
  static constexpr int cost = 17;
  static constexpr const char* hlo = "power(2, $0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::exp2(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g * (y * std::numbers::ln2); }
};

struct Expm1 : OnFloats {
  static constexpr const char* name = "expm1";
  static constexpr int cost = 24;
  static constexpr const char* hlo = "exponential-minus-one($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::expm1(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Exp>(x); }
};

struct Log : OnFloats {
  static constexpr const char* name = "log";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 26;
  static constexpr const char* hlo = "log($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::log(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / x; }
};

struct Log2 : OnFloats {
  static constexpr const char* name = "log2";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 23;
  static constexpr const char* hlo = "divide(log($0), 0.6931471805599453)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::log2(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / x * std::numbers::log2e; }
};

struct Log10 : OnFloats {
  static constexpr const char* name = "log10";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 27;
  static constexpr const char* hlo = "divide(log($0), 2.302585092994046)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::log10(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / x * std::numbers::log10e; }
};

struct Log1p : OnFloats {
  static constexpr const char* name = "log1p";
  static constexpr int cost = 40;
  static constexpr const char* hlo = "log-plus-one($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::log1p(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / (1 + x); }
};

/// The cotangent of b in a log(b). Where both are 0 it is 0, as it is all along a = 0.
constexpr auto derive_weighted_log(auto g, auto a, auto b) {
  const auto origin = call<LogicalAnd>(a == 0, b == 0);
  return g * singular_where(origin, a) / where(origin, 1, b);
}

/// a log(b)
struct Xlogy : OnFloats {
  static constexpr const char* name = "xlogy";
  static constexpr int cost = 31;
  static constexpr const char* hlo = "select(and(compare.EQ($0, 0), compare.EQ($1, $1)), 0, multiply($0, log($1)))";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::weighted_log(a, b, simd::log(b)); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b) {
    return std::array{g * call<Log>(b), derive_weighted_log(g, a, b)};
  }
};

/// a log(1 + b)
struct Xlog1py : OnFloats {
  static constexpr const char* name = "xlog1py";
  static constexpr int cost = 45;
  static constexpr const char* hlo =
      "select(and(compare.EQ($0, 0), compare.EQ($1, $1)), 0, multiply($0, log-plus-one($1)))";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::weighted_log(a, b, simd::log1p(b)); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b) {
    return std::array{g * call<Log1p>(b), derive_weighted_log(g, a, 1 + b)};
  }
};

}  // namespace weft::detail::prim
