// The primitives on bits and bools. A bool is a lane of all ones or of zeros, so the two share their code.
#pragma once

#include <concepts>

#include "weft/graph/op.hpp"
#include "weft/simd/bits.hpp"

namespace weft::detail::prim {

struct BitwiseAnd {
  static constexpr const char* name = "bitwise_and";
  template <class T>
  static constexpr bool accepts = std::integral<T>;
  static constexpr const char* hlo = "and($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_and(a, b); }
};

struct BitwiseOr {
  static constexpr const char* name = "bitwise_or";
  template <class T>
  static constexpr bool accepts = std::integral<T>;
  static constexpr const char* hlo = "or($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_or(a, b); }
};

struct BitwiseXor {
  static constexpr const char* name = "bitwise_xor";
  template <class T>
  static constexpr bool accepts = std::integral<T>;
  static constexpr const char* hlo = "xor($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_xor(a, b); }
};

struct Invert {
  static constexpr const char* name = "invert";
  template <class T>
  static constexpr bool accepts = std::integral<T>;
  static constexpr const char* hlo = "not($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::invert(x); }
};

struct LeftShift {
  static constexpr const char* name = "left_shift";
  template <class T>
  static constexpr bool accepts = std::integral<T> && !std::same_as<T, bool>;
  static constexpr int cost = 3;
  static constexpr const char* hlo = "shift-left($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto x, auto count) { return simd::left_shift(x, count); }
};

struct RightShift {
  static constexpr const char* name = "right_shift";
  template <class T>
  static constexpr bool accepts = std::integral<T> && !std::same_as<T, bool>;
  static constexpr int cost = 3;
  static constexpr const char* hlo =
      "select(compare.LT($0, 0), shift-right-arithmetic($0, $1), shift-right-logical($0, $1))";
  WEFT_DETAIL_INLINE static auto apply(auto x, auto count) { return simd::right_shift(x, count); }
};

struct LogicalAnd {
  static constexpr const char* name = "logical_and";
  template <class T>
  static constexpr bool accepts = std::same_as<T, bool>;
  static constexpr const char* hlo = "and($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_and(a, b); }
};

struct LogicalOr {
  static constexpr const char* name = "logical_or";
  template <class T>
  static constexpr bool accepts = std::same_as<T, bool>;
  static constexpr const char* hlo = "or($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_or(a, b); }
};

struct LogicalXor {
  static constexpr const char* name = "logical_xor";
  template <class T>
  static constexpr bool accepts = std::same_as<T, bool>;
  static constexpr const char* hlo = "xor($0, $1)";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::bitwise_xor(a, b); }
};

struct LogicalNot {
  static constexpr const char* name = "logical_not";
  template <class T>
  static constexpr bool accepts = std::same_as<T, bool>;
  static constexpr const char* hlo = "not($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::invert(x); }
};

}  // namespace weft::detail::prim
