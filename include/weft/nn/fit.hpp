// `fit` and `evaluate`: the loops over epochs and batches.
#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/nn/batches.hpp"
#include "weft/nn/options.hpp"
#include "weft/nn/progress.hpp"
#include "weft/nn/steps.hpp"

namespace weft {
namespace nn {

/// All that training depends on apart from the model and the data. Saved with the model, it is a checkpoint.
template <class Optimizer, class Key, class Epochs>
struct TrainingState {
  Optimizer optimizer;
  Key key;
  Epochs epochs;  ///< How many are complete.
  WEFT_EXTENSION_TYPE(TrainingState, "weft.nn.TrainingState", optimizer, key, epochs);
};

}  // namespace nn

namespace detail::learn {

template <class X>
inline constexpr bool is_training_state = false;
template <class O>
inline constexpr bool is_training_state<nn::TrainingState<O, rng::Key, Tensor<Index>>> = true;

template <class X>
concept OptimizerOrState = Optimizer<std::remove_cvref_t<X>> || is_training_state<std::remove_reference_t<X>>;

/// Two paths to one weight would each get an update of their own.
void expect_untied(auto& model) {
  std::vector<std::pair<std::string, Footprint>> seen;
  const auto add = [&]<class Leaf>(const tree::Path& path, [[maybe_unused]] Leaf& leaf) {
    if constexpr (Dense<Leaf>) {
      const Footprint footprint = Footprint::of(learn::memory_in(leaf));
      for (const auto& [earlier, other] : seen)
        if (footprint.overlaps(other))
          fail("fit: the weights '" + earlier + "' and '" + path.text() +
               "' share memory. To tie weights, keep them in one field and use it twice");
      seen.emplace_back(path.text(), footprint);
    }
  };
  tree::for_each_with_path(add, model);
}

/// Scores each batch by `step(x, y)`, and shows the tally to `watch(tally, count of batches)`.
auto pass_over(const auto& source, const Round& round, const char* operation, Index epoch, const auto& step,
               const auto& watch) {
  Tally tally;
  source.each(round, [&](const auto& batch, Index batches) {
    learn::in_batch(operation, epoch, ++tally.batches, [&] {
      const Index count = detail::batch_size(std::get<1>(batch), "labels");
      if (count == 0) return;
      const Outcome outcome = step(std::get<0>(batch), std::get<1>(batch));
      const double loss = outcome.loss.item();
      if (!outcome.sound.item())
        fail(std::string(std::isnan(loss)   ? "the loss is NaN"
                         : std::isinf(loss) ? "the loss is infinite"
                                            : "a gradient is NaN, or its square is infinite") +
             ". The weights are as they were before this batch");
      if (std::isnan(loss)) fail("the loss is NaN");  // without an update, an infinite loss is still a result
      tally.add(loss, outcome.accuracy.item(), count);
    });
    watch(tally, batches);
  });
  if (tally.examples == 0) fail(std::string(operation) + ": there are no examples");
  return tally;
}

/// What picks the order of a dataset that reshuffles. A run that may be resumed cannot rely on the dataset's own count.
enum class Passes : std::uint8_t { by_epoch, by_own_count };

inline namespace WEFT_DETAIL_ARCH {

/// Call it within `Runner::together`.
template <class Loss, class Model, class Data>
nn::History run_epochs(Model& model, const Data& data, auto& state, const nn::FitOptions& options, Passes passes) {
  using Clock = std::chrono::steady_clock;
  require_at_least(0, options.epochs, "fit: the number of epochs");
  if (is_dataset<Data> && options.shuffle.value_or(false))
    fail("fit: a dataset has its own order, so the options must not shuffle. Call its member shuffle");
  detail::validate(model);
  learn::expect_untied(model);
  const auto source = learn::labelled_batches_of(data, options.batch_size, "fit");
  Runner<Model>::expect_suitable(model, "fit", source);
  Runner<Model> runner(options.pool);
  const auto step = [&](const auto& x, const auto& y) {
    return runner.template train<Loss>(model, state.optimizer, state.key, x, y);
  };

  nn::History history;
  const auto run_epoch = [&](Index left) {
    const Index number = state.epochs.item() + 1;
    learn::check_settings(state.optimizer);
    Round round;
    if (passes == Passes::by_epoch) round.pass = number - 1;
    if (options.shuffle.value_or(true)) round.shuffle = rng::split<3>(state.key)[2];  // a step takes the first two
    ProgressBar bar(options.progress ? stderr : nullptr, number, number - 1 + left);
    const auto watch = [&](const Tally& tally, Index batches) { bar.update(tally, batches); };

    const Clock::time_point start = Clock::now();
    const Tally tally = learn::pass_over(source, round, "fit", number, step, watch);
    nn::Epoch epoch{tally.means(), number, std::nullopt, std::chrono::duration<double>(Clock::now() - start).count()};
    state.epochs = number;
    bar.finish(tally);
    if (options.validation) bar.show_validation(epoch.validation.emplace(options.validation()));
    return options.on_epoch.call(history.emplace_back(epoch));
  };
  for (Index left = options.epochs; left > 0; --left)
    if (run_epoch(left) == nn::Training::stop) break;
  return history;
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail::learn

namespace nn {
inline namespace WEFT_DETAIL_ARCH {

/// The state before any training of `model`.
template <detail::learn::IsModel Model, detail::learn::Optimizer Optimizer>
[[nodiscard]] auto training_state(const Model& model, const Optimizer& optimizer, const rng::Key& key = rng::key()) {
  using Runner = detail::learn::Runner<Model>;
  return Runner::together(model, [&] {
    return TrainingState{Runner::initial_state(model, optimizer), Runner::common_key(model, key), Tensor<Index>()};
  });
}

/// Trains `model` in place, and goes on from where `state` is. `data` is a dataset of batches (x, y), or examples in
/// memory as `std::tie(x, y)`. `loss(y, model(x))` captures nothing, and its mean is what falls.
template <detail::learn::IsModel Model, detail::learn::Labelled Data, detail::learn::IsLoss Loss, class Optimizer>
  requires(!std::is_const_v<Model>)
History fit(Model& model, const Data& data, Loss /*loss*/, TrainingState<Optimizer, rng::Key, Tensor<Index>>& state,
            const FitOptions& options = {}) {
  namespace learn = detail::learn;
  return learn::Runner<Model>::together(model, [&] {
    if (options.key) detail::fail("fit: a TrainingState has its own key, so the options must not give one");
    return learn::run_epochs<Loss>(model, data, state, options, learn::Passes::by_epoch);
  });
}

/// The same from the start, with a new state for `optimizer`.
template <detail::learn::IsModel Model, detail::learn::Labelled Data, detail::learn::IsLoss Loss,
          detail::learn::Optimizer Optimizer>
  requires(!std::is_const_v<Model>)
History fit(Model& model, const Data& data, Loss /*loss*/, const Optimizer& optimizer, const FitOptions& options = {}) {
  namespace learn = detail::learn;
  return learn::Runner<Model>::together(model, [&] {
    auto state = nn::training_state(model, optimizer, options.key ? *options.key : rng::key());
    return learn::run_epochs<Loss>(model, data, state, options, learn::Passes::by_own_count);
  });
}

/// The same for the rows of `x` and `y`, with an optimiser or a state.
template <detail::learn::IsModel Model, detail::Data X, detail::Data Y, detail::learn::IsLoss Loss,
          detail::learn::OptimizerOrState Optimizer>
  requires(!std::is_const_v<Model>)
History fit(Model& model, const X& x, const Y& y, Loss loss, Optimizer&& optimizer, const FitOptions& options = {}) {
  return nn::fit(model, std::tie(x, y), loss, optimizer, options);
}

/// The mean loss and accuracy of `model` on data as for `fit`, without dropout.
template <detail::learn::IsModel Model, detail::learn::Labelled Data, detail::learn::IsLoss Loss>
[[nodiscard]] Scores evaluate(const Model& model, const Data& data, Loss /*loss*/, const BatchOptions& options = {}) {
  namespace learn = detail::learn;
  return learn::Runner<Model>::together(model, [&] {
    detail::validate(model);
    const auto source = learn::labelled_batches_of(data, options.batch_size, "evaluate");
    learn::Runner<Model>::expect_suitable(model, "evaluate", source);
    const learn::Runner<Model> runner(options.pool);
    const auto step = [&](const auto& x, const auto& y) { return runner.template test<Loss>(model, x, y); };
    return learn::pass_over(source, {}, "evaluate", 0, step, [](const auto&... /*progress*/) {}).means();
  });
}

/// The same for the rows of `x` and `y`.
template <detail::learn::IsModel Model, detail::Data X, detail::Data Y, detail::learn::IsLoss Loss>
[[nodiscard]] Scores evaluate(const Model& model, const X& x, const Y& y, Loss loss, const BatchOptions& options = {}) {
  return nn::evaluate(model, std::tie(x, y), loss, options);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace nn
}  // namespace weft
