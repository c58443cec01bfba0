// `fit` and `evaluate`: the loops over epochs and batches.
#pragma once

#include <chrono>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/nn/history.hpp"
#include "weft/nn/predict.hpp"

namespace weft {
namespace nn {

/// What a callback may tell `fit` to do next.
enum class Training : std::uint8_t { proceed, stop };

}  // namespace nn

namespace detail::learn {

/// Holds a function of an epoch that returns a `nn::Training`, or nothing.
struct Callback {
  std::function<nn::Training(const nn::Epoch&)> call = [](const nn::Epoch& /*epoch*/) { return nn::Training::proceed; };

  Callback() = default;
  template <std::invocable<const nn::Epoch&> F>
    requires OneOf<std::invoke_result_t<F&, const nn::Epoch&>, void, nn::Training>
  Callback(F f)
      : call([f = std::move(f)](const nn::Epoch& epoch) mutable {
          if constexpr (std::is_void_v<decltype(f(epoch))>) {
            f(epoch);
            return nn::Training::proceed;
          } else {
            return f(epoch);
          }
        }) {}
};

/// Scores each batch by `step(x, y)`, and shows the tally to `watch(tally, count of batches)`.
Tally pass_over(const auto& source, const Round& round, const char* operation, Index epoch, const auto& step,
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
                                            : "a gradient is NaN or infinite") +
             ". The weights are as they were before this batch");
      tally.add(loss, outcome.accuracy.item(), count);
    });
    watch(tally, batches);
  });
  if (tally.examples == 0) fail(std::string(operation) + ": there are no examples");
  return tally;
}

}  // namespace detail::learn

namespace nn {

struct FitOptions {
  /// How many more passes to make.
  Index epochs = 1;
  /// This and `shuffle` are for examples in memory. A dataset is in batches already, and has its own order.
  Index batch_size = 32;
  bool shuffle = true;
  /// Fixes the shuffles and the dropout. Without it, each run differs. A `TrainingState` brings its own.
  std::optional<rng::Key> key = std::nullopt;
  /// Scores the model after each epoch: `[&] { return evaluate(model, held_out, loss); }`.
  std::function<Scores()> validation{};
  /// Gets each `Epoch` after its validation, and may return `Training::stop`.
  detail::learn::Callback on_epoch{};
  /// A thread pool to share each step's larger kernels: `.pool = pool`.
  detail::learn::AnyPool pool{};
  /// Whether to draw a progress bar, if the standard error stream is a terminal.
  bool progress = true;
};

/// All that training depends on apart from the model and the data. Saved with the model, it is a checkpoint.
template <class Optimizer, class Key, class Epochs>
struct TrainingState {
  Optimizer optimizer;
  Key key;
  Epochs epochs;  ///< How many are complete.
  WEFT_EXTENSION_TYPE(TrainingState, "weft.nn.TrainingState", optimizer, key, epochs);
};

inline namespace WEFT_DETAIL_ARCH {

/// The state before any training of `model`.
template <class Model, detail::learn::Optimizer Optimizer>
[[nodiscard]] auto training_state(const Model& model, const Optimizer& optimizer, const rng::Key& key = rng::key()) {
  using Runner = detail::learn::Runner<Model>;
  return TrainingState{Runner::initial_state(model, optimizer), Runner::common_key(model, key), Tensor<Index>()};
}

/// Trains `model` in place, and goes on from where `state` is. `data` is a dataset of batches (x, y), or examples in
/// memory as `std::tie(x, y)`. `loss(y, model(x))` captures nothing, and its mean is what falls.
template <class Model, detail::learn::Labelled Data, detail::learn::Stateless Loss, class Optimizer>
  requires(!std::is_const_v<Model>)
History fit(Model& model, const Data& data, Loss /*loss*/, TrainingState<Optimizer, rng::Key, Tensor<Index>>& state,
            const FitOptions& options = {}) {
  using namespace detail::learn;
  using Clock = std::chrono::steady_clock;
  detail::require_at_least(0, options.epochs, "fit: the number of epochs");
  if (options.key) detail::fail("fit: a TrainingState has its own key, so the options must not give one");
  detail::validate(model);
  const auto source = detail::learn::batches_of(data, options.batch_size, "fit");
  Runner<Model> runner(options.pool);
  const auto step = [&](const auto& x, const auto& y) {
    return runner.template train<Loss>(model, state.optimizer, state.key, x, y);
  };

  History history;
  const auto run_epoch = [&](Index left) {
    const Index number = state.epochs.item() + 1;
    Round round{number - 1};
    if (options.shuffle) round.shuffle = rng::split<3>(state.key)[2];  // a step takes the first two
    ProgressBar bar(options.progress ? stderr : nullptr, number, number - 1 + left);
    const auto watch = [&](const Tally& tally, Index batches) { bar.update(tally, batches); };

    const Clock::time_point start = Clock::now();
    const Tally tally = detail::learn::pass_over(source, round, "fit", number, step, watch);
    Epoch epoch{tally.means(), number, std::nullopt, std::chrono::duration<double>(Clock::now() - start).count()};
    state.epochs = number;
    bar.finish(tally);
    if (options.validation) bar.show_validation(epoch.validation.emplace(options.validation()));
    return options.on_epoch.call(history.emplace_back(epoch));
  };
  Runner<Model>::together(model, [&] {
    for (Index left = options.epochs; left > 0; --left)
      if (run_epoch(left) == Training::stop) break;
  });
  return history;
}

/// The same from the start, with a new state for `optimizer`.
template <class Model, detail::learn::Labelled Data, detail::learn::Stateless Loss, detail::learn::Optimizer Optimizer>
  requires(!std::is_const_v<Model>)
History fit(Model& model, const Data& data, Loss loss, const Optimizer& optimizer, FitOptions options = {}) {
  auto state = nn::training_state(model, optimizer, options.key ? *options.key : rng::key());
  options.key.reset();
  return nn::fit(model, data, loss, state, options);
}

/// The same for the rows of `x` and `y`, with an optimiser or a state.
template <class Model, detail::Data X, detail::Data Y, detail::learn::Stateless Loss, class Optimizer>
  requires(!std::is_const_v<Model>)
History fit(Model& model, const X& x, const Y& y, Loss loss, Optimizer&& optimizer, const FitOptions& options = {}) {
  return nn::fit(model, std::tie(x, y), loss, optimizer, options);
}

/// The mean loss and accuracy of `model` on data as for `fit`, without dropout.
template <class Model, detail::learn::Labelled Data, detail::learn::Stateless Loss>
[[nodiscard]] Scores evaluate(const Model& model, const Data& data, Loss /*loss*/, const BatchOptions& options = {}) {
  detail::validate(model);
  detail::learn::Runner<Model> runner(options.pool);
  const auto step = [&](const auto& x, const auto& y) { return runner.template test<Loss>(model, x, y); };
  const auto source = detail::learn::batches_of(data, options.batch_size, "evaluate");
  Scores scores;
  detail::learn::Runner<Model>::together(model, [&] {
    scores = detail::learn::pass_over(source, {}, "evaluate", 0, step, [](const auto&... /*progress*/) {}).means();
  });
  return scores;
}

/// The same for the rows of `x` and `y`.
template <class Model, detail::Data X, detail::Data Y, detail::learn::Stateless Loss>
[[nodiscard]] Scores evaluate(const Model& model, const X& x, const Y& y, Loss loss, const BatchOptions& options = {}) {
  return nn::evaluate(model, std::tie(x, y), loss, options);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace nn
}  // namespace weft
