// Builds the nodes that move elements without changing them: guards, views, reshapes, gathers and their duals.
#pragma once

#include "weft/graph/builder.hpp"
#include "weft/graph/complaint.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(shapes_do_not_broadcast, shapes,
                    "the shapes of this operation's operands do not broadcast (-1 is dyn). See expand_dims.");
WEFT_DETAIL_MISTAKE(negative_extent, settings, "an extent, a width or a count is negative.");

/// Reports a check that is sure to fail, if that is a mistake. Where this returns, the caller must still guard.
constexpr void reject(Builder& builder, const Check& check) {
  if (check.mistake->about == Mistake::nothing || builder.checking == Checking::typed) return;
  const Sizes& sizes = builder.graph.sizes;
  if (builder.checking == Checking::untyped)
    complain_of(check, known_text(sizes, check.shown.first), known_text(sizes, check.shown.second));
  builder.note({check.mistake, check.operation, sizes.known(check.shown.first), sizes.known(check.shown.second)});
}

/// `x`, provided that `check` holds. The check lives as long as the result is used.
constexpr Value guard(Value x, const Check& check, const Extents& shape) {
  if (check.left == check.right) return x;
  if (const Sizes& sizes = x.sizes(); sizes.is_constant(check.left) && sizes.is_constant(check.right)) {
    if (check.holds(sizes[check.left].value, sizes[check.right].value)) return x;
    reject(*x.builder, check);
  }
  Node node = over(Kind::guard, x);
  node.shape = shape;
  node.attribute = x.builder->graph.checks.push(check);
  return x.builder->add(node);
}
constexpr Value guard(Value x, const Check& check) { return guard(x, check, x.shape()); }

/// `x` with `extent` along `axis`, provided that it has that extent at run time. `complaint` supplies the message.
constexpr Value expect_extent(Value x, int axis, Size extent, Check complaint) {
  Extents shape = x.shape();
  complaint.left = shape[axis];
  complaint.right = shape[axis] = extent;
  return guard(x, complaint, shape);
}

/// `x` with `shape`, which has `x`'s rank, provided that they agree at run time.
constexpr Value expect_shape(Value x, const Extents& shape, const char* operation,
                             const char* problem = "shape {} does not match {}") {
  const Check complaint{.operation = operation, .problem = problem, .shown = {x.shape(), shape}};
  for (int axis = 0; axis < shape.rank; ++axis) x = expect_extent(x, axis, shape[axis], complaint);
  return x;
}

/// `x`, provided that no extent of `shape`, which a user supplied, is negative.
constexpr Value expect_valid(Value x, const Extents& shape, const char* operation) {
  for (const Size extent : shape)
    if (x.sizes()[extent].kind != SizeKind::input)
      x = guard(x, {Sizes::zero,
                    Check::at_most,
                    extent,
                    operation,
                    "shape {} has a negative extent",
                    {shape},
                    &negative_extent});
  return x;
}

/// The caller sees to it, by guards where need be, that the map stays within `x`.
constexpr Value view(Value x, const IndexMap& map, const Extents& shape) {
  return x.builder->add(view_node(x.builder->graph, x.id, map, shape));
}

/// Axis `order[i]` of `x` becomes axis `i`.
constexpr Value permute(Value x, const PerAxis<int>& order) {
  const Extents from = x.shape();
  IndexMap map = IndexMap::into(from.rank);
  Extents shape;
  for (const int axis : order) {
    map.walk(axis);
    shape.push_back(from[axis]);
  }
  return view(x, map, shape);
}

/// Repeats `x` along the axes of `shape` that are in the mask `added`. The other axes are `x`'s own, in order.
constexpr Value insert_axes(Value x, int added, const Extents& shape) {
  IndexMap map = IndexMap::into(x.rank());
  for (int axis = 0, own = 0; axis < shape.rank; ++axis) {
    if (has_axis(added, axis)) {
      map.repeat();
    } else {
      map.walk(own++);
    }
  }
  return view(x, map, shape);
}

