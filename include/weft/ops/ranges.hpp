// Tensors whose elements follow from their positions: arange, linspace, eye and one_hot.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/ops/fill.hpp"

namespace weft {
namespace detail {

/// A number, as a C++ value or in a graph.
template <class X>
concept NumberLike = Scalar<X> || Untyped<X> || (TensorLike<X> && std::remove_cvref_t<X>::rank == 0);

}  // namespace detail

namespace op {

template <detail::ElementOrVoid T = void, Index N = dyn>
struct Arange : detail::Leaf<Arange<T, N>> {
  static constexpr detail::Value build(detail::Builder& builder, auto... bounds) {
    if constexpr (N != dyn)
      return detail::cast(builder.iota(builder.inputs({N}), 0),
                          detail::dtype_of<std::conditional_t<Element<T>, T, Index>>);
    else if constexpr (std::is_void_v<T>)
      return detail::untyped::arange(builder, {bounds...});
    else
      return detail::untyped::arange(builder, {bounds...}, detail::dtype_of<T>);
  }
};

template <detail::Floating T, Index N = dyn>
struct Linspace : detail::Callable<Linspace<T, N>> {
  static constexpr detail::Value build(auto start, auto stop, auto... count) {
    const detail::Size n = detail::fill_extents<N>("linspace", *start.value.builder, {count...})[0];
    return detail::untyped::linspace(start, stop, n, detail::dtype_of<T>);
  }
};

template <Element T, Index Rows, Index Columns>
struct Eye : detail::Leaf<Eye<T, Rows, Columns>> {
  static constexpr detail::Value build(detail::Builder& builder, auto... extents) {
    const detail::Extents shape = detail::fill_extents<Rows, Columns>("eye", builder, {extents...});
    return detail::untyped::eye(builder, detail::dtype_of<T>, shape[0], shape[1]);
  }
};

template <Element T, Index Depth>
struct OneHot : detail::Callable<OneHot<T, Depth>> {
  static constexpr detail::Value build(auto indices, auto... depth) {
    const detail::Size n = detail::fill_extents<Depth>("one_hot", *indices.value.builder, {depth...})[0];
    return detail::untyped::one_hot(indices, n, detail::dtype_of<T>);
  }
};

}  // namespace op

/// `arange(stop)`, `arange(start, stop)` or `arange(start, stop, step)`: evenly spaced values short of `stop`.
/// Without a `T` they are `Index`, or double if any argument is floating.
template <detail::ElementOrVoid T = void, detail::NumberLike... Bounds>
  requires(sizeof...(Bounds) >= 1 && sizeof...(Bounds) <= 3)
constexpr auto arange(Bounds&&... bounds) {
  return op::Arange<T>{}(std::forward<Bounds>(bounds)...);
}

/// 0, 1, ... up to a static extent.
template <Element T, Index N>
  requires(N >= 0)
constexpr auto arange() {
  return op::Arange<T, N>{}();
}

/// `N` evenly spaced values, of which the first is `start` and the last `stop`. For a run-time count, pass it last.
template <detail::Floating T, Index N = dyn, detail::NumberLike Start, detail::NumberLike Stop,
          detail::IndexLike... Count>
  requires detail::ValidExtents<N>
constexpr auto linspace(Start&& start, Stop&& stop, Count&&... count) {
  return op::Linspace<T, N>{}(std::forward<Start>(start), std::forward<Stop>(stop), std::forward<Count>(count)...);
}

/// Ones on the diagonal and zeros elsewhere, given one number for each `dyn` extent.
template <Element T, Index Rows, Index Columns, detail::IndexLike... N>
  requires detail::ValidExtents<Rows, Columns>
constexpr auto eye(const N&... extents) {
  return op::Eye<T, Rows, Columns>{}(extents...);
}

/// The identity matrix: `eye<float, 3>()` or `eye<float, dyn>(n)`.
template <Element T, Index Size, detail::IndexLike... N>
  requires detail::ValidExtents<Size>
constexpr auto eye(const N&... size) {
  return op::Eye<T, Size, Size>{}(size..., size...);
}

/// Adds a last axis of extent `Depth` that is 1 at each index and 0 elsewhere. An index outside [0, Depth) gives a row
/// of zeros. For a `dyn` depth, pass it last.
template <Element T, Index Depth, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<Depth>
constexpr auto one_hot(X&& indices, N&&... depth) {
  return op::OneHot<T, Depth>{}(std::forward<X>(indices), std::forward<N>(depth)...);
}

/// `one_hot` in float.
template <Index Depth, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<Depth>
constexpr auto one_hot(X&& indices, N&&... depth) {
  return op::OneHot<float, Depth>{}(std::forward<X>(indices), std::forward<N>(depth)...);
}

}  // namespace weft
