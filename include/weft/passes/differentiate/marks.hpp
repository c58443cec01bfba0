// The nodes that leave a value alone and only tell differentiation what to do with it.
#pragma once

#include "weft/graph/op.hpp"

namespace weft::detail {

/// `x` as a new node. An input of differentiation must be one, so that other uses of `x` count as constants.
constexpr Value alias(Value x) { return x.builder->twin(x.id); }

/// Gives `results` the derivative `rule` with respect to its `rule.arity` arguments, and replaces them with nodes that
/// say so. `rule.derive` finds the arguments, the results and the results' cotangents in `operands`, in that order.
///
/// A node has too few operands for this, so the call is a run of `identity` nodes: one for each argument, and then one
/// for each result, whose `attribute` is its position among the `bits` results.
constexpr void attach_rule(const OpInfo& rule, const Value* arguments, Value* results, int result_count) {
  for (int i = 0; i < rule.arity; ++i) detach(arguments[i]);
  for (int i = 0; i < result_count; ++i) {
    Node node = with_op(over(Kind::identity, results[i]), rule);
    node.attribute = i;
    node.bits = static_cast<Bits>(result_count);
    results[i] = results[i].builder->add(node);
  }
}

constexpr bool is_rule_result(const Node& node) { return node.kind == Kind::identity && node.attribute != none; }

/// Argument `which` of the call that node `result` belongs to.
constexpr int rule_argument(const Graph& graph, int result, int which) {
  const Node& node = graph[result];
  return graph[result - node.attribute - node.op->arity + which].operands[0];
}

}  // namespace weft::detail
