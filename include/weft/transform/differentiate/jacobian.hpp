// Builds a Jacobian from one sweep, forward or backward, that a batch takes in every direction at once.
#pragma once

#include <bit>
#include <cstdint>

#include "weft/graph/build/untyped/join.hpp"
#include "weft/transform/differentiate.hpp"
#include "weft/transform/differentiate/basis.hpp"
#include "weft/transform/differentiate/linearity.hpp"

namespace weft::detail {

enum class Direction : std::uint8_t { forward, backward, cheaper };

/// The derivative of each element of each result by each element of each input. A block has its result's axes first,
/// and its input's type. The blocks come result by result.
class Jacobians {
 public:
  /// Each input is an `alias` in the builder's region, and the results have been recorded since.
  static constexpr Vector<Value> of(const Vector<Value>& inputs, const Vector<Value>& results, Direction direction) {
    if (inputs.empty() || results.empty()) return {};
    Jacobians jacobians(inputs, results);
    Builder& builder = jacobians.builder_;
    Sizes& sizes = builder.graph.sizes;
    const Size forwards = direction == Direction::cheaper
                              ? jacobians.prefers_forward()
                              : (direction == Direction::forward ? Sizes::one : Sizes::zero);
    if (forwards == Sizes::one) return jacobians.forward();
    const Pullback pullback(builder, inputs);
    if (sizes.is_constant(forwards)) return jacobians.backward(pullback);

    BranchBuilder branches(builder, forwards);
    Vector<Value> blocks = jacobians.forward();
    for (Value& block : blocks) block = branches.yield(block);
    branches.otherwise();
    Vector<Value> others = jacobians.backward(pullback);
    for (Value& block : others) block = branches.yield(block);
    branches.close();
    for (int i = 0; i < blocks.size(); ++i) blocks[i] = branches.result(blocks[i], others[i]);
    return blocks;
  }

 private:
  /// So few directions are cheap enough, whatever a run would find the other side to have.
  static constexpr Index few = 16;
  /// A value, its tangent, and what keeps the unchosen at 0, for each node that is written out.
  static constexpr int nodes_for_each = 3;

  constexpr Jacobians(const Vector<Value>& inputs, const Vector<Value>& results)
      : builder_(*inputs[0].builder),
        graph_(builder_.graph),
        begin_(first_node(builder_, inputs)),
        inputs_(inputs),
        results_(results) {
    int body = begin_;
    for (const Value x : inputs) body = x.id >= body ? x.id + 1 : body;
    Vector<int> nodes;
    for (const Value y : results) nodes.push(y.id);
    const auto is_single = [&](const Vector<Value>& side) { return element_count(side) == Sizes::one; };
    if (!is_single(inputs) && !is_single(results))
      append_as_scalars(builder_, body, graph_.nodes.size(), nodes, nodes_for_each);
    for (int i = 0; i < nodes.size(); ++i) results_[i].id = nodes[i];
    end_ = graph_.nodes.size();
  }

  /// 1 or 0, which may be known only to a run. A sweep backward costs more, so a tie goes forward.
  constexpr Size prefers_forward() {
    Sizes& sizes = graph_.sizes;
    for (const Value x : inputs_)
      if (is_complex(x.dtype())) return Sizes::zero;  // A step along the real axis would show half of its slope.
    for (int id = begin_; id < end_; ++id)
      if (graph_[id].kind == Kind::end && graph_[id].operands[1] != none) return Sizes::one;
    for (int id = begin_; id < end_; ++id)
      if (graph_[id].kind == Kind::call && graph_[id].op_id == hash_name(users_rule) && !has_linear_rule(builder_, id))
        return Sizes::zero;  // It has no transpose.
    const Size columns = element_count(inputs_);
    const Size rows = element_count(results_);
    if (columns == rows) return Sizes::one;
    if (sizes.is_constant(columns) != sizes.is_constant(rows)) {
      if (sizes.value_or(columns, few + 1) <= few) return Sizes::one;
      if (sizes.value_or(rows, few + 1) <= few) return Sizes::zero;
    }
    // Both ways share one sweep's worth of lanes, and going forward keeps nothing.
    if (sizes.value_or(rows, 0) > 4 && sizes.value_or(columns, INT32_MAX) <= 2 * sizes[rows].value) return Sizes::one;
    return sizes.less(columns, sizes.add(rows, Sizes::one));
  }

  [[nodiscard]] constexpr Extents block_shape(int result, int input) const {
    return splice_axes(inputs_[input].shape(), 0, 0, results_[result].shape());
  }

