// Runs a planned graph without a session.
#pragma once

#include <cstddef>
#include <vector>

#include "weft/interpreter/runnable.hpp"

namespace weft::detail {

inline std::vector<AnyTensor> results_of(const Runnable& runnable, const std::vector<ArrayRef>& arguments,
                                         const RunContext& context = {}) {
  std::vector<AnyTensor> results(static_cast<std::size_t>(runnable.plan().graph.outputs));
  runnable.run([&](std::size_t number) { return arguments.at(number); },
               [&](std::size_t number) -> AnyTensor& { return results.at(number); }, context);
  return results;
}

}  // namespace weft::detail
