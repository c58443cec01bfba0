// Appends the body of a loop over samples once more, with an axis for the samples on every value that varies.
#pragma once

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/build/regions.hpp"
#include "weft/graph/marks.hpp"
#include "weft/graph/rewriter.hpp"
#include "weft/transform/batch/axis.hpp"
#include "weft/transform/batch/samples.hpp"

namespace weft::detail {

class Batcher {
 public:
  /// The rows of the `count` samples from `first` on, stacked.
  static constexpr Vector<Value> run(Builder& builder, const SampleLoop& loop, const Samples& samples, Size first,
                                     Size count) {
    Batcher batcher(builder, loop, samples, first, count);
    Vector<Value> stacks;
    if (samples.can_batch()) {
      batcher.walk(loop.opener + 1, loop.end);
      for (const int row : loop.rows) stacks.push(batcher.batched(row));
    } else {
      stacks = batcher.one_by_one(loop.opener + 1, loop.end, loop.rows);
    }
    for (Value& stack : stacks) stack = batcher.axis_.moved_to(stack, loop.stacks_last ? stack.rank() - 1 : 0);
    return stacks;
  }

 private:
  constexpr Batcher(Builder& builder, const SampleLoop& loop, const Samples& samples, Size first, Size count)
      : builder_(builder),
        graph_(builder.graph),
        sizes_(builder.graph.sizes),
        loop_(loop),
        samples_(samples),
        axis_{count, samples.can_batch() && samples.are_small()},
        first_(first),
        rewriter_(Rewriter::within(builder, loop.opener + 1, loop.end)) {
    rewriter_.bind_size(sizes_.measured(loop.opener, true), first);
  }

  constexpr void walk(int begin, int end) {
    for (int id = begin; id < end; ++id) {
      if (!samples_.is_live(id) || rewriter_[id] != id) continue;
      if (samples_.is_serial(id))
        id = take_in_turn(id);
      else if (opens_region(graph_[id]))
        id = batch_region(id);
      else
        rewriter_.bind(id, visit(id));
    }
  }

  /// The stand-in of a node, with the batch axis whether it varies or not.
  constexpr Value batched(int id) {
    if (samples_.varies(id)) return rewriter_.value(id);
    if (const int known = repeats_[id]; known != none && graph_[known].region == builder_.region)
      return {&builder_, known};
    const Value made = axis_.repeated(rewriter_.value(id));
    if (graph_[made.id].kind != Kind::uninitialized) repeats_.set(id, made.id);
    return made;
  }
  /// The sizes that vary become 0.
  constexpr Extents renamed(Extents sizes) {
    for (int axis = 0; axis < sizes.rank; ++axis)
      if (Size& size = sizes.at[axis]; sizes_.exprs[size].late)
        size = samples_.size_varies(size) ? Sizes::zero : rewriter_.size(size);
    return sizes;
  }
  constexpr Extents batched_shape(int id) { return axis_.added_to(renamed(graph_[id].shape)); }
  constexpr IndexMap renamed_map(const Node& node) {
    const IndexMap map = graph_.map_of(node);
    return {map.axis, renamed(map.step), renamed(map.start)};
  }

  constexpr Value visit(int id) {
    Node node = graph_[id];
    if (is_pointwise(node.kind) && samples_.varies(id)) {
      for (int i = 0; i < max_operands && node.operands[i] != none; ++i)
        node.operands[i] = batched(node.operands[i]).id;
      node.shape = graph_[node.operands[0]].shape;
      return builder_.add(node);
    }
    if (has_check(node) && samples_.any_size_varies(node)) return check_each(id, node);
    if (!samples_.varies(id) || node.kind == Kind::argument) return rewriter_.copy(id);
    switch (node.kind) {
      case Kind::size: return per_sample(node.size());
      case Kind::view: return batch_view(id, node);
      case Kind::gather:
      case Kind::scatter:
      case Kind::update:
        return samples_.varying_axes(graph_.map_of(node).start) == 0 ? batch_window(id, node) : moving_update(node);
      case Kind::dot: return batch_product(node);
      case Kind::routine: return batch_routine(id, node);
      case Kind::call: return batch_call(id, node);
      default: break;
    }
    Node wide = rewriter_.translate(id);
    wide.shape = axis_.added_to(wide.shape);
    for (int i = first_read(node); i < max_operands && node.operands[i] != none; ++i)
      wide.operands[i] = batched(node.operands[i]).id;
    if (node.kind == Kind::reduce)
      wide = with_op(reduce_node(graph_, wide.operands[0], node.axes() << axis_.shift(), node.identity()), *node.op);
    return builder_.add(wide);
  }

  constexpr Value batch_product(const Node& node) {
    const int rows = node.shape.rank - 2;
    const int left = node.operands[0];
    const int right = node.operands[1];
    if (axis_.is_last && rows + 3 < max_rank) return product_in_lanes(node);
    if (samples_.varies(left) && samples_.varies(right))
      return axis_.taken_from(dot(axis_.moved_to(batched(left), 0), axis_.moved_to(batched(right), 0), node.skips()),
                              0);
    if (samples_.varies(left)) return product_of_all_rows(batched(left), rewriter_.value(right), node.skips());
    const int skips = node.skips() == none ? none : 1 - node.skips();
    return transposed(
        product_of_all_rows(transposed(batched(right)), transpose_matrices(rewriter_.value(left)), skips));
  }

  [[nodiscard]] constexpr Value transposed(Value x) const {
    const int last = x.rank() - 2 + axis_.shift();
    return move_axis(x, last, last - 1);
  }

