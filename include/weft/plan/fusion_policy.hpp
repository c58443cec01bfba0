// What fusion weighs: whether a node goes to memory, and which nodes share a kernel.
#pragma once

#include "weft/plan/demands.hpp"
#include "weft/plan/profile.hpp"
#include "weft/transform/simplify.hpp"

namespace weft::detail {

class FusionPolicy {
 public:
  /// Build time grows faster than a kernel does. A reduction counts for many, since it can add a sweep.
  static constexpr int largest_kernel = 640, size_of_reduction = 24;

  struct Need {
    int first_demand = none;
    int tree = none;    // of the same demands, by their kernel
    int reader = none;  // the earliest step that must find it in memory
    int writer = none;  // for an update, its kernel's step; for a carry, that of its loop
    bool measured = false;
  };
  struct Draft {
    int step = none;
    int root = none;  // the node that it was made for
    int size = 0;
    int base = none;  // what it can read from the memory of its root, which is an update of that
  };

  constexpr FusionPolicy(Plan& plan, const Demands& demands, const Vector<Profile>& profiles, const Vector<Need>& needs,
                         const Vector<Draft>& drafts)
      : plan_(plan),
        graph_(plan.graph),
        sizes_(plan.graph.sizes),
        demands_(demands),
        profiles_(profiles),
        needs_(needs),
        drafts_(drafts) {}

  [[nodiscard]] constexpr bool must_store(int id) const {
    const Node& node = graph_[id];
    const Profile& profile = profiles_[id];
    if (needs_[id].reader != none) return true;
    if (node.kind == Kind::view || node.kind == Kind::reshape) return false;
    int count = 0;
    int repeats = 0;
    for (int position = needs_[id].first_demand; position != none; ++count) {
      const Demand& demand = demands_.all[position];
      position = demand.next_of_node;
      if (demand.in_memory) return true;
      if (profile.weight == 0) continue;
      if (count == most_demands) return true;
      const DemandIndex& index = demands_.indices[demand.index];
      const Draft& draft = drafts_[demand.kernel];
      if (graph_[draft.root].region != node.region || draft.size > largest_kernel) return true;
      if (profile.weight > Profile::cheap && !uses_every_loop(plan_, index.loop, index.depths) &&
          (!profile.expanded || profile.weight >= Profile::heavy))
        return true;
      if (node.kind == Kind::dot && (position != none || !visits_rows_in_order(plan_, node, index))) return true;
      if (stands_alone(node, draft)) return true;
      if (demand.revisited) ++repeats;
      if (overlaps_any(index, position)) ++repeats;
    }
    return repeats > 0 && profile.weight * repeats > (profile.expanded ? Profile::heavy - 1 : cost_of_storing(node));
  }

  /// Whether a reduction needs loops of its own: to write out its short axes, or to take a product's rows in order,
  /// which would otherwise be stored.
  [[nodiscard]] constexpr bool needs_own_loops(int reduction) const {
    const int unrolled = unrolled_axes(reduction);
    const bool has_product = profiles_[reduction].has_product;
    for (int demand = needs_[reduction].first_demand; (unrolled != 0 || has_product) && demand != none;
         demand = demands_.all[demand].next_of_node) {
      const Extents& index = demands_.indices[demands_.all[demand].index].at;
      if (has_product && !is_in_order(index)) return true;
      for (const Size position : pick_axes(index, unrolled))
        if (sizes_[position].depths != 0) return true;
    }
    return false;
  }

  /// Whether it is a product that needs a kernel of its own. With one column, its epilogue could use only one lane.
  [[nodiscard]] constexpr bool stands_alone(const Node& node, const Draft& reader) const {
    return node.kind == Kind::dot &&
           (!plan_.target.has_panels || (node.shape[node.shape.rank - 1] == Sizes::one && reader.size > 0));
  }

