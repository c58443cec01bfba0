// The primitives that round, or that change a number's sign or last bit. Integers round to themselves.
#pragma once

#include <array>
#include <concepts>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/rounding.hpp"

namespace weft::detail::prim {

struct Rounding {
  static constexpr bool piecewise_constant = true;
  static constexpr const char* hlo_integer = "$0";
};

struct Floor : Rounding {
  static constexpr const char* name = "floor";
  static constexpr const char* hlo = "floor($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::floor(x); }
};

struct Ceil : Rounding {
  static constexpr const char* name = "ceil";
  static constexpr const char* hlo = "ceil($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::ceil(x); }
};

struct Trunc : Rounding {
  static constexpr const char* name = "trunc";
  static constexpr const char* hlo = "select(compare.LT($0, 0), ceil($0), floor($0))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::trunc(x); }
};

struct Rint : Rounding {
  static constexpr const char* name = "rint";
  static constexpr const char* hlo = "round-nearest-even($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::rint(x); }
};

struct Sign {
  static constexpr const char* name = "sign";
  static constexpr int cost = 5;
  static constexpr bool piecewise_constant = true;
  static constexpr const char* hlo = "select(compare.EQ($0, 0), 0, sign($0))";
  static constexpr const char* hlo_integer = "select(compare.LT($0, 0), negate(1), minimum($0, 1))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::sign(x); }
};

struct Copysign : OnFloats {
  static constexpr const char* name = "copysign";
  static constexpr int cost = 3;
  static constexpr const char* hlo = "select(compare.LT.TOTALORDER($1, 0), negate(abs($0)), abs($0))";
  WEFT_DETAIL_INLINE static auto apply(auto a, auto b) { return simd::copysign(a, b); }
  static constexpr auto derivative(auto g, auto y, auto a, auto /*b*/) {
    return std::array{across_kink(g, a, call<Sign>(a) * call<Sign>(y)), constant_like(g, 0)};
  }
};

/// It has no HLO spelling, since it counts in the bits of a float.
struct Nextafter : OnFloats {
  static constexpr const char* name = "nextafter";
  static constexpr int cost = 14;
  WEFT_DETAIL_INLINE static auto apply(auto from, auto to) { return simd::nextafter(from, to); }
  static constexpr auto derivative(auto g, auto /*y*/, auto /*from*/, auto /*to*/) {
    return std::array{g, constant_like(g, 0)};
  }

  /// A float's step would be lost on the way back to 16 bits. A step of 5/8 epsilon rounds to the neighbour instead.
  template <std::same_as<Value> V>  // so that only its users pay for the ops that it calls
  static constexpr bool expand(V from, V to, V& result) {
    const DType type = is_storage_only(from.dtype()) ? from.dtype() : to.dtype();  // The other may be a number.
    if (!is_storage_only(type)) return false;
    const bool is_half = type == DType::f16;
    const double greatest = is_half ? 65504 : 0x1.fep127;
    const V x = widen(cast(widen(from), type, /*is_explicit=*/true));
    const V target = widen(cast(widen(to), type, /*is_explicit=*/true));
    const V size = call<Abs>(x);
    const V step = call<Maximum>(size * (is_half ? 0x5p-13 : 0x5p-10), is_half ? 0x1p-24 : 0x1p-133);
    const V moved = where(call<IsInf>(x), greatest, x + where(target > x, step, -step));
    const V stepped = call<Copysign>(moved, where(x == 0, target, x));
    const V next = where(call<LogicalOr>(x == target, call<IsNan>(target)), target, stepped);
    result = cast(with_derivative_of(x, next), type, /*is_explicit=*/true);
    return true;
  }
};

}  // namespace weft::detail::prim
