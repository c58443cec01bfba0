// What the batcher does where it has no better rule: a loop that takes one sample at a time.
#pragma once

#include "weft/transform/batch/batcher.hpp"

namespace weft::detail {

constexpr int Batcher::take_in_turn(int id) {
  const Node node = graph_[id];
  int last = id;
  Vector<int> rows;
  if (opens_region(node)) {
    last = graph_.end_of(node.kind == Kind::loop ? id : graph_.end_of(id) + 1);
    for (const int result : results_of_region(graph_, last, loop_.end))
      if (samples_.is_live(result)) rows.push(result);
  } else if (node.kind == Kind::routine) {
    for_each_result(graph_, id, [&](int result) { rows.push(result); });
  } else {
    rows.push(id);
  }
  const Vector<Value> stacks = one_by_one(id, last + 1, rows);
  for (int i = 0; i < rows.size(); ++i) rewriter_.bind(rows[i], stacks[i]);
  return last;
}

/// Copies the nodes from `begin` up to `end` into a loop, with those of `rows` that come later, and stacks `rows`.
constexpr Vector<Value> Batcher::one_by_one(int begin, int end, const Vector<int>& rows) {
  // A lone update changes the batched array where it lies.
  const bool in_place = begin > loop_.opener + 1 && end == begin + 1 && is_partial_write(graph_[begin]);
  Vector<Value> stacks;
  for (const int row : rows)
    stacks.push(in_place ? batched(graph_[row].operands[0])
                         : builder_.uninitialized(graph_[row].dtype, batched_shape(row)));
  LoopBuilder loop(builder_, axis_.count);
  for (Value& stack : stacks) stack = loop.carry(stack);
  const auto place_of = [&](int rank) { return axis_.within(IndexMap::identity(rank), loop.iteration()); };

  Rewriter sample = Rewriter::within(builder_, begin, end);
  sample.bind_size(sizes_.measured(loop_.opener, true), sizes_.add(first_, loop.iteration()));
  const auto bring_in = [&](int x) {
    if (x <= loop_.opener || x >= begin || sample[x] != x) return;
    const Value whole = rewriter_.value(x);
    const Extents shape = renamed(graph_[x].shape);
    sample.bind(x, samples_.varies(x) ? view(whole, place_of(shape.rank), shape) : whole);
  };
  const auto bring_in_for = [&](int id) {
    const Node node = graph_[id];
    for (int i = 0; i < node.arity(); ++i) bring_in(node.operands[i]);
    Vector<Size> sizes;
    for_each_size(graph_, node, [&](Size size) { sizes.push(size); });
    while (!sizes.empty()) {
      const Size size = sizes.pop();
      const SizeExpr expr = sizes_[size];
      if (!expr.late) continue;
      if (!is_leaf(expr.kind)) {
        sizes.push(expr.left);
        sizes.push(expr.right);
      } else if (samples_.size_varies(size)) {
        bring_in(expr.node);
      } else if (expr.node < begin) {
        sample.bind_size(size, rewriter_.size(size));
      }
    }
  };
  for (int id = begin; id < end; ++id)
    if (samples_.is_live(id)) bring_in_for(id);
  for (const int row : rows)
    if (row >= end) bring_in_for(row);

  Vector<Value> written;
  if (in_place) {
    Node write = sample.translate(begin);
    IndexMap& map = graph_.maps[write.map()];
    map = axis_.within(map, loop.iteration());
    write.operands[0] = stacks[0].id;
    write.shape = stacks[0].shape();
    if (write.kind == Kind::scatter)
      write = with_setting(write, static_cast<Bits>(write.axis()) + (axis_.is_last ? 0U : 1U));
    written.push(builder_.add(write));
  } else {
    sample.walk(begin, end, [&](int id) { return samples_.is_live(id) ? sample.copy(id) : Value{}; });
    for (const int row : rows)
      if (row >= end) sample.bind(row, sample.copy(row));
    for (int i = 0; i < rows.size(); ++i)
      written.push(update(stacks[i], place_of(graph_[rows[i]].shape.rank), sample.value(rows[i])));
  }
  for (int i = 0; i < rows.size(); ++i) loop.next(stacks[i], written[i]);
  loop.close();
  for (Value& stack : stacks) stack = loop.result(stack);
  return stacks;
}

}  // namespace weft::detail
