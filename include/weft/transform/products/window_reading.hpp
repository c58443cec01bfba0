// Sees that a product's left operand is the windows of an array, which may have margins of zeros.
#pragma once

#include "weft/graph/build/axes.hpp"
#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/products/call.hpp"
#include "weft/transform/join_reads.hpp"

namespace weft::detail {

/// Whether a node is an array with zeros around it.
constexpr bool has_zero_margins(const Graph& graph, const Node& node) {
  if (node.kind != Kind::update || node.op_id != 0) return false;
  const Node& base = graph[node.operands[0]];
  const IndexMap& map = graph.map_of(node);
  const IndexMap in_order = IndexMap::identity(node.shape.rank);
  return base.kind == Kind::constant && base.value() == 0 && map.axis == in_order.axis && map.step == in_order.step;
}

/// Whether a view has windows that overlap, skip elements or reach into margins.
constexpr bool takes_windows(const Graph& graph, const Node& view) {
  if (view.kind != Kind::view || view.shape.rank < 3 || has_repeats(graph.map_of(view), view.shape)) return false;
  const IndexMap& map = graph.map_of(view);
  int walkers[max_rank]{};
  for (int w = 0; w < view.shape.rank; ++w) {
    if (map.axis[w] == none) continue;
    if (map.step[w] != Sizes::one || walkers[map.axis[w]]++ > 0) return true;
  }
  return has_zero_margins(graph, graph[view.operands[0]]);
}

/// The reshape of such a view that node `id` is, or is the transpose of. Otherwise `none`.
constexpr int windows_behind(const Graph& graph, int id) {
  if (const Node& node = graph[id]; node.kind == Kind::view) {
    const IndexMap& map = graph.map_of(node);
    const Extents& from = graph[id = node.operands[0]].shape;
    if (from.rank != node.shape.rank) return none;
    for (int w = 0; w < from.rank; ++w) {
      const int own = w < from.rank - 2 ? w : 2 * from.rank - 3 - w;
      if (node.shape[w] != from[own] || map.start[own] != Sizes::zero ||
          (from[own] != Sizes::one && (map.axis[w] != own || map.step[w] != Sizes::one)))
        return none;
    }
  }
  const Node& node = graph[id];
  if (node.kind != Kind::reshape || node.shape.rank > 3 || (node.dtype != DType::f32 && node.dtype != DType::f64))
    return none;
  constexpr Index fewest_places = 12;  // Smaller windows take less time to copy than to find.
  const bool is_small = graph.sizes.value_or(node.shape[node.shape.rank - 1], fewest_places) < fewest_places;
  return !is_small && takes_windows(graph, graph[node.operands[0]]) ? id : none;
}

/// If a node is a depthwise convolution, the multiplication that it sums. Otherwise `none`. The first factor is windows
/// [positions..., places..., channels], and the second is the same at every position.
constexpr int depthwise_terms(const Graph& graph, const Node& node) {
  constexpr Index fewest_channels = 8;  // Fewer are better off with other axes in the lanes.
  if (node.kind != Kind::reduce || node.op_id != op_id<prim::Add> || node.identity() != 0 ||
      (node.dtype != DType::f32 && node.dtype != DType::f64))
    return none;
  const Node& terms = graph[node.operands[0]];
  const int last = terms.shape.rank - 1;
  const int positions = node.shape.rank - 1;
  if (terms.kind != Kind::elementwise || terms.op_id != op_id<prim::Multiply> || positions < 1 ||
      node.axes() != (all_axes(last) & ~all_axes(positions)) ||
      graph.sizes.value_or(terms.shape[last], 0) < fewest_channels)
    return none;
  const Node& windows = graph[terms.operands[0]];
  const Node& weights = graph[terms.operands[1]];
  if (weights.kind != Kind::view || !takes_windows(graph, windows)) return none;
  const IndexMap& map = graph.map_of(windows);
  const Node& array = graph[windows.operands[0]];
  const int channels = array.shape.rank - 1;
  if (walker_of(map, channels) != last || map.step[last] != Sizes::one ||
      (has_zero_margins(graph, array) && graph[array.operands[1]].shape[channels] != array.shape[channels]))
    return none;
  for (int w = 0; w < positions; ++w)
    if (graph.map_of(weights).axis[w] != none) return none;
  return node.operands[0];
}

/// Whether some product is likely to read an array with margins through its windows, and so never to build it.
constexpr bool is_read_by_windows(const Graph& graph, int padded) {
  for (int id = padded + 1; id < graph.nodes.size(); ++id) {
    const int matrix = graph[id].kind == Kind::dot ? windows_behind(graph, graph[id].operands[0]) : none;
    if (matrix != none && graph[graph[matrix].operands[0]].operands[0] == padded) return true;
    const int terms = depthwise_terms(graph, graph[id]);
    if (terms != none && graph[graph[terms].operands[0]].operands[0] == padded) return true;
  }
  return false;
}

/// The parts of a `WindowMap`, and the array that it reads.
class WindowReading {
 public:
  OperandLayout layout = OperandLayout::matrix;  // unless they were found
  Value array;                                   // with the product's batch axis, if it has one, before its own
  IndexMap map;
  Extents shape;

