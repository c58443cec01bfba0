// The activation functions that are primitives, for the sake of their tails or their derivatives.
#pragma once

#include "weft/graph/primitives/exponential.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/math/activation.hpp"

namespace weft::detail::prim {

struct Relu {
  static constexpr const char* name = "relu";
  static constexpr const char* hlo = "select(compare.LT($0, 0), 0, $0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::at_least(x, typename decltype(x)::value_type{0}); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return where(y <= 0, 0, g); }
};

struct Sigmoid : OnFloats {
  static constexpr const char* name = "sigmoid";
  static constexpr int cost = 20;
  static constexpr const char* hlo = "logistic($0)";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::sigmoid(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g * (y * (1 - y)); }
};

struct Softplus : OnFloats {
  static constexpr const char* name = "softplus";
  static constexpr int cost = 62;
  static constexpr const char* hlo = "add(maximum($0, 0), log-plus-one(exponential(negate(abs($0)))))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::softplus(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Sigmoid>(x); }
};

struct LogSigmoid : OnFloats {
  static constexpr const char* name = "log_sigmoid";
  static constexpr int cost = 64;
  static constexpr const char* hlo = "negate(add(maximum(negate($0), 0), log-plus-one(exponential(negate(abs($0))))))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::log_sigmoid(x); }
  static constexpr auto derivative(auto g, auto /*y*/, auto x) { return g * call<Sigmoid>(-x); }
};

struct Elu : OnFloats {
  static constexpr const char* name = "elu";
  static constexpr int cost = 26;
  static constexpr const char* hlo = "select(compare.GT($0, 0), $0, exponential-minus-one($0))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::elu(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return g * where(y < 0, y + 1, 1); }
};

struct Selu : OnFloats {
  static constexpr const char* name = "selu";
  static constexpr int cost = 28;
  static constexpr const char* hlo =
      "select(compare.GT($0, 0), multiply(1.0507009873554805, $0), multiply(1.7580993408473768, "
      "exponential-minus-one($0)))";
  WEFT_DETAIL_INLINE static auto apply(auto x) { return simd::selu(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) {
    return g * where(y < 0, y + simd::selu_slope_below, simd::selu_slope_above);
  }
};

}  // namespace weft::detail::prim
