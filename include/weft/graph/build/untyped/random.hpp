// Random keys and draws. Element i of a draw, in row-major order, depends only on the key and on i.
#pragma once

#include <cstdint>

#include "weft/graph/build/untyped/fill.hpp"
#include "weft/graph/build/untyped/order.hpp"
#include "weft/graph/primitives/random.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(not_a_key, shapes,
                    "the first argument must be a key, which is a uint32 tensor of shape (2). See rng::key.");

/// A key or a counter in a graph.
using Words = simd::Block<Value>;

/// The high and the low half of each integer, as uint64 would hold it.
constexpr Words words_of(Value integer) {
  const Value wide = cast(integer, DType::u64);
  return {cast(call<prim::RightShift>(wide, 32), DType::u32), cast(wide, DType::u32)};
}

constexpr Words words_of_key(const char* operation, Value key) {
  if (!Checker(operation, key).require(key.dtype() == DType::u32 && key.rank() == 1, not_a_key))
    return words_of(key.builder->constant(DType::u64, 0));
  key = expect_extent(key, 0, key.sizes().constant(2),
                      {.operation = operation,
                       .problem = "a key has shape (2), not {}",
                       .shown = {key.shape()},
                       .mistake = &not_a_key});
  IndexMap second = IndexMap::into(1);
  second.start[0] = Sizes::one;
  return {view(key, IndexMap::into(1), {}), view(key, second, {})};
}

constexpr Value key_of(Words words) {
  Builder& builder = *words.first.builder;
  return where(builder.iota(builder.inputs({2}), 0) == 0, words.first, words.second);
}

template <class Word>
constexpr Value encrypt(Words key, Words counter) {
  return call<Word>(key.first, key.second, counter.first, counter.second);
}

/// One Threefry block for each element of a shape.
struct RandomBlocks {
  const char* operation;
  Words key, counter;

  constexpr RandomBlocks(const char* name, Value given, const Extents& shape)
      : operation(name), key(words_of_key(name, given)) {
    Builder& builder = *key.first.builder;
    const Size count = builder.graph.sizes.product(shape);
    counter = words_of(reshape(builder.iota({count}, 0), shape));
    if (builder.graph.sizes.value_or(count, INT64_MAX) <= UINT32_MAX) counter.first = constant_like(counter.first, 0);
  }

  /// The result of a draw that was computed from these.
  [[nodiscard]] constexpr Value result(Value drawn, DType type) const {
    return expect_valid(cast(drawn, type), counter.second.shape(), operation);
  }

  /// More blocks for the same elements, from counters that no position reaches.
  [[nodiscard]] constexpr RandomBlocks further() const {
    RandomBlocks other = *this;
    other.counter.first = call<prim::Invert>(counter.first);
    return other;
  }

  [[nodiscard]] constexpr Value bits_32() const { return encrypt<prim::ThreefryMixed>(key, counter); }
  [[nodiscard]] constexpr Value bits_64() const {
    const Value high = call<prim::LeftShift>(cast(encrypt<prim::ThreefryFirst>(key, counter), DType::u64), 32);
    return call<prim::BitwiseOr>(high, cast(encrypt<prim::ThreefrySecond>(key, counter), DType::u64));
  }

  /// A multiple of `type`'s epsilon in [0, 1), in the type that `type` is computed in. No step rounds.
  [[nodiscard]] constexpr Value fraction(DType type) const {
    if (type == DType::f64) return cast(cast(call<prim::RightShift>(bits_64(), 12), DType::i64), type) * 0x1p-52;
    const int digits = type == DType::f32 ? 23 : type == DType::f16 ? 10 : 7;
    return cast(cast(call<prim::RightShift>(bits_32(), 32 - digits), DType::i32), DType::f32) * (1.0 / (1 << digits));
  }
};

/// The upper 64 bits of the product of two uint64.
constexpr Value high_product(Value a, Value b) {
  const auto halves = [](Value x) {
    return Words{call<prim::RightShift>(x, 32), call<prim::BitwiseAnd>(x, UINT32_MAX)};
  };
  const Words x = halves(a);
  const Words y = halves(b);
  const Words middle = halves(x.first * y.second + call<prim::RightShift>(x.second * y.second, 32));
  return x.first * y.first + middle.first + call<prim::RightShift>(x.second * y.first + middle.second, 32);
}

