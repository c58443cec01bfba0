// Lets matrix products read and write 16-bit floats as they are.
#pragma once

#include "weft/transform/dead_code.hpp"

namespace weft::detail {

/// Where both operands of a `dot` are widened from one 16-bit type, it takes them from before the cast. Their products
/// are exact in float, so the meaning is the same.
constexpr void narrow_operands(Graph& graph, Node& dot) {
  const Node& left = graph[dot.operands[0]];
  const Node& right = graph[dot.operands[1]];
  if (left.kind != Kind::cast || right.kind != Kind::cast) return;
  if (const DType type = graph[left.operands[0]].dtype;
      !is_storage_only(type) || graph[right.operands[0]].dtype != type)
    return;
  dot.operands[0] = left.operands[0];
  dot.operands[1] = right.operands[0];
}

/// Where such a product is only rearranged and then rounded to that type, it rounds its own sums. Returns whether that
/// has made the cast needless.
constexpr bool narrow_result(Graph& graph, const Node& cast, const Vector<int>& uses) {
  const auto rearranges = [&](int id) { return graph[id].kind == Kind::view || graph[id].kind == Kind::reshape; };
  int dot = cast.operands[0];
  while (uses[dot] == 1 && rearranges(dot)) dot = graph[dot].operands[0];
  if (uses[dot] != 1 || graph[dot].kind != Kind::dot || graph[graph[dot].operands[0]].dtype != cast.dtype) return false;
  for (int id = cast.operands[0]; id != dot; id = graph[id].operands[0]) graph.nodes[id].dtype = cast.dtype;
  graph.nodes[dot].dtype = cast.dtype;
  return true;
}

/// The result is for the planner alone: the verifier would refuse it.
constexpr void narrow_products(Graph& graph) {
  Vector<int> uses(graph.nodes.size());
  for (const Node& node : graph.nodes)
    for (int i = 0; i < node.arity(); ++i) ++uses[node.operands[i]];
  Vector<bool> is_needless(graph.nodes.size());
  for (int id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    for (int i = 0; i < node.arity(); ++i)
      if (is_needless[node.operands[i]]) node.operands[i] = graph[node.operands[i]].operands[0];
    if (node.kind == Kind::dot && node.dtype == DType::f32) narrow_operands(graph, node);
    is_needless[id] = node.kind == Kind::cast && is_storage_only(node.dtype) && narrow_result(graph, node, uses);
  }
  graph = without_dead_code(graph);
}

}  // namespace weft::detail
