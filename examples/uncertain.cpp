// A new type from scratch: a measured value with its uncertainty, which follows it through any formula.
#include <exception>
#include <iostream>
#include <numbers>
#include <tuple>
#include <weft/data.hpp>
#include <weft/weft.hpp>

/// Errors are taken to be small and independent, so variances add, each weighted by the square of a slope.
template <class Value, class Variance>
struct Uncertain {
  Value value;
  Variance variance;
  WEFT_EXTENSION_TYPE(Uncertain, "example.Uncertain", value, variance);
};

template <class Value, class Variance>
struct weft::Dispatch<Uncertain<Value, Variance>> {
  template <class Op>
  static constexpr auto unary(Op op, const auto& x) {
    const auto slope = grad([](auto v) { return sum(Op{}(v)); })(x.value);
    return rebuild(x, op(x.value), square(slope) * x.variance);
  }

  template <class Op>
  static constexpr auto binary(Op op, const auto& left, const auto& right) {
    const auto x = uncertain(left);
    const auto y = uncertain(right);
    const auto value = op(x.value, y.value);
    const auto zero = zeros_like(value);  // adding it broadcasts, which gives each element a slope of its own
    const auto [dx, dy] = grad<0, 1>([](auto a, auto b) { return sum(Op{}(a, b)); })(x.value + zero, y.value + zero);
    return Uncertain{value, multiply_no_nan(square(dx), x.variance) + multiply_no_nan(square(dy), y.variance)};
  }

  template <bool Keep, int... Axes>
  static constexpr auto call(op::Sum<Keep, Axes...> op, const auto& x) {
    return rebuild(x, op(x.value), op(x.variance));
  }

  static constexpr auto uncertain(const ExtensionType auto& x) { return x; }
  static constexpr auto uncertain(const auto& exact) { return Uncertain{exact, 0}; }
};

template <class Value, class Variance>
struct weft::BatchEncoder<Uncertain<Value, Variance>> : weft::FieldwiseBatching {};

namespace {

using Doubles = weft::Tensor<double, weft::dyn>;

void show(const char* name, const auto& x) {
  std::cout << name << ": " << x.value << " +- " << sqrt(x.variance) << '\n';
}

/// The acceleration of gravity, from the length and the period of a pendulum.
constexpr auto gravity = [](auto length, auto period) {
  return 4 * std::numbers::pi * std::numbers::pi * length / square(period);
};

void run() {
  const Uncertain length{Doubles{0.5, 1.0, 1.5, 2.0}, Doubles{1e-6, 1e-6, 4e-6, 4e-6}};
  const Uncertain period{Doubles{1.42, 2.01, 2.46, 2.84}, Doubles{1e-4, 1e-4, 1e-4, 1e-4}};

  show("frequency", 1 / period);

  // One fused kernel computes the values and the variances.
  constexpr auto compiled = weft::compile<gravity>();
  show("gravity", compiled(length, period));

  constexpr auto variance_of_mean = [](auto l, auto t) { return (sum(gravity(l, t)) / 4).variance; };
  const auto slopes = weft::grad<1>(variance_of_mean)(length, period);
  std::cout << "what each period's variance adds to that of the mean: " << slopes.variance << '\n';

  for (const auto& [l, t] : weft::data::from_tensor_slices(std::tuple{length, period}).batch(2))
    show("batch", compiled(l, t));
}

}  // namespace

int main() try { run(); } catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
