// Convolutions and pooling, which slide windows over an array of shape [batch, positions..., channels].
#pragma once

#include <cstdint>

#include "weft/graph/build/untyped/pad.hpp"

namespace weft {

/// How far windows go at the edges, as in TensorFlow.
enum class Padding : std::uint8_t {
  valid,  // only as far as they fit
  same,   // far enough for ceil(extent / stride) results. An odd margin has its extra place at the end
};

namespace detail {

WEFT_DETAIL_MISTAKE(
    bad_window_options, settings,
    "each window size, stride and dilation must be positive, and one number or one for each spatial axis.");
WEFT_DETAIL_MISTAKE(not_channels_last, shapes,
                    "the input must have the shape [batch, length, channels] in 1-D, and [batch, height, width, "
                    "channels] in 2-D.");
WEFT_DETAIL_MISTAKE(window_does_not_fit, misfit,
                    "the window (second) is empty, or larger than the input that Padding::valid leaves (-1 is dyn).");
WEFT_DETAIL_MISTAKE(kernel_does_not_match, shapes,
                    "the kernel (second) must have the shape [window..., channels, filters], with the rank and the "
                    "channels of the input (-1 is dyn).");

/// A number for every spatial axis, or one for the height and one for the width.
struct Spatial {
  Index first, second;

  constexpr Spatial(Index all) : first(all), second(all) {}
  constexpr Spatial(Index height, Index width) : first(height), second(width) {}

  [[nodiscard]] constexpr Index operator[](int axis) const { return axis == 0 ? first : second; }
  [[nodiscard]] constexpr bool suits(int axes) const {
    return first > 0 && second > 0 && (axes == 2 || first == second);
  }
};

struct Sliding {
  Spatial strides, dilation;
  Padding padding;

  /// How windows lie along one axis.
  struct Course {
    Size span, count;  // the input that one window covers, and the number of windows
    Size before = Sizes::zero, after = Sizes::zero;
  };

  [[nodiscard]] constexpr Course along(Sizes& sizes, int axis, Size extent, Size window) const {
    const Size stride = sizes.constant(strides[axis]);
    const Size span =
        sizes.add(sizes.multiply(sizes.subtract(window, Sizes::one), sizes.constant(dilation[axis])), Sizes::one);
    const Size starts = padding == Padding::same ? extent : sizes.add(sizes.subtract(extent, span), Sizes::one);
    const Size count = sizes.divide(sizes.add(starts, sizes.constant(strides[axis] - 1)), strides[axis]);
    if (padding == Padding::valid) return {span, count};
    const Size reach = sizes.add(sizes.multiply(sizes.subtract(count, Sizes::one), stride), span);
    // At stride 1 the margins do not depend on the extent, and so stay static.
    const Size margins = strides[axis] == 1 ? sizes.subtract(span, Sizes::one)
                                            : sizes.maximum(sizes.subtract(reach, extent), Sizes::zero);
    const Size before = sizes.divide(margins, 2);
    return {span, count, before, sizes.subtract(margins, before)};
  }

  /// That `x` has this many spatial axes, and that the options suit them.
  constexpr void check_input(Checker& check, Value x, int axes) const {
    check.require(strides.suits(axes) && dilation.suits(axes), bad_window_options);
    check.require(x.rank() == axes + 2, not_channels_last);
  }

