// Slides windows over an array of shape [batch, positions..., channels], and pools them.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/graph/build/untyped/pad.hpp"

namespace weft {

/// How far windows go at the edges, as in TensorFlow.
enum class Padding : std::uint8_t {
  valid,  // only as far as they fit
  same,   // far enough for ceil(extent / stride) results. An odd margin has its extra place at the end
};

namespace detail {

WEFT_DETAIL_MISTAKE(bad_window_options, settings,
                    "each window size, stride and dilation must be positive and no padding negative, and each must be "
                    "given once or once for each spatial axis.");
WEFT_DETAIL_MISTAKE(not_channels_last, shapes,
                    "the input must have the shape [batch, length, channels] in 1-D, [batch, height, width, channels] "
                    "in 2-D, and [batch, depth, height, width, channels] in 3-D.");
WEFT_DETAIL_MISTAKE(window_does_not_fit, misfit,
                    "the window (second) is empty, or larger than the input with its padding (-1 is dyn).");
WEFT_DETAIL_MISTAKE(pools_only_padding, settings, "the padding must be narrower than a window.");

inline constexpr int most_spatial_axes = 3;

/// One number for all spatial axes, or one for each.
struct Spatial {
  Index at[most_spatial_axes];
  int count;

  constexpr Spatial(Index all) : at{all, all, all}, count(1) {}
  constexpr Spatial(Index height, Index width) : at{height, width, width}, count(2) {}
  constexpr Spatial(Index depth, Index height, Index width) : at{depth, height, width}, count(3) {}
#if defined(__NVCC__)
  /// nvcc spells a template argument for the host compiler as a list of its members.
  constexpr Spatial(const Index (&each)[3], int given) : at{each[0], each[1], each[2]}, count(given) {}
#endif

  [[nodiscard]] constexpr Index operator[](int axis) const { return at[axis]; }
  [[nodiscard]] constexpr bool suits(int axes, Index least = 1) const {
    return at[0] >= least && at[1] >= least && at[2] >= least && (count == 1 || count == axes);
  }
};

/// The padding of one axis.
struct Sides {
  Index before, after;

  constexpr Sides(Index both) : before(both), after(both) {}
  constexpr Sides(Index front, Index back) : before(front), after(back) {}
};

/// A `Padding`, or one width for all sides, or the `Sides` of each axis.
struct Borders {
  Spatial before = 0, after = 0;
  bool is_same = false;

  constexpr Borders(Padding rule) : is_same(rule == Padding::same) {}
  constexpr Borders(Index all) : before(all), after(all) {}
  constexpr Borders(Sides all) : before(all.before), after(all.after) {}
  constexpr Borders(Sides height, Sides width)
      : before(height.before, width.before), after(height.after, width.after) {}
  constexpr Borders(Sides depth, Sides height, Sides width)
      : before(depth.before, height.before, width.before), after(depth.after, height.after, width.after) {}
#if defined(__NVCC__)
  template <std::same_as<bool> Bool>
  constexpr Borders(Spatial front, Spatial back, Bool same) : before(front), after(back), is_same(same) {}
#endif
};

/// The view [batch, windows..., places in a window..., channels] of an array with margins.
struct Windows {
  IndexMap map;
  Extents shape;
  Margins margins;

  [[nodiscard]] constexpr Value of(Value x, Bits fill) const {
    return view(pad_with(x, margins, x.builder->constant(x.dtype(), fill)), map, shape);
  }
  /// The mask of the axes within a window.
  [[nodiscard]] constexpr int places() const { return all_axes(shape.rank / 2 - 1) << shape.rank / 2; }
};

struct Sliding {
  Spatial strides, dilation;
  Borders padding;
  bool rounds_up = false;  // A last window may reach beyond the padding, if it starts before that.

  /// The input that one window covers.
  [[nodiscard]] constexpr Size span(Sizes& sizes, int axis, Size window) const {
    return sizes.add(sizes.multiply(sizes.subtract(window, Sizes::one), sizes.constant(dilation[axis])), Sizes::one);
  }
  /// The input that `count` windows cover.
  [[nodiscard]] constexpr Size reach(Sizes& sizes, int axis, Size window, Size count) const {
    const Size last = sizes.multiply(sizes.subtract(count, Sizes::one), sizes.constant(strides[axis]));
    return sizes.add(last, span(sizes, axis, window));
  }

