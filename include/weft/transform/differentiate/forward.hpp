// Walks recorded nodes from first to last, and appends the nodes that compute their tangents.
#pragma once

#include "weft/graph/primitives/complex.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/differentiate/regions.hpp"

namespace weft::detail {

/// Elementwise ops, routines and users' rules only say how a cotangent goes back. That map is linear, so its transpose
/// takes a tangent forward.
class ForwardSweep {
 public:
  /// Covers the nodes from `begin` up to `end`. `inputs` have their tangents, or a default `Value` for zeros. A region
  /// must carry tangents beside its values, so a copy replaces everything from the first one that needs to.
  constexpr ForwardSweep(Builder& builder, int begin, int end, const Vector<Adjoint>& inputs,
                         const Vector<Adjoint>& results, LinearNodes& made)
      : builder_(builder),
        graph_(builder.graph),
        begin_(begin),
        made_(made),
        active_(builder.graph, begin, end, inputs, results),
        copied_(first_active_region(end)),
        copies_(Rewriter::within(builder, copied_, end)),
        tangents_(end - begin) {
    for (const Adjoint& input : inputs) tangents_[input.node - begin] = input.cotangent;
    const int outside = builder.region;
    for (int id = begin; id < copied_; ++id)
      if (graph_[id].region == graph_[begin].region) derive(id);
    copies_.walk(copied_, end, [&](int id) { return copy_and_derive(id); }, [&](int id) { prepare_state(id); });
    builder.region = outside;
  }

  /// The first node that has been copied.
  [[nodiscard]] constexpr int copied() const { return copied_; }
  [[nodiscard]] constexpr const Rewriter& copies() const { return copies_; }
  /// In the type that the node is computed in, or a default `Value` for zeros.
  [[nodiscard]] constexpr Value tangent(int id) const { return active_[id] ? tangents_[id - begin_] : Value{}; }

 private:
  [[nodiscard]] constexpr int first_active_region(int end) const {
    const int outermost = graph_[begin_].region;
    for (int id = begin_; id < end; ++id) {
      if (graph_[id].region == outermost || !active_[id]) continue;
      while (graph_[id].region != outermost) id = graph_[id].region;
      return is_alternative(graph_[id]) ? graph_.alternative_to(id) : id;
    }
    return end;
  }

  [[nodiscard]] constexpr Value value(int id) const { return copies_.value(id); }
  [[nodiscard]] constexpr Value tangent_or_zeros(int id) const {
    const Value known = tangent(id);
    return known.id != none ? known : zero_cotangent(value(id));
  }
  /// The same for what is about to be written. Zeros go only where the value has been, so a join stays a join.
  [[nodiscard]] constexpr Value tangent_of_base(int id) const {
    if (tangent(id).id != none || !is_in_pieces(graph_, id)) return tangent_or_zeros(id);
    const Node node = value(id).node();
    if (node.kind != Kind::update) return builder_.uninitialized(computed_type(node.dtype), node.shape);
    const Value base = tangent_of_base(graph_[id].operands[0]);
    const IndexMap map = graph_.map_of(node);
    return update(base, map, tangent_or_zeros(graph_[id].operands[1]));
  }
  static constexpr Value sum(Value a, Value b) { return a.id == none ? b : b.id == none ? a : a + b; }

  /// The tangent that a carry starts from, or that a `next` hands on.
  constexpr void prepare_state(int id) {
    const Node node = graph_[id];
    const int carry = node.kind == Kind::next ? node.operands[0] : id;
    if (active_[carry]) states_.set(id, tangent_of_base(node.operands[node.arity() - 1]).id);
  }

  constexpr Value copy_and_derive(int id) {
    const Value copy = copies_.copy(id);
    copies_.bind(id, copy);
    if (graph_[id].kind == Kind::next && states_[id] != none)
      builder_.add(over(Kind::next, tangent(graph_[id].operands[0]), states_[id]));
    else
      derive(id);
    return copy;
  }

  constexpr void derive(int id) {
    const Node& old = graph_[id];
    // A guard dies with its value, which a tangent may not need. The tangent's nodes rely on it all the same.
    if (old.kind == Kind::guard && active_.is_used(id)) builder_.add(check_node(value(id).node().check()));
    const Kind kind = graph_[id].kind;
    if (kind == Kind::call || kind == Kind::routine) return derive_call(id);
    if (kind == Kind::yield && is_floating(graph_[id].dtype) && id >= copied_) {
      // The other branch's value may have a tangent.
      states_.set(id, builder_.add(over(Kind::yield, tangent_or_zeros(graph_[id].operands[0]))).id);
    } else if (active_[id] && !active_.is_input(id) && graph_[id].call() == none) {
      const Value found = find_tangent(id);
      tangents_[id - begin_] = found;
    }
  }

  constexpr Value find_tangent(int id) {
    const Node old = graph_[id];
    Node node = value(id).node();
    node.dtype = computed_type(node.dtype);
    if (old.kind == Kind::carry) return builder_.add(over(Kind::carry, {&builder_, states_[id]}));
    if (old.kind == Kind::result) {
      const bool of_loop = old.arity() == 2;
      node.operands[1] = of_loop ? tangent(old.operands[1]).id : states_[old.operands[1]];
      if (!of_loop) node.operands[2] = states_[old.operands[2]];
      return builder_.add(node);
    }
    Value given[max_operands];
    bool has_any = false;
    for (int i = 0; i < max_operands && old.operands[i] != none; ++i) {
      given[i] = tangent(old.operands[i]);
      has_any = has_any || given[i].id != none;
    }
    if (!has_any) return {};
    switch (old.kind) {
      case Kind::elementwise: return through_op(id, old, given);
      case Kind::cast: return project(given[0], node.dtype);
      case Kind::dot: return through_product(old, given);
      case Kind::reduce:
        if (old.op_id != op_id<prim::Add>) return tangent_of_reduction(given[0], value(id));
        break;
      case Kind::update:
      case Kind::scatter:
        if (old.op_id != 0 && given[1].id == none) return given[0];
        node.operands[0] = tangent_of_base(old.operands[0]).id;
        node.operands[1] = tangent_or_zeros(old.operands[1]).id;
        return builder_.add(node);
      default: break;
    }
    // The rest only move, choose or add elements.
    for (int i = 0; i < old.arity(); ++i)
      if (is_floating(graph_[old.operands[i]].dtype)) node.operands[i] = tangent_or_zeros(old.operands[i]).id;
    return builder_.add(node);
  }

