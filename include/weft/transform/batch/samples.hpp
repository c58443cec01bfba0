// Finds what differs from one sample to the next, in a loop whose iterations are independent.
#pragma once

#include <utility>

#include "weft/transform/dead_code.hpp"

namespace weft::detail {

/// A closed loop with one iteration for each sample, and the nodes whose values are wanted from every iteration. None
/// of those depends on a carry of that loop, and their shapes are known before it.
struct SampleLoop {
  int opener = none, end = none;
  Vector<int> rows;
  bool stacks_last = false;  // the samples are wanted along the last axis, and not the first
};

class Samples {
 public:
  constexpr Samples(const Graph& graph, const SampleLoop& loop)
      : graph_(graph), opener_(loop.opener), end_(loop.end), memory_(graph.nodes.size()) {
    const Liveness live = Liveness::with_rules(graph, loop.rows);
    for (const int id : live.nodes()) facts_[id].is_live = true;
    for (int id = opener_ + 1; id < end_; ++id)
      if (facts_[id].is_live) nodes_.push(id);
    for (bool again = true; again; again = std::exchange(has_news_, false))
      for (const int id : nodes_) spread(id);
    for (const int id : nodes_) judge(id);
  }

  [[nodiscard]] constexpr const Vector<int>& live_nodes() const { return nodes_; }

  /// Whether all the samples can go through each node together. They cannot if their shapes differ.
  [[nodiscard]] constexpr bool can_batch() const { return can_batch_; }
  /// Whether a sample is too small to fill SIMD lanes by itself.
  [[nodiscard]] constexpr bool are_small() const { return are_small_; }

  /// Whether one sample can keep a loop going for all.
  [[nodiscard]] constexpr bool wait_for_each_other() const {
    for (const int id : nodes_)
      if (graph_[id].kind == Kind::loop && diverges(id) && !is_serial(id) && !is_conditional(graph_[id])) return true;
    return false;
  }

  [[nodiscard]] constexpr bool is_live(int id) const { return facts_[id].is_live; }
  [[nodiscard]] constexpr bool varies(int id) const { return id != none && id < end_ && facts_[id].varies; }
  /// For a node that opens a region: whether some samples run it more often than others.
  [[nodiscard]] constexpr bool diverges(int id) const { return facts_[id].diverges; }
  /// Whether a node, or the region that it opens, must take one sample at a time.
  [[nodiscard]] constexpr bool is_serial(int id) const { return facts_[id].is_serial; }

  [[nodiscard]] constexpr bool size_varies(Size size) const {
    const SizeExpr& expr = graph_.sizes.exprs[size];
    if (!expr.late) return false;
    return is_leaf(expr.kind) ? expr.node == opener_ || varies(expr.node)
                              : size_varies(expr.left) || size_varies(expr.right);
  }
  /// One bit for each axis whose size varies.
  [[nodiscard]] constexpr int varying_axes(const Extents& sizes) const {
    int axes = 0;
    for (int axis = 0; axis < sizes.rank; ++axis) axes |= size_varies(sizes.at[axis]) ? 1 << axis : 0;
    return axes;
  }
  [[nodiscard]] constexpr bool any_size_varies(const Node& node) const {
    bool found = false;
    for_each_size(graph_, node, [&](Size size) { found = found || size_varies(size); });
    return found;
  }

  [[nodiscard]] constexpr bool is_small(const Node& node) const {
    return graph_.small_bytes(node, most_small * bytes_of(node.dtype)) != dyn;
  }

 private:
  static constexpr Index most_small = 256;

  struct Facts {
    bool is_live = false, varies = false, diverges = false, is_serial = false;
  };

  /// Tells a node that the walk has passed.
  constexpr void tell(bool& fact, bool holds) {
    has_news_ = has_news_ || (holds && !fact);
    fact = fact || holds;
  }

