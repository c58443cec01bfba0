// Random graphs mean the same after they have been written as JSON and read back.
#include <cstdint>
#include <map>
#include <string>

#include "support/agreement.hpp"
#include "support/test.hpp"
#include "weft/io/graph_reader.hpp"
#include "weft/io/graph_writer.hpp"
#include "weft/io/incoming.hpp"

namespace weft::detail {
namespace {

/// A saved graph takes and gives only dense arrays.
bool is_dense(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.kind == Kind::output && has_map(node)) return false;
    if (node.kind == Kind::parameter && node.shape.rank == 1 && graph.sizes.value_or(node.shape[0], 0) < 0)
      return false;
  }
  return true;
}

TEST_CASE("random graphs survive the file format") {
  int tried = 0;
  for (std::uint32_t seed = 0; seed < 400; ++seed) {
    INFO("seed " << seed);
    const RandomCase given = random_case(seed);
    if (!is_dense(given.graph)) continue;
    ++tried;
    std::map<std::string, const OpInfo*> ops;
    for (const Node& node : given.graph.nodes)
      if (node.op_id != 0) ops[node.op->name] = node.op;

    Graph live = given.graph;
    live = without_dead_code(live);
    io::RawTensors tables;
    const io::Json json = io::parse_json(io::GraphWriter(live, tables).run().dump());
    io::GraphSupplies supplies{{}, {}, [&](const std::string& name, Kind) -> const OpInfo& { return *ops.at(name); }};
    for (const auto& [name, x] : tables) supplies.tables.emplace(name, io::read_tensor(x));
    const Graph loaded = io::GraphReader({json, "graph"}, supplies).run();

    const auto evaluate = [&](const Graph& graph) {
      return evaluate_reference(graph, RandomCase::ops(), given.arguments);
    };
    if (given.must_fail)
      CHECK_ERROR(evaluate(loaded), "planted");
    else
      CHECK_NOTHROW(expect_same(evaluate(loaded), evaluate(given.graph)));
  }
  CHECK(tried > 100);
}

}  // namespace
}  // namespace weft::detail
