// Gives one name to extents that a graph's checks prove equal, so that their loops can be shared.
#pragma once

#include <utility>

#include "weft/transform/dead_code.hpp"

namespace weft::detail {

/// Whether a check can run before anything else does. One inside a branch must wait to see if the branch is taken, and
/// a bound inside a loop, to see if the loop has an iteration.
constexpr bool is_checked_on_entry(const Graph& graph, const Node& node) {
  const Check& check = graph.check_of(node);
  if (check.is_late(graph.sizes)) return false;
  for (int region = node.region; region != none; region = graph[region].region)
    if (is_conditional(graph[region]) || check.relation != Check::equal) return false;
  return true;
}

/// Has `rewriter` give equal sizes one name. Returns, for each node, whether earlier checks already prove its own.
constexpr Vector<bool> merge_equal_sizes(const Graph& graph, const Liveness& live, Rewriter& rewriter) {
  Vector<bool> is_implied(graph.nodes.size());
  if (graph.checks.empty()) return is_implied;
  const Sizes& sizes = graph.sizes;
  Vector<Size> leader(sizes.exprs.size(), none);
  const auto find = [&](Size size) {
    Size first = size;
    while (leader[first] != none) first = leader[first];
    while (size != first) size = std::exchange(leader[size], first);
    return first;
  };
  for (int id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph[id];
    if (!has_check(node) || !live[id] || !is_checked_on_entry(graph, node)) continue;
    const Check& check = graph.check_of(node);
    if (check.relation != Check::equal) continue;
    Size a = find(check.left);
    Size b = find(check.right);
    is_implied[id] = a == b;
    // A constant leads. Otherwise the older size does, which cannot contain the newer.
    if (sizes.is_constant(b) || (!sizes.is_constant(a) && b < a)) std::swap(a, b);
    if (a != b && !sizes.is_constant(b)) leader[b] = a;
  }
  for (Size size = 0; size < leader.size(); ++size)
    if (leader[size] != none) rewriter.bind_size(size, rewriter.size(find(size)));
  return is_implied;
}

}  // namespace weft::detail
