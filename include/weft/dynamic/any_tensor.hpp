// A tensor whose element type and rank are known only at run time.
#pragma once

#include <complex>
#include <cstddef>
#include <cstring>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/function/eval.hpp"
#include "weft/tensor/buffer.hpp"
#include "weft/tensor/print.hpp"

namespace weft {
namespace detail {

struct AnyTensorAccess;

/// The first element type for which `spelling` gives `text`.
std::optional<DType> dtype_spelled(std::string_view text, const auto& spelling) {
  for (int number = 0; number <= static_cast<int>(DType::c128); ++number)
    if (text == spelling(static_cast<DType>(number))) return static_cast<DType>(number);
  return {};
}

inline Index byte_count(const char* operation, DType dtype, const Dims& dims) {
  return checked_size(operation, dims, bytes_of(dtype)) * bytes_of(dtype);
}

/// Dense elements that someone else owns. Those in a file may have any alignment.
struct ArrayRef {
  DType dtype = DType::boolean;
  Dims dims;
  const void* data = nullptr;

  [[nodiscard]] std::string_view bytes() const {
    return {static_cast<const char*>(data), static_cast<std::size_t>(byte_count("tensor", dtype, dims))};
  }
};

}  // namespace detail

/// Owns dense, row-major elements. Copying it copies them. By default it is float32 of shape (0).
class AnyTensor {
 public:
  AnyTensor() = default;

  /// Copies a tensor or a view, or evaluates an expression. A number gives rank 0.
  template <detail::HasData X>
  AnyTensor(const X& x) {
    if constexpr (detail::Scalar<X>) {
      *this = AnyTensor(Tensor<detail::NumberType<X>>(x));
    } else if constexpr (detail::Lazy<X>) {
      *this = AnyTensor(weft::eval(x));
    } else {
      using T = typename X::value_type;
      reset(detail::dtype_of<T>, detail::dims_of(x));
      if constexpr (detail::Dense<X>) {
        fill_from(x.data());
      } else {
        detail::for_each_element(x, [to = static_cast<T*>(data())](T element) mutable { *to++ = element; });
      }
    }
  }

  AnyTensor(const AnyTensor& other) { *this = other; }
  AnyTensor(AnyTensor&& other) noexcept { swap(other); }
  AnyTensor& operator=(const AnyTensor& other) {
    if (this != &other) {
      reset(other.dtype_, other.dims_);
      fill_from(other.data());
    }
    return *this;
  }
  AnyTensor& operator=(AnyTensor&& other) noexcept {
    swap(other);
    return *this;
  }
  ~AnyTensor() = default;

  /// NumPy's name for the element type, such as "float32".
  [[nodiscard]] std::string_view dtype() const { return detail::name_of(dtype_); }
  template <Element T>
  [[nodiscard]] bool holds() const {
    return dtype_ == detail::dtype_of<T>;
  }

  [[nodiscard]] int rank() const { return dims_.rank; }
  [[nodiscard]] std::span<const Index> shape() const { return {dims_.begin(), dims_.end()}; }
  /// The length of an axis. A negative axis counts from the end.
  [[nodiscard]] Index extent(int axis) const { return dims_[detail::checked_axis("extent", axis, rank())]; }
  [[nodiscard]] Index size() const { return bytes_ / detail::bytes_of(dtype_); }
  [[nodiscard]] void* data() { return buffer_.data(); }
  [[nodiscard]] const void* data() const { return buffer_.data(); }

  /// A typed copy. Another element type or a shape that does not fit is an error.
  template <Element T, Index... Extents>
  [[nodiscard]] Tensor<T, Extents...> as() const {
    return view<T, Extents...>();
  }
  /// The same without a copy.
  template <Element T, Index... Extents>
  [[nodiscard]] View<const T, Extents...> view() const& {
    if (!holds<T>())
      detail::fail("AnyTensor: it holds " + std::string(dtype()) + ", not " + detail::name_of(detail::dtype_of<T>));
    if (!detail::compatible(dims_, {Extents...})) detail::refuse_misfit("AnyTensor", dims_, {Extents...});
    return {static_cast<const T*>(data()), dims_};
  }
  template <Element T, Index... Extents>
  void view() && = delete;

  /// Prints as a `Tensor` does.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const AnyTensor& x) {
    return out << detail::visit_dtype(x.dtype_, [&]<class T>(std::type_identity<T>) {
             const detail::Dims strides = detail::dense_strides(x.dims_);
             if constexpr (std::is_floating_point_v<T>)
               if (detail::is_complex(x.dtype_))
                 return detail::text::of_tensor(static_cast<const std::complex<T>*>(x.data()), x.dims_, strides);
             return detail::text::of_tensor(static_cast<const T*>(x.data()), x.dims_, strides);
           });
  }

 private:
  friend struct detail::AnyTensorAccess;

  void reset(detail::DType dtype, const detail::Dims& dims) {
    const Index bytes = detail::byte_count("AnyTensor", dtype, dims);
    if (bytes != bytes_) buffer_ = detail::Buffer(static_cast<std::size_t>(bytes));
    dtype_ = dtype;
    dims_ = dims;
    bytes_ = bytes;
  }
  void fill_from(const void* elements) {
    if (bytes_ > 0) std::memcpy(data(), elements, static_cast<std::size_t>(bytes_));
  }
  void swap(AnyTensor& other) noexcept {
    std::swap(dtype_, other.dtype_);
    std::swap(dims_, other.dims_);
    std::swap(bytes_, other.bytes_);
    std::swap(buffer_, other.buffer_);
  }

  detail::DType dtype_ = detail::DType::f32;
  detail::Dims dims_{0};
  Index bytes_ = 0;
  detail::Buffer buffer_;
};

namespace detail {

struct AnyTensorAccess {
  static DType dtype(const AnyTensor& x) { return x.dtype_; }
  static const Dims& dims(const AnyTensor& x) { return x.dims_; }
  static Index bytes(const AnyTensor& x) { return x.bytes_; }
  /// Leaves the elements unset, and keeps the memory if it is of the right size. Returns that memory.
  static void* reset(AnyTensor& x, DType dtype, const Dims& dims) {
    x.reset(dtype, dims);
    return x.data();
  }
  static void fill_from(AnyTensor& x, const void* elements) { x.fill_from(elements); }
};

inline ArrayRef ref_to(const AnyTensor& x) { return {AnyTensorAccess::dtype(x), AnyTensorAccess::dims(x), x.data()}; }

template <Dense X>
ArrayRef ref_to(const X& x) {
  return {dtype_of<typename X::value_type>, dims_of(x), x.data()};
}

/// Keeps `to`'s memory if it is of the right size.
inline void copy_to(AnyTensor& to, const ArrayRef& from) {
  AnyTensorAccess::reset(to, from.dtype, from.dims);
  AnyTensorAccess::fill_from(to, from.data);
}

inline AnyTensor copy_of(const ArrayRef& from) {
  AnyTensor copy;
  copy_to(copy, from);
  return copy;
}

}  // namespace detail
}  // namespace weft
