// Scaled dot-product attention, and rotary position embeddings.
#pragma once

#include <cstdint>
#include <limits>

#include "weft/graph/build/untyped/reductions.hpp"
#include "weft/graph/primitives/trigonometric.hpp"

namespace weft {

struct AttentionOptions {
  /// Each query sees only the keys up to its own place. The last query has the place of the last key.
  bool causal = false;
};

struct RotaryOptions {
  /// The pairs that turn are neighbours, and not the same place in the two halves.
  bool interleaved = false;
};

namespace detail {

WEFT_DETAIL_MISTAKE(cannot_attend, shapes,
                    "attention: queries, keys and values have the shape [..., length, heads, depth]. Queries and keys "
                    "have one depth, keys and values one length and as many heads, and the heads of the queries are a "
                    "multiple of those (-1 is dyn).");
WEFT_DETAIL_MISTAKE(bad_attention_settings, shapes,
                    "attention: after the values come at most one each of a scale of rank 0, a mask of bools and a "
                    "bias of floats. The last two broadcast to [..., heads, queries, keys] (-1 is dyn).");
WEFT_DETAIL_MISTAKE(cannot_rotate, shapes,
                    "rotary: x has the shape [..., length, heads, depth] with an even depth, and the positions "
                    "broadcast to [..., length]. Then may come a base of rank 0, or a frequency for each pair (-1 is "
                    "dyn).");

/// The query heads that share a key head are a *group*. Scores have the axes [..., key heads, queries, group, keys].
class Attention {
 public:
  constexpr Attention(Value queries, Value keys, Value values)
      : sizes_(queries.sizes()), q_(queries), k_(keys), v_(values) {
    batch_ = broadcast_shape(sizes_, broadcast_shape(sizes_, batch_of(q_), batch_of(k_)), batch_of(v_));
    at_ = batch_.rank;
    match_shapes();
  }

  [[nodiscard]] constexpr Size depth() const { return q_.shape()[at_ + 2]; }

  [[nodiscard]] constexpr Value scores(DType type) const {
    const Value queries = by_group(cast(q_, type), at_ + 1, at_);
    return from_rows(dot(as_rows(queries), transpose_matrices(by_head(k_, type))));
  }

  /// A mask or a bias, with the axes of the scores.
  [[nodiscard]] constexpr Value like_scores(Value x) const {
    const Extents shape = splice_axes(batch_, at_, 0, {q_.shape()[at_ + 1], queries(), keys()});
    const Check complaint{.operation = "attention",
                          .problem = "a mask or a bias of shape {} does not broadcast to {}",
                          .shown = {x.shape(), shape},
                          .mistake = &bad_attention_settings};
    return by_group(stretch(x, shape, complaint), at_, at_ + 1);
  }

  /// Whether a key comes no later than a query. Places of 32 bits fill as many lanes as the scores do.
  [[nodiscard]] constexpr Value causal_mask(const Extents& shape) const {
    Builder& builder = *q_.builder;
    const Check fits{sizes_.maximum(queries(), keys()),
                     Check::at_most,
                     sizes_.constant(INT32_MAX),
                     "attention",
                     "shape {} or {} is too long for a causal mask",
                     {q_.shape(), k_.shape()}};
    const auto along = [&](Value places, int axis) {
      return insert_axes(cast(places, DType::i32), ~(1 << axis), shape);
    };
    const Value key = along(guard(builder.iota({keys()}, 0), fits), at_ + 3);
    const Value earlier_keys = builder.value_of(sizes_.subtract(keys(), queries()));
    return key <= along(builder.iota({queries()}, 0) + earlier_keys, at_ + 1);
  }

  /// The mean of the values with these weights, or 0 where they are all 0.
  [[nodiscard]] constexpr Value mean(Value weights, bool skips_zeros) const {
    const Value total = reduce_sum(weights, 1 << (at_ + 3));
    const Value share = 1 / (total + cast(total == 0, total.dtype()));
    const Value mixed = from_rows(dot(as_rows(weights), by_head(v_, weights.dtype()), skips_zeros ? 0 : none));
    const Value means = move_axis(mixed * spread(share, 1 << (at_ + 3), mixed), at_, at_ + 1);
    return reshape(means, with_extent(q_.shape(), at_ + 2, v_.shape()[at_ + 2]));
  }

 private:
  static constexpr Extents batch_of(Value x) { return leading_axes(x.shape(), x.rank() - 3); }
  [[nodiscard]] constexpr Size queries() const { return q_.shape()[at_]; }
  [[nodiscard]] constexpr Size keys() const { return k_.shape()[at_]; }

