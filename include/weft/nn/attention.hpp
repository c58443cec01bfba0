// Multi-head attention.
#pragma once

#include <type_traits>

#include "weft/nn/layers.hpp"
#include "weft/ops/neural/attention.hpp"

namespace weft {
namespace detail::learn {

WEFT_DETAIL_REFUSAL(NotSequences,
                    "MultiHeadAttention: the inputs must have the shape [batch, length, width], and a mask must hold "
                    "bools and have at most three axes.");

/// Scaled dot-product attention of queries, keys and values of shape [batch, length, heads * depth].
template <Index Heads>
struct Attend : Callable<Attend<Heads>> {
  template <class Q, class K, class V, class... Mask>
  static constexpr auto trace(Builder& /*builder*/, const Q& queries, const K& keys, const V& values,
                              const Mask&... mask) {
    if constexpr (Q::rank != 3 || K::rank != 3 ||
                  ((Mask::rank > 3 || !std::is_same_v<typename Mask::value_type, bool>) || ...)) {
      return refused<NotSequences<Q, K, Mask...>>(queries);
    } else {
      return reshaped<dims_in<V>[2]>(
          weft::attention(by_head(queries), by_head(keys), by_head(values), for_all_heads(mask)...));
    }
  }

 private:
  /// Keeps the batch and the length, and replaces the other axes.
  template <Index... Rest, class X>
  static constexpr auto reshaped(const X& x) {
    Extents shape = leading_axes(x.detail_value.shape(), 2);
    (shape.push_back(x.detail_value.sizes().constant(Rest)), ...);
    return Symbol<typename X::value_type, dims_in<X>[0], dims_in<X>[1], Rest...>(
        detail::reshape(x.detail_value, shape));
  }

  template <class X>
  static constexpr auto by_head(const X& x) {
    static_assert(dims_in<X>[2] > 0 && dims_in<X>[2] % Heads == 0,
                  "weft: MultiHeadAttention: each projection's width must be a static multiple of the heads.");
    return reshaped<Heads, dims_in<X>[2] / Heads>(x);
  }

  template <class Mask>
  static constexpr auto for_all_heads(const Mask& mask) {
    return weft::expand_dims<(Mask::rank == 3 ? 1 : 0)>(mask);
  }
};

}  // namespace detail::learn

namespace nn {

/// Attention with several heads between sequences of shape [batch, length, width]. The projections are `Dense` layers.
template <class Query, class Key, class Value, class Output, class Heads>
struct MultiHeadAttention {
  Query query;
  Key key;
  Value value;
  Output output;
  Heads heads{};

  /// Each place of `x` attends to all of `x`.
  template <TensorLike X>
  constexpr auto operator()(const X& x) const {
    return (*this)(x, x);
  }

  /// Each place of `x` attends to `source`. An optional mask, which broadcasts to [batch, length of x, length of
  /// source], is true where it may.
  template <TensorLike X, TensorLike Source, TensorLike... Mask>
    requires(!detail::learn::IsGenerator<Source> && sizeof...(Mask) <= 1)
  constexpr auto operator()(const X& x, const Source& source, const Mask&... mask) const {
    const auto attend = [](const auto& layer, const auto& from, const auto& to, const auto&... visible) {
      return layer.output(
          detail::learn::Attend<Heads::value>{}(layer.query(from), layer.key(to), layer.value(to), visible...));
    };
    return detail::learn::in_float(attend, *this, x, source, mask...);
  }

  WEFT_EXTENSION_TYPE(MultiHeadAttention, "weft.nn.MultiHeadAttention", query, key, value, output, heads);
};

inline namespace WEFT_DETAIL_ARCH {

/// A `MultiHeadAttention` from and to `Width` features, with `Depth` of them in each head.
template <Index Width, Index Heads, Index Depth = Width / Heads, detail::Floating T = float, detail::learn::Key K>
  requires(Width > 0 && Heads > 0 && Depth > 0)
[[nodiscard]] constexpr auto multi_head_attention(const K& key) {
  const auto keys = rng::split<4>(key);
  using detail::learn::constant_weights, detail::learn::glorot_uniform;
  constexpr Index inner = Heads * Depth;
  // Keras's kernels have an axis for the heads, and that makes their Glorot limits smaller.
  const auto into_heads = [](const auto& own) {
    return Dense{glorot_uniform<T, Width, inner>(own, {Width, Heads, Depth}), constant_weights<T, inner>(own, 0)};
  };
  const Dense output{glorot_uniform<T, inner, Width>(keys[3], {Heads, Depth, Width}),
                     constant_weights<T, Width>(keys[3], 0)};
  return MultiHeadAttention{into_heads(keys[0]), into_heads(keys[1]), into_heads(keys[2]), output, Static<Heads>{}};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace nn
}  // namespace weft
