// The nodes that leave a value alone and only tell differentiation what to do with it.
#pragma once

#include <concepts>
#include <cstddef>
#include <limits>
#include <utility>

#include "weft/graph/build/elementwise.hpp"

namespace weft::detail {

/// `x` as a new node. An input of differentiation must be one, so that other uses of `x` count as constants.
constexpr Value alias(Value x) { return x.builder->twin(x.id); }

/// The same for a user's argument. Even where `x` is a 0 or a mask, a derivative by it must take it for any number.
constexpr Value unknown(Value x) {
  const Value same = alias(x);
  x.builder->graph.nodes[same.id].bits = 1;
  return same;
}
constexpr bool is_unknown(const Node& node) { return node.kind == Kind::view && node.bits != 0; }

inline constexpr const char* users_rule = "custom_gradient";

/// Gives `results` the derivative `rule` with respect to `arguments`, and replaces them with nodes that say so.
constexpr void attach_rule(const OpInfo& rule, const Value* arguments, Value* results, int batch_axes = 0) {
  if (rule.arity == 0 || rule.results == 0) return;
  Builder& builder = *results->builder;
  int last = none;
  for (int i = 0; i < rule.arity; ++i)
    last = builder.add({.kind = Kind::argument, .operands = {arguments[i].id, last, none, none}}).id;
  const int call =
      builder
          .add(with_op(
              {.kind = Kind::call, .operands = {last, none, none, none}, .bits = static_cast<Bits>(batch_axes)}, rule))
          .id;
  for (int i = 0; i < rule.results; ++i) {
    Node node = over(Kind::identity, results[i], call);
    node.attribute = i;
    results[i] = builder.add(node);
  }
}

/// Calls `f(position, node)` for each operand of a routine, or each argument of a call.
template <class F>
constexpr void for_each_argument(const Graph& graph, int call, F f) {
  const Node node = graph[call];  // `f` may add nodes, which moves them all
  for (int position = node.op->arity - 1, link = node.operands[0]; position >= 0; --position) {
    f(position, node.kind == Kind::call ? graph[link].operands[0] : node.operands[position]);
    if (node.kind == Kind::call) link = graph[link].operands[1];
  }
}

template <class Rule>
concept SeparableRule = Rule::is_separable;

template <class Rule, std::size_t... I>
constexpr OpInfo describe_rule(std::index_sequence<I...> /*arguments*/) {
  return {.name = Rule::rule,
          .id = hash_name(Rule::rule),
          .arity = sizeof...(I),
          .can_derive = true,
          .derive = &derive_op<Rule, I...>,
          .is_separable = SeparableRule<Rule>};
}
template <class Rule, std::size_t Arity = 1>
inline constexpr OpInfo rule_info = describe_rule<Rule>(std::make_index_sequence<Arity>{});

/// `y` as a function of some arguments alone, whose derivative is `Rule::derivative(g, y, x...)`, as for an op.
/// `Rule::rule` names it.
template <class Rule, std::same_as<Value>... X>
constexpr Value with_rule_of(Value y, X... x) {
  const Value arguments[]{x...};
  attach_rule(rule_info<Rule, sizeof...(X)>, arguments, &y);
  return y;
}
template <class Rule>
constexpr Value with_rule(Value x, Value y) {
  return with_rule_of<Rule>(y, x);
}

struct PassThrough {
  static constexpr const char* rule = "pass_through";
  static constexpr bool is_separable = true;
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

/// `g` times `sign`, the slope of a kink at `x` = 0. That slope is 0 there by convention, and has no derivative.
template <std::same_as<Value> V>
constexpr V across_kink(V g, V x, V sign) {
  const V kink = x == 0;
  return singular_where(kink, g) * with_derivative_of(where(kink, x * nan_like(x), 0), sign);
}

}  // namespace weft::detail
