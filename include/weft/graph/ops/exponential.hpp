// The exponential primitives.
#pragma once

#include <concepts>

#include "weft/graph/op.hpp"
#include "weft/simd/exponential.hpp"

namespace weft::detail::prim {

struct Exp {
  static constexpr const char* name = "exp";
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;
  static constexpr int cost = 14;
  static constexpr const char* hlo = "exponential($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::exp(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g * y; }
};

struct Log {
  static constexpr const char* name = "log";
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;
  static constexpr int cost = 14;
  static constexpr const char* hlo = "log($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::log(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g / x; }
};

struct Tanh {
  static constexpr const char* name = "tanh";
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;
  static constexpr int cost = 14;
  static constexpr const char* hlo = "tanh($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::tanh(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g * (1 - y * y); }
};

}  // namespace weft::detail::prim
