// Keeps a layer of 16-bit floats in float from its inputs to its result.
#pragma once

#include <cstddef>
#include <type_traits>

#include "weft/ops/elementwise.hpp"
#include "weft/tree/traverse.hpp"

namespace weft::detail::learn {

template <class Leaf>
concept Narrow = OneOf<typename Leaf::value_type, half, bfloat16>;
template <class Leaf>
struct IsNotNarrow : std::bool_constant<!Narrow<Leaf>> {};

/// `x` with the element types of the tree `Like`.
template <class Like, class X>
constexpr auto rounded_like(const X& x) {
  if constexpr (tree::Node<X>)
    return tree::assemble<X>(
        [&]<std::size_t I>(tree::Position<I>) { return learn::rounded_like<tree::Child<I, Like>>(tree::child<I>(x)); });
  else
    return weft::cast<typename Like::value_type>(x);
}

/// `f(x...)` for any trees, with their 16-bit floats as float. The result has the types that it would have had without.
template <class F, class... X>
constexpr auto in_float(const F& f, const X&... x) {
  if constexpr ((tree::every_leaf<IsNotNarrow, X> && ...)) {
    return f(x...);
  } else {
    const auto widened = []<class Leaf>(const Leaf& leaf) {
      if constexpr (Narrow<Leaf>)
        return weft::cast<float>(leaf);
      else
        return leaf;
    };
    const auto wide = f(tree::map(widened, x)...);
    return learn::rounded_like<decltype(f(x...))>(wide);
  }
}

}  // namespace weft::detail::learn
