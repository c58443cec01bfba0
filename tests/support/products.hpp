// A matrix product by its definition, and shapes that reach each edge of the kernels.
#pragma once

#include <array>
#include <vector>

#include "support/tensors.hpp"

namespace weft::test {

/// Of row-major matrices, in double.
inline Elements plain_product(const Elements& a, const Elements& b, Index rows, Index depth, Index columns) {
  Elements out(static_cast<std::size_t>(rows * columns));
  for (Index i = 0; i < rows; ++i)
    for (Index k = 0; k < depth; ++k)
      for (Index j = 0; j < columns; ++j)
        out.data()[i * columns + j] += a.data()[i * depth + k] * b.data()[k * columns + j];
  return out;
}

/// Rows, depth and columns.
inline std::vector<std::array<Index, 3>> product_shapes() {
  return {{1, 64, 64}, {1, 300, 1100}, {2, 96, 130},   {3, 37, 63},    {4, 2100, 70},  {5, 128, 321}, {8, 520, 257},
          {9, 33, 65}, {7, 1, 200},    {13, 1030, 17}, {150, 70, 3},   {200, 64, 9},   {300, 40, 70}, {130, 2080, 1},
          {0, 8, 8},   {3, 0, 70},     {3, 8, 0},      {20, 192, 300}, {10, 7000, 170}};
}

/// Runs its tasks from last to first, so that none can count on an earlier one.
struct BackwardPool {
  int calls = 0;

  [[nodiscard]] static int size() { return 3; }
  void parallel_for(Index count, auto&& task) {
    ++calls;
    while (count > 0) task(--count);
  }
};

}  // namespace weft::test
