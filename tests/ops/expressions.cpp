// Lifetimes, broadcasting and run-time errors of eager expressions.
#include <cmath>
#include <cstdint>
#include <tuple>

#include "support/allocations.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"

using namespace weft;
using test::Elements;
using test::elements;

namespace {

auto halved(const Tensor<float, dyn>& x) {
  const float c = 0.5F;
  return x * c;
}

template <class Vector>
auto log_sum_exp(Vector x) {
  const Tensor<float> m = max(x);
  return m + log(sum(exp(x - m)));
}

auto tail_of_local() {
  Tensor<int, 3> local{1, 2, 3};
  return slice(local, from<1>());
}

}  // namespace

TEST_CASE("an expression outlives its operands") {
  const auto lazy = halved({1, 2, 3, 4});
  CHECK(elements(lazy) == Elements{0.5, 1, 1.5, 2});
  CHECK(eval(log_sum_exp(Tensor<float, dyn>{0, 0})).item() == Approx(std::log(2.0)));
  CHECK(eval(log_sum_exp(Tensor<float, 2>{0, 0})).item() == Approx(std::log(2.0)));
  CHECK(elements(tail_of_local()) == Elements{2, 3});
}

TEST_CASE("an expression keeps a buffer that its tensor has given up, and never copies one") {
  Tensor<float, dyn> x{1, 2};
  CHECK(test::allocations_in([&] { static_cast<void>(x * x + x); }).count == 0);
  const auto lazy = x * 0.5F;
  x = Tensor<float, dyn>{7, 8, 9};
  CHECK(elements(lazy) == Elements{0.5, 1});
}

TEST_CASE("a static extent of 1 broadcasts, even to 0") {
  const auto sum = eval(Tensor<float, 1, 1>() + Tensor<float, 0, 1>());
  STATIC_REQUIRE(std::is_same_v<decltype(sum), const Tensor<float, 0, 1>>);
  CHECK(sum.size() == 0);
  CHECK_ERROR(eval(Tensor<float, 2, 1>() + Tensor<float, dyn, 1>()), "add", "(2, 1)", "(0, 1)");
}

TEST_CASE("dyn extents must agree, and a mismatch leaves the destination as it was") {
  const Tensor<int, dyn> one{5};
  const Tensor<int, dyn> three{1, 2, 3};
  Tensor<int, dyn> out{8, 9};
  CHECK_ERROR(out = one + three, "add", "(1)", "(3)", "expand_dims", "broadcast_to");
  CHECK(elements(out) == Elements{8, 9});

  const auto stretched = [](const Tensor<int, dyn>& x, Index n) { return elements(broadcast_to<dyn>(x, n)); };
  CHECK(stretched(one, 3) == Elements{5, 5, 5});
  CHECK(stretched(three, 3) == Elements{1, 2, 3});
  CHECK_ERROR(stretched(three, 2), "broadcast_to", "(3)", "(2)");
  CHECK_ERROR(stretched(one, -1), "broadcast_to", "negative");
  CHECK_ERROR(stretched(one, Index{1} << 62), "too large");
}

TEST_CASE("reshape checks the number of elements, without overflow") {
  const Tensor<int, dyn> x{0, 1, 2, 3};
  const auto as = [&](Index rows, Index columns) { return eval(reshape<dyn, dyn>(x, rows, columns)); };
  CHECK(as(2, 2)(1, 0) == 2);
  CHECK_ERROR(as(3, 2), "reshape", "(4)", "(3, 2)");
  CHECK_ERROR(as(-2, -2), "reshape", "negative");
  CHECK_ERROR(as((Index{1} << 62) + 1, 4), "too large");  // The product wraps round to 4.
}

TEST_CASE("a number takes the tensor's type, if that can hold it") {
  const Tensor<std::uint8_t, 2> bytes{1, 250};
  const auto plus = [&](int number) { return elements(bytes + number); };
  CHECK(plus(10) == Elements{11, 4});
  CHECK_ERROR(plus(256), "uint8", "256");
  CHECK_ERROR(plus(-1), "uint8", "-1");
}

TEST_CASE("eval takes several expressions, and an expression prints its value") {
  const Tensor<double, 2> x{1, 4};
  const auto [root, total] = eval(std::tuple{sqrt(x), sum(x)});
  CHECK(elements(root) == Elements{1, 2});
  CHECK(total.item() == 5);
  CHECK(sum(x).item() == 5);
  CHECK(static_cast<bool>(all(x > 0)));
  CHECK(test::printed(detail::keep(Tensor<int, dyn>{1, 2}) + 1) == "[2 3]");
  CHECK(test::printed(detail::keep(Tensor<int, dyn>{1, 2})) == "[1 2]");
  CHECK(elements(compile([](auto v) { return v * v.extent(-1) + v.size(); })(x)) == Elements{4, 10});
  CHECK(test::printed(x > 2) == "[False  True]");
}
