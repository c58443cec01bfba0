// Specialises a graph to the shapes of one call, so that the partitioner sees numbers.
#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <vector>

#include "weft/graph/complaint.hpp"
#include "weft/graph/fixed_sizes.hpp"
#include "weft/transform/equal_sizes.hpp"

namespace weft::detail {

/// The sizes that are read from rank-0 arguments and that some shape depends on, as `n` in `zeros<float, dyn>(n)`.
inline std::vector<Size> shaping_arguments(const Graph& graph) {
  Vector<bool> used(graph.sizes.exprs.size());
  for (const Node& node : graph.nodes)
    for (const Size extent : node.shape) used[extent] = true;
  std::vector<Size> found;
  for (Size size = used.size() - 1; size >= 0; --size) {
    const SizeExpr& expr = graph.sizes[size];
    if (used[size] && !is_leaf(expr.kind)) used[expr.left] = used[expr.right] = true;
    if (used[size] && expr.kind == SizeKind::measured && !expr.late) found.push_back(size);
  }
  return found;
}

class SizeFixer {
 public:
  /// `values` has a number for every input size, and may have one for a measured size.
  SizeFixer(Graph& graph, const std::map<Size, Index>& values) : graph_(graph), names_(graph.sizes.exprs.size()) {
    Sizes& sizes = graph.sizes;
    const FixedSizes fixed(sizes, nullptr);
    for (Size size = 0; size < names_.size(); ++size) {
      const SizeExpr expr = sizes[size];
      if (is_leaf(expr.kind)) {
        names_[size] = values.contains(size) ? sizes.constant(values.at(size)) : size;
      } else {
        const Size name = sizes.apply(expr.kind, names_[expr.left], names_[expr.right]);
        const std::optional<Index> value = fixed(name);
        names_[size] = value ? sizes.constant(*value) : name;
      }
    }
  }

  void run() {
    for (IndexMap& map : graph_.maps) rename(map.start, map.step);
    for (Check& check : graph_.checks) {
      rename(check.shown.first, check.shown.second);
      check.left = names_[check.left];
      check.right = names_[check.right];
    }
    Vector<Size> first_condition(graph_.nodes.size() + 1, none);  // of the open pair of branches in each region
    for (Node& node : graph_.nodes) {
      rename(node.shape);
      if (has_size(node)) node.attribute = names_[node.attribute];
      if (node.kind == Kind::guard) settle(node);
      if (node.kind != Kind::branch) continue;
      // The verifier knows the second condition of a pair by its form.
      Size& first = first_condition[node.region + 1];
      if (first != none) node.attribute = graph_.sizes.subtract(Sizes::one, first);
      first = first == none ? node.attribute : none;
    }
  }

 private:
  void rename(std::same_as<Extents> auto&... lists) const {
    for (Extents* extents : {&lists...})
      for (int axis = 0; axis < extents->rank; ++axis) (*extents)[axis] = names_[(*extents)[axis]];
  }

  void settle(Node& guard) const {
    const Sizes& sizes = graph_.sizes;
    const Check& check = graph_.check_of(guard);
    if (!sizes.is_constant(check.left) || !sizes.is_constant(check.right)) return;
    if (!check.holds(sizes[check.left].value, sizes[check.right].value)) {
      if (is_checked_on_entry(graph_, guard))
        complain(check, sizes.known(check.shown.first), sizes.known(check.shown.second));
    } else if (guard.shape == graph_[guard.operands[0]].shape) {
      guard.kind = Kind::identity;
      guard.attribute = none;
    }
  }

  Graph& graph_;
  Vector<Size> names_;
};

/// Raises the error of any check that these sizes fail.
inline Graph fix_sizes(Graph graph, const std::map<Size, Index>& values) {
  remove_dead_code(graph);
  SizeFixer(graph, values).run();
  remove_dead_code(graph);
  return graph;
}

}  // namespace weft::detail
