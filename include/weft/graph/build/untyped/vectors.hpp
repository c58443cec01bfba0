// NumPy's `dot` and `cross`.
#pragma once

#include "weft/graph/build/untyped/elementwise.hpp"
#include "weft/graph/build/untyped/join.hpp"
#include "weft/graph/build/untyped/matmul.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(cannot_dot, shapes,
                    "dot: the first shape's last extent must equal the second's last but one, or a vector's only one "
                    "(-1 is dyn).");
WEFT_DETAIL_MISTAKE(cannot_cross, shapes, "cross: the last extent of both operands must be 3 (-1 is dyn).");

namespace untyped {

/// NumPy's `dot`. That name belongs to the function that builds the node.
constexpr Argument dot_product(Argument left, Argument right) {
  Checker check("dot", left, right);
  check.accepts_with_complex(check.common_type().dtype != DType::boolean);
  Value a = left;
  Value b = right;
  if (a.rank() == 0 || b.rank() == 0) return elementwise<prim::Multiply>({left, right});
  if (!check.require(a.rank() + b.rank() - 2 <= max_rank, rank_too_high)) return a;

  const int last = a.rank() - 1;
  const int summed = b.rank() == 1 ? 0 : b.rank() - 2;
  const Check complaint{.operation = "dot",
                        .problem = "shapes {} and {} differ along the axis to sum over",
                        .shown = {a.shape(), b.shape()},
                        .mistake = &cannot_dot};
  const Size depth = a.sizes().is_constant(b.shape()[summed]) ? b.shape()[summed] : a.shape()[last];
  a = expect_extent(a, last, depth, complaint);
  b = expect_extent(b, summed, depth, complaint);
  if (a.rank() == 1 || b.rank() <= 2) return matmul(a, b);

  // Unlike matmul, it pairs every matrix of `a` with every one of `b`.
  const PerAxis<int> others = splice_axes(IndexMap::identity(b.rank()).axis, summed, 1, {});
  const Extents columns = splice_axes(b.shape(), summed, 1, {});
  b = detail::reshape(permute(b, splice_axes(others, 0, 0, {summed})), {depth, a.sizes().product(columns)});
  return detail::reshape(matmul(a, b), splice_axes(a.shape(), last, 1, columns));
}

constexpr Value cross(Value a, Value b) {
  Checker check("cross", a, b);
  const DType type = check.common_type().dtype;
  check.accepts_with_complex(type != DType::boolean);
  if (!check.require(a.rank() > 0 && b.rank() > 0, cannot_cross)) return a.rank() == 0 ? b : a;
  Sizes& sizes = a.sizes();
  const Check complaint{.operation = "cross",
                        .problem = "shapes {} and {} must both end in 3",
                        .shown = {a.shape(), b.shape()},
                        .mistake = &cannot_cross};
  Value operands[]{a, b};
  for (Value& x : operands) x = widen(expect_extent(x, x.rank() - 1, sizes.constant(3), complaint));
  broadcast_together("cross", operands, 2);

  const int last = operands[0].rank() - 1;
  const auto part = [&](int operand, int position) {
    return without_axes(part_along(operands[operand], last, sizes.constant(position), Sizes::one), 1 << last);
  };
  const auto determinant = [&](int i, int j) {
    const Value parts[]{part(0, i), part(1, j), part(0, j), part(1, i)};
    const Value first = parts[0] * parts[1];
    return first - parts[2] * parts[3];
  };
  return cast(stack({determinant(1, 2), determinant(2, 0), determinant(0, 1)}, last), type);
}

}  // namespace untyped
}  // namespace weft::detail
