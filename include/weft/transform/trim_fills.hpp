// Fills only the edges of an array whose other elements an update is about to set, as that of a `pad` does.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/join_reads.hpp"

namespace weft::detail {

/// The positions at the ends of one axis that hold all that an update leaves out of a constant.
struct FillEdges {
  int axis = none;
  Index front = 0, back = 0;
};

/// Without an axis unless the update leaves out a few positions of just one. Each edge takes a kernel.
constexpr FillEdges edges_of_fill(const Graph& graph, const Node& node) {
  constexpr Index widest = 4;
  constexpr Index fewest_elements = 256;
  if (node.kind != Kind::update || graph[node.operands[0]].kind != Kind::constant ||
      graph.likely_count(node) < fewest_elements || graph.sizes.is_late(node.shape))
    return {};
  const IndexMap& map = graph.map_of(node);
  const Extents& window = graph[node.operands[1]].shape;
  if (window.rank != node.shape.rank || !is_box(map)) return {};
  FillEdges edges;
  for (int axis = 0; axis < window.rank; ++axis) {
    if (window[axis] == node.shape[axis] && (map.axis[axis] == axis || window[axis] == Sizes::one)) continue;
    if (edges.axis != none || map.axis[axis] != axis) return {};
    edges = {axis, graph.sizes.value_or(map.start[axis], -1)};
    if (edges.front < 0 || edges.front > widest) return {};
    while (!SizeOrder(graph).at_most(node.shape[axis], window[axis], -edges.front - edges.back))
      if (++edges.back > widest) return {};
    if (graph.sizes.value_or(node.shape[axis], INT64_MAX) < 8 * (edges.front + edges.back)) return {};
  }
  return edges;
}

constexpr bool has_fill_to_trim(const Graph& graph) {
  for (const Node& node : graph.nodes)
    if (node.kind == Kind::update && edges_of_fill(graph, node).axis != none) return true;
  return false;
}

/// The result has about `most_nodes` at most, and needs simplifying.
constexpr Graph trim_fills(const Graph& graph, int most_nodes) {
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  Sizes& sizes = builder.graph.sizes;
  rewriter.walk(0, graph.nodes.size(), [&](int id) {
    const Node& node = graph[id];
    const auto [axis, front, back] = edges_of_fill(graph, node);
    if (axis == none || builder.graph.nodes.size() + graph.nodes.size() - id > most_nodes) return rewriter.copy(id);
    const Bits fill = graph[node.operands[0]].value();
    Value whole = builder.uninitialized(node.dtype, node.shape);
    for (const bool is_back : {false, true}) {
      const Size length = sizes.minimum(sizes.constant(is_back ? back : front), node.shape[axis]);
      const Size start = is_back ? sizes.subtract(node.shape[axis], length) : Sizes::zero;
      if ((is_back ? back : front) > 0)
        whole = update(whole, offset_along(node.shape.rank, axis, start),
                       builder.constant(node.dtype, fill, with_extent(node.shape, axis, length)));
    }
    Value values = rewriter.value(node.operands[1]);
    if (node.op_id != 0)
      values = builder.add(
          with_op(over(Kind::elementwise, builder.constant(node.dtype, fill, values.shape()), values.id), *node.op));
    return update(whole, graph.map_of(node), values);
  });
  return std::move(builder.graph);
}

}  // namespace weft::detail
