// The transform that all others are made of: one in each SIMD lane, so that no butterfly needs a shuffle.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <numbers>

#include "weft/base/config.hpp"
#include "weft/fft/tables.hpp"
#include "weft/simd/complex_lanes.hpp"

namespace weft::detail::fourier {

/// Decimation in frequency, in place, for a length that `is_smooth`.
template <class T, class Arch>
class Butterflies {
 public:
  using Z = simd::ComplexLanes<T, Arch>;

  Butterflies() = default;
  /// `roots` are of order `n * step`.
  Butterflies(Index n, const Roots& roots, Index step, Arena& arena)
      : n_(n),
        roots_(arena.take<T>(2 * n)),
        places_(arena.take<Index>(n + Z::lanes)),
        stages_(arena.take<Stage>(static_cast<Index>(std::bit_width(static_cast<std::size_t>(n))))) {
    roots.write(roots_, 0, step, n);
    places_[0] = 0;
    for (Index done = 1, span = n; span > 1;) {
      const Index radix = radix_for(span);
      span /= radix;
      stages_[count_++] = {radix, span, done};
      for (Index k = done; k < done * radix; ++k) places_[k] = places_[k - done] + span;
      done *= radix;
    }
    std::fill_n(places_ + n, Z::lanes, 0);
  }

  [[nodiscard]] Index size() const { return n_; }
  /// Where `run` leaves frequency `k`. For one register's worth past the end, it is some valid place.
  [[nodiscard]] Index place(Index k) const { return places_[k]; }

  void run(Z* x) const {
    for (int number = 0; number < count_; ++number) {
      const Stage& stage = stages_[number];
      switch (stage.radix) {
        case 2: pass<2>(x, stage); break;
        case 3: pass<3>(x, stage); break;
        case 4: pass<4>(x, stage); break;
        case 5: pass<5>(x, stage); break;
        case 8: pass<8>(x, stage); break;
        case 16: pass<16>(x, stage); break;
        default: pass<0>(x, stage);
      }
    }
  }

  /// Reads neighbouring columns of an array, whose rows lie `pitch` reals apart. An inverse transform is a forward one
  /// with the parts swapped on the way in and out.
  [[gnu::noinline]] void load_columns(Z* x, const T* from, Index pitch, Index columns, bool swaps) const {
    const Index n = n_;
    for (Index row = 0; row < n; ++row, from += pitch) {
      const Z z = columns >= Z::lanes ? Z::load(from) : Z::load(from, columns);
      (swaps ? x[row].im : x[row].re) = z.re;
      (swaps ? x[row].re : x[row].im) = z.im;
    }
  }

  [[gnu::noinline]] void store_columns(const Z* x, T* to, Index pitch, Index columns, bool swaps, T scale) const {
    const Index* const end = places_ + n_;
    for (const Index* place = places_; place != end; ++place, to += pitch) {
      const Z z = Z{swaps ? x[*place].im : x[*place].re, swaps ? x[*place].re : x[*place].im}.scaled(Z::splat(scale));
      columns >= Z::lanes ? z.store(to) : z.store(to, columns);
    }
  }

  /// Memory then works while the butterflies do.
  WEFT_DETAIL_INLINE void prefetch_columns(const T* first, Index pitch) const {
    for (Index row = 0; row < n_; ++row)
      for (Index part = 0; part < 2 * Z::lanes; part += 64 / Index{sizeof(T)})
        __builtin_prefetch(first + row * pitch + part);
  }

 private:
  /// Each of the blocks has `radix * gap` elements.
  struct Stage {
    Index radix, gap, blocks;
  };

  static Index radix_for(Index span) {
    const int twos = std::countr_zero(static_cast<std::size_t>(span));
    if (twos > 0) return twos <= 4 ? 1 << twos : 8;
    Index factor = 3;
    while (span % factor != 0) factor += 2;
    return factor;
  }

