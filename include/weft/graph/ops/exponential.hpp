// The exponential and logarithmic primitives.
#pragma once

#include <array>
#include <numbers>

#include "weft/graph/ops/arithmetic.hpp"
#include "weft/graph/ops/comparison.hpp"
#include "weft/graph/ops/traits.hpp"
#include "weft/simd/exponential.hpp"
#include "weft/simd/logarithm.hpp"

namespace weft::detail::prim {

struct Exp : OnFloats {
  static constexpr const char* name = "exp";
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
  static constexpr int cost = 26;
  static constexpr const char* hlo = "log($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::log(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / x; }
};

struct Log2 : OnFloats {
  static constexpr const char* name = "log2";
  static constexpr int cost = 23;
  static constexpr const char* hlo = "divide(log($0), 0.6931471805599453)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::log2(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / x * std::numbers::log2e; }
};

struct Log10 : OnFloats {
  static constexpr const char* name = "log10";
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

/// a log(b). Where a is 0 and b is not positive, both derivatives are 0.
struct Xlogy : OnFloats {
  static constexpr const char* name = "xlogy";
  static constexpr int cost = 31;
  static constexpr const char* hlo = "select(and(compare.EQ($0, 0), compare.EQ($1, $1)), 0, multiply($0, log($1)))";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::weighted_log(a, b, simd::log(b)); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b) {
    const auto safe = where(a == 0, where(b <= 0, 1, b), b);
    return std::array{g * call<Log>(safe), g * a / safe};
  }
};

/// a log(1 + b). Where a is 0 and b is at most -1, both derivatives are 0.
struct Xlog1py : OnFloats {
  static constexpr const char* name = "xlog1py";
  static constexpr int cost = 45;
  static constexpr const char* hlo =
      "select(and(compare.EQ($0, 0), compare.EQ($1, $1)), 0, multiply($0, log-plus-one($1)))";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::weighted_log(a, b, simd::log1p(b)); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b) {
    const auto safe = where(a == 0, where(b <= -1, 0, b), b);
    return std::array{g * call<Log1p>(safe), g * a / (1 + safe)};
  }
};

}  // namespace weft::detail::prim
