// The leaves against NumPy, and as parts of eager and compiled expressions.
#include <array>
#include <cstdint>
#include <tuple>

#include "ops/harness.hpp"

namespace {

using namespace weft;
using namespace weft::test;

constexpr Tensor<float, 2, 2> as_tensor{{1, 2}, {3, 4}};
constexpr std::array<std::array<float, 1>, 2> as_array{{{10}, {20}}};
constexpr float as_c_array[1][2]{{100, 200}};

}  // namespace

TEST_CASE("the leaves agree with NumPy", "[numpy]") {
  numpy::typed_row<All, In<dyn, 2>, In<2>>("fill", []<class X>(X x, auto value) {
    using T = typename X::value_type;
    const auto n = extent<0>(x);
    return std::tuple{zeros_like(x),  ones_like(x),       full_like(x, value),       ones_like<std::int16_t>(x),
                      zeros<T, 2>(),  ones<T, dyn, 3>(n), full<T, dyn, 2>(value, n), eye<T, 2>(),
                      eye<T, dyn>(n), eye<T, dyn, 4>(n)};
  });

  const auto stepped = [](auto start, auto stop, auto step) { return arange(start, stop, step); };
  numpy::row<Types<Index, double>, In<>, In<>, In<>>("arange", stepped);
  numpy::engine_row<Types<Index>, Index, Index, Index>("arange", stepped);
  numpy::engine_row<Types<double>, double, double, double>("arange", stepped);
  numpy::row<Types<Index>, Index, Index>("arange_constant_step", [](auto start, auto stop) {
    return std::tuple{arange(stop), arange(start, stop), arange(start, stop, 4), arange(start, stop, -3)};
  });
  numpy::typed_row<Floats, In<>, In<>, int>("linspace", []<class X>(X start, X stop, auto count) {
    using T = typename X::value_type;
    return std::tuple{linspace<T>(start, stop, count), linspace<T, 4>(stop, start)};
  });
  numpy::row<Integers, In<dyn, 4>, int>("one_hot", [](auto indices, auto depth) {
    return std::tuple{one_hot<3>(indices), one_hot<bool, dyn>(indices, depth)};
  });
}

TEST_CASE("leaves join eager and compiled graphs alike", "[numpy]") {
  constexpr auto formula = [](auto x) {
    const auto tables = constant<as_tensor>() + constant<as_array>() + constant<as_c_array>();
    return tables + x * eye<float, 2>() / sqrt(scalar(64.0F)) + arange<float, 2>() + full<float, 2>(0.5);
  };
  const Tensor<float, 2> x{8000, 16000};
  const Tensor<float, 2, 2> expected{{1111.5, 213.5}, {123.5, 2225.5}};
  CHECK(identical(eval(formula(x)), expected));
  CHECK(identical(compile(formula)(x), expected));
}

TEST_CASE("a leaf checks its numbers", "[numpy]") {
  CHECK_ERROR((eval(zeros<float, dyn>(-2))), "zeros", "(-2)", "negative");
  CHECK_ERROR((eval(linspace<float>(0, 1, sum(Tensor<int, dyn>{1, -3})))), "linspace", "(-2)", "negative");
  CHECK_ERROR((eval(full<std::uint8_t, 2>(256))), "uint8", "256");
}
