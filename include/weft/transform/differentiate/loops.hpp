// What differentiation needs to know of a loop: how its body treats each carry.
#pragma once

#include "weft/graph/builder.hpp"
#include "weft/transform/differentiate/tapes.hpp"
#include "weft/transform/differentiate/versions.hpp"
#include "weft/transform/join_reads.hpp"
#include "weft/transform/loop_sizes.hpp"

namespace weft::detail {

class LoopState {
 public:
  constexpr LoopState(Graph& graph, int opener, int end)
      : graph_(graph), opener_(opener), uses_(end - opener), next_(end - opener) {
    for (int id = opener + 1; id < end; ++id) {
      const Node& node = graph[id];
      if (node.kind == Kind::carry && node.region == opener) carries_.push(id);
      const bool is_next = node.kind == Kind::next && node.region == opener;
      if (is_next) next_[node.operands[0] - opener] = node.operands[1];
      for (int i = is_next ? 1 : 0; i < max_operands && node.operands[i] != none; ++i)
        if (node.operands[i] > opener) ++uses_[node.operands[i] - opener];
    }
  }

  [[nodiscard]] constexpr const Vector<int>& carries() const { return carries_; }
  [[nodiscard]] constexpr int next_value(int carry) const { return next_[carry - opener_]; }

  /// Whether the body can tell the carry from its initial value. It cannot if it never changes it, or only writes it.
  [[nodiscard]] constexpr bool reads_changes(int carry) const {
    int id = next_value(carry);
    if (id == carry) return false;
    while (is_used_once(id) && (is_partial_write(graph_[id]) || graph_[id].kind == Kind::guard))
      id = graph_[id].operands[0];
    return id != carry || !is_used_once(carry) || graph_[carry].shape.rank == 0;
  }

  /// Whether each iteration writes a row of its own into the carry and does nothing else with it, as `scan` does.
  [[nodiscard]] constexpr bool collects_rows(int carry) const {
    const Node& write = graph_[next_value(carry)];
    if (reads_changes(carry) || write.kind != Kind::update || write.operands[0] != carry) return false;
    const IndexMap& map = graph_.map_of(write);
    int walked = 0;
    for (int w = 0; w < map.axis.rank; ++w)
      if (map.axis[w] != none && graph_[write.operands[1]].shape[w] != Sizes::one) walked |= 1 << map.axis[w];
    for (int axis = 0; axis < map.start.rank; ++axis)
      if (!has_axis(walked, axis) && never_repeats(map.start[axis])) return true;
    return false;
  }

  /// If the body only updates a large carry and reads a few small parts of it: those reads, which cost less to keep
  /// than the carry does. Otherwise nothing.
  [[nodiscard]] constexpr Vector<int> small_reads(int carry) const {
    Vector<int> reads;
    Vector<bool> is_state(uses_.size());
    is_state[carry - opener_] = true;
    Index count = 0;
    for (int id = carry + 1; id < opener_ + uses_.size(); ++id) {
      const Node& node = graph_[id];
      for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i) {
        if (node.operands[i] < opener_ || !is_state[node.operands[i] - opener_]) continue;
        if (node.kind == Kind::next && node.operands[0] == carry) continue;
        if (i > 0 || node.region != opener_) return {};
        if (is_partial_write(node) || node.kind == Kind::guard) {
          is_state[id - opener_] = true;
          continue;
        }
        if ((node.kind != Kind::view && node.kind != Kind::gather) || node.shape.rank == max_rank) return {};
        const Node row{.shape = row_of_tape(id)};
        for (const Size extent : row.shape)
          if (extent == none) return {};
        reads.push(id);
        count += graph_.likely_count(row) / 4 + 1;
      }
    }
    if (count > graph_.likely_count(graph_[carry]) / 16) return {};
    return reads;
  }

  /// A node's shape with room for it on every iteration. An extent is `none` where there is no such bound.
  [[nodiscard]] constexpr Extents row_of_tape(int id) const {
    const Node& read = graph_[id];
    Extents shape = read.shape;
    for (int w = 0; w < shape.rank; ++w) {
      shape[w] = room_for(shape[w]);
      const int axis = graph_.map_of(read).axis[w];
      if (shape[w] == none && axis != none && graph_.sizes.value_or(graph_.map_of(read).step[w], 0) != 0)
        shape[w] = room_for(graph_[read.operands[0]].shape[axis]);
    }
    return shape;
  }

