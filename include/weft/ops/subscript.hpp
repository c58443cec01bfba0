// `x[i]` and `x(i, j)` on symbols, which are slices at single positions.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/ops/slice.hpp"

namespace weft::detail {

WEFT_DETAIL_REFUSAL(NotOneIndex,
                    "an index in x[i] or x(i, j) is a C++ integer or an integer symbol of rank 0. For a range use "
                    "weft::slice, and for many indices weft::gather.");
WEFT_DETAIL_REFUSAL(IndexForEachAxis, "x(i, j) takes one index for each axis. For a row, write x[i].");

template <class I>
concept OneIndex =
    IndexLike<I> && !std::same_as<I, bool> && !requires { requires std::same_as<typename I::value_type, bool>; };

/// Stops the build for a C++ integer that a static extent rules out. Any other index is checked as a slice's is.
template <class I>
constexpr void expect_within(const I& index, Index extent) {
  if constexpr (std::integral<I>) {
    if (!std::is_constant_evaluated() || extent == dyn) return;
    if (std::cmp_less(+index, -extent) || std::cmp_greater_equal(+index, extent))
      fail("x[i] or x(i, j): the index is out of range for the symbol's shape");
  }
}

template <class X>
struct Subscript {
  template <class... I>
  static constexpr auto leading(const X& x, const I&... indices) {
    if constexpr ((WasRefused<I> || ...)) {
      return Refused{};
    } else if constexpr (!(OneIndex<I> && ...)) {
      return refused<NotOneIndex<I...>>();
    } else {
      if constexpr (requires { requires X::rank >= int{sizeof...(I)}; }) {
        [[maybe_unused]] int axis = 0;
        (detail::expect_within(indices, dims_in<X>[axis++]), ...);
      }
      return weft::slice(x, weft::at(indices)...);
    }
  }

  template <class... I>
  static constexpr auto element(const X& x, const I&... indices) {
    if constexpr (X::rank == int{sizeof...(I)})
      return leading(x, indices...);
    else
      return refused<IndexForEachAxis<X, Count<sizeof...(I)>>>();
  }
};

}  // namespace weft::detail
