// Runs a plan on a device, and keeps what a later call on the same shapes can use again.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "weft/cuda/run/recorder.hpp"
#include "weft/interpreter/plan_cache.hpp"
#include "weft/runtime/thread_loan.hpp"

namespace weft::detail::gpu {

/// Any number of threads may run one, on any devices.
class GpuProgram {
 public:
  const GpuPlan plan;

  template <class... A>
  explicit GpuProgram(A&&... arguments) : plan(std::forward<A>(arguments)...) {}

  /// It returns without waiting for the device, unless an index or a size must be looked at, or the host gets a result.
  void run(const StreamRef& stream, DeviceScratch& scratch, std::span<const DeviceArgument> arguments,
           std::span<const DeviceResult> results, const RunContext& context) const {
    call(stream, scratch, arguments, results, context, false);
  }

  /// Compiles the kernels of a call and grows `scratch` for it, as far as that does not depend on data.
  void rehearse(const StreamRef& stream, DeviceScratch& scratch, std::span<const DeviceArgument> arguments) const {
    try {
      call(stream, scratch, arguments, std::vector<DeviceResult>(static_cast<std::size_t>(plan.plan.graph.outputs)), {},
           true);
    } catch (const Recorder::RehearsalIsOver&) {
      return;
    }
  }

 private:
  static constexpr std::size_t most_recordings = 64;

  /// What it has on one device.
  struct Resident {
    std::vector<DeviceArray> tables;
    PlanCache<std::vector<Index>, Recording> recordings{most_recordings};
  };

  struct Kept : Bindings::Lists {
    std::vector<Index> sizes;

    static Index tensor_bytes() { return 0; }
  };

  void call(const StreamRef& stream, DeviceScratch& scratch, std::span<const DeviceArgument> arguments,
            std::span<const DeviceResult> results, const RunContext& context, bool is_rehearsal) const {
    const std::scoped_lock lock(scratch.mutex);
    const StreamUse use(*stream);
    const ThreadLoan<Kept> kept;
    Bindings::Lists& lists = *kept.operator->();
    Bindings bindings(plan, stream, scratch, arguments, results, lists);
    Resident& resident = resident_on(stream);
    for (auto slot = lists.slots.begin() + Slots(plan.plan.graph).tables; const DeviceArray& table : resident.tables) {
      table.memory->use(stream, DeviceMemory::Access::read);
      *slot++ = table.address;
    }

    Recorder recorder({plan, stream, scratch, arguments, bindings, lists, is_rehearsal}, context, kept->sizes);
    recorder.enter();
    bool has_recorded = false;
    const auto record = [&] {
      has_recorded = true;
      return recorder.record();
    };
    std::shared_ptr<const Recording> recording;
    if (!recorder.is_watched() && !is_rehearsal) recording = resident.recordings.find_or_make(lists.key, record);
    if (recording == nullptr && !has_recorded) recording = record();
    if (recording != nullptr) recorder.send(recording);
    bindings.deliver();
  }

  Resident& resident_on(const StreamRef& stream) const {
    const std::scoped_lock lock(mutex_);
    Resident& resident = residents_[stream->context.ordinal];
    for (std::size_t number = resident.tables.size(); number < plan.table_bytes.size(); ++number) {
      DeviceArray table = allocate(stream, DType::u8, {plan.table_bytes[number]});
      stream->upload(table.address, plan.plan.graph.tables[static_cast<int>(number)], plan.table_bytes[number]);
      stream->wait();
      resident.tables.push_back(std::move(table));
    }
    return resident;
  }

  mutable std::mutex mutex_;
  mutable std::map<int, Resident> residents_;
};

}  // namespace weft::detail::gpu