  /// A `Radix` of 0 stands for the stage's, which is odd.
  template <int Radix>
  [[gnu::noinline]] void pass(Z* x, const Stage& stage) const {
    const int radix = Radix == 0 ? static_cast<int>(stage.radix) : Radix;
    const T* const roots = roots_;
    const Index gap = stage.gap;
    const Index blocks = stage.blocks;
    const Index turn = 2 * gap * blocks;  // between the roots of order `radix`
    for (const Z* const end = x + n_; x != end; x += (radix - 1) * gap) {
      for (Index j = 0; j < gap; ++j, ++x) {
        Z y[Radix == 0 ? largest_radix : Radix];
        if constexpr (Radix == 0 || Radix % 2 == 1)
          odd<Radix>(x, gap, y, radix, roots, turn);
        else
          even<Radix>(x, gap, y);
        x[0] = y[0];
        if (j == 0) {
#pragma GCC unroll 16
          for (int k = 1; k < radix; ++k) x[k * gap] = y[k];
        } else {
#pragma GCC unroll 16
          for (int k = 1; k < radix; ++k) x[k * gap] = y[k] * Z::splat(roots + 2 * j * blocks * k);
        }
      }
    }
  }

  template <int Radix>
  WEFT_DETAIL_INLINE static void even(const Z* x, Index gap, Z* y) {
    if constexpr (Radix == 1) {
      y[0] = x[0];
    } else {
      constexpr int half = Radix / 2;
      Z a[half];
      Z b[half];
      even<half>(x, 2 * gap, a);
      even<half>(x + gap, 2 * gap, b);
#pragma GCC unroll 8
      for (int k = 0; k < half; ++k) {
        // The root of each sixteenth of a turn is its cosine times 1 - i tan, so that the cosine joins the sum.
        constexpr T cosines[]{1, T(0.92387953251128675613), std::numbers::sqrt2_v<T> / 2, T(0.38268343236508977173)};
        constexpr T tangents[]{0, T(0.41421356237309504880), 1, T(2.41421356237309504880)};
        const int sixteenths = 16 * k / Radix % 4;
        const Z z = 4 * k >= Radix ? b[k].times_minus_i() : b[k];
        if (sixteenths == 0) {
          y[k] = a[k] + z;
          y[k + half] = a[k] - z;
        } else {
          const Z turned = z.plus(z.times_minus_i(), Z::splat(tangents[sixteenths]));
          y[k] = a[k].plus(turned, Z::splat(cosines[sixteenths]));
          y[k + half] = a[k].plus(turned, Z::splat(-cosines[sixteenths]));
        }
      }
    }
  }

  /// Terms that mirror each other share their cosines and sines.
  template <int Radix>
  WEFT_DETAIL_INLINE static void odd(const Z* x, Index gap, Z* y, int radix, const T* roots, Index turn) {
    Z sums[(Radix == 0 ? largest_radix : Radix) / 2];
    Z differences[(Radix == 0 ? largest_radix : Radix) / 2];
    y[0] = x[0];
#pragma GCC unroll 2
    for (int q = 0; q < radix / 2; ++q) {
      sums[q] = x[(q + 1) * gap] + x[(radix - 1 - q) * gap];
      differences[q] = x[(q + 1) * gap] - x[(radix - 1 - q) * gap];
      y[0] = y[0] + sums[q];
    }
#pragma GCC unroll 2
    for (int k = 1; k <= radix / 2; ++k) {
      Z along = x[0];
      Z across{};
      int power = 0;
#pragma GCC unroll 2
      for (int q = 0; q < radix / 2; ++q) {
        power += power + k < radix ? k : k - radix;
        along = along.plus(sums[q], Z::splat(roots[power * turn]));
        across = across.plus(differences[q], Z::splat(roots[power * turn + 1]));
      }
      y[k] = along - across.times_minus_i();
      y[radix - k] = along + across.times_minus_i();
    }
  }

  Index n_ = 0;
  T* roots_ = nullptr;
  Index* places_ = nullptr;
  int count_ = 0;
  Stage* stages_ = nullptr;
};

}  // namespace weft::detail::fourier
