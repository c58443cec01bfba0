// Where a Tensor keeps its elements: inside itself, or in a buffer that expressions can hold.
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
  static constexpr bool detail_has_elements() { return true; }
  static constexpr BufferHeader* detail_header() { return &BufferHeader::untracked; }
};

[[noreturn, gnu::cold, gnu::noinline]] inline void refuse_moved_from() {
  fail("Tensor: it is read after its elements were moved away. Give it new ones first");
}

/// Moving leaves a static tensor with its shape but no memory. It gets zeros when it is next written to.
template <class T, Index... Extents>
class HeapStorage : public RowMajor<T, Extents...> {
  using Layout = RowMajor<T, Extents...>;

 public:
  explicit HeapStorage(Uninitialized /*tag*/) : buffer_(bytes()) {}
  HeapStorage(Uninitialized /*tag*/, const char* operation, const Dims& dims)
      : Layout(operation, dims), buffer_(bytes()) {}

  HeapStorage(const HeapStorage& other) : Layout(other), buffer_(other.buffer_.is_empty() ? 0 : bytes()) {
    if (!buffer_.is_empty()) std::memcpy(buffer_.data(), other.data(), bytes());
  }
  HeapStorage(HeapStorage&& other) noexcept
      : Layout(std::exchange<Layout>(other, {})), buffer_(std::move(other.buffer_)) {}
  ~HeapStorage() = default;

  HeapStorage& operator=(const HeapStorage& other) {
    if (!other.detail_has_elements()) refuse_moved_from();
    if (this != &other && !overwrite_with(other)) *this = HeapStorage(other);
    return *this;
  }

  // Even a temporary is copied into a buffer of its shape, so that no assignment of that shape leaves a view dangling.
  HeapStorage& operator=(HeapStorage&& other) noexcept {
    if (this != &other && other.detail_has_elements() && !overwrite_with(other)) {
      Layout::operator=(std::exchange<Layout>(other, {}));
      buffer_ = std::move(other.buffer_);
    }
    return *this;
  }

  [[nodiscard]] T* data() {
    detail_header()->prepare_write();
    return static_cast<T*>(buffer_.data());
  }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(buffer().data()); }

  [[nodiscard]] T& detail_element(Index offset) {
    BufferHeader* const header = detail_header();
    return header->for_writing(static_cast<T*>(buffer_.data()))[offset];
  }
  [[nodiscard]] T* detail_address() {
    detail_header();
    return static_cast<T*>(buffer_.data());
  }
  [[nodiscard]] bool detail_has_elements() const { return !Layout::shape_type::is_static || !buffer_.is_empty(); }
  BufferHeader* detail_header() {
    if (Layout::shape_type::is_static && buffer_.is_empty()) [[unlikely]]
      refill();
    return buffer_.header();
  }

 private:
  template <class, Index...>
  friend class HeldStorage;

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(this->size()) * sizeof(T); }

  [[nodiscard]] const Buffer& buffer() const {
    if (Layout::shape_type::is_static && buffer_.is_empty()) refuse_moved_from();
    return buffer_;
  }

  [[gnu::cold, gnu::noinline]] void refill() {
    buffer_ = Buffer(bytes());
    std::memset(buffer_.data(), 0, bytes());
  }

  bool overwrite_with(const HeapStorage& other) {
    if (buffer_.is_empty() || other.buffer_.is_empty()) return false;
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

}  // namespace weft::detail
