// The elementwise functions that are short compositions of primitives, for `untyped::elementwise`.
//
// A `formula` gets its operands in one shape, and the 16-bit floats as float. They are `Value`s, declared `auto` so
// that a file which does not use the function does not instantiate its parts.
#pragma once

#include <limits>
#include <numbers>

#include "weft/graph/build/untyped/elementwise.hpp"
#include "weft/graph/primitives/activation.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/random.hpp"
#include "weft/graph/primitives/special.hpp"

namespace weft::detail::composite {

struct Clip : Composite, prim::OnAnyType {
  static constexpr const char* name = "clip";
  static constexpr Value formula(auto x, auto low, auto high) {
    return call<prim::Minimum>(call<prim::Maximum>(x, low), high);
  }
};

struct SquaredDifference : Composite {
  static constexpr const char* name = "squared_difference";
  static constexpr Value formula(auto a, auto b) { return call<prim::Square>(a - b); }
};

struct Reciprocal : Composite, prim::OnFloats {
  static constexpr const char* name = "reciprocal";
  static constexpr bool takes_complex = true;
  static constexpr Value formula(auto x) { return 1 / x; }
};

struct DivideNoNan : Composite, prim::OnFloats {
  static constexpr const char* name = "divide_no_nan";
  static constexpr Value formula(auto a, auto b) {
    const Value zero = b == 0;
    return where(zero, 0, a) / where(zero, 1, b);
  }
};

struct ReciprocalNoNan : Composite, prim::OnFloats {
  static constexpr const char* name = "reciprocal_no_nan";
  static constexpr Value formula(auto x) { return DivideNoNan::formula(constant_like(x, 1), x); }
};

struct MultiplyNoNan : Composite, prim::OnFloats {
  static constexpr const char* name = "multiply_no_nan";
  static constexpr Value formula(auto a, auto b) {
    // A finite `a` stays, since it is the derivative by `b`.
    return where(call<prim::LogicalOr>(b != 0, call<prim::IsFinite>(a)), a, 0) * b;
  }
};

struct Xdivy : Composite, prim::OnFloats {
  static constexpr const char* name = "xdivy";
  static constexpr Value formula(auto a, auto b) {
    // Dividing by infinity makes the result 0, and its derivative by `b`. By `a` it has none.
    const Value undefined = call<prim::LogicalAnd>(a == 0, call<prim::LogicalNot>(call<prim::Abs>(b) > 0));
    return singular_where(undefined, a) / where(undefined, std::numeric_limits<double>::infinity(), b);
  }
};

struct Logaddexp : Composite, prim::OnFloats {
  static constexpr const char* name = "logaddexp";
  static constexpr Value formula(auto a, auto b) {
    // One mask picks both, so that a tie shares the gradient. Equal infinities would have NaN between them.
    const Value first = a >= b;
    const Value high = where(first, a, b);
    const Value gap = where(first, b, a) - high;
    return high + call<prim::Softplus>(with_derivative_of(gap, where(a == b, 0, gap)));
  }
};

struct Erfinv : Composite, prim::OnFloats {
  static constexpr const char* name = "erfinv";
  static constexpr const char* rule = name;
  static constexpr bool is_separable = true;
  static constexpr Value formula(auto x) {
    const auto size = call<prim::Abs>(x);
    // The primitive's polynomial stops short of the last double below 1.
    const auto last = where(size < 1, 5.8635847487551676, nan_like(x));
    const auto edge = x * where(size == 1, std::numeric_limits<double>::infinity(), last);
    const auto inside = call<prim::NormalFromUniform>(x) * (1 / std::numbers::sqrt2);
    return with_rule<Erfinv>(x, where(size < 1 - 0x1p-53, inside, edge));
  }
  static constexpr Value derivative(auto g, auto y, auto /*x*/) {
    return g * (0.5 / std::numbers::inv_sqrtpi * call<prim::Exp>(y * y));
  }
};

struct Digamma : Composite, prim::OnFloats {
  static constexpr const char* name = "digamma";
  // The primitive takes either zero for the positive one.
  static constexpr Value formula(auto x) { return where(x == 0, -1 / x, call<prim::Digamma>(x)); }
};

struct Gelu : Composite, prim::OnFloats {
  static constexpr const char* name = "gelu";
  static constexpr Value formula(auto x) { return x * call<prim::Ndtr>(x); }
};

struct GeluTanh : Composite, prim::OnFloats {
  static constexpr const char* name = "gelu_tanh";
  static constexpr Value formula(auto x) {
    // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for negative u.
    constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return x * call<prim::Sigmoid>(x * (slope * 0.044715 * (x * x) + slope));
  }
};

struct Silu : Composite, prim::OnFloats {
  static constexpr const char* name = "silu";
  static constexpr Value formula(auto x) { return x * call<prim::Sigmoid>(x); }
};

struct LeakyRelu : Composite, prim::OnFloats {
  static constexpr const char* name = "leaky_relu";
  static constexpr Value formula(auto x, auto slope) { return where(x > 0, x, slope * x); }
  static constexpr Value formula(auto x) { return formula(x, constant_like(x, 0.2)); }
};

struct Relu6 : Composite {
  static constexpr const char* name = "relu6";
  // `minimum` gives a tie to its first operand, which makes the gradient 0 at 6.
  static constexpr Value formula(auto x) { return call<prim::Minimum>(constant_like(x, 6), call<prim::Relu>(x)); }
};

struct Softsign : Composite, prim::OnFloats {
  static constexpr const char* name = "softsign";
  static constexpr Value formula(auto x) { return x / (1 + call<prim::Abs>(x)); }
};

struct SigmoidCrossEntropyWithLogits : Composite, prim::OnFloats {
  static constexpr const char* name = "sigmoid_cross_entropy_with_logits";
  static constexpr Value formula(auto labels, auto logits) {
    // One mask picks the side for both terms. `relu` and `abs` would give the wrong gradient at 0.
    const Value positive = logits >= 0;
    const Value tail = call<prim::Softplus>(where(positive, -logits, logits));
    return logits * (cast(positive, logits.dtype()) - labels) + tail;
  }
};

}  // namespace weft::detail::composite
