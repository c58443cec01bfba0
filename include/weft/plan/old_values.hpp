// Works out what must be read ahead of each update, so that it can happen in place.
//
// An update takes over the memory of its base, unless something reads the old values later. Its own kernel may read the
// element that it is writing, and any that lie outside its window. Other reads are cut off by storing, before the
// update, the first node on their way that is small.
#pragma once

#include "weft/graph/size_order.hpp"
#include "weft/transform/late_updates.hpp"

namespace weft::detail {

/// Some elements of an array: those that a node's map leads to from a shape.
struct ArrayWindow {
  const IndexMap& map;
  const Extents& shape;
  int open_axis = none;  // along which indices may lead anywhere
};

constexpr ArrayWindow window_of(const Graph& graph, const Node& node) {
  return {graph.map_of(node), is_partial_write(node) ? graph[node.operands[1]].shape : node.shape,
          has_indices(node) ? node.axis() : none};
}

/// Whether all that `low` reaches along an axis lies below all that `high` does.
constexpr bool lies_below(const Graph& graph, const ArrayWindow& low, const ArrayWindow& high, int axis) {
  const SizeOrder order(graph);
  SizeOrder::Sum gap{.constant = -1};
  const auto add_edge = [&](const ArrayWindow& window, Index sign) {
    order.add(gap, window.map.start[axis], sign);
    for (int w = 0; w < window.shape.rank; ++w) {
      if (window.map.axis[w] != axis) continue;
      const Index step = graph.sizes.value_or(window.map.step[w], 0);
      if (step == 0 || step == INT64_MIN) return false;
      if ((step > 0) == (sign > 0)) continue;
      order.add(gap, window.shape[w], sign * step);
      order.add(gap, Sizes::one, -sign * step);
    }
    return true;
  };
  return add_edge(high, 1) && add_edge(low, -1) && order.is_never_negative(gap);
}

/// Whether both walk along an axis by one step, from starts that keep them between each other, as even and odd do.
constexpr bool interleave(const Graph& graph, const ArrayWindow& a, const ArrayWindow& b, int axis) {
  Size step = none;
  for (const ArrayWindow* const window : {&a, &b}) {
    for (int w = 0; w < window->shape.rank; ++w) {
      if (window->map.axis[w] != axis) continue;
      if (step != none && step != window->map.step[w]) return false;
      step = window->map.step[w];
    }
  }
  const Index period = step == none ? 0 : graph.sizes.value_or(step, 0);
  SizeOrder::Sum distance;
  SizeOrder(graph).add(distance, a.map.start[axis], 1);
  SizeOrder(graph).add(distance, b.map.start[axis], -1);
  return period > 1 && distance.count == 0 && distance.constant % period != 0;
}

constexpr bool are_apart(const Graph& graph, const ArrayWindow& a, const ArrayWindow& b) {
  for (int axis = 0; axis < a.map.start.rank; ++axis)
    if (axis != a.open_axis && axis != b.open_axis &&
        (lies_below(graph, a, b, axis) || lies_below(graph, b, a, axis) || interleave(graph, a, b, axis)))
      return true;
  return false;
}

class OldValues {
 public:
  constexpr explicit OldValues(const Graph& graph) : graph_(graph), facts_(graph.nodes.size()) {
    bool has_state = false;
    for (const Node& node : graph.nodes) has_state = has_state || is_partial_write(node) || node.kind == Kind::next;
    if (!has_state) return;
    const Vector<int> last_reader = last_readers(graph);
    for (int id = 0; id < graph.nodes.size(); ++id) inspect(id, last_reader);
  }

  /// The first update or carry after a node that takes over memory that it reads, or `none`.
  [[nodiscard]] constexpr int deadline(int id) const { return facts_[id].deadline; }

  /// Whether storing it by its deadline costs little beside a copy of that update's base.
  [[nodiscard]] constexpr bool is_cut(int id) const { return facts_[id].is_cut; }

  /// Whether it is one of a few small parts, such as a row, without which a loop could renew its large state in place.
  [[nodiscard]] constexpr bool hinders_renewal(const Node& node) const {
    return node.kind == Kind::view && facts_[node.operands[0]].is_renewed && !facts_[node.operands[0]].is_mixed;
  }

  /// Calls `store(node)` for what must be in memory before an update's kernel runs. Returns whether that kernel can
  /// then read the base from the memory that it writes.
  template <class Store>
  constexpr bool protect(int update, const Store& store) {
    const Node& node = graph_[update];
    if (node.shape != graph_[node.operands[0]].shape) return false;
    // Stores come after all loads.
    if (graph_.likely_count(graph_[node.operands[1]]) == 1) return true;
    Vector<int> cuts;
    for (int i = 1; i < 3 && node.operands[i] != none; ++i) {
      if (node.operands[i] == node.operands[0]) return false;
      if (collides(node.operands[i], update, node.op_id == 0, cuts)) cuts.push(node.operands[i]);
    }
    for (const int cut : cuts) store(cut);
    return true;
  }

