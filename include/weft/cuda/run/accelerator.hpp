// A device as sessions and loaded models use it.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "weft/cuda/run/program.hpp"
#include "weft/cuda/run/transfers.hpp"

namespace weft::detail::gpu {

/// A stream, and the scratch memory of the calls on it.
struct Queue {
  StreamRef stream;
  std::shared_ptr<DeviceScratch> scratch = std::make_shared<DeviceScratch>();
};

class GpuAccelerator final : public Accelerator {
 public:
  GpuAccelerator(Queue queue, OpTexts ops) : queue_(std::move(queue)), ops_(std::move(ops)) {}

  [[nodiscard]] std::unique_ptr<const DeviceProgram> plan(const Graph& graph) const override {
    return std::make_unique<const Planned>(queue_, graph, ops_);
  }
  [[nodiscard]] DeviceArray put(const ArrayRef& x) const override { return uploaded(queue_.stream, x); }
  [[nodiscard]] AnyTensor get(const DeviceArray& x) const override {
    AnyTensor copy;
    download(queue_.stream, AnyTensorAccess::reset(copy, x.dtype, x.dims), x);
    return copy;
  }

 private:
  class Planned final : public DeviceProgram {
   public:
    Planned(Queue queue, const Graph& graph, const OpTexts& ops) : queue_(std::move(queue)), program_(graph, ops) {}

    [[nodiscard]] const Plan& plan() const override { return program_.plan.plan; }
    void run(std::span<const DeviceArgument> arguments, std::span<const DeviceResult> results,
             const RunContext& context) const override {
      program_.run(queue_.stream, *queue_.scratch, arguments, results, context);
    }

   private:
    Queue queue_;
    GpuProgram program_;
  };

  Queue queue_;
  OpTexts ops_;
};

}  // namespace weft::detail::gpu
