// Variables: the order of effects, regions, memory, and gradients.
#include <tuple>
#include <type_traits>
#include <utility>

#include "flow/types.hpp"
#include "support/allocations.hpp"
#include "support/test.hpp"

namespace {

using flow::Floats, flow::Network, flow::Numbers, flow::numbers;
using weft::dyn, weft::Tensor, weft::Variable;

TEST_CASE("copies of a variable share its elements, and a read does not") {
  const Variable<float, dyn> v(Floats{1, 2});
  const Variable<float, dyn> copy = v;  // NOLINT(*-unnecessary-copy-*)
  const auto before = v.read();
  copy.assign_add(Floats{10, 20});
  v.assign_sub(1);
  v *= 2;
  CHECK(numbers(weft::eval(copy + 1)) == Numbers{21, 43});
  CHECK(numbers(before) == Numbers{1, 2});
  CHECK_ERROR(v.assign(Floats{1, 2, 3}), "assign: shape (3) does not broadcast to (2)");
}

TEST_CASE("effects keep program order, also through an inlined function") {
  static constexpr auto increment = weft::compile([](auto v) { return v.assign_add(1); });
  const auto f = weft::compile([](auto v) {
    const auto first = v.read();
    v.assign(5);
    increment(v);
    return std::pair{first, v * 1};
  });
  const Variable<float> v(1);
  const auto [first, second] = f(v);
  CHECK(first.item() == 1);
  CHECK(second.item() == 6);
  STATIC_REQUIRE(std::is_same_v<decltype(increment(v)), weft::Operation>);
  increment(v);
  CHECK(f(v).first.item() == 7);
}

TEST_CASE("branches and loops carry the variables that they assign to") {
  const auto f = weft::compile([](auto p, auto n, auto step, auto yes, auto no, auto total, auto tests) {
    weft::for_range(n, std::tuple{}, [&](auto i, auto) {
      total += step * i;
      weft::cond(p || i == 0, [&] { return yes.assign_add(1); }, [&] { no.assign_sub(1); });
    });
    const auto below_ten = [&](auto x) {
      tests.assign_add(1);
      return x < 10;
    };
    return weft::while_loop(below_ten, [&](auto x) { return x + sum(step); }, total.read() - total + 1, 100);
  });
  const Variable<float> step(3);
  const Variable<float> total;
  const Variable<int> yes;
  const Variable<int> no;
  const Variable<int> tests;
  const auto state = [&] { return Numbers{total.item(), 1.0 * yes.item(), 1.0 * no.item(), 1.0 * tests.item()}; };
  CHECK(f(false, 4, step, yes, no, total, tests).item() == 10);
  CHECK(state() == Numbers{18, 1, -3, 4});
  f(true, 2, step, yes, no, total, tests);
  CHECK(state() == Numbers{21, 3, -3, 8});
  f(true, 0, step, yes, no, total, tests);
  CHECK(state() == Numbers{21, 3, -3, 12});
}

TEST_CASE("a step of gradient descent updates a struct of variables in place") {
  const auto descend = weft::compile([](auto model, auto rate) {
    const auto slope = weft::grad([](auto m) { return sum(m.work * m.work) + 3 * m.bandwidth; })(model);
    model.work.assign_sub(rate * slope.work);
    model.bandwidth.assign_sub(rate * slope.bandwidth);
  });
  const Network model{Variable<float, dyn>(Floats::full(8, 5000)), Variable<float>(1)};
  const float* const memory = model.work.data();
  // An empty workspace has no room to stage a result in.
  weft::Workspace none;
  CHECK(weft::test::allocations_in([&] { descend.with(none)(model, 0.25); }).count == 0);
  CHECK(model.work.data() == memory);
  CHECK(numbers(model.work) == Numbers(5000, 4));
  CHECK(model.bandwidth.item() == 0.25);
}

TEST_CASE("variables may trade values and overlap arguments, but one that changes is passed once") {
  const auto trade = weft::compile([](auto a, auto b, auto x, auto unchanged, auto again) {
    const auto old = a.read();
    a.assign(b);
    b.assign(old + slice(x, weft::every<-1>()));
    return sum(unchanged * again);
  });
  const Variable<float, dyn> a(Floats{1, 2});
  const Variable<float, dyn> b(Floats{10, 20});
  const Variable<float, dyn> c(Floats{3, 4});
  CHECK(trade(a, b, weft::view(b), c, c).item() == 25);
  CHECK(numbers(a) == Numbers{10, 20});
  CHECK(numbers(b) == Numbers{21, 12});
  CHECK_ERROR(trade(a, a, weft::view(b), c, c), "passed more than once");
  CHECK_ERROR(trade(a, b, weft::view(b), c, a), "passed more than once");
  CHECK(numbers(a) == Numbers{10, 20});
}

TEST_CASE("compile_and_run wraps a lone tensor, keeps structures, and runs operations") {
  const Variable<float> v;
  const auto lone = weft::compile_and_run([](auto x) { return x + 1; }, Tensor<float>(1));
  STATIC_REQUIRE(std::is_same_v<decltype(lone), const std::tuple<Tensor<float>>>);
  CHECK(std::get<0>(lone).item() == 2);
  CHECK(std::get<0>(weft::compile_and_run([] { return 3; })).item() == 3);

  const auto nested =
      weft::compile_and_run([](auto rows) { return Network{rows[0][1], std::pair{rows[1][0] + 1, rows[1][1] + 2}}; },
                            std::array{std::array{1, 2}, std::array{3, 4}});
  CHECK(weft::identical(nested, Network{2, std::pair{4, 6}}));

  [[maybe_unused]] const weft::NoOp nothing = weft::compile_and_run([](auto w) { w.assign_add(1); }, v);
  [[maybe_unused]] const weft::NoOp operations =
      weft::compile_and_run([](auto w) { return std::tuple{w.assign_add(10), w.assign_add(100)}; }, v);
  const auto mixed = weft::compile_and_run([](auto w) { return std::tuple{w + 1, w.assign_add(1000)}; }, v);
  STATIC_REQUIRE(std::is_same_v<decltype(mixed), const std::tuple<Tensor<float>>>);
  CHECK(std::get<0>(mixed).item() == 112);
  CHECK(v.item() == 1111);
}

}  // namespace
