// Runs the steps of `fit`, `evaluate` and `predict` on the device that a model is on.
#pragma once

#include <optional>
#include <tuple>
#include <type_traits>

#include "weft/cuda/device.hpp"
#include "weft/nn/steps.hpp"

namespace weft::detail {
namespace gpu {

template <class X>
struct IsOffDevice : std::bool_constant<!OnDevice<X>> {};

/// A tree with at least one tensor on a device.
template <class X>
concept HasDeviceLeaf = !tree::every_leaf<IsOffDevice, X>;

/// What is on the host is made dense on its way.
template <class X>
using StepForm = std::conditional_t<Scalar<X>, LeafForm<X>, LeafSpec<X>>;

/// The default stream of the card that has the first tensor.
cuda::Device device_of(const HasDeviceLeaf auto& model) {
  const DeviceMemory* first = nullptr;
  const auto look = [&]<class Leaf>([[maybe_unused]] const Leaf& leaf) {
    if constexpr (OnDevice<Leaf>)
      if (first == nullptr) first = leaf.detail_array.memory.get();
  };
  tree::for_each(look, model);
  if (first == nullptr) fail("cuda: the model's tensors have no values yet, or have been moved from");
  return cuda::Device(first->context.ordinal);
}

}  // namespace gpu

namespace learn {
inline namespace WEFT_DETAIL_ARCH {

/// The weights and their running averages stay on the device. Each batch travels there, with the optimiser's few
/// settings, and the scores come back.
template <gpu::HasDeviceLeaf Model>
class Runner<Model> {
 public:
  /// The host does too little here for a pool to be of use.
  explicit Runner(const PoolRef& /*pool*/) {}

  static auto together(const Model& /*model*/, const auto& work) { return work(); }
  static rng::Key common_key(const Model& /*model*/, const rng::Key& key) { return key; }
  static void expect_suitable(const Model& /*model*/, const char* /*operation*/, const auto& /*source*/) {}

  static auto initial_state(const Model& model, const Optimizer auto& optimizer) {
    const cuda::Device device = gpu::device_of(model);
    const auto zeros_for = [&]<class Leaf>(const Leaf& weight) {
      if constexpr (gpu::OnDevice<Leaf>) {
        using T = Widened<typename Leaf::value_type>;
        return Like<cuda::Tensor, T, Leaf>(
            gpu::zeros_on(device.detail_queue().stream, dtype_of<T>, weight.detail_array.dims));
      } else {
        return learn::zero_slot(weight);
      }
    };
    return learn::initial_state(optimizer, [&] { return tree::map(zeros_for, model); });
  }

  template <class Loss>
  Outcome train(Model& model, auto& optimizer, rng::Key& key, const auto& x, const auto& y) const {
    Outcome outcome;
    auto scores = std::tie(outcome.loss, outcome.accuracy, outcome.sound);
    auto targets = std::tie(model, optimizer, key, scores);
    call<TrainStep<Loss>>(model, optimizer, key, x, y).run(queue_for(model), targets);
    return outcome;
  }

  template <class Loss>
  [[nodiscard]] Outcome test(const Model& model, const auto& x, const auto& y) const {
    Outcome outcome;
    auto targets = std::tie(outcome.loss, outcome.accuracy);
    call<TestStep<Loss>>(model, x, y).run(queue_for(model), targets);
    return outcome;
  }

  [[nodiscard]] auto predict(const Model& model, const auto& x) const {
    auto step = call<PredictStep>(model, x);
    typename decltype(step)::Result results{};
    step.run(queue_for(model), results);
    return device_->get(results);  // NOLINT(*-unchecked-optional-access): `queue_for` has set it
  }

 private:
  template <class Step, class... A>
  static auto call(const A&... arguments) {
    return gpu::DeviceCall<Step, tree::Map<gpu::StepForm, A>...>(arguments...);
  }

  const gpu::Queue& queue_for(const Model& model) const {
    return (device_ ? *device_ : device_.emplace(gpu::device_of(model))).detail_queue();
  }

  mutable std::optional<cuda::Device> device_;
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace learn
}  // namespace weft::detail
