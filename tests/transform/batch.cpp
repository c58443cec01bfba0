// Random graphs give the same for a batch as for each sample on its own. WEFT_SEEDS sets how many are tried.
#include "weft/transform/batch.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "support/agreement.hpp"
#include "support/seeds.hpp"
#include "support/test.hpp"

namespace weft::detail {
namespace {

/// A random graph, some of whose arguments take another value in each sample.
class RandomBatch {
 public:
  explicit RandomBatch(std::uint32_t seed) : given_(random_case(seed)), engine_(seed) {
    count = std::vector<Index>{0, 1, 2, 3, 3, 5, 9, 11}[engine_() % 8];
    original_ = given_.graph.nodes.size();
    start_.graph = given_.graph;
    count_ = engine_() % 2 == 0 ? start_.graph.sizes.constant(count) : start_.graph.sizes.input();
    given_.slots.resize(static_cast<std::size_t>(start_.graph.sizes.slots), count);
    for (int id = 0; id < original_; ++id) {
      const Node node = start_.graph[id];
      if (node.kind == Kind::parameter && is_data(node) && engine_() % 4 != 0) map_argument(id, node);
      if (node.kind != Kind::output) continue;
      if (!start_.graph.sizes.is_late(start_.graph[node.operands[0]].shape)) results_.push_back(node.operands[0]);
      start_.graph.nodes[id] = {};
    }
    start_.graph.outputs = 0;
  }

  Index count = 0;

  /// Nothing if the sample raises an error.
  [[nodiscard]] std::optional<std::vector<PlainArray>> alone(Index sample) const {
    Builder builder;
    builder.graph = start_.graph;
    return run(builder, rows(builder, builder.graph.sizes.constant(sample)));
  }

  [[nodiscard]] std::optional<std::vector<PlainArray>> together(Batching batching, bool as_scalars) const {
    Builder builder;
    builder.graph = start_.graph;
    LoopBuilder loop(builder, count_);
    SampleLoop samples{.opener = builder.region, .rows = {}};
    for (const Value row : rows(builder, loop.iteration())) samples.rows.push(row.id);
    loop.close();
    samples.end = builder.graph.nodes.size() - 1;
    return run(builder, stack_samples(builder, as_scalars ? with_scalar_samples(builder, samples) : samples, batching));
  }

 private:
  [[nodiscard]] bool is_data(const Node& parameter) const {
    const Sizes& sizes = given_.graph.sizes;
    return (parameter.shape.rank != 1 || sizes.value_or(parameter.shape[0], 0) >= 0) &&
           (parameter.shape.rank > 0 || parameter.dtype != DType::i32);
  }

  void map_argument(int id, const Node& node) {
    const Dims dims = given_.arguments[static_cast<std::size_t>(node.number())].dims;
    PlainArray all = PlainArray::filled(node.dtype, splice_axes(dims, 0, 0, {count}), 0);
    for (Bits& bits : all.elements)
      bits = number_as(node.dtype, static_cast<int>(engine_() % 15) - (node.dtype == DType::boolean ? 0 : 7));
    given_.arguments.push_back(all);
    mapped_.push_back({id, start_.parameter_of(node.dtype, stacked(count_, node.shape)).id});
  }

  Vector<Value> rows(Builder& builder, Size sample) const {
    Rewriter copy = Rewriter::within(builder, 0, original_);
    for (const auto& [id, all] : mapped_) {
      const Extents shape = builder.graph[id].shape;
      copy.bind(id, view({&builder, all}, row_of_stack(sample, shape.rank), shape));
    }
    copy.walk(0, original_,
              [&](int id) { return builder.graph[id].kind == Kind::parameter ? Value{} : copy.copy(id); });
    Vector<Value> values;
    for (const int result : results_) values.push(copy.value(result));
    return values;
  }

  std::optional<std::vector<PlainArray>> run(Builder& builder, const Vector<Value>& values) const {
    static const OpTable ops = RandomCase::ops().with<prim::LogicalAnd, prim::LogicalNot>();
    for (const Value x : values) builder.output(x);
    verify(builder.graph);
    const Graph graph = simplify(builder.graph);
    std::vector<PlainArray> outputs;
    try {
      outputs = evaluate_reference(graph, ops, given_.arguments, given_.slots);
    } catch (const Error& error) {
      if (std::string(error.what()).starts_with("reference")) throw;
      return std::nullopt;
    }
    expect_same(PlanInterpreter(make_plan(graph, given_.target), ops, given_.arguments, given_.slots).run(), outputs);
    return outputs;
  }

  struct Mapped {
    int parameter, all;
  };

  RandomCase given_;
  std::mt19937 engine_;
  Builder start_;
  int original_ = 0;
  Size count_ = none;
  std::vector<Mapped> mapped_;
  std::vector<int> results_;
};

/// Returns whether there were samples, and all of them ran.
bool check_batch(std::uint32_t seed) {
  const RandomBatch batch(seed);
  const auto stacks = batch.together(seed % 3 == 0 ? Batching::blocks : Batching::whole, seed % 2 == 0);
  bool all_run = true;
  for (Index sample = 0; sample < batch.count && all_run; ++sample) {
    const auto rows = batch.alone(sample);
    all_run = rows.has_value();
    if (!rows || !stacks) continue;
    std::vector<PlainArray> taken = *stacks;
    for (PlainArray& stack : taken) {
      const Index length = std::ssize(stack.elements) / batch.count;
      stack.dims = pick_axes(stack.dims, ~1);
      stack.elements = {stack.elements.begin() + sample * length, stack.elements.begin() + (sample + 1) * length};
    }
    expect_same(taken, *rows);
  }
  if (batch.count > 0) CHECK(stacks.has_value() == all_run);
  return batch.count > 0 && all_run;
}

TEST_CASE("a batch of a random graph equals a loop over its samples", "[vmap]") {
  const auto seeds = weft::test::seed_count(150);
  std::uint32_t tested = 0;
  for (std::uint32_t seed = 0; seed < seeds; ++seed) {
    INFO("seed " << seed);
    CHECK_NOTHROW(tested += check_batch(seed) ? 1 : 0);
  }
  CHECK(tested > seeds / 2);
}

TEST_CASE("the size of a block of samples ignores what a reduction computes on the way", "[vmap]") {
  const auto blocks_of_1024 = [](bool is_used_twice) {
    Builder builder;
    const Value points = builder.parameter(DType::f32, {1 << 20});
    const Value samples = builder.parameter(DType::f32, {1024});
    const Value stack = for_each_sample(builder, samples.shape()[0], Batching::blocks, [&](Size sample) {
      const Value gaps = points - view(samples, row_of_stack(sample, 0), {});
      const Value total = reduce_sum(gaps * gaps, 1);
      return Vector<Value>(1, is_used_twice ? reduce_sum(gaps / total, 1) : total);
    })[0];
    const Graph& graph = builder.graph;
    return graph.sizes.value_or(graph[graph[stack.node().operands[1]].region].size(), dyn);
  };
  const Index counts[]{blocks_of_1024(false), blocks_of_1024(true)};
  CHECK(counts[0] == 4);
  CHECK(counts[1] == 1024);
}

}  // namespace
}  // namespace weft::detail