  constexpr void spread(int id) {
    const Node& node = graph_[id];
    Facts& own = facts_[id];
    if (opens_region(node)) {
      own.diverges = own.diverges || size_varies(node.size());
      return;
    }
    if (node.kind == Kind::end) return tell(facts_[node.operands[0]].diverges, varies(node.operands[1]));
    for (int i = 0; !own.varies && i < max_operands && node.operands[i] != none; ++i)
      own.varies = facts_[node.operands[i]].varies;
    if (is_pointwise(node.kind)) return;
    if (!own.varies && (has_map(node) || has_size(node))) own.varies = any_size_varies(node);
    if (node.kind == Kind::carry || node.kind == Kind::yield) own.varies = own.varies || diverges(node.region);
    if (!own.varies) return;
    // A join's first pieces are no array yet, so they cannot be made once and then repeated.
    if (int base = node.operands[0]; node.kind == Kind::update && !varies(base) && is_in_pieces(graph_, id))
      for (; base > opener_ && graph_[base].kind == Kind::update; base = graph_[base].operands[0])
        tell(facts_[base].varies, true);
    if (node.kind == Kind::next) tell(facts_[node.operands[0]].varies, true);
    if (node.kind == Kind::identity && node.call() != none) tell(facts_[node.call()].varies, true);
    for (int i = 1; node.kind == Kind::result && i < node.arity(); ++i) tell(facts_[node.operands[i]].varies, true);
  }

  constexpr void judge(int id) {
    const Node& node = graph_[id];
    const bool is_plain = is_pointwise(node.kind);  // and so has the shape of a node that has been judged
    if (!is_plain && varying_axes(node.shape) != 0) can_batch_ = false;
    if (!facts_[id].varies) return;
    if (is_plain) are_small_ = are_small_ && is_small(node);
    if (is_plain && node.region == opener_) return;
    if (node.shape.rank == max_rank) can_batch_ = false;
    const bool computes = node.kind == Kind::reduce || node.kind == Kind::dot;
    for (int i = 0; computes && i < node.arity(); ++i)
      are_small_ &= is_small(node) && is_small(graph_[node.operands[i]]);
    if (node.kind == Kind::result) {
      const int opener = graph_[node.operands[0]].operands[0];
      const int first = is_alternative(graph_[opener]) ? graph_.alternative_to(opener) : opener;
      for (const Size extent : node.shape) can_batch_ &= !diverges(first) || graph_.sizes.is_steady(extent, first);
    }
    facts_[id].is_serial = !has_rule(node);
    if (node.region == opener_) return;
    // Under a mask, every sample pays for the whole of each value, and a sample that is not there must raise no error.
    const bool takes_mask = !facts_[id].is_serial && (is_in(node.kind, Family::mark) || is_small(node)) &&
                            (node.kind != Kind::routine || !node.op->may_fail);
    for (int region = node.region; !takes_mask && region != opener_; region = graph_[region].region)
      if (diverges(region))
        facts_[is_alternative(graph_[region]) ? graph_.alternative_to(region) : region].is_serial = true;
  }

  [[nodiscard]] constexpr bool has_rule(const Node& node) const {
    if (node.kind == Kind::routine) return node.op->takes_batch;
    if (!has_map(node)) return true;
    const IndexMap& map = graph_.map_of(node);
    const int moving = varying_axes(map.start);
    if (varying_axes(map.step) != 0) return false;
    if (moving == 0) return true;
    const bool has_one = (moving & (moving - 1)) == 0;
    if (node.kind == Kind::view) return has_one || !varies(node.operands[0]) || is_small(graph_[node.operands[0]]);
    if (node.kind != Kind::update) return false;
    if (node.op_id != 0) return has_one;
    for (const int axis : map.axis)
      if (axis != none && has_axis(moving, axis)) return false;
    return is_small(node) && map.axis.rank + pick_axes(map.start, moving).rank < max_rank;
  }

  const Graph& graph_;
  int opener_, end_;
  Vector<int> nodes_;  // the live ones of the loop
  Vector<Facts> memory_;
  Facts* facts_ = memory_.begin();  // a plain pointer saves the constant evaluator a call for each access
  bool has_news_ = false, can_batch_ = true, are_small_ = true;
};

}  // namespace weft::detail
