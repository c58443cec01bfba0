// The layers that are one operation and its weights, if any, and the functions that make them.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/nn/initializers.hpp"
#include "weft/nn/lambda.hpp"
#include "weft/nn/precision.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/ops/shapes.hpp"

namespace weft {
namespace detail::learn {

template <class F>
constexpr F function_of(nn::Lambda<F> /*layer*/) {
  return {};
}

/// `activation(product(x, kernel) + bias)`, where the bias may be an empty tuple.
template <class Product>
struct Affine {
  template <class X, class Kernel, class Bias>
  constexpr auto operator()(const X& x, const Kernel& kernel, const Bias& bias, const auto& activation) const {
    if constexpr (tree::leaf_count<Bias> == 0)
      return activation(Product{}(x, kernel));
    else
      return activation(Product{}(x, kernel) + bias);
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

/// `activation(matmul(x, kernel) + bias)`, with a kernel of shape [inputs, units].
template <class Kernel, class Bias, class Activation = Lambda<>>
struct Dense {
  Kernel kernel;
  Bias bias;
  Activation activation{};

  template <TensorLike X>
  constexpr auto operator()(const X& x) const {
    return detail::learn::in_float(detail::learn::Affine<op::Matmul>{}, x, kernel, bias, activation);
  }

  WEFT_EXTENSION_TYPE(Dense, "weft.nn.Dense", kernel, bias, activation);
};

/// The row of `embeddings` for each integer. One that is negative or too large is an error.
template <class Embeddings>
struct Embedding {
  Embeddings embeddings;

  template <TensorLike Ids>
  constexpr auto operator()(const Ids& ids) const {
    // `gather` would count a negative one from the end.
    return weft::gather<0>(weft::expect<"Embedding", "an id is negative">(weft::all(ids >= 0), embeddings), ids);
  }

  WEFT_EXTENSION_TYPE(Embedding, "weft.nn.Embedding", embeddings);
};

/// Merges all the axes after the first.
[[nodiscard]] constexpr Lambda<detail::learn::Flatten> flatten() { return {}; }

/// A `Dense` or a convolution layer with the same kernel and no bias.
template <ExtensionType Layer>
  requires detail::HasField<Layer, "bias">
[[nodiscard]] constexpr auto without_bias(const Layer& layer) {
  return weft::replace<"bias">(layer, std::tuple<>{});
}

// From a key in a trace, each of these gives a layer of symbols.
inline namespace WEFT_DETAIL_ARCH {

/// A `Dense` with a Glorot-uniform kernel and a bias of zeros.
template <Index Inputs, Index Units, detail::Floating T = float, detail::learn::Key K,
          detail::learn::Stateless Activation = detail::learn::Linear>
  requires(Inputs > 0 && Units > 0)
[[nodiscard]] constexpr auto dense(const K& key, Activation activation = {}) {
  return Dense{detail::learn::glorot_uniform<T, Inputs, Units>(key), detail::learn::constant_weights<T, Units>(key, 0),
               nn::lambda(activation)};
}

/// An `Embedding` of `Ids` rows, uniform in [-0.05, 0.05).
template <Index Ids, Index Width, detail::Floating T = float, detail::learn::Key K>
  requires(Ids > 0 && Width > 0)
[[nodiscard]] constexpr auto embedding(const K& key) {
  return Embedding{detail::learn::uniform_weights<T, Ids, Width>(key, 0.05 * 0.05)};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace nn
}  // namespace weft
