// Adds margins to a tensor.
#pragma once

#include <cstdint>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/build/untyped/checker.hpp"
#include "weft/graph/primitives/remainder.hpp"

namespace weft {

/// What `pad` puts in the margins. The examples give `a b c` two more on each side.
enum class PadMode : std::uint8_t {
  constant,   // 0 0 a b c 0 0
  edge,       // a a a b c c c
  reflect,    // c b a b c b a
  symmetric,  // b a a b c c b
  wrap,       // b c a b c a b
};

namespace detail {

WEFT_DETAIL_MISTAKE(wrong_number_of_widths, shapes,
                    "pad: give a width before and one after for each axis, or one such pair for all of them.");

struct Margins {
  Extents before, after;
};

/// `fill` has rank 0, and no width is negative.
constexpr Value pad_with(Value x, const Margins& margins, Value fill) {
  Extents shape = x.shape();
  for (int axis = 0; axis < shape.rank; ++axis)
    shape[axis] = x.sizes().add(shape[axis], x.sizes().add(margins.before[axis], margins.after[axis]));
  if (shape == x.shape()) return x;
  IndexMap map = IndexMap::identity(shape.rank);
  map.start = margins.before;
  return update(stretch(fill, shape, {}), map, x);
}

/// Brings positions that lie outside an axis of `length` back inside.
constexpr Value fold_positions(Value positions, Value length, PadMode mode) {
  if (mode == PadMode::edge) return call<prim::Minimum>(call<prim::Maximum>(positions, 0), length - 1);
  if (mode == PadMode::wrap) return call<prim::Mod>(positions, length);
  const Value period = mode == PadMode::reflect ? length * 2 - 2 : length * 2;
  const Value phase = call<prim::Mod>(positions, period);
  return call<prim::Minimum>(phase, (mode == PadMode::reflect ? period : period - 1) - phase);
}

constexpr Value pad_from_itself(Value x, const Margins& margins, PadMode mode) {
  Builder& builder = *x.builder;
  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  // The last axis is gathered lane by lane, so it goes first, while there is least to gather.
  for (int axis = from.rank - 1; axis >= 0; --axis) {
    const Size added = sizes.add(margins.before[axis], margins.after[axis]);
    if (added == Sizes::zero) continue;
    x = guard(x, {sizes.minimum(added, Sizes::one),
                  Check::at_most,
                  from[axis],
                  "pad",
                  "shape {} is empty along an axis, so only a constant can extend it",
                  {from}});
    const Value positions = builder.iota({sizes.add(from[axis], added)}, 0);
    const Value shifted = positions - builder.value_of(margins.before[axis]);
    x = gather_along(x, axis, fold_positions(shifted, builder.value_of(from[axis]), mode));
  }
  return x;
}

namespace untyped {

/// `widths` has a pair for each axis, or one for all. `fill` is the value of a constant margin, by default 0.
constexpr Value pad(Value x, Items<Size> widths, PadMode mode, Argument fill = {}) {
  Checker check("pad", x, fill);
  const int rank = x.rank();
  if (fill.value.id == none) fill = x.builder->constant(x.dtype(), 0);
  check.has_type(fill, x.dtype());
  check.require(fill.value.rank() == 0, not_one_number);
  check.require(widths.count == 2 || widths.count == 2 * rank, wrong_number_of_widths);
  if (check.failed) return x;
  for (const Size width : widths)
    x = guard(x, {Sizes::zero, Check::at_most, width, "pad", "the width # is negative", {{width}}, &negative_extent});
  Margins margins;
  for (int axis = 0; axis < rank; ++axis) {
    margins.before.push_back(widths[2 * axis % widths.count]);
    margins.after.push_back(widths[(2 * axis + 1) % widths.count]);
  }
  return mode == PadMode::constant ? pad_with(x, margins, fill.as(x.dtype())) : pad_from_itself(x, margins, mode);
}

}  // namespace untyped
}  // namespace detail
}  // namespace weft
