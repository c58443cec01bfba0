// The operations that go along an axis in order: sorting, selecting the greatest elements, and running sums.
#pragma once

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/build/untyped/reductions.hpp"
#include "weft/graph/primitives/cumsum.hpp"
#include "weft/graph/primitives/order.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(too_few_elements, shapes, "top_k: the axis has fewer than k elements.");

namespace untyped {

constexpr Value argsort(Value x, int axis) {
  Checker check("argsort", x);
  axis = check.axis(axis, x.rank());
  return check.failed ? cast(x, DType::i64) : ordered_positions<prim::Argsort>(x, axis, x.shape()[axis]);
}

constexpr Value sort(Value x, int axis) {
  Checker check("sort", x);
  axis = check.axis(axis, x.rank());
  return check.failed ? x : take_along(x, axis, argsort(x, axis));
}

/// The positions of the `k` greatest elements. `take_along_axis` gives the elements.
constexpr Value arg_top_k(Value x, Size k, int axis) {
  Checker check("top_k", x);
  axis = check.axis(axis, x.rank());
  if (check.failed) return cast(x, DType::i64);
  const Extents shape = x.shape();
  const char* const problem = "cannot take # elements along an axis of shape {}";
  x = guard(x, {Sizes::zero, Check::at_most, k, "top_k", problem, {{k}, shape}, &negative_extent});
  x = guard(x, {k, Check::at_most, shape[axis], "top_k", problem, {{k}, shape}, &too_few_elements});
  return ordered_positions<prim::ArgTopK>(x, axis, k);
}

constexpr Value cumsum(Value x, int axis) {
  Checker check("cumsum", x);
  axis = check.axis(axis, x.rank());
  return check.failed ? as_total(x) : rounded_to(x.dtype(), cumulative_sum(widen(as_total(x)), axis));
}

/// Over all elements, in row-major order.
constexpr Value cumsum(Value x) {
  const Value flat = detail::reshape(widen(as_total(x)), {x.sizes().product(x.shape())});
  return rounded_to(x.dtype(), cumulative_sum(flat, 0));
}

}  // namespace untyped
}  // namespace weft::detail
