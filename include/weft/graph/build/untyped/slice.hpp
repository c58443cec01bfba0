// Slices and splits, and replacing a slice.
#pragma once

#include <cstdint>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/build/untyped/checker.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(too_many_cuts, shapes, "the slice names more axes than the operand has.");
WEFT_DETAIL_MISTAKE(cut_out_of_range, shapes, "an index or a window of the slice lies outside the operand's shape.");
WEFT_DETAIL_MISTAKE(cannot_split, shapes, "split: the number of parts must divide the axis's extent. See split_at.");
WEFT_DETAIL_MISTAKE(cannot_unstack, shapes, "unstack: the number of parts must be the axis's extent.");

/// Stands for a bound that is left out, as in `x[2:]`.
inline constexpr Index open_bound = INT64_MIN;

/// What a slice takes along one axis.
struct Cut {
  enum Form : std::uint8_t { range, at, window };

  Form form = range;
  Index start = open_bound, stop = open_bound, step = 1;  // a window's `stop` is its length
  int given = 0;                                          // how many of `start` and `stop` arrive as operands instead

  [[nodiscard]] constexpr bool is_valid() const {
    if (form == range) return step != 0 && step != open_bound && given >= 0 && given <= 2;
    return step == 1 && (given == 1 || (given == 0 && start != open_bound)) && (form == at || stop >= 0);
  }
};

struct Span {
  Size start = Sizes::zero, length = Sizes::zero;
};

/// Counts a negative position from the end.
constexpr Size wrap_position(Sizes& sizes, Size position, Size extent) {
  if (sizes[position].kind == SizeKind::input) return position;  // an argument's extent
  return sizes.add(position, sizes.multiply(sizes.less(position, Sizes::zero), extent));
}

/// NumPy's rule: bounds wrap once and are then clamped. `none` is a bound that is left out.
constexpr Span range_span(Sizes& sizes, Size start, Size stop, Index step, Size extent) {
  // A backward range is a forward one along the mirrored axis, on which position p is -1 - p.
  const auto bound = [&](Size given, Size otherwise) {
    if (given == none) return otherwise;
    return wrap_position(sizes, step > 0 ? given : sizes.subtract(sizes.constant(-1), given), extent);
  };
  const auto sign_of = [&](Size given) {
    return given == none || !sizes.is_constant(given) ? 0 : (sizes[given].value < 0) == (step > 0) ? -1 : 1;
  };
  // A start past the end, or a stop before the beginning, gives length 0 without being clamped. Leaving out what the
  // signs make needless also gives x[2:], x[1:-1] and x[:-2] one and the same extent.
  Size first = bound(start, Sizes::zero);
  Size last = bound(stop, extent);
  if (start != none && sign_of(start) <= 0) first = sizes.maximum(first, Sizes::zero);
  if (stop != none && sign_of(stop) >= 0) last = sizes.minimum(last, extent);
  Size length = sizes.subtract(last, first);
  if (first != Sizes::zero || (stop != none && sign_of(stop) <= 0)) length = sizes.maximum(length, Sizes::zero);
  const Index pace = step > 0 ? step : -step;
  length = sizes.divide(sizes.add(length, sizes.constant(pace - 1)), pace);
  return {step > 0 ? first : sizes.subtract(sizes.add(extent, sizes.constant(-1)), first), length};
}

/// The window that some cuts select, and `x` behind the guards that keep it inside.
struct Selection {
  Value x;
  IndexMap map;
  Extents shape;
};

