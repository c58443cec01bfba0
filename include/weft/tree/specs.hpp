// The spec of a whole struct, and how two specs relate.
#pragma once

#include <cstddef>
#include <type_traits>

#include "weft/tensor/concepts.hpp"
#include "weft/tensor/spec.hpp"
#include "weft/tree/traverse.hpp"

namespace weft {
namespace detail {

template <class X>
concept Ranked = requires { typename X::shape_type; };

template <class X>
struct LeafSpecImpl {};
template <Element T>
struct LeafSpecImpl<T> : std::type_identity<Spec<T>> {};
template <Ranked X>
struct LeafSpecImpl<X> : std::type_identity<Like<Spec, typename X::value_type, X>> {};
template <class T>
struct LeafSpecImpl<AnyRank<T>> : std::type_identity<AnyRank<T>> {};

template <class X>
using LeafSpec = typename LeafSpecImpl<X>::type;

template <class A, class B>
struct SameElement : std::false_type {};
template <class A, class B>
  requires std::is_same_v<typename LeafSpec<A>::value_type, typename LeafSpec<B>::value_type>
struct SameElement<A, B> : std::true_type {};

/// Trees of one structure whose leaves differ at most in shape.
template <class A, class B>
concept Related = tree::all_leaves<SameElement, A, B>();

/// A tree of tensors, expressions, symbols, numbers or specs.
template <class X>
concept HasSpec = Related<X, X>;

/// The extents as far as they are known: all of a stored tensor's, and otherwise those in the type.
template <class X>
constexpr Dims known_dims(const X& x) {
  if constexpr (Stored<X>) {
    return dims_of(x);
  } else {
    return LeafSpec<X>::shape_type::dims;
  }
}

/// `dyn` wherever two shapes of one rank differ.
constexpr Dims common_dims(Dims a, const Dims& b) {
  for (int axis = 0; axis < a.rank; ++axis)
    if (a[axis] != b[axis]) a[axis] = dyn;
  return a;
}

template <class A, class B, class Test>
constexpr bool related_by(const A& a, const B& b, Test test) {
  if constexpr (Related<A, B>) {
    bool holds = true;
    tree::for_each([&](const auto& x, const auto& y) { holds = holds && test(x, y); }, a, b);
    return holds;
  } else {
    return false;
  }
}

template <class A, class B>
constexpr auto supertype_of() {
  if constexpr (tree::Node<A>) {
    return tree::assemble<A>(
        []<std::size_t I>(tree::Position<I>) { return supertype_of<tree::Child<I, A>, tree::Child<I, B>>(); });
  } else if constexpr (requires { requires A::rank == B::rank; }) {
    constexpr Dims dims = common_dims(A::shape_type::dims, B::shape_type::dims);
    return WithDims<Spec, typename A::value_type, dims>{};
  } else {
    return AnyRank<typename A::value_type>{};
  }
}

}  // namespace detail

/// The same structure with a `Spec` for each tensor. A spec is a type, so a `dyn` extent stays `dyn`.
template <detail::HasSpec X>
[[nodiscard]] constexpr auto spec_of(const X& x) {
  return detail::tree::map([]<class Leaf>(const Leaf& /*leaf*/) { return detail::LeafSpec<Leaf>{}; }, x);
}

/// Whether some value fits both specs. A value stands for the spec of its extents at run time.
template <detail::HasSpec A, detail::HasSpec B>
[[nodiscard]] constexpr bool is_compatible(const A& a, const B& b) {
  return detail::related_by(a, b, []<class X, class Y>(const X& x, const Y& y) {
    if constexpr (detail::Ranked<detail::LeafSpec<X>> && detail::Ranked<detail::LeafSpec<Y>>) {
      return detail::compatible(detail::known_dims(x), detail::known_dims(y));
    } else {
      return true;
    }
  });
}

/// Whether every value that fits the spec `narrow` also fits `wide`.
template <detail::HasSpec A, detail::HasSpec B>
[[nodiscard]] constexpr bool is_subtype(const A& narrow, const B& wide) {
  return detail::related_by(narrow, wide, []<class X, class Y>(const X& x, const Y& y) {
    if constexpr (detail::Ranked<detail::LeafSpec<X>> && detail::Ranked<detail::LeafSpec<Y>>) {
      return detail::common_dims(detail::known_dims(x), detail::known_dims(y)) == detail::known_dims(y);
    } else {
      return !detail::Ranked<detail::LeafSpec<Y>>;
    }
  });
}

/// The narrowest spec that both are subtypes of. There is none where structures or element types differ.
template <class A, detail::Related<A> B>
[[nodiscard]] constexpr auto common_supertype(const A& /*a*/, const B& /*b*/) {
  return detail::supertype_of<detail::tree::Map<detail::LeafSpec, A>, detail::tree::Map<detail::LeafSpec, B>>();
}

}  // namespace weft
