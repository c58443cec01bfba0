// Has the tests of tests/ops, whose objects this is linked with, check their fixtures on the device.
#include <algorithm>
#include <cstdint>
#include <memory>
#include <set>
#include <string_view>

#include "ops/harness.hpp"
#include "system/gpu/support.hpp"

namespace weft::detail::gpu {
namespace {

bool is_solver(const Node& node) {
  static const std::set<std::string_view> solvers{"cholesky",         "det", "eigh", "qr", "slogdet", "solve",
                                                  "solve_triangular", "svd"};
  return node.kind == Kind::routine && solvers.contains(node.op->name);
}

test::numpy::Run on_device(const Graph& graph) {
  static std::uint32_t seen = 0;
  if (!is_in_shard(seen++)) return {};
  if (std::ranges::any_of(graph.nodes, is_solver)) {
    CHECK_ERROR(GpuProgram(graph, test_ops()), "no device form");
    return {};
  }
  const auto program = std::make_shared<GpuProgram>(graph, test_ops());
  CHECK(unforeseen_op(graph, *program) == "");
  return [program](const auto& inputs) { return run_on_device(*program, inputs); };
}

const bool installed = (test::numpy::other_engine = &on_device, true);

}  // namespace
}  // namespace weft::detail::gpu
