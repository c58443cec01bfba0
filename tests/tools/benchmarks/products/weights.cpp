// The third table of the `products` section: float rows times weights of each form, which no cache holds.
#include <string>
#include <vector>

#include "tools/benchmarks/products/multiply.hpp"
#include "tools/benchmarks/support/timing.hpp"
#include "weft/weft.hpp"

namespace weft::bench {
namespace {

using Grid = Tensor<float, dyn, dyn>;

constexpr Index depth = 2048, columns = 49152;
constexpr Index row_counts[]{1, 2, 4, 8, 32, 128};

template <class... Weights>
void add_row(std::vector<Row>& table, const std::string& name, auto product, const Weights&... weights) {
  std::vector<Variant> variants;
  for (const Index rows : row_counts)
    variants.push_back(
        {name, [&, x = Grid::full(1, rows, depth), y = Grid()]() mutable { compile(product).into(y, x, weights...); }});
  Row& row = table.emplace_back(Row{name});
  for (const double time : best_times(variants, {.count = 3})) row.push_back(fixed(time / 1000, 1));
}

}  // namespace

void run_weight_products() {
  if (!is_selected("weights")) return;
  std::vector<Row> table{{"Weights, and ms for this many rows"}};
  for (const Index rows : row_counts) table[0].push_back(std::to_string(rows));
  const auto as_is = [](auto x, auto w) { return matmul(x, w); };
  const auto widened = [](auto x, auto w) { return matmul(x, cast<float>(w)); };
  const auto transposed = [](auto x, auto w) { return matmul(x, transpose(cast<float>(w))); };
  const auto scaled = [](auto x, auto w, auto scales) { return matmul(x, transpose(cast<float>(w)) * scales); };

  const Grid w = Grid::full(1, depth, columns);
  add_row(table, "float weights", as_is, w);
  add_row(table, "float weights, transposed", transposed, eval(transpose(w)));
  add_row(table, "float weights, packed", as_is, pack(w));
  const Tensor<bfloat16, dyn, dyn> narrow = cast<bfloat16>(w);
  add_row(table, "bfloat16 weights", widened, narrow);
  add_row(table, "bfloat16 weights, transposed", transposed, eval(transpose(narrow)));
  add_row(table, "bfloat16 weights, packed", as_is, pack(narrow));
  add_row(table, "int8 weights, transposed and scaled", scaled, eval(cast<std::int8_t>(transpose(w))),
          Tensor<float, dyn>::full(1, columns));
  add_row(table, "8-bit weights, quantised", as_is, quantize<8>(w));
  add_row(table, "4-bit weights, quantised", as_is, quantize<4>(w));
  print_table("weights", table);
}

}  // namespace weft::bench
