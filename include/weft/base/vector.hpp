// The growable array that graphs and passes are made of.
#pragma once

#include <utility>

namespace weft::detail {

/// Unlike `std::vector`, it stays a literal type under `_GLIBCXX_DEBUG`, costs the constant evaluator one call per
/// access, and can borrow a static array, which lets a finished graph be a `constexpr` variable.
template <class T>
class Vector {
 public:
  constexpr Vector() = default;
  /// `count` value-initialised elements.
  constexpr explicit Vector(int count)
      : items_(new T[static_cast<unsigned>(count) + 1]{}), size_(count), capacity_(count + 1) {}
  constexpr Vector(int count, const T& value) : Vector(count) {
    for (int i = 0; i < count; ++i) items_[i] = value;
  }
  constexpr Vector(const Vector& other) : items_(other.items_), size_(other.size_) { reallocate(size_ + 8); }
  constexpr Vector(Vector&& other) noexcept : items_(other.items_), size_(other.size_), capacity_(other.capacity_) {
    other.items_ = nullptr;
    other.size_ = other.capacity_ = 0;
  }
  constexpr Vector& operator=(Vector other) noexcept {
    if (capacity_ > 0) delete[] items_;
    items_ = other.items_;
    size_ = other.size_;
    capacity_ = other.capacity_;
    other.capacity_ = 0;
    return *this;
  }
  constexpr ~Vector() {
    if (capacity_ > 0) delete[] items_;
  }

  /// Becomes a view for reading only. Copying it gives a vector that owns its elements.
  constexpr void borrow(const T* items, int count) {
    if (capacity_ > 0) delete[] items_;
    items_ = const_cast<T*>(items);  // NOLINT(cppcoreguidelines-pro-type-const-cast)
    size_ = count;
    capacity_ = 0;
  }

  /// Appends, and returns the new element's position.
  constexpr int push(T value) {
    if (size_ >= capacity_) reallocate(size_ < 2 ? 8 : 4 * size_);
    items_[size_] = static_cast<T&&>(value);  // std::move would cost the constant evaluator a call
    return size_++;
  }
  constexpr void reserve(int count) {
    if (count > capacity_ && count >= size_) reallocate(count);
  }
  constexpr T pop() { return items_[--size_]; }
  constexpr void shrink(int count) { size_ = count; }
  constexpr void reverse() {
    for (int i = 0, j = size_ - 1; i < j; ++i, --j) std::swap(items_[i], items_[j]);
  }

  [[nodiscard]] constexpr int size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  constexpr T& operator[](int i) { return items_[i]; }
  constexpr const T& operator[](int i) const { return items_[i]; }
  constexpr T* begin() { return items_; }
  constexpr T* end() { return items_ + size_; }
  [[nodiscard]] constexpr const T* begin() const { return items_; }
  [[nodiscard]] constexpr const T* end() const { return items_ + size_; }

 private:
  constexpr void reallocate(int capacity) {
    T* const fresh = new T[static_cast<unsigned>(capacity)];
    for (int i = 0; i < size_; ++i) fresh[i] = items_[i];
    if (capacity_ > 0) delete[] items_;
    items_ = fresh;
    capacity_ = capacity;
  }

  T* items_ = nullptr;
  int size_ = 0;
  int capacity_ = 0;  // 0 while borrowing
};

/// Stands for "no such entry" wherever an int is a position in a `Vector`.
inline constexpr int none = -1;

}  // namespace weft::detail
