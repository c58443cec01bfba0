// Gradient clipping, as an optimiser around another, so that a step that does not clip pays nothing for it.
#pragma once

#include <cstddef>

#include "weft/nn/optimizers.hpp"
#include "weft/ops/fill.hpp"
#include "weft/ops/reductions.hpp"

namespace weft {
namespace detail::learn {

/// A rule that first clips the gradients. `Kind` is Keras's name for how.
template <class Limit, class Inner, class Kind>
struct ClippedRule {
  Limit limit;
  Inner inner;
  Kind kind;
  static constexpr std::size_t detail_slots = Inner::detail_slots;

  void validate() const {
    learn::check_setting(Kind::value, limit, least_epsilon);
    inner.validate();
  }

  constexpr void detail_clip(const auto& model, auto& gradient) const {
    const auto each = [&](const auto& f) {
      const auto floating = [&]<class G>(const auto& /*weight*/, [[maybe_unused]] G& g) {
        if constexpr (Floating<typename G::value_type>) f(g);
      };
      learn::for_each_trainable(floating, model, gradient);
    };
    const auto length = [](const auto& g) { return as_number(weft::norm(g)); };
    const auto factor = [&](const auto& norm) { return as_number(limit / weft::maximum(norm, limit)); };
    if constexpr (Kind::value == "clipvalue") {
      each([&](auto& g) { g = weft::clip(g, as_number(-limit), limit); });
    } else if constexpr (Kind::value == "clipnorm") {
      each([&](auto& g) { g = g * factor(length(g)); });
    } else {
      auto total = as_number(weft::zeros_like(limit));
      each([&](const auto& g) { total = as_number(weft::hypot(total, length(g))); });
      each([common = factor(total)](auto& g) { g = g * common; });
    }
    learn::clip_gradient(inner, model, gradient);
  }

  constexpr auto detail_update(auto rate, auto count, auto w, auto g, auto&... slots) const {
    return inner.detail_update(rate, count, w, g, slots...);
  }

  WEFT_EXTENSION_TYPE(ClippedRule, "weft.nn.Clipped", limit, inner, kind);
};

template <Optimizer Inner, class Kind>
struct Clipped {
  double learning_rate;
  double limit;
  Inner inner;

  [[nodiscard]] auto detail_rule() const {
    return ClippedRule<Tensor<double>, decltype(inner.detail_rule()), Kind>{limit, inner.detail_rule(), {}};
  }
};

}  // namespace detail::learn

namespace nn {

/// `optimizer`, on gradients whose elements are limited to [-limit, limit].
template <detail::learn::Optimizer Optimizer>
[[nodiscard]] constexpr auto clipvalue(const Optimizer& optimizer, double limit) {
  return detail::learn::Clipped<Optimizer, Static<"clipvalue">>{optimizer.learning_rate, limit, optimizer};
}

/// `optimizer`, on gradients that are each scaled down to a norm of at most `limit`.
template <detail::learn::Optimizer Optimizer>
[[nodiscard]] constexpr auto clipnorm(const Optimizer& optimizer, double limit) {
  return detail::learn::Clipped<Optimizer, Static<"clipnorm">>{optimizer.learning_rate, limit, optimizer};
}

/// `optimizer`, on gradients that are all scaled down by one factor, so that their joint norm is at most `limit`.
template <detail::learn::Optimizer Optimizer>
[[nodiscard]] constexpr auto global_clipnorm(const Optimizer& optimizer, double limit) {
  return detail::learn::Clipped<Optimizer, Static<"global_clipnorm">>{optimizer.learning_rate, limit, optimizer};
}

}  // namespace nn
}  // namespace weft
