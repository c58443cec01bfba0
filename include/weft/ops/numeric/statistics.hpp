// Quantiles, histograms, running products, and the reductions that leave NaNs out.
#pragma once

#include <concepts>
#include <utility>

#include "weft/graph/build/untyped/statistics.hpp"
#include "weft/ops/reductions.hpp"

namespace weft {

// Defines the tag `op::Tag<Keep, Axes...>`. It is no `ReductionOp`, since a handler for those may fill in what it
// hides.
#define WEFT_DETAIL_TAG(function, Tag)                                           \
  namespace op {                                                                 \
  template <bool Keep = false, int... Axes>                                      \
  struct Tag : detail::Callable<Tag<Keep, Axes...>> {                            \
    static constexpr detail::Value build(auto x, auto... more) {                 \
      return detail::untyped::function(x.value, {Axes...}, Keep, more.value...); \
    }                                                                            \
  };                                                                             \
  }

// Also defines `function<Axes...>(x)`, optionally followed by `keepdims`.
#define WEFT_DETAIL_STATISTIC(function, Tag)                                   \
  WEFT_DETAIL_TAG(function, Tag)                                               \
  template <int... Axes, TensorLike X, std::same_as<detail::KeepDims>... Keep> \
    requires(sizeof...(Keep) <= 1)                                             \
  constexpr auto function(X&& x, Keep... /*keepdims*/) {                       \
    return op::Tag<sizeof...(Keep) == 1, Axes...>{}(std::forward<X>(x));       \
  }

/// The middle element, or the mean of the middle two. It is NaN if there is one or for no elements, and double for
/// integers.
WEFT_DETAIL_STATISTIC(median, Median)
// Each of these is the function of its name without the elements that are NaN. If no others are left, a sum is 0, a
// product 1, a position an error, and the rest NaN.
WEFT_DETAIL_STATISTIC(nansum, Nansum)
WEFT_DETAIL_STATISTIC(nanprod, Nanprod)
WEFT_DETAIL_STATISTIC(nanmean, Nanmean)
WEFT_DETAIL_STATISTIC(nanvar, Nanvar)
WEFT_DETAIL_STATISTIC(nanstd, Nanstd)
WEFT_DETAIL_STATISTIC(nanmax, Nanmax)
WEFT_DETAIL_STATISTIC(nanmin, Nanmin)
WEFT_DETAIL_STATISTIC(nanargmax, Nanargmax)
WEFT_DETAIL_STATISTIC(nanargmin, Nanargmin)
WEFT_DETAIL_STATISTIC(nanmedian, Nanmedian)
WEFT_DETAIL_TAG(quantile, Quantile)
WEFT_DETAIL_TAG(nanquantile, Nanquantile)
#undef WEFT_DETAIL_STATISTIC
#undef WEFT_DETAIL_TAG

/// `nanvar<0>(x, ddof(1))`, optionally followed by `keepdims`.
template <int... Axes, TensorLike X, std::same_as<detail::KeepDims>... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto nanvar(X&& x, detail::Ddof lost, Keep... /*keepdims*/) {
  return op::Nanvar<sizeof...(Keep) == 1, Axes...>{}(std::forward<X>(x), lost.value);
}

/// `nanstd<0>(x, ddof(1))`, optionally followed by `keepdims`.
template <int... Axes, TensorLike X, std::same_as<detail::KeepDims>... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto nanstd(X&& x, detail::Ddof lost, Keep... /*keepdims*/) {
  return op::Nanstd<sizeof...(Keep) == 1, Axes...>{}(std::forward<X>(x), lost.value);
}

/// The value below which the share `q` of the elements lie, on the straight line between the two nearest. `q` is a
/// number in [0, 1], or a vector of them, whose axis then comes first in the result.
template <int... Axes, TensorLike X, Operand Q, std::same_as<detail::KeepDims>... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto quantile(X&& x, Q&& q, Keep... /*keepdims*/) {
  return op::Quantile<sizeof...(Keep) == 1, Axes...>{}(std::forward<X>(x), std::forward<Q>(q));
}

/// `quantile` of the elements that are not NaN.
template <int... Axes, TensorLike X, Operand Q, std::same_as<detail::KeepDims>... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto nanquantile(X&& x, Q&& q, Keep... /*keepdims*/) {
  return op::Nanquantile<sizeof...(Keep) == 1, Axes...>{}(std::forward<X>(x), std::forward<Q>(q));
}

// Defines `function<Axis>(x)`, and `function(x)` over all elements in row-major order, with the tag `op::Tag<Axis...>`.
#define WEFT_DETAIL_RUNNING(function, Tag)                                                            \
  namespace op {                                                                                      \
  template <int... A>                                                                                 \
  struct Tag : detail::Callable<Tag<A...>> {                                                          \
    static constexpr detail::Value build(auto x) { return detail::untyped::function(x.value, A...); } \
  };                                                                                                  \
  }                                                                                                   \
  template <int... Axis, TensorLike X>                                                                \
    requires(sizeof...(Axis) <= 1)                                                                    \
  constexpr auto function(X&& x) {                                                                    \
    return op::Tag<Axis...>{}(std::forward<X>(x));                                                    \
  }

/// The running products. Integers and bools are multiplied in 64 bits.
WEFT_DETAIL_RUNNING(cumprod, Cumprod)
/// `cumprod` with 1 for each NaN.
WEFT_DETAIL_RUNNING(nancumprod, Nancumprod)
/// `cumsum` with 0 for each NaN.
WEFT_DETAIL_RUNNING(nancumsum, Nancumsum)
#undef WEFT_DETAIL_RUNNING

namespace op {

struct Bincount : detail::Callable<Bincount> {
  static constexpr detail::Value build(auto x, auto... more) { return detail::untyped::bincount(x.value, more...); }
};

/// The edges that `histogram` returns.
struct HistogramBinEdges : detail::Callable<HistogramBinEdges> {
  static constexpr detail::Value build(auto x, auto bins, auto... range) {
    return detail::untyped::histogram_bin_edges(x.value, bins, range...);
  }
};

/// The counts that `histogram` returns, given the edges.
struct Histogram : detail::Callable<Histogram> {
  static constexpr detail::Value build(auto x, auto edges, auto... weights) {
    return detail::untyped::histogram(x.value, edges, weights...);
  }
};

}  // namespace op

/// How often each whole number from 0 to the greatest occurs in the vector `x`. A vector of weights may follow, which
/// are then summed, and after that a least length for the result.
template <TensorLike X, Operand... More>
  requires(sizeof...(More) <= 2)
constexpr auto bincount(X&& x, More&&... weights_and_minlength) {
  return op::Bincount{}(std::forward<X>(x), std::forward<More>(weights_and_minlength)...);
}

/// A pair: how many elements fall in each bin, and the bins' edges. `bins` is the number of equal bins from the least
/// element to the greatest, or a vector of edges. Weights of `x`'s shape may follow, which are then summed.
template <TensorLike X, Operand Bins = int, TensorLike... Weights>
  requires(sizeof...(Weights) <= 1)
constexpr auto histogram(const X& x, const Bins& bins = 10, const Weights&... weights) {
  const auto edges = op::HistogramBinEdges{}(x, bins);
  return std::pair{op::Histogram{}(x, edges, weights...), edges};
}

/// The same for equal bins from `low` to `high`. It leaves out the elements beyond those.
template <TensorLike X, detail::IndexLike Bins, Operand Low, Operand High, TensorLike... Weights>
  requires(sizeof...(Weights) <= 1)
constexpr auto histogram(const X& x, const Bins& bins, const Low& low, const High& high, const Weights&... weights) {
  const auto edges = op::HistogramBinEdges{}(x, bins, low, high);
  return std::pair{op::Histogram{}(x, edges, weights...), edges};
}

}  // namespace weft
