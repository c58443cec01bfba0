// The kinds of tensor, and the concepts that sort them.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/base/dtype.hpp"
#include "weft/base/shape.hpp"

namespace weft {
namespace detail {

/// An element type, which a read-only view makes const.
template <class T>
concept ViewElement = Element<std::remove_const_t<T>>;

template <class T, Index... Extents>
class Snapshot;

}  // namespace detail

template <Element T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class Tensor;

template <detail::ViewElement T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class View;

template <detail::ViewElement T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class StridedView;

namespace detail {

enum class Holding : std::uint8_t { nothing, owned, shared, borrowed, strided };

template <class X>
inline constexpr Holding holding = Holding::nothing;
template <class T, Index... Extents>
inline constexpr Holding holding<Tensor<T, Extents...>> = Holding::owned;
template <class T, Index... Extents>
inline constexpr Holding holding<Snapshot<T, Extents...>> = Holding::shared;
template <class T, Index... Extents>
inline constexpr Holding holding<View<T, Extents...>> = Holding::borrowed;
template <class T, Index... Extents>
inline constexpr Holding holding<StridedView<T, Extents...>> = Holding::strided;

template <class X>
inline constexpr bool is_tensor = holding<std::remove_cvref_t<X>> == Holding::owned;
template <class X>
inline constexpr bool is_view = holding<std::remove_cvref_t<X>> >= Holding::borrowed;
// Compared within a concept, these would have nvcc's host compiler try weft's own operators, which ask that concept.
template <class X>
inline constexpr bool is_stored = holding<X> != Holding::nothing;
template <class X>
inline constexpr bool is_strided = holding<X> == Holding::strided;

/// Has its elements in memory.
template <class X>
concept Stored = is_stored<std::remove_cvref_t<X>>;

/// Has its elements in memory, in row-major order and without gaps.
template <class X>
concept Dense = Stored<X> && !is_strided<std::remove_cvref_t<X>>;

/// Has elements that are yet to be computed.
template <class X>
concept Lazy = std::remove_cvref_t<X>::detail_is_lazy;

/// Whether it is a slice, or the like, of a tensor that can be written through it.
template <class X>
inline constexpr bool follows_tensor = false;

/// Turns an operand into what an expression keeps of it.
template <class X>
struct Keeper;

/// A higher layer defines `Evaluator<E>::into(tensor, lazy)`, which resizes the tensor and computes into it.
template <class E>
struct Evaluator;

// Variables, so that a failed assertion on one shows its arguments.
template <class Target, class Source>
inline constexpr bool assignable_shape = compatible(Target::dims, Source::dims);
template <class Target, class Source>
inline constexpr bool assignable_element = std::is_same_v<Target, Source>;

/// Has elements of type `T`, and a shape that may turn out to be `Extents`.
template <class X, class T, Index... Extents>
concept Fits = assignable_element<std::remove_const_t<T>, typename std::remove_cvref_t<X>::value_type> &&
               assignable_shape<Shape<Extents...>, typename std::remove_cvref_t<X>::shape_type>;

/// No concept, since Clang would spell out each part of one under every conversion that fails.
template <class X, class T, Index... Extents>
inline constexpr bool converts_to_tensor = Lazy<X> || (Stored<X> && Fits<X, T, Extents...>);

template <template <class, Index...> class Kind, class T, class Shape>
struct LikeImpl;
template <template <class, Index...> class Kind, class T, Index... Extents>
struct LikeImpl<Kind, T, Shape<Extents...>> {
  using type = Kind<T, Extents...>;
};

/// `Kind<T, extents...>` for the extents in the type `X`.
template <template <class, Index...> class Kind, class T, class X>
using Like = typename LikeImpl<Kind, T, typename X::shape_type>::type;

/// `x.data()` for code that only reads, or has prepared its write already: no holder is given a copy.
template <Stored X>
constexpr auto* address_of(X& x) {
  if constexpr (requires { x.detail_address(); })
    return x.detail_address();
  else
    return x.data();
}

/// The extents that `x` has at run time.
template <Stored X>
constexpr Dims dims_of(const X& x) {
  Dims dims;
  dims.rank = X::rank;
  [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    ((dims[Axis] = x.extent(Axis)), ...);
  }(std::make_integer_sequence<int, X::rank>{});
  return dims;
}

/// The strides of `x`, in elements.
template <Stored X>
constexpr Dims strides_of(const X& x) {
  Dims strides;
  strides.rank = X::rank;
  [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    ((strides[Axis] = x.stride(Axis)), ...);
  }(std::make_integer_sequence<int, X::rank>{});
  return strides;
}

}  // namespace detail
}  // namespace weft