/// The shape that two shapes broadcast to. Where neither extent is a constant 1, `stretch` checks that they agree.
constexpr Extents broadcast_shape(const Sizes& sizes, const Extents& a, const Extents& b) {
  Extents shape = a.rank >= b.rank ? a : b;
  const Extents& other = a.rank >= b.rank ? b : a;
  for (int axis = 0; axis < other.rank; ++axis) {
    Size& extent = shape[shape.rank - other.rank + axis];
    if (extent == Sizes::one || (other[axis] != Sizes::one && sizes.is_constant(other[axis]))) extent = other[axis];
  }
  return shape;
}

/// Broadcasts `x` to `shape`: missing axes and constant extents of 1 repeat, and the rest must agree at run time.
constexpr Value stretch(Value x, const Extents& shape, const Check& complaint) {
  const Node node = x.node();
  if (node.shape == shape) return x;
  if (node.kind == Kind::constant && node.shape.rank == 0) return x.builder->constant(node.dtype, node.bits, shape);
  if (node.shape.rank > shape.rank) {
    reject(*x.builder, complaint);
    return x.builder->uninitialized(node.dtype, shape);
  }
  IndexMap map = IndexMap::into(node.shape.rank);
  bool repeats = false;
  for (int axis = 0, own = node.shape.rank - shape.rank; axis < shape.rank; ++axis, ++own) {
    if (own < 0 || (node.shape[own] == Sizes::one && shape[axis] != Sizes::one)) {
      map.repeat();
      repeats = true;
    } else {
      map.walk(own);
      x = expect_extent(x, own, shape[axis], complaint);
    }
  }
  return repeats ? view(x, map, shape) : x;
}

inline constexpr const char* cannot_broadcast =
    "shapes {} and {} do not broadcast. Only a missing axis or a static extent of 1 repeats by itself: "
    "see expand_dims, and broadcast_to, which also repeats a dyn extent of 1";

/// Brings `count` values to one shape.
constexpr void broadcast_together(const char* operation, Value* values, int count) {
  Extents shapes[max_operands];
  Extents shape = shapes[0] = values[0].shape();
  for (int i = 1; i < count; ++i)
    if (shapes[i] = values[i].shape(); shapes[i] != shape) shape = broadcast_shape(values[0].sizes(), shape, shapes[i]);
  for (int i = 0; i < count; ++i) {
    if (shapes[i] == shape) continue;
    // Among more than two operands, the one at fault is shown beside the shape of the whole.
    const Check complaint{.operation = operation,
                          .problem = cannot_broadcast,
                          .shown = {count == 2 ? shapes[0] : shape, count == 2 ? shapes[1] : shapes[i]},
                          .mistake = &shapes_do_not_broadcast};
    values[i] = stretch(values[i], shape, complaint);
  }
}

constexpr Value reshape(Value x, const Extents& shape) {
  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  if (from == shape) return x;
  Node node = over(Kind::reshape, guard(x, {sizes.product(from),
                                            Check::equal,
                                            sizes.product(shape),
                                            "reshape",
                                            "shape {} cannot become {}",
                                            {from, shape}}));
  node.shape = shape;
  return x.builder->add(node);
}

/// `indices` is int64 and has the result's shape. No window axis of `map` walks `axis`, whose start is 0.
constexpr Value gather(Value x, const IndexMap& map, int axis, Value indices) {
  Node node = over(Kind::gather, x, indices.id);
  node.shape = indices.shape();
  node.attribute = x.builder->graph.maps.push(map);
  node.bits = static_cast<Bits>(axis);
  return x.builder->add(node);
}

/// `base` with `values` in the window that `map` describes, which must not overlap itself.
constexpr Value update(Value base, const IndexMap& map, Value values) {
  Node node = over(Kind::update, base, values.id);
  node.attribute = base.builder->graph.maps.push(map);
  return base.builder->add(node);
}

/// `x` in memory of its own, which keeps it from being fused into its users.
constexpr Value stored(Value x) {
  return update(x.builder->uninitialized(x.dtype(), x.shape()), IndexMap::identity(x.rank()), x);
}

}  // namespace weft::detail
