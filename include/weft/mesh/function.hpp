// A traced function with the programs that it has been partitioned into, apart from all types.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/interpreter/plan_cache.hpp"
#include "weft/mesh/fix_sizes.hpp"
#include "weft/mesh/program.hpp"
#include "weft/transform/lower_complex.hpp"

namespace weft::detail {

/// Any thread may call it.
class MeshFunction {
 public:
  /// `traced` takes dense arguments.
  MeshFunction(const Graph& traced, Registry registry)
      : traced_(without_dead_code(traced)), registry_(std::move(registry)) {
    if (has_complex(traced_))
      fail("partition: a function on a mesh cannot use complex numbers. Keep their parts apart");
    shaping_ = shaping_arguments(traced_);
  }

  [[nodiscard]] std::shared_ptr<const MeshProgram> program_for(const Mesh& mesh,
                                                               const std::vector<MeshArgument>& arguments,
                                                               const std::vector<MeshResult>& results) {
    Key key;
    const auto note = [&](const auto& numbers) {
      key.push_back(numbers.rank);
      key.insert(key.end(), numbers.begin(), numbers.end());
    };
    note(MeshAccess::transport(mesh).grid.sizes);
    for (const MeshArgument& x : arguments) {
      if (x.shards != nullptr) expect_on("partition", mesh, x.shards->layout);
      note(x.whole.dims);
      note(x.placement());
    }
    for (const MeshResult& result : results) {
      if (result.layout) expect_on("partition", mesh, *result.layout);
      note(result.layout ? result.layout->detail_placement : Placement{unset});
      note(result.dims.value_or(Dims{unset}));
      key.push_back(result.replaces(arguments));
    }
    for (const Size size : shaping_) key.push_back(value_of(size, arguments));
    for (const OpCode* code : MeshAccess::ops(mesh).detail_codes) key.push_back(static_cast<Index>(code->info->id));
    return programs_.find_or_make(key, [&] { return make(mesh, arguments, results); });
  }

 private:
  using Key = std::vector<Index>;
  static constexpr int unset = -2;
  static constexpr std::size_t most_programs = 64;

  [[nodiscard]] Index value_of(Size measured, const std::vector<MeshArgument>& arguments) const {
    const MeshArgument& x = arguments[static_cast<std::size_t>(traced_[traced_.sizes[measured].node].number())];
    const void* const data = x.shards != nullptr ? x.shards->first_part().data() : x.whole.data;
    return visit_dtype(x.whole.dtype, [data]<class T>(std::type_identity<T>) {
      return from_bits<Index>(to_bits(*static_cast<const T*>(data)));
    });
  }

  [[nodiscard]] std::shared_ptr<const MeshProgram> make(const Mesh& mesh, const std::vector<MeshArgument>& arguments,
                                                        const std::vector<MeshResult>& results) const {
    std::map<Size, Index> values;
    for (const Size size : shaping_) values[size] = value_of(size, arguments);
    for (const Node& node : traced_.nodes)
      for (int axis = 0; node.kind == Kind::parameter && axis < node.shape.rank; ++axis)
        values[node.shape[axis]] = arguments[static_cast<std::size_t>(node.number())].whole.dims[axis];
    const Graph graph = fix_sizes(traced_, values);

    std::vector<std::optional<Placement>> wanted(results.size());
    for (const Node& node : graph.nodes) {
      if (node.kind != Kind::output) continue;
      const auto number = static_cast<std::size_t>(node.number());
      const MeshResult& result = results[number];
      if (!result.layout) continue;
      const Dims dims = graph.sizes.known(node.shape);
      if (result.dims && *result.dims != dims) refuse_destination("into", dims, *result.dims, false);
      expect_fit(result.subject, dims, *result.layout);
      wanted[number] = result.layout->detail_placement;
    }
    std::vector<Placement> placements;
    placements.reserve(arguments.size());
    for (const MeshArgument& x : arguments) placements.push_back(x.placement());
    std::vector<int> replaced;
    replaced.reserve(results.size());
    for (const MeshResult& result : results) replaced.push_back(result.replaces(arguments));
    return std::make_shared<const MeshProgram>(Partition(graph, MeshAccess::transport(mesh).grid, placements, wanted),
                                               registry_.with(MeshAccess::ops(mesh)), replaced);
  }

  Graph traced_;
  Registry registry_;
  std::vector<Size> shaping_;
  PlanCache<Key, MeshProgram> programs_{most_programs};
};

}  // namespace weft::detail
