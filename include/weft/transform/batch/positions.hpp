// The batcher's rules for windows, whose positions may differ between samples, and for the checks on those positions.
#pragma once

#include <bit>

#include "weft/transform/batch/batcher.hpp"

namespace weft::detail {

/// The value of a size for each sample, as int64.
constexpr Value Batcher::per_sample(Size size) {
  if (!samples_.size_varies(size)) return axis_.repeated(builder_.value_of(rewriter_.size(size)));
  if (const int known = values_of_sizes_[size]; known != none && graph_.within(builder_.region, graph_[known].region))
    return {&builder_, known};
  const SizeExpr expr = sizes_[size];
  if (expr.node == loop_.opener) return builder_.iota({axis_.count}, 0) + per_sample(first_);
  if (is_leaf(expr.kind)) return as_positions(batched(expr.node));
  const Value a = per_sample(expr.left);
  const Value b = per_sample(expr.right);
  const Value made = [&] {
    switch (expr.kind) {
      case SizeKind::add: return a + b;
      case SizeKind::multiply: return a * b;
      case SizeKind::divide: return a / b;
      case SizeKind::remainder: return a - a / b * b;
      case SizeKind::minimum: return call<prim::Minimum>(a, b);
      case SizeKind::maximum: return call<prim::Maximum>(a, b);
      default: return cast(a < b, DType::i64);
    }
  }();
  values_of_sizes_.set(size, made.id);
  return made;
}

/// How much a size grows from each sample to the next, or `none` if that is not always the same.
constexpr Size Batcher::slope_of(Size size) {
  if (!samples_.size_varies(size)) return Sizes::zero;
  const SizeExpr expr = sizes_[size];
  if (is_leaf(expr.kind)) return expr.node == loop_.opener ? Sizes::one : none;
  const Size left = slope_of(expr.left);
  const Size right = slope_of(expr.right);
  if (left == none || right == none) return none;
  if (expr.kind == SizeKind::add) return sizes_.add(left, right);
  if (expr.kind != SizeKind::multiply) return none;
  if (!samples_.size_varies(expr.right)) return sizes_.multiply(left, rewriter_.size(expr.right));
  return samples_.size_varies(expr.left) ? none : sizes_.multiply(right, rewriter_.size(expr.left));
}

/// Where each element of a batched window lies along one axis of the array.
constexpr Value Batcher::positions_along(const Node& node, int array_axis, const Extents& window) {
  const IndexMap map = graph_.map_of(node);
  Value positions = axis_.spread(per_sample(map.start[array_axis]), window);
  for (int w = 0; w < map.axis.rank; ++w) {
    if (map.axis[w] != array_axis) continue;
    const Value step = builder_.value_of(rewriter_.size(map.step[w]));
    positions = positions + builder_.iota(window, w + axis_.shift()) * step;
  }
  return positions;
}

/// A sample that is not there reads and writes position 0, and its result is thrown away.
constexpr Value Batcher::where_active(Value positions) {
  return active_.id == none ? positions : where(axis_.spread(active_, positions.shape()), positions, 0);
}

/// One check for the batch, with the numbers of the first sample that fails it.
constexpr Value Batcher::check_each(int id, const Node& node) {
  Check check = graph_.check_of(node);
  const Value left = per_sample(check.left);
  const Value right = per_sample(check.right);
  const Value fails = among_active(check.relation == Check::equal ? left != right : left > right);
  const Value numbers = builder_.iota({axis_.count}, 0);
  const Bits nobody = highest(DType::i64);
  const Value culprit = reduce(where(fails, numbers, INT64_MAX), 1, op_info<prim::Minimum, 2>, nobody);
  const Value is_culprit = numbers == culprit;
  for (Extents* const shown : {&check.shown.first, &check.shown.second})
    for (int axis = 0; axis < shown->rank; ++axis)
      if (Size& size = shown->at[axis]; samples_.size_varies(size))
        size = size_of(reduce_sum(where(is_culprit, per_sample(size), 0), 1));
      else
        size = rewriter_.size(size);
  check.left = axis_.count;
  check.relation = Check::at_most;
  check.right = size_of(culprit);
  if (node.kind == Kind::check) return builder_.add(check_node(graph_.checks.push(check)));
  return guard(rewriter_.value(node.operands[0]), check, samples_.varies(id) ? batched_shape(id) : renamed(node.shape));
}

/// The map of a gather or a scatter, whose indices take the place of what walked `axis`.
constexpr IndexMap indexed_along(IndexMap map, int axis) {
  for (int w = 0; w < map.axis.rank; ++w) {
    if (map.axis[w] != axis) continue;
    map.axis[w] = none;
    map.step[w] = Sizes::zero;
  }
  return map;
}

constexpr Value Batcher::batch_view(int id, const Node& node) {
  const bool varies = samples_.varies(node.operands[0]);
  const Value array = rewriter_.value(node.operands[0]);
  const Extents starts = graph_.map_of(node).start;
  const int moving = samples_.varying_axes(starts);
  const Extents shape = batched_shape(id);
  IndexMap map = renamed_map(node);
  if (moving == 0) return view(array, axis_.added_to(map, true), shape);

  if (const int axis = std::countr_zero(static_cast<unsigned>(moving)); moving == 1 << axis) {
    if (const Size step = varies || active_.id != none ? none : slope_of(starts[axis]); step != none) {
      map.start[axis] = rewriter_.size(starts[axis]);
      return view(array, axis_.sliding(map, axis, step), shape);
    }
    return gather(array, axis_.added_to(indexed_along(map, axis), varies), varies ? axis + axis_.shift() : axis,
                  where_active(positions_along(node, axis, shape)));
  }
  // A gather indexes one axis, so a sample's array becomes a vector.
  const Extents extents = renamed(graph_[node.operands[0]].shape);
  Value positions = positions_along(node, 0, shape);
  for (int axis = 1; axis < extents.rank; ++axis) {
    const Value row = positions * builder_.value_of(extents[axis]);
    positions = row + positions_along(node, axis, shape);
  }
  const Extents flat{sizes_.product(extents)};
  map = IndexMap::into(1);
  while (map.axis.rank < node.shape.rank) map.repeat();
  return gather(reshape(array, varies ? axis_.added_to(flat) : flat), axis_.added_to(map, varies),
                varies ? axis_.shift() : 0, where_active(positions));
}

/// A gather, a scatter or an update whose map is the same for all samples.
constexpr Value Batcher::batch_window(int id, const Node& node) {
  const int x = node.operands[0];
  const bool varies = node.kind != Kind::gather || samples_.varies(x);
  const IndexMap map = axis_.added_to(renamed_map(node), varies);
  const int axis = node.axis() + (varies ? axis_.shift() : 0);
  const Value array = varies ? batched(x) : rewriter_.value(x);
  const Value second = batched(node.operands[1]);
  if (node.kind == Kind::gather) return gather(array, map, axis, where_active(second));
  if (node.kind == Kind::scatter) return scatter_add(array, map, axis, second, where_active(batched(node.operands[2])));
  return graph_[id].op_id == 0 ? update(array, map, second) : update_add(array, map, second);
}

constexpr Value Batcher::moving_update(const Node& node) {
  const Extents starts = graph_.map_of(node).start;
  const int moving = samples_.varying_axes(starts);
  const Value base = batched(node.operands[0]);
  const Value values = batched(node.operands[1]);
  IndexMap map = renamed_map(node);
  if (node.op_id != 0) {
    const int axis = std::countr_zero(static_cast<unsigned>(moving));
    return scatter_add(base, axis_.added_to(indexed_along(map, axis), true), axis + axis_.shift(), values,
                       where_active(positions_along(node, axis, values.shape())));
  }
  // The array is small. The window grows to cover each axis on which it moves, and a mask picks the sample's place.
  const int own = map.axis.rank;
  Extents window = renamed(graph_[node.operands[1]].shape);
  for (int axis = 0; axis < starts.rank; ++axis) {
    if (!has_axis(moving, axis)) continue;
    map.walk(axis);
    window.push_back(node.shape[axis]);
  }
  const int added = (all_axes(window.rank) & ~all_axes(own)) << axis_.shift();
  window = axis_.added_to(window);
  Value is_place;
  for (int w = own; w < map.axis.rank; ++w) {
    const Value place = axis_.spread(per_sample(starts[map.axis[w]]), window);
    const Value matches = builder_.iota(window, w + axis_.shift()) == place;
    is_place = w == own ? matches : call<prim::LogicalAnd>(is_place, matches);
  }
  map = axis_.added_to(map, true);
  const Value old = view(base, map, window);
  return update(base, map, where(is_place, insert_axes(values, added, window), old));
}

}  // namespace weft::detail
