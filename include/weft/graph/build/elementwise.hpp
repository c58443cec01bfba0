// Builds the nodes that work element by element: casts, ops and choices.
#pragma once

#include <concepts>
#include <type_traits>

#include "weft/graph/build/shaping.hpp"
#include "weft/graph/op.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(no_complex_form, types,
                    "this operation has no form for complex numbers. Take real(z), imag(z) or abs(z) first.");

/// Casts, ops, reductions and routines all come here, so a composition of them needs no check of its own.
constexpr void refuse_complex(Value x, const char* operation) {
  if (x.builder->checking != Checking::inferring) complain({&no_complex_form, operation}, name_of(x.dtype()));
  x.builder->note({&no_complex_form, operation});
}
constexpr void expect_complex_form(Value x, const OpInfo& op) {
  if (const DType type = x.dtype(); is_complex(type) && !op.accepts(type)) refuse_complex(x, op.name);
}

/// `x` itself, unless it is complex.
constexpr Value real_part(Value x) {
  if (!is_complex(x.dtype())) return x;
  Node node = over(Kind::cast, x);
  node.dtype = part_type(node.dtype);
  return x.builder->add(node);
}

/// It never drops an imaginary part.
constexpr Value cast(Value x, DType type, bool is_explicit = false) {
  Node node = over(Kind::cast, x);
  if (node.dtype == type) return x;
  if (node.dtype >= DType::c64 && !is_complex(type) && type != DType::boolean) refuse_complex(x, "cast");
  node.dtype = type;
  node.bits = is_explicit && is_storage_only(type) ? 1 : 0;
  return x.builder->add(node);
}

/// A cast that may, as the node does.
constexpr Value project(Value x, DType type) { return cast(is_complex(type) ? x : real_part(x), type); }

/// The type that `type` is computed in: float for the 16-bit floats.
constexpr DType computed_type(DType type) { return is_storage_only(type) ? DType::f32 : type; }

/// `x` in that type.
constexpr Value widen(Value x) { return is_storage_only(x.dtype()) ? cast(x, DType::f32) : x; }

/// `x` in its computed type, and if it has just been rounded from there, as it was before that.
constexpr Value unrounded(Value x) {
  const Node node = x.node();
  const Value source{x.builder, node.operands[0]};
  return is_storage_only(node.dtype) && node.kind == Kind::cast && source.dtype() == DType::f32 ? source : widen(x);
}

/// Applies `op` to operands of one type, with the broadcasts and the casts that they need. A float may stand for a
/// 16-bit float, and the result has the type of the first.
constexpr Value elementwise(const OpInfo& op, Value* operands) {
  const DType stored = operands[0].dtype();
  if (stored >= DType::c64) expect_complex_form(operands[0], op);
  broadcast_together(op.name, operands, op.arity);
  Node node = with_op(over(Kind::elementwise, operands[0]), op);
  const bool widened = is_storage_only(stored);
  const bool may_widen = widened || stored == DType::f32;
  for (int i = 0; i < op.arity; ++i) node.operands[i] = may_widen ? widen(operands[i]).id : operands[i].id;
  node.dtype = op.returns_bool ? DType::boolean : widened ? DType::f32 : stored;
  const Value result = operands[0].builder->add(node);
  return widened && !op.returns_bool ? cast(result, stored) : result;
}

/// `x` itself if it is a `Value`, and for a number, a constant like `partner`.
template <class X>
constexpr Value lift_like(Value partner, X x) {
  if constexpr (std::is_arithmetic_v<X>) {
    return constant_like(partner, x);
  } else {
    return x;
  }
}

/// Applies an elementwise op. Operands after the first may be numbers.
template <class Op, class... More>
constexpr Value call(Value x, More... more) {
  Value operands[]{x, lift_like(x, more)...};
  return elementwise(op_info<Op, 1 + sizeof...(More)>, operands);
}

/// One of `yes` and `no` may be a number.
template <class Yes, class No>
  requires std::is_same_v<Yes, Value> || std::is_same_v<No, Value>
constexpr Value where(Value mask, Yes yes, No no) {
  Value operands[3]{mask};
  if constexpr (std::is_same_v<Yes, Value>) {
    operands[2] = lift_like(operands[1] = yes, no);
  } else {
    operands[1] = lift_like(operands[2] = no, yes);
  }
  broadcast_together("where", operands, 3);
  Node node = over(Kind::select, operands[0], operands[1].id, operands[2].id);
  node.dtype = operands[1].dtype();
  return mask.builder->add(node);
}

// The operators that derivatives are written in. They are templates, so the ops need only be complete where used.
namespace prim {
struct Add;
struct Subtract;
struct Multiply;
struct Divide;
struct Negative;
struct Less;
struct LessEqual;
struct Greater;
struct GreaterEqual;
struct Equal;
struct NotEqual;
}  // namespace prim

template <class A, class B>
concept ValueOperands = (std::is_same_v<A, Value> && (std::is_same_v<B, Value> || std::is_arithmetic_v<B>)) ||
                        (std::is_arithmetic_v<A> && std::is_same_v<B, Value>);

#define WEFT_DETAIL_OPERATOR(symbol, Op)          \
  template <class A, class B, class O = prim::Op> \
    requires ValueOperands<A, B>                  \
  constexpr Value operator symbol(A a, B b) {     \
    if constexpr (std::is_same_v<A, Value>) {     \
      return call<O>(a, b);                       \
    } else {                                      \
      return call<O>(constant_like(b, a), b);     \
    }                                             \
  }
WEFT_DETAIL_OPERATOR(+, Add)
WEFT_DETAIL_OPERATOR(-, Subtract)
WEFT_DETAIL_OPERATOR(*, Multiply)
WEFT_DETAIL_OPERATOR(/, Divide)
WEFT_DETAIL_OPERATOR(<, Less)
WEFT_DETAIL_OPERATOR(<=, LessEqual)
WEFT_DETAIL_OPERATOR(>, Greater)
WEFT_DETAIL_OPERATOR(>=, GreaterEqual)
WEFT_DETAIL_OPERATOR(==, Equal)
WEFT_DETAIL_OPERATOR(!=, NotEqual)
#undef WEFT_DETAIL_OPERATOR

template <std::same_as<Value> A, class O = prim::Negative>
constexpr Value operator-(A a) {
  return call<O>(a);
}

}  // namespace weft::detail
