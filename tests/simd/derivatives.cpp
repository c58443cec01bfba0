// Each op's derivative rule, run on plain numbers, against a central difference of its SIMD body.
// The rules that need a graph are left to transform/differentiate_catalogue.cpp and ops/singular_points.cpp.
#include <array>
#include <compare>
#include <cstddef>
#include <tuple>
#include <vector>

#include "support/apply.hpp"
#include "support/test.hpp"
#include "weft/graph/primitives/activation.hpp"
#include "weft/graph/primitives/hyperbolic.hpp"
#include "weft/graph/primitives/remainder.hpp"
#include "weft/graph/primitives/special.hpp"
#include "weft/graph/primitives/trigonometric.hpp"

namespace {

using namespace weft::detail::prim;
using weft::test::apply_to;

/// Stands in for a graph's handle, and computes at once.
struct Number {
  double value;

  Number(double x) : value(x) {}  // NOLINT(google-explicit-constructor): the rules mix handles and numbers
  friend Number operator+(Number a, Number b) { return a.value + b.value; }
  friend Number operator-(Number a, Number b) { return a.value - b.value; }
  friend Number operator*(Number a, Number b) { return a.value * b.value; }
  friend Number operator/(Number a, Number b) { return a.value / b.value; }
  friend Number operator-(Number a) { return -a.value; }
  friend auto operator<=>(Number a, Number b) = default;
  friend Number where(bool condition, Number a, Number b) { return condition ? a : b; }
  friend Number singular_where(bool /*mask*/, Number x) { return x; }
  friend Number across_kink(Number g, Number /*x*/, Number sign) { return g.value * sign.value; }
  friend Number constant_like(Number /*partner*/, double x) { return x; }
};

template <class Op>
Number call(Number x, auto... more) {
  return apply_to<Op>(x.value, Number(more).value...);
}

constexpr double cotangent = 2;

/// The derivative by each operand.
template <class Op>
std::vector<double> slopes(auto... x) {
  const auto derived = Op::derivative(Number(cotangent), call<Op>(x...), Number(x)...);
  if constexpr (sizeof...(x) == 1) {
    return {derived.value / cotangent};
  } else {
    std::vector<double> result;
    for (const Number slope : derived) result.push_back(slope.value / cotangent);
    return result;
  }
}

template <class... Op>
void check_at(auto... x) {
  const auto check = [](const char* name, std::vector<double> derived, double (*f)(decltype(x)...),
                        std::array<double, sizeof...(x)> point) {
    constexpr double step = 1e-6;
    for (std::size_t i = 0; i < point.size(); ++i) {
      auto above = point;
      auto below = point;
      above[i] += step;
      below[i] -= step;
      INFO(name << " by operand " << i << " at " << point[i]);
      CHECK(derived[i] ==
            Approx((std::apply(f, above) - std::apply(f, below)) / (2 * step)).epsilon(1e-7).margin(1e-9));
    }
  };
  (check(Op::name, slopes<Op>(x...), [](decltype(x)... at) { return apply_to<Op>(at...); }, {x...}), ...);
}

}  // namespace

TEST_CASE("derivatives match central differences", "[simd]") {
  for (const double x : {-0.7, 0.4}) {
    check_at<Negative, Square, Exp, Exp2, Expm1, Log1p, Cbrt, Sin, Cos, Tan, Arcsin, Arccos, Arctan, Sinh, Cosh, Tanh,
             Arcsinh, Arctanh, Relu, Sigmoid, Softplus, LogSigmoid, Elu, Selu, Erf, Erfc, Lgamma, Digamma, Trigamma>(x);
    check_at<Add, Subtract, Multiply, Divide, Maximum, Minimum, Arctan2, Copysign, Mod, Fmod>(x, 0.3);
    check_at<Copysign, Mod, Fmod>(1.7, x);
    check_at<Fma, Fms, Fnma>(x, 0.3, 1.9);
  }
  check_at<Sqrt, Rsqrt, Log, Log2, Log10, Arccosh>(1.7);
}

TEST_CASE("derivatives at kinks and edges follow the conventions", "[simd]") {
  using List = std::vector<double>;
  CHECK(slopes<Relu>(0.) == List{0});
  CHECK(slopes<Elu>(0.) == List{1});
  CHECK(slopes<Maximum>(1., 1.) == List{1, 0});
  CHECK(slopes<Minimum>(1., 1.) == List{1, 0});
  CHECK(slopes<Softplus>(1000.) == List{1});
  CHECK(slopes<Arcsinh>(1e200)[0] * 1e200 == Approx(1));
}
