// cond, for_range and while_loop. The masked values and their results are TensorFlow's.
#include <tuple>
#include <type_traits>
#include <utility>

#include "flow/types.hpp"
#include "support/allocations.hpp"
#include "support/test.hpp"

namespace {

using flow::Floats, flow::Masked, flow::Numbers, flow::numbers;
using weft::dyn, weft::Tensor;

const Masked<Tensor<float, 3>, Tensor<bool, 3>> short_value{{1, 2, 3}, {true, false, true}};
const Masked<Tensor<float, 4>, Tensor<bool, 4>> long_value{{22, 33, 108, 55}, {true, true, true, false}};

TEST_CASE("cond gives dyn where its branches differ") {
  constexpr auto choose = [](auto p, auto a, auto b) { return weft::cond(p, [&] { return a; }, [&] { return b; }); };
  const auto check = [](const auto& f, auto yes, auto no) {
    STATIC_REQUIRE(std::is_same_v<decltype(f(yes, short_value, long_value)), Masked<Floats, Tensor<bool, dyn>>>);
    CHECK(weft::identical(f(yes, short_value, long_value), short_value));
    CHECK(weft::identical(f(no, short_value, long_value), long_value));
  };
  check(weft::compile(choose), true, false);
  check(choose, true, false);
  check(choose, Tensor<bool>(true), Tensor<bool>(false));
}

TEST_CASE("only the chosen branch raises its errors") {
  const auto f = weft::compile([](auto p, auto x, auto y) {
    const auto chosen = weft::cond(p, [&] { return sum(x + y); }, [] { return -1; });
    return std::tuple{chosen,
                      weft::cond(
                          false, [&] { return sum(x + y); }, [] { return 7; }),
                      weft::cond(true, [&] { return x; }, [&] { return x + y; })};
  });
  const auto [chosen, number, first] = f(false, Floats{1, 2}, Floats{1, 2, 3});
  CHECK(chosen.item() == -1);
  CHECK(number.item() == 7);
  CHECK(numbers(first) == Numbers{1, 2});
  CHECK(std::get<0>(f(true, Floats{1, 2}, Floats{3, 4})).item() == 10);
  CHECK_ERROR(f(true, Floats{1, 2}, Floats{1, 2, 3}), "(2)", "(3)");
}

TEST_CASE("while_loop runs eagerly over a struct, with an optional bound") {
  const auto add = [](int times, int bound) {
    return weft::while_loop([](auto s) { return s.first > 0; },
                            [](auto s) {
                              s.second.values += 3.0 / 7;
                              return std::pair{s.first - 1, s.second};
                            },
                            std::pair{times, long_value}, bound);
  };
  const auto [left, result] = add(10, 100);
  CHECK(left.item() == 0);
  CHECK(weft::identical(result.values, Tensor<float, 4>{26.285717F, 37.285698F, 112.285736F, 59.285698F}));
  CHECK(weft::identical(result.mask, long_value.mask));
  CHECK(weft::identical(add(0, 100).second, long_value));
  CHECK(add(10, 3).first.item() == 7);
}

TEST_CASE("loops and branches nest, and use outer symbols") {
  const auto f = weft::compile([](auto p, auto x, auto n) {
    const auto mask = weft::cond(p, [&] { return x < 0; }, [&] { return x > 0; });
    const auto times = weft::cond(p, [] { return 5; }, [] { return 7; });
    const auto shifted =
        weft::for_range(times, Masked{x, mask}, [](auto, auto m) { return Masked{m.values + 0.5, m.mask}; });
    const auto collatz = weft::while_loop(
        [](auto s) { return std::get<0>(s) != 1; },
        [](auto s) {
          const auto [k, steps, name] = s;
          return std::tuple{
              weft::cond(k % 2 == 0, [k = k] { return k / 2; }, [k = k] { return 3 * k + 1; }), steps + 1, name};
        },
        std::tuple{n, 0, weft::Static<"collatz">{}});
    // Neither loop has a symbol among its arguments.
    const auto triangle = weft::for_range(4, 0.0F, [&](auto i, auto total) {
      return total + weft::for_range(2, 0.0F, [&](auto, auto inner) { return inner + sum(x) * i; });
    });
    return std::tuple{shifted, std::get<1>(collatz), triangle};
  });
  const Floats x{1, -2, 3};
  const auto [shifted, steps, triangle] = f(true, x, 27);
  CHECK(numbers(shifted.values) == Numbers{3.5, 0.5, 5.5});
  CHECK(numbers(shifted.mask) == Numbers{0, 1, 0});
  CHECK(steps.item() == 111);
  CHECK(triangle.item() == 24);
  CHECK(numbers(std::get<0>(f(false, x, 1)).values) == Numbers{4.5, 1.5, 6.5});
}

TEST_CASE("a loop's state keeps its shape") {
  const auto f =
      weft::compile([](auto n, auto x, auto y) { return weft::for_range(n, x, [&](auto, auto) { return y; }); });
  CHECK(numbers(f(2, Floats{1, 2}, Floats{3, 4})) == Numbers{3, 4});
  CHECK(numbers(f(-1, Floats{1, 2}, Floats{3, 4})) == Numbers{1, 2});
  CHECK_ERROR(f(2, Floats{1, 2}, Floats{3, 4, 5}), "for_range: the body returns shape (3) for a state of shape (2)");
}

TEST_CASE("no iteration allocates, and a constant can be the initial state") {
  const auto f = weft::compile([](auto n, auto x) {
    const auto mirrored = weft::for_range(n, x, [](auto, auto s) { return slice(s, weft::every<-1>()) + 1; });
    return weft::for_range(10, weft::zeros<float, 3>(),
                           [&](auto, auto s) { return s + slice(mirrored, weft::upto<3>()); });
  });
  auto x = Floats::zeros(5000);
  x(4999) = 1;
  Tensor<float, 3> y;
  auto workspace = f.workspace(1, x);
  CHECK(weft::test::allocations_in([&] { f.with(workspace).into(y, 101, x); }).count == 0);
  CHECK(numbers(y) == Numbers{1020, 1010, 1010});
}

TEST_CASE("small state of any width and type trades places on each iteration") {
  using Wide = Tensor<double, 19>;
  const auto fibonacci = [](auto, auto s) {
    const auto& [a, b, odd] = s;
    return std::tuple{b, a + b, !odd};
  };
  const auto [a, b, odd] = weft::for_range(11, std::tuple{Wide::zeros(), Wide::full(1), Tensor<bool, 3>()}, fibonacci);
  CHECK(numbers(a) == Numbers(19, 89));
  CHECK(numbers(b) == Numbers(19, 144));
  CHECK(numbers(odd) == Numbers(3, 1));
}

TEST_CASE("a symbol cannot leave its loop, or its graph") {
  weft::detail::Builder builder;
  weft::detail::Builder other;
  const weft::Symbol<float> x(builder.parameter(weft::detail::DType::f32, {}));
  const weft::Symbol<float> foreign(other.parameter(weft::detail::DType::f32, {}));
  auto leaked = x;
  weft::for_range(3, x, [&](auto, auto s) { return leaked = s + 1; });
  CHECK_ERROR(leaked + 1, "is used outside it");
  CHECK_ERROR(x + foreign, "one graph");
  const int step = 2;
  CHECK_ERROR(weft::for_range(3, 0, [pointer = &step](auto, auto s) { return s + *pointer; }), "which graph to join");
}

}  // namespace
