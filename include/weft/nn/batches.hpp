// Walks over the batches of a dataset, or of examples in memory, in one way.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/data/sources.hpp"

namespace weft::detail::learn {

template <class X>
inline constexpr bool is_dataset = false;
template <class E>
inline constexpr bool is_dataset<data::Dataset<E>> = true;

/// A dataset of batches, or a value with one example in each row.
template <class X>
concept Examples = is_dataset<X> || Data<X>;

template <class X>
concept IsPair = requires { requires std::tuple_size<X>::value == 2; };

/// Examples that are pairs of an input and a label.
template <class X>
concept Labelled = Examples<X> && (IsPair<X> || (is_dataset<X> && IsPair<typename X::value_type>));

/// Which pass over the examples this is.
struct Round {
  std::optional<Index> pass = std::nullopt;        // for a dataset, in place of its own count
  std::optional<rng::Key> shuffle = std::nullopt;  // for examples in memory
};

// Each source has `each(round, f)`, which calls `f(batch, count of batches or dyn)`.

template <class E>
class DatasetBatches {
 public:
  using Batch = E;

  DatasetBatches(const data::Dataset<E>& dataset, const char* operation) : recipe_(dataset.detail_recipe()) {
    if (recipe_.lineage().endless) fail(std::string(operation) + ": the dataset repeats for ever. Bound it with take");
  }

  auto each(const Round& round, const auto& f) const {
    Pass<E> pass =
        recipe_.open({round.pass ? static_cast<std::uint64_t>(*round.pass) : recipe_.lineage().count_pass(), {}});
    while (const std::optional<E> batch = pass.next()) f(*batch, pass.is_indexed() ? pass.count() : dyn);
  }

 private:
  Recipe<E> recipe_;
};

/// Examples whose type has an encoder of its own.
template <class X>
class EncodedBatches {
  using Rows = decltype(data::from_tensor_slices(std::declval<const X&>()));

 public:
  using Batch = typename BatchOf<dyn, typename Rows::value_type>::type;

  EncodedBatches(const X& examples, Index size, const char* /*operation*/)
      : rows_(data::from_tensor_slices(examples)), size_(size) {}

  [[nodiscard]] Index rows_per_batch() const { return size_; }

  auto each(const Round& round, const auto& f) const {
    for (const Batch& batch : (round.shuffle ? rows_.shuffle(*round.shuffle) : rows_).batch(size_)) f(batch, dyn);
  }

 private:
  Rows rows_;
  Index size_;
};

/// `Kind` of a leaf's rows, however many.
template <template <class, Index...> class Kind, class T, class Leaf>
struct RowsOf {
  static constexpr Dims dims = with_rows(dyn, without_rows(dims_in<Leaf>));
  using type = WithDims<Kind, T, dims>;
};
template <class Leaf>
using RowsView = typename RowsOf<View, const typename Leaf::value_type, Leaf>::type;
template <class Leaf>
using RowsTensor = typename RowsOf<Tensor, typename Leaf::value_type, Leaf>::type;
template <class Leaf>
using DenseRows = std::conditional_t<Dense<Leaf>, RowsView<Leaf>, RowsTensor<Leaf>>;

/// Examples that are rows of tensors. A batch views them, or if they are shuffled, one buffer that is used again.
template <class X>
class RowBatches {
 public:
  using Batch = tree::Map<RowsView, X>;

  RowBatches(const X& examples, Index size, const char* operation)
      : rows_(tree::convert<tree::Map<DenseRows, X>>(examples)),
        count_(detail::batch_size(rows_, operation)),
        size_(size) {
    detail::validate(rows_);
  }

  [[nodiscard]] Index rows_per_batch() const { return size_; }

  /// A batch of no examples.
  [[nodiscard]] Batch empty() const { return window(rows_, 0, 0); }

  auto each(const Round& round, const auto& f) const {
    const Index batches = count_ / size_ + (count_ % size_ > 0 ? 1 : 0);
    const std::vector<Index> order =
        round.shuffle ? random_order(seed_of(*round.shuffle), count_) : std::vector<Index>();
    auto buffer = tree::map(
        [&]<class Leaf>(const Leaf& leaf) {
          return uninitialized<RowsTensor<Leaf>>(
              "batch", with_extent(dims_of(leaf), 0, std::min<Index>(size_, std::ssize(order))));
        },
        rows_);
    for (Index batch = 0; batch < batches; ++batch) {
      const Index first = batch * size_;
      const Index count = std::min(size_, count_ - first);
      const auto gather = [&](const auto& from, auto& to) {
        const Index width = from.stride(0);
        for (Index i = 0; i < count; ++i)
          std::copy_n(from.data() + order[static_cast<std::size_t>(first + i)] * width, width, to.data() + i * width);
      };
      if (round.shuffle) tree::for_each(gather, rows_, buffer);
      f(round.shuffle ? window(buffer, 0, count) : window(rows_, first, count), batches);
    }
  }

 private:
  static Batch window(const auto& rows, Index first, Index count) {
    const auto cut = [&]<class Leaf>(const Leaf& leaf) {
      return RowsView<Leaf>(leaf.data() + first * leaf.stride(0), with_extent(dims_of(leaf), 0, count));
    };
    return tree::map(cut, rows);
  }

  tree::Map<DenseRows, X> rows_;
  Index count_, size_;
};

/// The source for some examples, which must outlive it.
template <Examples X>
auto batches_of(const X& examples, std::optional<Index> given_size, const char* operation) {
  if constexpr (is_dataset<X>) {
    if (given_size)
      fail(std::string(operation) + ": a dataset takes no batch size from the options. Call its member batch");
    return DatasetBatches(examples, operation);
  } else {
    const Index size = given_size.value_or(32);
    require_at_least(1, size, (std::string(operation) + ": the batch size").c_str());
    return std::conditional_t<batches_leafwise<X>(), RowBatches<X>, EncodedBatches<X>>(examples, size, operation);
  }
}

/// The same for pairs, with a plainer message than a batch's for the commonest mistake.
template <Labelled X>
auto labelled_batches_of(const X& examples, std::optional<Index> size, const char* operation) {
  if constexpr (!is_dataset<X> && tree::every_leaf<IsNotLazy, X>) {
    const Index inputs = detail::batch_size(std::get<0>(examples), operation);
    const Index labels = detail::batch_size(std::get<1>(examples), operation);
    if (inputs != labels)
      fail(std::string(operation) + ": x has " + std::to_string(inputs) + " rows, but y has " + std::to_string(labels));
  }
  return learn::batches_of(examples, size, operation);
}

/// Runs `work`, and puts the operation and the batch in front of the message of any error. Both count from 1, and an
/// epoch of 0 is left out.
template <class Work>
auto in_batch([[maybe_unused]] const char* operation, [[maybe_unused]] Index epoch, [[maybe_unused]] Index batch,
              const Work& work) {
#if defined(__cpp_exceptions)
  try {
    return work();
  } catch (const Error& error) {
    fail(operation + (epoch > 0 ? ": epoch " + std::to_string(epoch) + ", " : ": ") + "batch " + std::to_string(batch) +
         ": " + error.what());
  }
#else
  return work();
#endif
}

}  // namespace weft::detail::learn
