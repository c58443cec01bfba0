// The matrix product, with NumPy's rules for vectors and batches.
#pragma once

#include "weft/graph/build/untyped/checker.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(cannot_multiply, shapes,
                    "matmul: the first shape's last extent must equal the second's last but one (a vector's only "
                    "one), and the axes before the last two must broadcast (-1 is dyn).");

/// The axes before the last two.
constexpr Extents batch_axes(const Extents& shape) { return leading_axes(shape, shape.rank > 2 ? shape.rank - 2 : 0); }

/// Gives two stacks of matrices the same batch axes.
constexpr void broadcast_batches(Value& a, Value& b, const Check& complaint) {
  const Extents batch = broadcast_shape(a.sizes(), batch_axes(a.shape()), batch_axes(b.shape()));
  for (Value* operand : {&a, &b})
    *operand = stretch(*operand, splice_axes(operand->shape(), 0, operand->rank() - 2, batch), complaint);
}

/// Whether `x` is a view, which a product reads in place, but which a reshape would have to copy.
constexpr bool has_own_strides(Value x) {
  const Graph& graph = x.builder->graph;
  int id = x.id;
  while (graph[id].kind == Kind::guard || graph[id].kind == Kind::identity) id = graph[id].operands[0];
  return graph[id].kind == Kind::view;
}

/// [batch..., m, k] times [k, n] as one product of all the rows, which packs `b` once and has one product as its
/// gradient.
constexpr Value dot_of_rows(Value a, Value b) {
  const Extents shape = a.shape();
  const int last = shape.rank - 1;
  const Value rows = reshape(a, {a.sizes().product(leading_axes(shape, last)), shape[last]});
  return reshape(dot(rows, b), with_extent(shape, last, b.shape()[1]));
}

namespace untyped {

constexpr Value matmul(Value a, Value b) {
  if (is_complex(a.dtype())) b = Argument(b).promoted();
  if (is_complex(b.dtype())) a = Argument(a).promoted();
  Checker check("matmul", a, b);
  check.accepts_with_complex(check.common_type().dtype != DType::boolean);
  if (!check.require(a.rank() > 0 && b.rank() > 0, cannot_multiply)) return a.rank() == 0 ? b : a;
  Sizes& sizes = a.sizes();
  Check complaint{.operation = "matmul",
                  .problem = "shapes {} and {} differ along the axis to sum over",
                  .shown = {a.shape(), b.shape()},
                  .mistake = &cannot_multiply};
  const bool is_row = a.rank() == 1;
  const bool is_column = b.rank() == 1;
  const bool has_kernel = is_floating(a.dtype()) || (a.dtype() == DType::i32 && a.node().kind == Kind::cast);
  const bool folds = a.rank() > 2 && b.rank() == 2 && has_kernel && !has_own_strides(a);
  if (is_row) a = with_unit_axis(a, 0);
  if (is_column) b = with_unit_axis(b, 1);

  const Size inner = b.shape()[b.rank() - 2];
  const Size depth = sizes.is_constant(inner) ? inner : a.shape()[a.rank() - 1];
  a = expect_extent(a, a.rank() - 1, depth, complaint);
  b = expect_extent(b, b.rank() - 2, depth, complaint);
  if (folds) return dot_of_rows(a, b);

  complaint.problem = "the batch axes of shapes {} and {} do not broadcast. See broadcast_to for a dyn extent of 1";
  broadcast_batches(a, b, complaint);
  return without_axes(dot(a, b), ((is_row ? 1 : 0) | (is_column ? 2 : 0)) << (a.rank() - 2));
}

}  // namespace untyped
}  // namespace weft::detail
