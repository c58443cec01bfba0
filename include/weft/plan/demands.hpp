// Which element of which node each kernel needs, as an index in the counters of its loops.
#pragma once

#include "weft/plan/plan.hpp"

namespace weft::detail {

/// A kernel's need for one element of a node on each iteration of its loops.
struct Demand {
  int node = none;
  int kernel = none;
  int index = none;  // a position in `Demands::indices`
  /// The kernel works out addresses itself, so this must end at a buffer, through views alone.
  bool in_memory = false;
  /// Two reductions, or one and a store, need it in sweeps too far out to keep it between them in a row buffer.
  bool revisited = false;
  int reduction = none;  // the demand for the reduction that it feeds, if any

  // Settled when its node is visited.
  enum Role : std::uint8_t { compute, load, store };
  Role role = compute;
  int operands[max_operands]{none, none, none, none};
  int inner_loop = none;  // a reduction's innermost loop; a store's loop

  int next_of_node = none;
  int below[2]{none, none};   // in its node's search tree, by the next bit of the kernel
  int next_of_kernel = none;  // operands come before their users
};

struct DemandIndex {
  Extents at;
  int loop = none;           // the innermost loop that it depends on
  std::uint32_t depths = 0;  // all the loops that it depends on
};

struct Demands {
  Vector<Demand> all;
  Vector<DemandIndex> indices;
  Vector<int> first_of_kernel;
  Vector<bool> stored;                       // for each node that could have been computed in place
  Size probes[ProductOperand::most_axes]{};  // each is made when it is first needed
};

/// The loop under `parent` that runs over `extent`.
constexpr int child_loop(Plan& plan, int parent, Size extent) {
  for (int loop = plan.loops[parent].first_child; loop != none; loop = plan.loops[loop].next_sibling)
    if (plan.loops[loop].extent == extent) return loop;
  const int depth = plan.loops[parent].depth + 1;
  const int loop = plan.loops.push({.parent = parent,
                                    .depth = depth,
                                    .extent = extent,
                                    .counter = plan.graph.sizes.counter(plan.loops.size(), depth),
                                    .next_sibling = plan.loops[parent].first_child});
  return plan.loops[parent].first_child = loop;
}

/// Gives an axis its position: the counter of a loop under `loop`, which becomes that loop.
constexpr Size enter_axis(Plan& plan, int& loop, Size extent) {
  if (extent == Sizes::one) return Sizes::zero;
  loop = child_loop(plan, loop, extent);
  return plan.loops[loop].counter;
}

/// Whether a value that uses the loops in `depths` uses all those around `loop`. If not, some loop repeats its work.
constexpr bool uses_every_loop(const Plan& plan, int loop, std::uint32_t depths) {
  return depths == (2U << plan.loops[loop].depth) - 2;
}

/// Whether the loops take a product's rows one by one from the first, for one batch after another.
constexpr bool visits_rows_in_order(Plan& plan, const Node& node, const DemandIndex& index) {
  Sizes& sizes = plan.graph.sizes;
  const int row_axis = node.shape.rank - 2;
  const Size row = index.at[row_axis];
  std::uint32_t batch_depths = 0;
  for (int axis = 0; axis < row_axis; ++axis) batch_depths |= sizes[index.at[axis]].depths;
  int loop = sizes[row].loop;
  if (loop == none || (batch_depths & sizes[row].depths) != 0 ||
      !uses_every_loop(plan, loop, batch_depths | sizes[row].depths))
    return false;
  Size covered = Sizes::one;
  for (std::uint32_t left = sizes[row].depths; left != 0; loop = plan.loops[loop].parent) {
    const Loop& current = plan.loops[loop];
    if (sizes.stride(row, current.depth) != covered) return false;
    covered = sizes.multiply(covered, current.extent);
    left &= ~(1U << current.depth);
  }
  return covered == node.shape[row_axis];
}

/// Whether a demand meets each element of its node exactly once, so that its kernel can store it in passing.
constexpr bool covers_once(Plan& plan, const Demands& demands, const Demand& demand) {
  const Node& node = plan.graph[demand.node];
  const DemandIndex index = demands.indices[demand.index];
  if (demand.in_memory || demand.revisited || !uses_every_loop(plan, index.loop, index.depths)) return false;
  if (node.kind == Kind::dot && !visits_rows_in_order(plan, node, index)) return false;
  int loops = 0;
  for (int axis = 0; axis < node.shape.rank; ++axis) {
    const SizeExpr& position = plan.graph.sizes[index.at[axis]];
    if (node.shape[axis] == Sizes::one) continue;
    if (position.kind != SizeKind::counter || plan.loops[position.loop].extent != node.shape[axis]) return false;
    ++loops;
  }
  return loops == plan.loops[index.loop].depth;
}

/// Whether windows overlap, so that each element of the operand is wanted several times.
constexpr bool slides(const IndexMap& map) {
  int walked = 0;
  for (const int axis : map.axis) {
    if (axis != none && has_axis(walked, axis)) return true;
    if (axis != none) walked |= 1 << axis;
  }
  return false;
}

/// Maps an index through a reshape that only splits axes. Merging them would need division, so that fails.
constexpr bool index_before_split(Sizes& sizes, const Extents& from, const Extents& to, const Extents& index,
                                  Extents& result) {
  result.rank = from.rank;
  int axis = to.rank;
  for (int own = from.rank - 1; own >= 0; --own) {
    result[own] = Sizes::zero;
    for (Size covered = Sizes::one; covered != from[own];) {
      if (--axis < 0) return false;
      result[own] = sizes.add(result[own], sizes.multiply(index[axis], covered));
      covered = sizes.multiply(covered, to[axis]);
    }
  }
  while (--axis >= 0)
    if (to[axis] != Sizes::one) return false;
  return true;
}

/// The whole row-major position, on the last axis. It is an index only into what `Profile::flat` allows.
constexpr Extents flat_index(int rank, Size position) {
  Extents index;
  index.rank = rank;
  if (rank > 0) index[rank - 1] = position;
  return index;
}

}  // namespace weft::detail
