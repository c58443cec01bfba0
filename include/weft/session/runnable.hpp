// Runs a graph that was planned at run time on `AnyTensor`s.
#pragma once

#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "weft/session/any_tensor.hpp"
#include "weft/session/tile_executor.hpp"

namespace weft::detail {

inline ArrayRef ref_to(const AnyTensor& x) { return {AnyTensorAccess::dtype(x), AnyTensorAccess::dims(x), x.data()}; }

/// Keeps `to`'s memory if it is of the right size.
inline void copy_to(AnyTensor& to, const ArrayRef& from) {
  AnyTensorAccess::reset(to, from.dtype, from.dims);
  if (to.size() > 0) std::memcpy(to.data(), from.data, static_cast<std::size_t>(AnyTensorAccess::bytes(to)));
}

/// Any number of threads may run one. Whatever the graph says, a run touches no memory but its own.
class Runnable {
 public:
  /// Verifies and plans. The graph's tables and the texts of its checks must outlive this, and each table must be as
  /// large as the nodes that name it say.
  Runnable(const Graph& graph, const Registry& registry) : tiles_(graph, registry) {}

  [[nodiscard]] const Plan& plan() const { return tiles_.plan; }
  [[nodiscard]] std::size_t parameters() const { return tiles_.parameters.size(); }
  [[nodiscard]] std::size_t outputs() const { return static_cast<std::size_t>(tiles_.plan.graph.outputs); }

  /// `argument(number)` gives an `ArrayRef`, and `output(number)` an `AnyTensor&` that is no argument. An output of the
  /// right size keeps its memory. After an error, the outputs' elements are unspecified.
  void run(const auto& argument, const auto& output, const RunContext& context) const {
    TileExecutor(tiles_, context).run(argument, [&](std::size_t number, DType dtype, const Dims& dims) {
      AnyTensor& tensor = output(number);
      AnyTensorAccess::reset(tensor, dtype, dims);
      return tensor.data();
    });
  }

  [[nodiscard]] std::vector<AnyTensor> operator()(std::span<const ArrayRef> arguments,
                                                  const RunContext& context = {}) const {
    if (arguments.size() != parameters())
      fail("run: " + std::to_string(arguments.size()) + " arguments were given for " + std::to_string(parameters()) +
           " parameters");
    std::vector<AnyTensor> results(outputs());
    run([&](std::size_t number) { return arguments[number]; },
        [&](std::size_t number) -> AnyTensor& { return results[number]; }, context);
    return results;
  }

 private:
  TilePlan tiles_;
};

}  // namespace weft::detail
