// Lets tensors on a device be shared with other libraries.
#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "weft/cuda/tensor.hpp"
#include "weft/dynamic/sharing.hpp"

namespace weft::detail {

template <gpu::OnDevice X>
struct Sharing<X> {
  /// The work on it so far comes before whatever then goes to the default stream.
  static SharedArray lend(const X& x) {
    const DeviceArray& array = x.detail_array;
    if (array.memory == nullptr) fail("to_dlpack: the tensor has no value yet, or has been moved from");
    const gpu::StreamRef stream = gpu::stream_on(array.memory->context);
    const gpu::StreamUse in_use(*stream);
    array.memory->use(stream, DeviceMemory::Access::write);
    return {SharedArray::cuda,
            stream->context.ordinal,
            array.dtype,
            array.dims,
            array.strides.value_or(dense_strides(array.dims)),
            reinterpret_cast<std::uintptr_t>(x.data()),
            std::is_const_v<std::remove_pointer_t<decltype(x.data())>>,
            array.memory};
  }

  static X borrow(const char* operation, SharedArray given)
    requires(!gpu::owns_on_device<X> && !is_variable<X>)
  {
    if (given.place != SharedArray::cuda)
      fail(std::string(operation) + ": the tensor is on the host, but the view is for a device");
    if (!has_strides<X> && !given.is_dense())
      fail(std::string(operation) + ": it has strides " + shape_text(given.strides) + " for shape " +
           shape_text(given.dims) + ", so it needs a StridedView");
    DeviceArray array{given.dtype, given.dims, given.address};
    if (has_strides<X>) array.strides = given.strides;
    return X(gpu::adopt(gpu::Context::of(given.ordinal), operation, std::move(array), std::move(given.owner)));
  }
};

}  // namespace weft::detail
