// Runs a loop that walks along the last axis of its arrays on one block of rows after another.
//
// Each iteration of such a loop, as of a recursive filter or a tridiagonal solve, takes one element from every row.
// Over all the rows, each cache line is long gone when its next element is wanted. Over a few, it is still there.
#pragma once

#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/build/shaping.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/graph/size_order.hpp"
#include "weft/transform/courses.hpp"

namespace weft::detail {

/// Finds the axis along which each node of a loop splits into independent blocks, if all its state does.
class LoopBlocks {
 public:
  /// The rows of a node are the positions along `axis` from `origin` on. Without an axis, all blocks need all of it.
  struct Rows {
    int axis = none;
    Size origin = Sizes::zero;
    bool is_known = false;
  };

  int opener, end = none, carries = 0;
  Size count = none;  // of rows
  Index across = 1;   // the likely elements of a row that one iteration takes
  Size width = none;  // an extent among those that is not constant

  /// `sizes` must include those of the graph.
  constexpr LoopBlocks(const Graph& graph, int loop, Sizes& sizes) : opener(loop), graph_(graph), sizes_(sizes) {
    end = graph.end_of(opener);
    while (graph[opener + 1 + carries].kind == Kind::carry) ++carries;
    rows_ = Vector<Rows>(end - opener);
    is_sound_ = graph[end].operands[1] == none;
    for (int id = end - 1; is_sound_ && id > opener; --id) visit(id);
    for (int carry = opener + 1; is_sound_ && carry <= opener + carries; ++carry) is_sound_ = has_rows(carry);
  }

  [[nodiscard]] constexpr bool pay() const { return is_sound_ && walks_columns_; }
  constexpr const Rows& operator[](int id) const { return rows_[id - opener]; }

  /// The axis of each operand of a node in the loop.
  [[nodiscard]] constexpr Course course_of(int id) const {
    for (const Course& course : courses(graph_, graph_[id]))
      if (course.result == (*this)[id].axis) return course;
    return {};
  }

  /// Where the rows begin in an operand of a node in the loop.
  [[nodiscard]] constexpr Size origin_of(int id, const Course& course, int operand) const {
    const Node& node = graph_[id];
    const Size own = (*this)[id].origin;
    if (node.kind == Kind::update) return operand == 0 ? own : Sizes::zero;
    return has_map(node) && operand == 0 ? sizes_.add(own, course.start) : own;
  }

  /// Whether a view or an update in a loop takes a column that moves with the iteration, in a loop over nearly all.
  static constexpr bool takes_column(const Graph& graph, const Node& node) {
    constexpr Index few_left_out = 8;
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
    return walks_rows && graph[node.region].kind == Kind::loop &&
           !graph.sizes.is_steady(map.start[last], node.region) && graph.likely_count(array) >= large &&
           SizeOrder(graph).at_most(array.shape[last], graph[node.region].size(), -few_left_out);
  }

 private:
  constexpr void require(int id, Rows wanted) {
    if (id < opener) return;
    Rows& rows = rows_[id - opener];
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
    Rows rows{.axis = 0};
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
    const Rows rows = (*this)[id];
    if (rows.axis == none) {
      // Every block repeats it.
      is_sound_ = is_fusible(node.kind) && (node.kind == Kind::view || node.shape.rank < 2);
      for (int i = 0; i < node.arity(); ++i) require(node.operands[i], {});
      return;
    }
    const Course course = course_of(id);
    is_sound_ = course.result == rows.axis && node.kind != Kind::scatter && node.kind != Kind::routine &&
                node.kind != Kind::dot && (node.kind != Kind::iota || node.axis() != rows.axis);
    if (is_sound_ && node.kind == Kind::update) {
      is_sound_ = course.start == rows.origin;
      require_count(graph_[node.operands[1]].shape[course.operands[1]]);
    }
    for (int i = 0; is_sound_ && i < node.arity(); ++i)
      require(node.operands[i],
              course.operands[i] == none ? Rows{} : Rows{course.operands[i], origin_of(id, course, i)});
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
    const Rows& rows = (*this)[carry];
    if (rows.axis == none || count == none || !sizes_.is_constant(rows.origin) || sizes_.is_late(graph_[carry].shape))
      return false;
    const SizeExpr& clamped = sizes_[count];
    const Size length = clamped.kind == SizeKind::maximum && clamped.right == Sizes::zero ? clamped.left : count;
    const Index origin = sizes_[rows.origin].value;
    return origin >= 0 && SizeOrder(graph_).at_most(length, graph_[carry].shape[rows.axis], origin);
  }

  const Graph& graph_;
  Sizes& sizes_;
  Vector<Rows> rows_;
  bool is_sound_ = false, walks_columns_ = false;
};

class LoopBlocker {
 public:
  constexpr LoopBlocker(const Graph& source, const LoopBlocks& blocks, Builder& builder, Rewriter& rewriter)
      : source_(source), blocks_(blocks), builder_(builder), rewriter_(rewriter), sizes_(builder.graph.sizes) {}

