// Runs a random case on the interpreter.
#pragma once

#include <cstddef>
#include <vector>

#include "interpreter/results.hpp"
#include "support/dense_case.hpp"

namespace weft::detail {

inline std::vector<PlainArray> run(const RandomCase& given, const RunContext& context = {}) {
  std::vector<std::vector<std::byte>> memory;
  std::vector<ArrayRef> arguments;
  for (const PlainArray& x : given.arguments)
    arguments.push_back({x.dtype, x.dims, memory.emplace_back(x.to_memory()).data()});
  std::vector<PlainArray> results;
  for (const AnyTensor& result : results_of(Runnable(given.graph, registry()), arguments, context)) {
    const ArrayRef x = ref_to(result);
    results.push_back(PlainArray::from_memory(x.dtype, x.dims, x.data));
  }
  return results;
}

}  // namespace weft::detail
