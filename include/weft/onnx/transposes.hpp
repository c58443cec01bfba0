// Moves transposes towards a graph's outputs, until they meet and cancel. So a network whose operators all have their
// channels first is computed with its channels last.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/rewriter.hpp"

namespace weft::detail::onnx {

class TransposeSinker {
 public:
  explicit TransposeSinker(const Graph& source) : source_(source) {}

  Graph run() && {
    rewriter_.walk(0, source_.nodes.size(), [this](int id) { return rewrite(rewriter_.translate(id)); });
    return std::move(graph_);
  }

 private:
  /// For each axis of a node, that of the array in memory.
  using Order = PerAxis<int>;

  Value rewrite(const Node& node) {
    if (node.kind == Kind::view) return viewed(node.operands[0], graph_.maps.pop(), node.shape);
    if (node.kind == Kind::reshape) return regrouped(node);
    const bool is_write = node.kind == Kind::update && graph_.map_of(node).axis == in_order(node.shape.rank);
    if (!is_write && !is_pointwise(node.kind) && node.kind != Kind::guard) return builder_.add(node);
    std::optional<Order> order;
    for (int i = 0; i < node.arity() && !order; ++i) order = order_of(node.operands[i]);
    for (int i = 0; i < node.arity() && order; ++i)
      if (order_of(node.operands[i]) != order && !suits_any_order(node.operands[i])) order.reset();
    return order ? in_memory_order(node, *order) : builder_.add(node);
  }

  static Order in_order(int rank) { return IndexMap::identity(rank).axis; }

  static Order inverse(const Order& order) {
    Order back = order;
    for (int axis = 0; axis < order.rank; ++axis) back[order[axis]] = axis;
    return back;
  }

  template <class T>
  static PerAxis<T> permuted(const PerAxis<T>& values, const Order& order) {
    PerAxis<T> result;
    for (const int axis : order) result.push_back(values[axis]);
    return result;
  }

  /// Only a view that walks each axis of its operand once, in another order, has one.
  [[nodiscard]] std::optional<Order> order_of(int id) const {
    const Node& node = graph_[id];
    if (node.kind != Kind::view) return {};
    const Order& order = graph_.map_of(node).axis;
    const Order plain = in_order(graph_[node.operands[0]].shape.rank);
    return order != plain && std::ranges::is_permutation(order, plain) ? std::optional(order) : std::nullopt;
  }

  /// Whether a node costs little in any order, since it is a broadcast or is not computed by a run.
  [[nodiscard]] bool suits_any_order(int id) const {
    while (graph_[id].kind == Kind::guard) id = graph_[id].operands[0];
    const Node& node = graph_[id];
    if (node.kind == Kind::view) return std::ranges::count(graph_.map_of(node).axis, none) > 0;
    return is_in(node.kind, Family::generator) || node.kind == Kind::table || node.kind == Kind::uninitialized;
  }

  Value viewed(int x, IndexMap map, const Extents& shape) {
    if (graph_[x].kind == Kind::view) {
      map = graph_.map_of(graph_[x]).after(graph_.sizes, map);
      x = graph_[x].operands[0];
    }
    const bool is_whole = graph_[x].shape == shape && map == IndexMap::identity(shape.rank);
    return is_whole ? Value{&builder_, x} : view({&builder_, x}, map, shape);
  }

  Value transposed(int id, const Order& order) {
    Node node = graph_[id];
    node.shape = permuted(node.shape, order);
    if (node.kind == Kind::constant || node.kind == Kind::uninitialized) return builder_.add(node);
    IndexMap map = IndexMap::identity(order.rank);
    map.axis = order;
    return viewed(id, map, node.shape);
  }

  Value in_memory_order(Node node, const Order& order) {
    const Order back = inverse(order);
    for (int i = 0; i < node.arity(); ++i) node.operands[i] = transposed(node.operands[i], back).id;
    node.shape = permuted(node.shape, back);
    if (node.kind == Kind::update) {
      IndexMap& map = graph_.maps[node.map()];
      map = {map.axis, permuted(map.step, back), permuted(map.start, back)};
    }
    return transposed(builder_.add(node).id, order);
  }

  /// Merging axes, transposing and splitting them again is one transpose. PyTorch exports attention's keys so.
  Value regrouped(const Node& node) {
    const Node turned = graph_[node.operands[0]];
    const std::optional<Order> order = order_of(node.operands[0]);
    if (!order || graph_[turned.operands[0]].kind != Kind::reshape) return builder_.add(node);
    const Node merged = graph_[turned.operands[0]];
    const IndexMap plain = IndexMap::identity(order->rank);
    if (graph_.map_of(turned) != IndexMap{*order, plain.step, plain.start} ||
        turned.shape != permuted(merged.shape, *order))
      return builder_.add(node);
    const Extents from = graph_[merged.operands[0]].shape;
    Order groups[max_rank];
    int next = 0;
    for (int axis = 0; axis < merged.shape.rank; ++axis) {
      const auto is_complete = [&] {
        return groups[axis].rank > 0 && graph_.sizes.product(permuted(from, groups[axis])) == merged.shape[axis];
      };
      while (next < from.rank && !is_complete()) groups[axis].push_back(next++);
      if (!is_complete()) return builder_.add(node);
    }
    Order whole;
    for (const int axis : *order) whole = splice_axes(whole, whole.rank, 0, groups[axis]);
    return next == from.rank && permuted(from, whole) == node.shape ? transposed(merged.operands[0], whole)
                                                                    : builder_.add(node);
  }

  const Graph& source_;
  Builder builder_;
  Graph& graph_ = builder_.graph;
  Rewriter rewriter_ = Rewriter::anew(source_, builder_);
};

inline Graph sink_transposes(const Graph& graph) { return TransposeSinker(graph).run(); }

}  // namespace weft::detail::onnx
