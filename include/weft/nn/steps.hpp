// What happens to one batch, as plain traceable functions, and the seam that decides how those are run.
#pragma once

#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/flow/grad.hpp"
#include "weft/function/compile.hpp"
#include "weft/nn/lambda.hpp"
#include "weft/nn/non_trainable.hpp"
#include "weft/nn/optimizers.hpp"
#include "weft/nn/options.hpp"
#include "weft/ops/fill.hpp"
#include "weft/ops/reductions.hpp"

namespace weft::detail::learn {

// A compiler shows the line of a nested requirement that fails, and so its comment.
template <class X>
concept IsModel = requires { requires tree::Node<X>; };  // A model's struct needs WEFT_EXTENSION_TYPE.
template <class F>
concept IsLoss = requires { requires Stateless<F>; };  // A loss captures nothing. Put its data among the labels.

/// A batch's mean loss and accuracy, as doubles of rank 0. The accuracy is NaN where the loss defines none.
template <class Loss, class Labels, class Predictions>
constexpr auto score(const Labels& labels, const Predictions& predictions) {
  const auto loss = weft::cast<double>(weft::mean(Loss{}(labels, predictions)));
  if constexpr (requires { Loss{}.accuracy(labels, predictions); })
    return std::pair{loss, weft::cast<double>(weft::mean(Loss{}.accuracy(labels, predictions)))};
  else
    return std::pair{loss, weft::full_like(loss, std::numeric_limits<double>::quiet_NaN())};
}

/// Gives {model, optimiser state, key, {loss, accuracy, sound}}. Unless the loss and every squared gradient are finite,
/// `sound` is false and the first three are as they were. Since every write thus waits for the whole backward pass, an
/// error within the graph also leaves them alone.
template <class Loss>
struct TrainStep {
  constexpr auto operator()(const auto& model, const auto& optimizer, const auto& key, const auto& x,
                            const auto& y) const {
    const auto keys = rng::split(key);
    const auto objective = [&](const auto& weights) {
      const rng::Generator generator{VariableSymbol<Symbol<std::uint32_t, 2>>(keys[1].detail_value)};
      const auto [predictions, called] = StatelessCall{}(weights, x, generator);
      const auto [loss, accuracy] = learn::score<Loss>(y, predictions);
      return std::tuple{loss, accuracy, called};
    };
    const auto [results, rounded] = weft::value_and_grad(objective)(model);
    const auto& [loss, accuracy, called] = results;
    // In 16 bits, a small gradient would underflow on its way to the optimiser.
    auto gradient = tree::map(
        []<class G>(const G& g) { return Like<Symbol, Widened<typename G::value_type>, G>(unrounded(g.detail_value)); },
        rounded);
    const auto update = learn::update_of(called, optimizer);
    update.clip(gradient);

    Symbol<bool> sound = weft::isfinite(loss);
    const auto inspect = [&]<class G>(const G& g) {
      // The optimisers keep running means of the squares, which one infinity would turn into NaN.
      if constexpr (Floating<typename G::value_type>) sound = sound && weft::all(weft::isfinite(weft::square(g)));
    };
    learn::for_each_trainable(inspect, gradient);

    auto [next_model, next_optimizer] = update.apply(gradient);
    auto next_key = keys[0];
    const auto keep_if_unsound = [&]<class X>(X& next, const auto& old) {
      const Value before = detail::to_symbol(builder_of(key), old).detail_value;
      if (next.detail_value.id != before.id) next = X(weft::where(sound, next, old).detail_value);
    };
    tree::for_each(keep_if_unsound, std::tie(next_model, next_optimizer, next_key), std::tie(model, optimizer, key));
    return std::tuple{next_model, next_optimizer, next_key, std::tuple{loss, accuracy, sound}};
  }
};

/// Gives {loss, accuracy}.
template <class Loss>
struct TestStep {
  constexpr auto operator()(const auto& model, const auto& x, const auto& y) const {
    return learn::score<Loss>(y, model(x));
  }
};

struct PredictStep {
  constexpr auto operator()(const auto& model, const auto& x) const { return model(x); }
};

/// The results of `TrainStep` that are not state.
struct Outcome {
  Tensor<double> loss, accuracy;
  Tensor<bool> sound = true;
};

/// The memory of each tensor, variable or number in a tree.
template <class X>
auto memory_in(X& x) {
  const auto place = []<class Leaf>(Leaf& leaf) {
    if constexpr (is_variable<std::remove_const_t<Leaf>>)
      return detail::memory_of(leaf);
    else if constexpr (Scalar<Leaf>)
      return View<Leaf>(&leaf, Dims{});
    else
      return weft::view(leaf);
  };
  return tree::map(place, x);
}

inline namespace WEFT_DETAIL_ARCH {

/// Runs the steps for a type of model. `fit`, `evaluate` and `predict` reach a model only through one of these, made
/// once for each call, so a model that lives elsewhere, such as on a mesh, needs no more than a specialisation.
template <class Model>
class Runner {
 public:
  explicit Runner(PoolRef pool) : pool_(std::move(pool)) {}

  /// Where several processes share a model, these make an error in one end `work` in all, and give all one key.
  static auto together(const Model& /*model*/, const auto& work) { return work(); }
  static rng::Key common_key(const Model& /*model*/, const rng::Key& key) { return key; }

  /// Refuses a source whose batches do not suit the model.
  static void expect_suitable(const Model& /*model*/, const char* /*operation*/, const auto& /*source*/) {}

  static auto initial_state(const Model& model, const Optimizer auto& optimizer) {
    return nn::optimizer_state(model, optimizer);
  }

  // Results are deduced from here to `pass_over`, which keeps these calls out of the backtrace of a refusal in Clang.

  /// Updates the first three arguments in place.
  template <class Loss>
  auto train(Model& model, auto& optimizer, rng::Key& key, const auto& x, const auto& y) const {
    Outcome outcome;
    std::tuple targets{learn::memory_in(model), learn::memory_in(optimizer), weft::view(key),
                       std::tie(outcome.loss, outcome.accuracy, outcome.sound)};
    run_into<TrainStep<Loss>>(targets, model, optimizer, key, x, y);
    return outcome;
  }

  template <class Loss>
  [[nodiscard]] auto test(const Model& model, const auto& x, const auto& y) const {
    Outcome outcome;
    auto targets = std::tie(outcome.loss, outcome.accuracy);
    run_into<TestStep<Loss>>(targets, model, x, y);
    return outcome;
  }

  /// Gives a tree of tensors.
  template <class X>
  [[nodiscard]] auto predict(const Model& model, const X& x) const {
    return Specialisation<PredictStep, FormOf<Model>, FormOf<X>>::call(scratch(), model, x);
  }

 private:
  [[nodiscard]] Scratch scratch() const {
    Scratch scratch;
    scratch.team = pool_.detail_team.get();
    return scratch;
  }

  // This goes round `validate()`, which is meant for a model and not for its running averages.
  template <class Step, class... A>
  auto run_into(auto& targets, const A&... arguments) const {
    Specialisation<Step, FormOf<A>...>::into(scratch(), "step", targets, arguments...);
  }

  PoolRef pool_;
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::learn
