// Convolutions and pooling.
#pragma once

#include <utility>

#include "weft/graph/build/untyped/convolution.hpp"
#include "weft/ops/callable.hpp"

namespace weft {

// Defines `function<Options>(x, kernel)`, with the tag `op::Tag<Options>`.
#define WEFT_DETAIL_CONVOLUTION(function, Tag, Settings)                    \
  namespace op {                                                            \
  template <Settings Options = Settings{}>                                  \
  struct Tag : detail::Callable<Tag<Options>> {                             \
    static constexpr detail::Value build(auto x, auto kernel) {             \
      return detail::untyped::function(x, kernel, Options);                 \
    }                                                                       \
  };                                                                        \
  }                                                                         \
  template <Settings Options = Settings{}, TensorLike X, TensorLike K>      \
  constexpr auto function(X&& x, K&& kernel) {                              \
    return op::Tag<Options>{}(std::forward<X>(x), std::forward<K>(kernel)); \
  }

/// Correlates [batch, length, channels] with a kernel [width, channels / groups, filters], which as in Keras is not
/// flipped.
WEFT_DETAIL_CONVOLUTION(conv1d, Conv1d, ConvOptions)
/// Correlates [batch, height, width, channels] with a kernel [height, width, channels / groups, filters]:
/// `conv2d<{.strides = 2, .padding = Padding::same}>(x, kernel)`.
WEFT_DETAIL_CONVOLUTION(conv2d, Conv2d, ConvOptions)
/// The same with a depth before the height.
WEFT_DETAIL_CONVOLUTION(conv3d, Conv3d, ConvOptions)
/// The transposes of those, as linear maps of `x`. A kernel has the shape [window..., filters / groups, channels].
WEFT_DETAIL_CONVOLUTION(conv1d_transpose, Conv1dTranspose, ConvTransposeOptions)
WEFT_DETAIL_CONVOLUTION(conv2d_transpose, Conv2dTranspose, ConvTransposeOptions)
WEFT_DETAIL_CONVOLUTION(conv3d_transpose, Conv3dTranspose, ConvTransposeOptions)
#undef WEFT_DETAIL_CONVOLUTION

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
/// The greatest element of each window of [batch, depth, height, width, channels].
WEFT_DETAIL_POOLING(max_pool3d, MaxPool3d)
/// The mean of each window of [batch, length, channels]. By default, places beyond the edges do not count.
WEFT_DETAIL_POOLING(avg_pool1d, AvgPool1d)
/// The mean of each window of [batch, height, width, channels].
WEFT_DETAIL_POOLING(avg_pool2d, AvgPool2d)
/// The mean of each window of [batch, depth, height, width, channels].
WEFT_DETAIL_POOLING(avg_pool3d, AvgPool3d)
#undef WEFT_DETAIL_POOLING

}  // namespace weft
