// The stages that change, choose, repeat and pair elements, in the order of their input.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "weft/data/elements.hpp"
#include "weft/data/pass.hpp"
#include "weft/data/shuffle.hpp"

namespace weft::detail {

/// Never indexed: `f` may have state, so it has to see each element, in order.
template <class Result, class E, class F>
Pass<Result> mapped(Pass<E> input, F f) {
  return Pass<Result>::streamed([input = std::move(input), f = std::move(f)]() mutable -> std::optional<Result> {
    std::optional<E> element = input.next();
    if (!element) return std::nullopt;
    return detail::mapped_element(f, std::move(*element));
  });
}

template <class E, class F>
Pass<E> filtered(Pass<E> input, F predicate) {
  return Pass<E>::streamed([input = std::move(input), predicate = std::move(predicate)]() mutable -> std::optional<E> {
    while (std::optional<E> element = input.next())
      if (detail::is_wanted(predicate, *element)) return element;
    return std::nullopt;
  });
}

template <class E>
Pass<E> taken(Pass<E> input, Index count) {
  if (input.is_indexed()) {
    const Index kept = std::min(count, input.count());
    return Pass<E>::selected(std::move(input), kept, [](Index i) { return i; });
  }
  return Pass<E>::streamed(
      [input = std::move(input), count]() mutable { return count-- > 0 ? input.next() : std::nullopt; });
}

template <class E>
Pass<E> skipped(Pass<E> input, Index count) {
  if (input.is_indexed()) {
    const Index kept = std::max(input.count() - count, Index{0});
    return Pass<E>::selected(std::move(input), kept, [count](Index i) { return count + i; });
  }
  return Pass<E>::streamed([input = std::move(input), count]() mutable {
    while (count > 0 && input.next()) --count;
    return input.next();
  });
}

/// Without a number of rounds, it goes on until a round is empty.
template <class E>
Pass<E> repeated(Recipe<E> input, const Reading& reading, std::optional<Index> rounds) {
  return Pass<E>::streamed([input = std::move(input), reading, rounds, round = Index{0},
                            pass = std::optional<Pass<E>>()]() mutable -> std::optional<E> {
    if (pass)
      if (std::optional<E> element = pass->next()) return element;
    while (round != rounds && !reading.stop.is_set()) {
      pass.reset();
      pass = input.open({random_word(reading.epoch, static_cast<std::uint64_t>(round++)), reading.stop});
      if (std::optional<E> element = pass->next(); element || !rounds) return element;
    }
    return std::nullopt;
  });
}

template <class... Es>
Pass<std::tuple<Es...>> zipped(Pass<Es>... inputs) {
  using Tuple = std::tuple<Es...>;
  if ((inputs.is_indexed() && ...)) {
    const Index count = std::min({inputs.count()...});
    CopyElement copy;
    if ((inputs.copier() && ...))
      copy = [... parts = inputs.copier()](Index i, void* const* leaves) {
        (parts(i, std::exchange(leaves, leaves + tree::leaf_count<Es>)), ...);
      };
    auto at = [... inputs = std::move(inputs)](Index i) mutable { return Tuple{*inputs.at(i)...}; };
    return Pass<Tuple>::indexed(count, std::move(at), std::move(copy));
  }
  return Pass<Tuple>::streamed([... inputs = std::move(inputs)]() mutable {
    const auto read = [&](std::optional<Es>... parts) -> std::optional<Tuple> {
      const bool complete = ((parts = inputs.next()).has_value() && ...);
      if (!complete) return std::nullopt;
      return Tuple{std::move(*parts)...};
    };
    return read(std::optional<Es>()...);
  });
}

}  // namespace weft::detail
