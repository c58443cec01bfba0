// Builds a Jacobian from one backward pass for each element of the result.
#pragma once

#include "weft/transform/differentiate.hpp"

namespace weft::detail {

/// The derivative of each element of the `primal` node `y` by each element of each input, with `y`'s axes first. The
/// backward pass is recorded once, in a loop, so the graph does not grow with `y`.
constexpr Vector<Value> jacobians(const Pullback& pullback, const Vector<Value>& inputs, Value y) {
  if (y.rank() == 0) return pullback(y, constant_like(y, 1));
  Builder& builder = *y.builder;
  const Size count = y.sizes().product(y.shape());
  Vector<Value> rows;
  for (const Value x : inputs) rows.push(builder.uninitialized(x.dtype(), stacked(count, x.shape())));

  LoopBuilder loop(builder, count);
  for (Value& each : rows) each = loop.carry(each);
  const Value positions = reshape(builder.iota({count}, 0), y.shape());
  Vector<Value> written = pullback(y, cast(positions == builder.value_of(loop.iteration()), y.dtype()));
  for (int i = 0; i < rows.size(); ++i)
    written[i] = update(rows[i], row_of_stack(loop.iteration(), inputs[i].rank()), written[i]);
  for (int i = 0; i < rows.size(); ++i) loop.next(rows[i], written[i]);
  loop.close();

  for (int i = 0; i < rows.size(); ++i) {
    Extents shape = y.shape();
    for (const Size extent : inputs[i].shape()) shape.push_back(extent);
    rows[i] = reshape(loop.result(rows[i]), shape);
  }
  return rows;
}

}  // namespace weft::detail
