// Attention, and rotary position embeddings.
#pragma once

#include <utility>

#include "weft/graph/build/untyped/attention.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace op {

template <AttentionOptions Options = AttentionOptions{}>
struct Attention : detail::Callable<Attention<Options>> {
  static constexpr detail::Value build(auto... x) { return detail::untyped::attention({x...}, Options); }
};

template <RotaryOptions Options = RotaryOptions{}>
struct Rotary : detail::Callable<Rotary<Options>> {
  static constexpr detail::Value build(auto... x) { return detail::untyped::rotary({x...}, Options); }
};

}  // namespace op

/// `softmax(q k^T * scale + bias) v` for each head, on operands of shape [..., length, heads, depth]:
/// `attention<{.causal = true}>(q, k, v)`. Keys and values may have fewer heads than the queries, and 16 bits.
///
/// The settings are any of a scale of rank 0, by default `1 / sqrt(depth)`, a mask of bools and a bias of floats. The
/// last two broadcast to [..., heads, queries, keys]. A query that sees no key gets zeros.
template <AttentionOptions Options = AttentionOptions{}, TensorLike Q, TensorLike K, TensorLike V, Operand... Settings>
  requires(sizeof...(Settings) <= 3)
constexpr auto attention(Q&& queries, K&& keys, V&& values, Settings&&... settings) {
  return op::Attention<Options>{}(std::forward<Q>(queries), std::forward<K>(keys), std::forward<V>(values),
                                  std::forward<Settings>(settings)...);
}

/// Turns pair `i` of each head of [..., length, heads, depth] by the angle `position * base^(-2 i / depth)`. The
/// positions broadcast to [..., length]. The setting is the base, by default 10,000, or a frequency for each pair.
template <RotaryOptions Options = RotaryOptions{}, TensorLike X, Operand Positions, Operand... Setting>
  requires(sizeof...(Setting) <= 1)
constexpr auto rotary(X&& x, Positions&& positions, Setting&&... setting) {
  return op::Rotary<Options>{}(std::forward<X>(x), std::forward<Positions>(positions),
                               std::forward<Setting>(setting)...);
}

}  // namespace weft
