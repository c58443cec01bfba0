// `tile` and `roll`, which treat an array as one period of an endless one.
#pragma once

#include <utility>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/primitives/remainder.hpp"
#include "weft/ops/shapes.hpp"

namespace weft {
namespace detail {

/// `x` repeated `repeats[axis]` times along each axis. An extent of 1 repeats as a broadcast. Any other is written
/// through a window with two axes on that one: the copy, and the position within it.
constexpr Value tile_axes(Value x, Extents repeats) {
  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  IndexMap read = IndexMap::into(from.rank);
  IndexMap write = IndexMap::into(from.rank);
  Extents window;
  Extents shape = from;
  bool is_done = true;
  for (int axis = 0; axis < from.rank; ++axis) {
    const bool doubles = from[axis] != Sizes::one && repeats[axis] != Sizes::one;
    const bool waits = doubles && window.rank + from.rank - axis == max_rank;  // for a window with axes to spare
    const Size copies = waits ? Sizes::one : std::exchange(repeats[axis], Sizes::one);
    is_done = is_done && !waits;
    shape[axis] = sizes.multiply(from[axis], copies);
    if (copies != Sizes::one) {
      read.repeat();
      write.walk(axis, from[axis]);
      window.push_back(copies);
    }
    if (copies == Sizes::one || doubles) {
      read.walk(axis);
      write.walk(axis);
      window.push_back(from[axis]);
    }
  }
  x = view(x, read, window);
  if (window.rank != from.rank) x = update(x.builder->uninitialized(x.dtype(), shape), write, x);
  return is_done ? x : tile_axes(x, repeats);
}

constexpr Value roll_along(Value x, int axis, Value shift) {
  Builder& builder = *x.builder;
  const Extents shape = x.shape();
  const Size length = shape[axis];
  const Value offset = call<prim::Mod>(cast(shift, DType::i64), builder.value_of(length));
  // A gather of whole rows fuses at no cost, and counts a negative position from the end.
  if (axis < shape.rank - 1 || shape.rank == max_rank) return gather_along(x, axis, builder.iota({length}, 0) - offset);
  // Along the last axis it would load lane by lane, which is slower than to read a window of two copies.
  Extents repeats;
  while (repeats.rank < shape.rank) repeats.push_back(repeats.rank == axis ? x.sizes().constant(2) : Sizes::one);
  const Value twice = tile_axes(x, repeats);
  return part_along(twice, axis, x.sizes().subtract(length, size_of(offset)), length);
}

/// `values` with as many leading `filler`s as give it `rank` axes.
template <class T>
constexpr PerAxis<T> raised_to_rank(PerAxis<T> values, int rank, T filler) {
  while (values.rank < rank) values = splice_axes(values, 0, 0, {filler});
  return values;
}

constexpr Dims tiled_dims(const Dims& from, const Dims& given) {
  Dims dims = raised_to_rank(from, given.rank, Index{1});
  const Dims repeats = raised_to_rank(given, from.rank, Index{1});
  for (int axis = 0; axis < dims.rank; ++axis)
    dims[axis] =
        dims[axis] == dyn || repeats[axis] == dyn ? dyn : checked(SizeKind::multiply, dims[axis], repeats[axis]);
  return dims;
}

}  // namespace detail

namespace op {

template <Index... Repeats>
struct Tile : detail::Callable<Tile<Repeats...>> {
  static constexpr bool detail_rearranges = true;

  template <class X, class... S>
  static constexpr auto trace(const X& x, const S&... given) {
    using namespace detail;
    using T = typename X::value_type;
    constexpr Dims dims = tiled_dims(dims_in<X>, Shape<Repeats...>::dims);
    if constexpr (dims.rank == max_rank) {
      refuse<RankTooHigh<Tile, typename X::shape_type>>();
    } else if constexpr (extents_are_given<Tile, Shape<Repeats...>, sizeof...(S)>()) {
      const Extents repeats = fill_extents(builder_of(x), Shape<Repeats...>::dims, given...);
      Value value = x.detail_value;
      for (const Size count : repeats)
        value = guard(value,
                      {Sizes::zero, Check::at_most, count, "tile", "the repeats {} must not be negative", {repeats}});
      value = insert_axes(value, all_axes(dims.rank - X::rank), raised_to_rank(value.shape(), dims.rank, Sizes::one));
      return SymbolOf<T, dims>(tile_axes(value, raised_to_rank(repeats, dims.rank, Sizes::one)));
    }
    return stand_in<T, dims>(builder_of(x));
  }
};

template <int A>
struct Roll : detail::Callable<Roll<A>> {
  static constexpr bool detail_rearranges = true;

  template <class X, class S>
  static constexpr auto trace(const X& x, const S& shift) {
    using namespace detail;
    if (!axes_are_valid<Roll, X::rank, A>()) return x;
    return X(roll_along(x.detail_value, wrap_axis(A, X::rank), shift.detail_value));
  }
};

}  // namespace op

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
