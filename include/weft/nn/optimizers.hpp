// The optimisers, with Keras's formulas and defaults, and the state that they keep between updates.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <sstream>
#include <string_view>
#include <tuple>
#include <utility>

#include "weft/flow/construct.hpp"
#include "weft/nn/non_trainable.hpp"
#include "weft/ops/composites.hpp"
#include "weft/tree/extension.hpp"

namespace weft {
namespace detail::learn {

/// Fails unless a setting of rank 0 lies in [least, bound).
void check_setting(std::string_view name, const auto& setting, double least = 0, double bound = HUGE_VAL) {
  const double value = setting.item();
  if (least <= value && value < bound) return;
  std::ostringstream message;
  message << "optimizer: " << name << " must be at least " << least << " and " << (bound == 1 ? "below 1" : "finite")
          << ", but is " << value;
  fail(message.str());
}

/// An epsilon that is 0 as a float would turn a gradient of 0 into NaN.
inline constexpr double least_epsilon = 1e-37;

// A rule holds an optimiser's settings. It gives a weight's new value, and updates its `detail_slots` running averages.
// The rate, the count of this update from 1 and the settings are numbers there, so they are combined in double before
// they meet a tensor. A rule with a `limit` first sees the whole gradient, in its `detail_clip`.

template <class Momentum, class Nesterov>
struct SgdRule {
  Momentum momentum;
  Nesterov nesterov;
  static constexpr std::size_t detail_slots = 1;

  void validate() const { learn::check_setting("momentum", momentum, 0, 1); }

  constexpr auto detail_update(auto rate, auto /*count*/, auto w, auto g, auto& velocity) const {
    velocity = momentum * velocity - rate * g;
    return w + weft::where(nesterov != 0, momentum * velocity - rate * g, velocity);
  }

  WEFT_EXTENSION_TYPE(SgdRule, "weft.nn.Sgd", momentum, nesterov);
};

template <class Rho, class Momentum, class Epsilon>
struct RmsPropRule {
  Rho rho;
  Momentum momentum;
  Epsilon epsilon;
  static constexpr std::size_t detail_slots = 2;

  void validate() const {
    learn::check_setting("rho", rho, 0, 1);
    learn::check_setting("momentum", momentum, 0, 1);
    learn::check_setting("epsilon", epsilon, least_epsilon);
  }

  constexpr auto detail_update(auto rate, auto /*count*/, auto w, auto g, auto& power, auto& velocity) const {
    power = rho * power + (1 - rho) * weft::square(g);
    velocity = momentum * velocity + rate * g * weft::rsqrt(power + epsilon);
    return w - velocity;
  }

  WEFT_EXTENSION_TYPE(RmsPropRule, "weft.nn.RmsProp", rho, momentum, epsilon);
};

template <class Beta1, class Beta2, class Epsilon, class Decay>
struct AdamRule {
  Beta1 beta_1;
  Beta2 beta_2;
  Epsilon epsilon;
  Decay weight_decay;
  static constexpr std::size_t detail_slots = 2;

  void validate() const {
    learn::check_setting("beta_1", beta_1, 0, 1);
    learn::check_setting("beta_2", beta_2, 0, 1);
    learn::check_setting("epsilon", epsilon, least_epsilon);
    learn::check_setting("weight_decay", weight_decay);
  }

  template <class W>
  constexpr auto detail_update(auto rate, auto count, W w, auto g, auto& m, auto& v) const {
    // Keras rounds the betas to the weights' type for the bias correction alone.
    const auto reach = [&](auto beta) { return 1 - weft::pow(weft::cast<typename W::value_type>(beta), count); };
    const auto alpha = rate * weft::sqrt(reach(beta_2)) / reach(beta_1);
    m = m + (g - m) * (1 - beta_1);
    v = v + (weft::square(g) - v) * (1 - beta_2);
    return w - w * (weight_decay * rate) - m * alpha / (weft::sqrt(v) + epsilon);
  }

  WEFT_EXTENSION_TYPE(AdamRule, "weft.nn.Adam", beta_1, beta_2, epsilon, weight_decay);
};

template <class X>
concept Optimizer = requires(const X& x) { x.detail_rule(); };

}  // namespace detail::learn

namespace nn {

/// Gradient descent, optionally with momentum.
struct Sgd {
  double learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;

  [[nodiscard]] auto detail_rule() const {
    return detail::learn::SgdRule<Tensor<double>, Tensor<bool>>{momentum, nesterov};
  }
};

/// Divides each gradient by the root of a running mean of its square. The epsilon is inside the root.
struct RmsProp {
  double learning_rate = 0.001;
  double rho = 0.9;
  double momentum = 0;
  double epsilon = 1e-7;

