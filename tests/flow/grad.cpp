// `grad` and `value_and_grad`, against closed forms.
#include <cmath>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/tensors.hpp"
#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

using weft::dyn;
using weft::grad;
using weft::Tensor;
using weft::test::elements;
using List = std::vector<double>;

template <class Scale, class Shift, class Steps, class Frozen>
struct Affine {
  Scale scale;
  Shift shift;
  Steps steps;
  Frozen frozen;
  WEFT_EXTENSION_TYPE(Affine, "test.Affine", scale, shift, steps, frozen);
};

}  // namespace

TEST_CASE("a tie shares the gradient of max", "[grad]") {
  CHECK(elements(grad([](auto x) { return max(x); })(Tensor<double, dyn>{0.6, 0.6, 0.3})) == List{0.5, 0.5, 0});
}

TEST_CASE("the gradient of a broadcast has the operand's shape", "[grad]") {
  const auto slope = grad([](auto z, auto x) { return sum(z + x); })(Tensor<float>(1), Tensor<float, 3>{2, 2, 2});
  static_assert(std::is_same_v<decltype(slope), const Tensor<float>>);
  CHECK(slope.item() == 3);
}

TEST_CASE("an overflow in the unchosen side of where leaves the gradient alone", "[grad]") {
  CHECK(grad([](auto x) { return where(x > 0, 0, exp(x)); })(Tensor<float>(1e10F)).item() == 0);
}

TEST_CASE("a hidden row of NaN leaves the gradient of a large product alone", "[grad]") {
  auto x = Tensor<float, dyn, dyn>::full(2, 40, 30);
  x(7, 3) = NAN;
  const auto slope = grad([](auto w, auto rows) {
    return sum(where(weft::all<1>(isfinite(rows), weft::keepdims), matmul(rows, w), 0));
  })(Tensor<float, dyn, dyn>::full(1, 30, 20), x);
  CHECK(elements(slope) == List(600, 78));
}

TEST_CASE("16-bit floats meet numbers, and add up gradients, in float", "[grad]") {
  const auto [scaled, less, average, slopes] = weft::compile([](auto h, auto w, auto x) {
    const auto loss = [&](auto t) { return sum(weft::map_fn([&](auto r) { return r * t; }, x)); };
    const auto looped = [&](auto t) { return sum(weft::for_range(1000, t * 0, [&](auto, auto s) { return s + t; })); };
    const auto first = slice(h, weft::at<0>());
    return std::tuple{weft::stack(first * 65536, 100000 * first, first / 1e-5), first < 0.50001,
                      sum(h) / weft::extent<0>(h),
                      weft::concat(grad(loss)(w), grad(looped)(w), weft::stack(looped(w + 1)))};
  })(Tensor<weft::half, dyn>::full(0.5F, 70000), Tensor<weft::bfloat16, 1>(),
     Tensor<weft::bfloat16, dyn>::full(1.0F, 1000));
  CHECK(elements(scaled) == List{32768, 49984, 49984});
  CHECK(less.item());
  CHECK(elements(average) == List{0.5});
  CHECK(elements(slopes) == List{1000, 1000, 1000});
}

TEST_CASE("value_and_grad takes trees, several arguments and more results", "[grad]") {
  constexpr auto loss = [](auto model, auto label, auto x) {
    const auto error = x * model.scale + model.shift.first - label;
    return std::pair{sum(square(error)) * cast<double>(model.steps), error};
  };
  const Affine model{Tensor<double, dyn>{1, 2}, std::pair{Tensor<double>(3), Tensor<float, 2>{7, 7}},
                     Tensor<std::int32_t>(2), Tensor<bool>(true)};
  const Tensor<double, dyn> x{4, 5};
  const auto f = weft::compile(weft::value_and_grad<2, 0>(loss));
  const auto [results, slopes] = f(model, 6, x);
  const auto& [by_x, by_model] = slopes;
  CHECK(results.first.item() == 100);
  CHECK(elements(results.second) == List{1, 7});
  CHECK(elements(by_x) == List{4, 56});
  CHECK(elements(by_model.scale) == List{16, 140});
  CHECK(by_model.shift.first.item() == 32);
  CHECK(elements(by_model.shift.second) == List{0, 0});
  CHECK(by_model.steps.item() == 0);
  CHECK_FALSE(by_model.frozen.item());
  CHECK_ERROR(f(model, 6, Tensor<double, dyn>{1, 2, 3}), "multiply: shapes (3) and (2)");
}

TEST_CASE("gradients nest, and what a function captures is a constant to it", "[grad]") {
  const auto [third, captured, mixed] = weft::compile([](auto at) {
    const auto inner = [](auto x) { return x * grad([&](auto y) { return x * y * y; })(x); };  // 2 x^3
    return std::tuple{grad(grad(grad(weft::op::Sin{})))(at), grad([&](auto x) { return x * at; })(at), grad(inner)(at)};
  })(0.5);
  CHECK(third.item() == Approx(-std::cos(0.5)));
  CHECK(captured.item() == 0.5);
  CHECK(mixed.item() == 1.5);
}