  /// Of the left operand `x`.
  constexpr explicit WindowReading(Value x) : graph_(x.builder->graph), sizes_(x.sizes()) {
    const int id = windows_behind(graph_, x.id);
    if (id == none) return;
    const Extents matrix = graph_[id].shape;
    find_array({x.builder, graph_[id].operands[0]});
    if (array.rank() + matrix.rank - 2 > ProductOperand::most_axes) return;
    if (matrix.rank == 3 && !split_batch(matrix[0])) return;
    // Either count settles the other, which a check may have given another name.
    int cut = shape.rank;
    while (sizes_.product(leading_axes(shape, cut)) != matrix[matrix.rank - 2] &&
           sizes_.product(splice_axes(shape, 0, cut, {})) != matrix[matrix.rank - 1])
      if (--cut < 0) return;
    if (sort_axes(cut)) layout = id == x.id ? OperandLayout::windows : OperandLayout::turned_windows;
  }

  /// Of the windows of a depthwise convolution, whose first axes are its `positions`.
  constexpr WindowReading(Value windows, int positions) : graph_(windows.builder->graph), sizes_(windows.sizes()) {
    find_array(windows);
    if (array.rank() <= ProductOperand::most_axes && sort_axes(positions)) layout = OperandLayout::depthwise;
  }

 private:
  constexpr void find_array(Value windows) {
    const Node view = windows.node();
    map = graph_.map_of(view);
    shape = view.shape;
    array = {windows.builder, view.operands[0]};
    if (const Node padded = array.node(); has_zero_margins(graph_, padded)) {
      for (int axis = 0; axis < padded.shape.rank; ++axis)
        map.start[axis] = sizes_.subtract(map.start[axis], graph_.map_of(padded).start[axis]);
      array.id = padded.operands[1];
      // Reading across the grain once costs less than doing so for each window.
      if (is_across_the_grain(array.node())) array = stored(array);
    } else if (array.rank() == 1 && sizes_.value_or(array.shape()[0], 0) == dyn) {
      // The memory of a strided argument has no extent, but the windows themselves lie within it.
      array = windows;
      map = IndexMap::identity(shape.rank);
    }
  }

  [[nodiscard]] constexpr bool is_across_the_grain(const Node& node) const {
    const int last = node.shape.rank - 1;
    if (node.kind != Kind::view || last < 1 || node.shape[last] == Sizes::one) return false;
    const IndexMap& own = graph_.map_of(node);
    return own.axis[last] != graph_[node.operands[0]].shape.rank - 1 || own.step[last] != Sizes::one;
  }

  /// Takes `count` matrices off the first axis, which must be the array's own.
  constexpr bool split_batch(Size count) {
    const Extents from = array.shape();
    const Index known = sizes_.value_or(count, 0);
    const Size each = known > 0 ? sizes_.divide(shape[0], known) : Sizes::one;
    if (from.rank == 0 || from[0] != shape[0] || sizes_.multiply(count, each) != shape[0] ||
        map.start[0] != Sizes::zero || map.axis[0] != 0 || map.step[0] != Sizes::one)
      return false;
    for (int w = 1; w < shape.rank; ++w)
      if (map.axis[w] == 0) return false;
    const Extents apart = splice_axes(from, 0, 1, {count, each});
    const Node node = array.node();
    if (node.kind == Kind::reshape && graph_[node.operands[0]].shape == apart)
      array.id = node.operands[0];
    else
      array = reshape(array, apart);
    shape[0] = each;
    return true;
  }

  /// Makes four of the axes before `cut`, which choose a window, and four of the rest.
  constexpr bool sort_axes(int cut) {
    IndexMap sorted{.start = map.start};
    Extents extents;
    for (const int half : {all_axes(cut), all_axes(shape.rank) & ~all_axes(cut)}) {
      int kept = half;
      for (int w = 0; w < shape.rank; ++w)
        if (shape[w] == Sizes::one) kept &= ~(1 << w);
      const int count = pick_axes(shape, kept).rank;
      if (count > WindowMap::side) return false;
      for (int unit = count; unit < WindowMap::side; ++unit) {
        sorted.repeat();
        extents.push_back(Sizes::one);
      }
      for (int w = 0; w < shape.rank; ++w) {
        if (!has_axis(kept, w)) continue;
        sorted.walk(map.axis[w], map.step[w]);
        extents.push_back(shape[w]);
      }
    }
    map = sorted;
    shape = extents;
    return true;
  }

  const Graph& graph_;
  Sizes& sizes_;
};

}  // namespace weft::detail
