// Reads, adds and reduces at positions that a tensor of indices holds.
#pragma once

#include <utility>

#include "weft/graph/build/untyped/gather.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace op {

template <int A = 0>
struct Gather : detail::Callable<Gather<A>> {
  static constexpr bool detail_rearranges = true;
  static constexpr detail::Value build(auto x, auto indices) { return detail::untyped::gather(x, indices, A); }
};

template <int A = 0>
struct ScatterAdd : detail::Callable<ScatterAdd<A>> {
  static constexpr detail::Value build(auto x, auto indices, auto values) {
    return detail::untyped::scatter_add(x, indices, values, A);
  }
};

template <int A = -1>
struct TakeAlongAxis : detail::Callable<TakeAlongAxis<A>> {
  static constexpr bool detail_rearranges = true;
  static constexpr detail::Value build(auto x, auto indices) { return detail::untyped::take_along_axis(x, indices, A); }
};

}  // namespace op

/// NumPy's `take`: the axes of `indices` replace axis `Axis` of `x`. A negative index counts from the end, and one out
/// of range is an error.
template <int Axis = 0, TensorLike X, Operand I>
constexpr auto gather(X&& x, I&& indices) {
  return op::Gather<Axis>{}(std::forward<X>(x), std::forward<I>(indices));
}

/// `x` with `values` added to the elements that `gather<Axis>(x, indices)` reads. Repeated indices add up.
template <int Axis = 0, TensorLike X, Operand I, Operand V>
constexpr auto scatter_add(X&& x, I&& indices, V&& values) {
  return op::ScatterAdd<Axis>{}(std::forward<X>(x), std::forward<I>(indices), std::forward<V>(values));
}

/// For each index, the element of `x` at that position along `Axis` and at the index's own along the other axes.
template <int Axis = -1, TensorLike X, TensorLike I>
constexpr auto take_along_axis(X&& x, I&& indices) {
  return op::TakeAlongAxis<Axis>{}(std::forward<X>(x), std::forward<I>(indices));
}

// Defines `function<Segments>(values, ids)` and `function(values, ids, segments)`, with the tag `op::Tag<Segments>`.
#define WEFT_DETAIL_SEGMENTS(function, Tag)                                                                  \
  namespace op {                                                                                             \
  template <Index Segments = dyn>                                                                            \
  struct Tag : detail::Callable<Tag<Segments>> {                                                             \
    static constexpr detail::Value build(auto x, auto ids, auto... count) {                                  \
      const detail::Size n = detail::fill_extents<Segments>(#function, *x.value.builder, {count...})[0];     \
      return detail::untyped::function(x, ids, n);                                                           \
    }                                                                                                        \
  };                                                                                                         \
  }                                                                                                          \
  template <Index Segments = dyn, TensorLike X, TensorLike I, detail::IndexLike... N>                        \
    requires detail::ValidExtents<Segments>                                                                  \
  constexpr auto function(X&& values, I&& ids, N&&... segments) {                                            \
    return op::Tag<Segments>{}(std::forward<X>(values), std::forward<I>(ids), std::forward<N>(segments)...); \
  }

/// Row `s` of the result is the sum of the rows whose id is `s`. The ids may come in any order, and one outside
/// [0, segments) is an error. Integers and bools are summed in 64 bits.
WEFT_DETAIL_SEGMENTS(segment_sum, SegmentSum)
/// The mean of each segment, which is NaN for an empty one, and double for integers and bools.
WEFT_DETAIL_SEGMENTS(segment_mean, SegmentMean)
/// The greatest element of each segment, or NaN if it has one. An empty segment gives the type's least value.
WEFT_DETAIL_SEGMENTS(segment_max, SegmentMax)
/// The least element of each segment, or NaN if it has one. An empty segment gives the type's greatest value.
WEFT_DETAIL_SEGMENTS(segment_min, SegmentMin)
#undef WEFT_DETAIL_SEGMENTS

}  // namespace weft
