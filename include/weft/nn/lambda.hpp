// Layers without weights, and the way in which any layer is called during training.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/function/generator.hpp"
#include "weft/ops/pooling.hpp"
#include "weft/ops/shapes.hpp"

namespace weft {
namespace detail::learn {

/// A callable that is all in its type, such as a tag or a lambda without captures.
template <class F>
concept Stateless = std::is_empty_v<F> && std::is_default_constructible_v<F> && !tree::Node<F>;

template <class X>
inline constexpr bool is_generator = false;
template <class State>
inline constexpr bool is_generator<rng::Generator<State>> = true;

/// What a layer gets as its last argument during training.
template <class X>
concept IsGenerator = is_generator<X>;

/// `layer(x, generator)` in training, if the layer takes that, and otherwise `layer(x)`.
template <class Layer, class X, IsGenerator... Generator>
constexpr auto call_layer(const Layer& layer, const X& x, const Generator&... generator) {
  if constexpr (std::is_invocable_v<const Layer&, const X&, const Generator&...>)
    return layer(x, generator...);
  else
    return layer(x);
}

/// The lack of an activation.
struct Linear {
  template <class X>
  constexpr X operator()(const X& x) const {
    return x;
  }
};

WEFT_DETAIL_REFUSAL(NothingToFlatten, "flatten: the input needs a batch axis.");

struct Flatten {
  template <class X>
  constexpr auto operator()(const X& x) const {
    const auto& first = std::get<0>(tree::leaves(x));  // which stands for all the fields of an extension value
    using First = std::remove_cvref_t<decltype(first)>;
    if constexpr (First::rank == 0) {
      return refused<NothingToFlatten<X>>(x);
    } else {
      return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
        constexpr Index rows = dims_in<First>.at[0];
        constexpr bool is_known = ((dims_in<First>.at[Axis + 1] != dyn) && ...);
        constexpr Index width = is_known ? (Index{1} * ... * dims_in<First>.at[Axis + 1]) : dyn;
        if constexpr (is_known || rows != dyn)
          return weft::reshape<rows, width>(x);
        else
          return weft::reshape<dyn, dyn>(x, weft::extent<0>(first), (weft::extent<Axis + 1>(first) * ...));
      }(std::make_integer_sequence<int, First::rank - 1>{});
    }
  }
};

}  // namespace detail::learn

namespace nn {

/// A function as a layer. It has no fields, so it adds nothing to a compiled function's arguments or to a file.
template <detail::learn::Stateless F = detail::learn::Linear>
struct Lambda {
  constexpr Lambda() = default;
  constexpr Lambda(F /*function*/) {}

  template <class X>
  constexpr auto operator()(const X& x) const {
    return F{}(x);
  }
};

/// The layer `function(x)`, for a tag such as `op::Relu{}`, a lambda without captures or a compiled function.
template <detail::learn::Stateless F>
[[nodiscard]] constexpr Lambda<F> lambda(F function) {
  return function;
}

/// Merges all the axes after the first.
[[nodiscard]] constexpr Lambda<detail::learn::Flatten> flatten() { return {}; }

/// `weft::max_pool2d` as a layer.
template <PoolOptions Options = PoolOptions{}>
[[nodiscard]] constexpr Lambda<op::MaxPool2d<Options>> max_pooling2d() {
  return {};
}

/// `weft::avg_pool2d` as a layer.
template <PoolOptions Options = PoolOptions{}>
[[nodiscard]] constexpr Lambda<op::AvgPool2d<Options>> average_pooling2d() {
  return {};
}

}  // namespace nn

template <class F>
struct detail::Structure<nn::Lambda<F>> : PositionalStructure<std::tuple<>> {
  using Kind = nn::Lambda<F>;
  template <class...>
  using With = nn::Lambda<F>;
};

}  // namespace weft
