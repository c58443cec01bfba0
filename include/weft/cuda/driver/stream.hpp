// A stream, and the transfers on it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/cuda/driver/context.hpp"

namespace weft::detail::gpu {

/// A user may destroy a stream while tensors that it has worked on are still there. So others never touch it: they wait
/// for an event that marks its latest work. The context must be current for every member.
class Stream {
 public:
  Context& context;
  CUstream_st* const handle;

  /// Null is the default stream.
  Stream(Context& owner, CUstream_st* given) : context(owner), handle(is_special(given, legacy) ? nullptr : given) {
    if (is_special(given, per_thread))
      fail("cuda: cudaStreamPerThread is another stream on each thread. Pass a stream that you have created");
    const Driver& cuda = driver();
    CUctx_st* own = nullptr;
    cuda.check(cuda.context_of_stream(handle, &own), "use the stream");
    if (own != context.handle)
      fail("cuda: the stream is not of the primary context of device " + std::to_string(context.ordinal));
    CUevent_st* event = nullptr;
    cuda.check(cuda.create_event(&event, Driver::without_timing), "create an event");
    latest_ = {event, {cuda.destroy_event}};
  }

  [[nodiscard]] bool is_default() const { return handle == nullptr; }
  [[nodiscard]] bool is_same(const Stream& other) const {
    return this == &other || (is_default() && other.is_default());
  }

  /// Whether the user is making a CUDA graph of what goes to it.
  [[nodiscard]] bool is_captured() const {
    int status = 0;
    return !is_default() && driver().capture_status(handle, &status) == 0 && status != 0;
  }

  /// Follows each piece of work. A failure here is that of earlier work, which the next wait reports.
  void mark() const {
    if (!is_default() && !is_captured()) driver().record_event(latest_.get(), handle);
  }

  /// Makes another stream wait for the work so far. Returns the driver's status.
  int precede(CUstream_st* other) const {
    const int status = is_default() ? driver().record_event(latest_.get(), nullptr) : 0;
    return status != 0 ? status : driver().follow_event(other, latest_.get(), 0);
  }

  void wait() const { driver().check(driver().wait_for_stream(handle), "finish the work on the device"); }

  /// Pageable memory has been read when this returns, but pinned memory may not have.
  void upload(Address to, const void* from, Index bytes) const {
    if (bytes > 0)
      driver().check(driver().upload(to, from, static_cast<std::size_t>(bytes), handle), "copy to the device");
  }
  /// Needs a `wait`.
  void download(void* to, Address from, Index bytes) const {
    if (bytes > 0)
      driver().check(driver().download(to, from, static_cast<std::size_t>(bytes), handle), "copy from the device");
  }
  void copy(Address to, Address from, Index bytes) const {
    if (bytes > 0)
      driver().check(driver().copy(to, from, static_cast<std::size_t>(bytes), handle), "copy on the device");
  }

  // The values of CU_STREAM_LEGACY and CU_STREAM_PER_THREAD.
  static constexpr std::uintptr_t legacy = 1, per_thread = 2;

 private:
  static bool is_special(CUstream_st* stream, std::uintptr_t value) {
    return reinterpret_cast<std::uintptr_t>(stream) == value;
  }

  Owned<CUevent_st> latest_;
};

/// Holds for one piece of work on a stream.
class StreamUse {
 public:
  explicit StreamUse(const Stream& stream) : current_(stream.context), stream_(stream) {}
  StreamUse(const StreamUse&) = delete;
  StreamUse& operator=(const StreamUse&) = delete;
  ~StreamUse() { stream_.mark(); }

 private:
  Context::Current current_;
  const Stream& stream_;
};

}  // namespace weft::detail::gpu
