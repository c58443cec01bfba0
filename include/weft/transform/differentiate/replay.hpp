// Appends a copy of recorded nodes, in which counted loops also keep enough to run each iteration again.
#pragma once

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/differentiate/loops.hpp"

namespace weft::detail {

/// The first loop in the builder's region from node `id` on, or the end of the graph.
constexpr int first_loop(const Builder& builder, int id) {
  const Graph& graph = builder.graph;
  while (id < graph.nodes.size() && (graph[id].kind != Kind::loop || graph[id].region != builder.region)) ++id;
  return id;
}

class Replay : public Rewriter {
 public:
  constexpr Replay(Builder& builder, int begin, int end)
      : Rewriter(within(builder, begin, end)), builder_(builder), graph_(builder.graph), begin_(begin), end_(end) {}

  /// Of the copied loops.
  [[nodiscard]] constexpr const Tapes& tapes() const { return tapes_; }

  /// Copies the nodes, which lie in `region`, into the builder's. The carries of `region` itself must have stand-ins;
  /// its `next` and `yield` nodes are left out.
  constexpr void run(int region) {
    walk(begin_, end_, [&](int id) {
      const Kind kind = graph_[id].kind;
      if (graph_[id].region != region || (kind != Kind::loop && kind != Kind::next && kind != Kind::yield))
        return copy(id);
      if (kind == Kind::loop) copy_with_tapes(id);
      return Value{};
    });
  }

 private:
  struct Tape {
    int node = none;  // if it keeps the value of one
    Value stack{}, written{};
  };

  constexpr void copy_with_tapes(int opener) {
    const int end = graph_.end_of(opener);
    const LoopState state(graph_, opener, end);
    Vector<Tape> tapes;
    Vector<Overwritten> boxes;  // which name their tapes by position, until the loop has ended
    for (const int carry : state.carries())
      if (graph_[end].operands[1] == none && state.reads_changes(carry)) choose_tapes(state, carry, tapes, boxes);
    int nexts = end;
    while (graph_[nexts - 1].kind == Kind::next) --nexts;
    const int body = opener + 1 + state.carries().size();
    const int outside = builder_.region;
    walk(opener, body);
    builder_.region = (*this)[opener];
    for (Tape& tape : tapes) tape.stack = builder_.add(over(Kind::carry, tape.stack));
    for (Tape& tape : tapes)
      if (tape.node != none && tape.node < body) record(tape, value(tape.node));
    walk(body, nexts, [&](int id) {
      for (Overwritten& box : boxes)
        if (box.stage == id) record(box, tapes);
      return copy(id);
    });
    for (Tape& tape : tapes)
      if (tape.node >= body) record(tape, value(tape.node));
    walk(nexts, end);
    for (const Tape& tape : tapes) builder_.add(over(Kind::next, tape.stack, tape.written.id));
    builder_.region = outside;
    walk(end, end + 1);
    for (Tape& tape : tapes) {
      tape.stack = final_state((*this)[end], tape.stack);
      if (tape.node != none) tapes_.stacks.set((*this)[tape.node], tape.stack.id);
    }
    for (Overwritten box : boxes) {
      box.final = final_state((*this)[end], value(box.carry)).id;
      box.carry = (*this)[box.carry];
      box.last = (*this)[box.last];
      box.values = tapes[box.values].stack.id;
      for (int axis = 0; axis < box.starts.rank; ++axis)
        if (box.starts[axis] != none) box.starts[axis] = tapes[box.starts[axis]].stack.id;
      tapes_.boxes.push(box);
    }
  }

  /// Keeps what the body reads of a carry, or else what it overwrites, or else all of it.
  constexpr void choose_tapes(const LoopState& state, int carry, Vector<Tape>& tapes, Vector<Overwritten>& boxes) {
    const Node node = graph_[carry];
    const auto add_tape = [&](int kept, DType dtype, const Extents& row) {
      return tapes.push({kept, blank_stack(node.region, dtype, row)});
    };
    const Vector<int> reads = state.small_reads(carry);
    for (const int read : reads) add_tape(read, node.dtype, state.row_of_tape(read));
    if (!reads.empty() || node.shape.rank == max_rank) return;
    const Vector<Overwritten> writes = state.small_writes(carry);
    for (Overwritten box : writes) {
      box.values = add_tape(none, node.dtype, box.shape);
      for (const Size start : box.start)
        box.starts.push_back(graph_.sizes.is_steady(start, node.region + 1) ? none : add_tape(none, DType::i64, {}));
      boxes.push(box);
    }
    if (writes.empty()) add_tape(carry, node.dtype, node.shape);
  }

  constexpr void record(Tape& tape, Value now) {
    tape.written = update(tape.stack, row_of_stack(graph_.sizes.measured(builder_.region, true), now.rank()), now);
  }

  constexpr void record(Overwritten& box, Vector<Tape>& tapes) {
    IndexMap map = IndexMap::identity(box.shape.rank);
    for (int axis = 0; axis < box.shape.rank; ++axis) {
      map.start[axis] = box.start[axis] = size(box.start[axis]);
      box.shape[axis] = size(box.shape[axis]);
      if (box.starts[axis] != none) record(tapes[box.starts[axis]], builder_.value_of(box.start[axis]));
    }
    record(tapes[box.values], view(value(box.version), map, box.shape));
  }

  constexpr Value blank_stack(int opener, DType dtype, Extents shape) {
    Size iterations = size(graph_[opener].size());
    if (graph_.sizes[iterations].kind != SizeKind::input) iterations = graph_.sizes.maximum(iterations, Sizes::zero);
    for (int axis = 0; axis < shape.rank; ++axis) shape[axis] = size(shape[axis]);
    return builder_.uninitialized(dtype, stacked(iterations, shape));
  }

  Builder& builder_;
  Graph& graph_;
  int begin_, end_;
  Tapes tapes_;
};

}  // namespace weft::detail
