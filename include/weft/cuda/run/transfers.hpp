// Copies whole arrays to a device, from it, and on it. The host's memory is free to use once each returns.
#pragma once

#include <cstddef>
#include <memory>

#include "weft/cuda/driver/memory.hpp"

namespace weft::detail::gpu {

inline void upload(const StreamRef& stream, const DeviceArray& to, const void* from) {
  const StreamUse in_use(*stream);
  use(to, stream, DeviceMemory::Access::write);
  stream->upload(to.address, from, Span::of(to).bytes());
  stream->wait();
}

/// Of a strided array, it takes all from the lowest element to the highest.
inline void download(const StreamRef& stream, void* to, const DeviceArray& from) {
  const StreamUse in_use(*stream);
  use(from, stream, DeviceMemory::Access::read);
  stream->download(to, Span::of(from).begin, Span::of(from).bytes());
  stream->wait();
}

inline DeviceArray uninitialized_on(const StreamRef& stream, DType dtype, const Dims& dims) {
  const StreamUse in_use(*stream);
  return allocate(stream, dtype, dims);
}

inline DeviceArray uploaded(const StreamRef& stream, const ArrayRef& x) {
  DeviceArray array = uninitialized_on(stream, x.dtype, x.dims);
  upload(stream, array, x.data);
  return array;
}

inline DeviceArray zeros_on(const StreamRef& stream, DType dtype, const Dims& dims) {
  const StreamUse in_use(*stream);
  DeviceArray array = allocate(stream, dtype, dims);
  if (const auto bytes = static_cast<std::size_t>(array.memory->bytes); bytes > 0)
    driver().check(driver().fill(array.address, 0, bytes, stream->handle), "clear memory");
  return array;
}

/// Null is the default stream.
inline StreamRef stream_on(Context& context, CUstream_st* handle = nullptr) {
  const Context::Current current(context);
  return std::make_shared<const Stream>(context, handle);
}

/// The same elements in memory of their own. `x` is dense.
inline DeviceArray duplicate(const DeviceArray& x) {
  if (x.memory == nullptr) return x;
  const StreamRef stream = stream_on(x.memory->context);
  const StreamUse in_use(*stream);
  use(x, stream, DeviceMemory::Access::read);
  DeviceArray copy = allocate(stream, x.dtype, x.dims);
  stream->copy(copy.address, x.address, copy.memory->bytes);
  return copy;
}

}  // namespace weft::detail::gpu
