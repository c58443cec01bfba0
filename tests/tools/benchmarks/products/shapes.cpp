// The `products` section: matrix products of many shapes, against the FMA peak and against Eigen.
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "tools/benchmarks/products/multiply.hpp"
#include "tools/benchmarks/support/timing.hpp"

namespace weft::bench {
namespace {

// clang-format off
constexpr ProductShape shapes[]{
    {4, 4, 4}, {5, 5, 5}, {8, 8, 8}, {16, 16, 16}, {33, 33, 33}, {64, 64, 64}, {100, 100, 100}, {256, 256, 256},
    {512, 512, 512}, {512, 512, 512, Transposed::left}, {512, 512, 512, Transposed::right}, {1023, 1023, 1023},
    {2048, 2048, 2048},
    {4, 1024, 1024}, {16, 1024, 1024}, {1024, 4, 1024}, {1024, 1024, 4}, {1024, 1024, 10}, {2048, 4, 4}, {4, 2048, 4},
    {4, 4, 2048}, {2048, 16, 16}, {16, 2048, 16},
    {4, 4, 1}, {16, 16, 1}, {64, 64, 1}, {256, 256, 1}, {2048, 2048, 1}, {2048, 16, 1}, {16, 2048, 1},
    {1, 4, 4}, {1, 16, 16}, {1, 64, 64}, {1, 256, 256}, {1, 2048, 2048}, {1, 2048, 16}, {1, 16, 2048}};
// clang-format on

std::string name_of(const ProductShape& s) {
  constexpr std::array suffixes{"", ", left transposed", ", right transposed"};
  return std::to_string(s.rows) + " × " + std::to_string(s.depth) + " × " + std::to_string(s.columns) +
         suffixes[static_cast<std::size_t>(s.transposed)];
}

/// weft's time, its share of the peak, and its time over Eigen's.
template <class T>
Row measure(const ProductShape& s) {
  const auto numbers = [](std::int64_t count) { return normal_numbers<T>(static_cast<std::size_t>(count)); };
  const auto left = numbers(s.rows * s.depth);
  const auto right = numbers(s.depth * s.columns);
  const auto out = numbers(s.rows * s.columns);
  const auto variant = [&](Multiply<T> multiply) {
    return Variant{"", [&s, multiply, a = left.get(), b = right.get(), c = out.get()] { multiply(s, a, b, c); }};
  };
  const std::array variants{variant(with_weft<T>(s)), variant(with_eigen<T>(s)), Variant{"", run_at_peak}};

  const std::span<const T> result(out.get(), static_cast<std::size_t>(s.rows * s.columns));
  variants[0].run();
  const std::vector<T> ours(result.begin(), result.end());
  variants[1].run();
  expect_same<T>(name_of(s), ours, result);

  const double flops = 2 * static_cast<double>(s.rows * s.depth * s.columns);
  const auto times = best_times(
      variants, {.count = std::clamp(static_cast<int>(1e10 / std::max(flops, 1e8)), 3, 30), .seconds = 3e-4});
  const double time_at_peak = times[2] * flops / peak_flops * sizeof(T) / sizeof(float);
  return {figure(times[0]), fixed(100 * time_at_peak / times[0], 0) + " %", fixed(times[0] / times[1])};
}

}  // namespace

void run_section() {
  std::vector<Row> rows{
      {"Rows × depth × columns", "float, µs", "Of peak", "weft / Eigen", "double, µs", "Of peak", "weft / Eigen"}};
  for (const ProductShape& shape : shapes) {
    if (!is_selected(name_of(shape))) continue;
    Row& row = rows.emplace_back(Row{name_of(shape)});
    for (const Row& cells : {measure<float>(shape), measure<double>(shape)})
      row.insert(row.end(), cells.begin(), cells.end());
  }
  if (rows.size() > 1) print_table("products", rows);
  run_narrow_products();
  run_weight_products();
}

}  // namespace weft::bench
