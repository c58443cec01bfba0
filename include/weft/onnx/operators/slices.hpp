// ONNX's operators that cut a tensor down, or add margins to it.
#pragma once

#include "weft/graph/build/untyped/pad.hpp"
#include "weft/onnx/operators/axes.hpp"

namespace weft::detail::onnx {

/// Files spell "to the end" as the greatest integer, which no arithmetic could take.
inline Integer moderated(Integer bound) {
  const bool may_be_huge =
      bound.builder == nullptr || bound.known() || bound.builder->graph.sizes[bound.in(*bound.builder)].late;
  return may_be_huge ? maximum(minimum(bound, beyond_extents), -beyond_extents) : bound;
}

inline Value slice(const Call& c) {
  const Value x = c[0];
  const Integers starts = c.settings(1, "starts");
  const Integers ends = c.settings(2, "ends");
  const Integers listed = c.settings(3, "axes");
  const Integers steps = c.has(4) ? c.settings(4) : Integers(starts.size(), 1);
  const AxisSet axes(c, listed.empty() ? AxisSet::first(std::ssize(starts)) : listed, x.rank());
  IndexMap map = IndexMap::identity(x.rank());
  Integers shape = extents(x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axes.has(axis).is(0)) continue;
    const Integer length = extent(x, axis);
    const Integer step = moderated(axes.entry(steps, axis, 1));
    c.require(step != 0, "a step is 0");
    // A backward range is a forward one along the mirrored axis, on which position p is -1 - p.
    const Integer forward = step > 0;
    const auto bound = [&](const Integers& list, Index otherwise) {
      const Integer given = moderated(axes.entry(list, axis, otherwise));
      return wrapped(choose(forward, given, -1 - given), length);
    };
    const Integer first = maximum(bound(starts, 0), 0);
    const Integer pace = choose(forward, step, 0 - step);
    const Integer span = maximum(minimum(bound(ends, beyond_extents), length) - first, 0);
    shape[static_cast<std::size_t>(axis)] = (span + pace - 1) / pace;
    map.start[axis] = choose(forward, first, length - 1 - first).in(c.builder);
    map.step[axis] = minimum(maximum(step, -1 - span), span + 1).in(c.builder);
    if (step.known() && std::abs(step.value()) <= INT32_MAX) map.step[axis] = step.in(c.builder);
  }
  return view(x, map, shape_of(c.builder, shape));
}

/// A negative width takes elements away.
inline Value padded(const Call& c, Value x, const Integers& before, const Integers& after, PadMode mode, Value fill) {
  Margins margins;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Integer front = before[static_cast<std::size_t>(axis)];
    const Integer back = after[static_cast<std::size_t>(axis)];
    const Integer length = extent(x, axis);
    const Integer total = length + front + back;
    c.require(total >= 0, "it would take away more than the whole axis");
    const Integer start = maximum(0 - front, 0);
    const Integer kept = maximum(length - start - maximum(0 - back, 0), 0);
    const Integer margin = minimum(maximum(front, 0), total);
    if (!same(kept, length)) x = part_of(x, axis, start, kept);
    margins.before.push_back(margin.in(c.builder));
    margins.after.push_back((total - margin - kept).in(c.builder));
  }
  return mode == PadMode::constant ? pad_with(x, margins, fill) : pad_from_itself(x, margins, mode);
}

inline Value pad(const Call& c) {
  const Value x = c[0];
  const Integers widths = c.settings(1, "pads");
  const AxisSet axes(c, c.has(3) ? c.settings(3) : AxisSet::first(x.rank()), x.rank());
  if (std::cmp_not_equal(widths.size(), 2 * axes.count())) fail("it needs two widths for each axis");
  Integers before;
  Integers after;
  for (int axis = 0; axis < x.rank(); ++axis) {
    before.push_back(axes.entry(widths, axis, 0));
    after.push_back(axes.entry(widths, axis, 0, widths.size() / 2));
  }
  const std::string mode = c.choice("mode", {"constant", "edge", "reflect", "symmetric", "wrap"});
  const Value fill = c.has(2) ? c.single(2) : c.builder.constant(DType::f64, to_bits(c.number("value", 0)));
  return padded(c, x, before, after,
                mode == "constant"    ? PadMode::constant
                : mode == "edge"      ? PadMode::edge
                : mode == "reflect"   ? PadMode::reflect
                : mode == "symmetric" ? PadMode::symmetric
                                      : PadMode::wrap,
                c.has(2) || c.opset < 11 ? c.rounded(fill) : c.filled(x.dtype(), 0, {}));
}

inline Value center_crop_pad(const Call& c) {
  const Value x = c[0];
  const Integers shape = c.settings(1);
  const AxisSet axes(c, c.find("axes") != nullptr ? c.settings(2, "axes") : AxisSet::first(x.rank()), x.rank());
  Integers before;
  Integers after;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Integer added = axes.entry(shape, axis, extent(x, axis)) - extent(x, axis);
    before.push_back(added / 2);
    after.push_back(added - added / 2);
  }
  return padded(c, x, before, after, PadMode::constant, c.filled(x.dtype(), 0, {}));
}

inline void add_slices(Operators& all) {
  all.insert({{"CenterCropPad", {center_crop_pad}}, {"Pad", {pad, 2}}, {"Slice", {slice}}});
}

}  // namespace weft::detail::onnx
