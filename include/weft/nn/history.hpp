// What training reports: scores and epochs.
#pragma once

#include <optional>
#include <vector>

#include "weft/base/shape.hpp"

namespace weft {
namespace nn {

/// Means over all the examples.
struct Scores {
  double loss = 0;
  /// NaN unless the loss has a member `accuracy`, as the cross-entropies do.
  double accuracy = 0;
};

/// One pass over the training data. Each batch was scored before its update.
struct Epoch : Scores {
  /// From 1, and counting those of earlier calls with the same `TrainingState`.
  Index number = 0;
  std::optional<Scores> validation = std::nullopt;
  /// The time of the pass, without validation.
  double seconds = 0;
};

using History = std::vector<Epoch>;

}  // namespace nn

namespace detail::learn {

/// Adds up the batches of one pass.
struct Tally {
  Index batches = 0, examples = 0;
  nn::Scores totals{};

  void add(double loss, double accuracy, Index count) {
    examples += count;
    totals.loss += loss * static_cast<double>(count);
    totals.accuracy += accuracy * static_cast<double>(count);
  }
  [[nodiscard]] nn::Scores means() const {
    return {totals.loss / static_cast<double>(examples), totals.accuracy / static_cast<double>(examples)};
  }
};

}  // namespace detail::learn
}  // namespace weft
