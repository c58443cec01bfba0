// Walks over the leaves of a tree, always depth first and in order.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/tree/structure.hpp"

namespace weft::detail::tree {

template <template <class> class F, class T>
struct MapImpl {
  using type = F<T>;
};
template <template <class> class F, Node T>
struct MapImpl<F, T> {
  template <std::size_t... I>
  static auto mapped(std::index_sequence<I...>)
      -> std::type_identity<typename Structure<T>::template With<typename MapImpl<F, Child<I, T>>::type...>>;
  using type = typename decltype(mapped(Positions<T>{}))::type;
};

/// The structure of `T` around `F<Leaf>` for each leaf, which arrives without const or reference.
template <template <class> class F, class T>
using Map = typename MapImpl<F, std::remove_cvref_t<T>>::type;

template <std::size_t I>
struct Position {};

/// The outermost level of `X` around the values `child_at(Position<I>{})`.
template <Node X, class F>
constexpr auto assemble([[maybe_unused]] const F& child_at) {
  return [&]<std::size_t... I>(std::index_sequence<I...>) {
    using Result = typename StructureOf<X>::template With<decltype(child_at(Position<I>{}))...>;
    return Result{child_at(Position<I>{})...};  // only braces fix the order of evaluation
  }(Positions<X>{});
}

/// The structure of `x` around the values `f(leaf, more_leaves...)`. The leaves of an rvalue arrive as rvalues.
template <class F, class X, class... More>
constexpr auto map(F&& f, X&& x, More&&... more) {
  if constexpr (Node<X>) {
    return tree::assemble<X>([&]<std::size_t I>(Position<I>) {
      return tree::map(f, child<I>(std::forward<X>(x)), child<I>(std::forward<More>(more))...);
    });
  } else {
    return f(std::forward<X>(x), std::forward<More>(more)...);
  }
}

/// The structure of `X` around the values `f(std::type_identity<Leaf>{})`.
template <class X, class F>
constexpr auto make(const F& f) {
  if constexpr (Node<X>) {
    return tree::assemble<X>([&]<std::size_t I>(Position<I>) { return tree::make<Child<I, X>>(f); });
  } else {
    return f(std::type_identity<X>{});
  }
}

/// Where a leaf is. It lives on the stack, so a walk that finds nothing to report allocates nothing.
struct Path {
  const Path* parent = nullptr;
  std::string_view name;
  std::size_t position = 0;

  /// "values", "0.1", or "x.values" below the root "x".
  [[nodiscard]] std::string text(std::string_view root = {}) const {
    if (parent == nullptr) return std::string(root);
    std::string result = parent->text(root);
    if (!result.empty()) result += '.';
    return result.append(name.empty() ? std::to_string(position) : std::string(name));
  }
};

template <class F, class X, class... More>
constexpr void walk(const Path& path, F& f, X& x, More&... more);

template <std::size_t I, class F, class X, class... More>
constexpr void walk_child(const Path& path, F& f, X& x, More&... more) {
  tree::walk(Path{&path, StructureOf<X>::template name<I>, I}, f, child<I>(x), child<I>(more)...);
}

template <class F, class X, class... More>
constexpr void walk(const Path& path, F& f, X& x, More&... more) {
  if constexpr (Node<X>) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (tree::walk_child<I>(path, f, x, more...), ...);
    }(Positions<X>{});
  } else {
    f(path, x, more...);
  }
}

/// Calls `f(path, leaf, more_leaves...)` on the corresponding leaves of one or more trees, as lvalues.
template <class F, class X, class... More>
  requires(same_structure<X, More> && ...)
constexpr void for_each_with_path(F&& f, X&& x, More&&... more) {
  tree::walk(Path{}, f, x, more...);
}

/// Calls `f(leaf, more_leaves...)` on the corresponding leaves of one or more trees, as lvalues.
template <class F, class X, class... More>
  requires(same_structure<X, More> && ...)
constexpr void for_each(F&& f, X&& x, More&&... more) {
  tree::for_each_with_path([&](const Path& /*path*/, auto&... leaf) { f(leaf...); }, x, more...);
}

/// A flat tuple of lvalue references to the leaves.
template <class X>
constexpr auto leaves(X&& x) {
  if constexpr (Node<X>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple_cat(tree::leaves(child<I>(x))...);
    }(Positions<X>{});
  } else {
    return std::tie(x);
  }
}

template <class From, class To>
struct ConvertibleLeaves : std::is_convertible<const From&, To> {};

/// Has the structure of `To`, and each leaf converts to its counterpart there.
template <class From, class To>
concept ConvertibleTo = all_leaves<ConvertibleLeaves, From, To>();

/// Converts leaf by leaf.
template <class To, class X>
constexpr To convert(X&& x) {
  if constexpr (Node<To>) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      // NOLINTNEXTLINE(bugprone-use-after-move): each child is forwarded once.
      return To{tree::convert<Child<I, To>>(child<I>(std::forward<X>(x)))...};
    }(Positions<To>{});
  } else {
    return std::forward<X>(x);
  }
}

}  // namespace weft::detail::tree
