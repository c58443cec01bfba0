// `fft`, `rfft` and their inverses in one and two dimensions, and the helpers for their frequencies.
#pragma once

#include <utility>

#include "weft/fft/routine.hpp"
#include "weft/graph/build/untyped/pad.hpp"
#include "weft/graph/build/untyped/tile.hpp"
#include "weft/ops/callable.hpp"
#include "weft/ops/ranges.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_MISTAKE(empty_transform, shapes, "a Fourier transform needs a length of at least 1.");

namespace fourier {

/// The first `length` elements along an axis, with zeros for those that are missing.
constexpr Value resized(Value x, int axis, Size length) {
  const Extents shape = x.shape();
  if (shape[axis] == length) return x;
  const Size kept = x.sizes().minimum(shape[axis], length);
  const Value part = part_along(x, axis, Sizes::zero, kept);
  if (kept == length) return part;
  return update(x.builder->constant(x.dtype(), 0, with_extent(shape, axis, length)), IndexMap::identity(shape.rank),
                part);
}

/// `length` is that of the signal. It may be left empty.
constexpr Value along(const char* operation, std::same_as<Value> auto x, Form form, int axis, Value length = {}) {
  Checker check(operation, x);
  check.require(is_floating(x.dtype()), type_not_accepted);
  if (form.takes_reals()) check.accepts(true);
  check.require(x.rank() < max_rank, rank_too_high);
  axis = check.axis(axis, x.rank());
  const DType type = complex_of(x.dtype());
  if (check.failed) return x.builder->constant(form.gives_reals() ? part_type(type) : type, 0, x.shape());

  Sizes& sizes = x.sizes();
  const Size extent = x.shape()[axis];
  const Size usual =
      form.gives_reals() ? sizes.multiply(sizes.subtract(extent, Sizes::one), sizes.constant(2)) : extent;
  const Size n = length.id == none ? usual : size_of(check.integer(length));
  x = guard(x, {Sizes::one, Check::at_most, n, operation, "the length # is less than 1", {{n}}, &empty_transform});
  x = cast(x, form.takes_reals() ? part_type(type) : type);
  if (length.id != none) x = resized(x, axis, form.gives_reals() ? half_spectrum(sizes, n) : n);
  form.later_axes = x.rank() - 1 - axis;
  return transformed(x, form, n);
}

inline constexpr Form forward{};
inline constexpr Form backward{.is_inverse = true, .divides = true};
inline constexpr Form forward_real{.is_real = true};
inline constexpr Form backward_real{.is_inverse = true, .is_real = true, .divides = true};

/// Only the second axis is real. `length` belongs to that.
constexpr Value in_plane(const char* operation, std::same_as<Value> auto x, Form form, int first, int second,
                         Value length = {}) {
  Checker(operation, x).axes({first, second}, x.rank());
  const Form other{.is_inverse = form.is_inverse, .divides = form.divides};
  if (form.is_inverse) return along(operation, along(operation, x, other, first), form, second, length);
  return along(operation, along(operation, x, form, second), other, first);
}

constexpr Value frequencies(const char* operation, Value spacing, Size n, bool is_real, DType type) {
  Builder& builder = *spacing.builder;
  Sizes& sizes = builder.graph.sizes;
  const Extents shape{is_real ? half_spectrum(sizes, n) : n};
  if (!Checker(operation, spacing).require(spacing.rank() == 0, not_one_number))
    return builder.constant(type, 0, shape);
  const Value length = builder.value_of(n);
  Value cycles = builder.iota(shape, 0);
  if (!is_real) cycles = where(cycles * 2 < length, cycles, cycles - length);
  const Value duration = cast(length, DType::f64) * convert_number(spacing, DType::f64);
  return guard(cast(cast(cycles, DType::f64) / duration, type),
               {Sizes::one, Check::at_most, n, operation, "the length # is less than 1", {{n}}, &empty_transform});
}

constexpr Value centred(const char* operation, Value x, AxisList list, bool undoes) {
  const int axes = Checker(operation, x).axes_or_all(list, x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!has_axis(axes, axis)) continue;
    const Size half = x.sizes().divide(x.shape()[axis], 2);
    x = untyped::roll(x, x.builder->value_of(undoes ? x.sizes().subtract(Sizes::zero, half) : half), axis);
  }
  return x;
}

}  // namespace fourier
}  // namespace detail