  /// The view [batch, windows..., places in a window..., channels], with `fill` beyond the edges.
  [[nodiscard]] constexpr Value windows(Value x, const Extents& window, Bits fill, const char* operation) const {
    Sizes& sizes = x.sizes();
    const Extents from = x.shape();
    const char* const problem = "shape {} has no room for a window of shape {}";
    IndexMap map = IndexMap::into(from.rank);
    Margins margins{map.start, map.start};
    Extents shape{from[0]};
    map.walk(0);
    for (int axis = 0; axis < window.rank; ++axis) {
      const Course course = along(sizes, axis, from[axis + 1], window[axis]);
      x = guard(x, {Sizes::one,
                    Check::at_most,
                    window[axis],
                    operation,
                    "the window's shape {} is empty",
                    {window},
                    &window_does_not_fit});
      if (padding == Padding::valid)
        x = guard(
            x, {course.span, Check::at_most, from[axis + 1], operation, problem, {from, window}, &window_does_not_fit});
      margins.before[axis + 1] = course.before;
      margins.after[axis + 1] = course.after;
      map.walk(axis + 1, sizes.constant(strides[axis]));
      shape.push_back(course.count);
    }
    for (int axis = 0; axis < window.rank; ++axis) {
      map.walk(axis + 1, sizes.constant(dilation[axis]));
      shape.push_back(window[axis]);
    }
    map.walk(from.rank - 1);
    shape.push_back(from[from.rank - 1]);
    return view(pad_with(x, margins, x.builder->constant(x.dtype(), fill)), map, shape);
  }
};

}  // namespace detail

/// Each of `strides` and `dilation` is one number, or in 2-D also `{height, width}`.
struct ConvOptions {
  detail::Spatial strides = 1;
  detail::Spatial dilation = 1;
  Padding padding = Padding::valid;
};

/// Each of `size` and `strides` is one number, or in 2-D also `{height, width}`.
struct PoolingOptions {
  detail::Spatial size = 2;
  detail::Spatial strides = size;
  Padding padding = Padding::valid;
};

namespace detail {

/// One matrix product of the windows and the kernel.
constexpr Value convolve(const char* operation, int axes, Value x, Value kernel, const ConvOptions& options) {
  const Sliding sliding{options.strides, options.dilation, options.padding};
  Checker check(operation, x, kernel);
  const DType type = check.common_type().dtype;
  check.accepts_with_complex(type != DType::boolean);
  sliding.check_input(check, x, axes);
  check.require(kernel.rank() == x.rank(), kernel_does_not_match);
  if (check.failed) return x;

  Sizes& sizes = x.sizes();
  const int last = x.rank() - 1;
  const Check complaint{.operation = operation,
                        .problem = "an input of shape {} and a kernel of shape {} differ in their channels",
                        .shown = {x.shape(), kernel.shape()},
                        .mistake = &kernel_does_not_match};
  const Size channels = sizes.is_constant(x.shape()[last]) ? x.shape()[last] : kernel.shape()[last - 1];
  x = expect_extent(widen(x), last, channels, complaint);
  kernel = expect_extent(widen(kernel), last - 1, channels, complaint);

  const Extents weights = kernel.shape();
  const Value windows = sliding.windows(x, leading_axes(weights, last - 1), 0, operation);
  Extents shape = leading_axes(windows.shape(), last);
  const Size depth = sizes.product(leading_axes(weights, last));
  const Value rows = reshape(windows, {sizes.product(shape), depth});
  shape.push_back(weights[last]);
  return cast(reshape(dot(rows, reshape(kernel, {depth, weights[last]})), shape), type);
}

/// The mean of each window, or else its greatest element.
constexpr Value pool_windows(const char* operation, int axes, bool averages, Value x, const PoolingOptions& options) {
  const Sliding sliding{options.strides, 1, options.padding};
  Checker check(operation, x);
  check.accepts(!averages || is_floating(x.dtype()));
  check.require(options.size.suits(axes), bad_window_options);
  sliding.check_input(check, x, axes);
  if (check.failed) return x;

  Builder& builder = *x.builder;
  const Value wide = widen(x);
  const Extents window = builder.inputs(leading_axes(Dims{options.size[0], options.size[1]}, axes));
  const auto pooled = [&](Value of) {
    const Bits fill = averages ? 0 : lowest(of.dtype());
    return reduce(sliding.windows(of, window, fill, operation), all_axes(axes) << (axes + 1),
                  averages ? op_info<prim::Add, 2> : op_info<prim::Maximum, 2>, fill);
  };
  const Value result = pooled(wide);
  if (!averages) return cast(result, x.dtype());
  const Extents image = with_extent(with_extent(x.shape(), 0, Sizes::one), axes + 1, Sizes::one);
  const Value counts = options.padding == Padding::valid
                           ? cast(builder.value_of(x.sizes().product(window)), wide.dtype())
                           : pooled(builder.constant(wide.dtype(), to_bits(1.0), image));
  return cast(result / counts, x.dtype());
}

namespace untyped {

constexpr Value conv1d(Value x, Value kernel, const ConvOptions& how) { return convolve("conv1d", 1, x, kernel, how); }
constexpr Value conv2d(Value x, Value kernel, const ConvOptions& how) { return convolve("conv2d", 2, x, kernel, how); }
constexpr Value max_pool1d(Value x, const PoolingOptions& how) { return pool_windows("max_pool1d", 1, false, x, how); }
constexpr Value max_pool2d(Value x, const PoolingOptions& how) { return pool_windows("max_pool2d", 2, false, x, how); }
constexpr Value avg_pool1d(Value x, const PoolingOptions& how) { return pool_windows("avg_pool1d", 1, true, x, how); }
constexpr Value avg_pool2d(Value x, const PoolingOptions& how) { return pool_windows("avg_pool2d", 2, true, x, how); }

}  // namespace untyped
}  // namespace detail
}  // namespace weft
