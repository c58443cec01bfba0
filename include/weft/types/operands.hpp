// What the handlers of the shipped types ask about their operands.
#pragma once

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/weft.hpp"

// It hides weft::detail, so the shipped types can use nothing that a user's own could not.
namespace weft::types::detail {

/// A tensor, an expression, a symbol or a number.
template <class X>
concept Plain = Operand<X> && !ExtensionType<X>;

template <class X>
using ElementOf = typename std::remove_cvref_t<X>::value_type;

template <class T>
concept Floating = Element<T> && !std::is_integral_v<T>;

template <class T>
concept Integer = std::is_integral_v<T> && !std::is_same_v<T, bool>;

/// The 16-bit floats are too narrow to add up in.
template <class T>
using Accumulator = std::conditional_t<Floating<T> && sizeof(T) < sizeof(float), float, T>;

template <class T>
struct PartImpl : std::type_identity<T> {};
template <class T>
  requires requires(T z) { z.imag(); }
struct PartImpl<T> : std::type_identity<typename T::value_type> {};
/// The type of a complex type's parts, and any other type itself.
template <class T>
using Part = typename PartImpl<T>::type;

/// Has elements, or can compute them now.
template <class X>
concept Evaluable = requires(const X& x) { weft::eval(x); };

template <class T, Index... Extents>
constexpr std::array<Index, sizeof...(Extents)> extents_in(Spec<T, Extents...> /*spec*/) {
  return {Extents...};
}

/// The extents in an operand's type.
template <class X>
inline constexpr auto extents_of = std::array<Index, 0>{};
template <TensorLike X>
inline constexpr auto extents_of<X> = extents_in(decltype(weft::spec_of(std::declval<X>())){});

template <class X>
inline constexpr int rank_of = static_cast<int>(extents_of<X>.size());

template <class A, class B>
inline constexpr bool same_extents = [] {
  if constexpr (rank_of<A> == rank_of<B>)
    return extents_of<A> == extents_of<B>;
  else
    return false;
}();

/// Whether the types of two operands allow them to broadcast.
template <class A, class B>
inline constexpr bool may_broadcast = [] {
  for (std::size_t back = 1; back <= extents_of<A>.size() && back <= extents_of<B>.size(); ++back) {
    const Index a = extents_of<A>[extents_of<A>.size() - back];
    const Index b = extents_of<B>[extents_of<B>.size() - back];
    if (a != b && a != 1 && b != 1 && a != dyn && b != dyn) return false;
  }
  return true;
}();

/// The number that no value of type `T` is below, or with `Greatest`, above.
template <class T, bool Greatest>
constexpr auto bound() {
  if constexpr (Floating<T>)
    return Greatest ? std::numeric_limits<float>::infinity() : -std::numeric_limits<float>::infinity();
  else
    return Greatest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
}

/// Raises an `Error` with the text `message()` unless a condition holds. Without exceptions, it aborts as the core
/// does.
void require(bool holds, const auto& message) {
  if (holds) return;
#if defined(__cpp_exceptions)
  throw Error(message());
#else
  static_cast<void>(std::fprintf(stderr, "weft: %s\n", std::string(message()).c_str()));
  std::abort();
#endif
}

/// "(2, 3)" for a tensor or a view.
template <class X>
std::string shape_text(const X& x) {
  std::string text;
  for (int axis = 0; axis < X::rank; ++axis) text += (axis == 0 ? "" : ", ") + std::to_string(x.extent(axis));
  return '(' + text + ')';
}

}  // namespace weft::types::detail
