// The windows that convolutions and pooling slide over an array of shape [batch, positions..., channels].
#pragma once

#include <cstdint>

#include "weft/ops/pad.hpp"

namespace weft {

/// How far windows go at the edges, as in TensorFlow.
enum class Padding : std::uint8_t {
  valid,  // only as far as they fit
  same,   // far enough for ceil(extent / stride) results. An odd margin has its extra place at the end
};

namespace detail {

WEFT_DETAIL_REFUSAL(
    BadWindowOptions,
    "each window size, stride and dilation must be positive, and one number or one for each spatial axis.");
WEFT_DETAIL_REFUSAL(NotChannelsLast,
                    "the input must have the shape [batch, length, channels] in 1-D, and [batch, height, width, "
                    "channels] in 2-D.");
WEFT_DETAIL_REFUSAL(WindowDoesNotFit,
                    "the window (second) is empty, or larger than the input that Padding::valid leaves (-1 is dyn).");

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

  /// The static shape with one place for each window. It is not valid if a window cannot fit.
  [[nodiscard]] constexpr Broadcast result_dims(const Dims& input, const Dims& window) const {
    Broadcast result{input};
    for (int axis = 0; axis < window.rank; ++axis) {
      Index& extent = result.dims[axis + 1];
      const bool is_known = extent != dyn && (window[axis] != dyn || padding == Padding::same);
      result.valid = result.valid && window[axis] != 0;
      Sizes sizes = Sizes::make();
      const Size length = sizes.constant(extent);
      const Course course = along(sizes, axis, length, sizes.constant(window[axis]));
      if (is_known && padding == Padding::valid && sizes[course.span].value > extent) return {input, false};
      extent = is_known ? sizes[course.count].value : dyn;
    }
    return result;
  }

  /// The view [batch, windows..., places in a window..., channels], with `fill` beyond the edges.
  [[nodiscard]] constexpr Value windows(Value x, const Extents& window, Bits fill, const char* operation) const {
    Sizes& sizes = x.sizes();
    const Extents from = x.shape();
    const char* const problem = "shape {} has no room for a window of shape {}";
    IndexMap map = IndexMap::into(from.rank);
    Margins<Size> margins{map.start, map.start};
    Extents shape{from[0]};
    map.walk(0);
    for (int axis = 0; axis < window.rank; ++axis) {
      const Course course = along(sizes, axis, from[axis + 1], window[axis]);
      x = guard(x, {Sizes::one, Check::at_most, window[axis], operation, "the window's shape {} is empty", {window}});
      if (padding == Padding::valid)
        x = guard(x, {course.span, Check::at_most, from[axis + 1], operation, problem, {from, window}});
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

/// Whether windows of the shape `Window` can slide over `X` as `Op::sliding` says. If not, it refuses them.
template <class Op, class X, class Window>
constexpr bool can_slide() {
  if constexpr (!Op::sliding.strides.suits(Window::rank) || !Op::sliding.dilation.suits(Window::rank)) {
    refuse<BadWindowOptions<Op>>();
  } else if constexpr (X::rank != Window::rank + 2) {
    refuse<NotChannelsLast<Op, typename X::shape_type>>();
  } else if constexpr (!Op::sliding.result_dims(dims_in<X>, dims_in<Window>).valid) {
    refuse<WindowDoesNotFit<Op, typename X::shape_type, typename Window::shape_type>>();
  } else {
    return true;
  }
  return false;
}

}  // namespace detail
}  // namespace weft