  /// How windows lie along one axis.
  struct Course {
    Size count, before, after;
  };

  [[nodiscard]] constexpr Course along(Sizes& sizes, int axis, Size extent, Size window) const {
    const Index stride = strides[axis];
    const Size covered = span(sizes, axis, window);
    const auto in_strides = [&](Size places, Index more) {
      return sizes.divide(sizes.add(places, sizes.constant(more + stride - 1)), stride);
    };
    const auto excess = [&](Size count) { return sizes.subtract(reach(sizes, axis, window, count), extent); };
    if (padding.is_same) {
      const Size count = in_strides(extent, 0);
      // At stride 1 the margins do not depend on the extent, and so stay static.
      const Size margins =
          stride == 1 ? sizes.subtract(covered, Sizes::one) : sizes.maximum(excess(count), Sizes::zero);
      const Size before = sizes.divide(margins, 2);
      return {count, before, sizes.subtract(margins, before)};
    }
    const Size before = sizes.constant(padding.before[axis]);
    const Size after = sizes.constant(padding.after[axis]);
    const Size room = sizes.add(sizes.subtract(extent, covered), sizes.add(before, after));
    if (!rounds_up || stride == 1) return {in_strides(room, 1), before, after};
    const Size count = sizes.minimum(in_strides(room, stride), in_strides(sizes.add(extent, before), 0));
    return {count, before, sizes.maximum(sizes.subtract(excess(count), before), after)};
  }

  /// That `x` has this many spatial axes, and that the options suit them.
  constexpr void check_input(Checker& check, Value x, int axes) const {
    check.require(
        strides.suits(axes) && dilation.suits(axes) && padding.before.suits(axes, 0) && padding.after.suits(axes, 0),
        bad_window_options);
    check.require(x.rank() == axes + 2, not_channels_last);
  }

  /// `x`, provided that a window has some places.
  static constexpr Value expect_places(Value x, const Extents& window, const char* operation) {
    const char* const problem = "the window's shape {} is empty";
    for (const Size extent : window)
      x = guard(x, {Sizes::one, Check::at_most, extent, operation, problem, {window}, &window_does_not_fit});
    return x;
  }

  /// `x`, provided that a window also fits.
  [[nodiscard]] constexpr Value expect_room(Value x, const Extents& window, const char* operation) const {
    Sizes& sizes = x.sizes();
    const Extents from = x.shape();
    const char* const problem = "shape {} has no room for a window of shape {}";
    x = expect_places(x, window, operation);
    for (int axis = 0; axis < window.rank && !padding.is_same; ++axis) {
      const Size added = sizes.add(sizes.constant(padding.before[axis]), sizes.constant(padding.after[axis]));
      const Size needed = sizes.subtract(span(sizes, axis, window[axis]), added);
      x = guard(x, {needed, Check::at_most, from[axis + 1], operation, problem, {from, window}, &window_does_not_fit});
    }
    return x;
  }

  /// This many windows along each axis of an array of shape `from`, which needs no margins.
  [[nodiscard]] constexpr Windows laid_out(Sizes& sizes, const Extents& from, const Extents& window,
                                           const Extents& counts) const {
    IndexMap map = IndexMap::into(from.rank);
    map.walk(0);
    for (int axis = 0; axis < window.rank; ++axis) map.walk(axis + 1, sizes.constant(strides[axis]));
    for (int axis = 0; axis < window.rank; ++axis) map.walk(axis + 1, sizes.constant(dilation[axis]));
    map.walk(from.rank - 1);
    return {map, splice_axes(from, 1, window.rank, splice_axes(window, 0, 0, counts)), {map.start, map.start}};
  }

