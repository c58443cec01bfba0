// Turns small static tensors that are built from pieces into one node for each element.
//
// Each piece of a `concat` is a kernel, and whoever reads the whole then waits for its stores. As scalars, slices and
// joins cost nothing, and a whole function becomes one stretch of code in registers.
#pragma once

#include <utility>

#include "weft/graph/build/elementwise.hpp"
#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/rewriter.hpp"

namespace weft::detail {

/// Whether every size that a node uses, in its index map too, is a constant.
constexpr bool has_constant_sizes(const Graph& graph, const Node& node) {
  bool found = true;
  for_each_size(graph, node, [&](Size size) { found = found && graph.sizes.is_constant(size); });
  return found;
}

/// Groups the small nodes that read each other, and picks the groups that are quicker as scalars.
class ScalarGroups {
 public:
  /// The graph may grow to about `most_nodes`.
  constexpr ScalarGroups(const Graph& graph, int most_nodes) : graph_(graph) {
    bool has_piece = false;
    for (const Node& node : graph.nodes) has_piece = has_piece || (node.kind == Kind::update && may_split(node));
    if (!has_piece) return;
    groups_ = Vector<Group>(graph.nodes.size());
    for (int id = 0; id < graph.nodes.size(); ++id)
      if (may_split(graph[id])) enrol(id);
    Index room = most_nodes - graph.nodes.size();
    // Once there is scalar code, a short sum beside it is better as part of that.
    for (const bool with_pieces : {true, false}) {
      for (int id = 0; id < graph.nodes.size() && (with_pieces || any_); ++id) {
        Group& group = groups_[id];
        if (group.leader != id || group.has_piece != with_pieces || !group.has_work || group.saving <= 0 ||
            group.growth > room)
          continue;
        any_ = group.is_chosen = true;
        room -= group.growth;
      }
    }
  }

  [[nodiscard]] constexpr bool any() const { return any_; }
  [[nodiscard]] constexpr bool has(int id) const { return groups_[id].leader != none && groups_[leader(id)].is_chosen; }

 private:
  static constexpr Index most_elements = 64;
  /// In instructions: a piece's store and the wait for it, and combining the lanes of a reduction.
  static constexpr Index cost_of_piece = 24, cost_of_fold = 8;

  struct Group {
    int leader = none;
    Index saving = 0, growth = 0;  // in instructions, and in nodes
    bool has_piece = false, has_work = false, is_chosen = false;
  };

  [[nodiscard]] constexpr bool is_small(const Node& node) const {
    return graph_.small_bytes(node, most_elements * bytes_of(node.dtype)) > 0;
  }

  [[nodiscard]] constexpr bool may_split(const Node& node) const {
    const bool moves = node.kind == Kind::view || node.kind == Kind::reshape || node.kind == Kind::update;
    if ((!moves && !is_pointwise(node.kind) && node.kind != Kind::reduce) || !is_small(node)) return false;
    if (node.kind == Kind::view)
      return node.shape.rank > 0 || (is_small(graph_[node.operands[0]]) && has_constant_sizes(graph_, node));
    if (node.kind == Kind::update)
      return node.shape.rank > 0 && is_small(graph_[node.operands[0]]) && is_small(graph_[node.operands[1]]) &&
             has_constant_sizes(graph_, node);
    return is_pointwise(node.kind) ? node.shape.rank > 0 : is_small(graph_[node.operands[0]]);
  }

  [[nodiscard]] constexpr int leader(int id) const {
    while (groups_[id].leader != id) id = groups_[id].leader;
    return id;
  }

