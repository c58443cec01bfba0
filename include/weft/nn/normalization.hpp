// The layers that normalise: each example by itself, or each channel over a batch.
#pragma once

#include <array>
#include <type_traits>
#include <utility>

#include "weft/nn/initializers.hpp"
#include "weft/nn/non_trainable.hpp"
#include "weft/nn/precision.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/reductions.hpp"

namespace weft {
namespace detail::learn {

template <class K>
concept OptionalKey = Key<K> || std::is_same_v<K, NoKey>;

WEFT_DETAIL_REFUSAL(StatisticsWouldBeLost,
                    "BatchNorm: a call with a generator updates the moving statistics, which are not variables here. "
                    "Call the model through nn::stateless_call(model, x, generator), which returns them.");
WEFT_DETAIL_REFUSAL(NoBatchToNormalize, "BatchNorm: in training, the input needs a batch axis before its channels.");

/// `x` in the type that it is computed in.
template <class X>
constexpr auto widened(const X& x) {
  return weft::cast<Widened<typename X::value_type>>(x);
}

}  // namespace detail::learn

namespace nn {

/// `layer_norm(x, gamma, beta, epsilon)` over the last axis.
template <class Gamma, class Beta, class Epsilon = Static<1e-3>>
struct LayerNorm {
  Gamma gamma;
  Beta beta;
  Epsilon epsilon{};

  template <TensorLike X>
  constexpr auto operator()(const X& x) const {
    return weft::layer_norm(x, gamma, beta, Epsilon::value);
  }

  WEFT_EXTENSION_TYPE(LayerNorm, "weft.nn.LayerNorm", gamma, beta, epsilon);
};

/// `rms_norm(x, scale, epsilon)` over the last axis.
template <class Scale, class Epsilon = Static<1e-6>>
struct RmsNorm {
  Scale scale;
  Epsilon epsilon{};

  template <TensorLike X>
  constexpr auto operator()(const X& x) const {
    return weft::rms_norm(x, scale, Epsilon::value);
  }

  WEFT_EXTENSION_TYPE(RmsNorm, "weft.nn.RmsNorm", scale, epsilon);
};

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta` for each channel of the last axis. In training the mean and
/// the variance are the batch's, and otherwise the moving averages of those.
template <class Gamma, class Beta, class Mean, class Variance, class Momentum = Static<0.99>,
          class Epsilon = Static<1e-3>>
struct BatchNorm {
  Gamma gamma;
  Beta beta;
  Mean moving_mean;
  Variance moving_variance;
  Momentum momentum{};
  Epsilon epsilon{};

  static constexpr std::array non_trainable{"moving_mean", "moving_variance"};

  template <TensorLike X>
  constexpr auto operator()(const X& x) const {
    return normalized(x, moving_mean, moving_variance);
  }
  template <TensorLike X, class State>
  constexpr auto operator()(const X& x, const rng::Generator<State>& /*generator*/) const {
    using namespace detail;
    if constexpr (!is_variable<Mean> || !is_variable<Variance> || !Symbolic<Mean>) {
      return refused<learn::StatisticsWouldBeLost<Mean>>(x);
    } else if constexpr (X::rank < 2) {
      return refused<learn::NoBatchToNormalize<X>>(x);
    } else {
      return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
        const auto wide = learn::widened(x);
        const auto mean = weft::mean<Axis...>(wide);
        const auto variance = weft::mean<Axis...>(weft::square(wide - mean));
        move_towards(moving_mean, mean);
        move_towards(moving_variance, variance);
        return normalized(x, mean, variance);
      }(std::make_integer_sequence<int, X::rank - 1>{});
    }
  }

  WEFT_EXTENSION_TYPE(BatchNorm, "weft.nn.BatchNorm", gamma, beta, moving_mean, moving_variance, momentum, epsilon);

 private:
  [[nodiscard]] constexpr auto normalized(const auto& x, const auto& mean, const auto& variance) const {
    using T = typename Gamma::value_type;
    using Wide = detail::Widened<T>;
    const auto scale = weft::cast<Wide>(gamma) * weft::rsqrt(weft::cast<Wide>(variance) + Epsilon::value);
    const auto centred = [&] {
      if constexpr (std::is_same_v<T, Wide>)
        return x - weft::cast<Wide>(mean);
      else
        return weft::cast<Wide>(x) - weft::cast<Wide>(mean);
    }();
    const auto y = centred * scale + weft::cast<Wide>(beta);
    return detail::learn::rounded_like<decltype(x * gamma)>(y);
  }

  template <class Average>
  static constexpr void move_towards(const Average& average, const auto& statistic) {
    const auto next = detail::learn::widened(average) * Momentum::value + statistic * (1 - Momentum::value);
    average.assign(weft::cast<typename Average::value_type>(weft::stop_gradient(next)));
  }
};

// These draw nothing, and need a key only to join a trace.
inline namespace WEFT_DETAIL_ARCH {

/// A `LayerNorm` with a gamma of ones and a beta of zeros.
template <Index Width, double Epsilon = 1e-3, detail::Floating T = float,
          detail::learn::OptionalKey K = detail::learn::NoKey>
  requires(Width > 0 && Epsilon >= 0)
[[nodiscard]] constexpr auto layer_norm(const K& key = {}) {
  return LayerNorm{detail::learn::constant_weights<T, Width>(key, 1), detail::learn::constant_weights<T, Width>(key, 0),
                   Static<Epsilon>{}};
}

/// An `RmsNorm` with a scale of ones.
template <Index Width, double Epsilon = 1e-6, detail::Floating T = float,
          detail::learn::OptionalKey K = detail::learn::NoKey>
  requires(Width > 0 && Epsilon >= 0)
[[nodiscard]] constexpr auto rms_norm(const K& key = {}) {
  return RmsNorm{detail::learn::constant_weights<T, Width>(key, 1), Static<Epsilon>{}};
}

/// A `BatchNorm` that starts as the identity, but for its epsilon. In 16 bits, the small steps of the moving statistics
/// would be rounded away, so those are at least float.
template <Index Channels, double Momentum = 0.99, double Epsilon = 1e-3, detail::Floating T = float,
          detail::learn::OptionalKey K = detail::learn::NoKey>
  requires(Channels > 0 && 0 <= Momentum && Momentum <= 1 && Epsilon >= 0)
[[nodiscard]] constexpr auto batch_norm(const K& key = {}) {
  using detail::learn::constant_weights;
  using Wide = detail::Widened<T>;
  return BatchNorm{constant_weights<T, Channels>(key, 1),
                   constant_weights<T, Channels>(key, 0),
                   constant_weights<Wide, Channels>(key, 0),
                   constant_weights<Wide, Channels>(key, 1),
                   Static<Momentum>{},
                   Static<Epsilon>{}};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace nn
}  // namespace weft
