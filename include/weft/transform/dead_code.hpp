// Finds the nodes that the outputs depend on, and drops the rest.
#pragma once

#include "weft/graph/graph.hpp"

namespace weft::detail {

class Liveness {
 public:
  constexpr explicit Liveness(const Graph& graph)
      : graph_(&graph), nodes_(graph.nodes.size()), sizes_(graph.sizes.exprs.size()) {
    for (const SizeExpr& size : graph.sizes.exprs) any_late_ = any_late_ || size.late;
    // A carry comes before its `next`, so a loop's state can take several sweeps to settle.
    for (bool again = true; again;) again = sweep();
  }

  constexpr bool operator[](int node) const { return nodes_[node] != dead; }
  [[nodiscard]] constexpr bool uses_late(Size size) const { return sizes_[size]; }

 private:
  enum State : char { dead, wanted, done };

  constexpr bool sweep() {
    bool again = false;
    for (int id = graph_->nodes.size() - 1; id >= 0; --id) {
      const Node& node = graph_->nodes[id];
      State& state = nodes_[id];
      if (state == done || (state == dead && !is_root(node))) continue;
      state = done;
      again = again || node.kind == Kind::carry || opens_region(node);
      for (int i = 0; i < max_operands && node.operands[i] != none; ++i) want(node.operands[i]);
      // The first branch of a pair is reached only through its yields.
      if (node.kind == Kind::yield) want(node.region);
      if (any_late_) want_sizes(node);
    }
    return again;
  }

  [[nodiscard]] constexpr bool is_root(const Node& node) const {
    switch (node.kind) {
      case Kind::parameter:
      case Kind::output: return true;
      case Kind::check: return node.region == none || (*this)[node.region];
      case Kind::next:
      case Kind::end: return (*this)[node.operands[0]];
      default: return false;
    }
  }

  constexpr void want(int node) {
    if (nodes_[node] == dead) nodes_[node] = wanted;
  }
  constexpr void want_size(Size size) {
    const SizeExpr& expr = graph_->sizes[size];
    if (!expr.late || sizes_[size]) return;
    sizes_[size] = true;
    if (expr.kind == SizeKind::measured) return want_measured(expr.node);
    want_size(expr.left);
    want_size(expr.right);
  }
  /// A size can leave a pair of branches even when none of their results is used.
  constexpr void want_measured(int node) {
    want(node);
    for (int region = graph_->nodes[node].region; region != none; region = graph_->nodes[region].region) {
      if (graph_->nodes[region].kind != Kind::branch) return;
      want(region);
      want(other_branch(region));
    }
  }
  [[nodiscard]] constexpr int other_branch(int branch) const {
    const int around = graph_->nodes[branch].region;
    int first = none;
    for (int id = around + 1;; ++id) {
      if (graph_->nodes[id].kind != Kind::branch || graph_->nodes[id].region != around) continue;
      if (first != none && id >= branch) return id == branch ? first : id;
      first = first == none ? id : none;
    }
  }
  constexpr void want_sizes(const Extents& extents) {
    for (const Size size : extents) want_size(size);
  }
  constexpr void want_sizes(const Node& node) {
    want_sizes(node.shape);
    if (has_size(node)) want_size(node.attribute);
    if (has_map(node)) {
      want_sizes(graph_->maps[node.attribute].start);
      want_sizes(graph_->maps[node.attribute].step);
    }
    if (has_check(node)) {
      const Check& check = graph_->checks[node.attribute];
      want_sizes(Extents{check.left, check.right});
      want_sizes(check.shown.first);
      want_sizes(check.shown.second);
    }
  }

  const Graph* graph_;
  Vector<State> nodes_;
  Vector<bool> sizes_;
  bool any_late_ = false;
};

/// Points the measured sizes at their nodes' new positions. Those that nothing live uses lose their node.
constexpr void rename_measured(Sizes& sizes, int count, const Liveness& live, const Vector<int>& renamed) {
  for (Size size = 0; size < count; ++size)
    if (SizeExpr& expr = sizes.exprs[size]; expr.node != none)
      expr.node = !expr.late || live.uses_late(size) ? renamed[expr.node] : none;
}

constexpr void remove_dead_code(Graph& graph) {
  const Liveness live(graph);
  Vector<int> renamed(graph.nodes.size());
  int count = 0;
  for (int id = 0; id < graph.nodes.size(); ++id) {
    if (!live[id]) continue;
    if (count != id) {
      Node& node = graph.nodes[count] = graph.nodes[id];
      for (int i = 0; i < max_operands && node.operands[i] != none; ++i) node.operands[i] = renamed[node.operands[i]];
      if (node.region != none) node.region = renamed[node.region];
    }
    renamed[id] = count++;
  }
  graph.nodes.shrink(count);
  rename_measured(graph.sizes, graph.sizes.exprs.size(), live, renamed);
}

}  // namespace weft::detail
