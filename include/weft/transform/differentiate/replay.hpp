// Appends a copy of recorded nodes, in which counted loops also keep the state that each iteration began with.
#pragma once

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/differentiate/loops.hpp"

namespace weft::detail {

class Replay : public Rewriter {
 public:
  constexpr Replay(Builder& builder, int begin, int end)
      : Rewriter(within(builder, begin, end)), builder_(builder), graph_(builder.graph), begin_(begin), end_(end) {}

  /// For each carry of a copied loop, or for each of its `small_reads`, the node that holds its value on every
  /// iteration. A tape that the backward pass does not read is dead code, and so costs nothing.
  [[nodiscard]] constexpr const Renaming& tapes() const { return tapes_; }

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
    int node = none;
    Value stack{}, written{};
  };

  constexpr void copy_with_tapes(int opener) {
    const int end = graph_.end_of(opener);
    const LoopState state(graph_, opener, end);
    Vector<Tape> tapes;
    for (const int carry : state.carries()) {
      if (graph_[end].operands[1] != none || !state.reads_changes(carry)) continue;
      const Vector<int> reads = state.small_reads(carry);
      for (const int read : reads) tapes.push({read, blank_stack(opener, read, state.row_of_tape(read))});
      if (reads.empty() && graph_[carry].shape.rank < max_rank)
        tapes.push({carry, blank_stack(opener, carry, graph_[carry].shape)});
    }
    int nexts = end;
    while (graph_[nexts - 1].kind == Kind::next) --nexts;
    const int body = opener + 1 + state.carries().size();
    const int outside = builder_.region;
    walk(opener, body);
    builder_.region = (*this)[opener];
    for (Tape& tape : tapes) tape.stack = builder_.add(over(Kind::carry, tape.stack));
    const auto record = [&](bool carries) {
      for (Tape& tape : tapes) {
        if ((tape.node < body) != carries) continue;
        const Value now = value(tape.node);
        tape.written = update(tape.stack, row_of_stack(graph_.sizes.measured(builder_.region, true), now.rank()), now);
      }
    };
    record(true);
    walk(body, nexts);
    record(false);
    walk(nexts, end);
    for (const Tape& tape : tapes) builder_.add(over(Kind::next, tape.stack, tape.written.id));
    builder_.region = outside;
    walk(end, end + 1);
    for (const Tape& tape : tapes) tapes_.set((*this)[tape.node], final_state((*this)[end], tape.stack).id);
  }

  constexpr Value blank_stack(int opener, int id, Extents shape) {
    Size iterations = size(graph_[opener].size());
    if (graph_.sizes[iterations].kind != SizeKind::input) iterations = graph_.sizes.maximum(iterations, Sizes::zero);
    for (int axis = 0; axis < shape.rank; ++axis) shape[axis] = size(shape[axis]);
    return builder_.uninitialized(graph_[id].dtype, stacked(iterations, shape));
  }

  Builder& builder_;
  Graph& graph_;
  int begin_, end_;
  Renaming tapes_;
};

}  // namespace weft::detail
