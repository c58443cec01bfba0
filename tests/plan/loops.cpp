// A loop costs what its iterations touch: it copies no array, and its scratch memory grows no faster than its data.
#include <string>
#include <tuple>

#include "support/tensors.hpp"
#include "support/test.hpp"

namespace {

using weft::at, weft::dyn, weft::Index, weft::Tensor;
using weft::test::elements, weft::test::small_numbers;

/// Whether a step within a loop copies a buffer, or takes turns between two.
bool copies_in_loop(const auto& function, const auto&... arguments) {
  const std::string plan = function.get_compiler_ir(arguments...)(weft::Stage::plan);
  return plan.find("  copy ") != std::string::npos || plan.find("  swap ") != std::string::npos;
}

TEST_CASE("two arrays whose elements are set from each other, or under a condition, change in place") {
  static constexpr auto walk = weft::compile([](auto x0, auto v0) {
    return weft::for_range(extent<0>(x0) - 1, std::tuple{x0, v0}, [](auto i, auto state) {
      const auto x = std::get<0>(state);
      const auto v = std::get<1>(state);
      const auto new_x = update_slice(x, slice(x, at(i)) + slice(v, at(i)), at(i + 1));
      const auto turn = [&] { return update_slice(v, -slice(x, at(i + 1)), at(i + 1)); };
      return std::tuple{new_x, weft::cond(slice(x, at(i)) > 0, turn, [&] { return v; })};
    });
  });
  const auto x = small_numbers<int>(1, 50);
  const auto v = small_numbers<int>(2, 50);
  auto wanted_x = x;
  auto wanted_v = v;
  for (Index i = 0; i < 49; ++i) {
    if (wanted_x(i) > 0) wanted_v(i + 1) = -wanted_x(i + 1);
    wanted_x(i + 1) = wanted_x(i) + wanted_v(i);
  }
  CHECK(elements(std::get<0>(walk(x, v))) == elements(wanted_x));
  CHECK(elements(std::get<1>(walk(x, v))) == elements(wanted_v));
  CHECK(!copies_in_loop(walk, x, v));
}

TEST_CASE("a large state that is renewed from its own row and column needs no second buffer") {
  static constexpr auto shortest = weft::compile([](auto lengths) {
    return weft::for_range(extent<0>(lengths), lengths, [](auto k, auto paths) {
      return minimum(paths, expand_dims<1>(slice(paths, weft::whole, at(k))) + slice(paths, at(k)));
    });
  });
  const Tensor<int, dyn, dyn> roads{{0, 4, 99}, {99, 0, 1}, {2, 99, 0}};
  CHECK(elements(shortest(roads)) == weft::test::Elements{0, 4, 5, 3, 0, 1, 2, 6, 0});
  CHECK(!copies_in_loop(shortest, roads));
}

TEST_CASE("the gradient of a loop keeps the elements that it reads, and not its state") {
  static constexpr auto slope = weft::compile(weft::grad([](auto start) {
    const auto x = weft::for_range(extent<0>(start) - 1, start, [](auto i, auto s) {
      return update_slice(s, square(slice(s, at(i))) + slice(s, at(i + 1)), at(i + 1));
    });
    return slice(x, at<-1>());
  }));
  // (a^2 + b)^2 + c
  const Tensor<double, dyn> x{2, 3, 5};
  CHECK(elements(slope(x)) == weft::test::Elements{56, 14, 1});
  CHECK(!copies_in_loop(slope, x));
  for (const Index n : {1000, 10'000}) CHECK(slope.workspace(Tensor<double, dyn>::zeros(n)).bytes() < 8 * n * 8);
}

TEST_CASE("the gradient of a loop keeps no more of a range than its greatest length") {
  static constexpr auto slope = weft::compile(weft::grad([](auto start) {
    return sum(weft::for_range(extent<0>(start), start, [](auto i, auto s) {
      return update_slice(s, square(slice(s, weft::range(i, i + 2))), weft::range(i, i + 2));
    }));
  }));
  // a^2 + b^4 + c^4
  CHECK(elements(slope(Tensor<double, dyn>{5, 2, 3})) == weft::test::Elements{10, 32, 108});
  CHECK(slope.workspace(Tensor<double, dyn>::zeros(10'000)).bytes() < 10 * 10'000 * 8);
}

TEST_CASE("the gradient of a loop over blocks of run-time length copies no whole array") {
  static constexpr auto slope = weft::compile(weft::grad([](auto x, auto length) {
    const auto blocks = weft::for_range(2, zeros_like(x), [&](auto i, auto y) {
      const auto block = weft::range(i * length, (i + 1) * length);
      return update_slice(y, square(slice(x, block)), block);
    });
    return sum(blocks * x);
  }));
  const Tensor<double, dyn> x{1, 2, 3, 4, 5};
  CHECK(elements(slope(x, 2)) == weft::test::Elements{3, 12, 27, 48, 0});
  CHECK(!copies_in_loop(slope, x, 2));
}

TEST_CASE("any number of arguments may be overwritten by their results") {
  weft::detail::Builder builder;
  for (int number = 0; number < 130; ++number) builder.output(-builder.parameter(weft::detail::DType::f32, {dyn}));
  weft::detail::Plan plan = make_plan(simplify(builder.graph), {});
  find_replaceable_arguments(plan);
  for (int number = 0; number < 130; ++number)
    CHECK((plan.replaceable[plan.outputs[number].first_word + number / 64] >> number % 64 & 1U) == 1);
}

TEST_CASE("an argument whose first row is repeated over the others is not overwritten, since threads would race") {
  weft::detail::Builder builder;
  const weft::detail::Value x = builder.parameter(weft::detail::DType::f32, {dyn, 3});
  builder.output(x - view(x, weft::detail::row_of_stack(weft::detail::Sizes::zero, 1), {x.shape()[1]}));
  weft::detail::Plan plan = make_plan(simplify(builder.graph), {});
  find_replaceable_arguments(plan);
  CHECK((plan.replaceable[0] & 1U) == 0);
}

}  // namespace