// Defines `fft::function<Axis>(x, [n])` and its form for two axes, with their tags.
#define WEFT_DETAIL_TRANSFORM(function, Tag, form)                                                                   \
  namespace op {                                                                                                     \
  template <int Axis = -1>                                                                                           \
  struct Tag : detail::Callable<Tag<Axis>> {                                                                         \
    static constexpr detail::Value build(auto x, auto... length) {                                                   \
      return detail::fourier::along(#function, x.value, detail::fourier::form, Axis, length...);                     \
    }                                                                                                                \
  };                                                                                                                 \
  template <int First = -2, int Second = -1>                                                                         \
      struct Tag##2 : detail::Callable < Tag##2 < First,                                                             \
      Second >>{static constexpr detail::Value build(auto x, auto... length){                                        \
          return detail::fourier::in_plane(#function "2", x.value, detail::fourier::form, First, Second, length...); \
  }                                                                                                                  \
  }                                                                                                                  \
  ;                                                                                                                  \
  }                                                                                                                  \
  namespace fft {                                                                                                    \
  template <int Axis = -1, TensorLike X, detail::IndexLike... N>                                                     \
    requires(sizeof...(N) <= 1)                                                                                      \
  constexpr auto function(X&& x, N&&... n) {                                                                         \
    return op::Tag<Axis>{}(std::forward<X>(x), std::forward<N>(n)...);                                               \
  }                                                                                                                  \
  template <int First = -2, int Second = -1, TensorLike X, detail::IndexLike... N>                                   \
    requires(sizeof...(N) <= (detail::fourier::form.gives_reals() ? 1 : 0))                                          \
  constexpr auto function##2(X && x, N&&... n) {                                                                     \
    return op::Tag##2 < First, Second>{}(std::forward<X>(x), std::forward<N>(n)...);                                 \
  }                                                                                                                  \
  }

/// The discrete Fourier transform. With `n`, the signal is first cut to that length or padded with zeros.
WEFT_DETAIL_TRANSFORM(fft, Fft, forward)
/// Its inverse, which divides by the length.
WEFT_DETAIL_TRANSFORM(ifft, Ifft, backward)
/// The first `n / 2 + 1` frequencies of a real signal.
WEFT_DETAIL_TRANSFORM(rfft, Rfft, forward_real)
/// The real signal with these frequencies. Its length `n` is even unless it is given.
WEFT_DETAIL_TRANSFORM(irfft, Irfft, backward_real)
#undef WEFT_DETAIL_TRANSFORM

namespace op {

template <detail::Floating T, bool IsReal = false>
struct Fftfreq : detail::Callable<Fftfreq<T, IsReal>> {
  static constexpr detail::Value build(auto n, auto spacing) {
    constexpr const char* name = IsReal ? "rfftfreq" : "fftfreq";
    const detail::Size length = detail::fill_extents<dyn>(name, *n.value.builder, {n})[0];
    return detail::fourier::frequencies(name, spacing, length, IsReal, detail::dtype_of<T>);
  }
};

template <bool Undoes = false, int... Axes>
struct Fftshift : detail::Callable<Fftshift<Undoes, Axes...>> {
  static constexpr bool detail_rearranges = true;
  static constexpr detail::Value build(auto x) {
    return detail::fourier::centred(Undoes ? "ifftshift" : "fftshift", x, {Axes...}, Undoes);
  }
};

}  // namespace op

/// The op behind the transforms, for `OpSet::add`.
struct FftOps {
  template <class Arch, class Set>
  static Set& detail_add_to(Set& set) {
    return set.template add<detail::prim::Fft, 2, Arch>();
  }
};

namespace fft {

/// The frequency of each element of an `fft` of `n` samples that lie `spacing` apart.
template <detail::Floating T = double, detail::IndexLike N, detail::NumberLike Spacing = int>
constexpr auto fftfreq(N&& n, Spacing&& spacing = 1) {
  return op::Fftfreq<T>{}(std::forward<N>(n), std::forward<Spacing>(spacing));
}

/// The same for an `rfft`.
template <detail::Floating T = double, detail::IndexLike N, detail::NumberLike Spacing = int>
constexpr auto rfftfreq(N&& n, Spacing&& spacing = 1) {
  return op::Fftfreq<T, true>{}(std::forward<N>(n), std::forward<Spacing>(spacing));
}

/// Moves frequency 0 to the middle of some axes, by default all.
template <int... Axes, TensorLike X>
constexpr auto fftshift(X&& x) {
  return op::Fftshift<false, Axes...>{}(std::forward<X>(x));
}

/// Moves it back to the start.
template <int... Axes, TensorLike X>
constexpr auto ifftshift(X&& x) {
  return op::Fftshift<true, Axes...>{}(std::forward<X>(x));
}

}  // namespace fft
}  // namespace weft
