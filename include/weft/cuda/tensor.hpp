// Tensors, views and variables in a device's memory.
#pragma once

#include <iosfwd>
#include <type_traits>
#include <utility>

#include "weft/cuda/run/transfers.hpp"
#include "weft/function/source.hpp"

namespace weft {
namespace detail::gpu {

/// What all of them have. `T` is const in a view that is read-only.
template <class T, Index... Extents>
class Handle {
 public:
  using value_type = std::remove_const_t<T>;
  using shape_type = Shape<Extents...>;
  static constexpr int rank = sizeof...(Extents);

  /// The length of an axis. A negative axis counts from the end.
  [[nodiscard]] Index extent(int axis) const { return detail_array.dims[checked_axis("extent", axis, rank)]; }
  [[nodiscard]] Index size() const { return checked_size("size", detail_array.dims, 1); }

  /// The address on the device, for kernels and libraries of your own.
  [[nodiscard]] T* data() const {
    if (detail_array.memory != nullptr) detail_array.memory->lend();
    return reinterpret_cast<T*>(detail_array.address);  // NOLINT(*-no-int-to-ptr)
  }

  /// Prints the type and the shape. `Device::get` gives the elements.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const Handle& x) {
    return out << name_of(dtype_of<value_type>) << ' ' << shape_text(x.detail_array.dims) << " on a device";
  }

  DeviceArray detail_array = blank();

 protected:
  Handle() = default;
  explicit Handle(DeviceArray array) : detail_array(std::move(array)) {
    if (!compatible(detail_array.dims, shape_type::dims)) refuse_misfit("cuda", detail_array.dims, shape_type::dims);
  }

  static DeviceArray blank() { return {dtype_of<value_type>, {(Extents == dyn ? 0 : Extents)...}}; }
};

template <class X>
concept OnDevice = requires(const X& x) { x.detail_array; };

/// Is on a device, has elements of type `T`, and has a shape that may turn out to be `Extents`.
template <class X, class T, Index... Extents>
concept FitsOnDevice = OnDevice<X> && Fits<X, T, Extents...> && !has_strides<X>;

}  // namespace detail::gpu

namespace cuda {

/// Owns dense, row-major elements on a device. Copying it copies them there. `Device::put` and functions make one.
template <Element T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class Tensor : public detail::gpu::Handle<T, Extents...> {
  using Base = detail::gpu::Handle<T, Extents...>;

 public:
  /// Has no elements until it is assigned to, or is the destination of `into`.
  Tensor() = default;
  explicit Tensor(detail::DeviceArray array) : Base(std::move(array)) {}

  Tensor(const Tensor& other) : Base(detail::gpu::duplicate(other.detail_array)) {}
  Tensor(Tensor&& other) noexcept { std::swap(this->detail_array, other.detail_array); }
  /// Copies a tensor, a dense view or a variable.
  template <detail::gpu::FitsOnDevice<T, Extents...> X>
  Tensor(const X& other) : Base(detail::gpu::duplicate(other.detail_array)) {}
  /// Takes the memory of a tensor whose type has other extents.
  template <Index... Others>
    requires detail::gpu::FitsOnDevice<Tensor<T, Others...>, T, Extents...>
  Tensor(Tensor<T, Others...>&& other) : Base(other.detail_array) {  // NOLINT(*-not-moved)
    other = {};
  }
  Tensor& operator=(Tensor other) noexcept {
    std::swap(this->detail_array, other.detail_array);
    return *this;
  }
  ~Tensor() = default;
};

/// Refers to dense, row-major elements on a device. A view of a tensor keeps its memory alive.
template <detail::ViewElement T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class View : public detail::gpu::Handle<T, Extents...> {
  using Base = detail::gpu::Handle<T, Extents...>;

 public:
  explicit View(detail::DeviceArray array) : Base(std::move(array)) {}

  template <detail::gpu::FitsOnDevice<T, Extents...> X>
    requires std::is_convertible_v<decltype(std::declval<X>().data()), T*>
  View(const X& other) : Base(other.detail_array) {}
};

/// Refers to elements on a device at any strides. It can be an argument, but no destination.
template <detail::ViewElement T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class StridedView : public detail::gpu::Handle<T, Extents...> {
 public:
  explicit StridedView(detail::DeviceArray array) : detail::gpu::Handle<T, Extents...>(std::move(array)) {}

  /// In elements. A negative axis counts from the end.
  [[nodiscard]] Index stride(int axis) const {
    return this->detail_array.strides.value_or(detail::Dims{})[detail::checked_axis("stride", axis, this->rank)];
  }
};

/// What `Device::put` makes of a `weft::Variable`: a function on the device can assign to it. Copies share its
/// elements.
template <Element T, Index... Extents>
  requires detail::ValidExtents<Extents...>
class Variable : public detail::gpu::Handle<T, Extents...> {
 public:
  explicit Variable(detail::DeviceArray array) : detail::gpu::Handle<T, Extents...>(std::move(array)) {}
};

}  // namespace cuda

namespace detail {

template <class T, Index... Extents>
inline constexpr bool has_strides<cuda::StridedView<T, Extents...>> = true;
template <class T, Index... Extents>
inline constexpr bool is_variable<cuda::Variable<T, Extents...>> = true;

namespace gpu {

template <class X>
inline constexpr bool owns_on_device = false;
template <class T, Index... Extents>
inline constexpr bool owns_on_device<cuda::Tensor<T, Extents...>> = true;

template <class X>
using DeviceTensorFor = Like<cuda::Tensor, typename X::value_type, X>;

/// Whether a leaf on a device can be written to, and may take the value `From`.
template <class To, class From>
struct ReceivesOnDevice : std::false_type {};
template <OnDevice To, class From>
  requires std::is_same_v<decltype(std::declval<To>().data()), typename From::value_type*>
struct ReceivesOnDevice<To, From> : std::bool_constant<!has_strides<To> && compatible(dims_in<To>, dims_in<From>)> {};

}  // namespace gpu
}  // namespace detail
}  // namespace weft
