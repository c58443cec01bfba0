// Signatures and concrete functions. The pastries and their results are TensorFlow's.
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "flow/elsewhere.hpp"
#include "support/allocations.hpp"
#include "support/test.hpp"

namespace {

using flow::Floats, flow::Numbers, flow::numbers;
using weft::dyn, weft::Spec, weft::Static, weft::Tensor, weft::test::printed;

template <class Sweetness, class Chewiness>
struct Pastry {
  Sweetness sweetness;
  Chewiness chewiness;
  WEFT_EXTENSION_TYPE(Pastry, "flow.Pastry", sweetness, chewiness);
};
using PastrySpec = Pastry<Spec<float, 2>, Spec<float, 2>>;
const Pastry<Floats, Floats> cookie{{1.2F, 0.4F}, {0.8F, 0.2F}};
const Pastry<Floats, Floats> too_long{{1, 2}, {1, 2, 3}};

constexpr auto plus_one = [](auto x) { return x + 1; };
constexpr weft::Placeholder<"x", float> x;
constexpr weft::Placeholder<"a", float, dyn, 2> a;
constexpr weft::Placeholder<"n", std::int8_t> n;

template <class A, class B>
constexpr bool same_type(const A& /*a*/, const B& /*b*/) {
  return std::is_same_v<A, B>;
}

TEST_CASE("a signature takes a struct, and leaves a default argument at its default") {
  const auto sweeten = weft::compile<PastrySpec>(
      [](auto p, float delta = 1) { return weft::replace<"sweetness">(p, p.sweetness + delta); });
  CHECK(weft::identical(sweeten(cookie), Pastry<Floats, Floats>{{2.2F, 1.4F}, cookie.chewiness}));
  CHECK_ERROR(sweeten(too_long), "argument 0.chewiness has shape (3), but the signature says (2)");
  CHECK_ERROR(sweeten.get_concrete_function(too_long), "argument 0.chewiness");
  CHECK(same_type(sweeten.get_concrete_function(cookie), sweeten.get_concrete_function()));
  CHECK(printed(sweeten.get_concrete_function()) ==
        "(Pastry(sweetness=float32[2], chewiness=float32[2])) -> Pastry(sweetness=float32[2], chewiness=float32[2])");
}

TEST_CASE("a concrete function comes from a struct of specs, and checks shapes") {
  const auto concrete =
      weft::compile([](auto p) { return (p.sweetness + p.chewiness) / 2; }).get_concrete_function(PastrySpec{});
  STATIC_REQUIRE(decltype(concrete)::kernel_count == 1);
  CHECK(weft::identical(concrete(cookie), Floats{1.0F, 0.3F}));
  CHECK_ERROR(concrete(too_long), "argument 0.chewiness");
  CHECK(concrete.workspace().bytes() == 0);
}

TEST_CASE("a value, a keyword and a spec give one specialisation") {
  constexpr auto f = weft::compile<plus_one>();
  const Tensor<float> one(1);
  const weft::ConcreteFunction<decltype(plus_one), Spec<float>> concrete = f.get_concrete_function(one);
  CHECK(same_type(concrete, f.get_concrete_function(x = one)));
  CHECK(same_type(concrete, f.get_concrete_function(Spec<float>{})));
  CHECK(!same_type(concrete, f.get_concrete_function(Spec<double>{})));
  CHECK(concrete(x = one).item() == 2);
  CHECK(concrete(2).item() == 3);
}

TEST_CASE("AnyRank takes every rank, until an argument settles it") {
  constexpr auto f = weft::compile<plus_one, weft::AnyRank<float>>();
  constexpr auto open = f.get_concrete_function();
  CHECK(open(1.0).item() == 2);
  CHECK(open(x = 1.0).item() == 2);
  CHECK(numbers(open(Tensor<float, 1, 2>{{1, 2}})) == Numbers{2, 3});
  CHECK(printed(open) == "(float32[...]) -> ?");
  CHECK(printed(f.get_concrete_function(Spec<float, 1, 2>{})) == "(float32[dyn, dyn]) -> float32[dyn, dyn]");
}

TEST_CASE("a Static argument is part of the specialisation, and may be left out") {
  const auto repeat = weft::compile([](auto y, auto times) {
    for (int i = 0; i < times.value; ++i) y = y * 2;
    return y;
  });
  const auto twice = repeat.get_concrete_function(Spec<float>{}, Static<2>{});
  CHECK(twice(3).item() == 12);
  CHECK(twice(3, Static<2>{}).item() == 12);
  CHECK(repeat(Tensor<float>(3), Static<3>{}).item() == 24);
  CHECK(printed(twice) == "(float32[], 2) -> float32[]");
}

TEST_CASE("placeholders name a lambda's parameters, in calls and in errors") {
  const auto f = weft::compile([](auto rows, auto k) { return std::pair{sum(rows), k}; }).get_concrete_function(a, n);
  const Tensor<float, dyn, dyn> rows{{1, 2}, {3, 4}};
  CHECK(weft::identical(f(n = -128, a = rows), std::pair{10.0F, std::int8_t{-128}}));
  CHECK(f(rows, n = 127).second.item() == 127);
  CHECK_ERROR(f(rows, 128), "argument n is 128, which the signature's int8 cannot hold");
  CHECK_ERROR(f(n = 0, a = Tensor<float, dyn, dyn>::zeros(2, 3)), "argument a has shape (2, 3)");
  CHECK(printed(f) == "(a: float32[dyn, 2], n: int8[]) -> (float32[], int8[])");
}

TEST_CASE("a signature passes a variable on") {
  const auto add = weft::compile<Spec<float, dyn>, float>([](auto v, auto step) { return v.assign_add(step); });
  const weft::Variable<float, 2> v;
  const auto concrete = add.get_concrete_function(v, 1);
  concrete(v, 1.5);
  CHECK(numbers(v) == Numbers{1.5, 1.5});
  CHECK(printed(concrete) == "(Variable float32[dyn], float32) -> Operation");
}

TEST_CASE("a concrete function is a class member, and crosses files") {
  CHECK(numbers(flow::make_scaler().function(Floats{1, 2}, 3)) == Numbers{3, 6});

  const flow::Accumulate accumulate = flow::make_accumulate();
  const weft::Variable<float, dyn> total(Floats::zeros(2));
  const Tensor<float, 2, 2> matrix{{1, 3}, {4, 2}};
  Floats shares = accumulate(total, matrix, 2);
  CHECK(numbers(shares) == Numbers{0.5, 0.5});
  accumulate(total, weft::view<2, 2>(matrix.data(), {2, 2}, {1, 2}), 1);
  CHECK(numbers(total) == Numbers{14, 16});
  CHECK_ERROR(accumulate(total, Tensor<float, dyn, dyn>::zeros(3, 2), 1), "argument 1 has shape (3, 2)");

  auto workspace = accumulate.workspace(total, matrix, 1);
  CHECK(weft::test::allocations_in([&] { accumulate.with(workspace).into(shares, total, matrix, 1); }).count == 0);
  CHECK(numbers(total) == Numbers{19, 21});
}

}  // namespace
