// Reverse-mode differentiation: appends to a graph the nodes that carry cotangents from results back to inputs.
#pragma once

#include "weft/transform/differentiate/regions.hpp"

namespace weft::detail {

/// The vector-Jacobian product of whatever a builder has recorded since `inputs` were made. It appends ordinary nodes,
/// which are fused like any others and can be differentiated again.
class Pullback {
 public:
  /// Each input is a parameter or an `alias`, and lies in the builder's region.
  constexpr Pullback(Builder& builder, const Vector<Value>& inputs)
      : builder_(builder), begin_(builder.graph.nodes.size()), end_(begin_), replay_(builder) {
    for (const Value input : inputs) {
      inputs_.push({input.id});
      if (input.id < begin_) begin_ = input.id;
    }
    // A loop must keep a tape, and nodes cannot be inserted. So a copy replaces everything from the first loop on.
    const Graph& graph = builder.graph;
    int loop = begin_;
    while (loop < end_ && (graph[loop].kind != Kind::loop || graph[loop].region != builder.region)) ++loop;
    replay_.run(builder.region, loop, end_);
    end_ = graph.nodes.size();
    for (int& node : builder.variables)
      if (node != none) node = replay_[node];
    for (Effect& effect : builder.effects) effect = {effect.slot, replay_[effect.before], replay_[effect.after]};
  }

  /// The node to use from now on in place of the recorded `x`. Using `x` itself is right, but runs its loops twice.
  [[nodiscard]] constexpr Value primal(Value x) const { return {&builder_, replay_[x.id]}; }

  /// The cotangent of each input, given that of the `primal` node `y`. It may be called again, also inside a loop.
  [[nodiscard]] constexpr Vector<Value> operator()(Value y, Value cotangent) const {
    const Value seed = alias(widen(cotangent));
    LinearNodes made{.begin = seed.id, .roots = Vector<int>(1, seed.id)};
    Vector<Adjoint> inputs = inputs_;
    BackwardSweep::run(builder_, begin_, end_, replay_.tapes(), inputs, Vector<Adjoint>(1, {y.id, seed}), made);
    Vector<Value> cotangents;
    for (const Adjoint& input : inputs) {
      const Value x{&builder_, input.node};
      cotangents.push(input.cotangent.id == none ? zeros_like(x) : cast(input.cotangent, x.dtype()));
    }
    UnchosenRepair::run(builder_, made, cotangents);
    if (builder_.is_scope) builder_.gradients.push({made.begin, builder_.graph.nodes.size()});
    return cotangents;
  }

 private:
  Builder& builder_;
  int begin_, end_;
  Replay replay_;
  Vector<Adjoint> inputs_;
};

}  // namespace weft::detail
