// The circular primitives and their inverses.
#pragma once

#include <array>

#include "weft/graph/primitives/power.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/math/trigonometric.hpp"

namespace weft::detail::prim {

struct Cos;

struct Sin : OnFloats {
  static constexpr const char* name = "sin";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 25;
  static constexpr const char* hlo = "sine($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::sin(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Cos>(x); }
};

struct Cos : OnFloats {
  static constexpr const char* name = "cos";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 24;
  static constexpr const char* hlo = "cosine($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::cos(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return -(g * call<Sin>(x)); }
};

struct Tan : OnFloats {
  static constexpr const char* name = "tan";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 32;
  static constexpr const char* hlo = "tan($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::tan(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g * (1 + y * y); }
};

struct Arcsin : OnFloats {
  static constexpr const char* name = "arcsin";
  static constexpr int cost = 27;
  static constexpr const char* hlo = "atan2($0, sqrt(multiply(subtract(1, $0), add(1, $0))))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::arcsin(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Rsqrt>((1 - x) * (1 + x)); }
};

struct Arccos : OnFloats {
  static constexpr const char* name = "arccos";
  static constexpr int cost = 32;
  static constexpr const char* hlo = "atan2(sqrt(multiply(subtract(1, $0), add(1, $0))), $0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::arccos(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return -(g * call<Rsqrt>((1 - x) * (1 + x))); }
};

struct Arctan : OnFloats {
  static constexpr const char* name = "arctan";
  static constexpr int cost = 24;
  static constexpr const char* hlo = "atan2($0, 1)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::arctan(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / (1 + x * x); }
};

struct Arctan2 : OnFloats {
  static constexpr const char* name = "arctan2";
  static constexpr int cost = 38;
  static constexpr const char* hlo = "atan2($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto rise, auto run) { return simd::arctan2(rise, run); }
  static constexpr auto derivative(auto g, auto /*y*/, auto rise, auto run) {
    const auto length = call<Hypot>(rise, run);  // Its square could overflow or underflow.
    const auto share = g / length;
    return std::array{share * (run / length), -(share * (rise / length))};
  }
};

}  // namespace weft::detail::prim
