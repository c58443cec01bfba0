// Makes a dataset of data in memory, or of several datasets.
#pragma once

#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/data/dataset.hpp"

namespace weft {
namespace detail {

template <class X, class>
struct HasDenseRows : std::bool_constant<Dense<X> && (X::rank > 0)> {};

/// Finds the rows of a batch, if they can be read where they lie.
template <class Batch>
Locate row_locator(const std::shared_ptr<const Batch>& batch) {
  if constexpr (batches_leafwise<Batch>() && tree::all_leaves<HasDenseRows, Batch, Batch>()) {
    return [batch](Index i, const void** leaves) {
      tree::for_each([&](const auto& rows) { *leaves++ = rows.data() + (i * rows.stride(0)); }, *batch);
    };
  } else {
    return {};
  }
}

/// The dataset of `at(i)` for each `i` below `count`.
template <class At>
auto indexed_dataset(Index count, const At& at, const Locate& locate = {}) {
  using E = decltype(at(0));
  return data::Dataset<E>({{}, [=](const Reading& /*reading*/) { return Pass<E>::indexed(count, at, locate); }});
}

}  // namespace detail

namespace data {

/// A dataset with `x` as its one element. It keeps `x` as `from_tensor_slices` does.
template <detail::Data X>
[[nodiscard]] auto from_tensors(X&& x) {
  const auto kept = detail::to_kept(std::forward<X>(x));
  return detail::indexed_dataset(1, [kept](Index /*i*/) { return detail::to_element(*kept); });
}

/// The slices along axis 0 of a tensor, or of a tuple or a batchable struct. Like an expression, the dataset keeps a
/// large tensor's buffer alive without copying it, and only a view borrows. Whatever is lazy is computed now.
template <detail::Data X>
[[nodiscard]] auto from_tensor_slices(X&& x) {
  const auto batch = detail::to_kept(std::forward<X>(x));
  const auto row = [batch](Index i) { return detail::to_element(detail::batch_element(*batch, i)); };
  return detail::indexed_dataset(detail::batch_size(*batch, "from_tensor_slices"), row, detail::row_locator(batch));
}

/// Tuples of one element from each dataset. It ends with the shortest.
template <class... Es>
  requires(sizeof...(Es) > 0)
[[nodiscard]] Dataset<std::tuple<Es...>> zip(const Dataset<Es>&... datasets) {
  detail::Lineage lineage{nullptr, true};
  for (const detail::Lineage& input : {datasets.detail_recipe().lineage()...}) {
    if (!lineage.passes) lineage.passes = input.passes;
    lineage.endless = lineage.endless && input.endless;
  }
  return Dataset<std::tuple<Es...>>({lineage, [... inputs = datasets.detail_recipe()](const detail::Reading& reading) {
                                       return detail::zipped(inputs.open(reading)...);
                                     }});
}

}  // namespace data
}  // namespace weft
