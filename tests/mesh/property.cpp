// Random graphs under random layouts give what the reference evaluator gives on whole tensors.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "support/dense_case.hpp"
#include "support/test.hpp"
#include "weft/mesh/describe.hpp"
#include "weft/mesh/function.hpp"

namespace weft::detail {
namespace {

Layout random_layout(std::mt19937& random, const Mesh& mesh, const Dims& dims) {
  Placement placement = nowhere_split(dims.rank);
  for (int over = 0; over < std::ssize(mesh.axes()); ++over) {
    for (int attempt = 0; attempt < 2 && dims.rank > 0; ++attempt) {
      const auto axis = static_cast<int>(random() % static_cast<unsigned>(dims.rank));
      if (placement[axis] != none || dims[axis] % mesh.axes()[static_cast<std::size_t>(over)].size != 0) continue;
      placement[axis] = over;
      break;
    }
  }
  return Layout::detail_of(mesh, placement);
}

/// Counts the collectives that ran, by kind.
std::vector<PlainArray> run_on(const Mesh& mesh, std::uint32_t seed, const RandomCase& given,
                               const std::vector<PlainArray>& expected, std::map<CollectiveKind, int>& counts) {
  std::mt19937 random(seed);
  std::vector<Shards> shards;
  for (const PlainArray& x : given.arguments)
    shards.emplace_back(x.dtype, x.dims, random_layout(random, mesh, x.dims)).write(0, x.to_memory());
  std::vector<MeshArgument> arguments;
  arguments.reserve(shards.size());
  for (const Shards& x : shards) arguments.push_back(MeshArgument::of(x));

  std::vector<MeshResult> wanted(static_cast<std::size_t>(given.graph.outputs));
  for (const Node& node : given.graph.nodes)
    if (node.kind == Kind::output && !expected.empty() && !given.graph.sizes.is_late(node.shape) && random() % 2 == 0)
      wanted[static_cast<std::size_t>(node.number())].layout =
          random_layout(random, mesh, expected[static_cast<std::size_t>(node.number())].dims);

  // Where an argument has a result's type and shape, that result may overwrite it.
  for (std::size_t number = 0; number < shards.size() && !expected.empty(); ++number) {
    const auto fits = [&](const Node& node) {
      const PlainArray& x = expected[static_cast<std::size_t>(node.number())];
      return !given.graph.sizes.is_late(node.shape) &&
             wanted[static_cast<std::size_t>(node.number())].destination == nullptr &&
             x.dtype == shards[number].dtype && x.dims == shards[number].dims;
    };
    const Node* const output = std::ranges::find_if(
        given.graph.nodes, [&](const Node& node) { return node.kind == Kind::output && fits(node); });
    if (output != given.graph.nodes.end())
      wanted[static_cast<std::size_t>(output->number())] = {shards[number].layout, "", shards[number].dims,
                                                            &shards[number]};
  }

  const auto program =
      MeshFunction(given.graph, with_collectives<simd::Native>(registry())).program_for(mesh, arguments, wanted);
  const MeshPlan plan = describe_program(*program, mesh, arguments, std::vector<std::string>(arguments.size()));
  for (const Collective& collective : plan.collectives) ++counts[collective.kind];

  std::vector<PlainArray> results;
  for (const Shards& fresh : program->run(mesh, arguments, wanted)) {
    const MeshResult& asked = wanted[results.size()];
    const Shards& result = asked.destination != nullptr ? *asked.destination : fresh;
    insist(result.layout == asked.layout.value_or(result.layout), "a layout is wrong");
    std::vector<std::byte> whole(static_cast<std::size_t>(result.bytes()));
    result.read_all(whole.data());
    results.push_back(PlainArray::from_memory(result.dtype, result.dims, whole.data()));
    // Reading looks only at the first copy of each part.
    Shards again(result.dtype, result.dims, result.layout);
    again.write(0, whole);
    for (int device = 0; device < mesh.size(); ++device) {
      const auto plain = [&](const Shards& x) {
        return PlainArray::from_memory(x.dtype, x.part_dims(), x.part(device).data());
      };
      expect_same({plain(result)}, {plain(again)});
    }
  }
  return results;
}

TEST_CASE("random graphs under random layouts equal the unsharded result") {
  const Mesh meshes[]{Mesh({{"a", 2}}), Mesh({{"a", 2}, {"b", 2}}), Mesh({{"a", 3}, {"b", 1}, {"c", 2}})};
  std::map<CollectiveKind, int> counts;
  for (std::uint32_t seed = 0; seed < seeds(); ++seed) {
    const RandomCase given = dense_case(seed);
    const Mesh& mesh = meshes[seed % 3];
    if (given.must_fail) {
      CHECK_ERROR(run_on(mesh, seed, given, {}, counts), "planted");
      continue;
    }
    try {
      const auto expected = evaluate_reference(given.graph, RandomCase::ops(), given.arguments, given.slots);
      expect_same(run_on(mesh, seed, given, expected, counts), expected);
    } catch (const Error& error) {
      FAIL("seed " << seed << ", " << error.what() << "\n" << graph_text(given.graph));
    }
  }
  CHECK(counts.size() == 3);
}

}  // namespace
}  // namespace weft::detail
