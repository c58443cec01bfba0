// The `numpy` section: functions that NumPy has as single calls into C, beside those calls.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tools/benchmarks/support/with_weft.hpp"

namespace weft::bench {
namespace {

constexpr std::int64_t million = 1'000'000;

template <class T>
Array normal(const std::vector<std::int64_t>& shape) {
  Array array{shape, sizeof(T) == 4 ? "float32" : "float64", nullptr};
  array.memory = normal_numbers<T>(array.size());
  return array;
}

Array in_order(Array array) {
  std::ranges::sort(array.elements<double>());
  return array;
}

/// Keeps the elements above `bound`.
Problem selection(const std::string& name, float bound) {
  const Array x = normal<float>({million});
  const Array mask{{million}, "bool", std::make_shared<bool[]>(million)};
  std::ranges::transform(x.elements(), mask.data<bool>(), [=](float element) { return element > bound; });
  return {name, {mask, x}, {normal<float>({std::ranges::count(mask.elements<bool>(), true)})}};
}

Problem lines(const std::string& name, const Array& x, std::int64_t points = 1000) {
  return {name, {x, in_order(normal<double>({points})), normal<double>({points})}, {normal<double>({million})}};
}

using Floats = Typed<float, dyn>;
using Doubles = Typed<double, dyn>;

const auto compressing = solving_by(compile(op::Compress<>{}), Takes<Typed<bool, dyn>, Floats>{}, Gives<Floats>{});
const auto interpolating = solving_by(compile(op::Interp{}), Takes<Doubles, Doubles, Doubles>{}, Gives<Doubles>{});
constexpr auto middle = compile(op::Median<false, -1>{});
const auto of_floats = solving_by(middle, Takes<Typed<float, dyn, dyn>>{}, Gives<Floats>{});

const bool entered =
    enter("weft", {{"compress_half", compressing},
                   {"compress_few", compressing},
                   {"compress_most", compressing},
                   {"median_floats", of_floats},
                   {"median_doubles", solving_by(middle, Takes<Typed<double, dyn, dyn>>{}, Gives<Doubles>{})},
                   {"median_rows", of_floats},
                   {"interp_shuffled", interpolating},
                   {"interp_ordered", interpolating},
                   {"interp_resample", interpolating}});

}  // namespace

std::vector<Problem> problems() {
  return {selection("compress_half", 0),
          selection("compress_few", 2.326F),
          selection("compress_most", -2.326F),
          {"median_floats", {normal<float>({1, million})}, {normal<float>({1})}},
          {"median_doubles", {normal<double>({1, million})}, {normal<double>({1})}},
          {"median_rows", {normal<float>({10'000, 100})}, {normal<float>({10'000})}},
          lines("interp_shuffled", normal<double>({million})),
          lines("interp_ordered", in_order(normal<double>({million}))),
          lines("interp_resample", in_order(normal<double>({million})), million / 3)};
}

void run_section() {
  const std::vector<Problem> selected = selected_problems();
  const Grid<double> times = hold_contest(selected, {.count = 4});
  std::vector<Row> rows{{"Function", "weft, µs", "NumPy", "NumPy / weft"}};
  for (const Problem& problem : selected) {
    const auto& time = times.at(problem.name);
    const bool has_numpy = time.contains("NumPy");
    rows.push_back({problem.name, figure(time.at("weft")), has_numpy ? figure(time.at("NumPy")) : "",
                    has_numpy ? fixed(time.at("NumPy") / time.at("weft")) : ""});
  }
  print_table("numpy", rows);
}

}  // namespace weft::bench
