// ONNX's operators for attention.
#pragma once

#include "weft/graph/build/untyped/normalization.hpp"
#include "weft/onnx/operators/control.hpp"
#include "weft/onnx/operators/elementwise.hpp"
#include "weft/onnx/operators/products.hpp"
#include "weft/onnx/operators/shapes.hpp"
#include "weft/onnx/operators/slices.hpp"

namespace weft::detail::onnx {

/// [batch, length, heads * width] as [batch, heads, length, width].
inline Value split_heads(Value x, Index heads) {
  return permute(reshaped(x, {extent(x, 0), extent(x, 1), heads, extent(x, 2) / heads}), {0, 2, 1, 3});
}

inline Value merge_heads(Value x) {
  return reshaped(permute(x, {0, 2, 1, 3}), {extent(x, 0), extent(x, 2), extent(x, 1) * extent(x, 3)});
}

/// Each head several times in a row, so that there are this many.
inline Value repeat_heads(Value x, Integer heads) {
  if (same(heads, extent(x, 1))) return x;
  const Extents copies = splice_axes(x.shape(), 2, 0, {(heads / extent(x, 1)).in(*x.builder)});
  return reshape(insert_axes(x, 4, copies), with_extent(x.shape(), 1, heads.in(*x.builder)));
}

/// What is added to the scores, of shape [batch, heads, queries, keys]: minus infinity where a key is hidden. It is
/// empty if the node hides nothing.
inline Value attention_bias(const Call& c, Value scores) {
  const Integer queries = extent(scores, 2);
  const Integer keys = extent(scores, 3);
  const Value hidden = c.filled(scores.dtype(), -infinity, {});
  Value bias;
  const auto keep_where = [&](Value allowed) {
    bias = select(allowed, bias.id == none ? c.filled(scores.dtype(), 0, {}) : bias, hidden);
  };
  if (c.has(3)) {
    const Value mask = c.ranked(3, 1, 4);
    mask.dtype() == DType::boolean ? keep_where(mask) : void(bias = cast(mask, scores.dtype()));
    const Integers before(static_cast<std::size_t>(mask.rank()), 0);
    Integers after = before;
    after.back() = maximum(keys - extent(mask, mask.rank() - 1), 0);
    bias = padded(c, bias, before, after, PadMode::constant, hidden);
  }
  const Value key = c.positions(keys);
  const Value lengths = c.has(6) ? along(c.indices(6, 1, 1), 0, 4) : Value{};
  const Value past = c.has(6) ? lengths - c.value(queries) : c.value(c.has(4) ? extent(c[4], 2) : 0);
  const Value age = apply<prim::Subtract>(plus(along(c.positions(queries), 0, 2), past), key);
  if (c.flag("is_causal")) keep_where(age >= 0);
  if (const Index left = c.integer("left_window_size", -1); left >= 0) keep_where(age <= left);
  if (const Index right = c.integer("right_window_size", -1); right >= 0) keep_where(-age <= right);
  if (c.has(6)) keep_where(apply<prim::Less>(key, lengths));
  return bias;
}

inline Results attention(const Call& c) {
  const int rank = c.floats(0, 3, 4).rank();
  const auto heads_of = [&](std::size_t input, const char* count, std::size_t past) {
    const Value x = rank == 3 ? split_heads(c.ranked(input, 3, 3), c.positive(count)) : c.ranked(input, 4, 4);
    return input > 0 && c.has(past) ? joined({c.ranked(past, 4, 4), x}, 2) : x;
  };
  const Value query = widen(heads_of(0, "q_num_heads", 0));
  const Value key = heads_of(1, "kv_num_heads", 4);
  const Value value = heads_of(2, "kv_num_heads", 5);
  const Value scale = c.find("scale") != nullptr ? c.filled(query.dtype(), c.number("scale", 1), {})
                                                 : apply<prim::Rsqrt>(c.value(extent(query, 3), query.dtype()));
  Values stages{multiply_matrices(query, transpose_matrices(repeat_heads(widen(key), extent(query, 1)))) * scale};
  const double cap = c.number("softcap", 0);
  stages.push_back(cap > 0 ? call<prim::Tanh>(stages[0] / cap) * cap : stages[0]);
  const Value bias = attention_bias(c, stages[1]);
  stages.push_back(bias.id == none ? stages[1] : stages[1] + broadcast_to(bias, stages[1].shape()));
  const DType precision = c.dtype("softmax_precision", query.dtype()) == DType::f64 ? DType::f64 : query.dtype();
  stages.push_back(cast(untyped::softmax(cast(stages[2], precision), {}), query.dtype()));
  Value y = multiply_matrices(stages[3], repeat_heads(cast(value, query.dtype()), extent(query, 1)));
  if (bias.id != none) {
    // A query that may see no key gives 0.
    const Value sees = untyped::any(bias != -infinity, {-1}, true);
    for (Value* x : {&y, &stages[3]}) *x = where(broadcast_to(sees, x->shape()), *x, 0);
  }
  const Value shown = stages[static_cast<std::size_t>(axis_within(c.integer("qk_matmul_output_mode", 0), 4))];
  return {c.rounded(rank == 3 ? merge_heads(y) : y), key, value, c.rounded(shown)};
}

inline Value rotary_embedding(const Call& c) {
  const bool is_flat = c.ranked(0, 3, 4).rank() == 3;
  const Value x = is_flat ? split_heads(c.floats(0), c.positive("num_heads")) : c.floats(0);
  const Integer width = c.integer("rotary_embedding_dim", 0) == 0 ? extent(x, 3) : c.positive("rotary_embedding_dim");
  const Integer half = width / 2;
  c.require(both(width <= extent(x, 3), half * 2 == width), "the rotated width must be even, and fit in a head");
  const Extents shape = with_extent(x.shape(), 3, half.in(c.builder));
  const auto table = [&](std::size_t input) {
    const Value rows = c.has(3) ? gather_along(c.floats(input, 2, 2), 0, c.indices(3, 2, 2)) : c.floats(input, 3, 3);
    return broadcast_to(with_unit_axis(rows, 1), shape);
  };
  IndexMap first = IndexMap::identity(4);
  if (c.flag("interleaved")) first.step[3] = x.sizes().constant(2);
  IndexMap second = first;
  second.start[3] = c.flag("interleaved") ? Sizes::one : shape[3];
  const Value a = view(x, first, shape);
  const Value b = view(x, second, shape);
  const Value cosine = table(1);
  const Value sine = table(2);
  const Value y = update(update(x, first, times(a, cosine) - times(b, sine)), second, a * sine + b * cosine);
  return c.rounded(is_flat ? merge_heads(y) : y);
}

inline Results linear_attention(const Call& c) {
  const std::string rule = c.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  const Index heads = c.integer("v_num_heads", 0) != 0 ? c.positive("v_num_heads") : c.positive("kv_num_heads");
  const Index read_heads = std::max(heads, c.positive("q_num_heads"));
  const Integer batch = extent(c.ranked(0, 3, 3), 0);
  const Integer length = extent(c[0], 1);
  // Each is [length, batch, heads, width].
  const auto steps_of = [&](std::size_t input, Index own_heads, Index wanted) {
    const Value x = c.with_length(c.with_length(cast(c.floats(input, 3, 3), DType::f32), 0, batch), 1, length);
    return move_axis(repeat_heads(split_heads(x, own_heads), wanted), 2, 0);
  };
  const Value query = steps_of(0, c.positive("q_num_heads"), read_heads);
  const Value key = steps_of(1, c.positive("kv_num_heads"), heads);
  const Value value = steps_of(2, heads, heads);
  const Value decay = rule.starts_with("gated") ? steps_of(4, heads, heads) : Value{};
  const Value beta =
      rule.ends_with("delta") ? steps_of(5, extent(c.ranked(5, 3, 3), 2).is(1) ? 1 : heads, heads) : Value{};
  const Integers shape{batch, heads, extent(key, 3), extent(value, 3)};
  Values initial{c.has(3) ? c.with_shape(cast(c[3], DType::f32), shape) : c.filled(DType::f32, 0, shape),
                 c.filled(DType::f32, 0, {length, batch, read_heads, shape[3]})};
  if (c.wants(2)) initial.push_back(c.filled(DType::f32, 0, {length, batch, heads, shape[2], shape[3]}));
  const Values last = repeated(c, length, initial, [&](Integer i, Values& now) {
    const auto column = [&](Value steps) { return with_unit_axis(row_of(steps, i), 3); };
    if (decay.id != none) now[0] = times(now[0], call<prim::Exp>(column(decay)));
    Value written = row_of(value, i);
    if (beta.id != none) written = times(row_of(beta, i), written - reduce_sum(now[0] * column(key), 4));
    now[0] = now[0] + column(key) * with_unit_axis(written, 2);
    now[1] = with_row(now[1], i, reduce_sum(repeat_heads(now[0], read_heads) * column(query), 4));
    if (c.wants(2)) now[2] = with_row(now[2], i, now[0]);
  });
  const Value scale = c.number("scale", 0) != 0 ? c.filled(DType::f32, c.number("scale", 0), {})
                                                : call<prim::Rsqrt>(c.value(shape[2], DType::f32));
  const DType kept = c[c.has(3) ? 3 : 0].dtype();
  // nvcc 13.0 crashes if this conditional stands in the list of results.
  const Value states = c.wants(2) ? cast(move_axis(last[2], 0, 1), kept) : Value{};
  return {c.rounded(merge_heads(move_axis(last[1] * scale, 0, 2))), cast(last[0], kept), states};
}

inline void add_attention(Operators& all) {
  all.insert(
      {{"Attention", {attention}}, {"LinearAttention", {linear_attention}}, {"RotaryEmbedding", {rotary_embedding}}});
}

}  // namespace weft::detail::onnx
