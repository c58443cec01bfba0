// Appends a copy of recorded nodes, in which counted loops also keep the state that each turn began with.
#pragma once

#include "weft/graph/build/axes.hpp"
#include "weft/transform/differentiate/loops.hpp"

namespace weft::detail {

/// A carry of a loop, and the node that holds its value on every turn. A tape that the backward pass does not read is
/// dead code, and so costs nothing.
struct Tape {
  int carry = none, stack = none;
};

class Replay {
 public:
  constexpr explicit Replay(Builder& builder)
      : builder_(builder), graph_(builder.graph), moved_by_(builder.graph.nodes.size()) {}

  /// The node that stands for `id` in the copy.
  constexpr int operator[](int id) const { return id + moved_by_[id]; }
  [[nodiscard]] constexpr const Vector<Tape>& tapes() const { return tapes_; }

  constexpr void substitute(int id, Value value) { moved_by_[id] = value.id - id; }
  constexpr void substitute_turn(int loop, Size turn) {
    loop_ = loop;
    turn_ = turn;
  }

  /// Copies the nodes from `begin` up to `end`, which lie in `region`, into the builder's region. The carries of
  /// `region` itself must have substitutes; its `next` and `yield` nodes are left out.
  constexpr void run(int region, int begin, int end) {
    region_ = region;
    for (int id = begin; id < end; ++id) {
      const Kind kind = graph_[id].kind;
      const bool nested = graph_[id].region != region;
      if (!nested && kind == Kind::loop) {
        id = copy_loop(id);
      } else if (nested || (kind != Kind::carry && kind != Kind::next && kind != Kind::yield)) {
        copy(id);
      }
    }
  }

  /// Copies one node as it is. Its region is the copy of its own, unless `run` is at work.
  constexpr void copy(int id) {
    Node node = graph_[id];
    for (int i = 0; i < max_operands && node.operands[i] != none; ++i) node.operands[i] += moved_by_[node.operands[i]];
    node.region = node.region == region_ ? builder_.region : (*this)[node.region];
    rename(node.shape);
    if (has_size(node)) {
      rename(node.attribute);
    } else if (has_map(node)) {
      IndexMap map = graph_.maps[node.attribute];
      rename(map.start);
      rename(map.step);
      node.attribute = graph_.maps.push(map);
    } else if (has_check(node)) {
      Check check = graph_.checks[node.attribute];
      rename(check.left);
      rename(check.right);
      rename(check.shown.first);
      rename(check.shown.second);
      node.attribute = graph_.checks.push(check);
    }
    moved_by_[id] = graph_.nodes.push(node) - id;
  }

 private:
  /// Returns the position of the loop's end.
  constexpr int copy_loop(int opener) {
    const int end = graph_.end_of(opener);
    const LoopState state(graph_, opener, end);
    Vector<Tape> tapes;
    for (const int carry : state.carries())
      if (graph_[end].operands[1] == none && graph_[carry].shape.rank < max_rank && state.reads_changes(carry))
        tapes.push({carry, blank_stack(opener, carry).id});

    int id = opener;
    for (; id <= opener + state.carries().size(); ++id) copy(id);
    const int outside = builder_.region;
    builder_.region = (*this)[opener];
    for (Tape& tape : tapes) tape = {(*this)[tape.carry], builder_.add(over(Kind::carry, value(tape.stack))).id};
    Vector<int> written;
    for (const Tape& tape : tapes) {
      const IndexMap row = row_of_stack(graph_.sizes.measured(builder_.region, true), value(tape.carry).rank());
      written.push(update(value(tape.stack), row, value(tape.carry)).id);
    }
    for (; id < end; ++id) copy(id);
    for (int i = 0; i < tapes.size(); ++i) builder_.add(over(Kind::next, value(tapes[i].stack), written[i]));
    builder_.region = outside;
    copy(end);

    for (const Tape& tape : tapes) {
      Node result = over(Kind::result, value(tape.stack), tape.stack);
      result.operands[0] = (*this)[end];
      tapes_.push({tape.carry, builder_.add(result).id});
    }
    return end;
  }

  constexpr Value blank_stack(int opener, int carry) {
    Size turns = graph_[opener].attribute;
    rename(turns);
    if (graph_.sizes[turns].kind != SizeKind::input) turns = graph_.sizes.maximum(turns, Sizes::zero);
    const Value initial = value((*this)[graph_[carry].operands[0]]);
    return builder_.uninitialized(initial.dtype(), stacked(turns, initial.shape()));
  }

  /// A size that is measured from a copied node is measured again from the copy.
  constexpr void rename(Size& size) {
    if (!graph_.sizes[size].late) return;
    SizeExpr expr = graph_.sizes[size];
    if (expr.kind == SizeKind::measured) {
      size = expr.node == loop_ ? turn_ : graph_.sizes.measured((*this)[expr.node], true);
      return;
    }
    rename(expr.left);
    rename(expr.right);
    size = graph_.sizes.apply(expr.kind, expr.left, expr.right);
  }
  constexpr void rename(Extents& extents) {
    for (int axis = 0; axis < extents.rank; ++axis) rename(extents.at[axis]);
  }

  [[nodiscard]] constexpr Value value(int id) const { return {&builder_, id}; }

  Builder& builder_;
  Graph& graph_;
  Vector<int> moved_by_;
  Vector<Tape> tapes_;
  int region_ = none;
  int loop_ = none;  // whose turn is `turn_`
  Size turn_ = none;
};

}  // namespace weft::detail
