// The optimisers, with Keras's formulas and defaults, and the state that they keep between updates.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/function/construct.hpp"
#include "weft/nn/lambda.hpp"
#include "weft/ops/arithmetic.hpp"
#include "weft/ops/formula.hpp"
#include "weft/ops/slice.hpp"

namespace weft {
namespace detail::learn {

// A rule gives a weight's new value, and updates its `slots` running averages. The rate, the count of this update from
// 1 and the settings are numbers, so they are combined in double before they meet a tensor.

struct SgdRule {
  static constexpr std::size_t slots = 1;

  constexpr auto operator()(auto rate, auto /*count*/, const auto& settings, auto w, auto g, auto& velocity) const {
    const auto [momentum, nesterov] = settings;
    velocity = momentum * velocity - rate * g;
    return w + weft::where(nesterov != 0, momentum * velocity - rate * g, velocity);
  }
};

struct RmsPropRule {
  static constexpr std::size_t slots = 2;

  constexpr auto operator()(auto rate, auto /*count*/, const auto& settings, auto w, auto g, auto& power,
                            auto& velocity) const {
    const auto [rho, momentum, epsilon] = settings;
    power = rho * power + (1 - rho) * weft::square(g);
    velocity = momentum * velocity + rate * g * weft::rsqrt(power + epsilon);
    return w - velocity;
  }
};

struct AdamRule {
  static constexpr std::size_t slots = 2;

  template <class W>
  constexpr auto operator()(auto rate, auto count, const auto& settings, W w, auto g, auto& m, auto& v) const {
    const auto [beta_1, beta_2, epsilon, decay] = settings;
    // Keras rounds the betas to the weights' type for the bias correction alone.
    const auto reach = [&](auto beta) { return 1 - weft::pow(weft::cast<typename W::value_type>(beta), count); };
    const auto alpha = rate * weft::sqrt(reach(settings[1])) / reach(settings[0]);
    m = m + (g - m) * (1 - beta_1);
    v = v + (weft::square(g) - v) * (1 - beta_2);
    return w - w * (decay * rate) - m * alpha / (weft::sqrt(v) + epsilon);
  }
};

/// A setting that must lie in [0, bound).
struct Setting {
  const char* name;
  double value;
  double bound = HUGE_VAL;

  [[nodiscard]] double checked() const {
    if (value >= 0 && value < bound) return value;
    fail(std::string("optimizer: ") + name + " must be at least 0 and " + (bound == 1 ? "below 1" : "finite") +
         ", but is " + std::to_string(value));
  }
};

template <class X>
concept Optimizer = requires { typename X::detail_rule; };

}  // namespace detail::learn

namespace nn {

/// Gradient descent, optionally with momentum.
struct Sgd {
  double learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;

  using detail_rule = detail::learn::SgdRule;
  [[nodiscard]] std::array<detail::learn::Setting, 2> detail_settings() const {
    return {{{"momentum", momentum, 1}, {"nesterov", nesterov ? 1.0 : 0.0}}};
  }
};

/// Divides each gradient by the root of a running mean of its square. The epsilon is inside the root.
struct RmsProp {
  double learning_rate = 0.001;
  double rho = 0.9;
  double momentum = 0;
  double epsilon = 1e-7;

  using detail_rule = detail::learn::RmsPropRule;
  [[nodiscard]] std::array<detail::learn::Setting, 3> detail_settings() const {
    return {{{"rho", rho, 1}, {"momentum", momentum, 1}, {"epsilon", epsilon}}};
  }
};

/// Adam with decoupled weight decay: each update first takes `learning_rate * weight_decay` of every weight away.
struct AdamW {
  double learning_rate = 0.001;
  double weight_decay = 0.004;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;

  using detail_rule = detail::learn::AdamRule;
  [[nodiscard]] std::array<detail::learn::Setting, 4> detail_settings() const {
    return {{{"beta_1", beta_1, 1}, {"beta_2", beta_2, 1}, {"epsilon", epsilon}, {"weight_decay", weight_decay}}};
  }
};

/// Kingma and Ba's Adam.
struct Adam {
  double learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;

