// Puts a pass in an order that depends only on a seed and on the number of elements.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "weft/data/pass.hpp"
#include "weft/ops/random_key.hpp"

namespace weft::detail {

inline std::uint64_t seed_of(const rng::Key& key) { return (std::uint64_t{key(0)} << 32U) | key(1); }

/// 64 random bits for each counter, which also serve as a new seed.
inline std::uint64_t random_word(std::uint64_t seed, std::uint64_t counter) {
  return seed_of(rng::fold_in(rng::key(seed), counter));
}

/// Fisher and Yates's. `std::shuffle` gives another order in each standard library.
inline std::vector<Index> random_order(std::uint64_t seed, Index count) {
  std::vector<Index> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), Index{0});
  for (std::size_t left = order.size(); left > 1; --left)
    std::swap(order[left - 1], order[random_word(seed, left) % left]);
  return order;
}

/// Reads all of a pass. Each element of the result can be read once.
template <class E>
Pass<E> collected(Pass<E> input) {
  std::vector<E> elements;
  while (std::optional<E> element = input.next()) elements.push_back(std::move(*element));
  const Index count = std::ssize(elements);
  return Pass<E>::indexed(count, [elements = std::move(elements)](Index i) mutable {
    return std::move(elements[static_cast<std::size_t>(i)]);
  });
}

template <class E>
Pass<E> shuffled_whole(Pass<E> input, std::uint64_t seed) {
  Pass<E> all = input.is_indexed() ? std::move(input) : detail::collected(std::move(input));
  const Index count = all.count();
  return Pass<E>::selected(std::move(all), count,
                           [order = random_order(seed, count)](Index i) { return order[static_cast<std::size_t>(i)]; });
}

/// Each element is drawn from the first `capacity` that are left.
template <class E>
Pass<E> shuffled_in_buffer(Pass<E> input, std::uint64_t seed, Index capacity) {
  return Pass<E>::streamed([input = std::move(input), buffer = std::vector<std::optional<E>>(), seed, capacity,
                            draws = std::uint64_t{0}]() mutable -> std::optional<E> {
    while (std::ssize(buffer) < capacity) {
      std::optional<E> element = input.next();
      if (!element) break;
      buffer.push_back(std::move(element));
    }
    if (buffer.empty()) return std::nullopt;
    std::optional<E>& slot = buffer[random_word(seed, draws++) % buffer.size()];
    std::optional<E> drawn = std::exchange(slot, std::nullopt);
    if (&slot != &buffer.back()) slot = std::move(buffer.back());
    buffer.pop_back();
    return drawn;
  });
}

}  // namespace weft::detail
