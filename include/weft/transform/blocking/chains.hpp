// Finds the nodes and the loops that can make a result one block of rows after another, and weighs what that gains.
#pragma once

#include "weft/graph/primitives/reduce_runs.hpp"
#include "weft/graph/renaming.hpp"
#include "weft/transform/blocking/blocks.hpp"
#include "weft/transform/blocking/loop_blocks.hpp"

namespace weft::detail {

constexpr bool reduces_runs(const Node& node) {
  return node.kind == Kind::routine && node.op_id == op_id<prim::ReduceRuns>;
}

/// A root, and the *members* that only it needs, each for the same rows. The root is a node with an axis, a loop, or a
/// reduction of runs, whose rows are then those of its operand.
class Chain {
 public:
  enum class Gain : std::uint8_t {
    nothing,
    columns,   // A loop takes one element from each row. Over a few rows, the cache line is still there for the next.
    strips,    // Several loops fill arrays that only the chain reads.
    state,     // A loop renews all of its state on each iteration.
    products,  // An operand of a batch of products is computed.
    runs,      // So are the rows that are reduced.
  };

  int root;
  Size count = none;    // of rows
  Vector<int> members;  // last first. A loop is its opener
  Index across = 1;     // as `LoopBlocks` has these
  Size width = none;
  Size row_bytes = Sizes::zero;  // of what is to stay in the cache
  bool is_along_last_axis = false;

  /// `sizes` must include those of the graph.
  constexpr Chain(const Graph& graph, const Vector<int>& uses, int last, int axis, Sizes& sizes)
      : root(last), graph_(graph), uses_(uses), sizes_(sizes), region_(graph[last].region) {
    const Node& node = graph[root];
    if (node.kind == Kind::loop) {
      add_loop(root);
    } else if (reduces_runs(node)) {
      count = graph[node.operands[0]].shape[0];
      for (const int operand : node.operands)
        if (operand == node.operands[0]) want(operand, {0}, true);
    } else {
      count = node.shape[axis];
      want(root, {axis}, false);
      --waiting_;
      add_node(root);
    }
    for (int id = root - 1; waiting_ > 0 && !sizes[count].late; --id) visit(id);
  }

  [[nodiscard]] constexpr Gain gain() const {
    if (count == none || sizes_[count].late) return Gain::nothing;
    if (reduces_runs(graph_[root]))
      return likely_bytes_ >= 1 << 20 || (stores_ && !sizes_.is_constant(count)) ? Gain::runs : Gain::nothing;
    if (walks_columns_) return Gain::columns;
    if (filling_loops_ > 0) return filling_loops_ > 1 && likely_bytes_ >= 1 << 20 ? Gain::strips : Gain::nothing;
    if (renews_state_) return likely_bytes_ >= 1 << 17 || !sizes_.is_constant(count) ? Gain::state : Gain::nothing;
    return likely_bytes_ >= 1 << 20 ? Gain::products : Gain::nothing;
  }

  /// Also for the results of the loops among the members.
  [[nodiscard]] constexpr bool has(int id) const {
    const int own = places_[graph_[id].kind == Kind::result ? graph_[id].operands[0] : id];
    return own != none && wishes_[own].is_member;
  }
  [[nodiscard]] constexpr BlockRows rows_of(int id) const { return wishes_[places_[id]].rows; }

 private:
  /// What the members want of a node.
  struct Wish {
    BlockRows rows{};
    int uses = 0;
    bool is_stored = false, is_member = false;
  };

  static constexpr bool may_join(const Node& node) {
    return (is_computed(node.kind) && is_fusible(node.kind) && !is_partial_write(node)) || node.kind == Kind::end ||
           (node.kind == Kind::result && node.operands[2] == none);
  }

  constexpr void want(int id, BlockRows rows, bool is_stored) {
    if (places_[id] == none) {
      places_.set(id, wishes_.push({rows}));
      if (graph_[id].region == region_ && may_join(graph_[id])) ++waiting_;
    }
    Wish& wish = wishes_[places_[id]];
    if (wish.rows.axis != rows.axis || wish.rows.origin != rows.origin || sizes_[rows.origin].late) wish.rows = {};
    wish.is_stored = wish.is_stored || is_stored;
    ++wish.uses;
  }

