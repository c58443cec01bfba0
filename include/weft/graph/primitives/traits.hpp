// The fields that many primitives share, as bases for their structs.
#pragma once

#include <concepts>

#include "weft/base/config.hpp"
#include "weft/graph/build/elementwise.hpp"
#include "weft/graph/marks.hpp"

namespace weft::detail::prim {

// The element types that an op takes. Without one of these bases, it takes all but bool.

struct OnFloats {
  template <class T>
  static constexpr bool accepts = std::floating_point<T>;
};

struct OnIntegers {
  template <class T>
  static constexpr bool accepts = std::integral<T> && !std::same_as<T, bool>;
};

struct OnBools {
  template <class T>
  static constexpr bool accepts = std::same_as<T, bool>;
};

struct OnIntegersAndBools {
  template <class T>
  static constexpr bool accepts = std::integral<T>;
};

struct OnAnyType {
  template <class T>
  static constexpr bool accepts = true;
};

}  // namespace weft::detail::prim
