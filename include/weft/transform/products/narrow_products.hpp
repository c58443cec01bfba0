// Lets matrix products read 16-bit floats as they are.
#pragma once

#include "weft/transform/dead_code.hpp"

namespace weft::detail {

/// Where both operands of a `dot` are widened from one 16-bit type, it takes them from before the cast. Their products
/// are exact in float, so the meaning is the same. The result is for the planner alone: the verifier would refuse it.
constexpr void narrow_products(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.kind != Kind::dot || node.dtype != DType::f32) continue;
    const Node& left = graph[node.operands[0]];
    const Node& right = graph[node.operands[1]];
    if (left.kind != Kind::cast || right.kind != Kind::cast) continue;
    if (const DType type = graph[left.operands[0]].dtype;
        !is_storage_only(type) || graph[right.operands[0]].dtype != type)
      continue;
    node.operands[0] = left.operands[0];
    node.operands[1] = right.operands[0];
  }
  graph = without_dead_code(graph);
}

}  // namespace weft::detail
