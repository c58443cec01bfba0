// The activation functions and the loss that are compositions. Those that are primitives are in the catalogue.
#pragma once

#include <numbers>
#include <type_traits>
#include <utility>

#include "weft/ops/formula.hpp"

namespace weft {
namespace op {

struct Gelu : detail::Formula<Gelu, 1> {
  static constexpr const char* name = "gelu";
  static constexpr detail::Value formula(auto x) { return x * weft::ndtr(x); }
};

struct GeluTanh : detail::Formula<GeluTanh, 1> {
  static constexpr const char* name = "gelu_tanh";
  static constexpr detail::Value formula(auto x) {
    // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for negative u.
    constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    return x * weft::sigmoid(x * (slope * 0.044715 * (x * x) + slope));
  }
};

struct Silu : detail::Formula<Silu, 1> {
  static constexpr const char* name = "silu";
  static constexpr detail::Value formula(auto x) { return x * weft::sigmoid(x); }
};

struct LeakyRelu : detail::Formula<LeakyRelu, 1> {
  static constexpr const char* name = "leaky_relu";
  static constexpr detail::Value formula(auto x, auto slope) { return detail::where(x > 0, x, slope * x); }
  static constexpr detail::Value formula(auto x) { return formula(x, constant_like(x, 0.2)); }
};

struct Relu6 : detail::Formula<Relu6, 1> {
  static constexpr const char* name = "relu6";
  template <class T>
  static constexpr bool detail_accepts = !std::is_same_v<T, bool>;
  // `minimum` gives a tie to its first operand, which makes the gradient 0 at 6.
  static constexpr detail::Value formula(auto x) { return weft::minimum(6, weft::relu(x)); }
};

struct Softsign : detail::Formula<Softsign, 1> {
  static constexpr const char* name = "softsign";
  static constexpr detail::Value formula(auto x) { return x / (1 + weft::abs(x)); }
};

struct SigmoidCrossEntropyWithLogits : detail::Formula<SigmoidCrossEntropyWithLogits, 2> {
  static constexpr const char* name = "sigmoid_cross_entropy_with_logits";
  static constexpr detail::Value formula(auto labels, auto logits) {
    // One mask picks the side for both terms. `relu` and `abs` would give the wrong gradient at 0.
    const detail::Value positive = logits >= 0;
    const detail::Value tail = weft::softplus(detail::where(positive, -logits, logits));
    return logits * (detail::cast(positive, logits.dtype()) - labels) + tail;
  }
};

}  // namespace op

/// `x * ndtr(x)`: the exact Gaussian error linear unit.
template <TensorLike X>
constexpr auto gelu(X&& x) {
  return op::Gelu{}(std::forward<X>(x));
}

/// `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`, for models that were trained with this form of `gelu`.
template <TensorLike X>
constexpr auto gelu_tanh(X&& x) {
  return op::GeluTanh{}(std::forward<X>(x));
}

/// `x * sigmoid(x)`, also known as swish.
template <TensorLike X>
constexpr auto silu(X&& x) {
  return op::Silu{}(std::forward<X>(x));
}

/// `x` where it is positive, and `slope * x` elsewhere. The slope is 0.2 unless it is given.
template <TensorLike X, Operand... Slope>
  requires(sizeof...(Slope) <= 1)
constexpr auto leaky_relu(X&& x, Slope&&... slope) {
  return op::LeakyRelu{}(std::forward<X>(x), std::forward<Slope>(slope)...);
}

/// `x` limited to [0, 6], with a gradient of 0 on both bounds.
template <TensorLike X>
constexpr auto relu6(X&& x) {
  return op::Relu6{}(std::forward<X>(x));
}

/// `x / (1 + abs(x))`
template <TensorLike X>
constexpr auto softsign(X&& x) {
  return op::Softsign{}(std::forward<X>(x));
}

/// `-labels * log(p) - (1 - labels) * log(1 - p)` for `p = sigmoid(logits)`, without overflow.
template <class Labels, class Logits>
  requires detail::Operands<Labels, Logits>
constexpr auto sigmoid_cross_entropy_with_logits(Labels&& labels, Logits&& logits) {
  return op::SigmoidCrossEntropyWithLogits{}(std::forward<Labels>(labels), std::forward<Logits>(logits));
}

}  // namespace weft
