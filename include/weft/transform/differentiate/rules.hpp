// The derivatives of the nodes that move or combine elements. An elementwise op carries its own.
#pragma once

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/transform/differentiate/errors.hpp"

namespace weft::detail {

constexpr Value zeros_like(Value x) { return x.builder->constant(x.dtype(), 0, x.shape()); }

/// The cotangent of a 16-bit float is a float, so that it is not rounded each time that something adds to it.
constexpr Value zero_cotangent(Value x) { return x.builder->constant(computed_type(x.dtype()), 0, x.shape()); }

/// Values, and where in some array each belongs.
struct Placed {
  Value values;
  IndexMap map;
};

/// Sums over the axes along which the window stands still.
constexpr Placed sum_repeats(const Placed& window) {
  int repeats = 0;
  for (int w = 0; w < window.map.axis.rank; ++w)
    if (window.map.axis[w] == none || window.map.step[w] == Sizes::zero) repeats |= 1 << w;
  if (repeats == 0) return window;
  return {reduce_sum(window.values, repeats),
          {pick_axes(window.map.axis, ~repeats), pick_axes(window.map.step, ~repeats), window.map.start}};
}

/// The array of `shape` that a window without repeats fills, as a view, which fuses. It is a default `Value` unless the
/// window meets each element exactly once.
constexpr Value as_whole_array(const Placed& window, Extents shape) {
  Sizes& sizes = window.values.sizes();
  const Extents extents = window.values.shape();
  IndexMap inverse = IndexMap::into(extents.rank);
  bool moves = extents.rank != shape.rank;
  for (int axis = 0; axis < shape.rank; ++axis) {
    int walker = none;
    for (int w = 0; w < extents.rank; ++w) {
      if (window.map.axis[w] != axis || extents[w] == Sizes::one) continue;
      if (walker != none) return {};
      walker = w;
    }
    if (shape[axis] != (walker == none ? Sizes::one : extents[walker])) return {};
    const bool flips = walker != none && sizes.value_or(window.map.step[walker], 0) == -1;
    if (window.map.start[axis] != (flips ? sizes.subtract(shape[axis], Sizes::one) : Sizes::zero)) return {};
    moves = moves || flips || walker != axis;
    if (walker == none) {
      inverse.repeat();
    } else {
      if (!flips && window.map.step[walker] != Sizes::one) return {};
      inverse.walk(walker, window.map.step[walker]);
      inverse.start[walker] = window.map.start[axis];
    }
  }
  return moves ? view(window.values, inverse, shape) : window.values;
}

/// One element amid zeros, as a choice in each lane. For a vector that fills a register or two, that beats a kernel of
/// its own for each element. It is a default `Value` for anything else.
constexpr Value as_short_vector(const Placed& window, Extents shape) {
  constexpr Index longest = 8;
  Builder& builder = *window.values.builder;
  if (window.values.rank() != 0 || shape.rank != 1) return {};
  if (const Index extent = builder.graph.sizes.value_or(shape[0], dyn); extent < 0 || extent > longest) return {};
  const Value position = builder.value_of(window.map.start[0]);
  return where(builder.iota(shape, 0) == position, window.values, 0);
}

/// Where the window of a plain update lies along `axis`, if it is one unbroken run there.
struct Run {
  Size begin = none, end = none;
};
constexpr Run run_along(Graph& graph, const Node& update, int axis) {
  const IndexMap& map = graph.map_of(update);
  Size length = Sizes::one;
  for (int w = 0; w < map.axis.rank; ++w) {
    const Size extent = graph[update.operands[1]].shape[w];
    if (map.axis[w] != axis || extent == Sizes::one) continue;
    if (length != Sizes::one || map.step[w] != Sizes::one) return {};
    length = extent;
  }
  return {map.start[axis], graph.sizes.add(map.start[axis], length)};
}

/// For each row of `rows`, the product of the rows before it, or of those after it.
constexpr Value running_products(Value rows, bool backwards) {
  Builder& builder = *rows.builder;
  Sizes& sizes = rows.sizes();
  const Size count = rows.shape()[0];
  const Extents shape = pick_axes(rows.shape(), ~1);
  const Value one = builder.constant(rows.dtype(), to_bits(1.0), shape);
  const Value blank = builder.uninitialized(rows.dtype(), rows.shape());
  LoopBuilder loop(builder, count);
  const Value product = loop.carry(one);
  const Value products = loop.carry(blank);
  const IndexMap row = row_of_stack(
      backwards ? sizes.subtract(sizes.subtract(count, Sizes::one), loop.iteration()) : loop.iteration(), shape.rank);
  const Value written = update(products, row, product);
  loop.next(product, product * view(rows, row, shape));
  loop.next(products, written);
  loop.close();
  return loop.result(products);
}

/// For each element, the product of the others along `axes`. Dividing the whole product by the element would be
/// quicker, but wrong at a zero, an infinity or an underflow.
constexpr Value product_of_others(Value x, int axes) {
  const Extents shape = x.shape();
  const PerAxis<int> in_order = IndexMap::identity(shape.rank).axis;
  PerAxis<int> order = pick_axes(in_order, axes);
  for (const int axis : pick_axes(in_order, ~axes)) order.push_back(axis);
  PerAxis<int> back = order;
  for (int axis = 0; axis < order.rank; ++axis) back[order[axis]] = axis;

  const Value moved = permute(x, order);
  const Value rows = reshape(moved, stacked(x.sizes().product(pick_axes(shape, axes)), pick_axes(shape, ~axes)));
  const Value before = running_products(rows, false);
  return permute(reshape(before * running_products(rows, true), moved.shape()), back);
}

/// Which elements a maximum or a minimum `y` chose, and how many share each result.
struct Extrema {
  Value chosen, ties;
};
constexpr Extrema extrema_of(Value y) {
  const Node node = y.node();
  const Value x{y.builder, node.operands[0]};
  if (node.op_id != op_id<prim::Maximum> && node.op_id != op_id<prim::Minimum>) refuse_op(y.builder->graph, *node.op);
  const Value chosen = prim::attains(x, insert_axes(y, node.axes(), x.shape()));
  const Value ties = reduce_sum(cast(chosen, node.dtype), node.axes());
  return {chosen, with_rule<Tame>(ties, ties)};
}

/// The cotangent of the operand of the reduction `y`, whose own is `g`.
constexpr Value derive_reduction(Value g, Value y) {
  const Node node = y.node();
  const Value x{y.builder, node.operands[0]};
  const auto spread = [&](Value reduced) { return insert_axes(reduced, node.axes(), x.shape()); };
  if (node.op_id == op_id<prim::Add>) return spread(g);
  if (node.op_id == op_id<prim::Multiply>) {
    const Value others = product_of_others(x, node.axes());
    return spread(g) * others;
  }
  const Extrema extrema = extrema_of(y);
  return where(extrema.chosen, spread(g / extrema.ties), 0);
}

/// The tangent of a reduction `y` that is no sum, given that of its operand.
constexpr Value tangent_of_reduction(Value tangent, Value y) {
  const Node node = y.node();
  if (node.op_id == op_id<prim::Multiply>)
    return reduce_sum(tangent * product_of_others({y.builder, node.operands[0]}, node.axes()), node.axes());
  const Extrema extrema = extrema_of(y);
  // An empty maximum has no ties.
  return reduce_sum(where(extrema.chosen, tangent / insert_axes(extrema.ties, node.axes(), tangent.shape()), 0),
                    node.axes());
}

}  // namespace weft::detail
