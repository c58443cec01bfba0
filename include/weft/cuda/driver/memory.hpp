// Memory on a device, which keeps the streams that use it in order.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "weft/cuda/driver/stream.hpp"
#include "weft/interpreter/device.hpp"

namespace weft::detail {

/// A read waits for the last write, and a write or a free for every use. On one stream, that costs nothing.
class DeviceMemory {
 public:
  using StreamRef = std::shared_ptr<const gpu::Stream>;

  gpu::Context& context;
  gpu::Address address = 0;
  Index bytes = 0;

  /// From the pool. The context must be current, here and for `use`.
  DeviceMemory(const StreamRef& stream, Index size) : context(stream->context), bytes(size), users_{stream} {
    if (bytes == 0) return;
    if (stream->is_captured())
      fail(
          "cuda: a call needs new memory while its stream is being captured. Make the same call once before, with "
          "into");
    if (const int status =
            gpu::driver().allocate(&address, static_cast<std::size_t>(bytes), context.pool, stream->handle))
      gpu::driver().refuse(status, "allocate " + std::to_string(bytes) + " bytes");
  }

  /// Someone else's. `owner`, if there is one, is let go of once the work on the memory is done.
  DeviceMemory(gpu::Context& where, std::shared_ptr<void> owner) : context(where), owner_(std::move(owner)) {}

  DeviceMemory(const DeviceMemory&) = delete;
  DeviceMemory& operator=(const DeviceMemory&) = delete;

  ~DeviceMemory() {
    const gpu::Driver& cuda = gpu::driver();
    // At the end of the process, the driver may have gone first.
    if ((address == 0 && owner_ == nullptr) || cuda.push_context(context.handle) != 0) return;
    const bool is_plain = std::ranges::all_of(users_, [](const StreamRef& user) { return user->is_default(); });
    if (owner_ != nullptr ? !users_.empty() : is_lent_ && !is_plain) context.wait();
    if (address != 0 && !is_plain)
      for (const StreamRef& user : users_) user->precede(context.freeing_stream);
    if (address != 0) cuda.free(address, is_plain ? nullptr : context.freeing_stream);
    CUctx_st* popped = nullptr;
    cuda.pop_context(&popped);
  }

  enum class Access : std::uint8_t { read, write };

  /// Comes before work on `stream` that uses it.
  void use(const StreamRef& stream, Access access) {
    if (&stream->context != &context)
      fail("cuda: a tensor on device " + std::to_string(context.ordinal) + " cannot be used on device " +
           std::to_string(stream->context.ordinal));
    const std::scoped_lock lock(mutex_);
    const auto is_own = [&](const StreamRef& user) { return user->is_same(*stream); };
    if (access == Access::read ? std::ranges::any_of(users_, is_own) : users_.size() == 1 && is_own(users_[0])) return;
    for (const StreamRef& user : users_) {
      if (!is_own(user)) gpu::driver().check(user->precede(stream->handle), "wait for another stream");
      if (access == Access::read) break;
    }
    if (access == Access::write) users_.clear();
    users_.push_back(stream);
  }

  /// Notes that the user has its address, and so may have work of their own on it when it is freed.
  void lend() { is_lent_ = true; }

 private:
  std::mutex mutex_;
  std::vector<StreamRef> users_;  // the last writer first
  std::shared_ptr<void> owner_;
  std::atomic<bool> is_lent_ = false;
};

namespace gpu {

using StreamRef = DeviceMemory::StreamRef;

/// The bytes from the lowest element of an array to the end of the highest.
struct Span {
  Address begin = 0, end = 0;

  static Span of(const DeviceArray& x) {
    const Index element = bytes_of(x.dtype);
    const Index bytes = byte_count("cuda", x.dtype, x.dims);
    if (!x.strides || bytes == 0) return {x.address, x.address + static_cast<Address>(bytes)};
    Index below = 0;
    Index above = element;
    for (int axis = 0; axis < x.dims.rank; ++axis) {
      const Index reach = checked(SizeKind::multiply, (x.dims[axis] - 1) * element, (*x.strides)[axis]);
      (reach < 0 ? below : above) = checked(SizeKind::add, reach < 0 ? below : above, reach);
    }
    return {x.address + static_cast<Address>(below), x.address + static_cast<Address>(above)};
  }

  [[nodiscard]] Index bytes() const { return static_cast<Index>(end - begin); }
  [[nodiscard]] bool overlaps(const Span& other) const {
    return std::max(begin, other.begin) < std::min(end, other.end);
  }
  friend bool operator==(const Span&, const Span&) = default;
};

inline DeviceArray allocate(const StreamRef& stream, DType dtype, const Dims& dims) {
  auto memory = std::make_shared<DeviceMemory>(stream, byte_count("cuda", dtype, dims));
  return {dtype, dims, memory->address, std::move(memory)};
}

inline void use(const DeviceArray& x, const StreamRef& stream, DeviceMemory::Access access) {
  if (x.memory != nullptr) return x.memory->use(stream, access);
  if (Span::of(x).bytes() > 0) fail("cuda: a tensor has no value yet, or has been moved from");
}

/// Gives `x`, which is someone else's memory, its `memory`, if all of it lies in one allocation on this device.
inline DeviceArray adopt(Context& context, const char* operation, DeviceArray x, std::shared_ptr<void> owner = {}) {
  const auto refuse = [&](const std::string& reason) { fail(std::string(operation) + ": " + reason); };
  if (const Span span = Span::of(x); span.bytes() != 0) {
    const Context::Current current(context);
    unsigned type = 0;
    int ordinal = 0;
    Address start = 0;
    std::size_t size = 0;
    int attributes[]{Driver::memory_type, Driver::device_ordinal, Driver::range_start, Driver::range_size};
    void* values[]{&type, &ordinal, &start, &size};
    driver().check(driver().pointer_attributes(std::size(values), attributes, values, x.address), "look at a pointer");
    if (type != Driver::device_memory) refuse("the pointer is not to device memory. Copy host memory with put");
    if (ordinal != context.ordinal)
      refuse("the memory is on device " + std::to_string(ordinal) + ", not " + std::to_string(context.ordinal));
    if (x.address % static_cast<Address>(bytes_of(x.dtype)) != 0) refuse("the pointer is not aligned for its elements");
    if (span.begin < start || span.begin > span.end || span.end > start + size)
      refuse("shape " + shape_text(x.dims) + " reaches outside the allocation that the pointer lies in");
  }
  x.memory = std::make_shared<DeviceMemory>(context, std::move(owner));
  return x;
}

}  // namespace gpu
}  // namespace weft::detail
