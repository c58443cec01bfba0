// The stock of values that a random graph is built from, and the ways to bring one to any type and shape.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

#include "support/evaluate.hpp"

// NOLINTBEGIN(cppcoreguidelines-slicing): the builders take a `Bounded` as its plain `Value`
namespace weft::detail {

/// A floating value only ever holds whole numbers up to its `bound`, so that sums are exact in any order.
struct Bounded : Value {
  double bound = 0;
};

class RandomValues {
 protected:
  static constexpr double exact = 1 << 23, tame = 128;

  explicit RandomValues(std::uint32_t seed) : random_(seed) {}

  template <class N>
  N below(N count) {
    return static_cast<N>(random_() % static_cast<std::uint32_t>(count));
  }
  bool chance(int percent) { return below(100) < percent; }
  template <class T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[below(options.size())];
  }
  PerAxis<int> shuffled_axes(int rank) {
    PerAxis<int> order;
    for (int axis = 0; axis < rank; ++axis) {
      order.push_back(axis);
      std::swap(order[axis], order[below(axis + 1)]);
    }
    return order;
  }
  DType any_type() {
    using enum DType;
    return chance(50) ? f32 : one_of({boolean, i8, i16, i32, i32, i64, i64, u8, u16, u32, u64, f16, bf16, f64, f64});
  }

  Sizes& sizes() { return builder_.graph.sizes; }
  Size number(Index value) { return sizes().constant(value); }
  bool is_late(Size size) { return sizes()[size].late; }
  /// Records what an input or measured size will be. For a late one, that is only an estimate.
  Size expect(Size size, Index value) {
    slots_.resize(static_cast<std::size_t>(sizes().slots));
    if (const SizeExpr& expr = sizes()[size]; expr.kind == SizeKind::input || expr.kind == SizeKind::measured)
      slots_[static_cast<std::size_t>(expr.value)] = value;
    return size;
  }
  Index estimate(Size size) { return sizes().evaluate(size, slots_.data()); }
  Index estimate(const Extents& shape) {
    Index count = 1;
    for (const Size extent : shape) count *= is_late(extent) ? std::max<Index>(estimate(extent), 8) : estimate(extent);
    return count;
  }
  /// What a size is sure to reach.
  Index at_least(Size size) { return is_late(size) ? 0 : estimate(size); }
  /// What a sum over these extents is sure to stay under.
  double most_terms(const Extents& shape) {
    return sizes().is_late(shape) ? exact / 4 : static_cast<double>(std::max<Index>(estimate(shape), 1));
  }

  /// Mostly a recent value, which makes chains.
  Bounded pick() {
    return stock_[stock_.size() - 1 - below(chance(65) ? std::min<std::size_t>(3, stock_.size()) : stock_.size())];
  }
  Bounded pick(int least_rank) {
    Bounded x = pick();
    for (int tries = 0; tries < 4 && x.rank() < least_rank; ++tries) x = pick();
    return x.rank() < least_rank ? fit(x, any_shape(least_rank, 400)) : x;
  }
  Size any_extent() { return extents_[below(extents_.size())]; }
  Extents any_shape(int rank, Index most_elements) {
    Extents shape;
    while (shape.rank < rank) {
      shape.push_back(any_extent());
      if (estimate(shape) > most_elements) shape[shape.rank - 1] = number(1 + below(2));
    }
    return shape;
  }

  static Bounded limited(Bounded x, double bound) {
    if (!is_floating(x.dtype()) || x.bound <= bound) return x;
    if (bound < tame) return {cast(Value(x) > 0, x.dtype()), 1};
    return {cast(cast(cast(x, DType::i32), DType::i8), x.dtype()), tame};
  }
  static Bounded as(Bounded x, DType type) {
    const DType from = x.dtype();
    if (from == type || !is_floating(type)) return {cast(x, type), x.bound};
    if (!is_floating(from)) x = bytes_of(from) == 1 ? Bounded{x, 256} : Bounded{cast(x, DType::i8), tame};
    if (is_storage_only(type)) x = limited(x, 256);
    return {cast(x, type), x.bound};
  }
  /// `x` in a type that has arithmetic.
  static Bounded numeric(Bounded x) {
    return as(x, x.dtype() == DType::boolean ? DType::i32 : is_storage_only(x.dtype()) ? DType::f32 : x.dtype());
  }
  Bounded sum(Bounded x, int axes) {
    const double terms = most_terms(pick_axes(x.shape(), axes));
    x = limited(numeric(x), exact / terms);
    return {reduce_sum(x, axes), x.bound * terms};
  }

