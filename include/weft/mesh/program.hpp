// A graph that is partitioned and planned for one mesh, and how the devices run it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/interpreter/executor.hpp"
#include "weft/mesh/partitioner.hpp"
#include "weft/mesh/shards.hpp"
#include "weft/plan/accesses.hpp"

namespace weft::detail {

/// A sharded tensor, or a plain one that every device reads whole.
struct MeshArgument {
  ArrayRef whole;
  const Shards* shards = nullptr;

  static MeshArgument of(const Shards& x) { return {{x.dtype, x.dims}, &x}; }

  [[nodiscard]] Placement placement() const {
    return shards != nullptr ? shards->layout.detail_placement : nowhere_split(whole.dims.rank);
  }
  [[nodiscard]] ArrayRef on(int device) const { return shards != nullptr ? ref_to(shards->part(device)) : whole; }

  /// Whether it is `x`, or a view of one of its parts, as `Sharded::local` gives.
  [[nodiscard]] bool reads(const Shards& x) const {
    if (shards != nullptr) return shards == &x;
    return std::ranges::any_of(x.parts, [&](const AnyTensor& part) {
      const void* const end = static_cast<const std::byte*>(part.data()) + AnyTensorAccess::bytes(part);
      const std::less<> before;
      return !before(whole.data, part.data()) && before(whole.data, end);
    });
  }
};

/// What a caller asks of one result.
struct MeshResult {
  std::optional<Layout> layout{};
  std::string subject{};          // begins the message if the layout does not fit
  std::optional<Dims> dims{};     // those of whatever receives it
  Shards* destination = nullptr;  // has that layout and shape, and may be an argument too

  /// How many of the arguments read its destination.
  [[nodiscard]] auto aliases(const std::vector<MeshArgument>& arguments) const {
    return destination == nullptr
               ? 0
               : std::ranges::count_if(arguments, [&](const MeshArgument& x) { return x.reads(*destination); });
  }
  /// The one argument that is its destination, or `none`.
  [[nodiscard]] int replaces(const std::vector<MeshArgument>& arguments) const {
    const auto found = std::ranges::find(arguments, destination, &MeshArgument::shards);
    return found != arguments.end() && aliases(arguments) == 1 ? static_cast<int>(found - arguments.begin()) : none;
  }
};

template <class Arch>
Registry with_collectives(const Registry& registry) {
  return registry.with(
      {{&op_code<AllReduce, 2, Arch>, &op_code<AllGather, 2, Arch>, &op_code<ReduceScatter, 2, Arch>}});
}

inline bool may_fail(const Plan& plan, const Step& step) {
  return ways_to_fail(plan, step) > 0 && (step.kind != StepKind::routine || !collective_kind(plan.graph[step.node]));
}

/// The first position outside all regions from which no step can fail on its data.
inline int first_safe_step(const Plan& plan) {
  int safe = plan.entry_steps;
  for (int position = safe, region_end = 0; position < plan.steps.size(); ++position) {
    const Step& step = plan.steps[position];
    if (step.kind == StepKind::open) region_end = std::max(region_end, step.index);
    if (may_fail(plan, step)) safe = std::max(position, region_end) + 1;
  }
  return safe;
}

/// A plan that overwrites an argument only where nothing can fail afterwards.
inline TilePlan plan_safely(const Graph& graph, const Registry& registry, const std::vector<int>& offers) {
  TilePlan tiles(graph, registry, offers);
  const Plan& plan = tiles.plan;
  std::vector<int> safe_offers = tiles.replaced;
  const Overwrites overwrites(plan);
  for (const int safe = first_safe_step(plan); const PlanOutput& output : plan.outputs)
    if (const int first = overwrites.first_write(output); first != none && first < safe)
      safe_offers[static_cast<std::size_t>(plan.graph[output.node].number())] = none;
  if (safe_offers != tiles.replaced) return {graph, registry, safe_offers};
  return tiles;
}

/// It never changes, so any number of threads may run it.
class MeshProgram {
 public:
  /// `registry` has the collectives. `replaced` has `MeshResult::replaces` for each result.
  MeshProgram(Partition partition, const Registry& registry, const std::vector<int>& replaced)
      : partition_(std::move(partition)),
        tiles_(plan_safely(partition_.graph, registry, replaced)),
        safe_step_(first_safe_step(tiles_.plan)) {}

  /// Returns the results, of which those with a destination are empty. After an error the arguments are as they were,
  /// and the elements of any other destination are unspecified.
  [[nodiscard]] std::vector<Shards> run(const Mesh& mesh, const std::vector<MeshArgument>& arguments,
                                        const std::vector<MeshResult>& results) const {
    Transport& transport = MeshAccess::transport(mesh);
    std::vector<Shards> fresh;
    std::vector<Shards*> targets;
    fresh.reserve(results.size());
    for (std::size_t number = 0; const MeshResult& result : results) {
      Shards& spare = fresh.emplace_back(Layout::detail_of(mesh, partition_.results[number]));
      const bool must_wait = tiles_.replaced[number++] == none && result.aliases(arguments) > 0;
      targets.push_back(result.destination == nullptr || must_wait ? &spare : result.destination);
    }
    transport.on_each_device([&](int device) { run_device(transport, device, arguments, targets); });
    for (std::size_t number = 0; number < results.size(); ++number) {
      if (targets[number] != &fresh[number]) continue;
      fresh[number].take_shape_from_parts();
      if (results[number].destination != nullptr) *results[number].destination = std::move(fresh[number]);
    }
    return fresh;
  }

  [[nodiscard]] const Partition& partition() const { return partition_; }
  [[nodiscard]] const TilePlan& tiles() const { return tiles_; }

 private:
  void run_device(Transport& transport, int device, const std::vector<MeshArgument>& arguments,
                  const std::vector<Shards*>& targets) const {
    std::vector<ArrayRef> own;
    own.reserve(tiles_.parameters.size());
    for (const MeshArgument& x : arguments) own.push_back(x.on(device));
    struct {
      Link link;
      Index position = 0;
      std::uint64_t address = 0;
    } axes[max_rank];
    for (int axis = 0; axis < transport.grid.sizes.rank; ++axis) {
      if (transport.grid.size(axis) == 1) continue;
      auto& [link, position, address] = axes[axis];
      link = {&transport, device, axis};
      position = transport.grid.position(device, axis);
      address = std::bit_cast<std::uintptr_t>(&link);
      own.insert(own.end(), {{DType::i64, {}, &position}, {DType::u64, {}, &address}});
    }
    const auto place = [&](std::size_t number, DType dtype, const Dims& dims) {
      return AnyTensorAccess::reset(targets[number]->part(device), dtype, dims);
    };
    // No device overwrites an argument until all are past the last step that can fail. An empty collective along each
    // axis in turn ends only once all have come, and is an error if one has failed.
    const auto wait_for_all = [&] {
      if (safe_step_ == tiles_.plan.entry_steps ||
          std::ranges::all_of(tiles_.replaced, [](int x) { return x == none; }))
        return;
      for (int axis = 0; axis < transport.grid.sizes.rank; ++axis) transport.exchange({.device = device, .axis = axis});
    };
    const RunContext context;
    TileExecutor(tiles_, context).run([&](std::size_t number) { return own[number]; }, place, safe_step_, wait_for_all);
  }

  Partition partition_;
  TilePlan tiles_;
  int safe_step_;
};

}  // namespace weft::detail
