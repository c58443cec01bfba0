// Operations on neighbours and positions, and closeness: `diff`, `tril`, `triu`, `meshgrid` and `isclose`.
//
// These are templates, so that a file which calls none of them instantiates nothing.
#pragma once

#include "weft/graph/build/untyped/selection.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(needs_matrices, shapes, "this operation needs matrices in the last two axes (-1 is dyn).");

/// `x` with zeros above diagonal number `k`, or below it. `k` may be left empty.
constexpr Value triangle_of(const char* operation, IsValue auto x, Value k, bool lower) {
  Checker check(operation, x, k);
  k = k.id == none ? x.builder->constant(DType::i64, 0) : as_positions(check.integer(k));
  if (!check.require(x.rank() >= 2, needs_matrices)) return x;
  const auto columns = x.builder->iota(x.shape(), x.rank() - 1);
  const auto height = columns - x.builder->iota(x.shape(), x.rank() - 2);
  return where(lower ? height <= k : height >= k, x, 0);
}

namespace untyped {

constexpr Value tril(IsValue auto x, Value k = {}) { return triangle_of("tril", x, k, true); }
constexpr Value triu(IsValue auto x, Value k = {}) { return triangle_of("triu", x, k, false); }

constexpr Value diff(IsValue auto x, int axis, int order) {
  Checker check("diff", x);
  axis = check.axis(axis, x.rank());
  check.require(order >= 0, bad_setting);
  for (; !check.failed && order > 0; --order) {
    const Neighbours pairs(x, axis);
    const auto later = static_cast<decltype(x)>(pairs.later);
    x = x.dtype() == DType::boolean ? later != pairs.earlier : later - pairs.earlier;
  }
  return x;
}

/// Grid number `which`. With `swaps`, the first two vectors run along each other's axes.
constexpr Value meshgrid(std::same_as<Arguments> auto vectors, int which, bool swaps) {
  const Value own = vectors[which];
  Checker check("meshgrid", *own.builder, vectors);
  check.require(vectors.count <= max_rank, rank_too_high);
  for (const Value x : vectors) check.require(x.rank() == 1, not_a_vector);
  if (check.failed) return own;
  const auto axis_of = [&](int number) { return swaps && vectors.count > 1 && number < 2 ? 1 - number : number; };
  Extents shape;
  while (shape.rank < vectors.count) shape.push_back(vectors[axis_of(shape.rank)].value.shape()[0]);
  return insert_axes(own, ~(1 << axis_of(which)), shape);
}

constexpr Value isclose(std::same_as<Argument> auto a, Argument b, Value rtol, Value atol, Value equal_nan) {
  Checker check("isclose", a, b);
  check.accepts(true);
  const DType common = check.common_type().dtype;
  const DType type = is_floating(common) ? computed_type(common) : DType::f64;
  decltype(a.value) both[]{cast(a.as(computed_type(common)), type), cast(b.as(computed_type(common)), type)};
  broadcast_together("isclose", both, 2);
  const auto [x, y] = both;
  const auto room = cast(rtol, type) * call<prim::Abs>(y) + cast(atol, type);
  const auto is_near = call<prim::LogicalAnd>(call<prim::Abs>(x - y) <= room, call<prim::IsFinite>(y));
  const auto are_nans =
      call<prim::LogicalAnd>(call<prim::LogicalAnd>(call<prim::IsNan>(x), call<prim::IsNan>(y)), equal_nan);
  return call<prim::LogicalOr>(call<prim::LogicalOr>(is_near, x == y), are_nans);
}

}  // namespace untyped
}  // namespace weft::detail