  /// A chain of updates that each set one element of a small array, as `stack` makes of numbers, is one kernel.
  [[nodiscard]] constexpr bool shares_kernel(const Node& last, int earlier) const {
    const auto sets_one = [&](const Node& node) {
      return node.kind == Kind::update && node.op_id == 0 && graph_.likely_count(graph_[node.operands[1]]) == 1;
    };
    const Node& node = graph_[earlier];
    return sets_one(node) && sets_one(last) && profiles_[earlier].uses == 1 && node.region == last.region &&
           node.shape.rank > 0 && graph_[node.operands[0]].shape == last.shape && node.shape == last.shape &&
           graph_.small_bytes(node, largest_chained) != dyn;
  }

  /// How many pieces of a join, from `last` back, are written in one loop. The rows that `stack` joins, and the
  /// elements of a batch of small samples, often share most of their work.
  [[nodiscard]] constexpr int pieces_in_one_loop(int last) const {
    constexpr int most = 64;
    int count = 1;
    bool has_work = false;
    for (int id = last; count <= most; id = graph_[id].operands[0], ++count) {
      const Profile& values = profiles_[graph_[id].operands[1]];
      if (values.has_product) return 1;
      has_work = has_work || values.weight > Profile::cheap;
      if (count == most || !is_next_row(graph_[id])) break;
    }
    return has_work && count > 1 && is_in_pieces(graph_, last) ? count : 1;
  }

  /// A kernel that a scatter into a fill can join, or `none`. Each of the scatters and the bounds over one array of
  /// indices would otherwise read those from memory.
  [[nodiscard]] constexpr int kernel_for_scatter(int id) const {
    if (!plan_.target.has_lanes || !is_scatter_into_fill(id)) return none;
    const Extents& window = graph_[graph_[id].operands[1]].shape;
    int earliest = none;  // of the kernels that read it
    for (int demand = needs_[id].first_demand; demand != none; demand = demands_.all[demand].next_of_node)
      if (demands_.all[demand].kernel > earliest) earliest = demands_.all[demand].kernel;
    for (int kernel = drafts_.size() - 1; kernel > earliest && kernel >= drafts_.size() - 4; --kernel) {
      const Node& root = graph_[drafts_[kernel].root];
      const bool is_bound = root.kind == Kind::reduce && root.shape.rank == 0 && root.dtype == DType::i64;
      if ((is_bound || is_scatter_into_fill(drafts_[kernel].root)) && is_open_to(kernel, id) &&
          graph_[root.operands[is_bound ? 0 : 1]].shape == window)
        return kernel;
    }
    return none;
  }

  [[nodiscard]] constexpr bool is_open_to(int kernel, int id) const {
    const Draft& draft = drafts_[kernel];
    return draft.step > needs_[id].reader && draft.size <= largest_kernel &&
           graph_[draft.root].region == graph_[id].region;
  }

  /// Whether two unrelated nodes go over their inputs in the same way, and so gain from sharing loops.
  [[nodiscard]] constexpr bool sweeps_alike(int a, int b) const {
    const Profile& first = profiles_[a];
    const Profile& second = profiles_[b];
    if (graph_[a].kind == Kind::update || !is_fusible(graph_[a].kind) || graph_[a].kind == Kind::scatter) return false;
    if (first.has_product || second.has_product || first.reorder != second.reorder) return false;
    const auto swept = [&](int id) {
      const int reduction = profiles_[id].reduction;
      return graph_[reduction == none ? id : graph_[reduction].operands[0]].shape;
    };
    const auto outer_axes_reduced = [&](int id) {
      const int reduction = profiles_[id].reduction;
      return reduction == none || has_axis(graph_[reduction].axes(), swept(id).rank - 1) ? 0 : graph_[reduction].axes();
    };
    return swept(a).rank == 0 || swept(b).rank == 0 ||
           (swept(a) == swept(b) && outer_axes_reduced(a) == outer_axes_reduced(b));
  }

