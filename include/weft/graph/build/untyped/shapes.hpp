// The operations that rearrange axes, and `extent`.
#pragma once

#include "weft/graph/build/untyped/checker.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(not_a_permutation, shapes, "transpose: name every axis of the operand, or none to reverse them.");
WEFT_DETAIL_MISTAKE(cannot_squeeze, shapes, "squeeze: an axis to remove must have extent 1.");
WEFT_DETAIL_MISTAKE(cannot_reshape, misfit,
                    "reshape: the two shapes cannot hold the same number of elements (-1 is dyn).");
WEFT_DETAIL_MISTAKE(cannot_broadcast_to, misfit, "the first shape does not broadcast to the second (-1 is dyn).");

/// The mask of the axes whose extent is `extent`.
constexpr int axes_of_extent(const Dims& dims, Index extent) {
  int mask = 0;
  for (int axis = 0; axis < dims.rank; ++axis) mask |= (dims[axis] == extent ? 1 : 0) << axis;
  return mask;
}

/// Whether any values of the extents that are not constant could give two shapes as many elements.
constexpr bool may_reshape(const Dims& from, const Dims& to) {
  const auto known_product = [](const Dims& dims) {
    Index product = 1;
    for (const Index extent : dims) product = checked(SizeKind::multiply, product, extent < 0 ? 1 : extent);
    return product;
  };
  const Index have = known_product(from);
  const Index want = known_product(to);
  const bool is_open = axes_of_extent(to, dyn) != 0;
  if (axes_of_extent(from, dyn) != 0) return is_open || (have == 0 ? want == 0 : want % have == 0);
  return !is_open || want == 0 ? have == want : have % want == 0;
}

namespace untyped {

constexpr Argument extent(Value x, int axis) {
  Checker check("extent", x);
  axis = check.axis(axis, x.rank());
  return {x.builder->value_of(x.shape()[axis]), true};
}

/// Without an order, it reverses the axes.
constexpr Value transpose(Value x, AxisList order) {
  Checker check("transpose", x);
  const int rank = x.rank();
  if (check.require(order.count == 0 || order.count == rank, not_a_permutation)) check.axes(order, rank);
  if (check.failed) return x;
  PerAxis<int> axes;
  for (int i = 0; i < rank; ++i) axes.push_back(order.count == 0 ? rank - 1 - i : wrap_axis(order[i], rank));
  return permute(x, axes);
}

/// The axes are positions in the result.
constexpr Value expand_dims(Value x, AxisList axes) {
  Checker check("expand_dims", x);
  const Extents from = x.shape();
  const int rank = from.rank + axes.count;
  const int added = check.require(rank <= max_rank, rank_too_high) ? check.axes(axes, rank) : 0;
  if (check.failed) return x;
  Extents shape;
  for (int own = 0; shape.rank < rank;) shape.push_back(has_axis(added, shape.rank) ? Sizes::one : from[own++]);
  return insert_axes(x, added, shape);
}

/// Without axes, it removes those whose extent is a constant 1.
constexpr Value squeeze(Value x, AxisList list) {
  const Extents from = x.shape();
  const int axes =
      list.count == 0 ? axes_of_extent(x.sizes().known(from), 1) : Checker("squeeze", x).axes(list, from.rank);
  const Check complaint{.operation = "squeeze",
                        .problem = "shape {} is not 1 along an axis to remove",
                        .shown = {from},
                        .mistake = &cannot_squeeze};
  for (int axis = 0; axis < from.rank; ++axis)
    if (has_axis(axes, axis)) x = expect_extent(x, axis, Sizes::one, complaint);
  return without_axes(x, axes);
}

/// Without axes, it reverses them all.
constexpr Value flip(Value x, AxisList axes) { return flip_axes(x, Checker("flip", x).axes_or_all(axes, x.rank())); }

/// One extent may be `none`, and is then inferred.
constexpr Value reshape(Value x, Extents shape) {
  Builder& builder = *x.builder;
  Sizes& sizes = x.sizes();
  int inferred = none;
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (shape[axis] != none) continue;
    Checker("reshape", x).require(inferred == none, bad_setting);
    shape[inferred = axis] = Sizes::one;
  }
  x = expect_valid(x, shape, "reshape");
  const Size others = sizes.product(shape);
  const Extents wanted = inferred == none ? shape : with_extent(shape, inferred, sizes.constant(dyn));
  if ((inferred != none && others == Sizes::zero) || !may_reshape(sizes.known(x.shape()), sizes.known(wanted)))
    reject(builder, {.operation = "reshape",
                     .problem = "shape {} cannot become {}",
                     .shown = {x.shape(), wanted},
                     .mistake = &cannot_reshape});
  if (inferred != none) {
    const Size total = sizes.product(x.shape());
    const Index divisor = sizes.value_or(others, 0);
    shape[inferred] =
        divisor > 0 ? sizes.divide(total, divisor) : size_of(builder.value_of(total) / builder.value_of(others));
  }
  return detail::reshape(x, shape);
}

/// As `stretch`, but an extent that turns out to be 1 at run time repeats too.
constexpr Value broadcast_to(Value x, const Extents& shape) {
  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  Check complaint{.operation = "broadcast_to",
                  .problem = "shape {} does not broadcast to {}",
                  .shown = {from, shape},
                  .mistake = &cannot_broadcast_to};
  if (from.rank > shape.rank) return stretch(x, shape, complaint);
  IndexMap map = IndexMap::into(from.rank);
  x = expect_valid(x, shape, "broadcast_to");
  for (int axis = 0, own = from.rank - shape.rank; axis < shape.rank; ++axis, ++own) {
    if (own < 0 || from[own] == Sizes::one) {
      map.repeat();
    } else if (from[own] == shape[axis]) {
      map.walk(own);
    } else {
      complaint.left = sizes.multiply(sizes.subtract(from[own], Sizes::one), sizes.subtract(from[own], shape[axis]));
      x = guard(x, complaint);
      map.walk(own, sizes.less(Sizes::one, from[own]));
    }
  }
  return view(x, map, shape);
}

}  // namespace untyped
}  // namespace weft::detail
