// Resamples an array of shape [batch, positions..., channels], one axis after another.
//
// These are templates, so that a file which calls none of them instantiates nothing.
#pragma once

#include <cstdint>

#include "weft/graph/build/untyped/selection.hpp"
#include "weft/graph/primitives/rounding.hpp"

namespace weft {

/// How `resize` makes a value from those around it.
enum class Interpolation : std::uint8_t {
  nearest,
  linear,
  cubic,  // Keys's, with PyTorch's and OpenCV's coefficient of -0.75
};

/// Where place `i` of `m` lies in an input of `n` places.
enum class Alignment : std::uint8_t {
  half_pixel,  // at (i + 0.5) * n / m - 0.5, so that the outer edges of the two meet
  corners,     // at i * (n - 1) / (m - 1), so that their first and their last places do
  asymmetric,  // at i * n / m, which `nearest` rounds down
};

struct ResizeOptions {
  Interpolation method = Interpolation::linear;
  Alignment alignment = Alignment::half_pixel;
};

namespace detail {

WEFT_DETAIL_MISTAKE(cannot_resize, shapes,
                    "resize: give one extent for each axis between the batch and the channels (-1 is dyn).");

/// The values of `x` at `places`, a vector of doubles that count along `axis`. Beyond its ends, `x` repeats its first
/// and its last element. `nearest` rounds a half up.
constexpr Value interpolate_along(IsValue auto x, int axis, Value places, Interpolation method, double cubic = -0.75) {
  using V = decltype(x);
  const V last = x.builder->value_of(x.shape()[axis]) - 1;
  const V below = call<prim::Floor>(method == Interpolation::nearest ? V(places) + 0.5 : places);
  const auto neighbour = [&](int offset) {
    return gather_along(x, axis, call<prim::Maximum>(call<prim::Minimum>(cast(below, DType::i64) + offset, last), 0));
  };
  if (method == Interpolation::nearest) return neighbour(0);

  const V fraction = places - below;
  const auto term = [&](int offset, V weight) {
    const V values = neighbour(offset);
    return values * insert_axes(cast(weight, x.dtype()), ~(1 << axis), values.shape());
  };
  if (method == Interpolation::linear) {
    const V first = term(0, 1 - fraction);
    return first + term(1, fraction);
  }
  V total;
  for (int offset = -1; offset <= 2; ++offset) {
    const V distance = offset <= 0 ? fraction - offset : offset - fraction;
    const V next =
        term(offset, offset == 0 || offset == 1 ? (distance * (cubic + 2) - (cubic + 3)) * distance * distance + 1
                                                : (((distance - 5) * distance + 8) * distance - 4) * cubic);
    total = offset < 0 ? next : total + next;
  }
  return total;
}

/// Each has one rounding, in a division, so a place that is a whole number or a half is exact.
constexpr Value resized_places(IsValue auto from, Value to, Size count, const ResizeOptions& options) {
  const decltype(from) index = cast(from.builder->iota({count}, 0), DType::f64);
  if (options.alignment == Alignment::corners) {
    const auto scaled = index * (from - 1);
    return scaled / call<prim::Maximum>(decltype(from)(to) - 1, 1);
  }
  if (options.alignment == Alignment::half_pixel) return (index + 0.5) * from / to - 0.5;
  const auto places = index * from / to;
  return options.method == Interpolation::nearest ? call<prim::Floor>(places) : places;
}

namespace untyped {

/// `extents` are those of the axes between the first and the last.
constexpr Value resize(IsValue auto x, const Extents& extents, const ResizeOptions& options) {
  Checker check("resize", x);
  const bool computes = options.method != Interpolation::nearest;
  check.accepts_with_complex(!computes || is_floating(x.dtype()));
  check.require(extents.rank > 0 && x.rank() == extents.rank + 2, cannot_resize);
  if (check.failed) return x;

  const Extents from = x.shape();
  const auto number = [&](Size size) -> decltype(x) { return cast(x.builder->value_of(size), DType::f64); };
  decltype(x) result = expect_valid(computes ? widen(x) : x, extents, "resize");
  // The outer axes go last, since they gather the longest runs.
  for (int axis = extents.rank; axis > 0; --axis) {
    const Size count = extents[axis - 1];
    if (count == from[axis]) continue;
    result = guard(result, {x.sizes().minimum(count, Sizes::one),
                            Check::at_most,
                            from[axis],
                            "resize",
                            "shape {} is empty along an axis, so it cannot be resized to {}",
                            {from, extents}});
    const auto own = number(from[axis]);
    result = interpolate_along(result, axis, resized_places(own, number(count), count, options), options.method);
  }
  return cast(result, x.dtype());
}

}  // namespace untyped
}  // namespace detail
}  // namespace weft
