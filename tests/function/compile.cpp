// Compiled functions: specialisation, signatures, destinations and scratch memory.
#include <thread>
#include <tuple>
#include <type_traits>

#include "support/allocations.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"

using namespace weft;
using test::Elements;
using test::elements;

namespace {

using Matrix = Tensor<float, dyn, dyn>;

constexpr auto scale = compile([](auto x, auto factor) { return x * factor; });

// Two kernels with a buffer between them, and a row spilled within one.
constexpr auto with_scratch = compile([](auto x) {
  const auto weights = softmax<-1>(x);
  return std::pair{weights + transpose(weights), sum<0>(x)};
});

constexpr Placeholder<"a", int, dyn> a;
constexpr Placeholder<"b", int, dyn> b;

}  // namespace

TEST_CASE("a compiled function is an empty value that specialises for each argument type") {
  STATIC_REQUIRE(std::is_empty_v<decltype(scale)>);
  const Tensor<float, 2> floats = scale(Tensor<float, 2>{1, 2}, 0.5);
  const Tensor<int, dyn> ints = scale(Tensor<int, dyn>{1, 2}, 3);
  CHECK(elements(floats) == Elements{0.5, 1});
  CHECK(elements(ints) == Elements{3, 6});
  CHECK(elements(scale(ints + 1, ints)) == Elements{12, 42});
}

TEST_CASE("a compiled function inlines into another, and tuples pass in and out") {
  constexpr auto f = compile([](auto pair) {
    const auto [x, y] = pair;
    return std::tuple{y, std::pair{scale(x, y), x}};
  });
  const auto [y, rest] = f(std::tuple{Tensor<float, 2>{1, 2}, Tensor<float>(3)});
  CHECK(y.item() == 3);
  CHECK(elements(rest.first) == Elements{3, 6});
  CHECK(elements(rest.second) == Elements{1, 2});
}

TEST_CASE("a signature fixes the types, and refuses shapes that do not fit") {
  constexpr auto rows = compile<[](auto x) { return sum<1>(x); }, Spec<float, dyn, 2>>();
  const auto sums = rows(Tensor<float, 1, 2>{{1, 2}});
  STATIC_REQUIRE(std::is_same_v<decltype(sums), const Tensor<float, dyn>>);
  CHECK(elements(sums) == Elements{3});
  CHECK_ERROR(rows(Matrix::zeros(4, 3)), "argument 0", "(4, 3)", "(dyn, 2)");
}

TEST_CASE("an expression on placeholders compiles") {
  const Tensor<int, dyn> one{1};
  const Tensor<int, dyn> ten{10};
  CHECK(elements(compile<a + 41>()(one)) == Elements{42});
  CHECK(elements(compile<a - b>()(b = one, a = ten)) == Elements{9});
  CHECK(elements(compile<a - b, decltype(b), decltype(a)>()(one, ten)) == Elements{9});
}

TEST_CASE("into allocates nothing once warm, and nothing at all with a workspace") {
  auto x = test::small_numbers<float>(1, 70, 70);
  const auto [wanted, wanted_sums] = with_scratch(x);
  Matrix y;
  Tensor<float, dyn> sums;
  CHECK(test::allocations_in([&] { with_scratch.into(std::tie(y, sums), x); }).count > 0);
  CHECK(test::allocations_in([&] { with_scratch.into(std::tie(y, sums), x); }).count == 0);
  CHECK(identical(y, wanted));

  // A new thread has no scratch memory of its own yet. The result also replaces the argument.
  auto workspace = with_scratch.workspace(x);
  test::Allocations cold;
  std::thread([&] {
    cold = test::allocations_in([&] { with_scratch.with(workspace).into(std::tie(x, sums), x); });
  }).join();
  CHECK(cold.count == 0);
  CHECK(identical(x, wanted));
  CHECK(identical(sums, wanted_sums));
}

TEST_CASE("a call that fails leaves every destination as it was") {
  Matrix y{{1}};
  Tensor<float, dyn> sums{2};
  CHECK_ERROR(with_scratch.into(std::tie(y, sums), Matrix::zeros(2, 3)), "add", "(2, 3)", "(3, 2)");
  CHECK_ERROR(with_scratch.into(std::forward_as_tuple(y, view(sums)), Matrix::zeros(2, 2)), "into", "(2)", "(1)");
  auto small = with_scratch.workspace(Matrix::zeros(2, 2));
  CHECK_ERROR(with_scratch.with(small).into(std::tie(y, sums), Matrix::zeros(50, 50)), "workspace");
  CHECK(elements(y) == Elements{1});
  CHECK(elements(sums) == Elements{2});
}

TEST_CASE("results may trade places with the arguments, but not share memory") {
  constexpr auto swap_and_add = compile([](auto x, auto y) { return std::tuple{y, x + y}; });
  Tensor<int, dyn> x{1, 2};
  Tensor<int, dyn> y{10, 20};
  swap_and_add.into(std::tie(x, y), x, y);
  CHECK(elements(x) == Elements{10, 20});
  CHECK(elements(y) == Elements{11, 22});
  CHECK_ERROR(swap_and_add.into(std::tie(x, x), y, y), "share memory");
  const auto backwards = view<dyn>(x.data() + 1, {2}, {-1});
  CHECK_ERROR(swap_and_add.into(std::tuple{backwards, backwards}, y, y), "share memory");
  const auto repeated = view<dyn>(x.data(), {2}, {0});
  CHECK_ERROR(compile([](auto z) { return -z; }).into(repeated, y), "into", "stride 0 on axis 0");
  CHECK_ERROR(assign(repeated, y), "stride 0 on axis 0");
  float memory[8]{};
  CHECK_ERROR(assign(view<2, 2>(memory, {2, 2}, {1, 1}), 1), "share memory");
  CHECK(elements(x) == Elements{10, 20});
}

TEST_CASE("a strided destination takes a result whose shape depends on data, or that needs a workspace") {
  constexpr auto some =
      compile([](auto x) { return cond(sum(x) > 0, [&] { return x; }, [&] { return slice(x, upto<2>()); }); });
  Tensor<float, 4> memory;
  const auto evens = view<dyn>(memory.data(), {2}, {2});
  CHECK_ERROR(some.into(evens, Tensor<float, dyn>::full(1, 100)), "into", "(100)", "(2)");
  some.into(evens, Tensor<float, dyn>::full(-1, 100));
  CHECK(elements(memory) == Elements{-1, 0, -1, 0});

  constexpr auto running = compile([](auto x) { return cumsum<0>(x); });
  const Tensor<float, dyn> x{1, 2};
  auto workspace = running.workspace(x);
  running.with(workspace).into(evens, x);
  CHECK(elements(memory) == Elements{1, 0, 3, 0});
}

TEST_CASE("under a signature, expressions, numbers and tensors stand in for one another") {
  constexpr auto f = compile<[](auto p) { return get<0>(p) * get<1>(p); }, std::tuple<Spec<float, dyn>, Spec<float>>>();
  const Tensor<float, dyn> x{1, 2};
  CHECK(elements(f(std::tuple{x * 4, 0.5})) == Elements{2, 4});
  CHECK(elements(scale.get_concrete_function(x, 1.0F)(x, Tensor<float>(3))) == Elements{3, 6});
}
