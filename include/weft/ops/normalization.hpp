// Layer normalisation and its root-mean-square form.
#pragma once

#include <cstddef>
#include <utility>

#include "weft/ops/formula.hpp"
#include "weft/ops/statistics.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(NormSettings,
                    "after x come an optional scale, an optional offset and an optional epsilon, in this order. The "
                    "epsilon has rank 0, and the other two do not.");

inline constexpr double default_epsilon = 1e-5;

/// Whether settings of these ranks are up to two tensors and then perhaps an epsilon.
template <int... Ranks>
constexpr bool are_norm_settings() {
  constexpr int ranks[]{Ranks..., 0};
  std::size_t tensors = 0;
  while (ranks[tensors] > 0) ++tensors;
  return tensors <= 2 && sizeof...(Ranks) <= tensors + 1;
}

/// The public face `Op` of a normalisation over some axes, or over the last if none is given.
template <class Op, bool Centred, int... Axes>
struct Normalization : Callable<Op> {
  template <class X, class... S>
  static constexpr auto trace(const X& x, const S&... settings) {
    using T = typename X::value_type;
    using Result = ElementwiseResult<T, Like<Symbol, T, X>, S...>;
    if constexpr (!are_norm_settings<S::rank...>()) {
      refuse<NormSettings<Op, typename S::shape_type...>>();
    } else if constexpr (operands_agree<Op, Floating<T>, X, S...>()) {
      if (constexpr int axes = axes_or_last<Op, X::rank, Axes...>(); axes != 0) {
        const Value given[]{computed_as<T>(settings)..., {}};
        return Result(cast(build(widen(x.detail_value), axes, given, (0 + ... + int{S::rank > 0})), dtype_of<T>));
      }
    }
    return stand_in_for<Result>(builder_of(x));
  }

 private:
  /// `settings` has `tensors` of scale and offset, and then the epsilon or an empty value.
  static constexpr Value build(Value x, int axes, const Value* settings, int tensors) {
    if (Centred) x = less_mean(x, axes);
    const Value power = MeanRule::reduce(weft::square(x), axes);
    const Value epsilon = settings[tensors].id != none ? settings[tensors] : constant_like(power, default_epsilon);
    Value operands[max_operands]{x * spread(weft::rsqrt(power + epsilon), axes, x)};
    for (int i = 0; i < tensors; ++i) {
      operands[1] = settings[i];
      broadcast_together(Centred ? "layer_norm" : "rms_norm", operands, 2);
      operands[0] = i == 0 ? operands[0] * operands[1] : operands[0] + operands[1];
    }
    return operands[0];
  }
};

}  // namespace detail

namespace op {

template <int... Axes>
struct LayerNorm : detail::Normalization<LayerNorm<Axes...>, true, Axes...> {};

template <int... Axes>
struct RmsNorm : detail::Normalization<RmsNorm<Axes...>, false, Axes...> {};

}  // namespace op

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
