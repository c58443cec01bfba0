// Runs a graph that was planned at run time on `AnyTensor`s.
#pragma once

#include <cstddef>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/interpreter/executor.hpp"

namespace weft::detail {

/// Any number of threads may run one. Whatever the graph says, a run touches no memory but its own.
class Runnable {
 public:
  /// Verifies and plans. The graph's tables and the texts of its checks must outlive this, and each table must be as
  /// large as the nodes that name it say.
  Runnable(const Graph& graph, const Registry& registry) : tiles_(graph, registry) {}

  [[nodiscard]] const Plan& plan() const { return tiles_.plan; }

  /// `argument(number)` gives an `ArrayRef`, and `output(number)` an `AnyTensor&` that is no argument. An output of the
  /// right size keeps its memory. After an error, the outputs' elements are unspecified.
  void run(const auto& argument, const auto& output, const RunContext& context) const {
    TileExecutor(tiles_, context).run(argument, [&](std::size_t number, DType dtype, const Dims& dims) {
      return AnyTensorAccess::reset(output(number), dtype, dims);
    });
  }

 private:
  TilePlan tiles_;
};

}  // namespace weft::detail