TEST_CASE("the backward pass fuses with the forward pass", "[grad]") {
  constexpr auto f = weft::compile(weft::value_and_grad([](auto x) { return sum(tanh(x * 2) * x); }));
  static_assert(decltype(f.get_concrete_function(weft::Spec<float, dyn>{}))::kernel_count == 1);

  const auto cross_entropy = [](auto x, auto label) { return -sum(label * log(softmax(x))); };
  const auto slope = grad(cross_entropy)(Tensor<double, dyn, dyn>{{0, std::log(3.0)}, {5, 5}},
                                         Tensor<double, dyn, dyn>{{1, 0}, {0, 1}});
  CHECK(slope(0, 0) == Approx(-0.75));
  CHECK(slope(0, 1) == Approx(0.75));
  CHECK(slope(1, 1) == Approx(-0.5));
}

TEST_CASE("a gradient through slices checks their bounds", "[grad]") {
  constexpr auto f = weft::compile(grad([](auto x, auto i) {
    return sum(slice(x, weft::from<1>()) * slice(x, weft::upto<-1>())) + slice(x, weft::at(i));
  }));
  const Tensor<double, dyn> x{1, 2, 4};
  CHECK(elements(f(x, -1)) == List{2, 5, 3});
  CHECK_ERROR(f(x, 3), "slice");
}

TEST_CASE("jacobian puts the result's axes and structure first", "[grad]") {
  const auto outer = [](auto x, auto y) { return std::pair{weft::expand_dims<1>(x * x) * y, sum(y)}; };
  const auto [of_outer, of_sum] = weft::jacobian<0, 1>(outer)(Tensor<double, dyn>{2, 3}, Tensor<double, 3>{1, 5, 7});
  static_assert(
      std::is_same_v<decltype(of_outer), const std::tuple<Tensor<double, dyn, 3, dyn>, Tensor<double, dyn, 3, 3>>>);
  CHECK(elements(std::get<0>(of_outer)) == List{4, 0, 20, 0, 28, 0, 0, 6, 0, 30, 0, 42});
  CHECK(elements(std::get<1>(of_outer)) == List{4, 0, 0, 0, 4, 0, 0, 0, 4, 9, 0, 0, 0, 9, 0, 0, 0, 9});
  CHECK(elements(std::get<0>(of_sum)) == List{0, 0});
  CHECK(elements(std::get<1>(of_sum)) == List{1, 1, 1});
}

TEST_CASE("a Hessian is the Jacobian of a gradient, or of a Jacobian", "[grad]") {
  const auto [first, second] = weft::compile([](auto at) {
    const auto f = [](auto x) { return square(slice(x, weft::at<0>())) * slice(x, weft::at<1>()); };
    return std::pair{weft::jacobian(grad(f))(at),
                     weft::jacobian(weft::jacobian([](auto x) { return x * sum(x); }))(at)};
  })(Tensor<float, 2>{3, 5});
  CHECK(elements(first) == List{10, 6, 6, 0});
  CHECK(elements(second) == List{2, 1, 1, 0, 0, 1, 1, 2});
}

TEST_CASE("stop_gradient makes a tree constant", "[grad]") {
  const auto f = [](auto x) { return x * weft::stop_gradient(std::pair{x, x * x}).second; };
  const auto [value, slope] = weft::value_and_grad(f)(3.0);
  CHECK(value.item() == 27);
  CHECK(slope.item() == 9);
  CHECK(weft::eval(weft::stop_gradient(Tensor<int>(4))).item() == 4);
}

TEST_CASE("a custom gradient replaces the derivative, at every order", "[grad]") {
  static constexpr auto soft = weft::custom_gradient([](auto x) { return log(1 + exp(x)); },
                                                     [](auto g, auto y, auto /*x*/) { return g * (1 - exp(-y)); });
  const auto [value, slope, curvature] =
      weft::compile([](auto x) { return std::tuple{soft(x), grad(soft)(x + 1000), grad(grad(soft))(x)}; })(0.0);
  CHECK(value.item() == Approx(std::log(2.0)));
  CHECK(slope.item() == 1);
  CHECK(curvature.item() == Approx(0.25));
}

TEST_CASE("a custom gradient takes and gives trees", "[grad]") {
  static constexpr auto rounded = weft::custom_gradient(
      [](auto xs, auto /*n*/) { return std::tuple{rint(xs.first), rint(xs.second), xs.first > 0}; },
      [](auto g, auto /*y*/, auto /*xs*/, auto n) {
        return std::tuple{std::pair{std::get<0>(g) * n + std::get<1>(g), 0.5}, 0};
      });
  constexpr auto f = weft::compile(grad([](auto xs) { return sum(square(std::get<0>(rounded(xs, 10)))); }));
  const Tensor<float, dyn> x{1.2F, 2.7F};
  const auto [by_first, by_second] = f(std::pair{x, x});
  CHECK(elements(by_first) == List{20, 60});
  CHECK(elements(by_second) == List{0.5, 0.5});
}
