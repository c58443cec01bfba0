// Looks through the views, the casts and the scales behind an operand of a product, for what kernels can read in place.
#pragma once

#include <cstdint>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/products/call.hpp"

namespace weft::detail {

/// The lines and the depth of an operand, each as a few axes, and where these lead in the arrays behind it. A reshape
/// that merges axes, as strips into columns, splits the axis that walks them.
class CodedReading {
 public:
  /// An array, as a view would read it.
  struct Part {
    int node = none;
    Extents seen_as{};  // a shape with as many elements
    IndexMap map{};
  };

  ProductForm::Operand form{};
  Part codes, scales;
  Extents shape;  // the batch axes, and then those of `form.layout`

  /// Of operand number `side`, which is node `id`. It only adds sizes to the graph.
  constexpr CodedReading(Graph& graph, int id, int side)
      : graph_(graph), sizes_(graph.sizes), batch_(graph[id].shape.rank - 2) {
    const Node& node = graph[id];
    if (batch_ + 5 > max_rank || (node.dtype != DType::f32 && node.dtype != DType::f64)) return;
    codes = {id, node.shape, IndexMap::into(node.shape.rank)};
    for (int axis = 0; axis < node.shape.rank; ++axis) {
      const int own = axis < batch_ || side == 0 ? axis : 2 * batch_ + 1 - axis;
      codes.map.walk(own);
      shape.push_back(node.shape[own]);
    }
    if (!read_codes() || !settle_axes()) form = {};
  }

  [[nodiscard]] constexpr bool is_coded() const { return form.layout != OperandLayout::matrix; }

 private:
  static constexpr bool is_narrow(DType type) { return is_storage_only(type) || type == DType::i8; }

  [[nodiscard]] constexpr bool is_op(int id, std::uint64_t op) const {
    return graph_[id].kind == Kind::elementwise && graph_[id].op_id == op;
  }
  [[nodiscard]] constexpr bool is_number(int id, Index value) const {
    return graph_[id].kind == Kind::constant && from_bits<Index>(graph_[id].value()) == value;
  }
  /// Whether a node is a cast of as many narrow numbers as it has elements.
  [[nodiscard]] constexpr bool is_widened(int id) const {
    for (; graph_[id].kind == Kind::view || graph_[id].kind == Kind::reshape; id = graph_[id].operands[0])
      if (graph_[id].kind == Kind::view && has_repeats(graph_.map_of(graph_[id]), graph_[id].shape)) return false;
    return graph_[id].kind == Kind::cast;
  }

  constexpr bool read_codes() {
    if (!descend(codes)) return false;
    const DType type = graph_[codes.node].dtype;
    if (is_op(codes.node, op_id<prim::Multiply>) && type == DType::f32 && !read_scales()) return false;
    form.layout = OperandLayout::blocks;
    if (graph_[codes.node].kind == Kind::cast && type == DType::f32) {
      const int from = graph_[codes.node].operands[0];
      if (is_op(from, op_id<prim::RightShift>)) return read_nibbles(from);
      codes.node = from;
      form.type = graph_[from].dtype;
      return is_narrow(form.type) && descend(codes);
    }
    form.type = type;
    return !form.is_scaled && line_axes_ == 2 && is_in(graph_[codes.node].kind, Family::storage | Family::state);
  }

  constexpr bool read_scales() {
    const Node product = graph_[codes.node];
    const int which = is_widened(product.operands[0]) ? 0 : 1;
    if (!is_widened(product.operands[which]) || codes.seen_as != product.shape) return false;
    scales = {product.operands[1 - which], codes.seen_as, codes.map};
    codes.node = product.operands[which];
    form.is_scaled = true;
    if (!descend(codes) || !descend(scales)) return false;
    if (const Node& node = graph_[scales.node];
        node.kind == Kind::cast && is_storage_only(graph_[node.operands[0]].dtype)) {
      scales.node = node.operands[0];
      return descend(scales);
    }
    return true;
  }

