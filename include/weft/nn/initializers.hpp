// A layer's first weights: tensors from a key at hand, and symbols with the same values from a key in a trace.
#pragma once

#include <type_traits>

#include "weft/function/assign.hpp"
#include "weft/ops/composites.hpp"
#include "weft/ops/constant.hpp"
#include "weft/ops/fill.hpp"
#include "weft/ops/random.hpp"

namespace weft::detail::learn {

template <class K>
concept Key = TensorLike<K> && IsKey<K>;

/// Stands in for the key of a layer that draws nothing.
struct NoKey {};

inline namespace WEFT_DETAIL_ARCH {

/// `value` everywhere. The key only tells whether this is a trace.
template <class T, Index... Extents, class K>
constexpr auto constant_weights(const K& key, int value) {
  if constexpr (Symbolic<K>)
    return detail::to_symbol(builder_of(key), weft::full<T, Extents...>(value));
  else
    return Tensor<T, Extents...>::full(static_cast<T>(static_cast<float>(value)));
}

/// Uniform between plus and minus the root of `squared_limit`.
template <class T, Index... Extents, Key K>
constexpr auto uniform_weights(const K& key, double squared_limit) {
  const auto scaled = [&](const auto& draw) {
    return weft::cast<T>((draw * 2 - 1) * weft::sqrt(weft::scalar(squared_limit)));
  };
  if constexpr (Symbolic<K>) {
    return scaled(rng::uniform<Widened<T>, Extents...>(key));
  } else {
    // A draw does not depend on its shape, so one kernel serves every layer.
    Tensor<T, Extents...> weights;
    weft::assign(weft::view<dyn>(weights.data(), weights.size()),
                 scaled(rng::uniform<Widened<T>, dyn>(key, weights.size())));
    return weights;
  }
}

/// Glorot and Bengio's. As in Keras, the last two axes of `dims` count as the inputs and the outputs.
template <class T, Index... Extents, Key K>
constexpr auto glorot_uniform(const K& key, const Dims& dims = {Extents...}) {
  const Index inputs = dims[dims.rank - 2];
  const Index outputs = dims[dims.rank - 1];
  const Index window = (Extents * ...) / (inputs * outputs);
  return uniform_weights<T, Extents...>(key, 6 / static_cast<double>(window * (inputs + outputs)));
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::learn
