// A graph that is partitioned and planned for one mesh, and how the devices run it.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/mesh/partitioner.hpp"
#include "weft/mesh/plan.hpp"
#include "weft/mesh/shards.hpp"
#include "weft/session/runnable.hpp"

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
};

/// What a caller asks of one result.
struct MeshResult {
  std::optional<Layout> layout{};
  std::string subject{};          // begins the message if the layout does not fit
  std::optional<Dims> dims{};     // those of whatever receives it
  Shards* destination = nullptr;  // has that layout and shape, and may be an argument too

  /// How many of the arguments are its destination.
  [[nodiscard]] auto aliases(const std::vector<MeshArgument>& arguments) const {
    return destination == nullptr ? 0 : std::ranges::count(arguments, destination, &MeshArgument::shards);
  }
  /// The one argument that is its destination, or `none`.
  [[nodiscard]] int replaces(const std::vector<MeshArgument>& arguments) const {
    if (aliases(arguments) != 1) return none;
    return static_cast<int>(std::ranges::find(arguments, destination, &MeshArgument::shards) - arguments.begin());
  }
};

template <class Arch>
Registry with_collectives(const Registry& registry) {
  return registry.with(
      {{&op_code<AllReduce, 2, Arch>, &op_code<AllGather, 2, Arch>, &op_code<ReduceScatter, 2, Arch>}});
}

/// It never changes, so any number of threads may run it.
class MeshProgram {
 public:
  /// `registry` has the collectives. `replaced` has `MeshResult::replaces` for each result.
  MeshProgram(Partition partition, const Registry& registry, std::vector<int> replaced)
      : partition_(std::move(partition)), tiles_(partition_.graph, registry, std::move(replaced)) {}

  /// Returns the results, of which those with a destination are empty. After an error, the elements of a destination
  /// are unspecified.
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

  /// `names` has one for each argument.
  [[nodiscard]] MeshPlan describe(const Mesh& mesh, const std::vector<MeshArgument>& arguments,
                                  const std::vector<std::string>& names) const {
    MeshPlan plan;
    std::string indent;
    const auto line = [&](const std::string& text) { plan.text += indent + text + '\n'; };
    line("mesh " + axes_text(mesh.axes()));
    for (std::size_t number = 0; const MeshArgument& x : arguments)
      line("argument " + names[number++] + ": " + type_text(x.whole.dtype, x.whole.dims) + " as " +
           placement_text(mesh.axes(), x.placement()));
    const Graph& graph = tiles_.plan.graph;
    for (const Step& step : tiles_.plan.steps) {
      if (step.kind == StepKind::close) indent.resize(indent.size() - 2);
      if (step.kind == StepKind::kernel) line(kernel_name(tiles_.plan, step.index));
      if (step.kind != StepKind::open && step.kind != StepKind::routine) continue;
      const Node& node = graph[step.node];
      line(is_collective(node) ? collective_text(node, plan.collectives.emplace_back(collective_of(node, mesh)))
                               : node_title(graph, node));
      if (step.kind == StepKind::open) indent += "  ";
    }
    for (std::size_t number = 0; number < partition_.results.size(); ++number)
      line("result " + std::to_string(number) + " as " + placement_text(mesh.axes(), partition_.results[number]));
    line("each device sends " + std::to_string(plan.bytes()) + " bytes");
    return plan;
  }

 private:
  static std::string type_text(DType dtype, const Dims& dims) {
    return name_of(dtype) + (' ' + shape_text(dims, true));
  }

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
      AnyTensor& part = targets[number]->part(device);
      AnyTensorAccess::reset(part, dtype, dims);
      return part.data();
    };
    const RunContext context;
    TileExecutor(tiles_, context).run([&](std::size_t number) { return own[number]; }, place);
  }

  [[nodiscard]] Dims operand_dims(const Node& node) const {
    return tiles_.plan.graph.sizes.known(tiles_.plan.graph[node.operands[0]].shape);
  }

  [[nodiscard]] Collective collective_of(const Node& node, const Mesh& mesh) const {
    const Note& note = partition_.notes[node.bits];
    const MeshAxis& axis = mesh.axes()[static_cast<std::size_t>(note.axis)];
    const CollectiveKind kind = node.op_id == op_id<AllReduce>   ? CollectiveKind::all_reduce
                                : node.op_id == op_id<AllGather> ? CollectiveKind::all_gather
                                                                 : CollectiveKind::reduce_scatter;
    const Dims dims = operand_dims(node);
    if (std::ranges::any_of(dims, [](Index extent) { return extent < 0; })) return {kind, axis.name, dyn, note.reason};
    const Index to_others = checked_size("plan", dims, 1) * bytes_of(node.dtype) * (axis.size - 1);
    const Index bytes = kind == CollectiveKind::all_gather   ? to_others
                        : kind == CollectiveKind::all_reduce ? 2 * to_others / axis.size
                                                             : to_others / axis.size;
    return {kind, axis.name, bytes, note.reason};
  }

  [[nodiscard]] std::string collective_text(const Node& node, const Collective& collective) const {
    return node.op->name + (" over " + collective.axis) + ": " + type_text(node.dtype, operand_dims(node)) + ", " +
           (collective.bytes == dyn ? "dyn" : std::to_string(collective.bytes)) + " bytes, " + collective.reason;
  }

  Partition partition_;
  TilePlan tiles_;
};

}  // namespace weft::detail
