// Walks recorded nodes from last to first, and appends the nodes that compute their cotangents.
#pragma once

#include "weft/transform/batch.hpp"
#include "weft/transform/differentiate/activity.hpp"
#include "weft/transform/differentiate/replay.hpp"
#include "weft/transform/differentiate/rules.hpp"
#include "weft/transform/differentiate/unchosen.hpp"

namespace weft::detail {

/// One sweep covers one level of nesting. The body of a loop or a branch is replayed, and gets a sweep of its own.
class BackwardSweep {
 public:
  /// Adds to each of `inputs` what flows to it from `results`, through the nodes from `begin` up to `end`. It notes in
  /// `made` what the new nodes alone do not show.
  static constexpr void run(Builder& builder, int begin, int end, const Tapes& tapes, Vector<Adjoint>& inputs,
                            const Vector<Adjoint>& results, LinearNodes& made) {
    if (inputs.empty()) return;
    BackwardSweep sweep(builder, begin, end, tapes, inputs, results, made);
    sweep.repeat_checks(end);
    for (const Adjoint& input : inputs) sweep.cotangent(input.node) = input.cotangent;
    for (const Adjoint& result : results) sweep.add(result.node, result.cotangent);
    for (int id = end - 1; id >= begin; --id) id = sweep.visit(id);
    for (Adjoint& input : inputs) input.cotangent = sweep.cotangent(input.node);
  }

 private:
  static constexpr int most_moved = 32;

  constexpr BackwardSweep(Builder& builder, int begin, int end, const Tapes& tapes, const Vector<Adjoint>& inputs,
                          const Vector<Adjoint>& results, LinearNodes& made)
      : builder_(builder),
        graph_(builder.graph),
        begin_(begin),
        tapes_(tapes),
        made_(made),
        active_(builder.graph, begin, end, inputs, results),
        cotangents_(end - begin) {}

  [[nodiscard]] constexpr Value value(int id) const { return {&builder_, id}; }
  constexpr Value& cotangent(int id) { return cotangents_[id - begin_]; }
  [[nodiscard]] constexpr Value or_zeros(Value g, int id) const { return g.id == none ? zero_cotangent(value(id)) : g; }
  constexpr Value cotangent_or_zeros(int id) { return or_zeros(cotangent(id), id); }

  /// A guard dies with its value, which a gradient often does not need. The backward nodes rely on it all the same.
  constexpr void repeat_checks(int end) {
    for (int id = begin_; id < end; ++id)
      if (graph_[id].kind == Kind::guard && graph_[id].region == graph_[begin_].region && active_.is_used(id))
        builder_.add(check_node(graph_[id].check()));
  }

  constexpr void add(int id, Value g) {
    if (g.id == none || !active_[id] || is_zero(graph_[g.id])) return;
    Value& total = cotangent(id);
    total = total.id == none ? g : is_windows_in_zeros(total.id) ? added_to(g, total.id) : total + g;
  }

  [[nodiscard]] constexpr bool is_windows_in_zeros(int id) const {
    for (int count = 0; count < most_moved && is_partial_write(graph_[id]) && graph_[id].op_id != 0; ++count) {
      id = graph_[id].operands[0];
      if (is_zero(graph_[id])) return true;
    }
    return false;
  }

  /// Adds such windows to `g`, which spares a pass over the whole array.
  constexpr Value added_to(Value g, int windows) {
    Node node = graph_[windows];
    if (!is_partial_write(node)) return g;
    node.operands[0] = added_to(g, node.operands[0]).id;
    node.shape = g.shape();
    return builder_.add(node);
  }

  constexpr void add_product(int id, Value a, Value b) {
    const Value product = dot(a, b);
    made_.products.set(product.id, product.id);
    add(id, product);
  }

  [[nodiscard]] constexpr int behind_guards(int id) const {
    while (graph_[id].kind == Kind::guard) id = graph_[id].operands[0];
    return id;
  }

  /// Adds to a part of a cotangent, in place. It goes to the array that holds the elements, past guards and views, so
  /// that a loop which reads one row of an outer array also writes only one.
  constexpr void add_window(int id, Placed window) {
    window = sum_repeats(window);
    if (const Value whole = as_whole_array(window, graph_[id].shape); whole.id != none) return add(id, whole);
    id = behind_guards(id);
    if (graph_[id].kind == Kind::view && !active_.is_input(id))
      return add_window(graph_[id].operands[0], {window.values, map_of(graph_[id]).after(graph_.sizes, window.map)});
    if (const Value masked = as_short_vector(window, graph_[id].shape); masked.id != none) return add(id, masked);
    cotangent(id) = update_add(cotangent_or_zeros(id), window.map, window.values);
  }

  /// Returns the first node that it has dealt with.
  constexpr int visit(int id) {
    const Node node = graph_[id];
    if (node.kind == Kind::end) return derive_region(id);
    if (node.kind == Kind::call || (node.kind == Kind::routine && node.op->results > 1))
      derive_call(id, *node.op);
    else if (cotangent(id).id != none && !active_.is_input(id))
      derive(id, node, cotangent(id));
    return id;
  }

