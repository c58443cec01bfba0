// The SIMD loops of the commonest reductions, along either axis of a plane.
#pragma once

#include <type_traits>

#include "weft/interpreter/moves.hpp"
#include "weft/plan/tiling.hpp"
#include "weft/simd/lanes.hpp"

namespace weft::detail {

/// Reduces `from` by `Op`, or with `prim::Fma` sums its products with `other`. Their columns are contiguous, and `to`
/// has no step along the axis that is reduced. The bits of a result do
/// not depend on how many others the plane has.
template <class Op, Bits Identity, class P>
class Fold {
 public:
  static void run(const Plane& plane) {
    const Fold fold(plane);
    if (multiplies && plane.to.column_step != 0 && plane.other.column_step == 0)
      return fold.down<multiplies>(plane.columns, plane.rows);
    if (plane.to.column_step != 0) return fold.down<false>(plane.columns, plane.rows);
    if (plane.columns > Sweep::most_additions * lanes) return fold.along_long_rows(plane.columns, plane.rows);
    fold.along_short_rows(plane.columns, plane.rows);
  }

 private:
  using T = typename P::Element;
  static constexpr bool multiplies = std::is_same_v<Op, prim::Fma>;
  using Combine = std::conditional_t<multiplies, prim::Add, Op>;
  static constexpr int lanes = P::size, chains = Tiling::chains;

  WEFT_DETAIL_INLINE explicit Fold(const Plane& plane)
      : out_(Strided<T>(plane.to).first),
        x_(plane.from),
        y_(multiplies ? plane.other : plane.from),
        continues_(plane.scale != 0) {}

  WEFT_DETAIL_INLINE static P identity() { return simd::splat<P>(from_bits<T>(Identity)); }

  /// Takes in a pack, or with `Partial` its first `count` elements. The others load as 0.
  template <bool Partial, bool Scales = false>
  [[nodiscard]] WEFT_DETAIL_INLINE P with(P sum, Index row, Index column, [[maybe_unused]] Index count) const {
    const auto read = [&](const Strided<T>& side) __attribute__((always_inline)) {
      if constexpr (Partial) return simd::load<P>(side.row(row) + column, static_cast<int>(count));
      if constexpr (!Partial) return simd::load<P>(side.row(row) + column);
    };
    if constexpr (multiplies)
      return simd::apply<Op>(read(x_), Scales ? simd::splat<P>(*y_.row(row)) : read(y_), sum);
    else if constexpr (Partial && Identity != 0)
      return simd::select(simd::first_lanes<typename P::template With<bool>>(static_cast<int>(count)),
                          simd::apply<Op>(sum, read(x_)), sum);
    else
      return simd::apply<Op>(sum, read(x_));
  }

  /// Lane `i` of the result has all the lanes of `sums[i]`.
  template <int Count>
  WEFT_DETAIL_INLINE static P fold_each(const P* sums) {
    if constexpr (Count == 1) {
      return *sums;
    } else {
      auto a = fold_each<Count / 2>(sums).template get<0>();
      auto b = fold_each<Count / 2>(sums + Count / 2).template get<0>();
      simd::raw::Shuffles<lanes>::template transpose<Count / 2>(a, b);
      return simd::apply<Combine>(P::of(a), P::of(b));
    }
  }

  /// Writes the first `count` results of a pack.
  WEFT_DETAIL_INLINE void put(Index at, P results, Index count, bool continues) const {
    const auto some = static_cast<int>(count);
    if (count >= lanes)
      simd::store(out_ + at, continues ? simd::apply<Combine>(simd::load<P>(out_ + at), results) : results);
    else
      put_some(out_ + at, results, some, continues);
  }
  [[gnu::noinline]] static void put_some(T* out, P results, int count, bool continues) {
    simd::store(out, continues ? simd::apply<Combine>(simd::load<P>(out, count), results) : results, count);
  }

  /// A register of results at a time. A group that is short takes its last row again.
  WEFT_DETAIL_INLINE void along_short_rows(Index columns, Index rows) const {
    for (Index first = 0; first < rows; first += lanes) {
      P sums[unsigned{lanes}];
      Index row_of[unsigned{lanes}];
      Index at = 0;
#pragma GCC unroll 16
      for (int i = 0; i < lanes; ++i) sums[i] = identity(), row_of[i] = simd::at_most(first + i, rows - 1);
      for (; at + lanes <= columns; at += lanes)
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i) sums[i] = with<false>(sums[i], row_of[i], at, lanes);
      if (at < columns)
#pragma GCC unroll 16
        for (int i = 0; i < lanes; ++i) sums[i] = with<true>(sums[i], row_of[i], at, columns - at);
      put(first, fold_each<lanes>(sums), rows - first, continues_);
    }
  }

  WEFT_DETAIL_INLINE void along_long_rows(Index columns, Index rows) const {
    for (Index row = 0; row < rows; ++row) {
      P sums[chains];
      Index at = 0;
#pragma GCC unroll 8
      for (P& sum : sums) sum = identity();
      for (; at + Index{chains} * lanes <= columns; at += Index{chains} * lanes)
#pragma GCC unroll 8
        for (int i = 0; i < chains; ++i) sums[i] = with<false>(sums[i], row, at + Index{i} * lanes, lanes);
      P all = identity();
      for (; at < columns; at += lanes) all = with<true>(all, row, at, simd::at_most(columns - at, lanes));
#pragma GCC unroll 4
      for (int i = 0; i < chains; i += 2) all = simd::apply<Combine>(all, simd::apply<Combine>(sums[i], sums[i + 1]));
      put(row, simd::fold_lanes<Combine>(all), 1, continues_);
    }
  }

  template <int Packs, bool Partial, bool Scales>
  WEFT_DETAIL_INLINE void down_strip(Index column, Index count, Index first, Index end) const {
    P sums[unsigned{Packs}];
#pragma GCC unroll 4
    for (P& sum : sums) sum = identity();
    for (Index row = first; row < end; ++row) {
#pragma GCC unroll 4
      for (int i = 0; i < Packs; ++i) sums[i] = with<Partial, Scales>(sums[i], row, column + Index{i} * lanes, count);
    }
#pragma GCC unroll 4
    for (int i = 0; i < Packs; ++i) put(column + Index{i} * lanes, sums[i], count, first > 0 || continues_);
  }

  /// Rows go in groups, so that they are read as a few streams, and no partial sum takes many additions.
  template <bool Scales>
  WEFT_DETAIL_INLINE void down(Index columns, Index rows) const {
    for (Index row = 0; row < rows; row += Index{2} * chains) {
      const Index end = simd::at_most(row + Index{2} * chains, rows);
      Index at = 0;
      for (; at + Index{4} * lanes <= columns; at += Index{4} * lanes)
        down_strip<4, false, Scales>(at, lanes, row, end);
      for (; at < columns; at += lanes) down_strip<1, true, Scales>(at, simd::at_most(columns - at, lanes), row, end);
    }
  }

  T* out_;
  Strided<T> x_, y_;
  bool continues_;
};

}  // namespace weft::detail
