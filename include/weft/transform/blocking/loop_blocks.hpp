// Finds out whether a loop treats the rows of its state one by one, so that it can run on a block of them.
#pragma once

#include "weft/graph/size_order.hpp"
#include "weft/transform/courses.hpp"

namespace weft::detail {

/// The rows of a node are the positions along `axis` from `origin` on. Without an axis, all blocks need all of it.
struct BlockRows {
  int axis = none;
  Size origin = Sizes::zero;
  bool is_known = false;
};

/// Its `result` is `none` if the node has no such course.
constexpr Course course_along(const Graph& graph, const Node& node, int axis) {
  if (node.kind == Kind::iota && node.axis() == axis) return {};
  for (const Course& course : courses(graph, node))
    if (course.result == axis) return course;
  return {};
}

/// What a node's rows need of one operand.
constexpr BlockRows rows_needed(Sizes& sizes, const Node& node, const BlockRows& own, const Course& course,
                                int operand) {
  const int axis = course.operands[operand];
  if (own.axis == none || axis == none) return {};
  if (node.kind == Kind::update) return {axis, operand == 0 ? own.origin : Sizes::zero};
  return {axis, has_map(node) && operand == 0 ? sizes.add(own.origin, course.start) : own.origin};
}

/// Finds the axis along which each node of a loop splits into independent blocks, if all its state does.
class LoopBlocks {
 public:
  int opener, end = none, carries = 0;
  Size count = none;  // of rows
  Index across = 1;   // the likely elements of a row that one iteration takes
  Size width = none;  // an extent among those that is not constant

  /// `sizes` must include those of the graph.
  constexpr LoopBlocks(const Graph& graph, int loop, Sizes& sizes) : opener(loop), graph_(graph), sizes_(sizes) {
    end = graph.end_of(opener);
    while (graph[opener + 1 + carries].kind == Kind::carry) ++carries;
    rows_ = Vector<BlockRows>(end - opener);
    is_sound_ = graph[end].operands[1] == none && !is_conditional(graph[opener]);
    for (int id = end - 1; is_sound_ && id > opener; --id) visit(id);
    for (int carry = opener + 1; is_sound_ && carry <= opener + carries; ++carry)
      is_sound_ = has_rows(carry) && repays_copy(carry);
  }

  [[nodiscard]] constexpr bool is_sound() const { return is_sound_ && carries > 0; }
  [[nodiscard]] constexpr bool walks_columns() const { return walks_columns_; }
  constexpr const BlockRows& operator[](int id) const { return rows_[id - opener]; }

  /// Whether a carry's next value is an update of it, and not a new array.
  [[nodiscard]] constexpr bool is_updated(int carry) const { return graph_[next_of(carry)].kind == Kind::update; }
  /// Whether that update takes a column.
  [[nodiscard]] constexpr bool is_filled_by_columns(int carry) const {
    return is_updated(carry) && (*this)[carry].axis == 0 && takes_column(graph_, graph_[next_of(carry)]);
  }

  /// Whether a view or an update in a loop takes a column that moves with the iteration, in a loop over nearly all.
  static constexpr bool takes_column(const Graph& graph, const Node& node) {
    constexpr Index large = 1 << 16;
    if ((node.kind != Kind::view && node.kind != Kind::update) || node.region == none) return false;
    const Node& array = graph[node.operands[0]];
    const IndexMap& map = graph.map_of(node);
    const int last = array.shape.rank - 1;
    bool walks_rows = false;
    for (const int axis : map.axis) {
      if (axis == last) return false;
      walks_rows = walks_rows || axis == 0;
    }
    if (!walks_rows || graph[node.region].kind != Kind::loop || graph.sizes.is_steady(map.start[last], node.region) ||
        graph.likely_count(array) < large)
      return false;
    // Nothing says that a matrix is square, so any extent that only a run knows may stand for the last.
    for (int axis = 0; axis <= last; ++axis)
      if ((axis == last || !graph.sizes.is_constant(array.shape[axis])) &&
          SizeOrder(graph).at_most(array.shape[axis], graph[node.region].size(), -few_left_out))
        return true;
    return false;
  }

 private:
  static constexpr Index few_left_out = 8;

