// Numerical faults that users have met in other tensor libraries, each run on the unrolled engine.
#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

using namespace weft;
using FloatVector = Tensor<float, dyn>;
using IntVector = Tensor<int, dyn>;

constexpr float inf = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// Past four registers of sixteen lanes, so that each way of splitting a loop into a body and a tail occurs.
constexpr Index longest = 67;

template <class X>
std::vector<typename X::value_type> list(const X& x) {
  return {x.begin(), x.end()};
}

/// Calls `check(x, position)` for each length, with `special` at each position among copies of `filler`.
template <class T>
void for_every_position(T filler, T special, const auto& check) {
  for (Index n = 1; n <= longest; ++n) {
    for (Index position = 0; position < n; ++position) {
      auto x = Tensor<T, dyn>::full(filler, n);
      x(position) = special;
      if (!check(x, position)) FAIL("length " << n << ", position " << position);
    }
  }
  SUCCEED();
}

}  // namespace

TEST_CASE("padding lanes stay out of log_softmax", "[pitfalls]") {
  for (Index n = 1; n <= longest; ++n) {
    const FloatVector y = log_softmax(FloatVector::zeros(n));
    CHECK(std::ranges::count(y, y(0)) == n);
    CHECK(y(0) == Approx(-std::log(n)).epsilon(1e-6));
  }
}

TEST_CASE("the minimum of two zeros has one sign everywhere", "[pitfalls]") {
  const auto sign = [](const FloatVector& x, Index position) { return std::signbit(eval(minimum(x, -x))(position)); };
  const bool first = sign(FloatVector{0.0F}, 0);
  for_every_position(1.0F, 0.0F, [&](const FloatVector& x, Index position) { return sign(x, position) == first; });
}

TEST_CASE("NaN is unequal to everything and wins every extremum", "[pitfalls]") {
  constexpr auto f = compile([](auto x) {
    return std::tuple{1 != x, x != x, max(x), min(x), argmax(x), argmin(x)};
  });  // NOLINT(misc-redundant-expression)
  for_every_position(1.0F, not_a_number, [&](const FloatVector& x, Index position) {
    const auto [from_one, from_itself, greatest, least, where_greatest, where_least] = f(x);
    return from_one(position) && std::ranges::count(from_one, true) == 1 && identical(from_one, from_itself) &&
           std::isnan(greatest.item()) && std::isnan(least.item()) && where_greatest.item() == position &&
           where_least.item() == position;
  });
  const auto results = f(FloatVector{3, not_a_number, 1, 5});
  CHECK(std::isnan(std::get<2>(results).item()));
  CHECK(std::get<4>(results).item() == 1);
  CHECK(std::get<5>(results).item() == 1);
}

TEST_CASE("minus infinity is a weight of zero", "[pitfalls]") {
  CHECK(eval(logsumexp(FloatVector{-inf, -inf})).item() == -inf);
  CHECK(list(eval(softmax(FloatVector{0, -inf}))) == std::vector{1.0F, 0.0F});
  for_every_position(-inf, 0.0F, [](const FloatVector& x, Index position) {
    return eval(logsumexp(FloatVector(x))).item() == 0 && eval(softmax(FloatVector(x)))(position) == 1;
  });
}

TEST_CASE("sums and variances keep their precision", "[pitfalls]") {
  CHECK(eval(sum(Tensor<float, dyn, dyn>::full(1.23456F, 250, 250))).item() == Approx(77160).epsilon(1e-6));
  const auto [spread, normed] = compile([](auto x) { return std::tuple{variance(x), layer_norm(x, 1e-5)}; })(
      FloatVector{10000, 10001, 10002, 10003});
  CHECK(spread.item() == 1.25F);
  for (Index i = 0; const double wanted : {-1.341635, -0.447212, 0.447212, 1.341635})
    CHECK(normed(i++) == Approx(wanted).epsilon(1e-6));
}

