// Follows an array back through the writes that change it in place, also within loops and branches.
#pragma once

#include "weft/graph/graph.hpp"

namespace weft::detail {

constexpr int older_version(const Graph& graph, int id, Vector<int>& writes);

/// The version before node `end` that `id` goes back to, or `none`.
constexpr int version_before(const Graph& graph, int id, int end, Vector<int>& writes) {
  while (id >= end) id = older_version(graph, id, writes);
  return id;
}

/// The array that a node is, but for some writes, which it adds to `writes`. Otherwise `none`.
constexpr int older_version(const Graph& graph, int id, Vector<int>& writes) {
  const Node& node = graph[id];
  const int x = node.operands[0];
  if (is_partial_write(node)) writes.push(id);
  if (is_partial_write(node) || node.kind == Kind::guard) return x;
  if (node.kind == Kind::view)
    return node.shape == graph[x].shape && graph.map_of(node) == IndexMap::identity(node.shape.rank) ? x : none;
  if (node.kind != Kind::result) return none;
  const Node& inner = graph[node.operands[1]];
  if (node.operands[2] != none) {
    const int first = version_before(graph, inner.operands[0], inner.region, writes);
    return version_before(graph, graph[node.operands[2]].operands[0], inner.region, writes) == first ? first : none;
  }
  int next = x - 1;
  while (graph[next].operands[0] != node.operands[1]) --next;
  const int carry = version_before(graph, graph[next].operands[1], node.operands[1] + 1, writes);
  return carry == node.operands[1] ? inner.operands[0] : none;
}

}  // namespace weft::detail
