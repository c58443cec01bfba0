// The arithmetic primitives.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/arithmetic.hpp"
#include "weft/simd/scalar.hpp"

namespace weft::detail::prim {

using simd::Wrapping;

struct Add {
  static constexpr const char* name = "add";
  static constexpr bool takes_complex = true;
  static constexpr const char* hlo = "add($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::add(a, b); }
  static constexpr auto derivative(auto g, auto /*y*/, auto /*a*/, auto /*b*/) { return std::array{g, g}; }
  template <class T>
  static constexpr T fold(T a, T b) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  }
};

struct Subtract {
  static constexpr const char* name = "subtract";
  static constexpr bool takes_complex = true;
  static constexpr const char* hlo = "subtract($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::subtract(a, b); }
  static constexpr auto derivative(auto g, auto /*y*/, auto /*a*/, auto /*b*/) { return std::array{g, -g}; }
  template <class T>
  static constexpr T fold(T a, T b) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
  }
};

struct Multiply {
  static constexpr const char* name = "multiply";
  static constexpr bool takes_complex = true;
  static constexpr const char* hlo = "multiply($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::multiply(a, b); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b) { return std::array{g * b, g * a}; }
  template <class T>
  static constexpr T fold(T a, T b) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  }
};

struct Negative {
  static constexpr const char* name = "negative";
  static constexpr bool takes_complex = true;
  static constexpr const char* hlo = "negate($0)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::negative(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto /*x*/) { return -g; }
  template <class T>
  static constexpr T fold(T x) {
    return static_cast<T>(-static_cast<Wrapping<T>>(x));
  }
};

struct Divide {
  static constexpr const char* name = "divide";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 5;
  static constexpr const char* hlo = "divide($0, $1)";
  static constexpr const char* hlo_integer = "select(compare.EQ($1, 0), 0, divide($0, $1))";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::divide(a, b); }
  static constexpr auto derivative(auto g, auto y, auto /*a*/, auto b) {
    const auto share = g / b;
    return std::array{share, -(share * y)};
  }
  template <class T>
  static constexpr T fold(T a, T b) {
    if constexpr (std::integral<T>) {
      if (b == 0) return 0;
      if (std::is_signed_v<T> && b == static_cast<T>(-1)) return Negative::fold(a);
    }
    return a / b;
  }
};

struct Abs {
  static constexpr const char* name = "abs";
  static constexpr const char* hlo = "abs($0)";
  static constexpr const char* hlo_integer = "select(compare.LT($0, 0), negate($0), $0)";  // HLO's abs is signed only.
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::abs(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) {
    // The slope of 0 is a number and no choice, as in square(abs(x)) what lies beneath the kink still counts.
    return across_kink(g, x, cast(x > 0, x.dtype()) - cast(x < 0, x.dtype()));
  }
};

struct Maximum : OnAnyType {
  static constexpr const char* name = "maximum";
  static constexpr int cost = 3;
  static constexpr const char* hlo = "maximum($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = std::integral<T>;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::maximum(a, b); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b) {
    return std::array{where(a < b, 0, g), where(a >= b, 0, g)};  // A NaN is not left unchosen.
  }
  template <class T>
  static constexpr T fold(T a, T b) {
    return a < b ? b : a;
  }
};

struct Minimum : OnAnyType {
  static constexpr const char* name = "minimum";
  static constexpr int cost = 3;
  static constexpr const char* hlo = "minimum($0, $1)";
  template <class T>
  static constexpr bool takes_scalars = std::integral<T>;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::minimum(a, b); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b) {
    return std::array{where(a > b, 0, g), where(a <= b, 0, g)};
  }
  template <class T>
  static constexpr T fold(T a, T b) {
    return b < a ? b : a;
  }
};

struct Square {
  static constexpr const char* name = "square";
  static constexpr bool takes_complex = true;
  static constexpr const char* hlo = "multiply($0, $0)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::multiply(x, x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * (x + x); }
};

struct Sqrt : OnFloats {
  static constexpr const char* name = "sqrt";
  static constexpr bool takes_complex = true;
  static constexpr int cost = 6;
  static constexpr const char* hlo = "sqrt($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::sqrt(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g / (y + y); }
};

struct Rsqrt : OnFloats {
  static constexpr const char* name = "rsqrt";
  static constexpr int cost = 11;
  static constexpr const char* hlo = "rsqrt($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::rsqrt(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g * (-0.5 * y * y * y); }
};

/// a * b + c
struct Fma {
  static constexpr const char* name = "fma";
  static constexpr const char* hlo = "add(multiply($0, $1), $2)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b, auto c) { return simd::fma(a, b, c); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b, auto /*c*/) {
    return std::array{g * b, g * a, g};
  }
};

/// a * b - c
struct Fms {
  static constexpr const char* name = "fms";
  static constexpr const char* hlo = "subtract(multiply($0, $1), $2)";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b, auto c) { return simd::fms(a, b, c); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b, auto /*c*/) {
    return std::array{g * b, g * a, -g};
  }
};

/// c - a * b
struct Fnma {
  static constexpr const char* name = "fnma";
  static constexpr const char* hlo = "subtract($2, multiply($0, $1))";
  template <class T>
  static constexpr bool takes_scalars = true;
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b, auto c) { return simd::fnma(a, b, c); }
  static constexpr auto derivative(auto g, auto /*y*/, auto a, auto b, auto /*c*/) {
    return std::array{-(g * b), -(g * a), g};
  }
};

}  // namespace weft::detail::prim