  constexpr void visit(int id) {
    const Node& node = graph_[id];
    if (node.region != region_ || !may_join(node) || places_[id] == none) return;
    --waiting_;
    const Wish wish = wishes_[places_[id]];
    if (wish.uses != uses_[id] || wish.rows.axis == none) return;
    if (node.kind == Kind::end) {
      if (!reduces_runs(graph_[root])) add_loop(node.operands[0]);
    } else if (node.kind == Kind::result) {
      want(node.operands[0], {0}, false);
      want(node.operands[1], wish.rows, false);
    } else if (int steps = 16; !wish.is_stored || !follows_other_loop(id, wish.rows.axis, steps)) {
      add_node(id);
    }
  }

  /// Whether a node is an elementwise function of a loop that splits another way. It is better off in that one's chain.
  constexpr bool follows_other_loop(int id, int axis, int& steps) const {
    const Node& node = graph_[id];
    if (node.kind == Kind::result && node.operands[2] == none) {
      const LoopBlocks loop(graph_, graph_[node.operands[1]].region, sizes_);
      return loop.is_sound() && loop[node.operands[1]].axis != axis;
    }
    for (int i = 0; is_pointwise(node.kind) && i < node.arity() && --steps > 0; ++i)
      if (follows_other_loop(node.operands[i], axis, steps)) return true;
    return false;
  }

  constexpr void add_node(int id) {
    const Node& node = graph_[id];
    const Wish wish = wishes_[places_[id]];
    const Course course = course_along(graph_, node, wish.rows.axis);
    // Each block of a product's rows would pack the other operand again. A block of runs has no fixed extent to store.
    if (course.result == none || (node.kind == Kind::dot && wish.rows.axis >= node.shape.rank - 2) ||
        (reduces_runs(graph_[root]) && (node.kind == Kind::dot || node.kind == Kind::reduce)))
      return;
    wishes_[places_[id]].is_member = true;
    members.push(id);
    if (wish.is_stored && node.kind != Kind::view && node.kind != Kind::constant) keep(node, wish.rows.axis);
    for (int i = 0; i < node.arity(); ++i)
      want(node.operands[i], rows_needed(sizes_, node, wish.rows, course, i),
           node.kind == Kind::dot || (node.kind == Kind::view && wish.is_stored));
  }

  constexpr void add_loop(int opener) {
    const LoopBlocks loop(graph_, opener, sizes_);
    if (!loop.is_sound() || (count != none && loop.count != count)) return;
    bool is_filling = false;
    for (int carry = opener + 1; carry <= opener + loop.carries; ++carry) {
      is_filling = is_filling || loop.is_updated(carry);
      if (loop.is_updated(carry) && loop[carry].axis == 0 && !loop.walks_columns()) return;
      if (places_[carry] != none &&
          (rows_of(carry).axis != loop[carry].axis || rows_of(carry).origin != loop[carry].origin))
        return;
    }
    count = loop.count;
    members.push(opener);
    if (opener != root) wishes_[places_[loop.end]].is_member = true;
    filling_loops_ += is_filling ? 1 : 0;
    renews_state_ = renews_state_ || (!is_filling && sizes_.value_or(graph_[opener].size(), 4) >= 4);
    if (loop.walks_columns()) {
      walks_columns_ = true;
      across = loop.across;
      width = loop.width;
    }
    for (int id = opener + 1; id < loop.end; ++id) {
      const Node& node = graph_[id];
      if (node.kind == Kind::carry) {
        keep(node, loop[id].axis);
        want(node.operands[0], is_whole(loop, id) ? loop[id] : BlockRows{}, false);
        continue;
      }
      const Course course = loop[id].axis == none ? Course{} : course_along(graph_, node, loop[id].axis);
      for (int i = 0; i < node.arity(); ++i) {
        const int x = node.operands[i];
        if (x > opener) continue;
        const BlockRows rows = rows_needed(sizes_, node, loop[id], course, i);
        // Each iteration reads it again.
        if (is_pointwise(node.kind) && rows.axis != none && places_[x] == none && graph_[x].kind == Kind::parameter)
          keep(graph_[x], rows.axis);
        want(x, rows, true);
      }
    }
  }