TEST_CASE("pow has C's special values in full vectors", "[pitfalls]") {
  for (const auto& [base, exponent, wanted] : {std::tuple{0.0F, -1.0F, inf},
                                               {0.0F, 0.0F, 1.0F},
                                               {-2.0F, 3.0F, -8.0F},
                                               {1.0F, not_a_number, 1.0F},
                                               {0.0F, -7.0F, inf},
                                               {-2.0F, 7.0F, -128.0F}})
    CHECK(std::ranges::count(eval(pow(FloatVector::full(base, longest), FloatVector::full(exponent, longest))),
                             wanted) == longest);
}

TEST_CASE("a small power has one value, whatever its neighbours and however its exponent arrives", "[pitfalls]") {
  constexpr auto with_constants =
      compile([](auto x) { return std::tuple{pow(x, -2), pow(x, -1), pow(x, 2), pow(x, 3), pow(x, 4)}; });
  FloatVector x = FloatVector::zeros(longest);
  for (Index i = 0; i < longest; ++i) x(i) = static_cast<float>(i) * 0.37F - 9;
  const auto check = [&](const FloatVector& wanted, float exponent) {
    CHECK(identical(eval(pow(FloatVector(x), FloatVector::full(exponent, longest))), wanted));
    for_every_position(0.3F, exponent, [&](const FloatVector& exponents, Index position) {
      return exponents.size() != longest ||
             eval(pow(FloatVector(x), FloatVector(exponents)))(position) == wanted(position);
    });
  };
  const auto [inverse_square, inverse, second, third, fourth] = with_constants(x);
  check(inverse_square, -2);
  check(inverse, -1);
  check(second, 2);
  check(third, 3);
  check(fourth, 4);
  CHECK(with_constants.get_compiler_ir(x)(Stage::plan).find("pow") == std::string::npos);
}

TEST_CASE("tanh and erf never exceed 1", "[pitfalls]") {
  constexpr auto f =
      compile([](auto x) { return std::tuple{max(tanh(linspace<float, 200'000>(8.80, 8.99))), erf(x)}; });
  const auto [top, error_function] = f(FloatVector::full(3.9004288F, longest));
  CHECK(top.item() <= 1);
  CHECK(std::ranges::max(error_function) <= 1);
}

TEST_CASE("integers neither overflow a sum nor trap", "[pitfalls]") {
  CHECK(eval(sum(Tensor<std::uint8_t, dyn>::full(1, 1000))).item() == 1000);
  constexpr auto f = compile([](auto a, auto b) { return std::tuple{floor_div(a, b), mod(a, b), a / b}; });
  const auto [quotient, remainder, truncated] = f(IntVector{-7, 7, -7, 7, 2, INT_MIN}, IntVector{2, 2, -2, -2, 0, -1});
  CHECK(list(quotient) == std::vector{-4, 3, 3, -4, 0, INT_MIN});
  CHECK(list(remainder) == std::vector{1, 1, -1, -1, 0, 0});
  CHECK(list(truncated) == std::vector{-3, 3, 3, -3, 0, INT_MIN});
  for_every_position(-1, 0, [&](const IntVector& divisors, Index position) {
    const IntVector result = std::get<2>(f(IntVector::full(INT_MIN, divisors.size()), divisors));
    return result(position) == 0 && std::ranges::count(result, INT_MIN) == divisors.size() - 1;
  });
}

TEST_CASE("an empty axis has a sum and a mean, but no maximum", "[pitfalls]") {
  const auto x = Tensor<float, dyn, 2>::zeros(0, 2);
  const auto [down, across, total] = eval(std::tuple{mean<0>(x), mean<1>(x), sum(x)});
  CHECK((std::isnan(down(0)) && std::isnan(down(1))));
  CHECK(across.extent(0) == 0);
  CHECK(total.item() == 0);
  CHECK_ERROR(eval(max(x)), "max", "(0, 2)", "empty");
}

TEST_CASE("the two zeros are different constants", "[pitfalls]") {
  const auto [above, below] =
      compile([](auto one) { return std::tuple{one / scalar(0.0F), one / scalar(-0.0F)}; })(FloatVector{1});
  CHECK(above(0) == inf);
  CHECK(below(0) == -inf);
  const auto [folded_above, folded_below] = compile([] { return std::tuple{1 / scalar(0.0F), 1 / scalar(-0.0F)}; })();
  CHECK(folded_above.item() == inf);
  CHECK(folded_below.item() == -inf);
}