  constexpr void enrol(int id) {
    const Node& node = graph_[id];
    Group& own = groups_[id];
    own = {.leader = id,
           .growth = -1,
           .has_piece = node.kind == Kind::update,
           .has_work = node.kind != Kind::update || node.op_id != 0};
    const Index count = graph_.likely_count(node);
    if (node.kind == Kind::update) {
      own.saving = cost_of_piece;
      if (node.op_id != 0) own.growth += graph_.likely_count(graph_[node.operands[1]]);
    } else if (node.kind == Kind::reduce) {
      own.growth += graph_.likely_count(graph_[node.operands[0]]) - count;
      own.saving = cost_of_fold - own.growth;
    } else if (is_pointwise(node.kind)) {
      own.growth += count;
      own.saving =
          (node.kind == Kind::elementwise ? node.op->cost : 1) * ((count * bytes_of(node.dtype) + 31) / 32 - count);
    }
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i) {
      const int x = node.operands[i];
      if (groups_[x].leader == none || graph_[x].shape.rank == 0) continue;
      const int other = leader(x);
      const int kept = leader(id);
      if (other != kept) merge(other < kept ? other : kept, other < kept ? kept : other);
    }
  }

  constexpr void merge(int into, int from) {
    Group& kept = groups_[into];
    Group& gone = groups_[from];
    gone.leader = into;
    kept.saving += gone.saving;
    kept.growth += gone.growth;
    kept.has_piece = kept.has_piece || gone.has_piece;
    kept.has_work = kept.has_work || gone.has_work;
  }

  const Graph& graph_;
  Vector<Group> groups_;
  bool any_ = false;
};

class Scalariser {
 public:
  constexpr Scalariser(const Graph& source, const ScalarGroups& chosen)
      : source_(source), chosen_(chosen), states_(source.nodes.size()) {}

  /// The result needs simplifying.
  constexpr Graph run() && {
    for (int id = 0; id < source_.nodes.size(); ++id) {
      const Node& node = source_[id];
      const bool reads_elements = chosen_.has(id) && (node.kind != Kind::view || has_constant_sizes(source_, node));
      for (int i = 0; !reads_elements && i < max_operands && node.operands[i] != none; ++i)
        states_[node.operands[i]].is_read_whole = true;
      if (node.kind == Kind::next && source_[node.operands[1]].region == node.region)
        states_[node.operands[1]].carry = node.operands[0];
    }
    rewriter_.walk(0, source_.nodes.size(), [&](int id) { return chosen_.has(id) ? split(id) : rewriter_.copy(id); });
    return std::move(builder_.graph);
  }

 private:
  struct State {
    int first = none;  // of its elements
    int carry = none;  // whose next value it is
    bool is_read_whole = false;
  };

  /// The index of a row-major position.
  constexpr Extents index_of(Index position, const Extents& shape) {
    Extents index = shape;
    for (int axis = shape.rank - 1; axis >= 0; --axis) {
      const Index extent = sizes_[shape[axis]].value;
      index[axis] = sizes_.constant(position % extent);
      position /= extent;
    }
    return index;
  }

  /// `none` unless the index is constant and lies within the shape. If it does not, a check fails before it is used.
  constexpr int position_of(const Extents& index, const Extents& shape) {
    Index position = 0;
    for (int axis = 0; axis < shape.rank; ++axis) {
      const Index at = sizes_.value_or(index[axis], -1);
      if (at < 0 || at >= sizes_[shape[axis]].value) return none;
      position = position * sizes_[shape[axis]].value + at;
    }
    return static_cast<int>(position);
  }

  constexpr int element_at(int id, const Extents& index) {
    if (const int position = states_[id].first == none ? none : position_of(index, source_[id].shape); position != none)
      return elements_[states_[id].first + position];
    if (rewriter_[id] == none) return builder_.constant(source_[id].dtype, 0).id;
    if (source_[id].kind == Kind::iota) return builder_.value_of(index[source_[id].axis()]).id;
    if (index.rank == 0) return rewriter_[id];
    return builder_.add(view_node(builder_.graph, rewriter_[id], {.start = index}, {})).id;
  }

  constexpr int element(int id, int position) {
    const Node& node = source_[id];
    State& state = states_[id];
    // Those of a node outside the group are made once, where its own region can see them.
    if (state.first == none && (node.region == none ? none : rewriter_[node.region]) == builder_.region) {
      Vector<int> made;
      for (Index count = source_.likely_count(node); made.size() < count;)
        made.push(node.kind == Kind::uninitialized               ? none
                  : node.kind == Kind::constant && !made.empty() ? made[0]
                                                                 : element_at(id, index_of(made.size(), node.shape)));
      keep(id, made);
    }
    return state.first == none ? element_at(id, index_of(position, node.shape)) : elements_[state.first + position];
  }

