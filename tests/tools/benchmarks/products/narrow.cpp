// The second table of the `products` section: bytes into int32 and bfloat16 into float, beside PyTorch.
#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "tools/benchmarks/products/multiply.hpp"
#include "tools/benchmarks/support/with_weft.hpp"

namespace weft::bench {
namespace {

struct Case {
  std::string type;
  ProductShape shape;

  [[nodiscard]] bool is_transposed() const { return shape.transposed == Transposed::right; }
  [[nodiscard]] std::string name() const {
    return type + "_" + std::to_string(shape.rows) + "x" + std::to_string(shape.depth) + "x" +
           std::to_string(shape.columns) + (is_transposed() ? "_transposed" : "");
  }
};

std::vector<Case> cases() {
  std::vector<Case> all;
  for (const Transposed transposed : {Transposed::neither, Transposed::right}) {
    for (const Index size : {512, 2048}) all.push_back({"int8", {size, size, size, transposed}});
    for (const Index rows : {1, 4, 8}) all.push_back({"int8", {rows, 4096, 4096, transposed}});
  }
  for (const Index size : {512, 2048}) all.push_back({"bfloat16", {size, size, size}});
  return all;
}

/// `type` names the bits of `T` to NumPy.
template <class T>
Array random_matrix(const char* type, Index rows, Index columns) {
  Array array{{rows, columns}, type, nullptr};
  const auto numbers = normal_numbers<float>(array.size());
  array.memory = normal_numbers<float>(array.size() * sizeof(T) / sizeof(float));
  std::ranges::transform(numbers.get(), numbers.get() + array.size(), array.data<T>(),
                         [](float x) { return static_cast<T>(std::clamp(40 * x, -128.0F, 127.0F)); });
  return array;
}

template <class T, class Sum>
Problem problem_of(const Case& c, const char* type, const char* sum_type) {
  const auto [rows, depth, columns, transposed] = c.shape;
  const Array right =
      c.is_transposed() ? random_matrix<T>(type, columns, depth) : random_matrix<T>(type, depth, columns);
  return {c.name(), {random_matrix<T>(type, rows, depth), right}, {random_matrix<Sum>(sum_type, rows, columns)}};
}

template <class T, class Sum>
auto solution_by(auto product) {
  using Operand = Typed<T, dyn, dyn>;
  return solving_by(compile(product), Takes<Operand, Operand>{}, Gives<Typed<Sum, dyn, dyn>>{});
}

Solution solution_of(const Case& c) {
  using std::int32_t, std::int8_t;
  if (c.type != "int8")
    return {c.name(), solution_by<bfloat16, float>([](auto a, auto b) { return matmul<float>(a, b); })};
  if (c.is_transposed())
    return {c.name(), solution_by<int8_t, int32_t>([](auto a, auto b) { return matmul<int32_t>(a, transpose(b)); })};
  return {c.name(), solution_by<int8_t, int32_t>([](auto a, auto b) { return matmul<int32_t>(a, b); })};
}

}  // namespace

std::vector<Problem> problems() {
  std::vector<Problem> all;
  for (const Case& c : cases())
    if (is_selected(c.name()))
      all.push_back(c.type == "int8" ? problem_of<std::int8_t, std::int32_t>(c, "int8", "int32")
                                     : problem_of<bfloat16, float>(c, "uint16", "float32"));
  return all;
}

void run_narrow_products() {
  for (const Case& c : cases()) enter("weft", {solution_of(c)});
  const std::vector<Problem> selected = problems();
  if (selected.empty()) return;
  const Grid<double> times = hold_contest(selected, {.count = 4});
  std::vector<Row> rows{{"Type, and rows × depth × columns", "weft, µs", "PyTorch", "weft / PyTorch"}};
  for (const Problem& problem : selected) {
    const auto& time = times.at(problem.name);
    const bool has_peer = time.contains("PyTorch");
    rows.push_back({problem.name, figure(time.at("weft")), has_peer ? figure(time.at("PyTorch")) : "",
                    has_peer ? fixed(time.at("weft") / time.at("PyTorch")) : ""});
  }
  print_table("narrow products", rows);
}

}  // namespace weft::bench
