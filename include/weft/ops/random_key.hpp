// The keys that random draws are made from, and the ways to derive new ones.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

// Every file would pay for parsing <random>.
#if defined(__GLIBC__)
#include <sys/random.h>
#else
#include <random>
#endif

#include "weft/graph/build/untyped/random.hpp"
#include "weft/ops/callable.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft {
namespace rng {

/// All the state of a random stream. It is an ordinary tensor.
using Key = Tensor<std::uint32_t, 2>;

}  // namespace rng

namespace detail {

template <class K>
concept IsKey = Fits<K, std::uint32_t, 2>;

}  // namespace detail

namespace op {

struct RandomKey : detail::Callable<RandomKey> {
  static constexpr detail::Value build(auto seed) { return detail::untyped::random_key(seed); }
};

struct RandomFoldIn : detail::Callable<RandomFoldIn> {
  static constexpr detail::Value build(auto key, auto data) { return detail::untyped::random_fold_in(key, data); }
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
#if defined(__GLIBC__)
  std::uint32_t words[2]{};
  if (getentropy(words, sizeof words) != 0) detail::fail("rng::key: the system gives no entropy");
  return Key{words[0], words[1]};
#else
  std::random_device device;
  return Key{device(), device()};
#endif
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
