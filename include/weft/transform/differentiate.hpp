// Differentiation: appends to a graph the nodes that carry cotangents back from results, or tangents forward to them.
#pragma once

#include "weft/transform/differentiate/forward.hpp"

namespace weft::detail {

/// Seeds for several nodes at once.
struct Seeds {
  Vector<Adjoint> all;
  /// If they are a Jacobian's basis: which of its `count` directions they stand for, and for each seed, the only
  /// direction in which it is not 0, or `none`.
  Size direction = none;
  int count = 0;
  Vector<int> positions{};

  /// Makes each seed a root.
  constexpr LinearNodes begin_sweep(Builder& builder) {
    LinearNodes made{.begin = builder.graph.nodes.size(), .direction = direction, .basis = {.count = count}};
    for (int i = 0; i < all.size(); ++i) {
      Value& seed = all[i].cotangent;
      if (seed.id == none) continue;
      seed = alias(widen(seed));
      made.roots.push(seed.id);
      if (!positions.empty() && positions[i] != none) made.basis.positions.set(seed.id, positions[i]);
    }
    return made;
  }
};

constexpr int first_node(const Builder& builder, const Vector<Value>& values) {
  int first = builder.graph.nodes.size();
  for (const Value x : values) first = x.id < first ? x.id : first;
  return first;
}

/// Has the variables, and whoever observes the graph, use copies in place of the nodes from `begin` on.
constexpr void adopt_copies(Builder& builder, int begin, const Rewriter& copies) {
  for (int& node : builder.variables)
    if (node != none) node = copies[node];
  if (builder.is_observed()) builder.observer->replaced(begin, copies);
}

/// Repairs the derivatives that a sweep has found.
constexpr void finish_sweep(Builder& builder, const LinearNodes& made, Vector<Value>& derivatives) {
  UnchosenRepair::run(builder, made, derivatives);
  if (builder.is_observed()) builder.observer->differentiated(made.begin);
}

/// The vector-Jacobian product of whatever a builder has recorded since `inputs` were made. It appends ordinary nodes,
/// which are fused like any others and can be differentiated again.
class Pullback {
 public:
  /// Each input is a parameter or an `alias`, and lies in the builder's region.
  constexpr Pullback(Builder& builder, const Vector<Value>& inputs)
      : builder_(builder),
        begin_(first_node(builder, inputs)),
        loop_(first_loop(builder, begin_)),
        replay_(builder, loop_, builder.graph.nodes.size()),
        inputs_(inputs) {
    // A loop must keep a tape, and nodes cannot be inserted. So a copy replaces everything from the first loop on.
    replay_.run(builder.region);
    end_ = builder.graph.nodes.size();
    adopt_copies(builder, loop_, replay_);
  }

  /// The node to use from now on in place of the recorded `x`. Using `x` itself is right, but runs its loops twice.
  [[nodiscard]] constexpr Value primal(Value x) const { return replay_.value(x.id); }

  /// The cotangent of each input, given those of `primal` nodes. It may be called again, also inside a loop.
  [[nodiscard]] constexpr Vector<Value> operator()(Seeds seeds) const {
    LinearNodes made = seeds.begin_sweep(builder_);
    Vector<Adjoint> inputs;
    for (const Value x : inputs_) inputs.push({x.id});
    BackwardSweep::run(builder_, begin_, end_, replay_.tapes(), inputs, seeds.all, made);
    Vector<Value> cotangents;
    for (const Adjoint& input : inputs) {
      const Value x{&builder_, input.node};
      cotangents.push(input.cotangent.id == none ? zeros_like(x) : cast(input.cotangent, x.dtype()));
    }
    finish_sweep(builder_, made, cotangents);
    return cotangents;
  }
  [[nodiscard]] constexpr Vector<Value> operator()(Value y, Value cotangent) const {
    return (*this)(Seeds{Vector<Adjoint>(1, {y.id, cotangent})});
  }

 private:
  Builder& builder_;
  int begin_, loop_, end_ = none;
  Replay replay_;
  Vector<Value> inputs_;
};

/// The Jacobian-vector product of the nodes from `begin` up to `end`, among which the seeded ones are inputs: the
/// tangent of each of `results`, in its computed type. With `replaces`, the results and the variables go on from copies
/// that share their loops with the tangents.
constexpr Vector<Value> push_forward(Builder& builder, int begin, int end, Seeds seeds, Vector<Value>& results,
                                     bool replaces) {
  LinearNodes made = seeds.begin_sweep(builder);
  made.are_tangents = true;
  Vector<Adjoint> wanted;
  for (const Value y : results) wanted.push({y.id});
  Vector<Value> tangents;
  const ForwardSweep sweep(builder, begin, end, seeds.all, wanted, made);
  for (const Value y : results)
    tangents.push(sweep.tangent(y.id).id != none ? sweep.tangent(y.id) : zero_cotangent(sweep.copies().value(y.id)));
  if (replaces) {
    for (Value& y : results) y = sweep.copies().value(y.id);
    adopt_copies(builder, sweep.copied(), sweep.copies());
  }
  // The repair copies the loops again, so the results go with it.
  for (const Value y : results) tangents.push(y);
  finish_sweep(builder, made, tangents);
  for (int i = results.size() - 1; i >= 0; --i)
    if (const Value y = tangents.pop(); replaces) results[i] = y;
  return tangents;
}

}  // namespace weft::detail
