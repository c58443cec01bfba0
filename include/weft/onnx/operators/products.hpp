// ONNX's matrix products.
#pragma once

#include "weft/graph/build/untyped/einsum.hpp"
#include "weft/graph/build/untyped/matmul.hpp"
#include "weft/onnx/call.hpp"

namespace weft::detail::onnx {

inline Value multiply_matrices(Value a, Value b) {
  if (a.rank() > 2 && b.rank() > 2) {
    const Extents batch = broadcast_shape(Translation::of(a), batch_axes(a.shape()), batch_axes(b.shape()));
    for (Value* x : {&a, &b}) *x = broadcast_to(*x, splice_axes(x->shape(), 0, x->rank() - 2, batch));
  }
  if (a.rank() <= 2 || b.rank() != 2) return untyped::matmul(a, b);
  // With all the rows in one product, a matrix of weights is read once, and can be packed.
  Extents shape = a.shape();
  const Value rows = reshaped(a, {count_of(a, 0, shape.rank - 1), extent(a, shape.rank - 1)});
  shape[shape.rank - 1] = b.shape()[1];
  return reshape(untyped::matmul(rows, b), shape);
}

/// A factor that is an attribute is a float, whatever the type of `x`.
inline Value scaled_by(Value x, double factor) {
  if (factor == 1) return x;
  return is_floating(x.dtype()) ? x * factor : cast(cast(x, DType::f64) * factor, x.dtype());
}

inline Value gemm(const Call& c) {
  const Value a = widen(c.ranked(0, 1));
  const Value b = widen(c.ranked(1, 2, 2));
  const Value product = multiply_matrices(c.flag("transA") && a.rank() > 1 ? transpose_matrices(a) : a,
                                          c.flag("transB") ? transpose_matrices(b) : b);
  const Value y = scaled_by(product, c.number("alpha", 1));
  if (!c.has(2) || c.number("beta", 1) == 0) return c.rounded(y);
  return c.rounded(plus(y, broadcast_to(scaled_by(widen(c[2]), c.number("beta", 1)), y.shape())));
}

inline Value einsum(const Call& c) {
  Vector<Argument> operands;
  for (std::size_t i = 0; i < c.inputs.size(); ++i) operands.push(c[i]);
  return untyped::einsum(c.builder, c.text("equation"), operands);
}

inline Value grouped_matmul(const Call& c) {
  const Value x = c.floats(0, 2, 2);
  const Value weights = c.flag("transB") ? transpose_matrices(c.floats(1, 3, 3)) : c.floats(1, 3, 3);
  const Value groups = c.with_length(c.indices(2, 2, 2), 0, extent(x, 0));
  const Value chosen = gather_along(c.with_length(weights, 1, extent(x, 1)), 0, groups);
  const Value y = reduce_sum(times(insert_axes(x, 0b1010, chosen.shape()), chosen), 0b0100);
  return c.rounded(c.has(3) ? plus(y, gather_along(c.floats(3, 2, 2), 0, groups)) : y);
}

inline void add_products(Operators& all) {
  all.insert({{"Einsum", {einsum}}, {"Gemm", {gemm, 7}}, {"GroupedMatMul", {grouped_matmul}}});
  all["MatMul"] = {[](const Call& c) { return multiply_matrices(c[0], c[1]); }};
}

}  // namespace weft::detail::onnx
