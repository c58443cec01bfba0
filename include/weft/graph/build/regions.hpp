// Builds loops and branches.
#pragma once

#include "weft/graph/builder.hpp"

namespace weft::detail {

/// The value of a carry after the loop that `end` closes.
constexpr Value final_state(int end, Value carry) {
  Node node = over(Kind::result, carry, carry.id);
  node.operands[0] = end;
  return carry.builder->add(node);
}

/// The results, before node `limit`, of the region that `end` closes.
constexpr Vector<int> results_of_region(const Graph& graph, int end, int limit) {
  Vector<int> results;
  for (int id = end + 1; id < limit; ++id)
    if (graph[id].kind == Kind::result && graph[id].operands[0] == end) results.push(id);
  return results;
}

/// Call in this order: `carry` for each piece of state, then whatever builds the body, `next` for each carry,
/// `close`, and `result` for each value that is wanted.
class LoopBuilder {
 public:
  constexpr LoopBuilder(Builder& builder, Size iterations, bool conditional = false)
      : builder_(&builder),
        opener_(builder.add({.kind = Kind::loop, .attribute = iterations, .bits = to_bits(conditional)}).id) {
    builder.region = opener_;
  }

  /// Counts from 0.
  [[nodiscard]] constexpr Size iteration() const { return builder_->graph.sizes.measured(opener_, true); }

  [[nodiscard]] constexpr Value carry(Value initial) const { return builder_->add(over(Kind::carry, initial)); }

  /// `value` has the type and the shape of `carry`.
  constexpr void next(Value carry, Value value) const { builder_->add(over(Kind::next, carry, value.id)); }

  /// `go_on`, if given, is a rank-0 bool carry.
  constexpr void close(Value go_on = {}) {
    builder_->region = builder_->graph[opener_].region;
    end_ = builder_->add({.kind = Kind::end, .operands = {opener_, go_on.id, none, none}}).id;
  }

  [[nodiscard]] constexpr Value result(Value carry) const { return final_state(end_, carry); }

 private:
  Builder* builder_;
  int opener_;
  int end_ = none;
};

/// Call in this order: whatever builds the first branch, `yield` for each of its values, `otherwise`, the same for
/// the second branch, `close`, and `result` for each pair of yields.
class BranchBuilder {
 public:
  /// `condition` is 1 or 0.
  constexpr BranchBuilder(Builder& builder, Size condition) : builder_(&builder), condition_(condition) {
    open(condition, false);
  }

  [[nodiscard]] constexpr Value yield(Value value) const { return builder_->add(over(Kind::yield, value)); }

  constexpr void otherwise() {
    close();
    open(builder_->graph.sizes.subtract(Sizes::one, condition_), true);
  }

  constexpr void close() {
    const int opener = builder_->region;
    builder_->region = builder_->graph[opener].region;
    end_ = builder_->add({.kind = Kind::end, .operands = {opener, none, none, none}}).id;
  }

  /// The yields have one type and rank.
  [[nodiscard]] constexpr Value result(Value first, Value second) const {
    Node node = over(Kind::result, first, first.id, second.id);
    node.operands[0] = end_;
    for (int axis = 0; axis < node.shape.rank; ++axis)
      node.shape[axis] = builder_->graph.sizes.choose(condition_, node.shape[axis], second.shape()[axis]);
    return builder_->add(node);
  }

 private:
  constexpr void open(Size condition, bool is_second) {
    builder_->region = builder_->add({.kind = Kind::branch, .attribute = condition, .bits = to_bits(is_second)}).id;
  }

  Builder* builder_;
  Size condition_;
  int end_ = none;
};

}  // namespace weft::detail
