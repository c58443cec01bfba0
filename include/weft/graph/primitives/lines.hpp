// Sees a routine's dense array as lines along one axis.
#pragma once

#include "weft/graph/build/combining.hpp"

namespace weft::detail {

/// An array as [outer, length, inner]. The elements of one line lie `inner` apart.
struct Lines {
  Index outer = 1, length = 0, inner = 1;

  constexpr Lines(const Dims& dims, int axis) : length(dims[axis]) {
    for (int other = 0; other < dims.rank; ++other)
      if (other != axis) (other < axis ? outer : inner) *= dims[other];
  }

  [[nodiscard]] constexpr Index count() const { return outer * inner; }
  /// The offset of a line's first element.
  [[nodiscard]] constexpr Index start(Index line) const { return line / inner * length * inner + line % inner; }
};

}  // namespace weft::detail
