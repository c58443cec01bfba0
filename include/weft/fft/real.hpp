// Transforms between contiguous lines of an even number of reals and the halves of their spectra.
#pragma once

#include <algorithm>

#include "weft/fft/any_length.hpp"
#include "weft/fft/tables.hpp"

namespace weft::detail::fourier {

/// Each two neighbours count as one complex number, which halves the length. The spectra of the even and the odd
/// positions are then told apart by their symmetry.
template <class T, class Arch>
class RealTransform {
 public:
  RealTransform(Index n, bool is_inverse, Arena& arena)
      : half_(n / 2), complex_(half_, arena), factors_(arena.take<Z>(half_ / 2 / lanes + 1)) {
    const Roots roots(n, arena);
    auto* const parts = reinterpret_cast<T*>(factors_);
    const Index count = std::min(half_ / 2 / lanes * lanes + lanes, half_);
    roots.write(parts, 1, 1, count);
    for (Index first = 0; first < count; first += lanes) {
      const Z turned = Z::load(parts + 2 * first, count - first).times_minus_i();
      factors_[first / lanes] = is_inverse ? turned.conjugate() : turned;
    }
  }

  [[nodiscard]] Index group() const { return complex_.group(); }

  /// No line is its own destination. The imaginary parts at 0 and at half the rate are 0, or are ignored.
  void run(const Job<T>& job) const {
    for (Index first = 0; first < job.count; first += group()) {
      const Index count = std::min(job.count - first, group());
      const T* const from = job.from + first * job.from_pitch;
      T* const to = job.to + first * job.to_pitch;
      if (!job.is_inverse) complex_.run({from, job.from_pitch, to, job.to_pitch, count, false, job.scale / 2});
      for (Index line = 0; line < count; ++line) {
        T* const y = to + line * job.to_pitch;
        const T* const x = job.is_inverse ? from + line * job.from_pitch : y;
        const T a = x[0];
        const T b = x[job.is_inverse ? 2 * half_ : 1];
        if (job.is_inverse) {
          y[0] = a + b;
          y[1] = a - b;
        } else {
          y[0] = 2 * (a + b);
          y[2 * half_] = 2 * (a - b);
          y[1] = y[2 * half_ + 1] = 0;
        }
        mirror(x, y);
      }
      if (job.is_inverse) complex_.run({to, job.to_pitch, to, job.to_pitch, count, true, job.scale});
    }
  }

 private:
  using Z = simd::ComplexLanes<T, Arch>;
  static constexpr int lanes = Z::lanes;

  /// Combines the numbers at k and at half_ - k, from both ends towards the middle.
  [[gnu::noinline]] void mirror(const T* x, T* y) const {
    const Z* factor = factors_;
    for (Index k = 1, left = half_ - 1; left > 0; k += lanes, left -= 2 * lanes) {
      if (left >= lanes) {
        combine(x + 2 * k, y + 2 * k, 2 * (left - lanes), *factor++);
      } else {
        T middle[4 * lanes]{};
        std::copy_n(x + 2 * k, 2 * left, middle + 2 * lanes);
        combine(middle + 2 * lanes, middle + 2 * lanes, 2 * (left - lanes), *factor);
        std::copy_n(middle + 2 * lanes, 2 * left, y + 2 * k);
      }
    }
  }

  WEFT_DETAIL_INLINE static void combine(const T* x, T* y, Index back, Z factor) {
    const Z a = Z::load(x);
    const Z b = Z::load(x + back).reversed().conjugate();
    const Z even = a + b;
    const Z odd = (a - b) * factor;
    Z{even.re - odd.re, odd.im - even.im}.reversed().store(y + back);
    (even + odd).store(y);
  }

  Index half_;
  ComplexTransform<T, Arch> complex_;
  Z* factors_;
};

}  // namespace weft::detail::fourier
