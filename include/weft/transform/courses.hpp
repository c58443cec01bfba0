// How an axis passes through each primitive.
#pragma once

#include "weft/graph/op.hpp"
#include "weft/graph/primitives/arithmetic.hpp"

namespace weft::detail {

constexpr bool is_sum(const Node& node) { return node.op_id == op_id<prim::Add>; }

/// One loop of a primitive, whose iterations are independent, so that they can be dealt out: the axis that it runs
/// along in the result and in each operand. That is `none` for a value that every iteration uses alike, and `summed`
/// for one that all iterations add to.
struct Course {
  static constexpr int summed = -2;

  int result = none;
  int operands[max_operands]{none, none, none, none};
  Size start = Sizes::zero;  // where a window begins in its array
};

constexpr Vector<Course> window_courses(const Graph& graph, const Node& node) {
  const IndexMap& map = graph.map_of(node);
  const bool writes = is_partial_write(node);
  const Extents& window = writes ? graph[node.operands[1]].shape : node.shape;
  Vector<Course> all;
  for (int w = 0; w < window.rank; ++w) {
    const int axis = map.step[w] == Sizes::zero ? none : map.axis[w];
    if (axis == none) {
      if (!writes) all.push({w, {none, w}});
      if (writes && is_sum(node)) all.push({Course::summed, {Course::summed, w, w}});
      continue;
    }
    // Where windows slide or skip, a share would need its neighbours' elements.
    bool is_alone = map.step[w] == Sizes::one;
    for (int other = 0; other < window.rank; ++other)
      is_alone = is_alone && (other == w || map.axis[other] != axis || window[other] == Sizes::one);
    if (is_alone) all.push({writes ? axis : w, {axis, w, w}, map.start[axis]});
  }
  // Along the indexed axis, each share serves the indices that fall in it.
  const int indexed = node.axis();
  if (node.kind == Kind::gather) all.push({Course::summed, {indexed, none}});
  if (node.kind == Kind::scatter) all.push({indexed, {indexed, none, none}});
  return all;
}

/// How each axis passes through a node. A reshape has no courses, since it may merge axes.
constexpr Vector<Course> courses(const Graph& graph, const Node& node) {
  Vector<Course> all;
  const int rank = node.shape.rank;
  if (node.kind == Kind::routine && node.op->is_separable) {
    for (int axis = 0; axis < rank; ++axis) all.push({axis, {axis, none}});
  } else if (node.kind == Kind::uninitialized ||
             is_in(node.kind, Family::generator | Family::pointwise | Family::mark)) {
    for (int axis = 0; axis < rank; ++axis) all.push({axis, {axis, axis, axis, axis}});
  } else if (node.kind == Kind::reduce) {
    for (int axis = 0, kept = 0; axis < graph[node.operands[0]].shape.rank; ++axis)
      all.push({!has_axis(node.axes(), axis) ? kept++ : is_sum(node) ? Course::summed : none, {axis}});
  } else if (node.kind == Kind::dot) {
    all.push({rank - 2, {rank - 2, none}});
    all.push({rank - 1, {none, rank - 1}});
    all.push({Course::summed, {rank - 1, rank - 2}});
    for (int axis = 0; axis < rank - 2; ++axis) all.push({axis, {axis, axis}});
  } else if (has_map(node)) {
    return window_courses(graph, node);
  }
  return all;
}

}  // namespace weft::detail
