// Constant folding, and the few algebraic identities that never change a value.
#pragma once

#include "weft/graph/build/numbers.hpp"
#include "weft/graph/primitives/arithmetic.hpp"

namespace weft::detail {

/// Overflow and NaN are hard errors in a constant expression, so floats fold only from far inside their range.
constexpr bool is_moderate(DType type, Bits bits) {
  const Bits magnitude = bits & ~sign_bit;
  return !is_floating(type) || (magnitude > to_bits(0x1p-400) && magnitude < to_bits(0x1p400));
}

/// Sets `bits` to the value of every element of `node`, if its operands settle that.
constexpr bool fold_constant(const Graph& graph, const Node& node, Bits& bits) {
  if (node.kind == Kind::size) {
    bits = to_bits(graph.sizes[node.size()].value);
    return graph.sizes.is_constant(node.size());
  }
  if (node.operands[0] == none) return false;
  const Node& x = graph[node.operands[0]];
  if (x.kind != Kind::constant) return false;
  bits = x.value();
  if (node.kind == Kind::view || node.kind == Kind::reshape) return true;
  if (node.kind == Kind::cast) return fold_cast(x, node.dtype, bits);
  if (node.kind != Kind::elementwise || !node.op->can_fold) return false;
  Bits operands[max_operands]{};
  for (int i = 0; i < node.op->arity; ++i) {
    const Node& operand = graph[node.operands[i]];
    if (operand.kind != Kind::constant || !is_moderate(operand.dtype, operand.value())) return false;
    operands[i] = operand.value();
  }
  bits = narrow(node.dtype, node.op->fold(node.dtype, operands));
  return true;
}

/// The operand that `node` always equals, or `none`. In floating point x + 0 is not x, because -0 + 0 is +0.
constexpr int unchanged_operand(const Graph& graph, const Node& node) {
  if (node.kind == Kind::select) {
    const Node& mask = graph[node.operands[0]];
    return mask.kind == Kind::constant ? node.operands[mask.value() != 0 ? 1 : 2] : none;
  }
  if (node.kind != Kind::elementwise || node.op->arity != 2) return none;
  const bool on_left = graph[node.operands[0]].kind == Kind::constant;
  const Node& constant = graph[node.operands[on_left ? 0 : 1]];
  if (constant.kind != Kind::constant) return none;
  const bool floating = is_floating(node.dtype);
  const bool is_one = constant.value() == (floating ? to_bits(1.0) : 1);
  const bool neutral = (node.op_id == op_id<prim::Multiply> && is_one) ||
                       (node.op_id == op_id<prim::Divide> && is_one && !on_left) ||
                       (node.op_id == op_id<prim::Add> && constant.value() == (floating ? sign_bit : 0)) ||
                       (node.op_id == op_id<prim::Subtract> && constant.value() == 0 && !on_left);
  return neutral ? node.operands[on_left ? 1 : 0] : none;
}

}  // namespace weft::detail
