// Follows an elementwise formula down through views and joins, to the parts that it reads.
#pragma once

#include "weft/graph/op.hpp"
#include "weft/graph/size_order.hpp"

namespace weft::detail {

/// Whether each axis of a window stands still or walks an axis of its own, one element at a time.
constexpr bool is_box(const IndexMap& map) {
  int walked = 0;
  for (int w = 0; w < map.axis.rank; ++w) {
    if (map.axis[w] == none) continue;
    if (map.step[w] != Sizes::one || has_axis(walked, map.axis[w])) return false;
    walked |= 1 << map.axis[w];
  }
  return true;
}

/// The axis of a window that walks an axis of its array, or `none`.
constexpr int walker_of(const IndexMap& map, int axis) {
  for (int w = 0; w < map.axis.rank; ++w)
    if (map.axis[w] == axis) return w;
  return none;
}

/// A *join* is an update of a box in blank memory, in a fill or in another join, as `concat`, `stack` and `pad` make. A
/// *root* is an elementwise function of joins that goes to memory anyway, or a reduction of one that nothing else uses.
class Joins {
 public:
  constexpr explicit Joins(const Graph& graph) : graph_(graph) {
    bool has_update = false;
    for (const Node& node : graph.nodes) has_update = has_update || node.kind == Kind::update;
    if (!has_update) return;
    facts_ = Vector<Facts>(graph.nodes.size());
    for (int id = 0; id < graph.nodes.size(); ++id) inspect(id);
    for (int id = 0; id < graph.nodes.size(); ++id)
      if (graph[id].kind == Kind::reduce && is_only_reduced(graph[id])) any_root_ = facts_[id].is_root = true;
  }

  [[nodiscard]] constexpr bool any_root() const { return any_root_; }
  [[nodiscard]] constexpr bool is_root(int id) const { return facts_[id].is_root; }
  [[nodiscard]] constexpr bool is_join(int id) const { return facts_[id].is_join; }
  [[nodiscard]] constexpr bool is_stored(int id) const { return facts_[id].is_stored; }

 private:
  /// Smaller results would not repay a kernel for each piece.
  static constexpr Index fewest_elements = 256;
  static constexpr Index widest_edges = 8;  // at both ends of an axis together

  struct Facts {
    bool is_join = false, reads_join = false, is_stored = false, is_root = false;
    bool follows_reduction = false;  // of a join, with which it is better off in one kernel
    int uses = 0;
  };

  [[nodiscard]] constexpr bool is_only_reduced(const Node& reduction) const {
    const Node& x = graph_[reduction.operands[0]];
    const Facts& facts = facts_[reduction.operands[0]];
    return facts.reads_join && facts.uses == 1 && !facts.follows_reduction && x.region == reduction.region &&
           !graph_.sizes.is_late(x.shape) && graph_.likely_count(x) >= fewest_elements;
  }

