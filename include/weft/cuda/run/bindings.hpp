// Gives one call's arguments and results their addresses, and decides which results may be written in place.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "weft/cuda/launch/plan.hpp"
#include "weft/cuda/run/scratch.hpp"
#include "weft/function/destination.hpp"

namespace weft::detail::gpu {

/// The slots are those of the arguments, the results, the tables, the fault and the blocks, in that order.
struct Slots {
  int results, tables, fault, blocks;

  explicit Slots(const Graph& graph)
      : results(graph.parameters),
        tables(results + graph.outputs),
        fault(tables + graph.tables.size()),
        blocks(fault + 1) {}
};

class Bindings {
 public:
  /// What a thread keeps from call to call.
  struct Lists {
    std::vector<Address> slots;
    std::vector<Index> key;  // all that the launches depend on
    std::vector<Span> spans;
    std::vector<bool> is_staged;  // for each result: it waits in scratch memory until the call has succeeded
  };

  Bindings(const GpuPlan& plan, const StreamRef& stream, DeviceScratch& scratch,
           std::span<const DeviceArgument> arguments, std::span<const DeviceResult> results, Lists& lists)
      : plan_(plan), stream_(stream), scratch_(scratch), arguments_(arguments), results_(results), lists_(lists) {
    lists.slots.assign(static_cast<std::size_t>(Slots(plan.plan.graph).blocks), 0);
    lists.spans.assign(arguments.size() + results.size(), {});
    lists.is_staged.assign(results.size(), false);
    lists.key.clear();
    for (std::size_t number = 0; number < arguments.size(); ++number) bind(number);
  }

  Bindings(const Bindings&) = delete;
  Bindings& operator=(const Bindings&) = delete;
  ~Bindings() {
    if (!fresh_.empty()) stream_->mark();  // for the memory that is freed next
    if (reads_host_) driver().wait_for_stream(stream_->handle);
  }

  /// Finds memory for a result. `overwriting` is null if its shape depends on data, so that it is only copied there
  /// last.
  void place(const Node& output, const Dims& dims, const GpuPlan::Overwriting* overwriting) {
    const auto number = static_cast<std::size_t>(output.number());
    const std::size_t slot = arguments_.size() + number;
    const DeviceResult& result = results_[number];
    if (result.on_device == nullptr) {
      if (result.on_host)  // which a rehearsal lacks
        downloads_[overwriting == nullptr ? 1 : 0].add(
            slot, static_cast<std::byte*>(result.on_host(output.dtype, dims)), byte_count("run", output.dtype, dims));
      return lists_.key.push_back(0);
    }
    const DeviceArray* array = result.on_device;
    if (std::ranges::count(fresh_, array, [](const auto& each) { return each.first; }) > 0) refuse_sharing();
    if (array->dims != dims && !result.may_resize) refuse_destination("into", dims, array->dims, false);
    if (array->dims != dims || array->dtype != output.dtype || array->memory == nullptr)
      array = &fresh_.emplace_back(result.on_device, allocate(stream_, output.dtype, dims)).second;
    use(*array, stream_, DeviceMemory::Access::write);
    lists_.slots[slot] = array->address;
    lists_.key.push_back(array->address % 16 == 0 ? 0 : 1);
    if (array == result.on_device) compare(slot, *array, overwriting);
  }

  /// Sends the arguments that are on the host.
  void upload() {
    if (uploads_.empty()) return;
    uploads_.place(stream_, scratch_, DeviceScratch::arguments, lists_.slots);
    reads_host_ = uploads_.upload(*stream_);
  }

  /// Follows `place`, for the results that go to the host.
  void reserve_downloads(bool are_late) {
    if (Parcel<std::byte>& parcel = downloads_[are_late ? 1 : 0]; !parcel.empty())
      parcel.place(stream_, scratch_, are_late ? DeviceScratch::late_results : DeviceScratch::results, lists_.slots);
  }

  /// Once nothing can fail.
  void deliver() {
    for (Parcel<std::byte>& parcel : downloads_)
      if (!parcel.empty()) parcel.download(*stream_);
    for (auto& [destination, array] : fresh_) std::swap(*destination, array);
  }

 private:
  [[noreturn]] static void refuse_sharing() { fail("into: two destinations share memory"); }

  void bind(std::size_t number) {
    const DeviceArgument& argument = arguments_[number];
    Address& slot = lists_.slots[number];
    if (argument.on_device != nullptr) {
      use(*argument.on_device, stream_, DeviceMemory::Access::read);
      slot = argument.on_device->address;
      lists_.spans[number] = Span::of(*argument.on_device);
    } else if (plan_.by_value[number]) {
      std::memcpy(&slot, argument.array.data, static_cast<std::size_t>(bytes_of(argument.array.dtype)));
    } else {
      uploads_.add(number, static_cast<const std::byte*>(argument.array.data), std::ssize(argument.array.bytes()));
    }
    lists_.key.push_back(argument.on_device == nullptr || slot % 16 == 0 ? 0 : 1);
  }

  /// Looks for other memory of the call that a result overlaps.
  void compare(std::size_t slot, const DeviceArray& array, const GpuPlan::Overwriting* overwriting) {
    const Span span = Span::of(array);
    for (std::size_t other = 0; other < lists_.spans.size(); ++other) {
      if (!span.overlaps(lists_.spans[other])) continue;
      if (other >= arguments_.size()) refuse_sharing();
      if (overwriting == nullptr) continue;
      const DeviceArray& argument = *arguments_[other].on_device;
      const bool coincides =
          span == lists_.spans[other] && !argument.strides && bytes_of(argument.dtype) == bytes_of(array.dtype);
      const bool is_exposed = overwriting->is_exposed && std::cmp_not_equal(overwriting->except_over, other);
      if (!coincides || is_exposed || overwriting->is_in_the_way[other])
        lists_.is_staged[slot - arguments_.size()] = true;
      lists_.key.push_back(2 * static_cast<Index>(other) + (coincides ? 2 : 3));
    }
    lists_.spans[slot] = span;
  }

  const GpuPlan& plan_;
  const StreamRef& stream_;
  DeviceScratch& scratch_;
  std::span<const DeviceArgument> arguments_;
  std::span<const DeviceResult> results_;
  Lists& lists_;
  Parcel<const std::byte> uploads_;
  Parcel<std::byte> downloads_[2];  // the second for shapes that depend on data
  std::vector<std::pair<DeviceArray*, DeviceArray>> fresh_;
  bool reads_host_ = false;
};

}  // namespace weft::detail::gpu
