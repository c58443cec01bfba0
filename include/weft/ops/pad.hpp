// Adds margins to a tensor.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/primitives/remainder.hpp"
#include "weft/ops/shapes.hpp"

namespace weft {

/// What `pad` puts in the margins. The examples give `a b c` two more on each side.
enum class PadMode : std::uint8_t {
  constant,   // 0 0 a b c 0 0
  edge,       // a a a b c c c
  reflect,    // c b a b c b a
  symmetric,  // b a a b c c b
  wrap,       // b c a b c a b
};

namespace detail {

WEFT_DETAIL_REFUSAL(WrongNumberOfWidths,
                    "pad: give a width before and one after for each axis, or one such pair for all of them. Pass "
                    "one number for each dyn width, after the rank-0 value of a constant margin.");

template <class T>
struct Margins {
  PerAxis<T> before, after;
};

/// `widths` holds a pair for each axis, or one for all.
template <class T>
constexpr Margins<T> pair_widths(const T* widths, int count, int rank) {
  Margins<T> margins;
  for (int axis = 0; axis < rank; ++axis) {
    margins.before.push_back(widths[2 * axis % count]);
    margins.after.push_back(widths[(2 * axis + 1) % count]);
  }
  return margins;
}

constexpr Dims padded_dims(Dims dims, const Margins<Index>& margins) {
  for (int axis = 0; axis < dims.rank; ++axis)
    for (const Index width : {margins.before[axis], margins.after[axis]})
      dims[axis] = dims[axis] == dyn || width == dyn ? dyn : checked(SizeKind::add, dims[axis], width);
  return dims;
}

/// `fill` has rank 0, and no width is negative.
constexpr Value pad_with(Value x, const Margins<Size>& margins, Value fill) {
  Extents shape = x.shape();
  for (int axis = 0; axis < shape.rank; ++axis)
    shape[axis] = x.sizes().add(shape[axis], x.sizes().add(margins.before[axis], margins.after[axis]));
  if (shape == x.shape()) return x;
  IndexMap map = IndexMap::identity(shape.rank);
  map.start = margins.before;
  return update(stretch(fill, shape, {}), map, x);
}

/// Brings positions that lie outside an axis of `length` back inside.
constexpr Value fold_positions(Value positions, Value length, PadMode mode) {
  if (mode == PadMode::edge) return call<prim::Minimum>(call<prim::Maximum>(positions, 0), length - 1);
  if (mode == PadMode::wrap) return call<prim::Mod>(positions, length);
  const Value period = mode == PadMode::reflect ? length * 2 - 2 : length * 2;
  const Value phase = call<prim::Mod>(positions, period);
  return call<prim::Minimum>(phase, (mode == PadMode::reflect ? period : period - 1) - phase);
}

constexpr Value pad_from_itself(Value x, const Margins<Size>& margins, PadMode mode) {
  Builder& builder = *x.builder;
  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  // The last axis is gathered lane by lane, so it goes first, while there is least to gather.
  for (int axis = from.rank - 1; axis >= 0; --axis) {
    const Size added = sizes.add(margins.before[axis], margins.after[axis]);
    if (added == Sizes::zero) continue;
    x = guard(x, {sizes.minimum(added, Sizes::one),
                  Check::at_most,
                  from[axis],
                  "pad",
                  "shape {} is empty along an axis, so only a constant can extend it",
                  {from}});
    const Value positions = builder.iota({sizes.add(from[axis], added)}, 0);
    const Value shifted = positions - builder.value_of(margins.before[axis]);
    x = gather_along(x, axis, fold_positions(shifted, builder.value_of(from[axis]), mode));
  }
  return x;
}

}  // namespace detail

namespace op {

/// Its operands are the tensor, the value of a constant margin, and then the `dyn` widths in order.
template <PadMode Mode, Index... Widths>
struct Pad : detail::Callable<Pad<Mode, Widths...>> {
  template <class X, class... S>
  static constexpr auto trace(const X& x, const S&... more) {
    using namespace detail;
    using T = typename X::value_type;
    constexpr int count = sizeof...(Widths);
    constexpr Index widths[]{Widths...};
    constexpr Dims dims = padded_dims(dims_in<X>, pair_widths(widths, count, X::rank));
    constexpr int fills = Mode == PadMode::constant ? 1 : 0;
    if constexpr ((count != 2 && count != 2 * X::rank) || ((S::rank != 0) || ...) ||
                  sizeof...(S) != (fills + ... + (Widths == dyn ? 1 : 0))) {
      refuse<WrongNumberOfWidths<Pad, typename X::shape_type>>();
    } else if constexpr (Mode != PadMode::constant) {
      const auto [checked, margins] = measure(x.detail_value, more...);
      return SymbolOf<T, dims>(pad_from_itself(checked, margins, Mode));
    } else {
      return [&]<class Fill>(const Fill& fill, const auto&... given) {
        if (!types_agree<Pad, Symbol<T>, Fill>()) return stand_in<T, dims>(builder_of(x));
        const auto [checked, margins] = measure(x.detail_value, given...);
        return SymbolOf<T, dims>(pad_with(checked, margins, value_as<T>(fill)));
      }(more...);
    }
    return stand_in<T, dims>(builder_of(x));
  }

 private:
  /// The margins, and `x` behind the guards that they need.
  template <class... S>
  static constexpr auto measure(detail::Value x, const S&... given) {
    using namespace detail;
    const Size passed[]{size_in(given)..., none};
    const Size* next = passed;
    const Size widths[]{(Widths == dyn ? *next++ : x.sizes().constant(Widths))...};
    for (const Size width : widths)
      x = guard(x, {Sizes::zero, Check::at_most, width, "pad", "the width # is negative", {{width}}});
    return std::pair{x, pair_widths(widths, sizeof...(Widths), x.rank())};
  }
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

}  // namespace weft