  using detail_rule = detail::learn::AdamRule;
  [[nodiscard]] auto detail_settings() const {
    return AdamW{learning_rate, 0, beta_1, beta_2, epsilon}.detail_settings();
  }
};

/// All that an optimiser remembers. Its settings are data, so `learning_rate` may change between updates.
template <class Slots, class Rate, class Steps, class Settings, class Rule>
struct OptimizerState {
  Slots slots;  ///< The running averages, each with the structure of the model.
  Rate learning_rate;
  Steps steps;        ///< How many updates have been made.
  Settings settings;  ///< The optimiser's other fields, as a vector.
  Rule detail_rule;
  WEFT_EXTENSION_TYPE(OptimizerState, "weft.nn.OptimizerState", slots, learning_rate, steps, settings, detail_rule);
};

}  // namespace nn

namespace detail::learn {

/// The state before the first update, with `zeros()` for each slot.
template <Optimizer O>
auto initial_state(const O& optimizer, const auto& zeros) {
  using Rule = typename O::detail_rule;
  const auto settings =
      std::apply([](const auto&... each) { return Tensor<double, sizeof...(each)>{each.checked()...}; },
                 optimizer.detail_settings());
  const Tensor<double> rate(Setting{"learning_rate", optimizer.learning_rate}.checked());
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return nn::OptimizerState{std::array<decltype(zeros()), Rule::slots>{(static_cast<void>(I), zeros())...}, rate,
                              Tensor<Index>(), settings, nn::Lambda<Rule>()};
  }(std::make_index_sequence<Rule::slots>{});
}

/// Zeros in the shape of a weight. Running squares would underflow in 16 bits.
template <class Leaf>
auto zero_slot(const Leaf& weight) {
  auto slot = uninitialized<Like<Tensor, Widened<typename LeafSpec<Leaf>::value_type>, LeafSpec<Leaf>>>(
      "optimizer_state", known_dims(weight));
  std::fill_n(slot.data(), slot.size(), 0);
  return slot;
}

WEFT_DETAIL_REFUSAL(NotTheSameModel,
                    "apply_gradients: the gradient and the optimiser's state must have the structure of the model.");

struct ApplyGradients {
  template <class Model, class State, class Gradient>
  constexpr auto operator()(const Model& given_model, const State& given_state, const Gradient& given_gradient) const {
    Builder& builder = detail::builder_in(given_state);
    auto model = detail::to_symbols(builder, given_model);
    auto state = detail::to_symbols(builder, given_state);
    state.steps = state.steps + 1;
    if constexpr (tree::same_structure<Model, Gradient> && tree::same_structure<Model, decltype(state.slots[0])>) {
      const auto update = [&]<class W>(W& w, const auto& g, auto&... slot) {
        using T = typename W::value_type;
        if constexpr (Floating<T>) {
          using Wide = Like<Symbol, Widened<T>, W>;
          const Wide next =
              step(state, state.detail_rule, Wide(widen(w.detail_value)), weft::cast<Widened<T>>(g), slot...);
          w = W(detail::cast(next.detail_value, dtype_of<T>));
        }
      };
      const auto gradient = detail::to_symbols(builder, given_gradient);
      std::apply([&](auto&... slots) { tree::for_each(update, model, gradient, slots...); }, state.slots);
    } else {
      refuse<NotTheSameModel<Model, Gradient>>();
    }
    return std::pair{model, state};
  }

 private:
  template <class State, class Rule>
  static constexpr auto step(const State& state, nn::Lambda<Rule> /*rule*/, auto w, auto g, auto&... slot) {
    const auto number = [](const auto& x) { return Number<double>(detail::cast(x.detail_value, DType::f64)); };
    const auto settings = [&]<Index... I>(std::integer_sequence<Index, I...>) {
      return std::array{number(weft::slice(state.settings, weft::at<I>()))...};
    }(std::make_integer_sequence<Index, dims_in<decltype(State::settings)>[0]>{});
    return Rule{}(number(state.learning_rate), number(state.steps), settings, w, g, slot...);
  }
};

}  // namespace detail::learn

namespace nn {
inline namespace WEFT_DETAIL_ARCH {

/// The state of `optimizer` before its first update of `model`.
template <detail::Data Model, detail::learn::Optimizer Optimizer>
[[nodiscard]] auto optimizer_state(const Model& model, const Optimizer& optimizer) {
  return detail::learn::initial_state(optimizer, [&] {
    return detail::tree::map([](const auto& weight) { return detail::learn::zero_slot(weight); }, model);
  });
}

/// `apply_gradients(model, state, gradient)` gives the pair of the model and the state after one update. It is a
/// compiled function, so on symbols it joins the caller's graph.
inline constexpr CompiledFunction<detail::learn::ApplyGradients> apply_gradients{};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace nn
}  // namespace weft
