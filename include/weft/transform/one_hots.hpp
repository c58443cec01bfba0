// Turns a scatter of one element into each line of a fill into a choice by position, which fuses.
#pragma once

#include <utility>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/rewriter.hpp"

namespace weft::detail {

/// The gradient of a cross-entropy has these. As scatters, each writes a whole array that is then read again.
constexpr bool is_one_hot(const Graph& graph, const Node& node) {
  if (node.kind != Kind::scatter || node.op_id != op_id<prim::Add>) return false;
  return graph[node.operands[0]].kind == Kind::constant &&
         graph.map_of(node) == all_but_axis(node.shape.rank, node.axis()) &&
         graph[node.operands[1]].shape == with_extent(node.shape, node.axis(), Sizes::one);
}

constexpr Graph with_one_hots_chosen(const Graph& graph) {
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  rewriter.walk(0, graph.nodes.size(), [&](int id) {
    const Node& node = graph[id];
    if (!is_one_hot(graph, node)) return rewriter.copy(id);
    const auto operand = [&](int which) { return rewriter.value(node.operands[which]); };
    const auto along_lines = [&](Value x) { return view(x, all_but_axis(node.shape.rank, node.axis()), node.shape); };
    // A gather wraps and checks the indices, as the scatter did. Were it fused, a slice would skip some.
    const Value places = stored(gather_along(builder.iota({node.shape[node.axis()]}, 0), 0, operand(2)));
    return where(builder.iota(node.shape, node.axis()) == along_lines(places), operand(0) + along_lines(operand(1)),
                 operand(0));
  });
  return std::move(builder.graph);
}

}  // namespace weft::detail
