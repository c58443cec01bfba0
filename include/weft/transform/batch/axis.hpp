// The axis of a batch, and how shapes, maps and values gain it.
#pragma once

#include "weft/graph/build/axes.hpp"

namespace weft::detail {

/// It comes last if the samples are small, so that whatever is stored of them has neighbouring samples side by side,
/// ready for SIMD lanes. Otherwise it comes first.
struct BatchAxis {
  Size count = none;
  bool is_last = false;

  /// Where it goes among `rank` other axes.
  [[nodiscard]] constexpr int among(int rank) const { return is_last ? rank : 0; }
  /// How far it moves those.
  [[nodiscard]] constexpr int shift() const { return is_last ? 0 : 1; }

  [[nodiscard]] constexpr Extents added_to(const Extents& shape) const {
    return splice_axes(shape, among(shape.rank), 0, {count});
  }

  /// For an array that has no such axis: each sample's window lies `step` further along `axis`.
  [[nodiscard]] constexpr IndexMap sliding(IndexMap map, int axis, Size step) const {
    map.step = splice_axes(map.step, among(map.axis.rank), 0, {step});
    map.axis = splice_axes(map.axis, among(map.axis.rank), 0, {axis});
    return map;
  }
  /// For an array that has it: the window of one sample.
  [[nodiscard]] constexpr IndexMap within(IndexMap map, Size sample) const {
    for (int w = 0; w < map.axis.rank; ++w)
      if (map.axis.at[w] != none) map.axis.at[w] += shift();
    map.start = splice_axes(map.start, among(map.start.rank), 0, {sample});
    return map;
  }
  /// The windows of all samples.
  [[nodiscard]] constexpr IndexMap added_to(const IndexMap& map, bool array_has_it) const {
    return array_has_it ? sliding(within(map, Sizes::zero), among(map.start.rank), Sizes::one)
                        : sliding(map, none, Sizes::zero);
  }

  /// `x` for every sample.
  [[nodiscard]] constexpr Value repeated(Value x) const {
    Node node = x.node();
    const int axis = among(node.shape.rank);
    node.shape = added_to(node.shape);
    const bool is_blank = node.kind == Kind::constant || node.kind == Kind::uninitialized;
    return is_blank ? x.builder->add(node) : insert_axes(x, 1 << axis, node.shape);
  }
  /// One number for each sample, in every element of a shape that has this axis.
  [[nodiscard]] constexpr Value spread(Value numbers, const Extents& shape) const {
    return shape.rank == 1 ? numbers : insert_axes(numbers, ~(1 << among(shape.rank - 1)), shape);
  }

  /// `x` with this axis moved to `place`, and back.
  [[nodiscard]] constexpr Value moved_to(Value x, int place) const { return move_axis(x, among(x.rank() - 1), place); }
  [[nodiscard]] constexpr Value taken_from(Value x, int place) const {
    return move_axis(x, place, among(x.rank() - 1));
  }
};

}  // namespace weft::detail
