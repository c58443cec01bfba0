// The primitives that give bools: comparisons, and tests of a number's class.
#pragma once

#include <concepts>

#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/comparison.hpp"
#include "weft/simd/scalar.hpp"

namespace weft::detail::prim {

struct Comparison : OnAnyType {
  static constexpr bool returns_bool = true;
};

struct Equal : Comparison {
  static constexpr const char* name = "equal";
  static constexpr bool takes_complex = true;
  static constexpr const char* hlo = "compare.EQ($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::equal(a, b); }
};

struct NotEqual : Comparison {
  static constexpr const char* name = "not_equal";
  static constexpr bool takes_complex = true;
  static constexpr const char* hlo = "compare.NE($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::not_equal(a, b); }
};

struct Less : Comparison {
  static constexpr const char* name = "less";
  static constexpr const char* hlo = "compare.LT($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::less(a, b); }
};

struct LessEqual : Comparison {
  static constexpr const char* name = "less_equal";
  static constexpr const char* hlo = "compare.LE($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::less_equal(a, b); }
};

struct Greater : Comparison {
  static constexpr const char* name = "greater";
  static constexpr const char* hlo = "compare.GT($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::less(b, a); }
};

struct GreaterEqual : Comparison {
  static constexpr const char* name = "greater_equal";
  static constexpr const char* hlo = "compare.GE($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::less_equal(b, a); }
};

struct IsNan : Comparison {
  static constexpr const char* name = "isnan";
  static constexpr bool takes_complex = true;
  static constexpr const char* hlo = "compare.NE($0, $0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::isnan(x); }
};

struct IsInf {
  static constexpr const char* name = "isinf";
  static constexpr bool takes_complex = true;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo_integer = "compare.NE($0, $0)";
  static constexpr const char* hlo = "compare.EQ(abs($0), inf)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::isinf(x); }
};

struct IsFinite {
  static constexpr const char* name = "isfinite";
  static constexpr bool takes_complex = true;
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo_integer = "compare.EQ($0, $0)";
  static constexpr const char* hlo = "is-finite($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::isfinite(x); }
};

struct Signbit : OnFloats {
  static constexpr const char* name = "signbit";
  static constexpr bool returns_bool = true;
  static constexpr const char* hlo = "compare.LT.TOTALORDER($0, 0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::signbit(x); }
};

/// Whether `x` is the greatest or the least element `best`, which a NaN always is.
constexpr Value attains(std::same_as<Value> auto x, Value best) { return call<LogicalOr>(x == best, x != x); }

}  // namespace weft::detail::prim