  /// The short axes of a node across which costly work is shared, which are better written out than looped over.
  [[nodiscard]] constexpr int unrolled_axes(int id) const {
    const Extents& shape = graph_[id].shape;
    const Profile& profile = profiles_[id];
    if (profile.shared_axes == 0 || profile.has_product) return 0;
    int unrolled = 0;
    Index count = 1;
    for (int axis = 0; axis < shape.rank; ++axis) {
      const Index extent = sizes_.value_or(shape[axis], 0);
      if (has_axis(profile.shared_axes, axis) || extent < 2 || extent > longest_unrolled_axis / count) continue;
      unrolled |= 1 << axis;
      count *= extent;
    }
    return unrolled;
  }

 private:
  /// More demands than this on one node would multiply through its operands.
  static constexpr int most_demands = 16;
  /// In bytes. A failed call cannot undo part of a chain, so it works on a copy of the whole array.
  static constexpr Index largest_chained = 1024;

  /// Whether an update's window is like that of the one before, but further along an axis that neither walks.
  [[nodiscard]] constexpr bool is_next_row(const Node& later) const {
    const Node& earlier = graph_[later.operands[0]];
    if (later.kind != Kind::update || earlier.kind != Kind::update || profiles_[later.operands[0]].uses != 1 ||
        earlier.region != later.region || graph_[earlier.operands[1]].shape != graph_[later.operands[1]].shape)
      return false;
    const IndexMap& a = graph_.map_of(earlier);
    const IndexMap& b = graph_.map_of(later);
    int walked = 0;
    for (int w = 0; w < a.axis.rank; ++w)
      if (a.axis[w] != none && graph_[later.operands[1]].shape[w] != Sizes::one) walked |= 1 << a.axis[w];
    if (walked == 0 || a.axis != b.axis || a.step != b.step) return false;
    for (int axis = 0; axis < a.start.rank; ++axis)
      if (a.start[axis] != b.start[axis])
        return !has_axis(walked, axis) && sizes_.value_or(a.start[axis], INT64_MAX) < sizes_.value_or(b.start[axis], 0);
    return false;
  }

  [[nodiscard]] constexpr bool is_scatter_into_fill(int id) const {
    const int base = graph_[id].operands[0];
    return graph_[id].kind == Kind::scatter && graph_[base].kind == Kind::constant && profiles_[base].uses == 1;
  }

  /// Whether the loops nest as the axes do.
  [[nodiscard]] constexpr bool is_in_order(const Extents& index) const {
    int outer = none;
    for (const Size position : index) {
      if (sizes_[position].loop == none) continue;
      if (sizes_[position].loop < outer) return false;
      outer = sizes_[position].loop;
    }
    return true;
  }

  [[nodiscard]] constexpr int cost_of_storing(const Node& node) const {
    const Target& target = plan_.target;
    return graph_.likely_count(node) > target.cache_bytes / bytes_of(node.dtype) ? target.cost_beyond_cache
                                                                                 : target.cost_of_storing;
  }

  /// Demands for different constant positions along some axis never want the same element.
  [[nodiscard]] constexpr bool overlaps_any(const DemandIndex& index, int others) const {
    for (; others != none; others = demands_.all[others].next_of_node) {
      const Extents& other = demands_.indices[demands_.all[others].index].at;
      bool apart = false;
      for (int axis = 0; axis < other.rank && !apart; ++axis)
        apart = other.at[axis] != index.at.at[axis] && sizes_.is_constant(other.at[axis]) &&
                sizes_.is_constant(index.at.at[axis]);
      if (!apart) return true;
    }
    return false;
  }

  Plan& plan_;
  const Graph& graph_;
  const Sizes& sizes_;
  const Demands& demands_;
  const Vector<Profile>& profiles_;
  const Vector<Need>& needs_;
  const Vector<Draft>& drafts_;
};

}  // namespace weft::detail
