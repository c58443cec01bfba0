// Builds the nodes that combine many elements: reductions, products, additive updates and routines.
#pragma once

#include <concepts>
#include <initializer_list>

#include "weft/graph/build/elementwise.hpp"
#include "weft/graph/primitives/arithmetic.hpp"

namespace weft::detail {

/// Folds the axes in the mask `axes` away. `op` must be associative and commutative.
constexpr Value reduce(Value x, int axes, const OpInfo& op, Bits identity) {
  expect_complex_form(x, op);
  if (axes == 0) return x;
  const int wide = widen(x).id;
  return cast(x.builder->add(with_op(reduce_node(x.builder->graph, wide, axes, identity), op)), x.dtype());
}

constexpr Value reduce_sum(Value x, int axes) { return reduce(x, axes, op_info<prim::Add, 2>, 0); }

/// The operands have one type and rank, the same batch extents, and the same extent to sum over. A term in which
/// operand number `skips` is 0 is left out, even if the other is infinite or NaN.
constexpr Value dot(Value a, Value b, int skips = none) {
  const int left = widen(a).id;
  const int right = widen(b).id;
  return cast(a.builder->add(dot_node(a.builder->graph, left, right, skips)), a.dtype());
}

/// `base` with `values` added into the window that `map` describes, which may overlap itself.
constexpr Value update_add(Value base, const IndexMap& map, Value values) {
  Node node = with_op(over(Kind::update, widen(base), widen(values).id), op_info<prim::Add, 2>);
  node.attribute = base.builder->graph.maps.push(map);
  return cast(base.builder->add(node), base.dtype());
}

/// The dual of `gather`. `indices` is int64 and has the shape of `values`.
constexpr Value scatter_add(Value base, const IndexMap& map, int axis, Value values, Value indices) {
  Node node = with_op(over(Kind::scatter, widen(base), widen(values).id, indices.id), op_info<prim::Add, 2>);
  node.attribute = base.builder->graph.maps.push(map);
  node.bits = static_cast<Bits>(axis);
  return cast(base.builder->add(node), base.dtype());
}

/// What a routine is given. A routine is an op for work that no loop nest expresses, such as a sort. In place of
/// `apply`, its struct has `template <class T, class Arch> static void run(const RoutineCall&)`, where `T` is the
/// first operand's type. For working memory, `static Node scratch(Graph&, const Node& routine)` gives an
/// `uninitialized` node, which becomes its last operand. A graph from a file can ask for anything, so `static bool
/// fits(const RoutineCall&)` says what `run` can safely take. A routine that derivatives apply to a cotangent says
/// which is its `linear_operand`. Given numbers that are 0 where that is unchosen and positive elsewhere, `static Value
/// reach(Value result, Value paths)` gives the same for the result. One with several results says how many in
/// `results`, and its `derivative` takes what `OpInfo::derive` does. One that `takes_complex` is given each complex
/// array as a real one with a last axis of 2.
///
/// `vmap` calls a routine once for each sample, unless `static Bits on_batch(Bits setting)` gives its setting for
/// operands and results with one more leading axis. If each column of the result depends only on that column of one
/// operand, as in a solver, it names that as its `columns_operand`.
struct RoutineCall {
  struct Array {
    void* data = nullptr;  // dense
    Dims dims;
    // The interpreter sets these for `fits`.
    DType dtype = DType::boolean;
    bool is_scratch = false;
  };
  Array result;
  Array operands[max_operands];
  Bits setting = 0;
  Array parts[max_results - 1]{};  // the results after the first
};

template <class Op, std::same_as<Value>... More>
constexpr Value routine(DType dtype, const Extents& shape, Bits setting, Value x, More... more) {
  constexpr bool has_scratch = requires { &Op::scratch; };
  Node node = with_op(over(Kind::routine, x, more.id...), op_info<Op, (has_scratch ? 2 : 1) + sizeof...(More)>);
  for (const Value operand : {x, more...}) expect_complex_form(operand, *node.op);
  node.dtype = dtype;
  node.shape = shape;
  node.bits = setting;
  if constexpr (has_scratch)
    node.operands[1 + sizeof...(More)] = x.builder->add(Op::scratch(x.builder->graph, node)).id;
  return x.builder->add(node);
}

struct ArrayType {
  DType dtype;
  Extents shape;
};

/// All the results of a routine that has just been made, given the types of those after the first. They are views, so
/// that a session can be fed one of them.
constexpr Vector<Value> all_results(Value routine, std::initializer_list<ArrayType> parts) {
  Builder& builder = *routine.builder;
  Vector<Value> results(1, builder.twin(routine.id));
  for (const auto& [dtype, shape] : parts) {
    const Node part{Kind::part, dtype, shape, {routine.id, none, none, none}, nullptr, 0, results.size()};
    results.push(builder.twin(builder.add(part).id));
  }
  return results;
}

constexpr Size size_of(Value x);

/// `none` unless a size can spell what the node computes.
constexpr Size as_size_expression(Value x) {
  Sizes& sizes = x.sizes();
  const Node node = x.node();
  const auto operand = [&](int which) { return size_of({x.builder, node.operands[which]}); };
  if (node.kind == Kind::constant) return sizes.constant(from_bits<Index>(node.bits));
  if (node.kind == Kind::size) return node.attribute;
  if (node.dtype == DType::i64 || node.dtype == DType::i32) {
    if (node.kind == Kind::cast) {
      const DType from = x.builder->graph[node.operands[0]].dtype;
      if (!is_floating(from) && bytes_of(from) < bytes_of(node.dtype)) return operand(0);
    }
    if (node.kind == Kind::elementwise && node.op->arity == 2) {
      const auto apply = [&](Size (Sizes::*function)(Size, Size)) {
        const Size left = operand(0);
        return (sizes.*function)(left, operand(1));
      };
      if (node.op_id == op_id<prim::Add>) return apply(&Sizes::add);
      if (node.op_id == op_id<prim::Subtract>) return apply(&Sizes::subtract);
      if (node.op_id == op_id<prim::Multiply>) return apply(&Sizes::multiply);
      if (node.op_id == op_id<prim::Minimum>) return apply(&Sizes::minimum);
      if (node.op_id == op_id<prim::Maximum>) return apply(&Sizes::maximum);
      if (const Node divisor = x.builder->graph[node.operands[1]];
          node.op_id == op_id<prim::Divide> && divisor.kind == Kind::constant && from_bits<Index>(divisor.bits) > 0)
        return sizes.divide(operand(0), from_bits<Index>(divisor.bits));
    }
  }
  return none;
}

/// The value of a rank-0 integer or bool node as a size. Arithmetic on extents, counters and arguments stays
/// symbolic, so it needs no kernel, and the shapes that use it are known before anything runs.
constexpr Size size_of(Value x) {
  if (const Size known = x.builder->sizes_of[x.id]; known != none) return known;
  const Size size = as_size_expression(x);
  if (size == none) return x.sizes().measured(x.id, x.node().kind != Kind::parameter);
  if (x.builder->is_observed()) x.builder->observer->folded_into_size(x.id);
  x.builder->sizes_of.set(x.id, size);
  return size;
}

}  // namespace weft::detail
