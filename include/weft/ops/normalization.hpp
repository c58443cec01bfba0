// Softmax, layer normalisation, and their variants.
#pragma once

#include <utility>

#include "weft/graph/build/untyped/normalization.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace op {

template <int... Axes>
struct Softmax : detail::Callable<Softmax<Axes...>> {
  static constexpr detail::Value build(auto x) { return detail::untyped::softmax(x, {Axes...}); }
};

template <int... Axes>
struct LogSoftmax : detail::Callable<LogSoftmax<Axes...>> {
  static constexpr detail::Value build(auto x) { return detail::untyped::log_softmax(x, {Axes...}); }
};

template <int... Axes>
struct LayerNorm : detail::Callable<LayerNorm<Axes...>> {
  static constexpr detail::Value build(auto x, auto... settings) {
    return detail::untyped::layer_norm({x, settings...}, {Axes...});
  }
};

template <int... Axes>
struct RmsNorm : detail::Callable<RmsNorm<Axes...>> {
  static constexpr detail::Value build(auto x, auto... settings) {
    return detail::untyped::rms_norm({x, settings...}, {Axes...});
  }
};

}  // namespace op

/// `exp(x) / sum(exp(x))` over the axes, or over the last, without overflow.
template <int... Axes, TensorLike X>
constexpr auto softmax(X&& x) {
  return op::Softmax<Axes...>{}(std::forward<X>(x));
}

/// `x - logsumexp(x)` over the axes, or over the last. It stays finite where `softmax` underflows.
template <int... Axes, TensorLike X>
constexpr auto log_softmax(X&& x) {
  return op::LogSoftmax<Axes...>{}(std::forward<X>(x));
}

/// `(x - mean(x)) / sqrt(variance(x) + epsilon) * scale + offset` over the axes, or over the last.
///
/// The settings are `scale, offset, epsilon`, of which any may be left out, though an offset needs a scale. The one of
/// rank 0 is the epsilon, by default 1e-5. The other two broadcast against `x`.
template <int... Axes, TensorLike X, Operand... Settings>
constexpr auto layer_norm(X&& x, Settings&&... settings) {
  return op::LayerNorm<Axes...>{}(std::forward<X>(x), std::forward<Settings>(settings)...);
}

/// `x / sqrt(mean(square(x)) + epsilon) * scale + offset`, with axes and settings as for `layer_norm`.
template <int... Axes, TensorLike X, Operand... Settings>
constexpr auto rms_norm(X&& x, Settings&&... settings) {
  return op::RmsNorm<Axes...>{}(std::forward<X>(x), std::forward<Settings>(settings)...);
}

}  // namespace weft
