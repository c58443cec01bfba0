// Shares tensors with other libraries through DLPack's structs.
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/dynamic/sharing.hpp"
#include "weft/tensor/tensor.hpp"
#include "weft/tensor/view.hpp"

namespace weft {
namespace detail {

/// `DLManagedTensor`, or from DLPack 1.0 on, `DLManagedTensorVersioned`.
template <class Managed>
concept ManagedTensor = std::is_same_v<decltype(Managed::dl_tensor), DLTensor>;

/// The element type, which is const in a read-only view.
template <class X>
using Pointee = std::remove_pointer_t<decltype(std::declval<X>().data())>;

inline DLDataType dlpack_type(DType type) {
  constexpr int bool_code = 6;  // kDLBool, which DLPack has had since 0.8
  const int code = type == DType::boolean ? bool_code
                   : type == DType::bf16  ? int{kDLBfloat}
                   : is_complex(type)     ? int{kDLComplex}
                   : is_floating(type)    ? int{kDLFloat}
                   : is_unsigned(type)    ? int{kDLUInt}
                                          : int{kDLInt};
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * bytes_of(type)), 1};
}

/// Refuses a tensor that is not of the element type `type`, or cannot have the shape `wanted`.
inline SharedArray shared_array(const char* operation, const DLTensor& x, DType type, const Dims& wanted) {
  const auto refuse = [=](const std::string& reason) { fail(operation + (": " + reason)); };
  if (const DLDataType own = dlpack_type(type);
      x.dtype.code != own.code || x.dtype.bits != own.bits || x.dtype.lanes != 1)
    refuse("its elements are not " + std::string(name_of(type)) + ". They have DLPack's code " +
           std::to_string(x.dtype.code) + " and " + std::to_string(x.dtype.bits * x.dtype.lanes) + " bits");
  if (x.ndim != wanted.rank) refuse("it has " + std::to_string(x.ndim) + " axes, not " + std::to_string(wanted.rank));
  const bool is_on_gpu = x.device.device_type == kDLCUDA || x.device.device_type == kDLCUDAManaged;
  if (!is_on_gpu && x.device.device_type != kDLCPU)
    refuse("its device type is " + std::to_string(x.device.device_type));
  SharedArray array{.place = is_on_gpu ? SharedArray::cuda : SharedArray::host,
                    .ordinal = x.device.device_id,
                    .dtype = type,
                    .address = reinterpret_cast<std::uintptr_t>(x.data) + x.byte_offset};
  for (int axis = 0; axis < x.ndim; ++axis) array.dims.push_back(x.shape[axis]);
  checked_size(operation, array.dims, bytes_of(type));
  if (!compatible(array.dims, wanted))
    refuse("it has shape " + shape_text(array.dims) + ", not " + shape_text(wanted, true));
  array.strides = dense_strides(array.dims);
  for (int axis = 0; axis < x.ndim && x.strides != nullptr; ++axis) array.strides[axis] = x.strides[axis];
  return array;
}

/// The same for the view type `X`, which also heeds what the versioned struct says.
template <class X, class Managed>
SharedArray array_for(const char* operation, const Managed* managed) {
  if (managed == nullptr) fail(std::string(operation) + ": the pointer is null");
#if defined(DLPACK_MAJOR_VERSION)
  if constexpr (requires { managed->version; }) {
    if (managed->version.major != DLPACK_MAJOR_VERSION)
      fail(std::string(operation) + ": it is of DLPack " + std::to_string(managed->version.major));
    if ((managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0 && !std::is_const_v<Pointee<X>>)
      fail(std::string(operation) + ": it is read-only, so the view needs const elements");
  }
#endif
  return shared_array(operation, managed->dl_tensor, dtype_of<typename X::value_type>, X::shape_type::dims);
}

template <class X>
  requires is_view<X>
struct Sharing<X> {
  static SharedArray lend(const X& x) {
    return {.dtype = dtype_of<typename X::value_type>,
            .dims = dims_of(x),
            .strides = strides_of(x),
            .address = reinterpret_cast<std::uintptr_t>(x.data()),
            .is_read_only = std::is_const_v<Pointee<X>>};
  }
};

template <class X>
  requires is_tensor<X>
struct Sharing<std::shared_ptr<X>> {
  static SharedArray lend(const std::shared_ptr<X>& x) {
    if (x == nullptr) fail("to_dlpack: the pointer is null");
    SharedArray array = Sharing<decltype(weft::view(*x))>::lend(weft::view(*x));
    array.owner = std::const_pointer_cast<std::remove_const_t<X>>(x);
    return array;
  }
};

}  // namespace detail

