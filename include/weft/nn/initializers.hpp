// A layer's first weights: tensors from a key at hand, and symbols with the same values from a key in a trace.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/flow/loops.hpp"
#include "weft/function/assign.hpp"
#include "weft/ops/composites.hpp"
#include "weft/ops/constant.hpp"
#include "weft/ops/fill.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/random.hpp"
#include "weft/ops/ranges.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/ops/shapes.hpp"

namespace weft::detail::learn {

template <class K>
concept Key = TensorLike<K> && IsKey<K>;

/// Stands in for the key of a layer that draws nothing.
struct NoKey {};

/// A wide matrix with orthonormal rows, drawn uniformly: the polar factor of a normal draw. Newton and Schulz's
/// iteration finds that with products alone, from singular values below the root of 3.
template <class T>
struct Orthogonal {
  constexpr auto operator()(const auto& key, const auto& rows, const auto& columns) const {
    const auto bound = weft::sqrt(weft::cast<T>(rows)) + weft::sqrt(weft::cast<T>(columns)) + 4;
    const auto improve = [&](const auto& state) {
      const auto& w = state.first;
      const auto error = weft::matmul(w, weft::transpose(w)) - weft::eye<T, dyn>(rows);
      return std::pair{w - weft::matmul(error / 2, w), weft::max(weft::abs(error))};
    };
    // The error is that before the last step, which squares it.
    const auto is_far = [](const auto& state) { return state.second > 1e-4; };
    const auto draw = rng::normal<T, dyn, dyn>(key, rows, columns) / bound;
    return weft::while_loop(is_far, improve, std::pair{draw, bound}).first;
  }
};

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
constexpr auto glorot_uniform(const K& key, const Dims& dims = Shape<Extents...>::dims) {
  const Index inputs = dims[dims.rank - 2];
  const Index outputs = dims[dims.rank - 1];
  const Index window = (Extents * ...) / (inputs * outputs);
  return uniform_weights<T, Extents...>(key, 6 / static_cast<double>(window * (inputs + outputs)));
}

template <class T, Index Rows, Index Columns, Key K>
  requires(Rows < Columns)
constexpr auto orthogonal(const K& key) {
  const auto weights = weft::cast<T>(CompiledFunction<Orthogonal<Widened<T>>>{}(key, Rows, Columns));
  return std::conditional_t<Symbolic<K>, Symbol<T, Rows, Columns>, Tensor<T, Rows, Columns>>(weights);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::learn
