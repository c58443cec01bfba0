// A reference-counted block of aligned memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <new>
#include <utility>

namespace weft::detail {

/// Copies share the memory. The count sits in front of the bytes, so there is one allocation and one pointer.
class Buffer {
 public:
  /// A cache line, and the widest register of any instruction set.
  static constexpr std::size_t alignment = 64;

  Buffer() = default;
  /// Uninitialised memory. No bytes need no allocation.
  explicit Buffer(std::size_t bytes) {
    if (bytes > 0) header_ = new (::operator new(sizeof(Header) + bytes, std::align_val_t{alignment})) Header;
  }
  Buffer(const Buffer& other) noexcept : header_(other.header_) {
    if (header_ != nullptr) header_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Buffer(Buffer&& other) noexcept : header_(std::exchange(other.header_, nullptr)) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(header_, other.header_);
    return *this;
  }
  ~Buffer() {
    if (header_ != nullptr) release(header_);
  }

  [[nodiscard]] void* data() const { return header_ == nullptr ? nullptr : header_ + 1; }

 private:
  struct alignas(alignment) Header {
    std::atomic<std::size_t> owners{1};
  };

  // Inlined, two releases of one buffer look like a use after free to GCC.
  [[gnu::noinline]] static void release(Header* header) noexcept {
    if (header->owners.fetch_sub(1, std::memory_order_acq_rel) == 1)
      ::operator delete(header, std::align_val_t{alignment});
  }

  Header* header_ = nullptr;
};

}  // namespace weft::detail
