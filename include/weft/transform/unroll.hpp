// Writes out short loops over small values.
#pragma once

#include <utility>

#include "weft/graph/rewriter.hpp"

namespace weft::detail {

/// Whether a loop has a few iterations, whose copies come to at most `room` nodes, all of them small.
constexpr bool is_short_loop(const Graph& graph, int opener, int room) {
  constexpr Index most_iterations = 16;
  constexpr Index most_nodes = 256;
  constexpr Index most_bytes = 512;
  const Node& loop = graph[opener];
  const Index iterations = graph.sizes.value_or(loop.size(), 0);
  if (iterations < 1 || iterations > most_iterations) return false;
  const int end = graph.end_of(opener);
  const Index nodes = iterations * (end - opener);
  if (graph[end].operands[1] != none || nodes > most_nodes || nodes > room) return false;
  for (int id = opener + 1; id < end; ++id) {
    const Node& node = graph[id];
    if (opens_region(node) || node.kind == Kind::routine || graph.small_bytes(node, most_bytes) == dyn) return false;
  }
  return true;
}

constexpr bool has_short_loop(const Graph& graph, int most_nodes) {
  int id = 0;
  for (const Node& node : graph.nodes) {
    if (node.kind == Kind::loop && is_short_loop(graph, id, most_nodes - graph.nodes.size())) return true;
    ++id;
  }
  return false;
}

/// Appends a loop's iterations, and returns the last value of each carry. The loop itself stays, as dead code.
constexpr Vector<int> write_out(Builder& builder, int opener, int end) {
  Graph& graph = builder.graph;
  Vector<int> state;
  while (graph[opener + 1 + state.size()].kind == Kind::carry) state.push(graph[opener + 1 + state.size()].operands[0]);
  int nexts = end;
  while (graph[nexts - 1].kind == Kind::next) --nexts;
  for (Index iteration = 0, count = graph.sizes[graph[opener].size()].value; iteration < count; ++iteration) {
    Rewriter body = Rewriter::within(builder, opener + 1, end);
    for (Size own = graph.sizes.measure_of(opener); own != none; own = graph.sizes.measure_of(opener, own))
      body.bind_size(own, graph.sizes.constant(iteration));
    for (int i = 0; i < state.size(); ++i) body.bind(opener + 1 + i, {&builder, state[i]});
    body.walk(opener + 1, nexts);
    for (int next = nexts; next < end; ++next)
      state[graph[next].operands[0] - opener - 1] = body[graph[next].operands[1]];
  }
  return state;
}

/// The result has about `most_nodes` at most, and needs simplifying.
constexpr Graph unroll(const Graph& graph, int most_nodes) {
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  Renaming finals;  // of each carry of a loop that is written out
  rewriter.walk(0, graph.nodes.size(), [&](int id) {
    const Node& node = graph[id];
    if (node.kind == Kind::result && finals[node.operands[1]] != none) return builder.twin(finals[node.operands[1]]);
    const Value copy = rewriter.copy(id);
    const int room = most_nodes - graph.nodes.size() - (copy.id - id);
    if (const int opener = node.operands[0];
        node.kind == Kind::end && graph[opener].kind == Kind::loop && is_short_loop(graph, opener, room)) {
      int carry = opener + 1;
      for (const int last : write_out(builder, rewriter[opener], copy.id)) finals.set(carry++, last);
    }
    return copy;
  });
  return std::move(builder.graph);
}

}  // namespace weft::detail