/// Lends the memory of `x`, and keeps it alive until the receiver calls the deleter. On the host, `x` is a
/// `std::shared_ptr` to a tensor, or a view, whose memory the caller must keep alive.
template <detail::ManagedTensor Managed = DLManagedTensor, class X>
  requires requires(const X& x) { detail::Sharing<X>::lend(x); }
[[nodiscard]] Managed* to_dlpack(const X& x) {
  struct Loan {
    detail::SharedArray array;
    Managed managed{};
  };
  auto* const loan = new Loan{detail::Sharing<X>::lend(x)};
  detail::SharedArray& array = loan->array;
  Managed& managed = loan->managed;
  managed.dl_tensor = {reinterpret_cast<void*>(array.address),  // NOLINT(*-no-int-to-ptr)
                       {array.place == detail::SharedArray::cuda ? kDLCUDA : kDLCPU, array.ordinal},
                       array.dims.rank,
                       detail::dlpack_type(array.dtype),
                       array.dims.at,
                       array.strides.at,
                       0};
  managed.manager_ctx = loan;
  managed.deleter = [](Managed* self) { delete static_cast<Loan*>(self->manager_ctx); };
#if defined(DLPACK_MAJOR_VERSION)
  if constexpr (requires { managed.version; }) {
    managed.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
    managed.flags = array.is_read_only ? DLPACK_FLAG_BITMASK_READ_ONLY : 0;
  }
#endif
  return &managed;
}

/// Hands a tensor over. To keep it too, lend `view(x)` or a `std::shared_ptr`.
template <detail::ManagedTensor Managed = DLManagedTensor, class X>
  requires(detail::is_tensor<X> && std::is_same_v<X, std::remove_cvref_t<X>>)
[[nodiscard]] Managed* to_dlpack(X&& x) {
  return weft::to_dlpack<Managed>(std::make_shared<X>(std::forward<X>(x)));
}

/// A `View` or a `StridedView` of another library's tensor on the host. Like any view it owns nothing, so the caller
/// calls the deleter after its last use.
template <class X, detail::ManagedTensor Managed>
  requires detail::is_view<X>
[[nodiscard]] X view_dlpack(const Managed* managed) {
  using namespace detail;
  const SharedArray array = array_for<X>("view_dlpack", managed);
  if (array.place != SharedArray::host) fail("view_dlpack: the tensor is on a GPU. See from_dlpack");
  if (array.address % alignof(Pointee<X>) != 0) fail("view_dlpack: its elements are not aligned");
  auto* const data = reinterpret_cast<Pointee<X>*>(array.address);  // NOLINT(*-no-int-to-ptr)
  if constexpr (Dense<X>) {
    if (!array.is_dense())
      fail("view_dlpack: it has strides " + shape_text(array.strides) + " for shape " + shape_text(array.dims) +
           ", so it needs a StridedView");
    return X(data, array.dims);
  } else {
    return X(data, array.dims, array.strides);
  }
}

/// A view `X` of another library's tensor on a GPU. The last copy of the view calls the deleter. After an error, that
/// is still the caller's to do.
template <class X, detail::ManagedTensor Managed>
  requires requires(detail::SharedArray array) { detail::Sharing<X>::borrow("", array); }
[[nodiscard]] X from_dlpack(Managed* managed) {
  using namespace detail;
  SharedArray array = array_for<X>("from_dlpack", managed);
  const std::shared_ptr<Managed*> owner(new Managed*(), [](Managed** held) {
    if (*held != nullptr && (*held)->deleter != nullptr) (*held)->deleter(*held);
    delete held;
  });
  array.owner = owner;
  X view = Sharing<X>::borrow("from_dlpack", std::move(array));
  *owner = managed;
  return view;
}

}  // namespace weft
