// ONNX's operators that read a tensor between its elements.
#pragma once

#include "weft/onnx/operators/elementwise.hpp"
#include "weft/onnx/operators/indexing.hpp"
#include "weft/onnx/operators/windows.hpp"

namespace weft::detail::onnx {

/// Linear, or Keys's cubic with the coefficient `a`.
struct Interpolation {
  bool is_cubic = false;
  double a = -0.75;

  [[nodiscard]] int radius() const { return is_cubic ? 2 : 1; }

  [[nodiscard]] Value weight(Value distance) const {
    const Value x = call<prim::Abs>(distance);
    if (!is_cubic) return call<prim::Maximum>(1 - x, 0);
    const Value outer = where(x < 2, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a, 0);
    return where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, outer);
  }
};

inline Value as_index(Value position, Integer length) {
  const Value last = value_of(*position.builder, length - 1);
  return call<prim::Minimum>(call<prim::Maximum>(cast(position, DType::i64), 0), last);
}

/// How `Resize` changes one axis. The numbers are doubles of rank 0.
struct AxisResizing {
  int axis;
  Integer length;
  Value scale, begin{}, end{};  // the last two only for a crop

  /// Where each element of the result lies in the input.
  [[nodiscard]] Value sources(const Call& c, const std::string& mode, Integer before) const {
    const Value i = cast(c.positions(length), DType::f64);
    const Value last = c.value(before - 1, DType::f64);
    const Value steps = c.value(maximum(length - 1, 1), DType::f64);
    const Value has_several = c.value(length > 1, DType::boolean);
    const Value centred = (i + 0.5) / scale - 0.5;
    if (mode == "asymmetric") return i / scale;
    if (mode == "align_corners") return i * last / steps;
    if (mode == "pytorch_half_pixel") return where(has_several, centred, 0);
    if (mode == "tf_half_pixel_for_nn") return (i + 0.5) / scale;
    if (mode == "half_pixel_symmetric") return centred + (last + 1 - c.value(length, DType::f64) / scale) / 2;
    if (mode == "half_pixel") return centred;
    return where(has_several, i * (end - begin) * last / steps, (end - begin) * last / 2) + begin * last;
  }

  [[nodiscard]] Value nearest(const Call& c, Value x, Value at) const {
    const std::string mode =
        c.opset < 11 ? "floor" : c.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
    if (mode.starts_with("round")) at = mode == "round_prefer_floor" ? at - 0.5 : at + 0.5;
    at = mode == "ceil" || mode == "round_prefer_floor" ? call<prim::Ceil>(at) : call<prim::Floor>(at);
    return gather_along(x, axis, as_index(at, extent(x, axis)));
  }

  [[nodiscard]] Value interpolated(const Call& c, Value x, Value at, Interpolation how) const {
    const Value sharpness = c.flag("antialias") ? call<prim::Minimum>(scale, 1) : constant_like(scale, 1);
    const Integer reach = integers_in(cast(call<prim::Ceil>(how.radius() / sharpness), DType::i64))[0];
    const Extents taps = valid_shape(c, {length, reach * 2});
    at = insert_axes(at, 2, taps);
    const Value places = call<prim::Floor>(at) + cast(c.builder.iota(taps, 1) - c.value(reach - 1), DType::f64);
    const Value indices = as_index(places, extent(x, axis));
    Value weights = how.weight((places - at) * sharpness);
    if (c.flag("exclude_outside")) weights = where(cast(indices, DType::f64) == places, weights, 0);
    weights = cast(weights / spread(reduce_sum(weights, 2), 2, weights), x.dtype());
    const Value neighbours = gather_along(x, axis, indices);
    weights = insert_axes(weights, ~(3 << axis), neighbours.shape());
    return reduce_sum(where(weights == 0, 0, neighbours * weights), 2 << axis);
  }
};