  constexpr void match_shapes() {
    const auto complaint = [](const char* problem, Value a, Value b) {
      return Check{
          .operation = "attention", .problem = problem, .shown = {a.shape(), b.shape()}, .mistake = &cannot_attend};
    };
    const auto agree = [&](Value& a, Value& b, int axis, const Check& check) {
      const Size extent = (sizes_.is_constant(b.shape()[axis]) ? b : a).shape()[axis];
      a = expect_extent(a, axis, extent, check);
      b = expect_extent(b, axis, extent, check);
    };
    const Check depths = complaint("queries of shape {} and keys of shape {} differ in depth", q_, k_);
    const Check pairs = complaint("keys of shape {} and values of shape {} differ in length or in heads", k_, v_);
    Check groups = complaint("the heads of queries of shape {} are no multiple of those of keys of shape {}", q_, k_);
    for (Value* x : {&q_, &k_, &v_})
      *x = stretch(*x, splice_axes(x->shape(), 0, x->rank() - 3, batch_),
                   complaint("the batch axes of shapes {} and {} do not broadcast", x == &k_ ? k_ : q_, v_));
    agree(q_, k_, at_ + 2, depths);
    agree(k_, v_, at_, pairs);
    agree(k_, v_, at_ + 1, pairs);

    Builder& builder = *q_.builder;
    groups.left = q_.shape()[at_ + 1];
    heads_ = k_.shape()[at_ + 1];
    if (const Size divisor = sizes_.maximum(heads_, Sizes::one); groups.left != heads_)
      group_ = sizes_.is_constant(divisor) ? sizes_.divide(groups.left, sizes_[divisor].value)
                                           : size_of(builder.value_of(groups.left) / builder.value_of(divisor));
    groups.right = sizes_.multiply(heads_, group_);
    q_ = guard(q_, groups);
  }

  /// `x` with the axes [..., key heads, queries, group, last], given where it has its heads and its queries.
  [[nodiscard]] constexpr Value by_group(Value x, int heads_axis, int queries_axis) const {
    IndexMap map = IndexMap::into(at_ + 3);
    for (int axis = 0; axis < at_; ++axis) map.walk(axis);
    map.walk(heads_axis, group_);
    map.walk(queries_axis);
    map.walk(heads_axis);
    map.walk(at_ + 2);
    return view(x, map, splice_axes(batch_, at_, 0, {heads_, queries(), group_, x.shape()[at_ + 2]}));
  }

  /// A group of a known size has all its heads as rows of one product, which reads the keys once. Otherwise the group
  /// is a batch axis, since the planner cannot cut rows into blocks that are multiples of an unknown number.
  [[nodiscard]] constexpr bool has_one_product() const { return sizes_.is_constant(group_); }

  [[nodiscard]] constexpr Value as_rows(Value x) const {
    if (group_ == Sizes::one) return without_axes(x, 1 << (at_ + 2));
    if (!has_one_product()) return move_axis(x, at_ + 2, at_ + 1);
    return reshape(x, splice_axes(x.shape(), at_ + 1, 2, {sizes_.multiply(queries(), group_)}));
  }

  [[nodiscard]] constexpr Value from_rows(Value x) const {
    if (group_ == Sizes::one) return with_unit_axis(x, at_ + 2);
    if (!has_one_product()) return move_axis(x, at_ + 1, at_ + 2);
    return reshape(x, splice_axes(x.shape(), at_ + 1, 1, {queries(), group_}));
  }

  /// Keys or values as the right operand of those products.
  [[nodiscard]] constexpr Value by_head(Value x, DType type) const {
    x = move_axis(x, at_, at_ + 1);
    if (!has_one_product()) x = insert_axes(x, 1 << (at_ + 1), splice_axes(x.shape(), at_ + 1, 0, {group_}));
    return cast(x, type);
  }