  /// Zeros, which stay where either side is not floating.
  constexpr Vector<Value> blank_blocks() {
    Vector<Value> blocks;
    for (int result = 0; result < results_.size(); ++result)
      for (int input = 0; input < inputs_.size(); ++input)
        blocks.push(builder_.constant(inputs_[input].dtype(), 0, block_shape(result, input)));
    return blocks;
  }
  constexpr void set(Vector<Value>& blocks, int result, int input, Value block) const {
    blocks[result * inputs_.size() + input] = cast(reshape(block, block_shape(result, input)), inputs_[input].dtype());
  }

  /// One sweep for each direction, which passes over whatever does not depend on that element.
  template <class Sweep>
  constexpr void join_columns(Vector<Value>& blocks, const Basis& basis, const Sweep& sweep) {
    for (const Basis::Leaf& leaf : basis.leaves()) {
      Vector<Vector<Argument>> columns(results_.size());
      for (Index at = 0; at < graph_.sizes[leaf.count].value; ++at) {
        const Vector<Value> tangents = sweep(graph_.sizes.add(leaf.first, graph_.sizes.constant(at)));
        for (int result = 0; result < results_.size(); ++result) columns[result].push(tangents[result]);
      }
      for (int result = 0; result < results_.size() && leaf.count != Sizes::zero; ++result)
        set(blocks, result, leaf.number,
            leaf.count == Sizes::one ? columns[result][0].value : join({-1, true}, columns[result]));
    }
  }

  constexpr Vector<Value> forward() {
    Vector<Value> blocks = blank_blocks();
    for (Basis& basis : Basis::of(inputs_)) {
      basis.find_reads(begin_, end_);
      const auto sweep = [&](Size direction) {
        Vector<Value> results = results_;
        return push_forward(builder_, begin_, end_, basis.seeds(direction), results, false);
      };
      if (basis.count() == Sizes::one || is_sparse(basis)) {
        join_columns(blocks, basis, sweep);
        continue;
      }
      const Vector<Value> stacks =
          for_each_sample(builder_, basis.count(), Batching::blocks, sweep, /*stacks_last=*/true);
      for (const Basis::Leaf& leaf : basis.leaves())
        for (int result = 0; result < results_.size(); ++result)
          set(blocks, result, leaf.number, leaf.part_of(stacks[result], results_[result].rank()));
    }
    return blocks;
  }

  /// Whether a sweep of its own for each direction adds few nodes, and saves much. It does where the elements of the
  /// inputs each touch a part of the function, and there are arrays to fill the lanes.
  [[nodiscard]] constexpr bool is_sparse(const Basis& basis) const {
    const Index count = graph_.sizes.value_or(basis.count(), few + 1);
    if (count > few) return false;
    const Seeds seeds = basis.seeded_nodes();
    Vector<Adjoint> wanted;
    for (const Value y : results_) wanted.push({y.id});
    const Activity active(graph_, begin_, end_, seeds.all, wanted);
    Vector<unsigned> directions(end_ - begin_);
    for (int i = 0; i < seeds.all.size(); ++i)
      directions[seeds.all[i].node - begin_] =
          seeds.positions[i] == none ? (1U << count) - 1 : 1U << seeds.positions[i];
    Index apart = 0;
    Index together = 0;
    bool has_arrays = false;
    for (int id = begin_; id < end_; ++id) {
      const Node& node = graph_[id];
      if (!active[id] || active.is_input(id)) continue;
      if (is_in(node.kind, Family::opaque | Family::state) || node.kind == Kind::dot) return false;
      unsigned& own = directions[id - begin_];
      for_each_source(graph_, id, [&](int source) { own |= source < begin_ ? 0 : directions[source - begin_]; });
      apart += std::popcount(own);
      together += count;
      has_arrays = has_arrays || graph_.likely_count(node) >= 4 * few;
    }
    return apart < together && apart <= most_written_out() / 8 && (has_arrays || 2 * apart <= together);
  }

  constexpr Vector<Value> backward(const Pullback& pullback) {
    Vector<Value> blocks = blank_blocks();
    Vector<Value> primals;
    for (const Value y : results_) primals.push(pullback.primal(y));
    for (Basis& basis : Basis::of(primals)) {
      basis.find_pieces();
      const auto sweep = [&](Size direction) { return pullback(basis.seeds(direction)); };
      const bool is_single = basis.count() == Sizes::one;
      Vector<Value> stacks;  // GCC 12 would destroy a temporary in a conditional twice
      if (is_single)
        stacks = sweep(Sizes::zero);
      else
        stacks = for_each_sample(builder_, basis.count(), Batching::blocks, sweep);
      for (const Basis::Leaf& leaf : basis.leaves())
        for (int input = 0; input < inputs_.size() && leaf.count != Sizes::zero; ++input)
          set(blocks, leaf.number, input, is_single ? stacks[input] : leaf.part_of(stacks[input], 0));
    }
    return blocks;
  }

  Builder& builder_;
  Graph& graph_;
  int begin_, end_ = none;
  Vector<Value> inputs_, results_;
};

}  // namespace weft::detail