constexpr Selection select_window(Value x, Items<Cut> cuts, Arguments bounds, const char* operation) {
  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  Checker check(operation, x);
  check.require(cuts.count <= from.rank, too_many_cuts);
  int needed = 0;
  for (const Cut& cut : cuts) needed += check.require(cut.is_valid(), bad_setting) ? cut.given : 0;
  check.require(needed == bounds.count, bad_setting);
  if (check.failed) return {x, IndexMap::identity(from.rank), from};

  Checker check_bounds(operation, *x.builder, bounds);
  const Argument* next = bounds.begin();
  Selection result{x, IndexMap::into(from.rank), {}};
  for (int axis = 0; axis < from.rank; ++axis) {
    const Cut cut = axis < cuts.count ? cuts[axis] : Cut{};
    const auto bound = [&](Index fixed, int which) {
      return cut.given > which     ? size_of(check_bounds.integer(*next++))
             : fixed == open_bound ? none
                                   : sizes.constant(fixed);
    };
    const Size start = bound(cut.start, 0);
    Span span;
    if (cut.form == Cut::range) {
      span = range_span(sizes, start, bound(cut.stop, 1), cut.step, from[axis]);
    } else {
      // A loop's iteration is never negative, and without the wrap its addresses stay linear.
      const bool counts_up =
          sizes[start].kind == SizeKind::measured && x.builder->graph[sizes[start].node].kind == Kind::loop;
      span = {counts_up ? start : wrap_position(sizes, start, from[axis]),
              sizes.constant(cut.form == Cut::at ? 1 : cut.stop)};
      const char* const problem =
          cut.form == Cut::at ? "index # is out of range for shape {}" : "a window at # does not fit in shape {}";
      const auto order = [&](Size low, Size high) {
        return Check{low, Check::at_most, high, operation, problem, {{start}, from}, &cut_out_of_range};
      };
      const Size room = sizes.subtract(from[axis], span.length);
      if (cut.form == Cut::window && sizes.value_or(room, 0) < 0) reject(*x.builder, order(span.start, room));
      if (!counts_up) result.x = guard(result.x, order(Sizes::zero, span.start));
      result.x = guard(result.x, order(span.start, room));
    }
    result.map.start[axis] = span.start;
    if (cut.form == Cut::at) continue;
    result.map.walk(axis, sizes.constant(cut.step));
    result.shape.push_back(span.length);
  }
  return result;
}

namespace untyped {

/// `bounds` has the cuts' run-time bounds, in order. Axes after the last cut are taken whole.
constexpr Value slice(Value x, Items<Cut> cuts, Arguments bounds = {}) {
  const Selection selection = select_window(x, cuts, bounds, "slice");
  return view(selection.x, selection.map, selection.shape);
}

constexpr Value update_slice(Value x, Argument values, Items<Cut> cuts, Arguments bounds = {}) {
  Checker("update_slice", x, values).has_type(values, x.dtype());
  const Selection selection = select_window(x, cuts, bounds, "update_slice");
  return update(selection.x, selection.map, fit_values(values.as(x.dtype()), selection.shape, "update_slice"));
}

/// Number `which` of some equal parts.
constexpr Value split(Value x, int axis, Index parts, Index which) {
  Checker check("split", x);
  Sizes& sizes = x.sizes();
  const Extents shape = x.shape();
  axis = check.axis(axis, shape.rank);
  check.require(which >= 0 && which < parts, bad_setting);
  if (check.failed) return x;
  const Size length = sizes.divide(shape[axis], parts);
  x = guard(x, {sizes.remainder(shape[axis], parts),
                Check::equal,
                Sizes::zero,
                "split",
                "shape {} does not divide into # equal parts",
                {shape, {sizes.constant(parts)}},
                &cannot_split});
  return part_along(x, axis, sizes.multiply(length, sizes.constant(which)), length);
}

/// Position `which` of an axis that has `count`, and which goes.
constexpr Value unstack(Value x, int axis, Index count, Index which) {
  Checker check("unstack", x);
  Sizes& sizes = x.sizes();
  axis = check.axis(axis, x.rank());
  check.require(which >= 0 && which < count, bad_setting);
  if (check.failed) return x;
  x = expect_extent(x, axis, sizes.constant(count),
                    {.operation = "unstack",
                     .problem = "shape {} does not have # positions along the axis",
                     .shown = {x.shape(), {sizes.constant(count)}},
                     .mistake = &cannot_unstack});
  return without_axes(part_along(x, axis, sizes.constant(which), Sizes::one), 1 << axis);
}

/// The part `start:stop` along an axis.
constexpr Value split_at(Value x, int axis, Index start, Index stop) {
  Checker check("split_at", x);
  Cut cuts[max_rank];
  axis = check.axis(axis, x.rank());
  cuts[axis] = {.start = start, .stop = stop};
  return check.failed ? x : slice(x, Items(cuts, axis + 1));
}

}  // namespace untyped
}  // namespace weft::detail
