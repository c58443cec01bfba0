// vmap, against closed forms and plain C++ loops.
#include <cmath>
#include <cstdint>
#include <tuple>
#include <utility>

#include "flow/types.hpp"
#include "support/test.hpp"

namespace vmapped {
namespace {

using flow::numbers, flow::Numbers;
using weft::dyn, weft::Tensor, weft::unmapped, weft::vmap;
using Rows = Tensor<double, dyn, 3>;
using Integers = Tensor<int, dyn>;

TEST_CASE("vmap takes any axis of its arguments, and nests", "[vmap]") {
  constexpr auto f = weft::compile([](auto x, auto w) {
    const auto scaled = [](auto a, auto b) { return a * b; };
    const auto columns = vmap<-1, unmapped>([](auto column, auto all) { return sum(column) - max(all); })(x, w);
    const auto outer = vmap<0, unmapped>(vmap<unmapped, 0>(scaled))(columns, w);
    const auto record = vmap([](auto m) { return flow::Masked{cumsum<0>(m.values), any(m.mask)}; });
    return std::tuple{columns, outer, record(flow::Masked{x, x > 4})};
  });
  const auto [columns, outer, records] = f(Rows{{1, 2, 3}, {4, 5, 6}}, Tensor<double, 2>{1, 2});
  CHECK(numbers(columns) == Numbers{3, 5, 7});
  CHECK(numbers(outer) == Numbers{3, 6, 5, 10, 7, 14});
  CHECK(numbers(records.values) == Numbers{1, 3, 6, 4, 9, 15});
  CHECK(numbers(records.mask) == Numbers{0, 1});
  CHECK(std::get<2>(f(Rows::zeros(0, 3), Tensor<double, 2>{1, 2})).values.size() == 0);
}

TEST_CASE("each sample has its own conditions, and raises only the errors of its own branch", "[vmap]") {
  constexpr auto f = weft::compile(vmap<0, 0, unmapped>([](auto n, auto i, auto table) {
    const auto step = [](auto s) {
      return std::pair{where(s.first % 2 == 0, s.first / 2, 3 * s.first + 1), s.second + 1};
    };
    const auto collatz = weft::while_loop([](auto s) { return s.first > 1; }, step, std::pair{n, 0}).second;
    const auto found = weft::cond(i < 9, [&] { return slice(table, weft::at(i)); }, [] { return -1; });
    const auto triangle = weft::for_range(n, zeros_like(n), [](auto k, auto total) { return total + k; });
    return std::tuple{collatz, found, triangle};
  }));
  const Integers table{10, 20, 30};
  const auto [steps, found, triangles] = f(Integers{1, 6, 27, 0}, Integers{2, 99, -3, 1000}, table);
  CHECK(numbers(steps) == Numbers{0, 8, 111, 0});
  CHECK(numbers(found) == Numbers{30, -1, 10, -1});
  CHECK(numbers(triangles) == Numbers{0, 15, 351, 0});
  CHECK(numbers(std::get<1>(f(Integers{1}, Integers{9}, Integers::zeros(0)))) == Numbers{-1});
  CHECK_ERROR((f(Integers{1, 1, 1}, Integers{99, 5, 4}, table)), "slice", "index 5", "(3)");
  CHECK_ERROR((f(Integers{1, 1, 1}, Integers{0, 0}, table)), "vmap", "3 and 2 of the mapped axes");
}

TEST_CASE("vmap and grad compose both ways, also through a rule for one sample", "[vmap]") {
  // Its derivative has the rows in reverse, which shows whether it sees one sample or the batch.
  static constexpr auto mirrored =
      weft::custom_gradient([](auto x) { return x; }, [](auto g, auto /*y*/, auto /*x*/) { return flip<0>(g); });
  constexpr auto f = weft::compile([](auto w, auto xs) {
    const auto loss = [](auto v, auto x) { return sum(mirrored(v) * square(x)); };
    const auto total = [&](auto v) { return sum(vmap<0, 0>(loss)(v + zeros_like(xs), xs)); };
    return std::pair{vmap<unmapped, 0>(weft::grad(loss))(w, xs), weft::grad(total)(w)};
  });
  const auto [each, all] = f(Tensor<double, 3>{1, 1, 1}, Rows{{1, 2, 3}, {4, 5, 6}});
  CHECK(numbers(each) == Numbers{9, 4, 1, 36, 25, 16});
  CHECK(numbers(all) == Numbers{45, 29, 17});
}

TEST_CASE("a batch of keys draws what each key does alone", "[vmap]") {
  static constexpr auto draw = [](auto seed) { return weft::rng::bits<std::uint32_t, 2>(weft::rng::key(seed)); };
  const auto all = vmap(draw)(Integers{7, 8});
  for (int i = 0; i < 2; ++i) {
    const auto own = weft::compile(draw)(Tensor<int>(7 + i));
    CHECK((all(i, 0) == own(0) && all(i, 1) == own(1)));
  }
}

TEST_CASE("small samples that are cut and joined need no loop over the batch, and few kernels", "[vmap]") {
  constexpr auto f = weft::compile(vmap([](auto x) {
    const auto turn = [](auto v) {
      const auto [a, b, c] = split<0, 3>(v);
      return concat<0>(b * c, c * a, a - b);
    };
    return turn(turn(turn(turn(x))));
  }));
  const Rows x{{1, 2, 3}};
  CHECK(numbers(f(x)) == Numbers{-27, -54, -9});
  CHECK(decltype(f.get_concrete_function(x))::kernel_count <= 4);
}

}  // namespace
}  // namespace vmapped
