// Random graphs mean the same before and after each pass. WEFT_SEEDS sets how many are tried.
#include <cstdint>
#include <string>

#include "support/agreement.hpp"
#include "support/seeds.hpp"
#include "support/test.hpp"

namespace weft::detail {
namespace {

RandomCase case_of(const Builder& builder, const std::vector<PlainArray>& arguments, const std::vector<Index>& slots) {
  return {.graph = builder.graph, .arguments = arguments, .slots = slots, .target = {}};
}

TEST_CASE("random graphs agree with the reference after every pass") {
  const auto seeds = weft::test::seed_count(300);
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    const RandomCase given = random_case(seed);
    if (const std::string fault = disagreement(given); !fault.empty())
      FAIL("seed " << seed << ", " << fault << "\n" << graph_text(given.graph));
  }
}

TEST_CASE("a spilled row has room for the padding of every copy") {
  Builder b;
  const Value columns = reduce_sum(b.parameter(DType::f32, {dyn, dyn}), 0b01);
  b.output(columns - reduce_sum(columns, 1));
  CHECK(disagreement(case_of(b, {PlainArray::filled(DType::f32, {5, 3}, to_bits(2.0))}, {5, 3})).empty());
}

TEST_CASE("a check that merged two extents outlives the loop that it was in") {
  Builder b;
  const Value x = b.parameter(DType::f32, {dyn});
  const Value y = b.parameter(DType::f32, {dyn});
  LoopBuilder loop(b, Sizes::one);
  const Value state = loop.carry(x);
  loop.next(state, state + expect_shape(y, x.shape(), "planted"));
  loop.close();
  const Value unused = loop.result(state);
  b.output(where(b.constant(DType::boolean, 1), x, unused));
  b.output(-y);
  RandomCase given = case_of(b, {test::array<float>({3}, {1, 2, 3}), test::array<float>({1}, {1})}, {3, 1});
  given.must_fail = true;
  CHECK(disagreement(given).empty());
}

TEST_CASE("a planned gather refuses an index out of range") {
  Builder b;
  IndexMap map = IndexMap::into(1);
  map.repeat();
  const Value x = b.parameter(DType::f32, {2});
  b.output(gather(x, map, 0, b.parameter(DType::i64, {3})));
  const Plan plan = make_plan(simplify(b.graph), {});
  const std::vector arguments{test::array<float>({2}, {1, 2}), test::array<Index>({3}, {0, -2, 2})};
  CHECK_ERROR(PlanInterpreter(plan, RandomCase::ops(), arguments, {}).run(), "index 2 is out of range");
}

}  // namespace
}  // namespace weft::detail
