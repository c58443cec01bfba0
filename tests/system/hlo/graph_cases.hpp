// Writes a graph that was built at run time as a case, with the reference evaluator's results.
#pragma once

#include <string>
#include <vector>

#include "support/reference.hpp"
#include "system/hlo/cases.hpp"
#include "weft/plan/pipeline.hpp"
#include "weft/print/fused_hlo.hpp"

namespace weft::test {

inline void write_graph(CaseWriter writer, const detail::Graph& graph, const detail::OpTable& ops,
                        const std::vector<detail::PlainArray>& arguments, const std::vector<Index>& slots = {}) {
  const std::string traced = hlo_text(graph, slots.data());
  writer.modules(traced, fused_hlo_text(make_plan(simplify(graph), {}), slots.data()));
  const auto results = evaluate_reference(graph, ops, arguments, slots);
  for (const auto& array : arguments) writer.argument(array.dtype, array.dims, array.to_memory().data());
  for (const auto& array : results) writer.result(array.dtype, array.dims, array.to_memory().data());
}

}  // namespace weft::test
