// Applies a function to each field of structs and tuples.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/base/refusal.hpp"
#include "weft/tree/traverse.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(TreesDiffer,
                    "tree_map: the arguments must have one structure. To use a value for every field, capture it.");

}  // namespace detail

/// The structure of `x` around `f(leaf, more_leaves...)`, called in order on the corresponding leaves of each argument.
/// It enters tuples, pairs, arrays and extension types, and keeps `Static` fields.
template <class F, class X, class... More>
  requires std::is_class_v<std::remove_cvref_t<F>>
[[nodiscard]] constexpr auto tree_map(F&& f, X&& x, More&&... more) {
  if constexpr ((detail::tree::same_structure<X, More> && ...)) {
    return detail::tree::map(f, std::forward<X>(x), std::forward<More>(more)...);
  } else {
    detail::refuse<detail::TreesDiffer<std::remove_cvref_t<X>, std::remove_cvref_t<More>...>>();
    return x;
  }
}

}  // namespace weft
