// The memory and the roots of unity that a transform sets up on each call.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <memory>
#include <numbers>
#include <utility>

#include "weft/base/config.hpp"
#include "weft/base/error.hpp"
#include "weft/base/shape.hpp"

namespace weft::detail::fourier {

/// A length with a greater prime factor is quicker as a convolution.
inline constexpr Index largest_radix = 61;

constexpr bool is_smooth(Index n) {
  n >>= std::countr_zero(static_cast<std::size_t>(n));
  for (Index factor = 3; factor <= largest_radix && n > 1; factor += 2)
    while (n % factor == 0) n /= factor;
  return n == 1;
}

inline namespace WEFT_DETAIL_ARCH {

/// Deals out a routine's scratch memory.
class Arena {
 public:
  Arena(void* memory, Index bytes) : next_(memory), room_(static_cast<std::size_t>(bytes)) {}

  template <class T>
  T* take(Index count) {
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(T);
    if (std::align(64, bytes, next_, room_) == nullptr) fail("fft: its working memory is too small");
    room_ -= bytes;
    return static_cast<T*>(std::exchange(next_, static_cast<std::byte*>(next_) + bytes));
  }

 private:
  void* next_;
  std::size_t room_;
};

/// The powers of exp(-2 pi i / n). Each is a product from two short tables, so few sines are needed.
class Roots {
 public:
  struct Root {
    double re, im;

    template <class T>
    void store(T* to) const {
      to[0] = static_cast<T>(re);
      to[1] = static_cast<T>(im);
    }
  };

  Roots(Index n, Arena& arena)
      : shift_(static_cast<int>(std::bit_width(static_cast<std::size_t>(n))) / 2),
        fine_(arena.take<Root>(Index{1} << shift_)),
        coarse_(arena.take<Root>((n >> shift_) + 1)) {
    for (Index k = 0; k < Index{1} << shift_; ++k) fine_[k] = exact(k, n);
    for (Index k = 0; k << shift_ < n; ++k) coarse_[k] = exact(k << shift_, n);
  }

  /// `k` is less than `n`.
  [[nodiscard]] Root operator[](Index k) const {
    const Root a = coarse_[k >> shift_];
    const Root b = fine_[k & ((Index{1} << shift_) - 1)];
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }

  /// Writes the parts of `count` roots, from number `first` on in steps of `step`.
  template <class T>
  [[gnu::noinline]] void write(T* to, Index first, Index step, Index count) const {
    for (Index i = 0; i < count; ++i, first += step) {
      asm("" : "+r"(first));  // Compilers would use gathers, which take ten times as long.
      (*this)[first].store(to + 2 * i);
    }
  }

 private:
  /// The nearest quarter turn is taken out in integers, which leaves a small angle with a small error.
  static Root exact(Index k, Index n) {
    const Index quarters = (8 * k + n) / (2 * n);
    const double angle = std::numbers::pi / 2 * (static_cast<double>(4 * k - quarters * n) / static_cast<double>(n));
    Root root{std::cos(angle), -std::sin(angle)};
    for (Index turn = 0; turn < quarters; ++turn) root = {root.im, -root.re};
    return root;
  }

  int shift_;
  Root* fine_;
  Root* coarse_;
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::fourier
