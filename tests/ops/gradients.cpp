// The gradients of the composite functions: at their kinks against closed forms, and elsewhere against differences.
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "ops/harness.hpp"

namespace {

using namespace weft;
using namespace weft::test;
using List = std::vector<double>;
using X = Symbol<double, dyn>;

constexpr double inf = std::numeric_limits<double>::infinity();

/// Traces `function` at run time, and evaluates its result on lists.
List run(const auto& function, const std::same_as<List> auto&... lists) {
  detail::Builder builder;
  const std::tuple arguments{(static_cast<void>(lists), X(builder.parameter(detail::DType::f64, {dyn})))...};
  builder.output(std::apply(function, arguments).detail_value);
  const numpy::Arrays arrays{detail::PlainArray::from_memory(detail::DType::f64, {std::ssize(lists)}, lists.data())...};
  const numpy::Arrays results = detail::evaluate_reference(builder.graph, numpy::op_table(), arrays);
  List result;
  for (const detail::Bits bits : results[0].elements) result.push_back(detail::from_bits<double>(bits));
  return result;
}

/// The gradient of the sum of `function`'s result.
template <int Argument = 0>
List slopes(auto function, const auto&... lists) {
  return run(grad<Argument>([=](auto... x) { return sum(function(x...)); }), lists...);
}

void check_against_differences(auto function) {
  // The sine keeps the sum of a normalised row from being constant.
  const auto total = [=](X x) { return sum(sin(function(x))); };
  const List point{-1.7, -0.3, 0.4, 2.2, 0.9};
  const List derived = slopes(total, point);
  for (std::size_t i = 0; i < point.size(); ++i) {
    constexpr double step = 1e-6;
    List above = point;
    List below = point;
    above[i] += step;
    below[i] -= step;
    CHECK(derived[i] == Approx((run(total, above)[0] - run(total, below)[0]) / (2 * step)).margin(1e-7));
  }
}

}  // namespace

TEST_CASE("the composites have the right gradients at their kinks", "[grad]") {
  CHECK(slopes([](X x) { return clip(x, 1, 3); }, List{0, 1, 2, 3, 4}) == List{0, 1, 1, 1, 0});
  CHECK(slopes(op::Relu6{}, List{-1, 0, 3, 6, 7}) == List{0, 0, 1, 0, 0});
  CHECK(slopes(op::LeakyRelu{}, List{-1, 0, 1}) == List{0.2, 0.2, 1});
  CHECK(slopes(op::Norm<>{}, List{0, 0}) == List{0, 0});
  CHECK(slopes(op::Prod<>{}, List{2, 0, 3}) == List{0, 6, 0});
  CHECK(slopes(op::Logsumexp<>{}, List{0, -inf}) == List{1, 0});
  CHECK(slopes([](X x) { return pow(x, 2); }, List{0, -3}) == List{0, -6});
  CHECK(slopes<0>(op::Logaddexp{}, List{2, 0, -inf}, List{2, -inf, 0}) == List{0.5, 1, 0});
  CHECK(slopes<1>(op::SigmoidCrossEntropyWithLogits{}, List{0, 1, 1}, List{0, 0, -1000}) == List{0.5, -0.5, -1});
}

TEST_CASE("a function that steps around a NaN leaks none into its gradient", "[grad]") {
  CHECK(slopes<0>(op::DivideNoNan{}, List{0, inf, 6}, List{0, 0, 2}) == List{0, 0, 0.5});
  CHECK(slopes<1>(op::DivideNoNan{}, List{0, inf, 6}, List{0, 0, 2}) == List{0, 0, -1.5});
  CHECK(slopes(op::ReciprocalNoNan{}, List{0, 2}) == List{0, -0.25});
  CHECK(slopes<0>(op::MultiplyNoNan{}, List{inf, std::nan(""), 3}, List{0, 0, 0}) == List{0, 0, 0});
  CHECK(slopes<1>(op::MultiplyNoNan{}, List{inf, std::nan(""), 3}, List{0, 0, 0}) == List{0, 0, 3});
  CHECK(slopes<0>(op::Xdivy{}, List{0, 6}, List{2, 2}) == List{0.5, 0.5});
  CHECK(slopes<1>(op::Xdivy{}, List{0, 0, 6}, List{0, 2, 2}) == List{0, 0, -1.5});
}

TEST_CASE("the smooth composites have the gradients that differences give", "[grad]") {
  const auto check_each = [](auto... function) { (check_against_differences(function), ...); };
  check_each(op::Gelu{}, op::GeluTanh{}, op::Silu{}, op::Softsign{}, op::Variance<>{}, op::Stddev<>{}, op::Norm<>{},
             op::Logsumexp<>{}, op::LogSoftmax<>{}, op::LayerNorm<>{}, op::RmsNorm<>{});
}
