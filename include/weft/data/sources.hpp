// Makes a dataset of data in memory, or of several datasets.
#pragma once

#include <memory>
#include <tuple>
#include <utility>

#include "weft/data/dataset.hpp"

namespace weft {
namespace detail {

/// The dataset of `read(kept, i)` for each `i` below `count`.
template <class Kept, class Read>
auto dataset_over(Kept kept, Index count, Read read) {
  using E = decltype(read(kept, 0));
  const auto at = [kept = std::make_shared<const Kept>(std::move(kept)), read](Index i) { return read(*kept, i); };
  return data::Dataset<E>({{}, [count, at](const Reading& /*reading*/) { return Pass<E>::indexed(count, at); }});
}

}  // namespace detail

namespace data {

/// A dataset with `x` as its one element. It keeps `x` as `from_tensor_slices` does.
template <detail::Data X>
[[nodiscard]] auto from_tensors(X&& x) {
  return detail::dataset_over(detail::to_kept(std::forward<X>(x)), 1,
                              [](const auto& kept, Index /*i*/) { return detail::to_element(kept); });
}

/// The slices along axis 0 of a tensor, or of a tuple or a batchable struct. Like an expression, the dataset keeps a
/// large tensor's buffer alive without copying it, and only a view borrows. Whatever is lazy is computed now.
template <detail::Data X>
[[nodiscard]] auto from_tensor_slices(X&& x) {
  auto batch = detail::to_kept(std::forward<X>(x));
  const Index count = detail::batch_size(batch, "from_tensor_slices");
  return detail::dataset_over(std::move(batch), count, [](const auto& kept, Index i) {
    return detail::to_element(detail::batch_element(kept, i));
  });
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