  /// If the body changes little of a carry, whatever it reads: boxes around its writes, last first. Otherwise nothing.
  [[nodiscard]] constexpr Vector<Overwritten> small_writes(int carry) const {
    Vector<Overwritten> boxes;
    Index count = 0;
    int last = none;
    for (int id = next_value(carry); id != carry;) {
      Vector<int> writes;
      const int older = older_version(graph_, id, writes);
      if (older < carry) return {};
      const int stage = graph_[id].kind == Kind::result ? graph_[graph_[id].operands[1]].region : id;
      if (last == none && (!is_used_once(id) || graph_[stage].kind == Kind::loop)) last = id;
      for (const int write : writes) {
        Overwritten box{.carry = carry, .stage = stage, .version = older};
        count += surround(write, box);
        boxes.push(box);
      }
      id = older;
    }
    for (Overwritten& box : boxes) box.last = last == none ? carry : last;
    const Index whole = graph_.likely_count(graph_[carry]);
    if (count > whole / 4 || whole < 16) return {};
    return boxes;
  }

 private:
  /// Gives a box one shape for all iterations, and a start that is known before its stage. It lies within the array
  /// even if the write does not happen. Returns its likely count of elements.
  constexpr Index surround(int write, Overwritten& box) const {
    Sizes& sizes = graph_.sizes;
    const Node& node = graph_[write];
    const IndexMap& map = graph_.map_of(node);
    const Extents& array = graph_[box.carry].shape;
    Node likely;
    for (int axis = 0; axis < array.rank; ++axis) {
      Size start = has_indices(node) && node.axis() == axis ? none : LoopSizes(graph_).simplified(map.start[axis]);
      Size length = Sizes::one;
      for (int w = 0; w < map.axis.rank; ++w)
        if (map.axis[w] == axis) extend(start, length, graph_[node.operands[1]].shape[w], map.step[w]);
      if (start != none && !sizes.is_steady(start, box.stage)) cover_iterations(start, length, box.stage);
      likely.shape.push_back(start == none ? array[axis] : length);
      if (start == none || write != box.stage || walker_of(map, axis) != none)
        length = sizes.minimum(likely.shape[axis], array[axis]);
      box.shape.push_back(length);
      box.start.push_back(length == array[axis]
                              ? Sizes::zero
                              : sizes.maximum(sizes.minimum(start, sizes.subtract(array[axis], length)), Sizes::zero));
    }
    return graph_.likely_count(likely);
  }

  /// Widens a run to hold `count` copies of it, `step` apart. `start` becomes `none` if no steady length will do.
  constexpr void extend(Size& start, Size& length, Size count, Size step) const {
    Sizes& sizes = graph_.sizes;
    const Size room = room_for(count);
    if (start == none || room == none || !sizes.is_constant(step)) {
      start = none;
      return;
    }
    const Size span = sizes.multiply(sizes.maximum(sizes.subtract(room, Sizes::one), Sizes::zero), step);
    if (sizes[step].value < 0) start = sizes.add(start, span);
    length = sizes[step].value < 0 ? sizes.subtract(length, span) : sizes.add(length, span);
  }

  /// Likewise for a start that moves evenly with the loops within a stage.
  constexpr void cover_iterations(Size& start, Size& length, int stage) const {
    Sizes& sizes = graph_.sizes;
    SizeOrder::Sum sum;
    SizeOrder(graph_).add(sum, start, 1);
    start = sum.count == none ? none : sizes.constant(sum.constant);
    for (int i = 0; i < sum.count && start != none; ++i) {
      const int node = sizes[sum.parts[i]].node;
      const Size factor = sizes.constant(sum.factors[i]);
      if (sizes.is_steady(sum.parts[i], stage))
        start = sizes.add(start, sizes.multiply(sum.parts[i], factor));
      else if (node != none && graph_[node].kind == Kind::loop)
        extend(start, length, graph_[node].size(), factor);
      else
        start = none;
    }
  }

  /// An extent that stays the same, and is at least `extent` on every iteration, or `none`.
  [[nodiscard]] constexpr Size room_for(Size extent) const {
    if (graph_.sizes.is_steady(extent, opener_)) return extent;
    const Size simpler = LoopSizes(graph_).simplified(extent);
    if (graph_.sizes.is_steady(simpler, opener_)) return graph_.sizes.maximum(simpler, Sizes::zero);
    for (Index bound = 2; bound <= 64; bound *= 2)
      if (const Size room = graph_.sizes.constant(bound); SizeOrder(graph_).at_most(simpler, room)) return room;
    return none;
  }

  [[nodiscard]] constexpr bool is_used_once(int id) const { return id > opener_ && uses_[id - opener_] == 1; }

  /// Whether a size is sure to differ on every iteration.
  [[nodiscard]] constexpr bool never_repeats(Size size) const {
    const SizeExpr& expr = graph_.sizes[size];
    if (expr.kind == SizeKind::multiply) return graph_.sizes.value_or(expr.right, 0) != 0 && never_repeats(expr.left);
    if (expr.kind != SizeKind::add) return expr.node == opener_;
    if (graph_.sizes.is_steady(expr.left, opener_)) return never_repeats(expr.right);
    return graph_.sizes.is_steady(expr.right, opener_) && never_repeats(expr.left);
  }

  Graph& graph_;
  int opener_;
  Vector<int> uses_, next_;  // for each node of the loop
  Vector<int> carries_;
};

}  // namespace weft::detail
