// The reference evaluator against values worked out by hand.
#include "support/reference.hpp"

#include <cmath>
#include <cstdint>
#include <vector>

#include "support/evaluate.hpp"
#include "support/test.hpp"

namespace weft::detail {
namespace {

using test::array;
using test::evaluate;
using test::numbers;
using Numbers = std::vector<double>;

PlainArray matrix() { return array<float>({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST_CASE("the reference moves, reduces and multiplies") {
  Builder b;
  const Value x = b.parameter(DType::f32, {dyn, 3});
  IndexMap mirror = IndexMap::into(2);
  mirror.start = {Sizes::one, b.graph.sizes.constant(2)};
  mirror.walk(1, b.graph.sizes.constant(-1));
  b.output(permute(x, {1, 0}));
  b.output(view(x, mirror, {x.shape()[1]}));
  b.output(reduce_sum(x, 0b01));
  b.output(reduce(x, 0b10, op_info<prim::Maximum, 2>, lowest(DType::f32)));
  b.output(dot(x, permute(x, {1, 0})));
  b.output(update(x, mirror, reduce_sum(x, 0b01)));
  b.output(where(x > 3, x, cast(b.iota(x.shape(), 1), DType::f32)));
  const auto out = evaluate(b.graph, {matrix()});
  CHECK(numbers(out[0]) == Numbers{1, 4, 2, 5, 3, 6});
  CHECK(numbers(out[1]) == Numbers{6, 5, 4});
  CHECK(numbers(out[2]) == Numbers{5, 7, 9});
  CHECK(numbers(out[3]) == Numbers{3, 6});
  CHECK(numbers(out[4]) == Numbers{14, 32, 32, 77});
  CHECK(numbers(out[5]) == Numbers{1, 2, 3, 9, 7, 5});
  CHECK(numbers(out[6]) == Numbers{0, 1, 2, 4, 5, 6});
  CHECK_ERROR(evaluate(b.graph, {array<float>({1, 3}, {1, 2, 3})}), "(1, 2) lies outside shape (1, 3)");
}

TEST_CASE("the reference sums in higher precision") {
  Builder b;
  b.output(reduce_sum(b.parameter(DType::f32, {3}), 1));
  CHECK(numbers(evaluate(b.graph, {array<float>({3}, {1e9F, 1, -1e9F})})[0]) == Numbers{1});
}

TEST_CASE("the reference wraps an index once and refuses the rest") {
  Builder b;
  const Value x = b.parameter(DType::i32, {3});
  const Value indices = b.parameter(DType::i64, {dyn});
  IndexMap map = IndexMap::into(1);
  map.repeat();
  const Value picked = gather(x, map, 0, indices);
  b.output(picked);
  b.output(scatter_add(x, map, 0, picked, indices));
  const auto at = [&](Index i) { return evaluate(b.graph, {array<int>({3}, {1, 2, 3}), array<Index>({2}, {2, i})}); };
  CHECK(numbers(at(-3)[0]) == Numbers{3, 1});
  CHECK(numbers(at(-1)[1]) == Numbers{1, 2, 9});
  CHECK_ERROR(at(3), "gather: index 3", "extent 3");
  CHECK_ERROR(at(-4), "gather: index -4");
}

TEST_CASE("the reference runs loops and branches") {
  Builder b;
  const Value n = b.parameter(DType::i64, {});
  const Value zero = constant_like(n, 0);
  const Value one = constant_like(n, 1);
  const Value yes = b.constant(DType::boolean, 1);
  LoopBuilder loop(b, size_of(n));
  const Value older = loop.carry(zero);
  const Value newer = loop.carry(one);
  const Value go_on = loop.carry(yes);
  const Value sum = older + newer;
  const Value small = newer < 100;
  loop.next(newer, sum);
  loop.next(older, newer);
  loop.next(go_on, small);
  loop.close(go_on);
  const Value fibonacci = loop.result(older);
  BranchBuilder branch(b, size_of(fibonacci > 5));
  const Value first = branch.yield(fibonacci);
  branch.otherwise();
  const Value second = branch.yield(-fibonacci);
  branch.close();
  b.output(branch.result(first, second));
  for (const auto& [iterations, expected] : {std::pair{0, 0}, {5, -5}, {10, 55}, {1000, 144}})
    CHECK(numbers(evaluate(b.graph, {array<Index>({}, {iterations})})[0])[0] == expected);
}

TEST_CASE("a failed check names the operation and its sizes") {
  Builder b;
  const Value x = b.parameter(DType::f32, {dyn, 3});
  b.output(x + b.parameter(DType::f32, {dyn}));
  CHECK_ERROR(evaluate(b.graph, {matrix(), array<float>({2}, {1, 2})}), "add: shapes (2, 3) and (2) do not broadcast");
  CHECK_ERROR(complain({.operation = "at", .problem = "# is outside {}"}, {7}, {2, 3}), "at: 7 is outside (2, 3)");
}

TEST_CASE("casts saturate, wrap and round once") {
  CHECK(cast_element(to_bits(300.7), DType::f64, DType::u8) == 255);
  CHECK(cast_element(to_bits(-2.7), DType::f64, DType::i8) == to_bits(-2));
  CHECK(cast_element(to_bits(NAN), DType::f32, DType::i32) == 0);
  CHECK(cast_element(300, DType::i32, DType::u8) == 44);
  CHECK(cast_element(256, DType::i32, DType::boolean) == 1);
  CHECK(cast_element(to_bits(1 + 0x1p-11 + 0x1p-40), DType::f64, DType::f16) == to_bits(1 + 0x1p-10));
}

}  // namespace
}  // namespace weft::detail
