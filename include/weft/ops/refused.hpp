// What a refused call returns where no likelier result is known, so that the mistake causes no second error.
#pragma once

#include <tuple>
#include <type_traits>

#include "weft/base/refusal.hpp"
#include "weft/tensor/storage.hpp"
#include "weft/tree/structure.hpp"

namespace weft::detail {

/// It converts to anything, every operation on it gives another, and as a tree it has no leaves.
struct Refused : detail_lookup {
  [[gnu::always_inline]] constexpr Refused() { expect_earlier_error(); }
  template <class T>
  operator T() const;
};

template <>
struct Structure<Refused> : PositionalStructure<std::tuple<>> {
  using Kind = Refused;
  template <class...>
  using With = Refused;
};

template <class X>
concept WasRefused = std::is_same_v<std::remove_cvref_t<X>, Refused>;

/// Refuses, and returns a stand-in for the result.
template <class Refusal, class X = Refused>
constexpr auto refused(const X& x = {}) {
  refuse<Refusal>();
  return x;
}

}  // namespace weft::detail
