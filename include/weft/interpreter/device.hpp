// What sessions and loaded models know of a device. <weft/cuda.hpp> has the only code behind it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "weft/dynamic/any_tensor.hpp"
#include "weft/interpreter/run_context.hpp"
#include "weft/plan/plan.hpp"

namespace weft {
namespace detail {

class DeviceMemory;

/// Elements on a device. Copies share them.
struct DeviceArray {
  DType dtype = DType::f32;
  Dims dims{};
  std::uint64_t address = 0;
  std::shared_ptr<DeviceMemory> memory{};  // null before it first has a value
  std::optional<Dims> strides{};           // in elements, unless it is dense
};

/// An argument in the host's memory is sent with the call.
struct DeviceArgument {
  ArrayRef array;
  const DeviceArray* on_device = nullptr;

  static DeviceArgument of(const DeviceArray& x) { return {{x.dtype, x.dims}, &x}; }
};

/// Where a result goes: to `on_device`, or else to the memory that `on_host(dtype, dims)` gives.
struct DeviceResult {
  DeviceArray* on_device = nullptr;
  bool may_resize = true;  // by taking other memory, once the call has succeeded
  std::function<void*(DType, const Dims&)> on_host{};
};

/// A graph that has been planned for a device. Any number of threads may run it.
class DeviceProgram {
 public:
  virtual ~DeviceProgram() = default;

  [[nodiscard]] virtual const Plan& plan() const = 0;
  virtual void run(std::span<const DeviceArgument> arguments, std::span<const DeviceResult> results,
                   const RunContext& context) const = 0;
};

class Accelerator {
 public:
  virtual ~Accelerator() = default;

  /// Verifies and plans, on the terms of `Runnable`. It refuses whatever has no device form.
  [[nodiscard]] virtual std::unique_ptr<const DeviceProgram> plan(const Graph& graph) const = 0;
  [[nodiscard]] virtual DeviceArray put(const ArrayRef& x) const = 0;
  [[nodiscard]] virtual AnyTensor get(const DeviceArray& x) const = 0;
};

}  // namespace detail

/// Refers to a `cuda::Device`, or to none.
struct DeviceRef {
  DeviceRef() = default;
  template <class Device>
    requires Device::detail_is_device
  DeviceRef(const Device& device) : detail_accelerator(device.detail_accelerator()) {}

  std::shared_ptr<const detail::Accelerator> detail_accelerator;
};

}  // namespace weft
