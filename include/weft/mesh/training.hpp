// Runs the steps of `fit`, `evaluate` and `predict` on the mesh of a sharded model.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>

#include "weft/mesh/partition.hpp"
#include "weft/nn/fit.hpp"

namespace weft::detail::learn {

/// The axis of a mesh over which the examples of each batch are split.
inline constexpr const char* batch_axis = "batch";

/// Splits each tensor of a batch by its rows. One that the axis does not divide, as in a short last batch, goes whole
/// to every device: padding would change what a mean or a user's loss gives.
template <class Batch>
auto split_batch(const Mesh& mesh, const Batch& batch) {
  const auto split = [&]<class Leaf>(const Leaf& leaf) {
    Placement placement = nowhere_split(ShardedFor<Leaf>::rank);
    if constexpr (ShardedFor<Leaf>::rank > 0)
      if (mesh.contains(batch_axis) && leaf.extent(0) % mesh.size(batch_axis) == 0)
        placement[0] = MeshAccess::axis(mesh, "fit", batch_axis);
    return ShardedFor<Leaf>(detail::split_up("the batch", leaf, Layout::detail_of(mesh, placement)));
  };
  return tree::map(split, batch);
}

/// Refuses a mesh along one of whose axes every device would do the same work.
void expect_no_idle_axis(const OnMesh auto& model) {
  const Mesh& mesh = detail::mesh_of(model);
  for (int number = 0; const MeshAxis& axis : mesh.axes()) {
    bool is_used = axis.size == 1 || axis.name == batch_axis;
    const auto look = [&]<class Leaf>([[maybe_unused]] const Leaf& leaf) {
      if constexpr (is_sharded<Leaf>)
        is_used = is_used || std::ranges::count(leaf.layout().detail_placement, number) > 0;
    };
    tree::for_each(look, model);
    if (!is_used)
      fail("fit: the axis '" + axis.name + "' of the mesh " + axes_text(mesh.axes()) +
           " splits no variable, so its devices would repeat each other's work. Check the rules with report_layouts, "
           "or name it 'batch' to split the examples");
    ++number;
  }
}

inline namespace WEFT_DETAIL_ARCH {

template <OnMesh Model>
class Runner<Model> {
 public:
  /// The devices are the threads here, so a pool is of no use.
  explicit Runner(const PoolRef& /*pool*/) {}

  static auto together(const Model& model, const auto& work) {
    return MeshAccess::transport(mesh_of(model)).result_of(work);
  }

  /// Without a seed, each process has drawn a key of its own. Call it within `together`.
  static rng::Key common_key(const Model& model, rng::Key key) {
    for (std::uint32_t& word : key)
      word = static_cast<std::uint32_t>(MeshAccess::transport(mesh_of(model)).from_first(word));
    return key;
  }

  /// Refuses a batch size with which every device would do all the work.
  static void expect_suitable(const Model& model, [[maybe_unused]] const char* operation, const auto& source) {
    if constexpr (requires { source.rows_per_batch(); })
      if (const Mesh& mesh = mesh_of(model);
          mesh.contains(batch_axis) && source.rows_per_batch() % mesh.size(batch_axis) != 0)
        fail(operation + (": the batch size is " + std::to_string(source.rows_per_batch())) + ", which the " +
             std::to_string(mesh.size(batch_axis)) + " devices of the mesh axis 'batch' do not divide");
  }

  /// Each running average has the layout of its weight.
  static auto initial_state(const Model& model, const Optimizer auto& optimizer) {
    learn::expect_no_idle_axis(model);
    const auto zeros_for = []<class Leaf>(const Leaf& weight) {
      if constexpr (is_sharded<Leaf>) {
        using T = Widened<typename Leaf::value_type>;
        return Like<Sharded, T, Leaf>(Shards::zeros(dtype_of<T>, weight.detail_shards.dims, weight.layout()));
      } else {
        return learn::zero_slot(weight);
      }
    };
    return learn::initial_state(optimizer, [&] { return tree::map(zeros_for, model); });
  }

  template <class Loss>
  Outcome train(Model& model, auto& optimizer, rng::Key& key, const auto& x, const auto& y) const {
    if (const Mesh* const own = detail::first_mesh(optimizer); own != nullptr && *own != mesh_of(model))
      fail("the model lies on the mesh " + axes_text(mesh_of(model).axes()) +
           ", but the optimiser's state on another, " + axes_text(own->axes()) +
           ". Make a training_state for this model, and load a checkpoint into both");
    Outcome outcome;
    auto scores = std::tie(outcome.loss, outcome.accuracy, outcome.sound);
    PartitionedFunction<TrainStep<Loss>>().into(std::tie(model, optimizer, key, scores), model, optimizer, key,
                                                learn::split_batch(mesh_of(model), x),
                                                learn::split_batch(mesh_of(model), y));
    return outcome;
  }

  template <class Loss>
  [[nodiscard]] Outcome test(const Model& model, const auto& x, const auto& y) const {
    Outcome outcome;
    PartitionedFunction<TestStep<Loss>>().into(std::tie(outcome.loss, outcome.accuracy), model,
                                               learn::split_batch(mesh_of(model), x),
                                               learn::split_batch(mesh_of(model), y));
    return outcome;
  }

  [[nodiscard]] auto predict(const Model& model, const auto& x) const {
    return weft::unshard(PartitionedFunction<PredictStep>()(model, learn::split_batch(mesh_of(model), x)));
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::learn
