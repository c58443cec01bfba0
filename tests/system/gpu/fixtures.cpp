// Has the tests of tests/ops, whose objects this is linked with, check their fixtures on the device.
#include <cstdint>
#include <memory>

#include "ops/harness.hpp"
#include "system/gpu/support.hpp"

namespace weft::detail::gpu {
namespace {

const bool installed = (test::numpy::other_engine = [](const Graph& graph) -> test::numpy::Run {
  static std::uint32_t seen = 0;
  if (!is_in_shard(seen++)) return {};
  return [program = std::make_shared<GpuProgram>(graph, test_ops())](const auto& inputs) { return run_on_device(*program, inputs); };
}, true);

}  // namespace
}  // namespace weft::detail::gpu