/// One for each axis that may change.
inline std::vector<AxisResizing> resizings_of(const Call& c, bool crops) {
  const Value x = c[0];
  std::vector<AxisResizing> all;
  const Integers axes = c.list("axes").empty() ? AxisSet::first(x.rank()) : c.settings(4, "axes");
  const Index count = AxisSet(c, axes, x.rank()).count();
  const auto numbers = [&](std::size_t input, Index length) {
    return cast(c.with_shape(c[input], {length}), DType::f64);
  };
  const Integers sizes = c.settings(3);
  if (!sizes.empty() && std::ssize(sizes) != count) fail("it needs one size for each axis");
  const Value scales = sizes.empty() ? numbers(c.opset < 11 ? 1 : 2, count) : Value{};
  const auto fixed_scales = sizes.empty() ? c.builder.elements.numbers(scales) : std::nullopt;
  const std::string policy = c.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const bool keeps_ratio = !sizes.empty() && policy != "stretch";
  const auto length_by = [&](Value scale, Integer before, double more) {
    return integers_in(cast(c.value(before, DType::f64) * scale + more, DType::i64))[0];
  };
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const int axis = axis_within(axes[i].known().value_or(0), x.rank());
    const Integer before = extent(x, axis);
    const Value scale = sizes.empty() ? row_of(scales, static_cast<Index>(i))
                                      : c.value(sizes[i], DType::f64) / c.value(before, DType::f64);
    const double factor = fixed_scales ? (*fixed_scales)[i] : 0;
    const bool is_whole = factor >= 1 && factor <= INT32_MAX && factor == std::floor(factor);
    const Integer length = !sizes.empty() ? sizes[i]
                           : is_whole     ? before * static_cast<Index>(factor)
                                          : length_by(scale, before, 0);
    if (!crops && !keeps_ratio && (is_whole || !sizes.empty()) && same(length, before)) continue;
    AxisResizing& resizing = all.emplace_back(AxisResizing{axis, length, scale});
    if (crops) resizing.begin = row_of(numbers(1, 2 * count), static_cast<Index>(i));
    if (crops) resizing.end = row_of(numbers(1, 2 * count), static_cast<Index>(i) + count);
  }
  if (!keeps_ratio) return all;
  Value common = all[0].scale;
  for (const AxisResizing& each : all)
    common = policy == "not_larger" ? call<prim::Minimum>(common, each.scale) : call<prim::Maximum>(common, each.scale);
  for (AxisResizing& each : all) each.length = length_by(each.scale = common, extent(x, each.axis), 0.5);
  return all;
}