  Sizes& sizes_;
  Value q_, k_, v_;
  Extents batch_;
  int at_ = 0;                              // the first axis after the batch
  Size heads_ = none, group_ = Sizes::one;  // of the keys
};

/// The weights of a softmax along the last axis, before they are divided by their sum. Those that are not `visible`
/// are 0 whatever their score, and so are those of a row whose scores are all minus infinity.
constexpr Value unscaled_softmax(Value scores, Value visible) {
  const int axes = 1 << (scores.rank() - 1);
  const bool has_mask = visible.id != none;
  const double least =
      scores.dtype() == DType::f32 ? std::numeric_limits<float>::lowest() : std::numeric_limits<double>::lowest();
  const Value hidden = scores.builder->constant(scores.dtype(), lowest(scores.dtype()));
  const Value most = detached_maximum(has_mask ? where(visible, scores, hidden) : scores, axes);
  const Value weights = call<prim::Exp>(scores - spread(detach(call<prim::Maximum>(most, least)), axes, scores));
  return has_mask ? where(visible, weights, 0) : weights;
}

namespace untyped {

/// The operands are the queries, the keys and the values, and then any of a scale, a mask and a bias.
constexpr Value attention(Arguments given, AttentionOptions options = {}) {
  Builder& builder = *given[0].value.builder;
  Checker check("attention", builder, given);
  const DType given_type = given[0].value.dtype();
  const DType type = computed_type(given_type);
  check.accepts(is_floating(given_type));
  int scale = none;
  int mask = none;
  int bias = none;
  for (int i = 0; i < given.count; ++i) {
    const Value x = given[i];
    if (i < 3) {
      check.require(x.rank() >= 3, cannot_attend);
      check.require(x.rank() < max_rank, rank_too_high);
    } else {
      int& setting = x.dtype() == DType::boolean ? mask : x.rank() == 0 ? scale : bias;
      check.require(setting == none, bad_attention_settings);
      setting = i;
    }
    if (i != mask && !is_storage_only(x.dtype())) check.has_type(given[i], type);
  }
  if (check.failed) return given[0];

  const Attention heads(given[0], given[1], given[2]);
  const Size depth = heads.depth();
  const Value factor =
      scale != none ? cast(given[scale].as(type), type)
                    : call<prim::Rsqrt>(cast(builder.value_of(builder.graph.sizes.maximum(depth, Sizes::one)), type));
  Value scores = heads.scores(type);
  scores = scores * factor;
  if (bias != none) scores = scores + cast(heads.like_scores(given[bias]), type);
  Value visible = mask == none ? Value{} : heads.like_scores(given[mask]);
  if (options.causal) {
    const Value earlier = heads.causal_mask(scores.shape());
    visible = mask == none ? earlier : call<prim::LogicalAnd>(earlier, visible);
  }
  return cast(heads.mean(unscaled_softmax(scores, visible), visible.id != none), given_type);
}

/// The operands are `x`, the positions, and optionally a base or the frequencies.
constexpr Value rotary(Arguments given, RotaryOptions options = {}) {
  constexpr double usual_base = 10000;
  Builder& builder = *given[0].value.builder;
  Sizes& sizes = builder.graph.sizes;
  Checker check("rotary", builder, given);
  const Extents shape = given[0].value.shape();
  const DType given_type = given[0].value.dtype();
  const DType type = computed_type(given_type);
  check.accepts(is_floating(given_type) && given[1].value.dtype() != DType::boolean);
  check.require(shape.rank >= 3 && (given.count == 2 || given[2].value.rank() <= 1), cannot_rotate);
  if (check.failed) return given[0];

  const int last = shape.rank - 1;
  const Size pairs = sizes.divide(shape[last], 2);
  const auto complaint = [&](const char* problem, Value other) {
    return Check{.operation = "rotary", .problem = problem, .shown = {shape, other.shape()}, .mistake = &cannot_rotate};
  };
  Check even = complaint("shape {} has an odd depth", given[0]);
  even.left = sizes.remainder(shape[last], 2);
  const Value x = widen(guard(given[0], even));

  Value rates = given.count == 2 ? builder.constant(type, to_bits(usual_base)) : cast(given[2].as(type), type);
  if (rates.rank() == 0) {
    const Value steps = cast(builder.iota({pairs}, 0), type);
    rates = 1 / call<prim::Pow>(rates, steps / cast(builder.value_of(pairs), type));
  }
  rates = expect_extent(rates, 0, pairs, complaint("shape {} does not have a pair for each of {} frequencies", rates));
  const Extents places = leading_axes(shape, last - 1);
  Value positions = cast(given[1], type);
  const Check misplaced = complaint("shape {} does not fit positions of shape {}", positions);
  positions = with_unit_axis(with_unit_axis(positions, positions.rank()), positions.rank() + 1);
  const Value angles = positions * rates;
  const Extents half = splice_axes(places, places.rank, 0, {shape[last - 1], pairs});
  // Otherwise each head would compute them again.
  const Value cosines = stretch(stored(call<prim::Cos>(angles)), half, misplaced);
  const Value sines = stretch(stored(call<prim::Sin>(angles)), half, misplaced);

  IndexMap first = IndexMap::identity(shape.rank);
  first.step[last] = sizes.constant(options.interleaved ? 2 : 1);
  IndexMap second = first;
  second.start[last] = options.interleaved ? Sizes::one : pairs;
  const Value a = view(x, first, half);
  const Value b = view(x, second, half);
  const auto turned = [&](Value own, Value other, bool subtracts) {
    const Value kept = own * cosines;
    return cast(subtracts ? kept - other * sines : kept + other * sines, given_type);
  };
  const Value blank = builder.uninitialized(given_type, shape);
  const Value begun = update(blank, first, turned(a, b, true));
  return update(begun, second, turned(b, a, false));
}

}  // namespace untyped
}  // namespace detail
}  // namespace weft
