// Follows the axes of a product's result through the nodes around that product.
#pragma once

#include "weft/transform/courses.hpp"

namespace weft::detail {

/// For each axis of a product's result, the axis of a node that runs along it, or `none`. The last two of the
/// product's axes are its rows and its columns. The two extents may differ by a constant factor, as where a reshape has
/// split the rows into groups.
using BlockAxes = PerAxis<int>;

constexpr bool has_rows(const BlockAxes& axes) { return axes[axes.rank - 2] != none; }
constexpr bool has_columns(const BlockAxes& axes) { return axes[axes.rank - 1] != none; }

/// The product's own.
constexpr BlockAxes axes_of_product(const Extents& shape) {
  BlockAxes axes;
  for (int axis = 0; axis < shape.rank; ++axis) axes.push_back(shape[axis] == Sizes::one ? none : axis);
  return axes;
}

/// A size as `factor * rest`.
struct Multiple {
  Index factor;
  Size rest;
};
constexpr Multiple as_multiple(const Sizes& sizes, Size size) {
  const SizeExpr& expr = sizes[size];
  if (expr.kind == SizeKind::constant) return {expr.value, Sizes::one};
  if (expr.kind == SizeKind::multiply && sizes.is_constant(expr.right)) return {sizes[expr.right].value, expr.left};
  return {1, size};
}

/// Carries these axes between a node and its operands.
class AxisTracker {
 public:
  /// The axes of a node's result and of its operands. They are sound if a block of each makes a block of the result, or
  /// a term of it.
  struct Passage {
    bool is_sound = true;
    bool is_summed = false;  // over some axis other than the columns
    BlockAxes result{};
    BlockAxes operands[max_operands]{};
  };

  /// `sizes` must include those of the graph.
  constexpr AxisTracker(const Graph& graph, Sizes& sizes) : graph_(graph), sizes_(sizes) {}

  /// Whether a node only moves elements, or computes each from those in its place.
  static constexpr bool is_in_step(const Node& node) {
    return is_pointwise(node.kind) || node.kind == Kind::view || node.kind == Kind::reshape;
  }

  [[nodiscard]] constexpr Passage from_result(const Node& node, const BlockAxes& axes) const {
    return pass(node, none, axes);
  }
  [[nodiscard]] constexpr Passage from_operand(const Node& node, int operand, const BlockAxes& axes) const {
    return pass(node, operand, axes);
  }

 private:
  [[nodiscard]] constexpr Passage pass(const Node& node, int operand, const BlockAxes& axes) const {
    if (is_pointwise(node.kind)) return {true, false, axes, {axes, axes, axes, axes}};
    const Vector<Course> all = whole_courses(node);
    Passage passage;
    for (int along = 0; along < axes.rank; ++along) {
      Course taken;
      bool is_found = axes[along] == none;
      for (int i = 0; !is_found && i < all.size(); ++i) {
        taken = all[i];
        is_found = (operand == none ? taken.result : taken.operands[operand]) == axes[along];
      }
      const bool goes = axes[along] != none && taken.result < 0 && along < axes.rank - 1;
      if (!is_found || (goes && taken.result != Course::summed)) return {false};
      passage.is_summed = passage.is_summed || goes;
      passage.result.push_back(taken.result < 0 ? none : taken.result);
      for (int i = 0; i < node.arity(); ++i) passage.operands[i].push_back(taken.operands[i]);
    }
    return passage;
  }

  /// Those that take all of an operand's axis, or none of it.
  [[nodiscard]] constexpr Vector<Course> whole_courses(const Node& node) const {
    if (node.kind != Kind::view && node.kind != Kind::reshape) return courses(graph_, node);
    const Extents& from = graph_[node.operands[0]].shape;
    if (node.kind == Kind::reshape) return reshape_courses(from, node.shape);
    Vector<Course> whole;
    for (const Course& course : courses(graph_, node))
      if (const int axis = course.operands[0];
          axis == none || (course.start == Sizes::zero && from[axis] == node.shape[course.result]))
        whole.push(course);
    return whole;
  }

  /// Two axes run along each other if as many elements lie before both, and their extents have a fixed ratio.
  [[nodiscard]] constexpr Vector<Course> reshape_courses(const Extents& from, const Extents& to) const {
    Vector<Course> all;
    Size before = Sizes::one;
    for (int a = 0; a < from.rank; before = sizes_.multiply(before, from[a++])) {
      Size ahead = Sizes::one;
      for (int b = 0; b < to.rank && from[a] != Sizes::one; ahead = sizes_.multiply(ahead, to[b++])) {
        if (ahead != before || to[b] == Sizes::one) continue;
        const Multiple old = as_multiple(sizes_, from[a]);
        const Multiple now = as_multiple(sizes_, to[b]);
        if (old.rest == now.rest && old.factor > 0 && now.factor > 0) all.push({b, {a, none, none, none}});
        break;
      }
    }
    return all;
  }

  const Graph& graph_;
  Sizes& sizes_;
};

}  // namespace weft::detail
