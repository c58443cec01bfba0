// Extends a tensor with margins or with copies of itself, or rotates it.
#pragma once

#include <utility>

#include "weft/graph/build/untyped/pad.hpp"
#include "weft/graph/build/untyped/tile.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace op {

/// Its operands are the tensor, the value of a constant margin, and then the `dyn` widths in order.
template <PadMode Mode, Index... Widths>
struct Pad : detail::Callable<Pad<Mode, Widths...>> {
  static constexpr detail::Value build(auto x, auto... more) {
    constexpr int fills = Mode == PadMode::constant && sizeof...(more) > 0 ? 1 : 0;
    const detail::Argument given[]{more..., {}};
    detail::Size widths[sizeof...(Widths)]{};
    detail::fill_sizes("pad", *x.value.builder, {Widths...},
                       detail::Arguments(given + fills, int{sizeof...(more)} - fills), widths);
    return detail::untyped::pad(x, detail::Items(widths, sizeof...(Widths)), Mode,
                                given[fills > 0 ? 0 : sizeof...(more)]);
  }
};

template <Index... Repeats>
struct Tile : detail::Callable<Tile<Repeats...>> {
  static constexpr bool detail_rearranges = true;
  static constexpr detail::Value build(auto x, auto... repeats) {
    return detail::untyped::tile(x, detail::fill_extents<Repeats...>("tile", *x.value.builder, {repeats...}));
  }
};

template <int A>
struct Roll : detail::Callable<Roll<A>> {
  static constexpr bool detail_rearranges = true;
  static constexpr detail::Value build(auto x, auto shift) { return detail::untyped::roll(x, shift, A); }
};

}  // namespace op

/// Surrounds `x` with `value`. `Widths` holds the margins before and after each axis, or one such pair for all axes.
/// Pass one number for each `dyn` width.
template <Index... Widths, TensorLike X, Operand V = bool, detail::IndexLike... N>
  requires(sizeof...(Widths) > 0 && (detail::ValidExtents<Widths> && ...))
constexpr auto pad(X&& x, V&& value = false, N&&... widths) {
  return op::Pad<PadMode::constant, Widths...>{}(std::forward<X>(x), std::forward<V>(value),
                                                 std::forward<N>(widths)...);
}

/// Surrounds `x` with its own elements: `pad<PadMode::reflect, 1, 1>(x)`.
template <PadMode Mode, Index... Widths, TensorLike X, detail::IndexLike... N>
  requires(sizeof...(Widths) > 0 && (detail::ValidExtents<Widths> && ...))
constexpr auto pad(X&& x, N&&... widths) {
  if constexpr (Mode == PadMode::constant)
    return weft::pad<Widths...>(std::forward<X>(x), false, std::forward<N>(widths)...);
  else
    return op::Pad<Mode, Widths...>{}(std::forward<X>(x), std::forward<N>(widths)...);
}

/// Repeats `x` along its last axes, given one number for each `dyn` count. More counts than axes add leading axes.
template <Index... Repeats, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<Repeats...> && (sizeof...(Repeats) > 0)
constexpr auto tile(X&& x, N&&... repeats) {
  return op::Tile<Repeats...>{}(std::forward<X>(x), std::forward<N>(repeats)...);
}

/// Moves each element `shift` places on along an axis. Those that leave one end come in at the other.
template <int Axis, TensorLike X, detail::IndexLike N>
constexpr auto roll(X&& x, N&& shift) {
  return op::Roll<Axis>{}(std::forward<X>(x), std::forward<N>(shift));
}

}  // namespace weft
