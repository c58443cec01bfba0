// Convolutions, as one matrix product of the windows and the kernel.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/ops/windows.hpp"

namespace weft {

/// Each of `strides` and `dilation` is one number, or in 2-D also `{height, width}`.
struct ConvOptions {
  detail::Spatial strides = 1;
  detail::Spatial dilation = 1;
  Padding padding = Padding::valid;
};

namespace detail {

WEFT_DETAIL_REFUSAL(KernelDoesNotMatch,
                    "the kernel (second) must have the shape [window..., channels, filters], with the rank and the "
                    "channels of the input (-1 is dyn).");

constexpr Value convolve(Value x, Value kernel, const Sliding& sliding, const char* operation) {
  Sizes& sizes = x.sizes();
  const int last = x.rank() - 1;
  const Check complaint{.operation = operation,
                        .problem = "an input of shape {} and a kernel of shape {} differ in their channels",
                        .shown = {x.shape(), kernel.shape()}};
  const Size channels = sizes.is_constant(x.shape()[last]) ? x.shape()[last] : kernel.shape()[last - 1];
  x = expect_extent(x, last, channels, complaint);
  kernel = expect_extent(kernel, last - 1, channels, complaint);

  const Extents weights = kernel.shape();
  const Value windows = sliding.windows(x, leading_axes(weights, last - 1), 0, operation);
  Extents shape = leading_axes(windows.shape(), last);
  const Size depth = sizes.product(leading_axes(weights, last));
  const Value rows = reshape(windows, {sizes.product(shape), depth});
  shape.push_back(weights[last]);
  return reshape(dot(rows, reshape(kernel, {depth, weights[last]})), shape);
}

template <class Op, int Axes, ConvOptions Options>
struct Convolution : Callable<Op> {
  static constexpr Sliding sliding{Options.strides, Options.dilation, Options.padding};

  template <class X, class K>
  static constexpr auto trace(const X& x, const K& kernel) {
    using T = typename X::value_type;
    constexpr Dims window = leading_axes(dims_in<K>, Axes);
    using Window = SymbolOf<T, window>;
    if constexpr (X::rank == Axes + 2 &&
                  (K::rank != X::rank || !compatible({dims_in<X>[Axes + 1]}, {dims_in<K>[Axes]}))) {
      return refused<KernelDoesNotMatch<Op, typename X::shape_type, typename K::shape_type>>(x);
    } else if constexpr (!can_slide<Op, X, Window>()) {
      return x;
    } else if constexpr (std::is_same_v<T, bool>) {
      return refused<ElementTypeNotAccepted<Op, T>>(x);
    } else {
      constexpr Dims dims = with_extent(sliding.result_dims(dims_in<X>, window).dims, Axes + 1, dims_in<K>[Axes + 1]);
      if (!types_agree<Op, X, K>()) return stand_in<T, dims>(builder_of(x));
      const Value input = widen(x.detail_value);
      const Value result = convolve(input, widen(kernel.detail_value), sliding, Axes == 1 ? "conv1d" : "conv2d");
      return SymbolOf<T, dims>(cast(result, dtype_of<T>));
    }
  }
};

}  // namespace detail

namespace op {

template <ConvOptions Options = ConvOptions{}>
struct Conv1d : detail::Convolution<Conv1d<Options>, 1, Options> {};

template <ConvOptions Options = ConvOptions{}>
struct Conv2d : detail::Convolution<Conv2d<Options>, 2, Options> {};

}  // namespace op

/// Correlates [batch, length, channels] with a kernel [width, channels, filters], which as in Keras is not flipped.
template <ConvOptions Options = ConvOptions{}, TensorLike X, TensorLike K>
constexpr auto conv1d(X&& x, K&& kernel) {
  return op::Conv1d<Options>{}(std::forward<X>(x), std::forward<K>(kernel));
}

/// Correlates [batch, height, width, channels] with a kernel [height, width, channels, filters]:
/// `conv2d<{.strides = 2, .padding = Padding::same}>(x, kernel)`.
template <ConvOptions Options = ConvOptions{}, TensorLike X, TensorLike K>
constexpr auto conv2d(X&& x, K&& kernel) {
  return op::Conv2d<Options>{}(std::forward<X>(x), std::forward<K>(kernel));
}

}  // namespace weft
