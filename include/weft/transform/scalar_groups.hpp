// Picks the small static tensors that are better as one node for each element.
#pragma once

#include "weft/graph/op.hpp"

namespace weft::detail {

/// Whether every size that a node uses, in its index map too, is a constant.
constexpr bool has_constant_sizes(const Graph& graph, const Node& node) {
  bool found = true;
  for_each_size(graph, node, [&](Size size) { found = found && graph.sizes.is_constant(size); });
  return found;
}

/// Groups the small nodes that read each other, and picks among the groups.
class ScalarGroups {
  // Clang evaluates a member template only if it is defined above its first use.
  template <class IsLive>
  constexpr bool find_pieces(int end, const IsLive& is_live) {
    int id = begin_;
    while (id < end && (graph_[id].kind != Kind::update || !is_live(id) || !may_split(graph_[id]))) ++id;
    if (id == end) return false;
    groups_ = Vector<Group>(end - begin_);
    for (id = begin_; id < end; ++id)
      if (is_live(id) && may_split(graph_[id])) enrol(id);
    return true;
  }

 public:
  /// Those that are quicker as scalars. The graph may grow to about `most_nodes`.
  constexpr ScalarGroups(const Graph& graph, int most_nodes) : graph_(graph) {
    if (!find_pieces(graph.nodes.size(), [](int /*id*/) { return true; })) return;
    const Index room = most_nodes - graph.nodes.size();
    choose(room, [](const Group& group) { return group.has_piece && group.saving > 0; });
    if (any_) choose(room, &is_short_sum);
  }

  /// Those with pieces, among the nodes from `begin` up to `end`, where something else is going to fill the lanes.
  /// They may come to about `room` nodes.
  template <class IsLive>
  constexpr ScalarGroups(const Graph& graph, int begin, int end, const IsLive& is_live, Index room)
      : graph_(graph), begin_(begin), for_lanes_(true) {
    if (find_pieces(end, is_live)) choose(room, [](const Group& group) { return group.has_piece; });
    if (any_) choose(room, &is_short_sum);
  }

  [[nodiscard]] constexpr bool any() const { return any_; }
  /// In nodes.
  [[nodiscard]] constexpr Index growth() const { return growth_; }
  [[nodiscard]] constexpr bool has(int id) const { return is_enrolled(id) && groups_[leader(id) - begin_].is_chosen; }

 private:
  static constexpr Index most_elements = 64, longest_tiny_axis = 4;
  /// In instructions: a piece's store and the wait for it, and combining the lanes of a reduction.
  static constexpr Index cost_of_piece = 24, cost_of_fold = 8;

  struct Group {
    int leader = none;
    Index saving = 0, growth = 0;  // in instructions, and in nodes
    bool has_piece = false, has_work = false, is_chosen = false;
  };

  /// Once there is scalar code, a short sum beside it is better as part of that.
  static constexpr bool is_short_sum(const Group& group) { return !group.has_piece && group.saving > 0; }

  [[nodiscard]] constexpr bool is_small(const Node& node) const {
    return graph_.small_bytes(node, most_elements * bytes_of(node.dtype)) > 0;
  }

  [[nodiscard]] constexpr bool may_split(const Node& node) const {
    const bool moves = node.kind == Kind::view || node.kind == Kind::reshape || node.kind == Kind::update;
    const bool combines = node.kind == Kind::reduce || (node.kind == Kind::dot && node.skips() == none);
    if ((!moves && !combines && !is_pointwise(node.kind)) || !is_small(node)) return false;
    if (node.kind == Kind::view)
      return node.shape.rank > 0 || (is_small(graph_[node.operands[0]]) && has_constant_sizes(graph_, node));
    if (node.kind == Kind::update && (node.shape.rank == 0 || !has_constant_sizes(graph_, node))) return false;
    if (is_pointwise(node.kind)) return node.shape.rank > 0;
    return is_small(graph_[node.operands[0]]) && (node.operands[1] == none || is_small(graph_[node.operands[1]]));
  }

  /// Whether a view repeats a factor of a product of matrices so small that their rows leave most lanes idle.
  [[nodiscard]] constexpr bool is_tiny_factor(const Node& node) const {
    if (node.kind != Kind::view || node.shape.rank != 3) return false;
    for (const Size extent : node.shape)
      if (graph_.sizes[extent].value > longest_tiny_axis) return false;
    const IndexMap& map = graph_.map_of(node);
    return map.axis[0] == none || map.axis[1] == none;
  }

  [[nodiscard]] constexpr bool is_enrolled(int id) const { return id >= begin_ && groups_[id - begin_].leader != none; }
  [[nodiscard]] constexpr int leader(int id) const {
    while (groups_[id - begin_].leader != id) id = groups_[id - begin_].leader;
    return id;
  }

  constexpr void enrol(int id) {
    const Node& node = graph_[id];
    Group& own = groups_[id - begin_];
    own = {.leader = id,
           .growth = for_lanes_ ? 0 : -1,
           .has_piece = node.kind == Kind::update,
           .has_work = node.kind != Kind::update || node.op_id != 0};
    const Index count = graph_.likely_count(node);
    if (node.kind == Kind::update) {
      own.saving = cost_of_piece;
      if (node.op_id != 0) own.growth += graph_.likely_count(graph_[node.operands[1]]);
    } else if (node.kind == Kind::reduce) {
      own.growth += graph_.likely_count(graph_[node.operands[0]]) - count;
      own.saving = cost_of_fold - own.growth;
    } else if (node.kind == Kind::dot) {
      own.growth += 2 * count * graph_.sizes[graph_[node.operands[0]].shape[node.shape.rank - 1]].value;
      own.saving = -own.growth;
    } else if (is_tiny_factor(node)) {
      own.saving = count;  // as lanes would be loaded one at a time
    } else if (is_pointwise(node.kind)) {
      own.growth += count;
      own.saving =
          (node.kind == Kind::elementwise ? node.op->cost : 1) * ((count * bytes_of(node.dtype) + 31) / 32 - count);
    }
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i) {
      const int x = node.operands[i];
      if (!is_enrolled(x) || graph_[x].shape.rank == 0) continue;
      const int other = leader(x);
      const int kept = leader(id);
      if (other != kept) merge(other < kept ? other : kept, other < kept ? kept : other);
    }
  }

  constexpr void merge(int into, int from) {
    Group& kept = groups_[into - begin_];
    Group& gone = groups_[from - begin_];
    gone.leader = into;
    kept.saving += gone.saving;
    kept.growth += gone.growth;
    kept.has_piece = kept.has_piece || gone.has_piece;
    kept.has_work = kept.has_work || gone.has_work;
  }

  constexpr void choose(Index room, bool (*pays)(const Group&)) {
    int id = begin_;
    for (Group& group : groups_) {
      if (group.leader != id++ || !group.has_work || !pays(group) || growth_ + group.growth > room) continue;
      any_ = group.is_chosen = true;
      growth_ += group.growth;
    }
  }

  const Graph& graph_;
  int begin_ = 0;
  Vector<Group> groups_;
  Index growth_ = 0;
  bool for_lanes_ = false, any_ = false;
};

}  // namespace weft::detail
