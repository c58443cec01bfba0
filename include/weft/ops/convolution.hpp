// Convolutions and pooling.
#pragma once

#include <utility>

#include "weft/graph/build/untyped/windows.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace op {

template <ConvOptions Options = ConvOptions{}>
struct Conv1d : detail::Callable<Conv1d<Options>> {
  static constexpr detail::Value build(auto x, auto kernel) { return detail::untyped::conv1d(x, kernel, Options); }
};

template <ConvOptions Options = ConvOptions{}>
struct Conv2d : detail::Callable<Conv2d<Options>> {
  static constexpr detail::Value build(auto x, auto kernel) { return detail::untyped::conv2d(x, kernel, Options); }
};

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

// Defines `function<Options>(x)`, with the tag `op::Tag<Options>`.
#define WEFT_DETAIL_POOLING(function, Tag)                                                         \
  namespace op {                                                                                   \
  template <PoolingOptions Options = PoolingOptions{}>                                             \
  struct Tag : detail::Callable<Tag<Options>> {                                                    \
    static constexpr detail::Value build(auto x) { return detail::untyped::function(x, Options); } \
  };                                                                                               \
  }                                                                                                \
  template <PoolingOptions Options = PoolingOptions{}, TensorLike X>                               \
  constexpr auto function(X&& x) {                                                                 \
    return op::Tag<Options>{}(std::forward<X>(x));                                                 \
  }

/// The greatest element of each window of [batch, length, channels].
WEFT_DETAIL_POOLING(max_pool1d, MaxPool1d)
/// The greatest element of each window of [batch, height, width, channels]: `max_pool2d<{.size = 3, .strides = 2}>(x)`.
WEFT_DETAIL_POOLING(max_pool2d, MaxPool2d)
/// The mean of each window of [batch, length, channels]. Places beyond the edges do not count.
WEFT_DETAIL_POOLING(avg_pool1d, AvgPool1d)
/// The mean of each window of [batch, height, width, channels]. Places beyond the edges do not count.
WEFT_DETAIL_POOLING(avg_pool2d, AvgPool2d)
#undef WEFT_DETAIL_POOLING

}  // namespace weft
