// Cuts a signal into frames, and makes the windows that taper them.
#pragma once

#include <cstdint>
#include <numbers>
#include <utility>

#include "weft/graph/build/untyped/checker.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/primitives/trigonometric.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace windows {

enum class Symmetry : std::uint8_t { symmetric, periodic };
/// For designing filters.
inline constexpr Symmetry symmetric = Symmetry::symmetric;
/// For spectra: the symmetric window that is one longer, without its last element.
inline constexpr Symmetry periodic = Symmetry::periodic;

}  // namespace windows

namespace detail {

WEFT_DETAIL_MISTAKE(empty_frames, settings, "frames: the length and the step must be at least 1.");

enum class Taper : std::uint8_t { hann, hamming, blackman, bartlett };

/// Windows of the last axis, which must lie within it.
constexpr Value sliding_view(Value x, Size start, Size count, Size step, Size length) {
  const int last = x.rank() - 1;
  IndexMap map = offset_along(x.rank(), last, start);
  map.step[last] = step;
  map.walk(last);
  return view(x, map, splice_axes(x.shape(), last, 1, {count, length}));
}

namespace untyped {

constexpr Value frames(Value x, Size length, Size step) {
  Checker check("frames", x);
  const int last = check.axis(-1, x.rank());
  check.require(x.rank() < max_rank, rank_too_high);
  if (check.failed) return x;
  Builder& builder = *x.builder;
  Sizes& sizes = x.sizes();
  for (const Size size : {length, step})
    x = guard(x, {Sizes::one,
                  Check::at_most,
                  size,
                  "frames",
                  "the length # and the step # must be at least 1",
                  {{length}, {step}},
                  &empty_frames});
  const Size reach = sizes.maximum(sizes.add(sizes.subtract(x.shape()[last], length), step), Sizes::zero);
  const Index divisor = sizes.value_or(step, 0);
  const Size count =
      divisor > 0 ? sizes.divide(reach, divisor) : size_of(builder.value_of(reach) / builder.value_of(step));
  return sliding_view(x, Sizes::zero, count, step, length);
}

constexpr Value window(Builder& builder, Taper taper, windows::Symmetry symmetry, DType type, Size n) {
  const Value length = cast(builder.value_of(n), DType::f64);
  const Value span = symmetry == windows::periodic ? length : length - 1;
  // From -1 to 1, so that the two halves have the same bits.
  const Value place = call<prim::Abs>(cast(builder.iota({n}, 0), DType::f64) * 2 - span) / span;
  const Value wave = call<prim::Cos>(place * std::numbers::pi);
  const Value height = taper == Taper::hann       ? wave * 0.5 + 0.5
                       : taper == Taper::hamming  ? wave * 0.46 + 0.54
                       : taper == Taper::blackman ? (wave + 1) * (wave * 0.16 + 0.34)
                                                  : 1 - place;
  return expect_valid(cast(detail::where(length == 1, 1, height), type), {n}, "window");
}

}  // namespace untyped
}  // namespace detail

namespace op {

template <Index Length, Index Step>
struct Frames : detail::Callable<Frames<Length, Step>> {
  static constexpr bool detail_rearranges = true;
  static constexpr detail::Value build(auto x, auto... sizes) {
    const detail::Extents given = detail::fill_extents<Length, Step>("frames", *x.value.builder, {sizes...});
    return detail::untyped::frames(x, given[0], given[1]);
  }
};

}  // namespace op

/// The stretches of the last axis that are `Length` long and begin `Step` apart, as a view with one more axis. What is
/// left over at the end is dropped. Pass one number for each that is `dyn`.
template <Index Length = dyn, Index Step = dyn, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<Length, Step>
constexpr auto frames(X&& x, N&&... sizes) {
  return op::Frames<Length, Step>{}(std::forward<X>(x), std::forward<N>(sizes)...);
}

// Defines `windows::function<T, N, Form>(n...)`, with its tag.
#define WEFT_DETAIL_WINDOW(function, Tag)                                                              \
  namespace op {                                                                                       \
  template <detail::Floating T, Index N = dyn, windows::Symmetry Form = windows::symmetric>            \
  struct Tag : detail::Leaf<Tag<T, N, Form>> {                                                         \
    static constexpr detail::Value build(detail::Builder& builder, auto... length) {                   \
      const detail::Size n = detail::fill_extents<N>(#function, builder, {length...})[0];              \
      return detail::untyped::window(builder, detail::Taper::function, Form, detail::dtype_of<T>, n);  \
    }                                                                                                  \
  };                                                                                                   \
  }                                                                                                    \
  namespace windows {                                                                                  \
  template <detail::Floating T, Index N = dyn, Symmetry Form = symmetric, detail::IndexLike... Length> \
    requires detail::ValidExtents<N>                                                                   \
  constexpr auto function(Length&&... n) {                                                             \
    return op::Tag<T, N, Form>{}(std::forward<Length>(n)...);                                          \
  }                                                                                                    \
  }

/// A raised cosine that falls to 0.
WEFT_DETAIL_WINDOW(hann, Hann)
/// A raised cosine that falls to 0.08.
WEFT_DETAIL_WINDOW(hamming, Hamming)
/// A sum of two cosines, with lower side lobes.
WEFT_DETAIL_WINDOW(blackman, Blackman)
/// A triangle that falls to 0.
WEFT_DETAIL_WINDOW(bartlett, Bartlett)
#undef WEFT_DETAIL_WINDOW

}  // namespace weft