 private:
  struct Facts {
    int first_reader = none, deadline = none;
    int examined_for[2]{none, none};  // the update that `collides` is about, out of step with it and in step
    bool collides[2]{};
    bool is_cut = false;
    bool is_renewed = false;  // a large carry whose next value is elementwise
    bool is_mixed = false;    // it has a reader that is neither elementwise nor a small view
  };

  /// Below this many elements, two buffers that take turns fit a cache as well as one does.
  static constexpr Index large = 1 << 15;

  /// A reduction or a product is computed once wherever it stands, so storing it adds little.
  [[nodiscard]] constexpr bool may_cut(const Node& node, int update) const {
    return node.kind == Kind::reduce || node.kind == Kind::dot || is_small_beside(graph_, node, graph_[update]);
  }

  static constexpr bool is_fused(const Node& node) { return is_fusible(node.kind) && !is_partial_write(node); }

  constexpr void inspect(int id, const Vector<int>& last_reader) {
    const Node& node = graph_[id];
    Facts& own = facts_[id];
    if (node.kind == Kind::next)
      facts_[node.operands[0]].is_renewed =
          is_pointwise(graph_[node.operands[1]].kind) && graph_.likely_count(node) >= large;
    for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i) {
      const int x = node.operands[i];
      Facts& operand = facts_[x];
      if (operand.first_reader == none) operand.first_reader = id;
      if (graph_[x].kind == Kind::carry && !is_pointwise(node.kind))
        operand.is_mixed = operand.is_mixed || node.kind != Kind::view || !is_small_beside(graph_, node, graph_[x]);
      if (!is_fused(node)) continue;
      const int deadline = takes_over(graph_[last_reader[x]], x) ? last_reader[x]
                           : operand.is_cut                      ? none
                                                                 : operand.deadline;
      if (deadline > id && (own.deadline == none || deadline < own.deadline)) own.deadline = deadline;
    }
    own.is_cut = own.deadline != none && (may_cut(node, own.deadline) || is_window_of(node, graph_[own.deadline]));
  }

  [[nodiscard]] constexpr bool takes_over(const Node& user, int x) const {
    const int region = user.kind == Kind::carry ? graph_[user.region].region : user.region;
    return (is_partial_write(user) || user.kind == Kind::carry) && user.operands[0] == x && region == graph_[x].region;
  }

  /// Whether a node is the very elements that an update overwrites, which a gradient reads before it clears them.
  [[nodiscard]] constexpr bool is_window_of(const Node& node, const Node& update) const {
    return node.kind == Kind::view && update.kind == Kind::update && node.operands[0] == update.operands[0] &&
           node.shape == graph_[update.operands[1]].shape &&
           is_same_window(window_of(graph_, node), window_of(graph_, update));
  }

  /// Whether an update's kernel would read, for node `id`, elements that it may have overwritten. `in_step` says that
  /// it wants the node at the position of the value that it is storing.
  constexpr bool collides(int id, int update, bool in_step, Vector<int>& cuts) {
    const int base = graph_[update].operands[0];
    const Node& node = graph_[id];
    if (id < facts_[base].first_reader || !is_fused(node)) return id == base;
    Facts& own = facts_[id];
    const int way = in_step ? 1 : 0;
    if (std::exchange(own.examined_for[way], update) == update) return own.collides[way];
    bool found = false;
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i) {
      if (i == 0 && node.operands[0] == base && has_map(node)) {
        const ArrayWindow read = window_of(graph_, node);
        const ArrayWindow written = window_of(graph_, graph_[update]);
        const bool is_same = in_step && node.kind == Kind::view && is_same_window(read, written);
        found = !is_same && !are_apart(graph_, read, written);
      } else if (collides(node.operands[i], update, in_step && is_pointwise(node.kind), cuts)) {
        found = true;
      }
    }
    if (found && may_cut(node, update)) {
      cuts.push(id);
      found = false;
    }
    return own.collides[way] = found;
  }

  /// They have one shape.
  static constexpr bool is_same_window(const ArrayWindow& a, const ArrayWindow& b) {
    for (int w = 0; w < a.shape.rank; ++w)
      if (a.shape[w] != Sizes::one && (a.map.axis[w] != b.map.axis[w] || a.map.step[w] != b.map.step[w])) return false;
    return a.map.start == b.map.start;
  }

  const Graph& graph_;
  Vector<Facts> facts_;
};

}  // namespace weft::detail
