// Recovers which nodes of the graph a kernel of a plan computes.
#pragma once

#include "weft/plan/buffers.hpp"

namespace weft::detail {

/// Both lists are in the graph's order. A cheap node may be computed by several kernels.
struct KernelNodes {
  Vector<int> computed;
  Vector<int> stored;
};

inline KernelNodes nodes_of_kernel(const Plan& plan, int kernel) {
  const Graph& graph = plan.graph;
  Vector<bool> stored(graph.nodes.size());
  for_each_store(plan, kernel, [&](const Term& store) { stored[store.node] = true; });
  Vector<bool> computed = stored;
  KernelNodes nodes;
  for (int id = graph.nodes.size() - 1; id >= 0; --id) {
    if (!computed[id]) continue;
    nodes.computed.push(id);
    if (stored[id]) nodes.stored.push(id);
    for (const int operand : graph[id].operands)
      if (operand != none && plan.allocation_of[operand] == none) computed[operand] = true;
  }
  nodes.computed.reverse();
  nodes.stored.reverse();
  return nodes;
}

}  // namespace weft::detail
