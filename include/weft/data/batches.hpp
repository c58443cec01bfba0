// The stages that gather elements into batches and take batches apart.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "weft/data/elements.hpp"
#include "weft/data/pass.hpp"

namespace weft::detail {

/// Whether nothing in `X` has an encoder of its own, so that a batch is a batch of each leaf.
template <class X>
constexpr bool batches_leafwise() {
  if constexpr (BatchPart<X>) {
    return !CustomEncoded<X>;
  } else {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (batches_leafwise<tree::Child<I, X>>() && ...);
    }(tree::Positions<X>{});
  }
}

template <Index Rows, class E>
struct BatchOf {
  using type = ElementFor<decltype(detail::batch_of<Rows>(std::span<const E>()))>;
};

/// Elements `first` to `first + count`, which have the shapes of `model`, copied straight from where they lie.
template <Index Rows, class E>
auto copied_batch(const CopyElement& copy, const E& model, Index first, Index count) {
  const auto allocate = [&]<class Row>(const Row& row) {
    constexpr Dims dims = with_rows(Rows, dims_in<Row>);
    return uninitialized<WithDims<Tensor, typename Row::value_type, dims>>("batch", with_rows(count, dims_of(row)));
  };
  auto batch = tree::map(allocate, model);
  std::array<void*, tree::leaf_count<E>> leaves{};
  for (Index i = 0; i < count; ++i) {
    tree::for_each(
        [leaf = leaves.begin(), i](const auto& row, auto& rows) mutable { *leaf++ = rows.data() + (i * row.size()); },
        model, batch);
    copy(first + i, leaves.data());
  }
  return batch;
}

/// Batches of `size` elements, and a last one if it has at least `least`.
template <Index Rows, class E, class Batch = typename BatchOf<Rows, E>::type>
Pass<Batch> batched(Pass<E> input, Index size, Index least) {
  if constexpr (batches_leafwise<E>()) {
    if (const std::optional<E> first = input.copier() && input.count() > 0 ? input.at(0) : std::nullopt) {
      const Index total = input.count();
      const auto at = [copy = input.copier(), model = *first, total, size](Index i) {
        return detail::copied_batch<Rows>(copy, model, i * size, std::min(size, total - (i * size)));
      };
      return Pass<Batch>::indexed((total / size) + (total % size >= least ? 1 : 0), at);
    }
  }
  return Pass<Batch>::streamed(
      [input = std::move(input), rows = std::vector<E>(), size, least]() mutable -> std::optional<Batch> {
        std::size_t count = 0;
        for (; std::cmp_less(count, size); ++count) {
          std::optional<E> element = input.next();
          if (!element) break;
          if (count == rows.size()) {
            rows.push_back(std::move(*element));
          } else {
            // Assigning would copy, and freeing all the rows at once makes malloc hand their pages back.
            std::destroy_at(&rows[count]);
            std::construct_at(&rows[count], std::move(*element));
          }
        }
        if (std::cmp_less(count, least)) return std::nullopt;
        return detail::to_element(detail::batch_of<Rows>(std::span<const E>(rows.data(), count)));
      });
}

template <class Batch>
struct RowOf {
  using type = ElementFor<decltype(detail::batch_element(std::declval<const Batch&>(), 0))>;
};

template <class Batch, class Row = typename RowOf<Batch>::type>
Pass<Row> unbatched(Pass<Batch> input) {
  return Pass<Row>::streamed([input = std::move(input), batch = std::optional<Batch>(), size = Index{0},
                              row = Index{0}]() mutable -> std::optional<Row> {
    while (row == size) {
      batch.reset();  // Assigning to a tensor of the same shape would copy.
      batch = input.next();
      if (!batch) return std::nullopt;
      size = detail::batch_size(*batch, "unbatch");
      row = 0;
    }
    return detail::batch_element(*batch, row++);
  });
}

}  // namespace weft::detail
