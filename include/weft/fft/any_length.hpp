// Complex transforms of contiguous lines of any length.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include "weft/fft/smooth.hpp"
#include "weft/fft/tables.hpp"

namespace weft::detail::fourier {

/// A length with a large prime factor goes by Bluestein's method: as j k = (j^2 + k^2 - (k - j)^2) / 2, the transform
/// is a convolution with a chirp, which transforms of a longer, smooth length compute.
template <class T, class Arch>
class ComplexTransform {
 public:
  ComplexTransform(Index n, Arena& arena) : n_(n), padded_(is_smooth(n) ? n : padded(n)), smooth_(padded_, arena) {
    if (padded_ == n) return;
    chirp_ = arena.take<T>(2 * n);
    spectrum_ = arena.take<T>(2 * padded_);
    work_ = arena.take<T>(2 * padded_);
    const Roots roots(2 * n, arena);
    std::fill_n(spectrum_, 2 * padded_, T{});
    for (Index k = 0, square = 0; k < n; square = (square + 2 * k + 1) % (2 * n), ++k) {
      const Roots::Root root = roots[square];
      root.store(chirp_ + 2 * k);
      for (const Index place : {k, k == 0 ? 0 : padded_ - k})
        Roots::Root{root.re, -root.im}.store(spectrum_ + 2 * place);
    }
    smooth_.run({spectrum_, 0, spectrum_, 0, 1, false, 1 / static_cast<T>(padded_)});
  }

  /// How many lines it works on at once.
  [[nodiscard]] Index group() const { return padded_ == n_ ? smooth_.group() : 1; }

  void run(const Job<T>& job) const {
    if (padded_ == n_) return smooth_.run(job);
    for (Index line = 0; line < job.count; ++line) {
      multiply(job.from + line * job.from_pitch, job.is_inverse, chirp_, work_, false, n_);
      std::fill(work_ + 2 * n_, work_ + 2 * padded_, T{});
      smooth_.run({work_, 0, work_, 0, 1, false, 1});
      multiply(work_, false, spectrum_, work_, false, padded_);
      smooth_.run({work_, 0, work_, 0, 1, true, job.scale});
      multiply(work_, false, chirp_, job.to + line * job.to_pitch, job.is_inverse, n_);
    }
  }

 private:
  using Z = simd::ComplexLanes<T, Arch>;

  /// 4, 5, 6 or 8 times a power of two. Up to 1024 only the last splits into whole registers.
  static Index padded(Index n) {
    const auto whole = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(2 * n - 1)));
    for (const Index eighths : {5, 6})
      if (whole > 1024 && whole / 8 * eighths >= 2 * n - 1) return whole / 8 * eighths;
    return whole;
  }

  [[gnu::noinline]] static void multiply(const T* from, bool swaps_in, const T* factors, T* to, bool swaps_out,
                                         Index n) {
    for (Index k = 0; k < n; k += Z::lanes) {
      const Index count = std::min<Index>(n - k, Z::lanes);
      const Z x = Z::load(from + 2 * k, count);
      const Z y = (swaps_in ? x.swapped() : x) * Z::load(factors + 2 * k, count);
      (swaps_out ? y.swapped() : y).store(to + 2 * k, count);
    }
  }

  Index n_, padded_;
  SmoothTransform<T, Arch> smooth_;
  T* chirp_ = nullptr;
  T* spectrum_ = nullptr;  // of the chirp's conjugate
  T* work_ = nullptr;
};

}  // namespace weft::detail::fourier