/// `x`, provided that [low, high) is not empty and that `type` holds all of it.
constexpr Value expect_bounds(Value x, Value low, Value high, DType type) {
  Sizes& sizes = x.sizes();
  const Size from = size_of(low);
  const Size to = size_of(high);
  const auto require = [&](Size left, Size right, const char* problem) {
    x = guard(x, {left, Check::at_most, right, "rng::integers", problem, {{from}, {to}}});
  };
  if (low.dtype() == DType::u64) require(Sizes::zero, from, "the bounds must be less than 2^63");
  if (high.dtype() == DType::u64) require(Sizes::zero, to, "the bounds must be less than 2^63");
  require(Sizes::one, sizes.less(from, to), "the range [#, #) is empty");
  const char* const too_wide = "the range [#, #) does not fit the element type";
  require(sizes.constant(from_bits<Index>(lowest(type))), from, too_wide);
  if (bytes_of(type) < 8) require(to, sizes.constant(from_bits<Index>(highest(type)) + 1), too_wide);
  return x;
}

namespace untyped {

constexpr Value random_key(Value seed) { return key_of(words_of(Checker("rng::key", seed).integer(seed))); }

constexpr Value random_fold_in(Value key, Value data) {
  const Words parent = words_of_key("rng::fold_in", key);
  const Words counter = words_of(Checker("rng::fold_in", key, data).integer(data));
  return key_of({encrypt<prim::ThreefryFirst>(parent, counter), encrypt<prim::ThreefrySecond>(parent, counter)});
}

constexpr Value random_bits(Value key, DType type, const Extents& shape) {
  Checker("rng::bits", key).accepts(is_unsigned(type));
  const RandomBlocks blocks("rng::bits", key, shape);
  return blocks.result(type == DType::u64 ? blocks.bits_64() : blocks.bits_32(), type);
}

constexpr Value random_uniform(Value key, DType type, const Extents& shape) {
  Checker("rng::uniform", key).accepts(is_real_floating(type));
  const RandomBlocks blocks("rng::uniform", key, shape);
  return blocks.result(blocks.fraction(type), type);
}

constexpr Value random_normal(Value key, DType type, const Extents& shape) {
  Checker("rng::normal", key).accepts(is_real_floating(type));
  const RandomBlocks blocks("rng::normal", key, shape);
  // The middle of each step, so that the distribution is symmetric. This too is exact, fused or not.
  const double epsilon = type == DType::f64 ? 0x1p-52 : 0x1p-23;
  return blocks.result(call<prim::NormalFromUniform>(blocks.fraction(computed_type(type)) * 2 + (epsilon - 1)), type);
}

constexpr Value random_bernoulli(Value key, Argument p, const Extents& shape) {
  const DType type = p.is_number ? DType::f32 : p.value.dtype();
  Checker("rng::bernoulli", key, p).accepts(is_real_floating(type));
  const RandomBlocks blocks("rng::bernoulli", key, shape);
  const Value chance = widen(filled(blocks.operation, p, type, shape));
  return blocks.result(blocks.fraction(chance.dtype()) < chance, DType::boolean);
}

/// The span times a random fraction with at least 32 bits more than it has, which bounds the bias by 2^-32.
constexpr Value random_integers(Value key, Value low, Value high, DType type, const Extents& shape) {
  Checker check("rng::integers", key, low, high);
  check.accepts(is_integer(type));
  low = check.integer(low);
  high = check.integer(high);
  const RandomBlocks blocks("rng::integers", key, shape);
  const Value start = cast(low, DType::u64);
  const Value span = cast(high, DType::u64) - start;
  const Value fraction = blocks.bits_64();
  Value offset = high_product(fraction, span);
  if (bytes_of(type) == 8) {
    const Value rest = fraction * span;
    offset = offset + cast(rest + high_product(blocks.further().bits_64(), span) < rest, DType::u64);
  }
  return blocks.result(expect_bounds(start + offset, low, high, type), type);
}

/// With 64 bits to sort by, ties are too rare to favour the original order.
constexpr Value random_permutation(Value key, Size count) {
  const RandomBlocks blocks("rng::permutation", key, {count});
  return argsort(blocks.result(blocks.bits_64(), DType::u64), 0);
}

}  // namespace untyped
}  // namespace weft::detail
