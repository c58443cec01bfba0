// The run-time engine agrees with the reference evaluator on random graphs. WEFT_SEEDS sets how many are tried.
#define WEFT_EXTERN_OPS
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "support/agreement.hpp"
#include "support/test.hpp"
#include "weft/session/builtin_ops.hpp"
#include "weft/session/runnable.hpp"

namespace weft::detail {
namespace {

std::uint32_t seeds() {
  const char* const setting = std::getenv("WEFT_SEEDS");  // NOLINT(concurrency-mt-unsafe)
  return static_cast<std::uint32_t>(setting != nullptr ? std::stoul(setting) : 500);
}

const Registry& registry() {
  static const Registry all = builtin_ops<simd::Native>().with(OpSet().add<CostlyNegative>().add<Reversal, 1>());
  return all;
}

/// This engine takes only dense arrays, so a strided argument becomes a window on all the memory behind it.
/// One more argument gives the window's extents.
RandomCase dense_case(std::uint32_t seed) {
  RandomCase given = random_case(seed);
  Graph& graph = given.graph;
  for (int id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    if (node.kind == Kind::output && has_map(node)) {
      node.attribute = none;
      node.shape = graph[node.operands[0]].shape;
    }
    if (node.kind != Kind::parameter || node.shape != Extents{graph.sizes.constant(dyn)}) continue;
    PlainArray& memory = given.arguments[static_cast<std::size_t>(node.attribute)];
    node.shape = {graph.sizes.constant(memory.dims[0])};
    IndexMap& map = graph.maps[graph[id + 1].attribute];
    map.start[0] = graph.sizes.constant(std::exchange(memory.origin, 0));
    for (int axis = 0; axis < map.step.rank; ++axis)
      map.step[axis] = graph.sizes.constant(graph.sizes.evaluate(map.step[axis], given.slots.data()));
    const Extents window = graph[id + 1].shape;
    graph.nodes.push({.kind = Kind::parameter, .shape = window, .attribute = graph.parameters++});
    given.arguments.push_back(PlainArray::filled(DType::boolean, graph.sizes.evaluate(window, given.slots.data()), 0));
  }
  return given;
}

std::vector<PlainArray> run(const RandomCase& given, const RunContext& context = {}) {
  std::vector<std::vector<std::byte>> memory;
  std::vector<ArrayRef> arguments;
  for (const PlainArray& x : given.arguments)
    arguments.push_back({x.dtype, x.dims, memory.emplace_back(x.to_memory()).data()});
  std::vector<PlainArray> results;
  for (const AnyTensor& result : Runnable(given.graph, registry())(arguments, context)) {
    const ArrayRef x = ref_to(result);
    results.push_back(PlainArray::from_memory(x.dtype, x.dims, x.data));
  }
  return results;
}

TEST_CASE("the run-time engine agrees with the reference on random graphs") {
  for (std::uint32_t seed = 0; seed < seeds(); ++seed) {
    const RandomCase given = dense_case(seed);
    if (given.must_fail) {
      CHECK_ERROR(run(given), "planted");
      continue;
    }
    try {
      expect_same(run(given), evaluate_reference(given.graph, RandomCase::ops(), given.arguments, given.slots));
    } catch (const Error& error) {
      FAIL("seed " << seed << ", " << error.what() << "\n" << graph_text(given.graph));
    }
  }
}

// A stray access shows under the sanitizers. The count shows that it is the engine that stops them.
TEST_CASE("a graph with damaged windows is refused or stays within its memory") {
  int stopped = 0;
  for (std::uint32_t seed = 0; seed < seeds(); ++seed) {
    RandomCase given = dense_case(seed);
    Sizes& sizes = given.graph.sizes;
    std::mt19937 random(seed);
    for (IndexMap& map : given.graph.maps) {
      Extents& damaged = random() % 2 == 0 ? map.start : map.step;
      if (damaged.rank == 0 || random() % 3 != 0) continue;
      Size& size = damaged[static_cast<int>(random() % static_cast<unsigned>(damaged.rank))];
      const Index changes[]{-1, 1, 2, 1000, -1000, Index{1} << 40, Index{1} << 62};
      size = sizes.add(size, sizes.constant(changes[random() % std::size(changes)]));
    }
    try {
      run(given);
    } catch (const Error& error) {
      if (std::string(error.what()).ends_with("reaches outside a buffer")) ++stopped;
    }
  }
  CHECK(stopped > static_cast<int>(seeds() / 20));
}

}  // namespace
}  // namespace weft::detail
