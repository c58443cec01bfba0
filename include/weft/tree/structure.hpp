// Which types are containers of tensors, and how to take each apart and put it together.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/tree/static.hpp"

namespace weft::detail {

/// A type without a specialisation is a leaf. A specialisation has:
///   Kind               a tag that is the same for types whose children correspond
///   size               the number of children
///   Child<I>           a child's declared type
///   With<Children...>  the same container around other children; braces make one
///   get<I>(x)          a reference to a child, an rvalue where `x` is one and owns it
///   name<I>            a child's name, or nothing where it goes by its position
template <class T>
struct Structure {};

template <class T>
struct PositionalStructure {
  using Kind = std::tuple<>;
  static constexpr std::size_t size = std::tuple_size_v<T>;
  template <std::size_t I>
  using Child = std::tuple_element_t<I, T>;
  template <std::size_t I>
  static constexpr std::string_view name{};

  template <std::size_t I, class X>
  static constexpr auto&& get(X&& x) {
    return std::get<I>(std::forward<X>(x));
  }
};

template <class... Ts>
struct Structure<std::tuple<Ts...>> : PositionalStructure<std::tuple<Ts...>> {
  template <class... Children>
  using With = std::tuple<Children...>;
};

template <class First, class Second>
struct Structure<std::pair<First, Second>> : PositionalStructure<std::pair<First, Second>> {
  template <class... Children>
  using With =
      std::pair<std::tuple_element_t<0, std::tuple<Children...>>, std::tuple_element_t<1, std::tuple<Children...>>>;
};

template <class T, std::size_t N>
struct Structure<std::array<T, N>> : PositionalStructure<std::array<T, N>> {
  template <class... Children>
  using With = std::array<std::tuple_element_t<0, std::tuple<Children..., T>>, N>;
};

template <StaticField X>
struct Structure<X> : PositionalStructure<std::tuple<>> {
  using Kind = X;
  template <class...>
  using With = X;
};

namespace tree {

template <class T>
using StructureOf = Structure<std::remove_cvref_t<T>>;

/// Not a leaf.
template <class T>
concept Node = requires { StructureOf<T>::size; };

template <class T>
using Positions = std::make_index_sequence<StructureOf<T>::size>;

template <std::size_t I, class T>
using Child = std::remove_cvref_t<typename StructureOf<T>::template Child<I>>;

template <std::size_t I, class X>
constexpr auto&& child(X&& x) {
  return StructureOf<X>::template get<I>(std::forward<X>(x));
}

template <class T>
constexpr std::size_t count_leaves() {
  if constexpr (Node<T>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (std::size_t{0} + ... + count_leaves<Child<I, T>>());
    }(Positions<T>{});
  } else {
    return 1;
  }
}

template <class T>
inline constexpr std::size_t leaf_count = count_leaves<std::remove_cvref_t<T>>();

/// Whether `Test<leaf>::value` holds for each leaf.
template <template <class> class Test, class T>
inline constexpr bool every_leaf = Test<std::remove_cvref_t<T>>::value;

template <template <class> class Test, class T, class = Positions<T>>
inline constexpr bool every_child = false;
template <template <class> class Test, class T, std::size_t... I>
inline constexpr bool every_child<Test, T, std::index_sequence<I...>> = (every_leaf<Test, Child<I, T>> && ...);

template <template <class> class Test, Node T>
inline constexpr bool every_leaf<Test, T> = every_child<Test, T>;

/// Whether two trees have one structure, and `Test<leaf of A, leaf of B>::value` holds for each pair of leaves.
template <template <class, class> class Test, class A, class B>
constexpr bool all_leaves() {
  if constexpr (!Node<A> && !Node<B>) {
    return Test<std::remove_cvref_t<A>, std::remove_cvref_t<B>>::value;
  } else if constexpr (requires {
                         requires std::is_same_v<typename StructureOf<A>::Kind, typename StructureOf<B>::Kind>;
                         requires StructureOf<A>::size == StructureOf<B>::size;
                       }) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (all_leaves<Test, Child<I, A>, Child<I, B>>() && ...);
    }(Positions<A>{});
  } else {
    return false;
  }
}

template <class, class>
struct AnyLeaves : std::true_type {};

/// Whether the leaves correspond. Tuples, pairs and arrays of one length do; `Static` fields must be equal.
template <class A, class B>
inline constexpr bool same_structure = all_leaves<AnyLeaves, A, B>();

}  // namespace tree
}  // namespace weft::detail