  constexpr void inspect(int id) {
    const Node& node = graph_[id];
    Facts& own = facts_[id];
    for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i) ++facts_[node.operands[i]].uses;
    if (node.kind == Kind::reduce) own.follows_reduction = facts_[node.operands[0]].reads_join;
    if (node.kind == Kind::update) {
      const Node& base = graph_[node.operands[0]];
      const Facts& below = facts_[node.operands[0]];
      own.is_join = (base.kind == Kind::uninitialized || is_fill(graph_, base) || (below.is_join && !below.is_root)) &&
                    is_box(graph_.map_of(node)) && !graph_.sizes.is_late(graph_.map_of(node).start) &&
                    (node.op_id == 0 || !has_repeats(graph_.map_of(node), graph_[node.operands[1]].shape)) &&
                    !graph_.sizes.is_late(graph_[node.operands[1]].shape) && base.shape == node.shape;
    }
    if (node.kind == Kind::update && !own.is_join && is_better_out_of_place(node)) {
      own = {.is_join = true, .is_stored = true, .is_root = true};
      any_root_ = true;
      return;
    }
    const bool passes_on = is_pointwise(node.kind) || node.kind == Kind::view;
    own.reads_join = own.is_join;
    for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i) {
      const int x = node.operands[i];
      Facts& operand = facts_[x];
      if (passes_on && graph_[x].region == node.region) own.reads_join = own.reads_join || operand.reads_join;
      if (passes_on && operand.follows_reduction) own.follows_reduction = true;
      const bool is_whole = node.kind == Kind::gather || is_partial_write(node)
                                ? i == 0 && !own.is_join
                                : node.kind == Kind::dot || !is_fusible(node.kind);
      if (!is_whole || operand.is_stored) continue;
      operand.is_stored = true;
      operand.is_root = operand.reads_join && is_pointwise(graph_[x].kind) && !graph_.sizes.is_late(graph_[x].shape) &&
                        graph_.likely_count(graph_[x]) >= fewest_elements;
      any_root_ = any_root_ || operand.is_root;
    }
  }

  /// An update of all but the edges, from other elements of its base, cannot happen in place. Its values would wait in
  /// scratch memory, so it is quicker to make a new array and copy the edges.
  [[nodiscard]] constexpr bool is_better_out_of_place(const Node& node) const {
    const IndexMap& map = graph_.map_of(node);
    const Extents& window = graph_[node.operands[1]].shape;
    if (node.op_id != 0 || window.rank != node.shape.rank || !is_box(map) ||
        graph_.likely_count(node) < fewest_elements || graph_[node.operands[0]].shape != node.shape ||
        graph_.sizes.is_late(node.shape) || graph_.sizes.is_late(window) || graph_.sizes.is_late(map.start))
      return false;
    for (int axis = 0; axis < window.rank; ++axis)
      if (map.axis[axis] != axis || !SizeOrder(graph_).at_most(node.shape[axis], window[axis], -widest_edges) ||
          2 * graph_.sizes.value_or(window[axis], widest_edges) < graph_.sizes.value_or(node.shape[axis], 0))
        return false;
    int steps = 64;
    return reads_shifted(node.operands[1], node, steps);
  }

  constexpr bool reads_shifted(int id, const Node& update, int& steps) const {
    const Node& node = graph_[id];
    if (id <= update.operands[0] || --steps < 0 || (node.kind != Kind::view && !is_pointwise(node.kind))) return false;
    if (node.kind == Kind::view && node.operands[0] == update.operands[0])
      return !is_small_beside(graph_, node, update) && graph_.map_of(node).start != graph_.map_of(update).start;
    for (int i = 0; i < node.arity(); ++i)
      if (reads_shifted(node.operands[i], update, steps)) return true;
    return false;
  }

  const Graph& graph_;
  Vector<Facts> facts_;
  bool any_root_ = false;
};

/// A node, as the index of a root leads to it.
struct JoinRead {
  enum Form : std::uint8_t {
    leaf,       // it is read as it is
    pointwise,  // it is computed from `operands`
    join,       // it is its values, `operands[1]`, within its box, and elsewhere its base, which may be `none`
  };

  Form form = leaf;
  int node = none;
  IndexMap map{};
  int operands[max_operands]{none, none, none, none};  // earlier reads
  bool is_hidden = false;                              // behind a join, so that the map may lead outside it
};

/// The positions of a root's axis that lie in a join's box along one axis of that. Without such an axis, only 0 counts.
struct JoinSpan {
  int axis = none;
  Size begin = Sizes::zero, end = Sizes::zero;
};

/// All that one element of a root reads, operands first.
class JoinReads {
 public:
  Vector<JoinRead> all;
  /// False if there are too many, if they would compute much twice, or if a product or a reduction would lose its
  /// fusion.
  bool are_worth_it = true;

