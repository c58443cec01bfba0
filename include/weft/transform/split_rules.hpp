// Which spreads of a value over devices need no exchange.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "weft/graph/build/combining.hpp"
#include "weft/transform/courses.hpp"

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
