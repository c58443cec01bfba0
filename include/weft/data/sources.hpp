// Makes a dataset of data in memory, or of several datasets.
#pragma once

#include <algorithm>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/data/dataset.hpp"

namespace weft {
namespace detail {

template <class X, class>
struct HasDenseRows : std::bool_constant<Dense<X> && (X::rank > 0)> {};

/// Copies the rows of a batch, if they can be read where they lie.
template <class Batch>
CopyElement row_copier(const std::shared_ptr<const Batch>& batch) {
  if constexpr (batches_leafwise<Batch>() && tree::all_leaves<HasDenseRows, Batch, Batch>()) {
    return [batch](Index i, void* const* leaves) {
      const ReadLocks locks(*batch);
      const auto copy = [&]<class Rows>(const Rows& rows) {
        std::copy_n(address_of(rows) + (i * rows.stride(0)), rows.stride(0),
                    static_cast<typename Rows::value_type*>(*leaves++));
      };
      tree::for_each(copy, *batch);
    };
  } else {
    return {};
  }
}

/// The dataset of `at(i)` for each `i` below `count`.
template <class At>
auto indexed_dataset(Index count, const At& at, const CopyElement& copy = {}) {
  using E = decltype(at(0));
  return data::Dataset<E>({{}, [=](const Reading& /*reading*/) { return Pass<E>::indexed(count, at, copy); }});
}

}  // namespace detail

namespace data {

/// A dataset with `x` as its one element. It keeps `x` as `from_tensor_slices` does.
template <detail::Data X>
[[nodiscard]] auto from_tensors(X&& x) {
  const auto kept = detail::to_kept(std::forward<X>(x));
  return detail::indexed_dataset(1, [kept](Index /*i*/) {
    const detail::ReadLocks locks(*kept);
    return detail::to_element(*kept);
  });
}

/// The slices along axis 0 of a tensor, or of a tuple or a batchable struct. Like an expression, the dataset keeps
/// the values that the tensors have now, without copying them, and only a view borrows. What is lazy is computed now.
template <detail::Data X>
[[nodiscard]] auto from_tensor_slices(X&& x) {
  const auto batch = detail::to_kept(std::forward<X>(x));
  const auto row = [batch](Index i) {
    const detail::ReadLocks locks(*batch);
    return detail::to_element(detail::batch_element(*batch, i));
  };
  return detail::indexed_dataset(detail::batch_size(*batch, "from_tensor_slices"), row, detail::row_copier(batch));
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
