// Products and batches of sparse values.
#pragma once

#include <algorithm>
#include <span>
#include <type_traits>

#include "weft/types/sparse.hpp"

namespace weft::types::detail {

template <class X>
concept VectorOrMatrix = Plain<X> && (rank_of<X> == 1 || rank_of<X> == 2);

/// The sum over axis `Inner` of a sparse matrix and axis 0 of a dense operand.
template <int Inner>
struct SparseProduct {
  template <class S, class Dense>
  constexpr auto operator()(const S& sparse, const Dense& dense) const {
    const auto indices = detail::checked_indices(sparse);
    const auto rows = weft::expect<"matmul", "the sparse and the dense operand differ along the axis to sum over">(
        detail::dense_extent<Inner>(sparse) == weft::extent<0>(dense), dense);
    // Operands of two types stay as they are, to be refused.
    const auto widened = []<class X>(const X& x) {
      constexpr bool agree = std::is_same_v<ElementOf<Dense>, ElementOf<decltype(S::values)>>;
      return weft::cast<std::conditional_t<agree, Accumulator<ElementOf<X>>, ElementOf<X>>>(x);
    };
    const auto met = widened(weft::gather(rows, weft::slice(indices, whole, at<Inner>())));
    const auto values = widened(sparse.values);
    const auto products = [&] {
      if constexpr (Dense::rank == 1)
        return values * met;
      else
        return weft::expand_dims<1>(values) * met;
    }();
    const auto ids = weft::slice(indices, whole, at<1 - Inner>());
    return weft::cast<ElementOf<Dense>>(weft::segment_sum(products, ids, detail::dense_extent<1 - Inner>(sparse)));
  }
};

inline constexpr auto dense_times_sparse = weft::compile([](const auto& dense, const auto& sparse) {
  return weft::transpose(SparseProduct<0>{}(sparse, weft::transpose(dense)));
});

inline constexpr auto sparse_element = weft::compile([](const auto& batch, const auto& i) {
  const auto indices = detail::checked_indices(batch);
  const auto own = detail::positions_of(weft::slice(indices, whole, at<0>()) == i);
  return Sparse{weft::gather(batch.values, own), weft::gather(weft::slice(indices, whole, from<1>()), own),
                weft::cast<Index>(weft::slice(batch.dense_shape, from<1>()))};
});

}  // namespace weft::types::detail

/// A sparse matrix multiplies a dense matrix or vector on either side, and the result is dense.
template <class Values, class Indices, class Shape>
struct weft::Dispatch<weft::types::Sparse<Values, Indices, Shape>> {
 private:
  using Self = types::Sparse<Values, Indices, Shape>;

 public:
  template <types::detail::VectorOrMatrix Dense>
    requires(types::detail::sparse_rank<Self> == 2)
  static constexpr auto call(op::Matmul /*op*/, const Self& a, const Dense& b) {
    return weft::compile(types::detail::SparseProduct<1>{})(a, b);
  }

  template <types::detail::VectorOrMatrix Dense>
    requires(types::detail::sparse_rank<Self> == 2)
  static constexpr auto call(op::Matmul /*op*/, const Dense& a, const Self& b) {
    return types::detail::dense_times_sparse(a, b);
  }
};

/// A batch is one sparse value with an axis more, so its elements may differ in their number of entries.
template <class Values, class Indices, class Shape>
struct weft::BatchEncoder<weft::types::Sparse<Values, Indices, Shape>> {
  static constexpr auto size(const auto& batch) { return types::detail::dense_extent<0>(batch); }

  /// It looks at every entry of the batch, since they come in any order.
  template <class Batch>
  static constexpr auto unbatch(const Batch& batch, auto i) {
    static_assert(types::detail::sparse_rank<Batch> > 1, "weft: Sparse: a batch needs at least two axes.");
    return types::detail::sparse_element(batch, i);
  }

  /// Where the elements differ in shape, the batch has the greatest extent along each axis.
  template <class X>
  static auto batch(std::span<const X> elements) {
    constexpr Index rank = types::detail::sparse_rank<X>;
    Index count = 0;
    for (const X& element : elements) {
      element.validate();
      count += element.values.size();
    }
    types::Sparse result{Tensor<types::detail::ElementOf<Values>, dyn>::zeros(count),
                         Tensor<Index, dyn, rank + 1>::zeros(count, rank + 1), Tensor<Index, rank + 1>()};
    Index next = 0;
    for (const X& element : elements) {
      for (Index k = 0; k < element.values.size(); ++k, ++next) {
        result.values(next) = element.values(k);
        result.indices(next, 0) = result.dense_shape(0);
        for (Index axis = 0; axis < rank; ++axis)
          result.indices(next, axis + 1) = static_cast<Index>(element.indices(k, axis));
      }
      for (Index axis = 0; axis < rank; ++axis)
        result.dense_shape(axis + 1) =
            std::max(result.dense_shape(axis + 1), static_cast<Index>(element.dense_shape(axis)));
      ++result.dense_shape(0);
    }
    return result;
  }
};
