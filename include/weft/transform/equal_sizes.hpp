// Gives one name to extents that a graph's checks prove equal, so that their loops can be shared.
#pragma once

#include "weft/transform/dead_code.hpp"

namespace weft::detail {

/// Whether a check can run before anything else does. One inside a branch must wait to see if the branch is taken, and
/// a bound inside a loop, to see if the loop has a turn.
constexpr bool is_checked_on_entry(const Graph& graph, const Node& node) {
  const Check& check = graph.checks[node.attribute];
  if (check.is_late(graph.sizes)) return false;
  for (int region = node.region; region != none; region = graph[region].region)
    if (is_conditional(graph[region]) || check.relation != Check::equal) return false;
  return true;
}

class EqualSizes {
 public:
  /// `sizes` starts as a copy of the graph's, and gains the rewritten expressions.
  constexpr EqualSizes(const Graph& graph, const Liveness& live, Sizes& sizes) : implied_(graph.nodes.size()) {
    if (graph.checks.empty()) return;
    const int count = sizes.exprs.size();
    Vector<Size> leader(count, none);
    for (int id = 0; id < graph.nodes.size(); ++id) {
      const Node& node = graph[id];
      if (!has_check(node) || !live[id] || !is_checked_on_entry(graph, node)) continue;
      const Check& check = graph.checks[node.attribute];
      if (check.relation != Check::equal) continue;
      Size a = find(leader, check.left);
      Size b = find(leader, check.right);
      implied_[id] = a == b;
      // A constant leads. Otherwise the older size does, which cannot contain the newer.
      if (sizes.is_constant(b) || (!sizes.is_constant(a) && b < a)) std::swap(a, b);
      if (a != b && !sizes.is_constant(b)) leader[b] = a;
    }
    names_ = Vector<Size>(count);
    for (Size size = 0; size < count; ++size) {
      const SizeExpr expr = sizes[size];
      if (const Size led_by = find(leader, size); led_by != size) {
        names_[size] = sizes.is_constant(led_by) ? led_by : names_[led_by];
      } else {
        names_[size] = is_leaf(expr.kind) ? size : sizes.apply(expr.kind, names_[expr.left], names_[expr.right]);
      }
    }
  }

  /// Whether earlier checks already prove the check of this node.
  [[nodiscard]] constexpr bool is_implied(int node) const { return implied_[node]; }

  constexpr void rename(Size& size) const {
    if (!names_.empty()) size = names_[size];
  }
  constexpr void rename(Extents& extents) const {
    if (names_.empty()) return;
    const Size* names = names_.begin();
    for (int axis = 0; axis < extents.rank; ++axis) extents.at[axis] = names[extents.at[axis]];
  }

 private:
  static constexpr Size find(const Vector<Size>& leader, Size size) {
    while (leader[size] != none) size = leader[size];
    return size;
  }

  Vector<Size> names_;
  Vector<bool> implied_;
};

}  // namespace weft::detail
