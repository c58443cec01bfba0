// The primitives of weft::rng, which are not public functions.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/math/random.hpp"

// Leaves the two words of the block in $2 and $3. $4 is the key's third word.
// clang-format off
#define WEFT_DETAIL_ROUND(left, right) \
  "$2 = add($2, $3); $3 = xor($2, or(shift-left($3, " #left "), shift-right-logical($3, " #right "))); "
#define WEFT_DETAIL_KEY(first, second, count) "$2 = add($2, " first "); $3 = add($3, add(" second ", " #count ")); "
#define WEFT_DETAIL_ODD WEFT_DETAIL_ROUND(13, 19) WEFT_DETAIL_ROUND(15, 17) WEFT_DETAIL_ROUND(26, 6) WEFT_DETAIL_ROUND(6, 26)
#define WEFT_DETAIL_EVEN WEFT_DETAIL_ROUND(17, 15) WEFT_DETAIL_ROUND(29, 3) WEFT_DETAIL_ROUND(16, 16) WEFT_DETAIL_ROUND(24, 8)
#define WEFT_DETAIL_THREEFRY \
  "$4 = xor(xor($0, $1), 466688986); " WEFT_DETAIL_KEY("$0", "$1", 0) \
  WEFT_DETAIL_ODD WEFT_DETAIL_KEY("$1", "$4", 1) WEFT_DETAIL_EVEN WEFT_DETAIL_KEY("$4", "$0", 2) \
  WEFT_DETAIL_ODD WEFT_DETAIL_KEY("$0", "$1", 3) WEFT_DETAIL_EVEN WEFT_DETAIL_KEY("$1", "$4", 4) \
  WEFT_DETAIL_ODD WEFT_DETAIL_KEY("$4", "$0", 5)
// clang-format on

namespace weft::detail::prim {

/// An op has one result, so there is one for each word of a block, and one for both mixed. The operands are the two
/// words of the key and then the two of the counter.
template <bool First, bool Second>
struct Threefry {
  template <class T>
  static constexpr bool accepts = std::same_as<T, std::uint32_t>;
  static constexpr int cost = 115;

  template <class T, class A>
  WEFT_DETAIL_INLINE static auto apply(simd::Batch<T, A> key_0, simd::Batch<T, A> key_1, simd::Batch<T, A> counter_0,
                                       simd::Batch<T, A> counter_1) {
    const auto block = simd::threefry<decltype(simd::bits_of(key_0))>(
        {simd::bits_of(key_0), simd::bits_of(key_1)}, {simd::bits_of(counter_0), simd::bits_of(counter_1)});
    return simd::from_builtin<T, A>(!Second ? block.first : !First ? block.second : block.first ^ block.second);
  }
};

struct ThreefryFirst : Threefry<true, false> {
  static constexpr const char* name = "threefry_first";
  static constexpr const char* hlo = WEFT_DETAIL_THREEFRY "$2";
};

struct ThreefrySecond : Threefry<false, true> {
  static constexpr const char* name = "threefry_second";
  static constexpr const char* hlo = WEFT_DETAIL_THREEFRY "$3";
};

struct ThreefryMixed : Threefry<true, true> {
  static constexpr const char* name = "threefry_mixed";
  static constexpr const char* hlo = WEFT_DETAIL_THREEFRY "xor($2, $3)";
};

struct NormalFromUniform : OnFloats {
  static constexpr const char* name = "normal_from_uniform";
  static constexpr int cost = 70;
  static constexpr bool piecewise_constant = true;  // Its operand comes from integers.
  // HLO has no erfinv. This is Winitzki's closed form, and two steps of Halley's method.
  static constexpr const char* hlo =
      "$1 = log(multiply(subtract(1, $0), add(1, $0))); $2 = add(4.330746750799873, multiply(0.5, $1)); "
      "$3 = divide($1, -0.147); $1 = multiply(sign($0), sqrt(divide($3, add($2, sqrt(add(multiply($2, $2), $3)))))); "
      "$2 = multiply(multiply(subtract(erf($1), $0), 0.886226925452758), exponential(multiply($1, $1))); "
      "$1 = subtract($1, divide($2, add(1, multiply($1, $2)))); "
      "$2 = multiply(multiply(subtract(erf($1), $0), 0.886226925452758), exponential(multiply($1, $1))); "
      "multiply(1.4142135623730951, subtract($1, divide($2, add(1, multiply($1, $2)))))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::normal_from_uniform(x); }
};

}  // namespace weft::detail::prim

#undef WEFT_DETAIL_ROUND
#undef WEFT_DETAIL_KEY
#undef WEFT_DETAIL_ODD
#undef WEFT_DETAIL_EVEN
#undef WEFT_DETAIL_THREEFRY
