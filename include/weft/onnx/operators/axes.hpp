// Lists of axes, which since opset 13 are inputs, and so may be known only to a run.
#pragma once

#include "weft/onnx/call.hpp"

namespace weft::detail::onnx {

class AxisSet {
 public:
  AxisSet(const Call& c, const Integers& listed, int rank) : rank_(rank) {
    if (rank > max_rank || std::ssize(listed) > rank) fail("there are too many axes");
    for (const Integer axis : listed) {
      if (axis.known()) axis_within(axis.value(), rank);
      axes_.push_back(wrapped(axis, rank));
    }
    Integer distinct = 0;
    for (int axis = 0; axis < rank; ++axis) distinct = distinct + has(axis);
    c.require(distinct == count(), "an axis is out of range, or is named twice");
  }

  /// The first `count` axes.
  static Integers first(Index count) {
    Integers axes;
    for (Index axis = 0; axis < count; ++axis) axes.emplace_back(axis);
    return axes;
  }

  [[nodiscard]] int count() const { return static_cast<int>(axes_.size()); }

  [[nodiscard]] Integer has(int axis) const {
    Integer found = 0;
    for (const Integer each : axes_) found = either(found, each == axis);
    return found;
  }

  /// One bit for each, if they are known.
  [[nodiscard]] std::optional<int> mask() const {
    int bits = 0;
    for (int axis = 0; axis < rank_; ++axis) {
      if (!has(axis).known()) return {};
      bits |= (has(axis).is(1) ? 1 : 0) << axis;
    }
    return bits;
  }

  /// What a list with an entry for each of these axes, from `first` on, has for `axis`.
  [[nodiscard]] Integer entry(const Integers& list, int axis, Integer otherwise, std::size_t first = 0) const {
    if (list.size() < first + axes_.size()) fail("a list has fewer entries than there are axes");
    for (std::size_t i = 0; i < axes_.size(); ++i) otherwise = choose(axes_[i] == axis, list[first + i], otherwise);
    return otherwise;
  }

  /// `x`, whose extents along these axes are 1, without them.
  [[nodiscard]] Value removed_from(Value x) const {
    if (const auto bits = mask()) return without_axes(x, *bits);
    Integers shape(static_cast<std::size_t>(rank_ - count()), 0);
    Integer place = 0;
    for (int axis = 0; axis < rank_; ++axis) {
      for (Index i = 0; Integer & length : shape) length = length + (1 - has(axis)) * (place == i++) * extent(x, axis);
      place = place + 1 - has(axis);
    }
    return reshaped(x, shape);
  }

  /// `x` with these axes added, each of extent 1.
  [[nodiscard]] Value added_to(Value x) const {
    Integers shape;
    Integer place = 0;
    for (int axis = 0; axis < rank_; ++axis) {
      Integer length = 1;
      for (int own = 0; own < x.rank(); ++own) length = choose(place == own, extent(x, own), length);
      shape.push_back(choose(has(axis), 1, length));
      place = place + 1 - has(axis);
    }
    const auto bits = mask();
    if (bits && std::popcount(static_cast<unsigned>(*bits)) == count())
      return insert_axes(x, *bits, shape_of(*x.builder, shape));
    return reshaped(x, shape);
  }

 private:
  int rank_;
  Integers axes_;
};

}  // namespace weft::detail::onnx
