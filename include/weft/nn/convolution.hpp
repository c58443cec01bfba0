// The layers that slide windows over their input or resample it, and the functions that make them.
#pragma once

#include <utility>

#include "weft/nn/layers.hpp"
#include "weft/ops/neural/convolution.hpp"
#include "weft/ops/neural/resize.hpp"

namespace weft {
namespace detail::learn {

/// The channels and the filters must split into the groups.
template <Index Channels, Index Filters, Index Groups>
concept SplitsInto = Channels > 0 && Filters > 0 && Groups > 0 && Channels % Groups == 0 && Filters % Groups == 0;

template <Spatial Factors, ResizeOptions Options>
struct Upsample : Callable<Upsample<Factors, Options>> {
  static constexpr Value build(auto x) {
    const Extents from = x.value.shape();
    Sizes& sizes = x.value.sizes();
    const int axes = from.rank - 2;
    if (!Checker("up_sampling", x).require(axes > 0 && axes <= most_spatial_axes, not_channels_last) ||
        !Checker("up_sampling", x).require(Factors.suits(axes), bad_window_options))
      return x;
    Extents extents;
    for (int axis = 0; axis < axes; ++axis)
      extents.push_back(sizes.multiply(from[axis + 1], sizes.constant(Factors[axis])));
    return untyped::resize(x.value, extents, Options);
  }
};

inline namespace WEFT_DETAIL_ARCH {

/// Glorot-uniform weights of shape [window..., Inputs, Outputs].
template <class T, int Axes, Spatial Window, Index Inputs, Index Outputs, Key K>
constexpr auto window_weights(const K& key) {
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    return learn::glorot_uniform<T, Window[Axis]..., Inputs, Outputs>(key);
  }(std::make_integer_sequence<int, Axes>{});
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail::learn

namespace nn {

// Defines `Layer`, which is `activation(convolution(x, kernel) + bias)`, and `function`, which makes one with a
// Glorot-uniform kernel of shape [Window..., inputs / groups, outputs] and a bias of zeros.
#define WEFT_DETAIL_CONVOLUTION_LAYER(function, Layer, Tag, Settings, axes, inputs, outputs)              \
  template <class Kernel, class Bias, class Activation = Lambda<>, class Convolution = Lambda<op::Tag<>>> \
  struct Layer {                                                                                          \
    Kernel kernel;                                                                                        \
    Bias bias;                                                                                            \
    Activation activation{};                                                                              \
    Convolution convolution{};                                                                            \
                                                                                                          \
    template <TensorLike X>                                                                               \
    constexpr auto operator()(const X& x) const {                                                         \
      using Product = decltype(detail::learn::function_of(convolution));                                  \
      return detail::learn::in_float(detail::learn::Affine<Product>{}, x, kernel, bias, activation);      \
    }                                                                                                     \
                                                                                                          \
    WEFT_EXTENSION_TYPE(Layer, "weft.nn." #Layer, kernel, bias, activation, convolution);                 \
  };                                                                                                      \
  inline namespace WEFT_DETAIL_ARCH {                                                                     \
  template <Index Channels, Index Filters, detail::Spatial Window, Settings Options = Settings{},         \
            detail::Floating T = float, detail::learn::Key K,                                             \
            detail::learn::Stateless Activation = detail::learn::Linear>                                  \
    requires(detail::learn::SplitsInto<Channels, Filters, Options.groups> && Window.suits(axes))          \
  [[nodiscard]] constexpr auto function(const K& key, Activation activation = {}) {                       \
    return Layer{detail::learn::window_weights<T, axes, Window, (inputs) / Options.groups, outputs>(key), \
                 detail::learn::constant_weights<T, Filters>(key, 0), nn::lambda(activation),             \
                 nn::lambda(op::Tag<Options>{})};                                                         \
  }                                                                                                       \
  }

WEFT_DETAIL_CONVOLUTION_LAYER(conv1d, Conv1D, Conv1d, ConvOptions, 1, Channels, Filters)
WEFT_DETAIL_CONVOLUTION_LAYER(conv2d, Conv2D, Conv2d, ConvOptions, 2, Channels, Filters)
WEFT_DETAIL_CONVOLUTION_LAYER(conv3d, Conv3D, Conv3d, ConvOptions, 3, Channels, Filters)
WEFT_DETAIL_CONVOLUTION_LAYER(conv1d_transpose, Conv1DTranspose, Conv1dTranspose, ConvTransposeOptions, 1, Filters,
                              Channels)
WEFT_DETAIL_CONVOLUTION_LAYER(conv2d_transpose, Conv2DTranspose, Conv2dTranspose, ConvTransposeOptions, 2, Filters,
                              Channels)
WEFT_DETAIL_CONVOLUTION_LAYER(conv3d_transpose, Conv3DTranspose, Conv3dTranspose, ConvTransposeOptions, 3, Filters,
                              Channels)
#undef WEFT_DETAIL_CONVOLUTION_LAYER

// Defines `function<Options>()`, which gives `op::Tag<Options>` as a layer.
#define WEFT_DETAIL_POOLING_LAYER(function, Tag)                \
  template <PoolingOptions Options = PoolingOptions{}>          \
  [[nodiscard]] constexpr Lambda<op::Tag<Options>> function() { \
    return {};                                                  \
  }

WEFT_DETAIL_POOLING_LAYER(max_pooling1d, MaxPool1d)
WEFT_DETAIL_POOLING_LAYER(max_pooling2d, MaxPool2d)
WEFT_DETAIL_POOLING_LAYER(max_pooling3d, MaxPool3d)
WEFT_DETAIL_POOLING_LAYER(average_pooling1d, AvgPool1d)
WEFT_DETAIL_POOLING_LAYER(average_pooling2d, AvgPool2d)
WEFT_DETAIL_POOLING_LAYER(average_pooling3d, AvgPool3d)
#undef WEFT_DETAIL_POOLING_LAYER

/// `weft::resize` by whole factors: one for all spatial axes, or one for each. By default it repeats each element.
template <detail::Spatial Factors = 2, ResizeOptions Options = ResizeOptions{Interpolation::nearest}>
[[nodiscard]] constexpr Lambda<detail::learn::Upsample<Factors, Options>> up_sampling() {
  return {};
}

}  // namespace nn
}  // namespace weft
