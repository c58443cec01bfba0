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

  /// For each carry of a copied loop, the node that holds its value on every iteration. A tape that the backward pass
  /// does not read is dead code, and so costs nothing.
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
    int carry = none;
    Value stack{}, written{};
  };

  constexpr void copy_with_tapes(int opener) {
    const int end = graph_.end_of(opener);
    const LoopState state(graph_, opener, end);
    Vector<Tape> tapes;
    for (const int carry : state.carries())
      if (graph_[end].operands[1] == none && graph_[carry].shape.rank < max_rank && state.reads_changes(carry))
        tapes.push({carry, blank_stack(opener, carry)});

    const int body = opener + 1 + state.carries().size();
    const int outside = builder_.region;
    walk(opener, body);
    builder_.region = (*this)[opener];
    for (Tape& tape : tapes) tape.stack = builder_.add(over(Kind::carry, tape.stack));
    for (Tape& tape : tapes) {
      const Value now = value(tape.carry);
      tape.written = update(tape.stack, row_of_stack(graph_.sizes.measured(builder_.region, true), now.rank()), now);
    }
    walk(body, end);
    for (const Tape& tape : tapes) builder_.add(over(Kind::next, tape.stack, tape.written.id));
    builder_.region = outside;
    walk(end, end + 1);
    for (const Tape& tape : tapes) tapes_.set((*this)[tape.carry], final_state((*this)[end], tape.stack).id);
  }

  constexpr Value blank_stack(int opener, int carry) {
    Size iterations = size(graph_[opener].size());
    if (graph_.sizes[iterations].kind != SizeKind::input) iterations = graph_.sizes.maximum(iterations, Sizes::zero);
    const Value initial = value(graph_[carry].operands[0]);
    return builder_.uninitialized(initial.dtype(), stacked(iterations, initial.shape()));
  }

  Builder& builder_;
  Graph& graph_;
  int begin_, end_;
  Renaming tapes_;
};

}  // namespace weft::detail