  /// Matches `(words << 4 * i) >> 28`, where `i` is the position along the last axis.
  constexpr bool read_nibbles(int id) {
    const int up = graph_[id].operands[0];
    const int last = shape.rank - 1;
    const int axis = codes.map.axis[last];
    if (graph_[id].dtype != DType::i32 || !is_number(graph_[id].operands[1], 28) ||
        !is_op(up, op_id<prim::LeftShift>) || depth_axes() < 2 || axis == none || codes.seen_as != graph_[id].shape ||
        sizes_.value_or(shape[last], 0) != nibbles_in_word || codes.seen_as[axis] != shape[last] ||
        codes.map.step[last] != Sizes::one)
      return false;
    const Node& counts = graph_[graph_[up].operands[1]];
    if (counts.kind != Kind::view || graph_.map_of(counts).axis[axis] != 0 ||
        graph_.map_of(counts).step[axis] != Sizes::one || graph_[counts.operands[0]].shape != Extents{shape[last]})
      return false;
    const Node& times = graph_[counts.operands[0]];
    if (!is_op(counts.operands[0], op_id<prim::Multiply>) || !is_number(times.operands[1], 4) ||
        graph_[times.operands[0]].kind != Kind::cast ||
        graph_[graph_[times.operands[0]].operands[0]].kind != Kind::iota)
      return false;
    codes.node = graph_[up].operands[0];
    if (!descend(codes) || shape.rank != last + 1 || walks(codes, last) || walks(scales, last)) return false;
    shape = leading_axes(shape, last);
    for_each_map([last](IndexMap& map) {
      map.axis = leading_axes(map.axis, last);
      map.step = leading_axes(map.step, last);
    });
    form.layout = OperandLayout::nibbles;
    form.type = DType::i32;
    return true;
  }

  /// Follows views and reshapes, as far as there is more than a dense array behind them.
  constexpr bool descend(Part& part) {
    for (;;) {
      const Node node = graph_[part.node];
      if (node.kind != Kind::view && node.kind != Kind::reshape) return true;
      const Node& from = graph_[node.operands[0]];
      if (part.seen_as != node.shape && !unmerge(part, node.shape)) return false;
      if (node.kind == Kind::view) {
        part.map = graph_.map_of(node).after(sizes_, part.map);
        part.seen_as = from.shape;
      } else if (from.kind == Kind::elementwise && !unmerge(part, from.shape)) {
        return false;
      }
      part.node = node.operands[0];
    }
  }

  /// Has a part index the same elements in another shape, if each run of axes is only split or only merged.
  constexpr bool unmerge(Part& part, const Extents& to) {
    const Extents from = part.seen_as;
    PerAxis<int> first;  // for each axis of `from`, the first and the last of `to` that it lies in
    PerAxis<int> last;
    Extents scale = from;
    first.rank = last.rank = from.rank;
    int own = to.rank - 1;
    Size covered = Sizes::one;  // of axis `own`
    for (int axis = from.rank - 1; axis >= 0; --axis) {
      while (own > 0 && to[own] == covered && from[axis] != Sizes::one) {
        --own;
        covered = Sizes::one;
      }
      if (own < 0) return false;
      first[axis] = last[axis] = own;
      scale[axis] = covered;
      Size merged = to[own];
      for (int outer = own - 1; covered == Sizes::one && outer >= 0 && merged != from[axis]; --outer)
        if (merged = sizes_.multiply(merged, to[outer]); merged == from[axis]) first[axis] = outer;
      own = first[axis];
      covered = own < last[axis] ? to[own] : sizes_.multiply(covered, from[axis]);
    }
    if (own < 0 || sizes_.product(leading_axes(to, own + 1)) != covered || to[own] != covered) return false;

    Extents start;
    start.rank = to.rank;
    for (int axis = 0; axis < from.rank; ++axis) {
      if (first[axis] < last[axis] && part.map.start[axis] != Sizes::zero) return false;
      start[last[axis]] = sizes_.add(start[last[axis]], sizes_.multiply(part.map.start[axis], scale[axis]));
    }
    for (int w = shape.rank - 1, walked = 0; w >= 0; --w) {
      if (shape[w] == Sizes::one) part.map.axis[w] = none;
      const int axis = part.map.axis[w];
      if (axis == none) continue;
      const bool is_merged = first[axis] < last[axis];
      // The positions of sliding windows add up, and would carry from one piece to the next.
      if (is_merged && has_axis(walked, axis)) return false;
      walked |= 1 << axis;
      if (is_merged && !split(w, part.map.step[w], from[axis], to, first[axis], last[axis])) return false;
      for (int piece = first[axis]; piece <= last[axis]; ++piece) {
        part.map.axis[w + piece - first[axis]] = piece;
        Size& step = part.map.step[w + piece - first[axis]];
        step = is_merged ? Sizes::one : sizes_.multiply(step, scale[axis]);
      }
    }
    part.map.start = start;
    part.seen_as = to;
    return true;
  }