  [[nodiscard]] auto detail_rule() const {
    using S = Tensor<double>;
    return detail::learn::RmsPropRule<S, S, S>{rho, momentum, epsilon};
  }
};

/// Adam with decoupled weight decay: each update first takes `learning_rate * weight_decay` of every weight away.
struct AdamW {
  double learning_rate = 0.001;
  double weight_decay = 0.004;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;

  [[nodiscard]] auto detail_rule() const {
    using S = Tensor<double>;
    return detail::learn::AdamRule<S, S, S, S>{beta_1, beta_2, epsilon, weight_decay};
  }
};

/// Kingma and Ba's Adam.
struct Adam {
  double learning_rate = 0.001;
  double beta_1 = 0.9;
  double beta_2 = 0.999;
  double epsilon = 1e-7;

  [[nodiscard]] auto detail_rule() const { return AdamW{learning_rate, 0, beta_1, beta_2, epsilon}.detail_rule(); }
};

/// All that an optimiser remembers. Its settings are data, so they may change between updates.
template <class Slots, class Rate, class Steps, class Settings>
struct OptimizerState {
  Slots slots;  ///< The running averages, each with the structure of the model.
  Rate learning_rate;
  Steps steps;        ///< How many updates have been made.
  Settings settings;  ///< The optimiser's other fields, under the same names.
  WEFT_EXTENSION_TYPE(OptimizerState, "weft.nn.OptimizerState", slots, learning_rate, steps, settings);
};

}  // namespace nn

namespace detail::learn {

/// The user may assign to these between updates.
void check_settings(const auto& state) {
  learn::check_setting("learning_rate", state.learning_rate);
  state.settings.validate();
}

/// The state before the first update, with `zeros()` for each slot.
auto initial_state(const Optimizer auto& optimizer, const auto& zeros) {
  auto state = [&]<std::size_t... I>(std::index_sequence<I...>) {
    return nn::OptimizerState{std::array<decltype(zeros()), sizeof...(I)>{(static_cast<void>(I), zeros())...},
                              Tensor<double>(optimizer.learning_rate), Tensor<Index>(), optimizer.detail_rule()};
  }(std::make_index_sequence<decltype(optimizer.detail_rule())::detail_slots>{});
  learn::check_settings(state);
  return state;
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

constexpr Number<double> as_number(const auto& x) { return Number<double>(detail::cast(x.detail_value, DType::f64)); }

constexpr void clip_gradient(const auto& rule, const auto& model, auto& gradient) {
  if constexpr (requires { rule.limit; }) rule.detail_clip(model, gradient);
}

/// An update of a model of symbols, in two halves, between which a caller may inspect the gradient.
template <class Model, class State>
struct Update {
  Model model;
  State state;

  [[nodiscard]] constexpr auto rule() const {
    return tree::map([](const auto& setting) { return learn::as_number(setting); }, state.settings);
  }

  /// Takes a gradient of floats or doubles.
  constexpr void clip(auto& gradient) const { learn::clip_gradient(rule(), model, gradient); }

  [[nodiscard]] constexpr std::pair<Model, State> apply(const auto& gradient) const {
    std::pair next{model, state};
    next.second.steps = state.steps + 1;
    const auto update = [&, settings = rule()]<class W>(W& w, const auto& g, auto&... slot) {
      using T = typename W::value_type;
      if constexpr (Complex<T>) refuse<Misuse<&no_complex_form, W>>();
      if constexpr (Floating<T>) {
        using Wide = Like<Symbol, Widened<T>, W>;
        const Wide moved = settings.detail_update(as_number(state.learning_rate), as_number(next.second.steps),
                                                  Wide(widen(w.detail_value)), weft::cast<Widened<T>>(g), slot...);
        w = W(detail::cast(moved.detail_value, dtype_of<T>));
      }
    };
    std::apply([&](auto&... slots) { learn::for_each_trainable(update, next.first, gradient, slots...); },
               next.second.slots);
    return next;
  }
};

template <class Model, class State>
constexpr auto update_of(const Model& model, const State& state) {
  Builder& builder = detail::builder_in(state);
  return Update<SymbolsFor<Model>, SymbolsFor<State>>{detail::to_symbols(builder, model),
                                                      detail::to_symbols(builder, state)};
}

struct ApplyGradients {
  template <class Model, class State, class Gradient>
  constexpr auto operator()(const Model& model, const State& state, const Gradient& given) const {
    const auto update = learn::update_of(model, state);
    if constexpr (tree::same_structure<Model, Gradient> && tree::same_structure<Model, decltype(state.slots[0])>) {
      const auto widened = []<class G>(const G& g) { return weft::cast<Widened<typename G::value_type>>(g); };
      auto gradient = tree::map(widened, detail::to_symbols(detail::builder_in(state), given));
      update.clip(gradient);
      return update.apply(gradient);
    } else {
      refuse<NotTheSameModel<Model, Gradient>>();
      return std::pair{update.model, update.state};
    }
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