  constexpr void derive(int id, const Node& node, Value g) {
    const int x = node.operands[0];
    const int second = node.operands[1];
    switch (node.kind) {
      case Kind::select:
        if (active_[second]) add(second, where(value(x), g, 0));
        if (active_[node.operands[2]]) add(node.operands[2], where(value(x), 0, g));
        return;
      case Kind::cast: return add(x, project(g, computed_type(graph_[x].dtype)));
      case Kind::guard:
      case Kind::reshape: return add(x, turned_back(node, g));
      case Kind::view: return add_window(x, {g, map_of(node)});
      case Kind::gather: {
        const int array = behind_guards(x);
        const Value total = cotangent_or_zeros(array);
        cotangent(array) = scatter_add(total, map_of(node), node.axis(), g, value(second));
        return;
      }
      case Kind::scatter:
        if (active_[second]) add(second, gather(g, map_of(node), node.axis(), value(node.operands[2])));
        return add(x, g);
      case Kind::update: return derive_update(id, node, g);
      case Kind::reduce: return add(x, derive_reduction(g, value(id)));
      case Kind::dot:
        if (active_[x]) add_product(x, g, transpose_matrices(value(second)));
        if (active_[second]) add_product(second, transpose_matrices(value(x)), g);
        return;
      case Kind::identity:
      case Kind::part: return;
      case Kind::result: results_.push(id); return;
      default: return derive_op(id, node, g);
    }
  }

  [[nodiscard]] constexpr IndexMap map_of(const Node& node) const { return graph_.map_of(node); }

  /// A guard or a reshape like `node`, from its shape back to its operand's.
  constexpr Value turned_back(Node node, Value g) {
    if (g.shape() == graph_[node.operands[0]].shape) return g;
    node.shape = graph_[node.operands[0]].shape;
    node.dtype = g.dtype();
    node.operands[0] = g.id;
    return builder_.add(node);
  }

  constexpr void derive_op(int id, const Node& node, Value g) {
    if (!node.op->can_derive) return refuse_op(graph_, *node.op);
    const Value result = value(id);
    Value operands[max_operands];
    Value derived[max_operands];
    for (int i = 0; i < node.op->arity; ++i) operands[i] = {&builder_, node.operands[i]};
    node.op->derive(&g, &result, operands, derived);
    for (int i = 0; i < node.op->arity; ++i) add(node.operands[i], derived[i]);
  }

  /// Its results come later, so their cotangents are complete.
  constexpr void derive_call(int call, const OpInfo& op) {
    Vector<Value> results;
    bool wanted = false;
    for_each_result(graph_, call, [&](int result) {
      results.push(value(result));
      wanted = wanted || cotangent(result).id != none;
    });
    if (!wanted) return;
    if (!op.can_derive) return refuse_op(graph_, op);
    Vector<Value> cotangents;
    for (const Value result : results) {
      const Value g = cotangent_or_zeros(result.id);
      if (cotangent(result.id).id == none && is_floating(g.dtype())) made_.roots.push(g.id);  // None of it is chosen.
      cotangents.push(g);
    }
    Vector<Value> arguments(op.arity);
    Vector<Value> derived(op.arity);
    for_each_argument(graph_, call, [&](int position, int x) { arguments[position] = value(x); });
    derive_batched(op, graph_[call].batch_axes(), cotangents, results, arguments, derived);
    for (int position = 0; position < op.arity; ++position) add(arguments[position].id, derived[position]);
  }

  constexpr void derive_update(int id, const Node& node, Value g) {
    const int base = node.operands[0];
    const int values = node.operands[1];
    if (active_[values]) add(values, view(g, map_of(node), value(values).shape()));
    if (!active_[base]) return;
    if (node.op_id != 0) return add(base, g);
    if (id == next_in_row_ || follows_its_neighbours(id)) return add(next_in_row_ = base, g);
    const Value zeros = zero_cotangent(value(values));
    add(base, update(g, map_of(node), zeros));
  }

  /// Whether an update is the last of several that lie end to end over a constant, as those of a `concat` do. Nothing
  /// then reads its window of the cotangent again, so there is no need to clear it.
  constexpr bool follows_its_neighbours(int update) {
    for (int axis = 0; axis < graph_[update].shape.rank; ++axis) {
      Size begin = run_along(graph_, graph_[update], axis).begin;
      int id = graph_[update].operands[0];
      for (; begin != none && active_[id] && graph_[id].kind == Kind::update; id = graph_[id].operands[0]) {
        const Run before = run_along(graph_, graph_[id], axis);
        begin = before.end == begin ? before.begin : none;
      }
      if (begin != none && !active_[id]) return true;
    }
    return false;
  }

  // Regions, in regions.hpp.
  constexpr int derive_region(int end);
  constexpr void reverse(int opener, int end, const Vector<int>& results, int yield, const Renaming& changed);
  constexpr void derive_branches(int first, int second, int end, const Vector<int>& results);
  constexpr Vector<int> results_of(int end);
  constexpr Vector<Adjoint> outer_sources(int opener, int end);
  constexpr Value state_on_iteration(const LoopState& state, int carry, Size iteration);
  [[nodiscard]] constexpr Overwritten first_box_of(int carry) const;
  constexpr Value rewound(Value x, int carry, Replay& replay, Size iteration);

  Builder& builder_;
  Graph& graph_;
  int begin_;
  const Tapes& tapes_;
  LinearNodes& made_;
  Activity active_;
  Vector<Value> cotangents_;
  Vector<int> results_;     // of regions, with a cotangent
  int next_in_row_ = none;  // the base of an update that follows its neighbours does so too
};

}  // namespace weft::detail