  /// The root's result takes the rows that its loop leaves out from the initial value.
  [[nodiscard]] constexpr bool is_whole(const LoopBlocks& loop, int carry) const {
    return loop.opener != root || graph_[carry].shape[loop[carry].axis] == count;
  }

  /// Notes an array that is to stay in the cache.
  constexpr void keep(const Node& node, int axis) {
    const Size bytes = sizes_.constant(bytes_of(node.dtype));
    row_bytes = sizes_.add(row_bytes, sizes_.multiply(sizes_.product(pick_axes(node.shape, ~(1 << axis))), bytes));
    const Index likely = graph_.likely_count(node);
    likely_bytes_ += (likely < 1 << 24 ? likely : 1 << 24) * bytes_of(node.dtype);
    is_along_last_axis = is_along_last_axis || axis == node.shape.rank - 1;
    stores_ = true;
  }

  const Graph& graph_;
  const Vector<int>& uses_;
  Sizes& sizes_;
  int region_;
  Renaming places_;  // among the wishes
  Vector<Wish> wishes_;
  int waiting_ = 0;  // the wishes that have yet to be visited
  int filling_loops_ = 0;
  Index likely_bytes_ = 0;
  bool walks_columns_ = false, renews_state_ = false, stores_ = false;
};

struct ChainRoot {
  int node = none, axis = none;
};

/// Whether a chain could gain from a node: a large batch of products, or the state of a loop.
constexpr bool is_worth_blocking(const Graph& graph, const Node& node) {
  if (node.kind == Kind::dot)
    return node.shape.rank > 2 &&
           graph.likely_count(graph[node.operands[0]]) + graph.likely_count(graph[node.operands[1]]) >= 1 << 17;
  return node.kind == Kind::result && node.operands[2] == none && node.shape.rank > 0 &&
         graph.small_bytes(node, 1 << 14) == dyn;
}

/// The chains that gain something, last first. A root that is no loop is one that little is lost by storing.
constexpr Vector<ChainRoot> find_chains(const Graph& graph, Sizes& sizes) {
  struct Facts {
    bool leads = false;  // to something that is worth blocking
    bool is_stored = false, is_taken = false;
  };
  Vector<Facts> facts(graph.nodes.size());
  for (int id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph[id];
    facts[id].leads = is_worth_blocking(graph, node) || reduces_runs(node);
    if (node.kind == Kind::result && facts[id].leads) facts[graph[node.operands[1]].region].leads = true;
    const bool passes_on = is_pointwise(node.kind) || node.kind == Kind::view || node.kind == Kind::reduce;
    for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i) {
      const int x = node.operands[i];
      if (passes_on && graph[x].region == node.region)
        facts[id].leads = facts[id].leads || (facts[x].leads && graph[x].kind != Kind::reduce);
      else
        facts[x].is_stored = true;
    }
  }
  Vector<ChainRoot> roots;
  const Vector<int> uses = count_uses(graph);
  for (int id = graph.nodes.size() - 1; id >= 0; --id) {
    const Node& node = graph[id];
    const bool is_whole = node.kind == Kind::loop || reduces_runs(node);
    const bool may_be_root = is_whole || node.kind == Kind::dot || node.kind == Kind::reduce ||
                             (is_pointwise(node.kind) && facts[id].is_stored);
    if (!may_be_root || !facts[id].leads || facts[id].is_taken) continue;
    for (int axis = 0; axis < (is_whole ? 1 : node.shape.rank); ++axis) {
      if (!is_whole && node.shape[axis] == Sizes::one) continue;
      const Chain chain(graph, uses, id, axis, sizes);
      if (chain.gain() == Chain::Gain::nothing) continue;
      for (const int member : chain.members) facts[member].is_taken = true;
      roots.push({id, axis});
      break;
    }
  }
  return roots;
}

constexpr bool has_chain(const Graph& graph) {
  bool has_candidate = false;
  for (const Node& node : graph.nodes)
    has_candidate = has_candidate || is_worth_blocking(graph, node) || reduces_runs(node);
  if (!has_candidate) return false;
  Sizes sizes = graph.sizes;
  return !find_chains(graph, sizes).empty();
}

}  // namespace weft::detail