  /// Makes several of axis `w`, which walks `whole` or its first part, with the extents of some axes of `to`.
  constexpr bool split(int w, Size step, Size whole, const Extents& to, int first, int last) {
    const bool is_outermost = w == batch_ || w == batch_ + line_axes_;
    if (w < batch_ || step != Sizes::one || shape.rank + last - first > max_rank ||
        (shape[w] != whole && (!is_outermost || form.is_scaled)))
      return false;
    if (w < batch_ + line_axes_) line_axes_ += last - first;
    shape[w] = to[last];
    for (int piece = last - 1; piece >= first; --piece) {
      for_each_map([&](IndexMap& map) { insert(map, w, map.axis[w], sizes_.multiply(map.step[w], shape[w])); });
      insert(shape, w, to[piece]);
    }
    return true;
  }

  /// Gives the lines and the depth two axes each, if the kernels can take them.
  constexpr bool settle_axes() {
    if (line_axes_ > 2 || depth_axes() > 2) return false;
    if (line_axes_ == 2 && sizes_.value_or(shape[batch_ + 1], 0) != strip_lines) return false;
    if (line_axes_ == 1) add_unit_axis(batch_);
    const bool is_blocked = shape.rank == batch_ + 4;
    if (!is_blocked) add_unit_axis(walks(scales, batch_ + 2) ? batch_ + 3 : batch_ + 2);
    for (int w = 0; w < batch_; ++w)
      if (walks(scales, w)) return false;
    return !walks(scales, batch_ + 3);
  }

  constexpr void add_unit_axis(int w) {
    for_each_map([w](IndexMap& map) { insert(map, w, none, Sizes::zero); });
    insert(shape, w, Sizes::one);
  }

  [[nodiscard]] constexpr int depth_axes() const { return shape.rank - batch_ - line_axes_; }
  [[nodiscard]] constexpr bool walks(const Part& part, int w) const {
    return part.node != none && graph_[part.node].kind != Kind::constant && part.map.axis[w] != none &&
           shape[w] != Sizes::one;
  }

  template <class F>
  constexpr void for_each_map(F f) {
    f(codes.map);
    if (form.is_scaled) f(scales.map);
  }
  static constexpr void insert(Extents& values, int at, int value) {
    values.push_back(value);
    for (int w = values.rank - 1; w > at; --w) values[w] = values[w - 1];
    values[at] = value;
  }
  static constexpr void insert(IndexMap& map, int at, int axis, Size step) {
    insert(map.axis, at, axis);
    insert(map.step, at, step);
  }

  const Graph& graph_;
  Sizes& sizes_;
  int batch_;
  int line_axes_ = 1;
};

}  // namespace weft::detail
