// The nodes that leave a value alone and only tell differentiation what to do with it.
#pragma once

#include <concepts>
#include <limits>

#include "weft/graph/build/elementwise.hpp"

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

template <class Rule>
constexpr void derive_by_rule(Value /*cotangent*/, Value /*result*/, const Value* operands, Value* cotangents) {
  cotangents[0] = Rule::derivative(operands[2], operands[1], operands[0]);
}
template <class Rule>
inline constexpr OpInfo rule_info{
    .name = Rule::rule, .id = hash_name(Rule::rule), .arity = 1, .can_derive = true, .derive = &derive_by_rule<Rule>};

/// `y` as a function of `x` alone, whose derivative is `Rule::derivative(g, y, x)`, as for an op. `Rule::rule` names
/// it.
template <class Rule>
constexpr Value with_rule(Value x, Value y) {
  attach_rule(rule_info<Rule>, &x, &y, 1);
  return y;
}

struct PassThrough {
  static constexpr const char* rule = "pass_through";
  static constexpr Value derivative(Value g, Value /*y*/, Value /*x*/) { return g; }
};

/// Says of a value that it is finite and not 0, so that 0 times it or over it needs no care.
struct Tame : PassThrough {
  static constexpr const char* rule = "tame";
};

/// `value`, differentiated as if it were `model`, which is not computed.
constexpr Value with_derivative_of(Value model, Value value) { return with_rule<PassThrough>(model, value); }

/// NaN, with `x`'s type and shape. Converting it as other numbers are would be no constant expression.
constexpr Value nan_like(Value x) {
  return x.builder->constant(x.dtype(), to_bits(std::numeric_limits<double>::quiet_NaN()), x.shape());
}

/// `x`, with a derivative of NaN where `mask` is true. A slope that holds only by convention passes through here, or
/// its own derivative would be some finite number that means nothing.
template <std::same_as<Value> V>  // so that the ops need only be complete where it is used
constexpr V singular_where(V mask, V x) {
  return with_derivative_of(x * where(mask, nan_like(x), 1), x);
}

}  // namespace weft::detail