  /// All the windows of an array of shape `from`.
  [[nodiscard]] constexpr Windows over(Sizes& sizes, const Extents& from, const Extents& window) const {
    Windows windows = laid_out(sizes, from, window, window);
    for (int axis = 0; axis < window.rank; ++axis) {
      const Course course = along(sizes, axis, from[axis + 1], window[axis]);
      windows.shape[axis + 1] = course.count;
      windows.margins.before[axis + 1] = course.before;
      windows.margins.after[axis + 1] = course.after;
    }
    return windows;
  }
};

}  // namespace detail

/// Each of `size`, `strides` and `dilation` is one number, or one for each axis, as in `{height, width}`. `padding` is
/// as in `ConvOptions`.
struct PoolingOptions {
  detail::Spatial size = 2;
  detail::Spatial strides = size;
  detail::Borders padding = Padding::valid;
  detail::Spatial dilation = 1;
  bool ceil_mode = false;       // Keeps a last window that reaches beyond the padding, unless it starts there.
  bool counts_padding = false;  // A mean takes the padding as zeros.
};

namespace detail {

/// How many places of each window count towards its mean, in a shape that broadcasts to that of the means.
constexpr Value places_in_means(Value x, const Extents& window, const PoolingOptions& options) {
  Builder& builder = *x.builder;
  Sizes& sizes = x.sizes();
  const Sliding sliding{options.strides, options.dilation, options.padding, options.ceil_mode};
  Extents image = with_extent(with_extent(x.shape(), 0, Sizes::one), window.rank + 1, Sizes::one);
  Windows windows = sliding.over(sizes, image, window);
  bool are_all = true;
  for (int axis = 1; axis <= window.rank; ++axis) {
    Size& before = windows.margins.before[axis];
    Size& after = windows.margins.after[axis];
    if (options.counts_padding) {
      const Size given = options.padding.is_same ? after : sizes.constant(options.padding.after[axis - 1]);
      image[axis] = sizes.add(image[axis], sizes.add(before, given));
      before = Sizes::zero;
      after = sizes.subtract(after, given);
    }
    are_all = are_all && before == Sizes::zero && after == Sizes::zero;
  }
  if (are_all) return cast(builder.value_of(sizes.product(window)), x.dtype());
  return reduce_sum(windows.of(builder.constant(x.dtype(), to_bits(1.0), image), 0), windows.places());
}

/// The mean of each window, or else its greatest element.
constexpr Value pool_windows(const char* operation, int axes, bool averages, Value x, const PoolingOptions& options) {
  const Sliding sliding{options.strides, options.dilation, options.padding, options.ceil_mode};
  Checker check(operation, x);
  check.accepts(!averages || is_floating(x.dtype()));
  check.require(options.size.suits(axes), bad_window_options);
  sliding.check_input(check, x, axes);
  for (int axis = 0; axis < axes && !check.failed; ++axis) {
    const Index widest = checked(SizeKind::multiply, options.size[axis] - 1, options.dilation[axis]);
    check.require(options.padding.before[axis] <= widest && options.padding.after[axis] <= widest, pools_only_padding);
  }
  if (check.failed) return x;

  const Extents window = x.builder->inputs(leading_axes(Dims{options.size[0], options.size[1], options.size[2]}, axes));
  const Value wide = sliding.expect_room(widen(x), window, operation);
  const Windows windows = sliding.over(x.sizes(), x.shape(), window);
  const Bits fill = averages ? 0 : lowest(wide.dtype());
  const Value result = reduce(windows.of(wide, fill), windows.places(),
                              averages ? op_info<prim::Add, 2> : op_info<prim::Maximum, 2>, fill);
  return cast(averages ? result / places_in_means(wide, window, options) : result, x.dtype());
}

namespace untyped {

constexpr Value max_pool1d(Value x, const PoolingOptions& how) { return pool_windows("max_pool1d", 1, false, x, how); }
constexpr Value max_pool2d(Value x, const PoolingOptions& how) { return pool_windows("max_pool2d", 2, false, x, how); }
constexpr Value max_pool3d(Value x, const PoolingOptions& how) { return pool_windows("max_pool3d", 3, false, x, how); }
constexpr Value avg_pool1d(Value x, const PoolingOptions& how) { return pool_windows("avg_pool1d", 1, true, x, how); }
constexpr Value avg_pool2d(Value x, const PoolingOptions& how) { return pool_windows("avg_pool2d", 2, true, x, how); }
constexpr Value avg_pool3d(Value x, const PoolingOptions& how) { return pool_windows("avg_pool3d", 3, true, x, how); }

}  // namespace untyped
}  // namespace detail
}  // namespace weft
