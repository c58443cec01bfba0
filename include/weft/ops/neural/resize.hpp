// Resamples images and other signals.
#pragma once

#include <utility>

#include "weft/graph/build/untyped/resize.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace op {

template <ResizeOptions Options, Index... Extents>
struct Resize : detail::Callable<Resize<Options, Extents...>> {
  static constexpr detail::Value build(auto x, auto... extents) {
    return detail::untyped::resize(x.value, detail::fill_extents<Extents...>("resize", *x.value.builder, {extents...}),
                                   Options);
  }
};

}  // namespace op

/// Gives the axes between the batch and the channels new extents. Pass one number for each `dyn` one:
/// `resize<{.method = Interpolation::cubic}, 224, 224>(images)`.
template <ResizeOptions Options, Index... Extents, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto resize(X&& x, N&&... extents) {
  return op::Resize<Options, Extents...>{}(std::forward<X>(x), std::forward<N>(extents)...);
}

/// The same with linear interpolation.
template <Index... Extents, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<Extents...>
constexpr auto resize(X&& x, N&&... extents) {
  return weft::resize<ResizeOptions{}, Extents...>(std::forward<X>(x), std::forward<N>(extents)...);
}

}  // namespace weft
