// The hyperbolic primitives and their inverses.
#pragma once

#include "weft/graph/primitives/power.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/math/hyperbolic.hpp"

namespace weft::detail::prim {

struct Tanh : OnFloats {
  static constexpr const char* name = "tanh";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 19;
  static constexpr const char* hlo = "tanh($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::tanh(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g * (1 - y * y); }
};

struct Cosh;

struct Sinh : OnFloats {
  static constexpr const char* name = "sinh";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 36;
  static constexpr const char* hlo =
      "$1 = exponential(multiply(0.5, abs($0))); select(compare.GT(abs($0), 40), multiply(multiply(multiply(0.5, "
      "sign($0)), $1), $1), "
      "multiply(0.5, subtract(exponential-minus-one($0), exponential-minus-one(negate($0)))))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::sinh(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Cosh>(x); }
};

struct Cosh : OnFloats {
  static constexpr const char* name = "cosh";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 27;
  static constexpr const char* hlo =
      "$1 = exponential(multiply(0.5, abs($0))); select(compare.GT(abs($0), 40), multiply(multiply(0.5, $1), $1), "
      "multiply(0.5, add(exponential($0), exponential(negate($0)))))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::cosh(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Sinh>(x); }
};

struct Arcsinh : OnFloats {
  static constexpr const char* name = "arcsinh";
  static constexpr int cost = 62;
  static constexpr const char* hlo =
      "multiply(sign($0), select(compare.GT(abs($0), 1e9), add(log(abs($0)), 0.6931471805599453), "
      "log-plus-one(add(abs($0), divide(multiply($0, $0), add(1, sqrt(add(1, multiply($0, $0)))))))))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::arcsinh(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / call<Hypot>(x, 1); }
};

struct Arccosh : OnFloats {
  static constexpr const char* name = "arccosh";
  static constexpr int cost = 56;
  static constexpr const char* hlo =
      "select(compare.GT($0, 1e9), add(log($0), 0.6931471805599453), "
      "log-plus-one(add(subtract($0, 1), multiply(sqrt(subtract($0, 1)), sqrt(add($0, 1))))))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::arccosh(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / (call<Sqrt>(x - 1) * call<Sqrt>(x + 1)); }
};

struct Arctanh : OnFloats {
  static constexpr const char* name = "arctanh";
  static constexpr int cost = 52;
  static constexpr const char* hlo = "multiply(0.5, subtract(log-plus-one($0), log-plus-one(negate($0))))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::arctanh(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / ((1 - x) * (1 + x)); }
};

}  // namespace weft::detail::prim
