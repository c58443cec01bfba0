// Moves updates behind the reads of their old values, so that they can happen in place.
#pragma once

#include <utility>

#include "weft/graph/rewriter.hpp"

namespace weft::detail {

/// For each node, the last one that reads it, or 0.
constexpr Vector<int> last_readers(const Graph& graph) {
  Vector<int> last(graph.nodes.size());
  for (int id = 0; const Node& node : graph.nodes) {
    for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i) last[node.operands[i]] = id;
    ++id;
  }
  return last;
}

/// An update whose base has a later reader waits until something needs it, or until a region begins or ends. Those that
/// follow it wait too, since its values may read their bases.
constexpr Graph with_late_updates(Graph graph) {
  int first = 0;
  for (const Node* const nodes = graph.nodes.begin(); first < graph.nodes.size() && !is_partial_write(nodes[first]);)
    ++first;
  if (first == graph.nodes.size()) return graph;
  const Vector<int> last_reader = last_readers(graph);
  const auto is_early = [&](int id) { return is_partial_write(graph[id]) && last_reader[graph[id].operands[0]] > id; };
  while (first < graph.nodes.size() && !is_early(first)) ++first;
  if (first == graph.nodes.size()) return graph;

  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  Vector<int> waiting;
  int released = 0;
  const auto release = [&](int last) {
    for (; released < waiting.size() && waiting[released] <= last; ++released)
      rewriter.walk(waiting[released], waiting[released] + 1);
  };
  for (int id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph[id];
    // One of rank 0 may be measured, which no operand shows.
    if (is_partial_write(node) && node.shape.rank > 0 && (released < waiting.size() || is_early(id))) {
      waiting.push(id);
      continue;
    }
    if (!has_value(node) && node.kind != Kind::check) release(id);
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i)
      if (rewriter[node.operands[i]] == none) release(node.operands[i]);
    rewriter.walk(id, id + 1);
  }
  return std::move(builder.graph);
}

}  // namespace weft::detail
