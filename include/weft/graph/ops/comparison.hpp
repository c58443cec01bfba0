// The primitives that give bools: comparisons, and tests of a number's class.
#pragma once

#include <concepts>

#include "weft/graph/op.hpp"
#include "weft/simd/comparison.hpp"

namespace weft::detail::prim {

struct Equal {
  static constexpr const char* name = "equal";
  template <class T>
  static constexpr bool accepts = true;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo = "compare.EQ($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::equal(a, b); }
};

struct NotEqual {
  static constexpr const char* name = "not_equal";
  template <class T>
  static constexpr bool accepts = true;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo = "compare.NE($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::not_equal(a, b); }
};

struct Less {
  static constexpr const char* name = "less";
  template <class T>
  static constexpr bool accepts = true;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo = "compare.LT($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::less(a, b); }
};

struct LessEqual {
  static constexpr const char* name = "less_equal";
  template <class T>
  static constexpr bool accepts = true;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo = "compare.LE($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::less_equal(a, b); }
};

struct Greater {
  static constexpr const char* name = "greater";
  template <class T>
  static constexpr bool accepts = true;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo = "compare.GT($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::less(b, a); }
};

struct GreaterEqual {
  static constexpr const char* name = "greater_equal";
  template <class T>
  static constexpr bool accepts = true;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo = "compare.GE($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::less_equal(b, a); }
};

struct IsNan {
  static constexpr const char* name = "isnan";
  template <class T>
  static constexpr bool accepts = true;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo = "compare.NE($0, $0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::isnan(x); }
};

struct IsInf {
  static constexpr const char* name = "isinf";
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo_integer = "compare.NE($0, $0)";
  static constexpr const char* hlo = "compare.EQ(abs($0), inf)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::isinf(x); }
};

struct IsFinite {
  static constexpr const char* name = "isfinite";
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo_integer = "compare.EQ($0, $0)";
  static constexpr const char* hlo = "is-finite($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::isfinite(x); }
};

struct Signbit {
  static constexpr const char* name = "signbit";
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo = "compare.LT.TOTALORDER($0, 0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::signbit(x); }
};

}  // namespace weft::detail::prim
