// The keys that random draws are made from, and the ways to derive new ones.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <random>
#include <utility>

#include "weft/graph/primitives/random.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft {
namespace rng {

/// All the state of a random stream. It is an ordinary tensor.
using Key = Tensor<std::uint32_t, 2>;

}  // namespace rng

namespace detail {

WEFT_DETAIL_REFUSAL(NotAKey,
                    "rng: the first argument must be a key, which is a uint32 tensor of shape (2). See rng::key.");

template <class K>
concept IsKey = Fits<K, std::uint32_t, 2>;

/// A key or a counter in a graph.
using Words = simd::Block<Value>;

/// The high and the low half of each integer, as uint64 would hold it.
constexpr Words words_of(Value integer) {
  const Value wide = cast(integer, DType::u64);
  return {cast(weft::right_shift(wide, 32), DType::u32), cast(wide, DType::u32)};
}

template <class Op, class K>
constexpr Words words_of_key(const K& key) {
  if constexpr (IsKey<K>) {
    const Value both = expect_dims(key.detail_value, {2}, "rng key");
    IndexMap second = IndexMap::into(1);
    second.start[0] = Sizes::one;
    return {view(both, IndexMap::into(1), {}), view(both, second, {})};
  } else {
    refuse<NotAKey<Op, K>>();
    return words_of(builder_of(key).constant(DType::u64, 0));
  }
}

constexpr Symbol<std::uint32_t, 2> key_of(Words words) {
  Builder& builder = *words.first.builder;
  return Symbol<std::uint32_t, 2>(where(builder.iota(builder.inputs({2}), 0) == 0, words.first, words.second));
}

template <class Word>
constexpr Value encrypt(Words key, Words counter) {
  return call<Word>(key.first, key.second, counter.first, counter.second);
}

}  // namespace detail

namespace op {

struct RandomKey : detail::Callable<RandomKey> {
  template <class Seed>
  static constexpr auto trace(const Seed& seed) {
    return detail::key_of(detail::words_of(seed.detail_value));
  }
};

struct RandomFoldIn : detail::Callable<RandomFoldIn> {
  template <class K, class Data>
  static constexpr auto trace(const K& key, const Data& data) {
    using namespace detail;
    const Words parent = words_of_key<RandomFoldIn>(key);
    const Words counter = words_of(data.detail_value);
    return key_of({encrypt<prim::ThreefryFirst>(parent, counter), encrypt<prim::ThreefrySecond>(parent, counter)});
  }
};

}  // namespace op

namespace rng {

/// The key for a seed. All 64 bits count.
template <detail::IndexLike Seed>
[[nodiscard]] constexpr auto key(const Seed& seed) {
  if constexpr (std::integral<Seed>)
    return Key{static_cast<std::uint32_t>(static_cast<std::uint64_t>(seed) >> 32U), static_cast<std::uint32_t>(seed)};
  else
    return op::RandomKey{}(seed);
}

/// A key from the system's entropy, which differs on each call.
[[nodiscard]] inline Key key() {
  std::random_device device;
  return Key{device(), device()};
}

/// An independent key for each integer, such as the number of a step. From a tensor and a C++ integer it is a `Key`.
template <TensorLike K, detail::IndexLike Data>
[[nodiscard]] constexpr auto fold_in(const K& parent, const Data& data) {
  if constexpr (std::same_as<K, Key> && std::integral<Data>) {
    const Key counter = rng::key(data);
    const auto block = detail::simd::threefry<std::uint32_t>({parent(0), parent(1)}, {counter(0), counter(1)});
    return Key{block.first, block.second};
  } else if constexpr (detail::Stored<K> && detail::IsKey<K> && std::integral<Data>) {
    return rng::fold_in(Key(parent), data);
  } else {
    return op::RandomFoldIn{}(parent, data);
  }
}

/// An array of `N` independent keys: `auto [next, use] = split(key)`. Key `i` is `fold_in(key, i)`.
template <std::size_t N = 2, TensorLike K>
  requires(N > 0)
[[nodiscard]] constexpr auto split(const K& parent) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    return std::array<decltype(rng::fold_in(parent, N)), N>{rng::fold_in(parent, I)...};
  }(std::make_index_sequence<N>{});
}

}  // namespace rng
}  // namespace weft