  constexpr Value through_product(const Node& old, const Value* given) {
    Value total;
    for (int side = 0; side < 2; ++side) {
      if (given[side].id == none) continue;
      const Value other = value(old.operands[1 - side]);
      const Value product = side == 0 ? dot(given[0], other) : dot(other, given[1]);
      made_.products.set(product.id, product.id);
      total = sum(total, product);
    }
    return total;
  }

  [[nodiscard]] constexpr Value times(Value tangent, Value factor) const {
    return tangent.id == none || is_zero(graph_[factor.id]) ? Value{} : tangent * factor;
  }

  constexpr Value through_op(int id, const Node& old, const Value* given) {
    const Value y = value(id);
    Value operands[max_operands];
    for (int i = 0; i < old.op->arity; ++i) operands[i] = value(old.operands[i]);
    const auto difference = [](Value a, Value b) { return b.id == none ? a : a.id == none ? -b : a - b; };
    // The commonest ops are written out, which takes fewer nodes.
    if (old.op_id == op_id<prim::Add>) return sum(given[0], given[1]);
    if (old.op_id == op_id<prim::Subtract>) return difference(given[0], given[1]);
    if (old.op_id == op_id<prim::Multiply>) {
      const Value left = times(given[0], operands[1]);
      return sum(left, times(given[1], operands[0]));
    }
    if (old.op_id == op_id<prim::Divide>) return difference(given[0], times(given[1], y)) / operands[1];
    // Every other op's slope is its own transpose. These two move one part to the other, and are linear.
    if (old.op_id == op_id<prim::Imag>) return call<prim::Imag>(given[0]);
    if (old.op_id == op_id<prim::Compose>) {
      const Value re = tangent_or_zeros(old.operands[0]);
      return call<prim::Compose>(re, tangent_or_zeros(old.operands[1]));
    }
    if (!old.op->can_derive) refuse_op(graph_, *old.op);
    Value total;
    for (int i = 0; old.op->can_derive && i < old.op->arity; ++i) {
      if (given[i].id == none) continue;
      Value derived[max_operands];
      old.op->derive(&given[i], &y, operands, derived);
      if (derived[i].id != none && !is_zero(graph_[derived[i].id])) total = sum(total, derived[i]);
    }
    return total;
  }

  /// The results come later. Those of a call are its arguments' own nodes, and a routine's are copied here and now.
  constexpr void derive_call(int call) {
    const Node node = graph_[call];
    Vector<int> wanted;
    bool is_wanted = false;
    for_each_result(graph_, call, [&](int result) {
      wanted.push(result);
      is_wanted = is_wanted || active_[result];
    });
    if (!is_wanted) return;
    if (!node.op->can_derive) return refuse_op(graph_, *node.op);
    Vector<Value> results;
    for (const int result : wanted) {
      if (result >= copied_ && result != call) copies_.bind(result, copies_.copy(result));
      results.push(value(result));
    }
    Vector<Value> arguments(node.op->arity);
    Vector<Value> given(node.op->arity);
    for_each_argument(graph_, call, [&](int position, int x) {
      arguments[position] = value(x);
      given[position] = tangent(x);
    });
    const Vector<Value> found = transposed(node, results, arguments, given);
    for (int i = 0; i < wanted.size(); ++i) tangents_[wanted[i] - begin_] = found[i];
  }

  /// Traces the rule on stand-ins for the cotangents, and sweeps back over that from the arguments' tangents.
  constexpr Vector<Value> transposed(const Node& call, const Vector<Value>& results, const Vector<Value>& arguments,
                                     const Vector<Value>& given) {
    const int begin = graph_.nodes.size();
    Vector<Value> cotangents;
    Vector<Adjoint> inputs;
    for (const Value result : results) inputs.push({cotangents[cotangents.push(alias(zero_cotangent(result)))].id});
    Vector<Value> derived(arguments.size());
    derive_batched(*call.op, call.batch_axes(), cotangents, results, arguments, derived);
    Replay replay(builder_, first_loop(builder_, begin), graph_.nodes.size());
    replay.run(builder_.region);
    Vector<Adjoint> seeds;
    for (int i = 0; i < derived.size(); ++i)
      if (derived[i].id != none && given[i].id != none) seeds.push({replay[derived[i].id], given[i]});
    BackwardSweep::run(builder_, begin, graph_.nodes.size(), replay.tapes(), inputs, seeds, made_);
    for (int i = 0; i < inputs.size(); ++i) cotangents[i] = inputs[i].cotangent;
    return cotangents;
  }

  Builder& builder_;
  Graph& graph_;
  int begin_;
  LinearNodes& made_;
  Activity active_;
  int copied_;
  Rewriter copies_;
  Vector<Value> tangents_;
  Renaming states_;  // of each carry, `next` and yield
};

}  // namespace weft::detail
