// Fills only the edges of an array whose other elements are about to be set, by a `pad` or by a recurrence.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/join_reads.hpp"
#include "weft/transform/products/window_reading.hpp"

namespace weft::detail {

/// The positions at the ends of one axis that hold all that an update leaves out of a constant.
struct FillEdges {
  static constexpr Index widest = 4, fewest_elements = 256;

  int axis = none;
  Index front = 0, back = 0;
};

/// Empty unless the update leaves out a few positions of just one axis, or of two that are not the last, as around an
/// image. Each edge takes a kernel.
constexpr Vector<FillEdges> edges_of_update(const Graph& graph, int id) {
  const Node& node = graph[id];
  constexpr Index widest = FillEdges::widest;
  if (node.kind != Kind::update || graph[node.operands[0]].kind != Kind::constant ||
      graph.likely_count(node) < FillEdges::fewest_elements || graph.sizes.is_late(node.shape))
    return {};
  const IndexMap& map = graph.map_of(node);
  const Extents& window = graph[node.operands[1]].shape;
  if (window.rank != node.shape.rank || !is_box(map)) return {};
  Vector<FillEdges> all;
  for (int axis = 0; axis < window.rank; ++axis) {
    if (window[axis] == node.shape[axis] && (map.axis[axis] == axis || window[axis] == Sizes::one)) continue;
    if (all.size() >= (axis == window.rank - 1 ? 1 : 2) || map.axis[axis] != axis) return {};
    FillEdges edges{axis, graph.sizes.value_or(map.start[axis], -1)};
    if (edges.front < 0 || edges.front > widest) return {};
    while (!SizeOrder(graph).at_most(node.shape[axis], window[axis], -edges.front - edges.back))
      if (++edges.back > widest) return {};
    if (graph.sizes.value_or(node.shape[axis], INT64_MAX) < 8 * (edges.front + edges.back)) return {};
    all.push(edges);
  }
  if (!all.empty() && is_read_by_windows(graph, id)) return {};
  return all;
}

/// The constant that a node is or is a view of, or `none`.
constexpr int constant_behind(const Graph& graph, int id) {
  if (graph[id].kind == Kind::view) id = graph[id].operands[0];
  return graph[id].kind == Kind::constant ? id : none;
}

/// The one axis along which an update sets a single slice, if it leaves out nothing else. Otherwise `none`.
constexpr int axis_of_slice(const Graph& graph, const Node& update) {
  const IndexMap& map = graph.map_of(update);
  int sliced = none;
  for (int axis = 0; axis < update.shape.rank; ++axis) {
    const int walker = walker_of(map, axis);
    if (update.shape[axis] == (walker == none ? Sizes::one : graph[update.operands[1]].shape[walker])) continue;
    if (sliced != none || walker != none) return none;
    sliced = axis;
  }
  return is_box(map) ? sliced : none;
}

/// Whether a loop reads a carry only in slices that lie behind the one that it writes, as it moves by `step`.
constexpr bool reads_only_behind(const Graph& graph, int write, int axis, Index step) {
  const int carry = graph[write].operands[0];
  for (int id = carry + 1, end = graph.end_of(graph[carry].region); id < end; ++id) {
    const Node& node = graph[id];
    for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i) {
      const int x = node.operands[i];
      if ((x != carry && x != write) || (id == write && i == 0) ||
          (node.kind == Kind::next && node.operands[0] == carry))
        continue;
      if (node.kind != Kind::view || walker_of(graph.map_of(node), axis) != none) return false;
      SizeOrder::Sum gap;
      SizeOrder(graph).add(gap, graph.map_of(graph[write]).start[axis], step);
      SizeOrder(graph).add(gap, graph.map_of(node).start[axis], -step);
      if (gap.count != 0 || gap.constant < (x == carry ? 1 : 0)) return false;
    }
  }
  return true;
}

