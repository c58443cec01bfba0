// The shapes and layouts that the kernels are swept over.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "tools/benchmarks/sweep/kernels.hpp"

namespace weft::bench {

enum Layout : std::uint8_t { round_shape, dense, unaligned, sliced, every_other_column, column_major };
inline constexpr std::array layout_names{"", "", ", unaligned", ", sliced", ", every other column", ", column-major"};

struct Case {
  std::int64_t rows, columns;
  Layout layout = dense;

  [[nodiscard]] std::string name() const {
    return std::to_string(rows) + " × " + std::to_string(columns) + layout_names[layout];
  }

  /// A shuffle of the rows, and then one of the columns.
  [[nodiscard]] std::vector<std::int64_t> picks() const {
    std::vector<std::int64_t> all(static_cast<std::size_t>(rows + columns));
    std::minstd_rand engine;
    for (const auto& [first, end] : {std::pair(all.begin(), all.begin() + rows), {all.begin() + rows, all.end()}}) {
      std::iota(first, end, 0);
      std::shuffle(first, end, engine);
    }
    return all;
  }

  template <class T>
  [[nodiscard]] Operands<T> operands(const T* memory, const T* weights, const std::int64_t* picks, T* out) const {
    Operands<T> o{rows, columns, columns, 1, memory, weights, picks, out};
    if (layout == unaligned) ++o.matrix;
    if (layout == sliced) ++o.matrix, o.row_stride += 3;
    if (layout == every_other_column) o.row_stride *= 2, o.column_stride = 2;
    if (layout == column_major) o.row_stride = 1, o.column_stride = rows;
    return o;
  }
};

/// Each case is compared with the round one above it, which has about as many elements. Those fit L1, fit L2, have the
/// workloads' usual size, and have ten times that.
// clang-format off
inline constexpr Case cases[]{
    {16, 128, round_shape}, {17, 127}, {200, 10}, {16, 128, unaligned}, {16, 128, sliced}, {16, 128, column_major},
    {96, 256, round_shape}, {95, 257}, {8192, 3}, {2458, 10}, {1536, 16}, {96, 256, unaligned}, {96, 256, column_major},
    {512, 768, round_shape}, {511, 767}, {384, 1024}, {131072, 3}, {98304, 4}, {49152, 8}, {39322, 10}, {24576, 16},
    {23130, 17}, {6554, 60}, {3, 131072}, {512, 768, unaligned}, {512, 768, sliced}, {39322, 10, sliced},
    {512, 768, every_other_column}, {512, 768, column_major}, {131072, 3, column_major},
    {2000, 2000, round_shape}, {1999, 2001}, {2048, 2048}, {400000, 10}, {2000, 2000, column_major}};
// clang-format on
inline constexpr std::size_t most_elements = 2048 * 2048;

}  // namespace weft::bench
