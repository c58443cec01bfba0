// How an axis passes through each primitive, and so which spreads of a value over devices need no exchange.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "weft/graph/build/combining.hpp"

namespace weft::detail {

/// A cut deals runs of `stride` positions along `axis` to the devices in turn. A `Layout` gives each device one run.
/// With several, a cut survives a reshape that merges its axis into an earlier one, as a convolution does.
struct Split {
  enum State : std::uint8_t {
    whole,    // each device has the value
    cut,      // each has some of its elements
    partial,  // each has a term, and the value is their sum
  };

  State state = whole;
  int axis = none;
  Index stride = 0;

  friend constexpr bool operator==(const Split&, const Split&) = default;
};

/// A way to compute a node: each device applies it to its share of the operands.
struct Strategy {
  Split result{};
  Split operands[max_operands]{};
};

constexpr bool is_sum(const Node& node) { return node.op_id == op_id<prim::Add>; }

/// One loop of a primitive, whose iterations are independent, so that devices can share them: the axis that it runs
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
  const bool writes = node.kind == Kind::update || node.kind == Kind::scatter;
  const Extents& window = writes ? graph[node.operands[1]].shape : node.shape;
  Vector<Course> all;
  for (int w = 0; w < window.rank; ++w) {
    const int axis = map.step[w] == Sizes::zero ? none : map.axis[w];
    if (axis == none) {
      if (!writes) all.push({w, {none, w}});
      if (writes && is_sum(node)) all.push({Course::summed, {Course::summed, w, w}});
      continue;
    }
    // Where windows slide or skip, a device would need its neighbours' elements.
    bool is_alone = map.step[w] == Sizes::one;
    for (int other = 0; other < window.rank; ++other)
      is_alone = is_alone && (other == w || map.axis[other] != axis || window[other] == Sizes::one);
    if (is_alone) all.push({writes ? axis : w, {axis, w, w}, map.start[axis]});
  }
  // Along the indexed axis, each device serves the indices that fall in its share.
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

class SplitRules {
 public:
  /// Where `follow` is told of the result, and not of an operand.
  static constexpr int the_result = -1;

  constexpr SplitRules(const Graph& graph, Index devices) : graph_(graph), devices_(devices) {}

  /// Whether every device gets the same number of runs, and at least one.
  [[nodiscard]] constexpr bool fits(const Extents& shape, const Split& split) const {
    if (split.state != Split::cut) return true;
    const Index extent = graph_.sizes.value_or(shape[split.axis], 0);
    return extent > 0 && extent % (split.stride * devices_) == 0;
  }

  /// The strategy in which operand `which` has the cut `split`, if there is one.
  [[nodiscard]] constexpr std::optional<Strategy> follow(const Node& node, int which, const Split& split) const {
    if (node.kind == Kind::reshape) return follow_reshape(node, which, split);
    for (const Course& course : courses(graph_, node)) {
      if ((which == the_result ? course.result : course.operands[which]) != split.axis) continue;
      const auto along = [&](int axis) {
        return axis == none             ? Split{}
               : axis == Course::summed ? Split{Split::partial}
                                        : Split{Split::cut, axis, split.stride};
      };
      Strategy strategy{along(course.result)};
      bool is_even = fits(node.shape, strategy.result) && graph_.sizes.is_constant(course.start) &&
                     graph_.sizes[course.start].value % (split.stride * devices_) == 0;
      for (int i = 0; i < node.arity(); ++i)
        is_even = is_even && fits(shape_of(node, i), strategy.operands[i] = along(course.operands[i]));
      if (is_even) return strategy;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] constexpr const Extents& shape_of(const Node& node, int which) const {
    return which == the_result ? node.shape : graph_[node.operands[which]].shape;
  }

  /// A reshape keeps each element's row-major position, and so the length of a run, counted in elements.
  [[nodiscard]] constexpr std::optional<Strategy> follow_reshape(const Node& node, int which,
                                                                 const Split& split) const {
    const Dims from = graph_.sizes.known(shape_of(node, which));
    const Extents& other = shape_of(node, which == the_result ? 0 : the_result);
    Index run = split.stride;
    for (int axis = split.axis + 1; axis < from.rank; ++axis) run *= std::max<Index>(from[axis], 0);
    for (int axis = other.rank - 1; axis >= 0 && run > 0; --axis) {
      if (const Split found{Split::cut, axis, run}; fits(other, found))
        return which == the_result ? Strategy{split, {found}} : Strategy{found, {split}};
      const Index extent = graph_.sizes.value_or(other[axis], 0);
      run = extent > 0 && run % extent == 0 ? run / extent : 0;
    }
    return std::nullopt;
  }

  const Graph& graph_;
  Index devices_;
};

}  // namespace weft::detail
