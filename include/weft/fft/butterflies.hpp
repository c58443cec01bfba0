// The transform that all others are made of: one in each SIMD lane, so that no butterfly needs a shuffle.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <numbers>

#include "weft/base/config.hpp"
#include "weft/fft/tables.hpp"
#include "weft/simd/complex_lanes.hpp"
#include "weft/simd/target.hpp"

namespace weft::detail::fourier {

/// Decimation in frequency, in place, for a length that `is_smooth`.
template <class T, class Arch>
class Butterflies {
 public:
  using Z = simd::ComplexLanes<T, Arch>;

  /// Neighbouring columns of an array, which lie in the lanes as `Z::mixed` says. Distances count reals. An inverse
  /// transform is a forward one between two conjugations.
  template <class Element>
  struct Columns {
    Element* data = nullptr;
    Index pitch = 0, count = 0;
    Index ahead = 0;  // to the columns that come next, which are fetched meanwhile
    bool is_inverse = false;
    T scale = 1;
  };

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

  /// Where `run` leaves frequency `k`. For one register's worth past the end, it is some valid place.
  [[nodiscard]] Index place(Index k) const { return places_[k]; }

  /// Transforms `x`, which it first fills from some columns, and afterwards empties into others, if it is given them.
  void run(Z* x, const Columns<const T>& from, const Columns<T>& to) const {
    const Stage* stage = stages_;
    const Stage* end = stages_ + count_;
    if (from.count >= Z::lanes && stage != end && can_fuse(*stage))
      by_radix(*stage++, [&]<int Radix>() { first_pass<Radix>(x, from); });
    else if (from.count > 0)
      load(x, from);
    const bool fuses_last = to.count >= Z::lanes && stage != end && can_fuse(end[-1]);
    for (end -= fuses_last ? 1 : 0; stage != end; ++stage) {
      switch (stage->radix) {
        case 2: pass<2>(x, *stage); break;
        case 3: pass<3>(x, *stage); break;
        case 5: pass<5>(x, *stage); break;
        default: can_fuse(*stage) ? by_radix(*stage, [&]<int Radix>() { pass<Radix>(x, *stage); }) : pass<0>(x, *stage);
      }
    }
    if (fuses_last)
      by_radix(*end, [&]<int Radix>() { last_pass<Radix>(x, to); });
    else if (to.count > 0)
      store(x, to);
  }

 private:
  /// Each of the blocks has `radix * gap` elements.
  struct Stage {
    Index radix, gap, blocks;
  };

  static Index radix_for(Index span) {
    const int twos = std::countr_zero(static_cast<std::size_t>(span));
    if (twos == 4) return simd::register_count<Arch> >= 32 ? 16 : 4;
    if (twos > 0) return twos < 4 ? 1 << twos : 8;
    Index factor = 3;
    while (span % factor != 0) factor += 2;
    return factor;
  }

  static bool can_fuse(const Stage& stage) { return stage.radix % 4 == 0; }
  WEFT_DETAIL_INLINE static void by_radix(const Stage& stage, const auto& f) {
    if (stage.radix == 4) return f.template operator()<4>();
    if constexpr (simd::register_count<Arch> >= 32)
      if (stage.radix == 16) return f.template operator()<16>();
    f.template operator()<8>();
  }

  WEFT_DETAIL_INLINE static void prefetch(const T* row) {
    for (Index part = 0; part < 2 * Z::lanes; part += 64 / Index{sizeof(T)}) __builtin_prefetch(row + part);
  }

  // The two places that a butterfly can read.
  struct InStrip {
    const Z* first;
    Index gap;

    WEFT_DETAIL_INLINE Z operator[](int i) const { return first[i * gap]; }
  };
  struct InColumns {
    const T* first;
    Index gap, ahead;
    typename Z::V sign;

    WEFT_DETAIL_INLINE Z operator[](int i) const {
      prefetch(first + i * gap + ahead);
      return Z::load_mixed(first + i * gap).conjugate_by(sign);
    }
  };

  WEFT_DETAIL_INLINE static auto sign_for(bool is_inverse) { return Z::splat(is_inverse ? -T{} : T{}); }

  [[gnu::noinline]] void load(Z* x, Columns<const T> from) const {
    for (Index k = 0, n = n_; k < n; ++k)
      x[k] = Z::load_mixed(from.data + k * from.pitch, from.count).conjugate_by(sign_for(from.is_inverse));
  }

  [[gnu::noinline]] void store(const Z* x, Columns<T> to) const {
    for (Index k = 0, n = n_; k < n; ++k)
      x[places_[k]]
          .conjugate_by(sign_for(to.is_inverse))
          .scaled(Z::splat(to.scale))
          .store_mixed(to.data + k * to.pitch, to.count);
  }

  template <int Radix>
  [[gnu::noinline]] void first_pass(Z* x, Columns<const T> from) const {
    const T* const roots = roots_;
    const Index gap = n_ / Radix;
    for (Index j = 0; j < gap; ++j) {
      Z y[Radix];
      even<Radix>(InColumns{from.data + j * from.pitch, gap * from.pitch, from.ahead, sign_for(from.is_inverse)}, y);
      write_turned(y, Radix, x + j, gap, roots, j);
    }
  }

  template <int Radix>
  [[gnu::noinline]] void last_pass(const Z* x, Columns<T> to) const {
    const Index* const places = places_;
    const Index blocks = n_ / Radix;
    for (Index block = 0; block < blocks; ++block) {
      Z y[Radix];
      even<Radix>(InStrip{x + places[block], 1}, y);
      if (to.is_inverse || to.scale != 1) {
#pragma GCC unroll 16
        for (Z& z : y) z = z.conjugate_by(sign_for(to.is_inverse)).scaled(Z::splat(to.scale));
      }
#pragma GCC unroll 16
      for (int k = 0; k < Radix; ++k) {
        T* const row = to.data + (block + k * blocks) * to.pitch;
        prefetch(row + to.ahead);
        y[k].store_mixed(row);
      }
    }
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
          even<Radix>(InStrip{x, gap}, y);
        write_turned(y, radix, x, gap, roots, j * blocks);
      }
    }
  }

  /// Writes each `y[k]` times root number `k * step`.
  WEFT_DETAIL_INLINE static void write_turned(const Z* y, int radix, Z* x, Index gap, const T* roots, Index step) {
    x[0] = y[0];
    if (step == 0) {
#pragma GCC unroll 16
      for (int k = 1; k < radix; ++k) x[k * gap] = y[k];
    } else {
#pragma GCC unroll 16
      for (int k = 1; k < radix; ++k) x[k * gap] = y[k] * Z::splat(roots + 2 * step * k);
    }
  }

  /// Transforms the elements `First`, `First + Step` and so on.
  template <int Radix, int First = 0, int Step = 1>
  WEFT_DETAIL_INLINE static void even(const auto& x, Z* y) {
    if constexpr (Radix == 1) {
      y[0] = x[First];
    } else {
      constexpr int half = Radix / 2;
      Z a[half];
      Z b[half];
      even<half, First, 2 * Step>(x, a);
      even<half, First + Step, 2 * Step>(x, b);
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
