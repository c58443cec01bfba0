// The primitives on bits and bools. A bool is a lane of all ones or of zeros, so the two share their code.
#pragma once

#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/bits.hpp"
#include "weft/simd/scalar.hpp"

namespace weft::detail::prim {

struct BitwiseAnd : OnIntegersAndBools {
  static constexpr const char* name = "bitwise_and";
  static constexpr const char* hlo = "and($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_and(a, b); }
};

struct BitwiseOr : OnIntegersAndBools {
  static constexpr const char* name = "bitwise_or";
  static constexpr const char* hlo = "or($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_or(a, b); }
};

struct BitwiseXor : OnIntegersAndBools {
  static constexpr const char* name = "bitwise_xor";
  static constexpr const char* hlo = "xor($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_xor(a, b); }
};

struct Invert : OnIntegersAndBools {
  static constexpr const char* name = "invert";
  static constexpr const char* hlo = "not($0)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::invert(x); }
};

struct LeftShift : OnIntegers {
  static constexpr const char* name = "left_shift";
  static constexpr int cost = 3;
  static constexpr const char* hlo = "shift-left($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto x, auto count) { return simd::left_shift(x, count); }
};

struct RightShift : OnIntegers {
  static constexpr const char* name = "right_shift";
  static constexpr int cost = 3;
  static constexpr const char* hlo =
      "select(compare.LT($0, 0), shift-right-arithmetic($0, $1), shift-right-logical($0, $1))";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto x, auto count) { return simd::right_shift(x, count); }
};

struct LogicalAnd : OnBools {
  static constexpr const char* name = "logical_and";
  static constexpr const char* hlo = "and($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_and(a, b); }
};

struct LogicalOr : OnBools {
  static constexpr const char* name = "logical_or";
  static constexpr const char* hlo = "or($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_or(a, b); }
};

struct LogicalXor : OnBools {
  static constexpr const char* name = "logical_xor";
  static constexpr const char* hlo = "xor($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_xor(a, b); }
};

struct LogicalNot : OnBools {
  static constexpr const char* name = "logical_not";
  static constexpr const char* hlo = "not($0)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::invert(x); }
};

}  // namespace weft::detail::prim