  /// A block of a carry is a copy. That costs little only if the loop, or what comes before it, goes over all of it.
  [[nodiscard]] constexpr bool repays_copy(int carry) const {
    if (!is_updated(carry)) return next_of(carry) != carry;
    int initial = graph_[carry].operands[0];
    while (graph_[initial].kind == Kind::update) initial = graph_[initial].operands[0];
    if (is_fill(graph_, graph_[initial]) || graph_[initial].kind == Kind::uninitialized) return true;
    const Extents& shape = graph_[carry].shape;
    for (int axis = 0; axis < shape.rank; ++axis)
      if ((axis != (*this)[carry].axis || walks_columns_) &&
          SizeOrder(graph_).at_most(shape[axis], graph_[opener].size(), -few_left_out))
        return true;
    return false;
  }

  [[nodiscard]] constexpr int next_of(int carry) const {
    int next = end - 1;
    while (graph_[next].operands[0] != carry) --next;
    return graph_[next].operands[1];
  }

  constexpr void require(int id, BlockRows wanted) {
    if (id < opener) return;
    BlockRows& rows = rows_[id - opener];
    is_sound_ = is_sound_ && (!rows.is_known || (rows.axis == wanted.axis && rows.origin == wanted.origin));
    rows = {wanted.axis, wanted.origin, true};
  }

  constexpr void require_count(Size extent) {
    is_sound_ = is_sound_ && (count == none || count == extent) && !sizes_[extent].late;
    count = extent;
  }

  /// A stack that `scan` fills has its iterations first. The rows that an update leaves out must stay as they are.
  constexpr void visit_next(const Node& next) {
    const Node& value = graph_[next.operands[1]];
    BlockRows rows{.axis = 0};
    if (value.kind == Kind::update && value.region == opener) {
      const IndexMap& map = graph_.map_of(value);
      int base = next.operands[1];
      while (graph_[base].kind == Kind::update) base = graph_[base].operands[0];
      is_sound_ = base == next.operands[0] && map.axis.rank > 0 && map.axis[0] != none;
      if (is_sound_) rows = {map.axis[0], map.start[map.axis[0]]};
    } else {
      is_sound_ = next.shape.rank > 0 && value.region == opener;
      if (is_sound_) require_count(next.shape[0]);
    }
    require(next.operands[0], rows);
    require(next.operands[1], rows);
  }

  constexpr void visit(int id) {
    const Node& node = graph_[id];
    if (node.kind == Kind::next) return visit_next(node);
    if (node.kind == Kind::check || node.kind == Kind::carry) return;
    const BlockRows rows = (*this)[id];
    if (rows.axis == none) {
      // Every block repeats it.
      is_sound_ = is_fusible(node.kind) && (node.kind == Kind::view || node.shape.rank < 2);
      for (int i = 0; i < node.arity(); ++i) require(node.operands[i], {});
      return;
    }
    const Course course = course_along(graph_, node, rows.axis);
    is_sound_ = course.result == rows.axis && node.kind != Kind::scatter && node.kind != Kind::routine &&
                node.kind != Kind::dot;
    if (is_sound_ && node.kind == Kind::update) {
      is_sound_ = course.start == rows.origin;
      require_count(graph_[node.operands[1]].shape[course.operands[1]]);
    }
    for (int i = 0; is_sound_ && i < node.arity(); ++i)
      require(node.operands[i], rows_needed(sizes_, node, rows, course, i));
    if (walks_columns_ || !is_sound_ || course.operands[0] != 0 || !takes_column(graph_, node)) return;
    walks_columns_ = true;
    const Extents& array = graph_[node.operands[0]].shape;
    for (int axis = 1; axis < array.rank - 1; ++axis) {
      if (!sizes_.is_constant(array[axis])) width = array[axis];
      if (across < 1024) across *= sizes_.value_or(array[axis], 1) < 1024 ? sizes_.value_or(array[axis], 1) : 1024;
    }
  }

  /// Whether a carry has rows, and they lie within it before any check of the loop has run.
  [[nodiscard]] constexpr bool has_rows(int carry) const {
    const BlockRows& rows = (*this)[carry];
    if (rows.axis == none || count == none || !sizes_.is_constant(rows.origin) || sizes_.is_late(graph_[carry].shape))
      return false;
    const SizeExpr& clamped = sizes_[count];
    const Size length = clamped.kind == SizeKind::maximum && clamped.right == Sizes::zero ? clamped.left : count;
    const Index origin = sizes_[rows.origin].value;
    return origin >= 0 && SizeOrder(graph_).at_most(length, graph_[carry].shape[rows.axis], origin);
  }

  const Graph& graph_;
  Sizes& sizes_;
  Vector<BlockRows> rows_;
  bool is_sound_ = false, walks_columns_ = false;
};

}  // namespace weft::detail