/// The same for a carry that starts as a constant, and whose loop sets one slice after another.
constexpr FillEdges edges_of_carry(const Graph& graph, int id) {
  const Node& carry = graph[id];
  if (constant_behind(graph, carry.operands[0]) == none || graph.likely_count(carry) < FillEdges::fewest_elements ||
      graph.sizes.is_late(carry.shape))
    return {};
  const int end = graph.end_of(carry.region);
  int next = end - 1;
  while (graph[next].operands[0] != id) --next;
  const Node& write = graph[graph[next].operands[1]];
  if (graph[end].operands[1] != none || write.kind != Kind::update || write.op_id != 0 || write.operands[0] != id)
    return {};
  const int axis = axis_of_slice(graph, write);
  const Size iteration = graph.sizes.measure_of(carry.region);
  if (axis == none || iteration == none) return {};
  const SizeOrder order(graph);
  for (const Index step : {1, -1}) {
    SizeOrder::Sum skipped{.constant = step < 0 ? -1 : 0};  // before the first slice
    order.add(skipped, graph.map_of(write).start[axis], step);
    order.add(skipped, iteration, -1);
    if (step < 0) order.add(skipped, carry.shape[axis], 1);
    if (skipped.count != 0 || skipped.constant < 0 || skipped.constant > FillEdges::widest) continue;
    for (Index left = 0; left <= FillEdges::widest; ++left) {
      if (!order.at_most(carry.shape[axis], graph[carry.region].size(), -skipped.constant - left)) continue;
      if (!reads_only_behind(graph, graph[next].operands[1], axis, step)) return {};
      return step > 0 ? FillEdges{axis, skipped.constant, left} : FillEdges{axis, left, skipped.constant};
    }
  }
  return {};
}

constexpr bool has_fill_to_trim(const Graph& graph) {
  int id = 0;
  for (const Node& node : graph.nodes) {
    if (node.kind == Kind::update && !edges_of_update(graph, id).empty()) return true;
    if (node.kind == Kind::carry && edges_of_carry(graph, id).axis != none) return true;
    ++id;
  }
  return false;
}

/// `whole`, with `fill` at its edges.
constexpr Value filled_at_edges(Value whole, const FillEdges& edges, Bits fill) {
  Builder& builder = *whole.builder;
  Sizes& sizes = builder.graph.sizes;
  const Node node = whole.node();
  const Size extent = node.shape[edges.axis];
  for (const bool is_back : {false, true}) {
    const Index width = is_back ? edges.back : edges.front;
    if (width == 0) continue;
    const Size length = sizes.minimum(sizes.constant(width), extent);
    whole =
        update(whole, offset_along(node.shape.rank, edges.axis, is_back ? sizes.subtract(extent, length) : Sizes::zero),
               builder.constant(node.dtype, fill, with_extent(node.shape, edges.axis, length)));
  }
  return whole;
}

/// The result has about `most_nodes` at most, and needs simplifying.
constexpr Graph trim_fills(const Graph& graph, int most_nodes) {
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  Renaming initials;  // of carries
  rewriter.walk(0, graph.nodes.size(), [&](int id) {
    const Node& node = graph[id];
    if (node.kind == Kind::carry && initials[id] != none)
      return builder.add(over(Kind::carry, {&builder, initials[id]}));
    if (builder.graph.nodes.size() + graph.nodes.size() - id > most_nodes) return rewriter.copy(id);
    for (int carry = id + 1; node.kind == Kind::loop && graph[carry].kind == Kind::carry; ++carry) {
      const FillEdges edges = edges_of_carry(graph, carry);
      if (edges.axis == none) continue;
      const Bits fill = graph[constant_behind(graph, graph[carry].operands[0])].value();
      initials.set(carry,
                   filled_at_edges(builder.uninitialized(graph[carry].dtype, graph[carry].shape), edges, fill).id);
    }
    const Vector<FillEdges> all = edges_of_update(graph, id);
    if (all.empty()) return rewriter.copy(id);
    const Bits fill = graph[node.operands[0]].value();
    Value values = rewriter.value(node.operands[1]);
    if (node.op_id != 0)
      values = builder.add(
          with_op(over(Kind::elementwise, builder.constant(node.dtype, fill, values.shape()), values.id), *node.op));
    Value whole = builder.uninitialized(node.dtype, node.shape);
    for (const FillEdges& edges : all) whole = filled_at_edges(whole, edges, fill);
    return update(whole, graph.map_of(node), values);
  });
  return std::move(builder.graph);
}

}  // namespace weft::detail
