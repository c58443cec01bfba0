// Tells whether a user's rule is linear in its cotangents, as a true derivative is.
#pragma once

#include "weft/transform/batch.hpp"
#include "weft/transform/differentiate/choices.hpp"
#include "weft/transform/differentiate/rules.hpp"

namespace weft::detail {

/// Whether a node is sure to be linear in those of its operands for which `depends` holds, of which there is one.
template <class Depends>
constexpr bool keeps_linear(const Graph& graph, const Node& node, const Depends& depends) {
  const int a = node.operands[0];
  const int b = node.operands[1];
  if (node.kind == Kind::argument || node.kind == Kind::call) return true;
  if (!is_floating(node.dtype) || node.kind == Kind::routine || node.kind == Kind::carry) return false;
  if (node.kind == Kind::dot || node.op_id == op_id<prim::Multiply>)
    return node.kind != Kind::reduce && depends(a) != depends(b);
  if (node.op_id == op_id<prim::Divide>) return !depends(b);
  if (node.op_id != 0 && !Choices::is_sum(node)) return false;
  for (int i = 0; i < node.arity(); ++i)
    if (const int x = node.operands[i];
        is_floating(graph[x].dtype) && !depends(x) && !is_zero(graph[x]) && graph[x].kind != Kind::uninitialized)
      return false;
  return true;
}

/// Traces the rule of a call to see. What that appends is dead code.
constexpr bool has_linear_rule(Builder& builder, int call) {
  const Graph& graph = builder.graph;
  const Node node = graph[call];
  // The call's own nodes may lie in a region that has ended, and so may the sizes of their shapes.
  bool has_shapes = true;
  const auto like = [&](int id) {
    has_shapes = has_shapes && (node.region == builder.region || !graph.sizes.is_late(graph[id].shape));
    return builder.uninitialized(graph[id].dtype, has_shapes ? graph[id].shape : Extents{});
  };
  Vector<Value> arguments(node.op->arity);
  Vector<Value> results;
  for_each_argument(graph, call, [&](int position, int x) { arguments[position] = like(x); });
  for_each_result(graph, call, [&](int result) { results.push(like(result)); });
  if (!has_shapes) return false;
  const int begin = graph.nodes.size();
  Vector<Value> cotangents;
  for (const Value result : results)
    cotangents.push(builder.uninitialized(computed_type(result.dtype()), result.shape()));
  Vector<Value> derived(arguments.size());
  derive_batched(*node.op, node.batch_axes(), cotangents, results, arguments, derived);

  Vector<bool> is_dependent(graph.nodes.size() - begin);
  const auto depends = [&](int id) { return id >= begin && is_dependent[id - begin]; };
  bool is_linear = true;
  for (int id = begin; id < graph.nodes.size(); ++id) {
    bool& own = is_dependent[id - begin];
    for (const int x : graph[id].operands) own = own || depends(x);
    if (graph[id].kind == Kind::check) builder.graph.nodes[id] = {.region = graph[id].region};
    is_linear = is_linear && (!own || keeps_linear(graph, graph[id], depends));
    own = own || id < begin + cotangents.size();
  }
  for (const Value slope : derived)
    is_linear = is_linear && (slope.id == none || depends(slope.id) || is_zero(slope.node()));
  return is_linear;
}

}  // namespace weft::detail
