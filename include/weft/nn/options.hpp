// The options of `fit`, `evaluate` and `predict`.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/nn/history.hpp"
#include "weft/ops/random.hpp"
#include "weft/runtime/pool_ref.hpp"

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

}  // namespace detail::learn

namespace nn {

/// The options of `fit`.
struct FitOptions {
  /// How many more passes to make.
  Index epochs = 1;
  /// 32 by default. It is an error with a dataset, which is in batches already.
  std::optional<Index> batch_size = std::nullopt;
  /// True by default for examples in memory. True is an error with a dataset, which has its own order.
  std::optional<bool> shuffle = std::nullopt;
  /// Fixes the shuffles and the dropout. Without it, each run differs. A `TrainingState` brings its own.
  std::optional<rng::Key> key = std::nullopt;
  /// Scores the model after each epoch: `[&] { return evaluate(model, held_out, loss); }`.
  std::function<Scores()> validation{};
  /// Gets each `Epoch` after its validation, and may return `Training::stop`.
  detail::learn::Callback on_epoch{};
  /// A thread pool to share each step's larger kernels: `.pool = pool`.
  PoolRef pool{};
  /// Whether to draw a progress bar, if the standard error stream is a terminal.
  bool progress = true;
};

/// The options of `evaluate` and `predict`.
struct BatchOptions {
  /// 32 by default. It is an error with a dataset, which is in batches already.
  std::optional<Index> batch_size = std::nullopt;
  /// A thread pool to share each step's larger kernels: `.pool = pool`.
  PoolRef pool{};
};

}  // namespace nn
}  // namespace weft