  /// With a matrix that all samples share, their rows make one tall matrix.
  constexpr Value product_of_all_rows(Value a, Value shared, int skips) {
    const int rows = shared.rank() - 2;
    a = axis_.moved_to(a, rows);
    const Extents shape = a.shape();
    if (shape[rows + 1] == Sizes::one)
      return axis_.taken_from(with_unit_axis(dot(without_axes(a, 2 << rows), shared, skips), rows + 1), rows);
    const Value tall = reshape(a, splice_axes(shape, rows, 2, {sizes_.multiply(shape[rows], shape[rows + 1])}));
    const Value product = dot(tall, shared, skips);
    return axis_.taken_from(reshape(product, with_extent(shape, rows + 2, shared.shape()[rows + 1])), rows);
  }

  /// The terms have the shape [batch..., m, k, n, samples].
  constexpr Value product_in_lanes(const Node& node) {
    const int rows = node.shape.rank - 2;
    Value factors[]{batched(node.operands[0]), batched(node.operands[1])};
    const Extents terms = splice_axes(factors[0].shape(), rows + 2, 0, {factors[1].shape()[rows + 1]});
    factors[0] = insert_axes(factors[0], 4 << rows, terms);
    factors[1] = insert_axes(factors[1], 1 << rows, terms);
    if (const int skips = node.skips(); skips != none)
      factors[1 - skips] = where(factors[skips] != 0, factors[1 - skips], 0);
    return reduce_sum(factors[0] * factors[1], 2 << rows);
  }

  constexpr Value batch_routine(int id, const Node& node) {
    const OpInfo& op = *node.op;
    const int given = op.arity - (op.has_scratch ? 1 : 0);
    bool only_columns = op.columns_operand != none && op.results == 1;
    for (int i = 0; i < given; ++i) only_columns &= i == op.columns_operand || !samples_.varies(node.operands[i]);

    Node wide = rewriter_.translate(id);
    const auto finished = [&] {
      if (op.has_scratch) wide.operands[given] = builder_.add(op.scratch(graph_, wide)).id;
      return builder_.add(wide);
    };
    if (only_columns) {
      // A solver factorises its matrix once, for the right-hand sides of all the samples.
      const Extents apart = splice_axes(wide.shape, wide.shape.rank, 0, {axis_.count});
      const Value sides = axis_.moved_to(batched(node.operands[op.columns_operand]), wide.shape.rank);
      const int last = wide.shape.rank - 1;
      wide.shape[last] = sizes_.multiply(wide.shape[last], axis_.count);
      wide.operands[op.columns_operand] = reshape(sides, splice_axes(sides.shape(), last, 2, {wide.shape[last]})).id;
      return axis_.taken_from(reshape(finished(), apart), last + 1);
    }
    for (int i = 0; i < given; ++i) wide.operands[i] = axis_.moved_to(batched(node.operands[i]), 0).id;
    wide.shape = stacked(axis_.count, wide.shape);
    wide = with_setting(wide, op.on_batch(node.setting()));
    const Value first = finished();
    for (int number = 1; number < op.results; ++number) {
      const int old = graph_.result_of(id, number);
      Node part = rewriter_.translate(old);
      part.shape = stacked(axis_.count, part.shape);
      part.operands[0] = first.id;
      rewriter_.bind(old, axis_.taken_from(builder_.add(part), 0));
    }
    return axis_.taken_from(first, 0);
  }

  /// A user's rule is written for one sample, so its call counts the batch axes, and has them first.
  constexpr Value batch_call(int id, const Node& node) {
    const bool is_general = node.op->is_separable;
    const auto wide = [&](int x) { return is_general ? batched(x) : axis_.moved_to(batched(x), 0); };
    Vector<Value> arguments(node.op->arity);
    Vector<Value> results;
    for_each_argument(graph_, id, [&](int position, int x) { arguments[position] = wide(x); });
    for_each_result(graph_, id, [&](int result) { results.push(wide(graph_[result].operands[0])); });
    attach_rule(*node.op, arguments.begin(), results.begin(), is_general ? 0 : node.batch_axes() + 1);
    const Value* made = results.begin();
    for_each_result(graph_, id,
                    [&](int old) { rewriter_.bind(old, is_general ? *made++ : axis_.taken_from(*made++, 0)); });
    return {&builder_, results[0].node().call()};
  }

  // Positions that differ between samples, in positions.hpp.
  constexpr Value per_sample(Size size);
  constexpr Size slope_of(Size size);
  constexpr Value positions_along(const Node& node, int array_axis, const Extents& window);
  constexpr Value where_active(Value positions);
  constexpr Value check_each(int id, const Node& node);
  constexpr Value batch_view(int id, const Node& node);
  constexpr Value batch_window(int id, const Node& node);
  constexpr Value moving_update(const Node& node);

  // Loops and branches, in regions.hpp. Those that take a node return the last that they have dealt with.
  constexpr int batch_region(int opener);
  constexpr int batch_loop(int opener);
  constexpr int mask_branches(int first);
  constexpr void mask_branch(int opener, int end, Value taken);
  constexpr Value among_active(Value mask);

  // One sample at a time, in serial.hpp.
  constexpr int take_in_turn(int id);
  constexpr Vector<Value> one_by_one(int begin, int end, const Vector<int>& rows);

  Builder& builder_;
  Graph& graph_;
  Sizes& sizes_;
  const SampleLoop& loop_;
  const Samples& samples_;
  BatchAxis axis_;
  Size first_;
  Rewriter rewriter_;
  Renaming repeats_{loop_.opener, loop_.end};  // of the nodes that do not vary
  Renaming values_of_sizes_;
  Value active_;  // within a region that diverges: which samples are there. At least one is, if any node could fail
};

}  // namespace weft::detail
