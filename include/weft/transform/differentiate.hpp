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
      : builder_(builder),
        begin_(first_of(builder, inputs)),
        loop_(first_loop(builder, begin_)),
        replay_(builder, loop_, builder.graph.nodes.size()) {
    for (const Value input : inputs) inputs_.push({input.id});
    // A loop must keep a tape, and nodes cannot be inserted. So a copy replaces everything from the first loop on.
    replay_.run(builder.region);
    end_ = builder.graph.nodes.size();
    for (int slot = 0; loop_ < end_ && slot < builder.variables.size(); ++slot)
      if (int& node = builder.variables[slot]; node != none) node = replay_[node];
    if (builder.is_observed()) builder.observer->replaced(loop_, replay_);
  }

  /// The node to use from now on in place of the recorded `x`. Using `x` itself is right, but runs its loops twice.
  [[nodiscard]] constexpr Value primal(Value x) const { return replay_.value(x.id); }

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
    if (builder_.is_observed()) builder_.observer->differentiated(made.begin);
    return cotangents;
  }

 private:
  static constexpr int first_of(const Builder& builder, const Vector<Value>& inputs) {
    int first = builder.graph.nodes.size();
    for (const Value input : inputs) first = input.id < first ? input.id : first;
    return first;
  }
  static constexpr int first_loop(const Builder& builder, int id) {
    const Graph& graph = builder.graph;
    while (id < graph.nodes.size() && (graph[id].kind != Kind::loop || graph[id].region != builder.region)) ++id;
    return id;
  }

  Builder& builder_;
  int begin_, loop_, end_ = none;
  Replay replay_;
  Vector<Adjoint> inputs_;
};

}  // namespace weft::detail
