// The device agrees with the reference evaluator on random graphs. WEFT_SEEDS sets how many are tried.
#include <cstdint>
#include <string>

#include "support/dense_case.hpp"
#include "support/test.hpp"
#include "system/gpu/support.hpp"

namespace weft::detail::gpu {
namespace {

/// The routine in random graphs has no device form.
bool has_routine(const Graph& graph) { return std::ranges::count(graph.nodes, Kind::routine, &Node::kind) > 0; }

/// Calls `f(seed, given, make)`, where `make()` plans the graph.
void for_each_case(const auto& damage, const auto& f) {
  for (std::uint32_t seed = 0; seed < test::seed_count(60); ++seed) {
    RandomCase given = dense_case(seed);
    if (!is_in_shard(seed) || has_routine(given.graph)) continue;
    damage(seed, given.graph);
    f(seed, given, [&] {
      return GpuProgram(given.graph, test_ops(), std::vector<bool>(), std::vector<bool>(),
                        seed % 3 == 0 ? usual_target : tiny_target(4 + static_cast<int>(seed % 3)));
    });
  }
}

TEST_CASE("the device agrees with the reference on random graphs, also in place", "[graphs]") {
  for_each_case([](std::uint32_t, Graph&) {},
                [](std::uint32_t seed, const RandomCase& given, const auto& make) {
                  if (given.must_fail) {
                    CHECK_ERROR(run_on_device(make(), given.arguments), "planted");
                    return;
                  }
                  try {
                    const GpuProgram program = make();
                    CHECK(unforeseen_op(given.graph, program) == "");
                    const std::vector<PlainArray> wanted =
                        evaluate_reference(given.graph, RandomCase::ops(), given.arguments, given.slots);
                    expect_same(run_on_device(program, given.arguments), wanted);
                    expect_same(run_on_device(program, given.arguments, &wanted), wanted);
                    SUCCEED();
                  } catch (const Error& error) {
                    FAIL_CHECK("seed " << seed << ", " << error.what() << "\n" << graph_text(given.graph));
                  }
                });
}

// A stray access shows under the sanitizers. The count shows that it is the engine that stops them.
TEST_CASE("on the device, a graph with damaged windows is refused or stays within its memory", "[graphs]") {
  int tried = 0;
  int stopped = 0;
  for_each_case(damage_windows, [&](std::uint32_t /*seed*/, const RandomCase& given, const auto& make) {
    ++tried;
    try {
      run_on_device(make(), given.arguments);
    } catch (const Error& error) {
      stopped += std::string(error.what()).ends_with("reaches outside a buffer") ? 1 : 0;
      CHECK(!std::string(error.what()).starts_with("cuda:"));
    }
  });
  CHECK(stopped >= tried / 20);
}

}  // namespace
}  // namespace weft::detail::gpu