  /// What nothing has written may have any value.
  constexpr int defined(int element, DType type) { return element != none ? element : builder_.constant(type, 0).id; }

  constexpr void keep(int id, const Vector<int>& made) {
    states_[id].first = elements_.size();
    for (const int each : made) elements_.push(each);
  }

  constexpr Value split(int id) {
    const Node& node = source_[id];
    const int count = static_cast<int>(source_.likely_count(node));
    Vector<int> made(count, none);
    for (int position = 0; node.kind != Kind::reduce && position < count; ++position)
      made[position] = compute(node, position);
    if (node.kind == Kind::reduce) fold(node, made);
    if (node.kind == Kind::update) overwrite(node, made);
    keep(id, made);
    if (node.shape.rank == 0) return {&builder_, defined(made[0], node.dtype)};
    if (!states_[id].is_read_whole) return {};
    return node.kind == Kind::view && !chosen_.has(node.operands[0]) ? rewriter_.copy(id) : pack(id, made);
  }

  constexpr int compute(Node node, int position) {
    if (node.kind == Kind::view)
      return element_at(node.operands[0], source_.map_of(node).apply(sizes_, index_of(position, node.shape)));
    if (!is_pointwise(node.kind)) return element(node.operands[0], position);
    node.shape = {};
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i)
      node.operands[i] = defined(element(node.operands[i], position), source_[node.operands[i]].dtype);
    return builder_.add(node).id;
  }

  constexpr int combine(const Node& node, int a, int b) {
    const Node both{.kind = Kind::elementwise,
                    .dtype = node.dtype,
                    .operands = {defined(a, node.dtype), defined(b, node.dtype), none, none}};
    return builder_.add(with_op(both, *node.op)).id;
  }

  constexpr void fold(const Node& node, Vector<int>& totals) {
    const Node& x = source_[node.operands[0]];
    for (int position = 0; position < source_.likely_count(x); ++position) {
      int& total = totals[position_of(pick_axes(index_of(position, x.shape), ~node.axes()), node.shape)];
      const int next = element(node.operands[0], position);
      total = total == none ? next : combine(node, total, next);
    }
  }

  constexpr void overwrite(const Node& node, Vector<int>& all) {
    const Node& values = source_[node.operands[1]];
    for (int position = 0; position < source_.likely_count(values); ++position) {
      const int place = position_of(source_.map_of(node).apply(sizes_, index_of(position, values.shape)), node.shape);
      if (place == none) continue;
      const int value = element(node.operands[1], position);
      all[place] = node.op_id == 0 ? value : combine(node, all[place], value);
    }
  }

  /// A loop's state is written over its old value. The planner makes one kernel of such a chain.
  constexpr Value pack(int id, const Vector<int>& all) {
    const Node& node = source_[id];
    const int carry = states_[id].carry;
    Value whole = carry == none ? builder_.uninitialized(node.dtype, node.shape) : rewriter_.value(carry);
    for (int position = 0; position < all.size(); ++position)
      if (all[position] != none)
        whole = update(whole, {.start = index_of(position, node.shape)}, {&builder_, all[position]});
    return whole;
  }

  const Graph& source_;
  const ScalarGroups& chosen_;
  Builder builder_;
  Rewriter rewriter_ = Rewriter::anew(source_, builder_);
  Sizes& sizes_ = builder_.graph.sizes;
  Vector<State> states_;
  Vector<int> elements_;  // nodes of the new graph, or `none` where nothing has been written
};

constexpr Graph scalarise(const Graph& graph, int most_nodes) {
  const ScalarGroups chosen(graph, most_nodes);
  if (!chosen.any()) return graph;
  return Scalariser(graph, chosen).run();
}

}  // namespace weft::detail
