// Compares whole values, where == would compare element by element.
#pragma once

#include <type_traits>

#include "weft/tensor/tensor.hpp"
#include "weft/tree/traverse.hpp"

namespace weft {
namespace detail {

template <class A, class B>
constexpr bool identical_elements(const A& a, const B& b, int axis = 0, Index in_a = 0, Index in_b = 0) {
  if (axis == A::rank) return a.data()[in_a] == b.data()[in_b];
  for (Index i = 0; i < a.extent(axis); ++i)
    if (!identical_elements(a, b, axis + 1, in_a + (i * a.stride(axis)), in_b + (i * b.stride(axis)))) return false;
  return true;
}

template <class A, class B>
constexpr bool identical_leaves(const A& a, const B& b) {
  if constexpr (Lazy<A>) {
    return identical_leaves(Like<Tensor, typename A::value_type, A>(a), b);
  } else if constexpr (Element<A>) {
    return identical_leaves(Tensor<A>(a), b);
  } else if constexpr (Lazy<B> || Element<B>) {
    return identical_leaves(b, a);
  } else if constexpr (Stored<A> && Stored<B>) {
    if constexpr (std::is_same_v<typename A::value_type, typename B::value_type>) {
      return dims_of(a) == dims_of(b) && identical_elements(a, b);
    } else {
      return false;
    }
  } else {
    return std::is_same_v<A, B>;
  }
}

/// A leaf whose value is at hand or can be computed. An empty one, such as a spec, has its value in its type.
template <class T>
concept Comparable = Stored<T> || Lazy<T> || Element<T> || std::is_empty_v<T>;
template <class T>
struct ComparableLeaf : std::bool_constant<Comparable<T>> {};
template <class T>
concept ComparableTree = tree::every_leaf<ComparableLeaf, T>;

}  // namespace detail

/// Whether two tensors, or structs of them, agree in structure, element types, shapes and elements. Nothing is
/// broadcast, and a NaN differs from itself.
template <detail::ComparableTree A, detail::ComparableTree B>
[[nodiscard]] constexpr bool identical(const A& a, const B& b) {
  if constexpr (detail::tree::same_structure<A, B>) {
    bool same = true;
    detail::tree::for_each([&](const auto& x, const auto& y) { same = same && detail::identical_leaves(x, y); }, a, b);
    return same;
  } else {
    return false;
  }
}

}  // namespace weft
