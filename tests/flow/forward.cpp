// Forward mode, Jacobians and Hessians, against closed forms.
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "flow/types.hpp"
#include "support/test.hpp"

namespace forwards {
namespace {

using flow::numbers, flow::Numbers;
using weft::at, weft::dyn, weft::Tensor;
using Vector = Tensor<double, dyn>;

TEST_CASE("jvp and vjp take their vectors after the chosen arguments", "[forward]") {
  constexpr auto f = weft::compile([](auto a, auto b, auto v) {
    const auto g = [](auto x, auto y) { return std::pair{x * y, sum(square(x))}; };
    return std::tuple{weft::jvp(g)(a, v, b), weft::jvp<1>(g)(a, b, 1).second, weft::jvp<0, 1>(g)(a, v, b, v).second,
                      weft::vjp<0, 1>(g)(a, b, std::pair{v, 1}).second};
  });
  const auto [first, second, both, back] = f(Vector{1, 2}, Vector{3, 4}, Vector{10, 100});
  CHECK(numbers(first.first.first) == Numbers{3, 8});
  CHECK(numbers(first.second.first) == Numbers{30, 400});
  CHECK(first.second.second.item() == 420);
  CHECK(numbers(second.first) == Numbers{1, 2});
  CHECK(second.second.item() == 0);
  CHECK(numbers(both.first) == Numbers{40, 600});
  CHECK(numbers(std::get<0>(back)) == Numbers{32, 404});
  CHECK(numbers(std::get<1>(back)) == Numbers{10, 200});
  CHECK_ERROR((f(Vector{1, 2}, Vector{3, 4}, Vector{1, 2, 3})), "jvp", "(3)", "(2)");
}

TEST_CASE("forward mode goes through while_loop and a rule of one's own", "[forward]") {
  static constexpr auto doubled =
      weft::custom_gradient([](auto x) { return x; }, [](auto g, auto /*y*/, auto /*x*/) { return 2 * g; });
  static constexpr auto root = [](auto x) {
    return weft::while_loop([&](auto r) { return abs(r * r - x) > 1e-13; }, [&](auto r) { return (r + x / r) / 2; }, x);
  };
  constexpr auto f = weft::compile([](auto x) {
    return std::pair{weft::jacobian([](auto v) { return root(doubled(v)); })(x), weft::hessian(root)(x)};
  });
  const auto [slope, curvature] = f(Tensor<double>(4));
  CHECK(slope.item() == Approx(0.5));
  CHECK(curvature.item() == Approx(-1.0 / 32));
}

TEST_CASE("jacobian keeps to reverse mode for a rule that has no transpose", "[forward]") {
  static constexpr auto clipped =
      weft::custom_gradient([](auto x) { return x; }, [](auto g, auto /*y*/, auto /*x*/) { return minimum(g, 2); });
  CHECK(weft::jacobian([](auto x) { return 5 * clipped(x); })(Tensor<double>(1)).item() == 2);
}

TEST_CASE("an infinite slope stays in its own row and column", "[forward]") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  constexpr auto f = weft::compile([](auto x, auto all) {
    const auto g = [](auto v) {
      const auto a = slice(v, at<0>());
      const auto b = slice(v, at<1>());
      const auto c = slice(v, at<2>());
      return stack(sqrt(a) + b * c, sqrt(where(c > 0, a, b)), (a + b) * (b + c) * (a - c));
    };
    return std::tuple{weft::jacfwd(g)(x), weft::jacrev(g)(x), weft::jacobian([](auto v) { return sqrt(v); })(all)};
  });
  const auto [forward, backward, diagonal] = f(Tensor<double, 3>{0, 2, 3}, Vector{0, 4});
  CHECK(numbers(forward) == Numbers{infinity, 3, 2, infinity, 0, 0, -5, -21, -16});
  CHECK(numbers(backward) == numbers(forward));
  CHECK(numbers(diagonal) == Numbers{infinity, 0, 0, 0.25});
}

TEST_CASE("jacobian picks its direction from each call's shapes, and works in blocks", "[forward]") {
  constexpr auto f = weft::compile(weft::jacobian([](auto x, auto a) { return square(matmul(a, x)); }));
  for (const auto& [rows, columns] : {std::pair{300, 2}, {2, 300}, {0, 3}, {3, 0}}) {
    auto a = Tensor<double, dyn, dyn>::zeros(rows, columns);
    for (int i = 0; i < rows * columns; ++i) a.data()[i] = i % 7;
    Numbers expected;
    for (int i = 0; i < rows; ++i) {
      double y = 0;
      for (int j = 0; j < columns; ++j) y += a(i, j);
      for (int j = 0; j < columns; ++j) expected.push_back(2 * y * a(i, j));
    }
    CHECK(numbers(f(Vector::full(1, columns), a)) == expected);
  }
}

TEST_CASE("an argument that is a constant 0 is no mask to the derivatives within", "[forward]") {
  constexpr auto f = weft::compile([](auto x) {
    const auto slope = [&](auto v) { return weft::grad([&](auto q) { return v * square(q) * q; })(x); };
    return weft::grad(slope)(zeros_like(x));
  });
  CHECK(f(Tensor<double>(2)).item() == 12);
}

TEST_CASE("the Hessian of Rosenbrock's function", "[forward]") {
  const auto found = weft::hessian([](auto v) {
    const auto x = slice(v, at<0>());
    return square(1 - x) + 100 * square(slice(v, at<1>()) - x * x);
  })(Tensor<double, 2>{1, 1});
  CHECK(numbers(found) == Numbers{802, -400, -400, 200});
}

}  // namespace
}  // namespace forwards
