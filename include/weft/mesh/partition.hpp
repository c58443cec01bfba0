// `partition`: runs any function on the devices of a mesh.
#pragma once

#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/function/compile.hpp"
#include "weft/interpreter/builtin_ops.hpp"
#include "weft/mesh/describe.hpp"
#include "weft/mesh/distribute.hpp"
#include "weft/mesh/function.hpp"
#include "weft/mesh/leaves.hpp"

namespace weft {
namespace detail {

/// A function that its type alone can make.
template <class F>
concept Partitionable = std::is_empty_v<F> && std::is_default_constructible_v<F>;

/// The mesh of the first sharded leaf, or else that of the layouts which the results must have.
Mesh mesh_for_call(const std::vector<MeshResult>& results, const auto&... trees) {
  if (const Mesh* const mesh = detail::first_mesh(trees...)) return *mesh;
  for (const MeshResult& result : results)
    if (result.layout) return result.layout->mesh();
  fail("partition: no argument is sharded, so there is no mesh to run on. Pass a LayoutMap to partition");
}

inline namespace WEFT_DETAIL_ARCH {

/// `F` on arguments of the types `A`. It is traced on first use.
template <class F, class... A>
struct OnDevices {
  using Traced = Source<F, 0, tree::Map<MeshForm, A>...>;
  using Result = tree::Map<ShardedFor, typename Traced::Result>;
};

template <class Traced, class Arch = simd::Native>
MeshFunction& mesh_function() {
  static MeshFunction function = [] {
    Builder builder;
    Traced::trace(builder);
    return MeshFunction(builder.graph, with_collectives<Arch>(builtin_ops<Arch>()));
  }();
  return function;
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// What `partition` returns. It takes `Sharded` tensors, and plain ones and numbers, which count as replicated. Every
/// process of the mesh must make the same calls.
template <detail::Partitionable F>
class PartitionedFunction {
 public:
  explicit PartitionedFunction(std::optional<LayoutMap> results = std::nullopt) : map_(std::move(results)) {}

  /// Runs the function, and returns its results as `Sharded` tensors.
  template <detail::Shardable... A>
  auto operator()(const A&... arguments) const {
    using namespace detail;
    using Call = OnDevices<F, A...>;
    const std::vector<MeshResult> results = wanted<typename Call::Result>();
    const Mesh mesh = detail::mesh_for_call(results, arguments...);
    std::vector<Shards> computed = run<Call>(mesh, results, arguments...);
    auto next = computed.begin();
    return tree::make<typename Call::Result>(
        [&]<class Leaf>(std::type_identity<Leaf>) { return Leaf(std::move(*next++)); });
  }

  /// Runs the function into tensors of the results' shapes, which keep their layouts, and may be arguments too.
  template <class Destination, detail::Shardable... A>
  void into(Destination&& destination, const A&... arguments) const {
    using namespace detail;
    using Call = OnDevices<F, A...>;
    if constexpr (tree::all_leaves<ReceivesOnMesh, Destination, typename Call::Result>()) {
      const Mesh mesh = detail::mesh_for_call({}, arguments..., destination);
      const MeshDestinations targets(destination, mesh);
      targets.finish(run<Call>(mesh, targets.results, arguments...));
    } else {
      refuse<DestinationDoesNotFit<std::remove_cvref_t<Destination>, typename Call::Result>>();
    }
  }

  /// What a call on these arguments would do. It runs nothing, so one process may ask alone.
  template <detail::Shardable... A>
  [[nodiscard]] MeshPlan plan(const A&... arguments) const {
    using namespace detail;
    using Call = OnDevices<F, A...>;
    const std::vector<MeshResult> results = wanted<typename Call::Result>();
    const Mesh mesh = detail::mesh_for_call(results, arguments...);
    const MeshArguments given(arguments...);
    return describe_program(*mesh_function<typename Call::Traced>().program_for(mesh, given.all, results), mesh,
                            given.all, outline_of_type<std::tuple<tree::Map<MeshForm, A>...>>().leaf_names({}));
  }

 private:
  template <class Result>
  [[nodiscard]] std::vector<detail::MeshResult> wanted() const {
    using namespace detail;
    if (!map_) return std::vector<MeshResult>(tree::leaf_count<Result>);
    std::vector<MeshResult> results;
    for (const Assignment& each : assign_layouts("partition", outline_of_type<Result>(), *map_))
      results.push_back({each.layout, "partition: " + each.subject()});
    return results;
  }

  template <class Call>
  static std::vector<detail::Shards> run(const Mesh& mesh, const std::vector<detail::MeshResult>& results,
                                         const auto&... arguments) {
    using namespace detail;
    Transport& transport = MeshAccess::transport(mesh);
    return transport.result_of([&] {
      (detail::validate(arguments), ...);
      const MeshArguments given(arguments...);
      given.expect_same_everywhere(transport);
      return mesh_function<typename Call::Traced>()
          .program_for(mesh, given.all, results)
          ->run(mesh, given.all, results);
    });
  }

  std::optional<LayoutMap> map_;
};

/// Makes a lambda without captures, or a compiled function, run on the mesh of its arguments. Each result comes in the
/// layout that it is computed in. With a map, each comes in the layout of its path, as `distribute` would give it, so a
/// function that makes a model from a key makes it straight in its shards.
template <detail::Partitionable F>
[[nodiscard]] PartitionedFunction<F> partition(const F& /*function*/, std::optional<LayoutMap> results = std::nullopt) {
  return PartitionedFunction<F>(std::move(results));
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
