// The elementwise operations: ops, compositions of them, `where` and `expect`.
#pragma once

#include <concepts>
#include <cstddef>
#include <utility>

#include "weft/graph/build/untyped/checker.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/primitives/complex.hpp"
#include "weft/graph/primitives/power.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(mask_is_not_bool, types, "where: the first operand must hold bools. Compare it with something.");
WEFT_DETAIL_MISTAKE(not_one_bool, shapes, "expect: the condition must be a bool of rank 0. Reduce it with all or any.");

/// A composition, which has a `formula` in place of an op's `apply`. See formulas.hpp.
struct Composite {};

/// The type that the operands share, which must be one of `types`. It writes their nodes to `operands`. A number beside
/// a 16-bit float is not rounded to it.
constexpr ElementType take_operands(const char* name, std::uint32_t types, Arguments given, Value* operands) {
  Argument promoted[max_operands];
  for (int i = 0; i < given.count; ++i) promoted[i] = given.first[i];
  promote_together(promoted, given.count);
  given.first = promoted;
  Checker check(name, *given.first->value.builder, given);
  const ElementType type = check.common_type();
  check.require((types >> static_cast<int>(type.dtype) & 1U) != 0,
                is_complex(type.dtype) ? no_complex_form : type_not_accepted);
  for (const Argument& x : given) *operands++ = x.as(computed_type(type.dtype));
  return type;
}

constexpr Value modulus(std::same_as<Value> auto z) {
  const Value re = real_part(z);
  return call<prim::Hypot>(re, imaginary_part(z));
}

namespace untyped {

/// Applies an op or a composite: `elementwise<prim::Add>({x, y})`. Numbers alone give a number.
template <class Op, std::size_t Arity>
constexpr Argument elementwise(const Argument (&given)[Arity]) {
  if constexpr (std::is_same_v<Op, prim::Abs>)
    if (is_complex(given[0].value.dtype())) return {modulus(given[0].value), given[0].is_number};
  Value operands[Arity];
  const ElementType type = take_operands(Op::name, types_taken_by<Op>, Arguments(given, Arity), operands);
  const DType dtype = Predicate<Op> ? DType::boolean : type.dtype;
  if constexpr (std::is_base_of_v<Composite, Op>) {
    for (Value& x : operands) x = widen(x);
    broadcast_together(Op::name, operands, Arity);
    if (operands[0].builder->checking == Checking::inferring) return {cast(operands[0], dtype), type.is_number};
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Argument(cast(Op::formula(operands[I]...), dtype), type.is_number);
    }(std::make_index_sequence<Arity>{});
  } else {
    // An op may stand aside for other nodes, where it sees that they serve these operands better.
    if constexpr (Value expanded; requires { Op::expand(operands[0], operands[1], expanded); })
      if (Op::expand(operands[0], operands[1], expanded)) return {cast(expanded, dtype), type.is_number};
    return {cast(detail::elementwise(op_info<Op, Arity>, operands), dtype), type.is_number};
  }
}

constexpr Argument where(Argument mask, Argument yes, Argument no) {
  if (is_complex(yes.value.dtype())) no = no.promoted();
  if (is_complex(no.value.dtype())) yes = yes.promoted();
  Checker check("where", mask, yes, no);
  check.require(mask.value.dtype() == DType::boolean, mask_is_not_bool);
  const ElementType type = check.common_type(1);
  return {detail::where(mask.value, yes.as(type.dtype), no.as(type.dtype)), mask.is_number && type.is_number};
}

/// The texts must outlive the graph. An equation between extents needs no kernel, so is checked before anything runs.
constexpr Argument expect(Value condition, Argument x, const char* operation, const char* problem) {
  const Node node = condition.node();
  if (!Checker("expect", condition).require(node.dtype == DType::boolean && node.shape.rank == 0, not_one_bool))
    return x;
  const Value left{condition.builder, node.operands[0]};
  const bool equates = node.kind == Kind::elementwise && node.op_id == op_id<prim::Equal> && left.dtype() == DType::i64;
  const Size first = size_of(equates ? left : condition);
  const Size second = equates ? size_of({condition.builder, node.operands[1]}) : Sizes::one;
  return {guard(x, {first, Check::equal, second, operation, problem}), x.is_number};
}

}  // namespace untyped
}  // namespace weft::detail
