// A check on computed values that travels with the graph.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/base/fixed_string.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(ExpectNeedsOneBool, "expect: the condition must be a bool of rank 0. Reduce it with all or any.");

/// An equation between extents needs no kernel, and so is checked before anything runs.
constexpr Value expect_true(Value condition, Value x, const char* operation, const char* problem) {
  const Node node = condition.node();
  const Value left{condition.builder, node.operands[0]};
  if (node.kind != Kind::elementwise || node.op_id != op_id<prim::Equal> || left.dtype() != DType::i64)
    return guard(x, {size_of(condition), Check::equal, Sizes::one, operation, problem});
  return guard(x, {size_of(left), Check::equal, size_of({condition.builder, node.operands[1]}), operation, problem});
}

}  // namespace detail

namespace op {

template <detail::FixedString Operation, detail::FixedString Problem>
struct Expect : detail::Callable<Expect<Operation, Problem>> {
  template <class Condition, class X>
  static constexpr X trace(const Condition& condition, const X& x) {
    using namespace detail;
    if constexpr (Condition::rank != 0 || !std::is_same_v<typename Condition::value_type, bool>)
      return refused<ExpectNeedsOneBool<Condition>>(x);
    else
      return X(expect_true(condition.detail_value, x.detail_value, Operation.text, Problem.text));
  }
};

}  // namespace op

/// `x`, provided that a bool of rank 0 holds. Otherwise, computing anything that needs `x` raises the `Error`
/// "Operation: Problem". The text of the problem must hold neither `#` nor braces.
template <detail::FixedString Operation, detail::FixedString Problem, Operand Condition, TensorLike X>
constexpr auto expect(Condition&& condition, X&& x) {
  return op::Expect<Operation, Problem>{}(std::forward<Condition>(condition), std::forward<X>(x));
}

}  // namespace weft
