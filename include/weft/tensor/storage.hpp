// Where a Tensor keeps its elements: inside itself, or in a buffer that expressions can share.
#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include "weft/tensor/buffer.hpp"
#include "weft/tensor/concepts.hpp"
#include "weft/tensor/layout.hpp"

namespace weft {
/// As a base, lets argument-dependent lookup find weft's functions for a type in `weft::detail`.
struct detail_lookup {};
}  // namespace weft

namespace weft::detail {

/// Holds a 16 x 16 matrix of floats, and is still cheap to copy into an expression.
inline constexpr Index max_inline_bytes = 1024;

template <class T, Index... Extents>
constexpr bool is_inline() {
  if constexpr (Shape<Extents...>::is_static) {
    return checked_size("Tensor", Shape<Extents...>::dims, sizeof(T)) * Index{sizeof(T)} <= max_inline_bytes;
  } else {
    return false;
  }
}

/// Asks a constructor to leave the elements unset.
struct Uninitialized {};

template <class T, Index... Extents>
struct InlineStorage : RowMajor<T, Extents...> {
  // Public only because a template argument may have no private members. C++ has no arrays of length 0.
  T detail_elements[((Extents == 0) || ...) ? 1 : static_cast<std::size_t>((Index{1} * ... * Extents))];

  // NOLINTNEXTLINE(*-member-init): the caller sets the elements.
  constexpr explicit InlineStorage(Uninitialized /*tag*/) {
    if (std::is_constant_evaluated() || this->size() == 0)
      for (T& element : detail_elements) element = T{};
  }
  constexpr InlineStorage(Uninitialized tag, const char* operation, const Dims& dims) : InlineStorage(tag) {
    static_cast<void>(RowMajor<T, Extents...>(operation, dims));
    // Such a tensor is copied before it is filled, which GCC would warn of. The optimiser drops these stores.
    for (T& element : detail_elements) element = T{};
  }

  [[nodiscard]] constexpr T* data() { return detail_elements; }
  [[nodiscard]] constexpr const T* data() const { return detail_elements; }
};

template <class T, Index... Extents>
class HeapStorage : public RowMajor<T, Extents...> {
  using Layout = RowMajor<T, Extents...>;

 public:
  explicit HeapStorage(Uninitialized /*tag*/) : buffer_(bytes()) {}
  HeapStorage(Uninitialized /*tag*/, const char* operation, const Dims& dims)
      : Layout(operation, dims), buffer_(bytes()) {}

  HeapStorage(const HeapStorage& other) : Layout(other), buffer_(other.data() == nullptr ? 0 : bytes()) {
    if (data() != nullptr) std::memcpy(data(), other.data(), bytes());
  }
  HeapStorage(HeapStorage&& other) noexcept
      : Layout(std::exchange<Layout>(other, {})), buffer_(std::move(other.buffer_)) {}
  ~HeapStorage() = default;

  HeapStorage& operator=(const HeapStorage& other) {
    if (this != &other && !overwrite_with(other)) *this = HeapStorage(other);
    return *this;
  }
  // Even a temporary is copied into a buffer of its shape, so that no assignment of that shape leaves a view dangling.
  HeapStorage& operator=(HeapStorage&& other) noexcept {
    if (this != &other && !overwrite_with(other)) {
      Layout::operator=(std::exchange<Layout>(other, {}));
      buffer_ = std::move(other.buffer_);
    }
    return *this;
  }

  [[nodiscard]] T* data() { return static_cast<T*>(buffer_.data()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(buffer_.data()); }

 private:
  friend class Shared<T, Extents...>;

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(this->size()) * sizeof(T); }

  bool overwrite_with(const HeapStorage& other) noexcept {
    if (data() == nullptr || other.data() == nullptr) return false;
    for (int axis = 0; axis < Layout::rank; ++axis)
      if (this->extent(axis) != other.extent(axis)) return false;
    std::memcpy(data(), other.data(), bytes());
    return true;
  }

  Buffer buffer_;
};

template <class T, Index... Extents>
using Storage =
    std::conditional_t<is_inline<T, Extents...>(), InlineStorage<T, Extents...>, HeapStorage<T, Extents...>>;

template <class T, Index... Extents>
class SharedStorage : public RowMajor<T, Extents...> {
 public:
  SharedStorage(const RowMajor<T, Extents...>& layout, Buffer buffer)
      : RowMajor<T, Extents...>(layout), buffer_(std::move(buffer)) {}

  [[nodiscard]] const T* data() const { return static_cast<const T*>(buffer_.data()); }

 private:
  Buffer buffer_;
};

/// A read-only handle that keeps a tensor's buffer alive. Copying it copies no elements.
template <class T, Index... Extents>
class Shared : public Iterable<SharedStorage<T, Extents...>>, public detail_lookup {
  using Base = Iterable<SharedStorage<T, Extents...>>;

 public:
  explicit Shared(const HeapStorage<T, Extents...>& owner) : Base(owner, owner.buffer_) {}
  explicit Shared(HeapStorage<T, Extents...>&& owner)  // NOLINT(*-not-moved): its parts are.
      : Base(std::exchange<RowMajor<T, Extents...>>(owner, {}), std::move(owner.buffer_)) {}
};

/// What an expression keeps of an operand: a share in a tensor's buffer, or else a copy of the small tensor or handle.
template <Stored X>
constexpr auto share(X&& x) {
  using Plain = std::remove_cvref_t<X>;
  if constexpr (is_tensor<X> && !std::is_trivially_copyable_v<Plain>) {
    return Like<Shared, typename Plain::value_type, Plain>(std::forward<X>(x));
  } else {
    return Plain(std::forward<X>(x));
  }
}

/// The same for any operand.
template <class X>
constexpr auto share_if_stored(X&& x) {
  if constexpr (Stored<X>) {
    return detail::share(std::forward<X>(x));
  } else {
    return std::remove_cvref_t<X>(std::forward<X>(x));
  }
}

}  // namespace weft::detail
