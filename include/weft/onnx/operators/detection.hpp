// ONNX's operator for choosing among the boxes that a detector proposes.
#pragma once

#include "weft/onnx/operators/elementwise.hpp"
#include "weft/onnx/operators/indexing.hpp"

namespace weft::detail::onnx {

/// The edges of boxes along one axis.
struct Edges {
  Value low, high;

  static Edges of(const Call& c, Value boxes, int axis) {
    const auto field = [&](int which) { return without_axes(part_of(boxes, 3, which, 1), 8); };
    const Value a = field(axis);
    const Value b = field(axis + 2);
    if (c.flag("center_point_box")) return {a - b / 2, a + b / 2};
    return {call<prim::Minimum>(a, b), call<prim::Maximum>(a, b)};
  }

  [[nodiscard]] Edges at(Value box) const { return {take_along(low, 2, box), take_along(high, 2, box)}; }
  [[nodiscard]] Value length() const { return high - low; }
  [[nodiscard]] Value overlap(const Edges& other) const {
    return call<prim::Maximum>(call<prim::Minimum>(high, other.high) - call<prim::Maximum>(low, other.low), 0);
  }
};

/// Each iteration takes the best box that is left, for every image and class at once, and drops those that overlap it.
inline Value non_max_suppression(const Call& c) {
  const Value scores = c.floats(1, 3, 3);
  const Integers n = extents(scores);
  const Value boxes =
      insert_axes(c.with_shape(c.floats(0), {n[0], n[2], 4}), 2, shape_of(c.builder, {n[0], n[1], n[2], 4}));
  const Edges down = Edges::of(c, boxes, 0);
  const Edges across = Edges::of(c, boxes, 1);
  const Integer most = minimum(c.has(2) ? maximum(c.scalar(2), 0) : 0, n[2]);
  const Value limit = c.has(3) ? c.single(3) : c.filled(boxes.dtype(), 0, {});
  const Values initial{c.filled(DType::boolean, 1, {}),
                       c.has(4) ? scores > c.single(4) : c.filled(DType::boolean, 1, n),
                       c.filled(DType::i64, -1, {most, n[0], n[1]})};
  const auto take_best = [&](Integer i, Values& state) {
    const Value left = state[1];
    const Value best = untyped::argmax(where(left, scores, -infinity), {2}, true);
    const Edges tall = down.at(best);
    const Edges wide = across.at(best);
    const Value shared = down.overlap(tall) * across.overlap(wide);
    const Value covered = down.length() * across.length() + tall.length() * wide.length() - shared;
    const Value goes = call<prim::LogicalOr>(shared / covered > limit, c.builder.iota(left.shape(), 2) == best);
    state[2] = with_row(state[2], i, without_axes(where(take_along(left, 2, best), best, -1), 4));
    state[1] = call<prim::LogicalAnd>(left, call<prim::LogicalNot>(goes));
    state[0] = untyped::any(state[1], {}, false);
  };
  const Value picks = move_axis(repeated(c, most, initial, take_best, true)[2], 0, 2);
  const Value triples = joined({c.builder.iota(picks.shape(), 0), c.builder.iota(picks.shape(), 1), picks}, 3, true);
  return untyped::compress(flattened(picks >= 0), reshaped(triples, {count_of(picks, 0, 3), 3}), 0);
}

inline void add_detection(Operators& all) { all["NonMaxSuppression"] = {non_max_suppression}; }

}  // namespace weft::detail::onnx