  /// Their maps use `sizes`, which must include those of the graph.
  constexpr JoinReads(const Graph& graph, const Joins& joins, int root, Sizes& sizes)
      : graph_(graph), joins_(joins), sizes_(sizes), root_(root) {
    visit(root, IndexMap::identity(graph[root].shape.rank), false);
  }

  /// For each axis along which a join's box leaves something out.
  [[nodiscard]] constexpr Vector<JoinSpan> spans(const JoinRead& read) const {
    Vector<JoinSpan> found;
    if (read.form != JoinRead::join || read.operands[0] == none) return found;
    const Node& node = graph_[read.node];
    const IndexMap& box = graph_.map_of(node);
    for (int axis = 0; axis < node.shape.rank; ++axis) {
      const int walker = walker_of(box, axis);
      const Size length = walker == none ? Sizes::one : graph_[node.operands[1]].shape[walker];
      if (box.start[axis] == Sizes::zero && length == node.shape[axis]) continue;
      const Size begin = sizes_.subtract(box.start[axis], read.map.start[axis]);
      found.push({walker_of(read.map, axis), begin, sizes_.add(begin, length)});
    }
    return found;
  }

 private:
  static constexpr int most_reads = 96, most_repeated_cost = 32;

  constexpr int visit(int id, const IndexMap& map, bool is_hidden) {
    const Node& node = graph_[id];
    const bool is_near = node.region == graph_[root_].region && (id == root_ || !joins_.is_stored(id));
    if (node.kind == Kind::view && is_box(graph_.map_of(node)) && (id == root_ || !joins_.is_stored(id)))
      return visit(node.operands[0], graph_.map_of(node).after(sizes_, map), is_hidden);
    bool is_repeated = false;
    for (int known = 0; known < all.size(); ++known) {
      if (all[known].node != id) continue;
      if (all[known].is_hidden == is_hidden && all[known].map == map) return known;
      is_repeated = is_repeated || all[known].map != map;
    }
    are_worth_it = are_worth_it && ++visits_ <= most_reads;
    if (!are_worth_it) return none;
    JoinRead read{.node = id, .map = map, .is_hidden = is_hidden};
    const bool is_large = 4 * graph_.likely_count(node) > graph_.likely_count(graph_[root_]);
    if (is_near && joins_.is_join(id)) {
      read.form = JoinRead::join;
      if (graph_[node.operands[0]].kind != Kind::uninitialized)
        read.operands[0] = visit(node.operands[0], map, is_hidden);
      read.operands[1] = visit(node.operands[1], into_values(node, map), true);
    } else if (is_near && is_pointwise(node.kind) && is_large) {
      read.form = JoinRead::pointwise;
      for (int i = 0; i < node.arity(); ++i) read.operands[i] = visit(node.operands[i], map, is_hidden);
      if (is_repeated) repeated_cost_ += node.kind == Kind::elementwise ? node.op->cost : 1;
    } else if (is_near && is_large && !is_hidden && node.kind != Kind::gather && node.kind != Kind::view) {
      are_worth_it = !is_in(node.kind, Family::array) || is_partial_write(node);
    }
    are_worth_it = are_worth_it && repeated_cost_ <= most_repeated_cost;
    return all.push(read);
  }

  /// From a map into a join to one into its values.
  constexpr IndexMap into_values(const Node& join, IndexMap map) {
    const IndexMap& box = graph_.map_of(join);
    Extents start;
    for (const int axis : box.axis)
      start.push_back(axis == none ? Sizes::zero : sizes_.subtract(map.start[axis], box.start[axis]));
    map.start = start;
    for (int w = 0; w < map.axis.rank; ++w) {
      if (map.axis[w] != none) map.axis[w] = walker_of(box, map.axis[w]);
      if (map.axis[w] == none) map.step[w] = Sizes::zero;
    }
    return map;
  }

  const Graph& graph_;
  const Joins& joins_;
  Sizes& sizes_;
  int root_;
  int visits_ = 0, repeated_cost_ = 0;
};

}  // namespace weft::detail