  /// A position on an axis that is not empty, with `room` more after it: a constant, or one found at run time.
  Size any_position(Size extent, Index room = 0) {
    if (indices_.empty() || chance(50)) return number(below(estimate(extent) - room));
    const Size index = sizes().maximum(indices_[below(indices_.size())], Sizes::zero);
    return sizes().minimum(index, sizes().add(extent, number(-1 - room)));
  }

  /// Makes window axis `w`, of extent `length`, walk an axis of the array, if that is long enough.
  bool try_walk(IndexMap& map, int w, Size length, int axis, Size extent) {
    Index step = 1;
    if (length != extent) {
      if (is_late(length) || estimate(length) == 0 || at_least(extent) < estimate(length)) return false;
      if (2 * estimate(length) <= estimate(extent) && chance(30)) step = 2;
      const Index room = step * (estimate(length) - 1);
      map.start[axis] = any_position(extent, room);
    }
    if (chance(12)) {
      map.start[axis] = sizes().add(map.start[axis], sizes().multiply(sizes().add(length, number(-1)), number(step)));
      step = -step;
    }
    map.axis[w] = axis;
    map.step[w] = number(step);
    return true;
  }

  /// `x` transposed, sliced, flipped, summed and broadcast, as far as it takes to give it `shape`.
  Bounded fit(Bounded x, const Extents& shape) {
    if (x.shape() == shape && chance(85)) return x;
    const DType type = x.dtype();
    IndexMap map = IndexMap::into(x.rank());
    for (int w = 0; w < shape.rank; ++w) map.repeat();
    int spare = 0;
    for (const int axis : shuffled_axes(x.rank())) {
      const Size extent = x.shape()[axis];
      bool walked = false;
      for (const bool exactly : {true, false}) {
        for (const int w : shuffled_axes(shape.rank)) {
          const bool agrees = !is_late(extent) && !is_late(shape[w]) && estimate(extent) == estimate(shape[w]);
          if (walked || map.axis[w] != none || (exactly && extent != shape[w] && !agrees)) continue;
          if (agrees) x = {expect_extent(x, axis, shape[w], {.operation = "fit"}), x.bound};
          walked = try_walk(map, w, shape[w], axis, x.shape()[axis]);
        }
      }
      if (!walked && (at_least(extent) == 0 || chance(30))) spare |= 1 << axis;
      if (!walked && !has_axis(spare, axis)) map.start[axis] = any_position(extent);
    }
    if (spare != 0) return fit(as(sum(x, spare), type), shape);
    return {view(x, map, shape), x.bound};
  }

  /// Some value of the type and shape of `x`.
  Bounded partner(Value x) {
    if (chance(12)) return {constant_like(x, one_of({0, 1, 1, 2, 3, -1})), 3};
    Bounded y = pick();
    for (int tries = below(6); tries > 0 && y.shape() != x.shape(); --tries) y = stock_[below(stock_.size())];
    return chance(50) ? fit(as(y, x.dtype()), x.shape()) : as(fit(y, x.shape()), x.dtype());
  }

  Builder builder_;
  std::vector<Bounded> stock_;
  std::vector<Size> extents_;  // the few that shapes are drawn from, so that they often agree
  std::vector<Size> indices_;  // run-time numbers, such as the iterations of the open loops
  std::vector<Index> slots_;

 private:
  std::mt19937 random_;
};

}  // namespace weft::detail
// NOLINTEND(cppcoreguidelines-slicing)
