// First and second derivatives under a choice and at singular points, against closed forms.
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "ops/harness.hpp"
#include "support/plan_interpreter.hpp"
#include "weft/plan/pipeline.hpp"

namespace singular_points {
namespace {

using namespace weft;
using List = std::vector<double>;
using Pair = Symbol<double, 2>;
using Real = Symbol<double>;

constexpr double inf = std::numeric_limits<double>::infinity();
/// Among expected values, it stands for anything that is not finite.
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// A function of a vector, which it also gets as its two elements.
struct Case {
  const char* name;
  List point, gradient, hessian;
  std::function<Real(Pair x, Real a, Real b)> function;
};

void check_values(const detail::PlainArray& array, const List& expected, double last_margin = 0) {
  REQUIRE(array.elements.size() == expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const auto value = detail::from_bits<double>(array.elements[i]);
    INFO("element " << i << " is " << value);
    if (std::isnan(expected[i]))
      CHECK_FALSE(std::isfinite(value));
    else
      CHECK(value == Approx(expected[i]).epsilon(1e-12).margin(i + 1 == expected.size() ? last_margin : 0));
  }
}

void check_all(const std::vector<Case>& cases) {
  const detail::OpTable ops = test::numpy::op_table().with<detail::prim::Cumsum, detail::prim::SegmentExtremum>();
  for (const Case& each : cases) {
    INFO(each.name);
    const auto slope = grad([&](Pair x) { return each.function(x, slice(x, at<0>()), slice(x, at<1>())); });
    detail::Builder builder;
    const Pair x(builder.parameter(detail::DType::f64, {2}));
    builder.output(slope(x).detail_value);
    builder.output(jacrev(slope)(x).detail_value);
    builder.output(jacfwd(slope)(x).detail_value);
    detail::verify(builder.graph);
    const test::numpy::Arrays point{detail::PlainArray::from_memory(detail::DType::f64, {2}, each.point.data())};
    const detail::Plan plan = detail::make_plan(detail::simplify(builder.graph), {});
    for (const auto& results :
         {detail::evaluate_reference(builder.graph, ops, point), detail::PlanInterpreter(plan, ops, point, {}).run()}) {
      check_values(results[0], each.gradient);
      // Where b was chosen, its second derivative is 0 only because rounded terms cancel.
      check_values(results[1], each.hessian, each.gradient[1] == 1 ? 1e-15 : 0);
      // Going forward, a slope that is NaN spoils all of its own derivatives.
      for (std::size_t i = 0; i < each.hessian.size(); ++i) {
        const auto value = detail::from_bits<double>(results[2].elements[i]);
        INFO("in forward mode, element " << i << " is " << value);
        if (std::isfinite(value))
          CHECK(value == Approx(each.hessian[i]).epsilon(1e-12).margin(1e-15));
        else
          CHECK((std::isnan(each.hessian[i]) || std::isnan(each.gradient[i / 2])));
      }
    }
  }
}

struct Halved {
  static constexpr const char* name = "test.halved";
  template <class T>
  static constexpr bool accepts = std::is_same_v<T, double>;
  static auto apply(auto g, auto y) { return g / (y + y); }
  static constexpr auto derivative(auto g, auto h, auto /*g*/, auto y) { return std::array{g / (y + y), -g * h / y}; }
};
/// A square root, whose derivative is an op that weft knows nothing of.
struct Root {
  static constexpr const char* name = "test.root";
  template <class T>
  static constexpr bool accepts = std::is_same_v<T, double>;
  static auto apply(auto x) { return xsimd::sqrt(x); }
  static constexpr auto derivative(auto g, auto y, auto /*x*/) { return weft::elementwise<Halved>(g, y); }
};

/// Square roots, with the Jacobian written out as a matrix.
constexpr auto roots_by_matrix =
    custom_gradient([](Pair x) { return sqrt(x); },
                    [](Pair g, Pair y, Pair /*x*/) { return matmul(g, where(eye<bool, 2>(), 0.5 / y, 0)); });
constexpr auto clipped = custom_gradient([](Pair x) { return x; }, [](Pair g, Pair, Pair) { return clip(g, -3, 3); });
constexpr auto first_of_two =
    custom_gradient([](Real a, Real /*b*/) { return a; }, [](Real g, Real, Real, Real) { return std::tuple{0, g}; });
constexpr auto both_roots = custom_gradient([](Real a, Real b) { return std::pair{sqrt(a), sqrt(b)}; },
                                            [](auto g, auto y, Real /*a*/, Real /*b*/) {
                                              return std::tuple{g.first / (2 * y.first), g.second / (2 * y.second)};
                                            });

/// Large enough to go to the matrix kernels: 20 by 20, with one element of `x` in each row.
auto rows_of(Pair x) { return expand_dims<1>(tile<10>(x)) * ones<double, 20, 20>(); }

}  // namespace

#define F(...) \
  []([[maybe_unused]] Pair x, [[maybe_unused]] Real a, [[maybe_unused]] Real b) -> Real { return __VA_ARGS__; }

TEST_CASE("what was not chosen adds exactly 0", "[grad]") {
  test::numpy::add_ops<Root, Halved>();
  // Unless it says otherwise, each function is sqrt(b) and a constant near the point.
  const List point{0, 4};
  const List slope{0, 0.25};
  const List bend{0, 0, 0, -1.0 / 32};
  check_all({
      {"where", point, slope, bend, F(sum(where(x > 0, sqrt(x), 0)))},
      {"where, of NaN", {-1, 4}, slope, bend, F(sum(where(x < 0, 7, exp(log(x) / 2))))},
      {"where, nested", point, slope, bend, F(sum(where(x < 9, where(x > 0, sqrt(x), 1), log(-x))))},
      {"a mask as numbers", point, slope, bend, F(sum(cast<double>(x > 0) * sqrt(x)))},
      {"maximum", point, slope, bend, F(sum(maximum(sqrt(x), 1)))},
      {"minimum", point, slope, bend, F(-sum(minimum(-1, -sqrt(x))))},
      {"clip", point, slope, bend, F(sum(clip(sqrt(x), 1, 3)))},
      {"relu", point, slope, bend, F(sum(relu(sqrt(x) - 1)))},
      {"max", point, slope, bend, F(max(sqrt(x)))},
      {"segment_max", point, slope, bend, F(sum(segment_max<1>(sqrt(x), zeros<Index, 2>())))},
      {"max_pool", point, slope, bend, F(sum(max_pool1d(reshape<1, 2, 1>(sqrt(x)))))},
      {"an element", point, slope, bend, F(slice(sqrt(x), at<1>()))},
      {"a strided slice", point, slope, bend, F(mean(slice(tile<9>(sqrt(x)), from<1, 2>())))},
      {"gather", point, slope, bend, F(mean(gather(sqrt(x), ones<Index, 3>())))},
      {"update_slice", point, slope, bend, F(sum(update_slice(sqrt(x), 5, at<0>())))},
      {"cumsum", point, slope, bend, F(slice(cumsum(flip(sqrt(x))), at<0>()))},
      {"a reduction beneath", point, slope, bend,
       F(sum(where(x > 0, sqrt(mean<1>(tile<1, 9>(expand_dims<1>(x)))), 0)))},
      {"a small product beneath", point, slope, bend,
       F(slice(matmul(expand_dims<1>(sqrt(x)), ones<double, 1>()), at<1>()))},
      {"rows of NaN in a product",
       {-1, 4},
       {0, 1},
       {0, 0, 0, 0},
       [](Pair x, Real, Real b) -> Real {
         const auto product = matmul(rows_of(sqrt(x)), full<double, 20, 20>(sqrt(b)));
         return sum(where(rows_of(x) > 0, product, 0)) / 4000;
       }},
      {"columns of NaN in a product",
       {-1, 4},
       {0, 1},
       {0, 0, 0, 0},
       [](Pair x, Real, Real b) -> Real {
         const auto product = matmul(full<double, 20, 20>(sqrt(b)), transpose(rows_of(sqrt(x))));
         return sum(where(transpose(rows_of(x)) > 0, product, 0)) / 4000;
       }},
      {"relu of an infinite product",
       {0, 1},
       {0, 1},
       {0, 0, 0, 3},
       F(sum(relu(matmul(rows_of(log(x)), full<double, 20, 20>(b * b)) + 1)) / 4000)},
      {"cond", point, slope, bend,
       [](Pair x, Real a, Real) -> Real {
         const Pair roots = sqrt(x);
         const Real first = sqrt(a);
         return cond(a > 0, [&] { return first + sum(roots); }, [&] { return slice(roots, at<1>()); });
       }},
      {"where around a loop", point, slope, bend,
       F(sum(where(x > 0, for_range(2, x, [](auto, Pair s) { return pow(s, std::sqrt(0.5)); }), 0)))},
      {"where within a loop", point, slope, bend,
       [](Pair x, Real, Real) -> Real {
         const Pair roots = sqrt(x);
         return for_range(2, 0.0, [&](auto, Real s) { return s + sum(where(x > 0, roots, 0)) / 2; });
       }},
      {"rows that a loop does not read", point, slope, bend,
       [](Pair x, Real, Real) -> Real {
         const Pair roots = sqrt(x);
         return for_range(1, 0.0, [&](auto i, Real s) { return s + slice(roots, at(i + 1)); });
       }},
      {"map_fn", point, slope, bend, F(slice(map_fn([](Real r) { return sqrt(r); }, x), at<1>()))},
      {"a user's op", point, slope, bend, F(slice(elementwise<Root>(x), at<1>()))},
      {"a custom gradient's product", point, slope, bend, F(slice(roots_by_matrix(x), at<1>()))},
      {"a custom gradient that clips", point, slope, bend, F(slice(clipped(sqrt(x)), at<1>()))},
      {"a custom gradient's unused result", point, slope, bend, F(both_roots(a, b).second)},
      {"a custom gradient's unused argument", point, slope, bend, F(first_of_two(sqrt(a), sqrt(b)))},
      {"a Jacobian's basis", point, {nan, 0.25}, {nan, 0, 0, -1.0 / 32}, F(sum(sqrt(x)))},
  });
}

TEST_CASE("a cotangent that happens to be 0 does not hide an infinite slope", "[grad]") {
  // Near the point, each function is a plus something, so 0 would be wrong.
  const List point{0, 4};
  const List hessian{nan, 0, 0, 0};
  check_all({
      {"plainly", point, {nan, 0}, hessian, F(square(sqrt(a)))},
      {"under where", point, {nan, 0}, hessian, F(sum(where(x < 1, square(sqrt(x)), 0)))},
      {"under abs", point, {nan, 0}, hessian, F(square(abs(sqrt(a))))},
      {"under norm", point, {nan, 0}, hessian, F(square(norm(sqrt(slice(x, upto<1>())))))},
      {"in a product",
       point,
       {nan, 0},
       hessian,
       F(square(slice(matmul(rows_of(sqrt(x)), eye<double, 20>()), at<0>(), at<0>())))},
      {"in a custom gradient's product",
       point,
       {nan, nan},
       {nan, nan, 0, 0},
       F(square(slice(roots_by_matrix(x), at<0>())))},
      {"in logsumexp", {0, 1}, {nan, 1}, {nan, nan, nan, 0}, F(exp(logsumexp(log(x))))},
      {"in logaddexp", {0, 0}, {nan, nan}, {nan, nan, nan, nan}, F(exp(logaddexp(log(a), log(b))))},
  });
}

TEST_CASE("at a singular point a derivative is right, a convention, or not finite", "[grad]") {
  const List origin{0, 0};
  const List flat(4);
  const List undefined(4, nan);
  check_all({
      {"abs", origin, {0, 0}, {nan, 0, 0, 0}, F(abs(a))},
      {"abs of a square", origin, {0, 0}, {nan, 0, 0, 0}, F(abs(square(a)))},
      {"abs, squared", origin, {0, 0}, {nan, 0, 0, 0}, F(square(abs(a)))},
      {"copysign, squared", {0, 1}, {0, 0}, {nan, 0, 0, 0}, F(square(copysign(a, b)))},
      {"norm", origin, {0, 0}, undefined, F(norm(x))},
      {"norm, squared", origin, {0, 0}, undefined, F(square(norm(x)))},
      {"hypot, squared", origin, {0, 0}, undefined, F(square(hypot(a, b)))},
      {"stddev", {3, 3}, {0, 0}, undefined, F(stddev(x))},
      {"stddev, squared", {3, 3}, {0, 0}, undefined, F(square(stddev(x)))},
      {"variance", {3, 3}, {0, 0}, {0.5, -0.5, -0.5, 0.5}, F(variance(x))},
      {"prod", origin, {0, 0}, {0, 1, 1, 0}, F(prod(x))},
      {"pow at (0, 0)", origin, {0, 0}, {0, nan, nan, 0}, F(pow(a, b))},
      {"pow at (0, 1)", {0, 1}, {1, 0}, {0, nan, nan, 0}, F(pow(a, b))},
      {"pow at (0, 2)", {0, 2}, {0, 0}, {2, 0, 0, 0}, F(pow(a, b))},
      {"xlogy", origin, {nan, 0}, {0, nan, nan, 0}, F(xlogy(a, b))},
      {"xlog1py", {0, -1}, {nan, 0}, {0, nan, nan, 0}, F(xlog1py(a, b))},
      {"xdivy", origin, {nan, 0}, flat, F(xdivy(a, b))},
      {"divide_no_nan", {1, 0}, {0, 0}, flat, F(divide_no_nan(a, b))},
      {"arctan2", origin, {nan, nan}, undefined, F(arctan2(a, b))},
      {"logaddexp at a tie", {2, 2}, {0.5, 0.5}, {0.25, -0.25, -0.25, 0.25}, F(logaddexp(a, b))},
      {"logaddexp of log(0)", {-inf, -inf}, {0.5, 0.5}, {0.25, -0.25, -0.25, 0.25}, F(logaddexp(a, b))},
      {"logsumexp with log(0)", {-inf, 1}, {0, 1}, flat, F(logsumexp(x))},
      {"logsumexp of log(0)", {-inf, -inf}, {nan, nan}, undefined, F(logsumexp(x))},
      {"logsumexp with a row of log(0)",
       {-inf, 1},
       {0, 1},
       flat,
       F(logsumexp(logsumexp<1>(tile<1, 3>(expand_dims<1>(x)))))},
      {"softmax with log(0)", {-inf, 1}, {0, 0}, flat, F(slice(softmax(x), at<1>()))},
      {"log_softmax with log(0)", {-inf, 1}, {0, 0}, flat, F(slice(log_softmax(x), at<1>()))},
      {"cross-entropy at 0", {1, 0}, {0, -0.5}, {0, -1, -1, 0.25}, F(sigmoid_cross_entropy_with_logits(a, b))},
      {"elu", origin, {1, 0}, flat, F(elu(a))},
      {"relu of NaN", {-1, 0}, {nan, 0}, {nan, 0, 0, 0}, F(relu(sqrt(a)))},
      {"maximum of NaN", {-1, 0}, {nan, 0}, {nan, 0, 0, 0}, F(maximum(sqrt(a), 1))},
      {"max of NaN", {-1, 4}, {nan, 0}, {nan, 0, 0, 0}, F(max(sqrt(x)))},
  });
}

#undef F

}  // namespace singular_points