  /// Returns the final value of each carry. All blocks have one extent, so the last may overlap the one before it. Each
  /// starts from the initial state, and so writes the same values there.
  constexpr Vector<Value> run() {
    Vector<Value> wholes;
    for (int i = 0; i < blocks_.carries; ++i) wholes.push(blank_for(blocks_.opener + 1 + i));
    const auto [rows, count] = division();
    LoopBuilder outer(builder_, count);
    for (Value& whole : wholes) whole = outer.carry(whole);
    extent_ = sizes_.minimum(rows, blocks_.count);
    first_ = sizes_.minimum(sizes_.multiply(outer.iteration(), rows), sizes_.subtract(blocks_.count, extent_));
    const int end = copy_loop();
    Vector<Value> written;
    for (int i = 0; i < blocks_.carries; ++i) {
      const int carry = blocks_.opener + 1 + i;
      const Value block = final_state(end, rewriter_.value(carry));
      written.push(update(wholes[i], rows_in(block.rank(), blocks_[carry].axis, blocks_[carry].origin), block));
    }
    for (int i = 0; i < blocks_.carries; ++i) outer.next(wholes[i], written[i]);
    outer.close();
    for (Value& whole : wholes) whole = outer.result(whole);
    return wholes;
  }

 private:
  /// The cache lines that an iteration takes from each array: enough to repay a kernel's call, and few enough for L1.
  static constexpr Index lines = 64;

  /// The rows in a block, and the blocks. Even without rows there is one, for the checks in the loop.
  constexpr std::pair<Size, Size> division() {
    const auto of = [&](Index rows) {
      const Size blocks = sizes_.divide(sizes_.add(blocks_.count, sizes_.constant(rows - 1)), rows);
      return std::pair{sizes_.constant(rows), sizes_.maximum(blocks, Sizes::one)};
    };
    const Index most = blocks_.across > 0 && blocks_.across < lines ? lines / blocks_.across : 1;
    if (blocks_.width == none) return of(most);
    const auto narrow = of((most + 3) / 4);
    const auto wide = of(1);
    const Size is_narrow = sizes_.less(blocks_.width, sizes_.constant(lines / 2));
    return {sizes_.choose(is_narrow, narrow.first, wide.first), sizes_.choose(is_narrow, narrow.second, wide.second)};
  }

  constexpr Value blank_for(int carry) {
    const Node& node = source_[carry];
    if (node.shape[blocks_[carry].axis] == blocks_.count) return builder_.uninitialized(node.dtype, node.shape);
    return rewriter_.value(node.operands[0]);
  }

  constexpr IndexMap rows_in(int rank, int axis, Size origin) {
    return offset_along(rank, axis, sizes_.add(origin, first_));
  }

  constexpr Value block_of(int outer, int axis, Size origin) {
    const Node& node = source_[outer];
    const Extents shape = with_extent(node.shape, axis, extent_);
    if (node.kind == Kind::uninitialized) return builder_.uninitialized(node.dtype, shape);
    return view(rewriter_.value(outer), rows_in(shape.rank, axis, origin), shape);
  }

  /// Returns the end of the copy.
  constexpr int copy_loop() {
    const int outside = builder_.region;
    Vector<Value> initials;
    for (int carry = blocks_.opener + 1; initials.size() < blocks_.carries; ++carry)
      initials.push(block_of(source_[carry].operands[0], blocks_[carry].axis, blocks_[carry].origin));
    rewriter_.bind(blocks_.opener, rewriter_.copy(blocks_.opener));
    rewriter_.walk(blocks_.opener + 1, blocks_.end, [&](int id) {
      const Node& node = source_[id];
      if (node.kind == Kind::carry) return builder_.add(over(Kind::carry, initials[id - blocks_.opener - 1]));
      if (node.kind == Kind::next)
        return builder_.add(over(Kind::next, rewriter_.value(node.operands[0]), rewriter_[node.operands[1]]));
      return blocks_[id].axis == none ? rewriter_.copy(id) : narrowed(id);
    });
    builder_.region = outside;
    return rewriter_.copy(blocks_.end).id;
  }

  constexpr Value narrowed(int id) {
    const Course course = blocks_.course_of(id);
    const Node& old = source_[id];
    Node node = rewriter_.translate(id);
    node.shape[course.result] = extent_;
    if (has_map(node) && course.operands[0] != none)
      builder_.graph.maps[node.map()].start[course.operands[0]] = Sizes::zero;
    for (int i = 0; i < old.arity(); ++i)
      if (old.operands[i] < blocks_.opener && course.operands[i] != none)
        node.operands[i] = block_of(old.operands[i], course.operands[i], blocks_.origin_of(id, course, i)).id;
    return builder_.add(node);
  }

  const Graph& source_;
  const LoopBlocks& blocks_;
  Builder& builder_;
  Rewriter& rewriter_;
  Sizes& sizes_;
  Size first_ = none, extent_ = none;  // of the block's rows
};

constexpr bool has_loop_over_columns(const Graph& graph) {
  for (const Node& node : graph.nodes)
    if (node.region != none && LoopBlocks::takes_column(graph, node)) return true;
  return false;
}

/// The result needs simplifying.
constexpr Graph block_loops(const Graph& graph, int /*most_nodes*/) {
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  rewriter.replace_regions([&](int opener) {
    if (graph[opener].kind != Kind::loop) return none;
    const LoopBlocks blocks(graph, opener, builder.graph.sizes);
    if (!blocks.pay()) return none;
    rewriter.bind_results(opener, blocks.end, LoopBlocker(graph, blocks, builder, rewriter).run());
    return blocks.end;
  });
  return std::move(builder.graph);
}

}  // namespace weft::detail
