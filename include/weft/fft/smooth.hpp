// Complex transforms of contiguous lines whose length has only small factors.
#pragma once

#include <algorithm>
#include <cmath>

#include "weft/fft/butterflies.hpp"
#include "weft/fft/tables.hpp"

namespace weft::detail::fourier {

/// Lines to transform, each into the one of its number. A line may be its own destination. Pitches count reals.
template <class T>
struct Job {
  const T* from;
  Index from_pitch;
  T* to;
  Index to_pitch;
  Index count;
  bool is_inverse;
  T scale;
};

/// Short lines go one to a lane. A long line is taken as a matrix: its columns go one to a lane, and then its rows.
/// The length alone decides which, so a line's bits do not depend on its batch.
template <class T, class Arch>
class SmoothTransform {
 public:
  SmoothTransform(Index n, Arena& arena) : n_(n), rows_(rows_for(n)), columns_(n / rows_) {
    const Roots roots(n, arena);
    down_ = {rows_, roots, columns_, arena};
    strip_ = arena.take<Z>(rows_ + lanes);
    if (columns_ == 1) return;
    across_ = {columns_, roots, rows_, arena};
    turned_ = arena.take<Z>(registers(rows_) * registers(columns_) * lanes);
    fine_ = arena.take<Z>(registers(rows_) * lanes);
    coarse_ = arena.take<T>(2 * registers(rows_) * lanes * registers(columns_));
    const Index height = registers(rows_) * lanes;
    const Index width = std::min<Index>(columns_, lanes);
    auto* const parts = reinterpret_cast<T*>(turned_);
    for (Index row = 0; row < rows_; ++row) roots.write(parts + 2 * lanes * row, 0, row, width);
    for (Index row = 0; row < height; ++row)
      fine_[row] = row < rows_ ? Z::load_mixed(parts + 2 * lanes * row, width) : Z{};
    std::fill_n(coarse_, 2 * height * registers(columns_), T{});
    for (Index strip = 1; strip < registers(columns_); ++strip)
      roots.write(coarse_ + 2 * height * strip, 0, strip * lanes, rows_);
  }

  /// How many lines it works on at once.
  [[nodiscard]] Index group() const { return columns_ == 1 ? lanes : 1; }

  void run(Job<T> job) const {
    for (; job.count > 0; job.count -= group()) {
      columns_ == 1 ? in_lanes(job) : as_matrix(job);
      if (job.count <= group()) return;
      job.from += group() * job.from_pitch;
      job.to += group() * job.to_pitch;
    }
  }

 private:
  using Z = simd::ComplexLanes<T, Arch>;
  using V = typename Z::V;
  static constexpr int lanes = Z::lanes;
  /// Beyond this, a line in each lane would not stay in the nearer caches.
  static constexpr Index longest_in_lanes = 1024;

  static constexpr Index registers(Index count) { return (count + lanes - 1) / lanes; }

  /// Of the matrix that leaves the fewest lanes idle, or `n` if that is too many.
  static Index rows_for(Index n) {
    Index best = n;
    Index least = n > longest_in_lanes ? 2 * n : 2 * n / lanes + 1;
    for (auto rows = static_cast<Index>(std::sqrt(static_cast<double>(n))); rows > 1 && least * lanes > 2 * n; --rows) {
      if (n % rows != 0) continue;
      const Index work = registers(rows) * (n / rows) + registers(n / rows) * rows;
      if (work >= least) continue;
      best = rows;
      least = work;
      if (8 * work * lanes < 18 * n) break;  // A narrower matrix would gain little, and need more cache.
    }
    return best;
  }

  [[gnu::noinline]] void in_lanes(const Job<T> job) const {
    const Index count = std::min<Index>(job.count, lanes);
    const Index reals = 2 * n_;
    Z* const strip = strip_;
    for (Index first = 0; first < reals; first += lanes) {
      V tile[lanes];
#pragma GCC unroll 16
      for (Index lane = 0; lane < lanes; ++lane)
        tile[lane] = Z::read(job.from + std::min(lane, count - 1) * job.from_pitch + first, reals - first);
      Z::transpose(tile);
#pragma GCC unroll 8
      for (int i = 0; i < lanes / 2; ++i) {
        Z& z = strip[first / 2 + i];
        (job.is_inverse ? z.im : z.re) = tile[2 * i];
        (job.is_inverse ? z.re : z.im) = tile[2 * i + 1];
      }
    }
    down_.run(strip, {}, {});
    for (Index first = 0; first < reals; first += lanes) {
      V tile[lanes];
#pragma GCC unroll 8
      for (int i = 0; i < lanes / 2; ++i) {
        const Z& z = strip[down_.place(first / 2 + i)];
        const Z y = Z{job.is_inverse ? z.im : z.re, job.is_inverse ? z.re : z.im}.scaled(Z::splat(job.scale));
        tile[2 * i] = y.re;
        tile[2 * i + 1] = y.im;
      }
      Z::transpose(tile);
#pragma GCC unroll 16
      for (Index lane = 0; lane < lanes; ++lane)
        if (lane < count) Z::write(job.to + lane * job.to_pitch + first, tile[lane], reals - first);
    }
  }

  void as_matrix(const Job<T>& job) const {
    const Index height = registers(columns_) * lanes;
    const auto ahead = [&](Index first, Index count, Index line_pitch) {
      return first + lanes < count ? 2 * lanes : job.count > 1 ? line_pitch - 2 * first : 0;
    };
    for (Index column = 0; column < columns_; column += lanes) {
      down_.run(strip_,
                {job.from + 2 * column, 2 * columns_, columns_ - column, ahead(column, columns_, job.from_pitch),
                 job.is_inverse},
                {});
      turn(column, height);
    }
    Z* strip = turned_;
    for (Index row = 0; row < rows_; row += lanes, strip += height)
      across_.run(
          strip, {},
          {job.to + 2 * row, 2 * rows_, rows_ - row, ahead(row, rows_, job.to_pitch), job.is_inverse, job.scale});
  }

  /// Multiplies each element of the strip by the root for its row and column, and transposes it.
  [[gnu::noinline]] void turn(Index column, Index height) const {
    const T* const coarse = coarse_ + 2 * column * registers(rows_);
    Z* to = turned_ + column;
    for (Index row = 0; row < rows_; row += lanes, to += height) {
      V re[lanes];
      V im[lanes];
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) {
        const Index k = row + Z::mixed(i);
        Z z = strip_[down_.place(k)] * fine_[k];
        if (column > 0) z = z * Z::splat(coarse + 2 * k);
        re[i] = z.re;
        im[i] = z.im;
      }
      Z::transpose(re);
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) to[Z::mixed(i)].re = re[i];
      Z::transpose(im);
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) to[Z::mixed(i)].im = im[i];
    }
  }

  Index n_, rows_, columns_;
  Butterflies<T, Arch> down_, across_;
  Z* strip_ = nullptr;   // one register of each row
  Z* turned_ = nullptr;  // the whole matrix, as strips of its transpose
  // The root for a row and a column is the product of one for the column's lane and one for its strip.
  Z* fine_ = nullptr;
  T* coarse_ = nullptr;
};

}  // namespace weft::detail::fourier
