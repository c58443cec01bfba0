// A complex number in each lane of two registers, and the shuffles that bring it there from memory.
#pragma once

#include <utility>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/simd/arithmetic.hpp"
#include "weft/simd/batch.hpp"
#include "weft/simd/bytes.hpp"
#include "weft/simd/vector.hpp"

namespace weft::detail::simd {

template <class T, class Arch>
struct ComplexLanes {
  using V = raw::Builtin<T, register_bytes<Arch>>;
  static constexpr int lanes = raw::lane_count<V>;

  V re, im;

  WEFT_DETAIL_INLINE static V splat(T x) { return All::template splat<V>(x); }
  /// `z` is a real part and an imaginary one.
  WEFT_DETAIL_INLINE static ComplexLanes splat(const T* z) { return {splat(z[0]), splat(z[1])}; }

  /// Up to one register of reals. The other lanes are 0.
  WEFT_DETAIL_INLINE static V read(const T* from, Index count) {
    if (count >= lanes) return raw::read<V>(from);
    return raw::read_some<V, sizeof(V)>(from, static_cast<int>(count));
  }
  WEFT_DETAIL_INLINE static void write(T* to, V x, Index count) {
    if (count >= lanes) return raw::write(to, x);
    raw::write_some<sizeof(V)>(to, x, static_cast<int>(count));
  }

  /// Up to one number for each lane, from memory in which their parts take turns.
  WEFT_DETAIL_INLINE static ComplexLanes load(const T* from, Index count = lanes) {
    const V low = read(from, 2 * count);
    const V high = 2 * count > lanes ? read(from + lanes, 2 * count - lanes) : V{};
    return {All::template pick<0, 2>(low, high), All::template pick<1, 2>(low, high)};
  }
  WEFT_DETAIL_INLINE void store(T* to, Index count = lanes) const {
    write(to, All::template interleave<0>(re, im), 2 * count);
    if (2 * count > lanes) write(to + lanes, All::template interleave<lanes / 2>(re, im), 2 * count - lanes);
  }

  /// The same with shuffles that stay within 16 bytes, which are cheaper. They put number `mixed(lane)` in each lane.
  WEFT_DETAIL_INLINE static ComplexLanes load_mixed(const T* from, Index count = lanes) {
    const V low = read(from, 2 * count);
    const V high = 2 * count > lanes ? read(from + lanes, 2 * count - lanes) : V{};
    return {unzip<0>(low, high, Lanes{}), unzip<1>(low, high, Lanes{})};
  }
  WEFT_DETAIL_INLINE void store_mixed(T* to, Index count = lanes) const {
    write(to, zip<0>(re, im, Lanes{}), 2 * count);
    if (2 * count > lanes) write(to + lanes, zip<1>(re, im, Lanes{}), 2 * count - lanes);
  }
  static constexpr int mixed(int lane) {
    return lane % piece / pairs * (lanes / 2) + lane / piece * pairs + lane % pairs;
  }

  /// Transposes as many registers as each has lanes.
  WEFT_DETAIL_INLINE static void transpose(V* rows) {
    if constexpr (sizeof(T) == 4) {
#pragma GCC unroll 4
      for (V* four = rows; four != rows + lanes; four += 4) {
        All::zip_quarters(four[0], four[2]);
        All::zip_quarters(four[1], four[3]);
        All::zip_quarters(four[0], four[1]);
        All::zip_quarters(four[2], four[3]);
      }
    }
    transpose_runs<sizeof(T) == 4 ? 4 : 1>(rows);
  }

  [[nodiscard]] WEFT_DETAIL_INLINE ComplexLanes reversed() const {
    return {All::template reverse<lanes>(re), All::template reverse<lanes>(im)};
  }
  [[nodiscard]] WEFT_DETAIL_INLINE ComplexLanes swapped() const { return {im, re}; }
  [[nodiscard]] WEFT_DETAIL_INLINE ComplexLanes conjugate() const { return {re, -im}; }
  /// The conjugate where `sign` is -0, and the same where it is +0.
  [[nodiscard]] WEFT_DETAIL_INLINE ComplexLanes conjugate_by(V sign) const {
    using Bits = raw::Like<Signed<sizeof(T)>, V>;
    return {re, V(Bits(im) ^ Bits(sign))};
  }
  [[nodiscard]] WEFT_DETAIL_INLINE ComplexLanes times_minus_i() const { return {im, -re}; }
  [[nodiscard]] WEFT_DETAIL_INLINE ComplexLanes scaled(V by) const { return {times(re, by), times(im, by)}; }
  /// This plus `z` times a real number.
  [[nodiscard]] WEFT_DETAIL_INLINE ComplexLanes plus(ComplexLanes z, V by) const {
    return {fused(z.re, by, re), fused(z.im, by, im)};
  }

  WEFT_DETAIL_INLINE ComplexLanes operator+(ComplexLanes z) const { return {re + z.re, im + z.im}; }
  WEFT_DETAIL_INLINE ComplexLanes operator-(ComplexLanes z) const { return {re - z.re, im - z.im}; }
  WEFT_DETAIL_INLINE ComplexLanes operator*(ComplexLanes z) const {
    return {fused(-im, z.im, times(re, z.re)), fused(im, z.re, times(re, z.im))};
  }

 private:
  using All = raw::Shuffles<lanes>;
  using Lanes = std::make_integer_sequence<int, lanes>;
  static constexpr int piece = 16 / sizeof(T);
  static constexpr int pairs = piece / 2;

  template <int Part, int... Lane>
  WEFT_DETAIL_INLINE static V unzip(V low, V high, std::integer_sequence<int, Lane...> /*lanes*/) {
    return WEFT_DETAIL_SHUFFLE(low, high, (2 * mixed(Lane) + Part)...);
  }
  template <int Half, int... Lane>
  WEFT_DETAIL_INLINE static V zip(V re, V im, std::integer_sequence<int, Lane...> /*lanes*/) {
    return WEFT_DETAIL_SHUFFLE(re, im, (Lane / piece * piece + Half * pairs + Lane % piece / 2 + Lane % 2 * lanes)...);
  }

  WEFT_DETAIL_INLINE static Batch<T, Arch> batch(V x) { return typename Batch<T, Arch>::register_type(x); }
  WEFT_DETAIL_INLINE static V times(V a, V b) { return V(simd::multiply(batch(a), batch(b)).data); }
  WEFT_DETAIL_INLINE static V fused(V a, V b, V c) { return V(simd::fma(batch(a), batch(b), batch(c)).data); }

  template <int Run>
  WEFT_DETAIL_INLINE static void transpose_runs(V* rows) {
    if constexpr (Run < lanes) {
#pragma GCC unroll 16
      for (int row = 0; row < lanes; ++row)
        if ((row & Run) == 0) All::template transpose<Run>(rows[row], rows[row + Run]);
      transpose_runs<2 * Run>(rows);
    }
  }
};

}  // namespace weft::detail::simd