inline Value resize(const Call& c) {
  const std::string mode = c.choice("mode", {"nearest", "linear", "cubic"});
  const std::string coordinates =
      c.opset < 11 ? "asymmetric"
                   : c.choice("coordinate_transformation_mode",
                              {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                               "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  const bool crops = coordinates == "tf_crop_and_resize";
  const Interpolation how{mode == "cubic", c.number("cubic_coeff_a", -0.75F)};
  // With the channels last, it gathers whole rows.
  const int rank = c[0].rank();
  Value x = mode == "nearest" ? c[0] : c.floats(0);
  if (rank > 2) x = channels_last(x);
  for (AxisResizing each : resizings_of(c, crops)) {
    c.require(each.length >= 0, "an extent is negative");
    if (rank > 2 && each.axis > 0) each.axis = each.axis == 1 ? rank - 1 : each.axis - 1;
    const Integer before = extent(x, each.axis);
    const Value at = each.sources(c, coordinates, before);
    x = mode == "nearest" ? each.nearest(c, x, at) : each.interpolated(c, x, at, how);
    if (!crops) continue;
    const Value is_outside = call<prim::LogicalOr>(at<0, at> c.value(before - 1, DType::f64));
    const Value fill = c.filled(DType::f64, c.number("extrapolation_value", 0), {});
    x = where(along(is_outside, each.axis, rank), cast(fill, x.dtype()), x);
  }
  return c.rounded(rank > 2 ? channels_first(x) : x);
}

/// Along one axis, the elements that each point of a grid reads.
struct GridTaps {
  Values indices, weights;

  GridTaps(const Call& c, Value coordinate, Integer length) {
    const std::string mode = c.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
    const std::string padding = c.choice("padding_mode", {"zeros", "border", "reflection"});
    const double margin = c.flag("align_corners") ? 0 : 0.5;
    const Value span = c.value(length, coordinate.dtype()) + (2 * margin - 1);
    const auto brought_inside = [&](Value at) {
      if (padding != "reflection") return at;
      const Value phase = call<prim::Mod>(at + margin, 2 * call<prim::Maximum>(span, 1));
      return call<prim::Minimum>(phase, 2 * span - phase) - margin;
    };
    const Value at = (coordinate + 1) / 2 * span - margin;
    const Interpolation how{mode.ends_with("cubic")};
    const int reach = how.radius();
    for (int tap = 1 - reach; tap <= (mode == "nearest" ? 0 : reach); ++tap) {
      const Value place = mode == "nearest" ? call<prim::Rint>(brought_inside(at)) : call<prim::Floor>(at) + tap;
      const Value weight = mode == "nearest" ? constant_like(at, 1) : how.weight(place - at);
      indices.push_back(as_index(brought_inside(place), length));
      weights.push_back(padding == "zeros" ? where(cast(indices.back(), at.dtype()) == place, weight, 0) : weight);
    }
  }
};

inline Value grid_sample(const Call& c) {
  const Value x = c.floats(0, 3, 5);
  const int axes = x.rank() - 2;
  const Value grid = c.with_length(c.with_length(c.floats(1, x.rank(), x.rank()), 0, extent(x, 0)), axes + 1, axes);
  const Extents points = leading_axes(grid.shape(), axes + 1);
  Values rows{c.builder.iota(points, 0)};
  Values weights{c.builder.constant(grid.dtype(), to_bits(1.0), points)};
  for (int axis = 0; axis < axes; ++axis) {
    const Integer length = extent(x, axis + 2);
    const GridTaps taps(c, without_axes(part_of(grid, axes + 1, axes - 1 - axis, 1), 2 << axes), length);
    const Values outer_rows = std::exchange(rows, {});
    const Values outer_weights = std::exchange(weights, {});
    for (std::size_t outer = 0; outer < outer_rows.size(); ++outer) {
      for (const Value index : taps.indices) rows.push_back(outer_rows[outer] * c.value(length) + index);
      for (const Value weight : taps.weights) weights.push_back(outer_weights[outer] * weight);
    }
  }
  const Value pixels = reshaped(channels_last(x), {extent(x, 0) * count_of(x, 2, x.rank()), extent(x, 1)});
  Value sum;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Value weight = with_unit_axis(cast(weights[i], x.dtype()), axes + 1);
    const Value term = where(weight == 0, 0, gather_along(pixels, 0, rows[i]) * weight);
    sum = i == 0 ? term : sum + term;
  }
  return c.rounded(channels_first(sum));
}

inline Value affine_grid(const Call& c) {
  Integers shape = c.settings(1);
  if (shape.size() != 4 && shape.size() != 5) fail("the size must have 4 or 5 entries");
  shape.erase(shape.begin() + 1);
  const int axes = static_cast<int>(shape.size()) - 1;
  const Value theta = c.with_shape(c.floats(0), {shape[0], axes, axes + 1});
  shape.emplace_back(axes);
  const Extents whole = valid_shape(c, shape);
  const auto column = [&](int which) {
    return insert_axes(without_axes(part_of(theta, 2, which, 1), 4), all_axes(axes) << 1, whole);
  };
  Value grid = column(axes);
  for (int axis = 1; axis <= axes; ++axis) {
    const Value i = cast(c.builder.iota(whole, axis), theta.dtype());
    const Integer length = extent(i, axis);
    const Value at = c.flag("align_corners") ? 2 * i / c.value(maximum(length - 1, 1), i.dtype())
                                             : (2 * i + 1) / c.value(length, i.dtype());
    grid = grid + (at - 1) * column(axes - axis);
  }
  return c.rounded(grid);
}

inline void add_sampling(Operators& all) {
  all.insert(
      {{"AffineGrid", {affine_grid}}, {"GridSample", {grid_sample}}, {"Resize", {resize}}, {"Upsample", {resize, 9}}});
}

}  // namespace weft::detail::onnx
