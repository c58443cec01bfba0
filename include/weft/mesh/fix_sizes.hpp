// Specialises a graph to the shapes of one call, so that the partitioner sees numbers.
#pragma once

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

/// `values` has a number for every input size, and may have one for a measured size. Raises the error of any check that
/// these sizes fail, so `graph` must have no dead code.
inline Graph fix_sizes(const Graph& graph, const std::map<Size, Index>& values) {
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  Sizes& sizes = builder.graph.sizes;
  const Vector<Index> unknown(sizes.slots, dyn);
  const FixedSizes fixed(sizes, unknown.begin());
  for (const auto& [size, value] : values) rewriter.bind_size(size, sizes.constant(value));
  for (Size size = 0; size < graph.sizes.exprs.size(); ++size)
    if (const auto value = is_leaf(graph.sizes[size].kind) ? std::nullopt : fixed(rewriter.size(size)))
      rewriter.bind_size(size, sizes.constant(*value));

  rewriter.walk(0, graph.nodes.size(), [&](int id) {
    const Node node = rewriter.translate(id);
    if (node.kind != Kind::guard) return builder.add(node);
    const Check& check = builder.graph.check_of(node);
    if (!sizes.is_constant(check.left) || !sizes.is_constant(check.right)) return builder.add(node);
    const bool holds = check.holds(sizes[check.left].value, sizes[check.right].value);
    if (!holds && is_checked_on_entry(builder.graph, node))
      complain(check, sizes.known(check.shown.first), sizes.known(check.shown.second));
    const Value x{&builder, node.operands[0]};
    return holds && x.shape() == node.shape ? x : builder.add(node);
  });
  return without_dead_code(builder.graph);
}

}  // namespace weft::detail
