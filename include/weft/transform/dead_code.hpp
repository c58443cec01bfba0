// Finds the nodes that the outputs depend on, and drops the rest.
#pragma once

#include <utility>

#include "weft/graph/op.hpp"
#include "weft/graph/rewriter.hpp"

namespace weft::detail {

/// The nodes and the sizes that some wanted nodes need. A derivative rule computes nothing, so as a rule it is not
/// among them.
class Liveness {
 public:
  /// Wants the parameters, the outputs, and the checks outside every region. Only sizes that depend on data are found.
  static constexpr Liveness of_roots(const Graph& graph, bool takes_shortcuts = false) {
    Liveness live(graph, false);
    live.takes_shortcuts_ = takes_shortcuts;
    for (const int root : live.roots_) live.reach(root);
    live.spread();
    return live;
  }

  /// Wants some nodes of a graph that is still being traced, and may yet be differentiated.
  static constexpr Liveness with_rules(const Graph& graph, const Vector<int>& wanted) {
    Liveness live(graph, false);
    live.keeps_rules_ = true;
    for (const int node : wanted) live.reach(node);
    live.spread();
    return live;
  }

  /// Wants nothing yet.
  constexpr Liveness(const Graph& graph, bool every_size)
      : graph_(&graph), facts_(graph.nodes.size()), is_used_(graph.sizes.exprs.size()), every_size_(every_size) {
    nodes_.reserve(facts_.size());
    const Node* const nodes = graph.nodes.begin();
    for (int id = 0, count = facts_.size(); id < count; ++id) {
      switch (const Node& node = nodes[id]; node.kind) {
        case Kind::parameter:
        case Kind::output: roots_.push(id); break;
        case Kind::check: node.region == none ? void(roots_.push(id)) : tie(node.region, id); break;
        case Kind::identity:
          if (node.operands[1] != none) tie(node.operands[1], id);
          break;
        case Kind::part:
        case Kind::next:
        case Kind::end: tie(node.operands[0], id); break;
        case Kind::branch:
          if (!is_alternative(node)) break;
          tie(id, graph.alternative_to(id));
          tie(graph.alternative_to(id), id);
          break;
        default: break;
      }
    }
  }

  constexpr bool operator[](int node) const { return facts_[node].is_live; }
  [[nodiscard]] constexpr bool uses(Size size) const { return is_used_[size]; }
  /// In the order in which they were found.
  [[nodiscard]] constexpr const Vector<int>& nodes() const { return nodes_; }
  [[nodiscard]] constexpr const Vector<Size>& sizes() const { return sizes_; }

  /// Makes `follower` live whenever `leader` is.
  constexpr void tie(int leader, int follower) { facts_[leader].tie = ties_.push({follower, facts_[leader].tie}); }
  /// Says that a node or a size comes from elsewhere, and so does not need what it is made of.
  constexpr void cut(int node) { facts_[node].is_cut = true; }
  constexpr void cut_size(Size size) { cut_sizes_.set(size, size); }

  constexpr void want(int node) {
    reach(node);
    spread();
  }
  constexpr void want_size(Size size) {
    reach_size(size);
    spread();
  }
  /// Wants nothing again.
  constexpr void clear() {
    while (!nodes_.empty()) facts_[nodes_.pop()].is_live = false;
    while (!sizes_.empty()) is_used_[sizes_.pop()] = false;
    visited_ = 0;
  }

 private:
  struct Facts {
    bool is_live = false, is_cut = false;
    int tie = none;
  };
  struct Tie {
    int follower = none, next = none;
  };

  constexpr void reach(int node) {
    bool& is_live = facts_[node].is_live;
    if (!is_live) nodes_.push(node);
    is_live = true;
  }

  constexpr void reach_size(Size size) {
    const SizeExpr& expr = graph_->sizes.exprs[size];
    if ((!every_size_ && !expr.late) || is_used_[size]) return;
    is_used_[size] = true;
    sizes_.push(size);
    if (cut_sizes_[size] != none) return;
    if (expr.kind == SizeKind::measured) reach(expr.node);
    if (is_leaf(expr.kind)) return;
    reach_size(expr.left);
    reach_size(expr.right);
  }

  constexpr void spread() {
    const bool visits_sizes = every_size_ || graph_->sizes.measures != none;
    // Plain pointers save the constant evaluator a call for each access.
    const Node* const nodes = graph_->nodes.begin();
    const Facts* const facts = facts_.begin();
    for (const int* const found = nodes_.begin(); visited_ < nodes_.size(); ++visited_) {
      const int id = found[visited_];
      const Node& node = nodes[id];
      for (int tie = facts[id].tie; tie != none; tie = ties_[tie].next) reach(ties_[tie].follower);
      if (facts[id].is_cut) {
        for (const Size extent : node.shape) reach_size(extent);
        continue;
      }
      const int needed = node.kind == Kind::identity && !keeps_rules_                             ? 1
                         : node.kind == Kind::routine && takes_shortcuts_ && node.op->is_shortcut ? node.op->arity - 1
                                                                                                  : max_operands;
      for (int i = 0; i < needed && node.operands[i] != none; ++i)
        if (!facts[node.operands[i]].is_live) reach(node.operands[i]);
      if (node.region != none) reach(node.region);
      if (visits_sizes && !is_pointwise(node.kind))
        for_each_size(*graph_, node, [this](Size size) { reach_size(size); });
    }
  }

  const Graph* graph_;
  Vector<Facts> facts_;
  Vector<Tie> ties_;
  Vector<bool> is_used_;
  Renaming cut_sizes_;
  Vector<int> roots_, nodes_;
  Vector<Size> sizes_;
  int visited_ = 0;  // of `nodes_`
  bool every_size_;
  bool keeps_rules_ = false;
  bool takes_shortcuts_ = false;  // so that their formulas are not needed
};

constexpr Graph with_only(const Graph& graph, const Liveness& live) {
  if (live.nodes().size() == graph.nodes.size() && graph.sizes.measures == none) return graph;
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  rewriter.walk(0, graph.nodes.size(), [&](int id) { return live[id] ? rewriter.copy(id) : Value{}; });
  // A node that is measured has to go to memory.
  for (Size size = 0; graph.sizes.measures != none && size < graph.sizes.exprs.size(); ++size)
    if (graph.sizes[size].late && !live.uses(size)) builder.graph.sizes.exprs[size].node = none;
  return std::move(builder.graph);
}

constexpr Graph without_dead_code(const Graph& graph) { return with_only(graph, Liveness::of_roots(graph)); }

}  // namespace weft::detail
