// `batch_shape`: the leading extents that the fields of a value share.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/flow/batching.hpp"

namespace weft {
namespace detail {

template <class X>
concept HasElementRanks = ExtensionType<X> && requires { BatchEncoder<X>::element_ranks; };

template <class X>
constexpr int batch_rank();

/// How many leading axes field `I` has beyond those of one element. A field without tensors sets no limit.
template <class X, std::size_t I>
constexpr int spare_rank() {
  int rank = batch_rank<tree::Child<I, X>>();
  if constexpr (HasElementRanks<X>) rank -= static_cast<int>(BatchEncoder<X>::element_ranks[I]);
  return rank > 0 ? rank : 0;
}

/// How many leading axes all the parts of `X` have to spare.
template <class X>
constexpr int batch_rank() {
  if constexpr (CustomEncoded<X>) {
    return 1;
  } else if constexpr (tree::Node<X>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      int least = max_rank;
      ((least = spare_rank<X, I>() < least ? spare_rank<X, I>() : least), ...);
      return least;
    }(tree::Positions<X>{});
  } else {
    return X::rank;
  }
}

/// Adds the first `rank` extents of each part. Where an encoder gives element ranks, a field with more axes to spare
/// than the others adds those too, and so disagrees.
template <class X>
void add_batch_shapes(AgreedShape& shape, const X& x, int rank, const tree::Path& path) {
  if constexpr (CustomEncoded<X>) {
    shape.add(path, rank == 0 ? Dims{} : Dims{detail::batch_size(x, "batch_shape")});
  } else if constexpr (tree::Node<X>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (detail::add_batch_shapes(shape, tree::child<I>(x),
                                rank + (HasElementRanks<X> ? spare_rank<X, I>() - batch_rank<X>() : 0),
                                {&path, Structure<X>::template name<I>, I}),
       ...);
    }(tree::Positions<X>{});
  } else {
    Dims leading;
    while (leading.rank < rank) leading.push_back(dims_of(x)[leading.rank]);
    shape.add(path, leading);
  }
}

template <class X>
struct IsStoredLeaf : std::bool_constant<Stored<X>> {};

}  // namespace detail

/// The leading extents that all the fields of a batchable value share. Fields that disagree are an error.
template <class X>
  requires(detail::tree::leaf_count<X> > 0 && detail::tree::every_leaf<detail::IsStoredLeaf, X>)
[[nodiscard]] auto batch_shape(const X& x) {
  detail::has_encoders<X>();
  constexpr int rank = detail::batch_rank<X>();
  detail::AgreedShape shape("batch_shape");
  detail::add_batch_shapes(shape, x, rank, {});
  std::array<Index, rank> extents{};
  int axis = 0;
  for (Index& extent : extents) extent = shape.dims()[axis++];
  return extents;
}

}  // namespace weft
