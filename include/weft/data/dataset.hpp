// `Dataset`: a range of elements that can be walked again, and the ways to make one of another.
#pragma once

#include <atomic>
#include <concepts>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <ranges>
#include <string>
#include <utility>

#include "weft/data/batches.hpp"
#include "weft/data/iterator.hpp"
#include "weft/data/prefetch.hpp"
#include "weft/data/shuffle.hpp"
#include "weft/data/stages.hpp"

namespace weft {
namespace detail {

inline void require_at_least(Index least, Index value, const char* what) {
  if (value < least)
    fail(std::string(what) + " must be at least " + std::to_string(least) + ", but is " + std::to_string(value));
}

}  // namespace detail

namespace data {

/// Asks `batch` to leave out a last batch that is short.
struct DropRemainder {};
inline constexpr DropRemainder drop_remainder;

struct ShuffleOptions {
  /// How many elements to hold and draw from. Without it, every order of the whole dataset is equally likely.
  std::optional<Index> buffer = std::nullopt;
  /// Whether each pass, and each round of a `repeat`, has a new order. The key still fixes them all.
  bool reshuffle = false;
};

/// A stream of elements of type `E`, which is a tensor, or a tuple or an extension type of tensors.
///
/// It is an input range. Each `begin()` starts a pass of its own, on any thread. Copies are cheap, no member changes
/// the dataset, and nothing is read before a pass asks for it.
template <detail::DatasetElement E>
class Dataset : public std::ranges::view_base {
 public:
  using value_type = E;

  explicit Dataset(detail::Recipe<E> recipe) : recipe_(std::move(recipe)) {}
  [[nodiscard]] const detail::Recipe<E>& detail_recipe() const { return recipe_; }

  [[nodiscard]] detail::PassIterator<E> begin() const {
    return detail::PassIterator<E>(recipe_.open({recipe_.lineage().count_pass(), {}}));
  }
  [[nodiscard]] std::default_sentinel_t end() const { return {}; }

  /// The structure of an element, with a `Spec` for each tensor.
  [[nodiscard]] static constexpr auto element_spec() { return detail::tree::Map<detail::LeafSpec, E>{}; }

  /// `f(element)` for each element, evaluated. `f` may take a tuple's parts as its arguments. Each pass copies it.
  template <std::copy_constructible F>
  [[nodiscard]] auto map(F f) const {
    using Result = decltype(detail::mapped_element(f, std::declval<E>()));
    return then<Result>([f = std::move(f)](Pass input, const Reading& /*reading*/) {
      return detail::mapped<Result>(std::move(input), f);
    });
  }

  /// The elements for which `predicate` is true. It is called as the function of `map` is.
  template <std::copy_constructible F>
  [[nodiscard]] Dataset filter(F predicate) const {
    return then([predicate = std::move(predicate)](Pass input, const Reading& /*reading*/) {
      return detail::filtered(std::move(input), predicate);
    });
  }

  /// The elements in a random order, which is the same on each pass unless the options say otherwise.
  [[nodiscard]] Dataset shuffle(const rng::Key& key, ShuffleOptions options = {}) const {
    detail::Lineage lineage = recipe_.lineage();
    if (options.buffer)
      detail::require_at_least(1, *options.buffer, "shuffle: the buffer size");
    else if (lineage.endless)
      detail::fail("shuffle: the dataset repeats for ever. Give a buffer size, or shuffle before repeating.");
    if (options.reshuffle && !lineage.passes) lineage.passes = std::make_shared<std::atomic<std::uint64_t>>(0);
    return Dataset(recipe_.then(lineage, [base = detail::seed_of(key), options](Pass input, const Reading& reading) {
      const std::uint64_t seed = detail::random_word(base, options.reshuffle ? reading.epoch : 0);
      return options.buffer ? detail::shuffled_in_buffer(std::move(input), seed, *options.buffer)
                            : detail::shuffled_whole(std::move(input), seed);
    }));
  }

  /// The first `count` elements, or all if there are fewer.
  [[nodiscard]] Dataset take(Index count) const {
    detail::require_at_least(0, count, "take: the count");
    return Dataset(recipe_.then({recipe_.lineage().passes, false}, [count](Pass input, const Reading& /*reading*/) {
      return detail::taken(std::move(input), count);
    }));
  }

  /// All but the first `count` elements.
  [[nodiscard]] Dataset skip(Index count) const {
    detail::require_at_least(0, count, "skip: the count");
    return then([count](Pass input, const Reading& /*reading*/) { return detail::skipped(std::move(input), count); });
  }

  /// `count` passes, one after another. Without a count it goes on for ever, unless a pass is empty.
  [[nodiscard]] Dataset repeat(std::optional<Index> count = std::nullopt) const {
    if (count) detail::require_at_least(0, *count, "repeat: the count");
    detail::Lineage lineage = recipe_.lineage();
    lineage.endless = !count || (lineage.endless && *count > 0);
    return Dataset({lineage, [input = recipe_, count](const Reading& reading) {
                      return detail::repeated(input, reading, count);
                    }});
  }

  /// Stacks each `size` elements along a new axis 0, whose extent is `dyn`. The last batch may be short.
  [[nodiscard]] auto batch(Index size) const { return batches<dyn>(size, 1); }
  [[nodiscard]] auto batch(Index size, DropRemainder /*tag*/) const { return batches<dyn>(size, size); }

  /// The same for a size that is known at compile time. With `drop_remainder`, the new extent is static.
  template <Index Size>
    requires(Size > 0)
  [[nodiscard]] auto batch() const {
    return batches<dyn>(Size, 1);
  }
  template <Index Size>
    requires(Size > 0)
  [[nodiscard]] auto batch(DropRemainder /*tag*/) const {
    return batches<Size>(Size, Size);
  }

  /// Takes each element apart along axis 0.
  [[nodiscard]] auto unbatch() const {
    return then<typename detail::RowOf<E>::type>(
        [](Pass input, const Reading& /*reading*/) { return detail::unbatched(std::move(input)); });
  }

  /// The same elements. Each pass computes up to `count` of them ahead of the reader, on a thread of its own.
  [[nodiscard]] Dataset prefetch(Index count) const {
    detail::require_at_least(1, count, "prefetch: the count");
    return Dataset({recipe_.lineage(), [input = recipe_, count](const Reading& reading) {
                      return detail::prefetched(input, reading, count);
                    }});
  }

 private:
  using Pass = detail::Pass<E>;
  using Reading = detail::Reading;

  template <class Result = E, class Stage>
  [[nodiscard]] Dataset<Result> then(Stage stage) const {
    return Dataset<Result>(recipe_.template then<Result>(recipe_.lineage(), std::move(stage)));
  }

  template <Index Rows>
  [[nodiscard]] auto batches(Index size, Index least) const {
    detail::require_at_least(1, size, "batch: the size");
    return then<typename detail::BatchOf<Rows, E>::type>([size, least](Pass input, const Reading& /*reading*/) {
      return detail::batched<Rows>(std::move(input), size, least);
    });
  }

  detail::Recipe<E> recipe_;
};

}  // namespace data
}  // namespace weft

template <class E>
inline constexpr bool std::ranges::enable_borrowed_range<weft::data::Dataset<E>> = true;
