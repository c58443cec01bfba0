// The routine that reduces runs of rows, as those of a ragged array are, straight from their offsets.
#pragma once

#include <array>
#include <limits>
#include <type_traits>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/build/combining.hpp"
#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/primitives/lines.hpp"
#include "weft/graph/primitives/repeat_runs.hpp"
#include "weft/graph/primitives/traits.hpp"
#include "weft/simd/convert.hpp"
#include "weft/simd/memory.hpp"

namespace weft::detail::prim {

/// Its operands are the rows, the int64 offsets, and its formula. Sums are taken in double.
struct ReduceRuns : OnFloats {
  static constexpr const char* name = "reduce_runs";
  static constexpr const char* hlo = "$2";
  static constexpr bool is_shortcut = true;

  enum Setting : std::uint8_t { sum, mean, greatest, least };

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& rows = call.operands[0];
    const RoutineCall::Array& offsets = call.operands[1];
    return !is_storage_only(rows.dtype) && rows.dims.rank > 0 && offsets.dtype == DType::i64 &&
           offsets.dims.rank == 1 && call.setting <= least && call.result.dtype == rows.dtype &&
           call.result.dims == with_extent(rows.dims, 0, offsets.dims[0] - 1);
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    const auto extreme = [is_greatest = call.setting == greatest](double best, double x) {
      return (is_greatest ? x > best : x < best) || x != x ? x : best;
    };
    if constexpr (std::is_class_v<T>)
      fail("reduce_runs: 16-bit floats must be widened");
    else if (call.setting <= mean && Lines(call.result.dims, 0).inner == 1)
      add_in_lanes<T, Arch>(call);
    else if (call.setting <= mean)
      fold<T>(call, 0, [](double total, double x) { return total + x; });
    else
      fold<T>(call, call.setting == greatest ? -infinity : infinity, extreme);
  }

  static constexpr auto derivative(auto g, auto y, auto rows, auto offsets, auto /*formula*/) {
    const Bits setting = y.node().setting();
    if (setting > mean) return std::array{Value{}, Value{}, g};
    if (setting == mean) {
      const Size runs = y.shape()[0];
      const Value lengths = part_along(offsets, 0, Sizes::one, runs) - part_along(offsets, 0, Sizes::zero, runs);
      g = g / insert_axes(cast(lengths, g.dtype()), ~1, g.shape());
    }
    return std::array{repeat_runs(g, offsets, rows.shape()[0]), Value{}, Value{}};
  }

 private:
  WEFT_DETAIL_INLINE static void check_run(Index first, Index end, Index rows) {
    if (first < 0 || end < first || end > rows) fail("reduce_runs: an offset is out of order");
  }

  /// Sums runs of single numbers. Two masked steps take a short run without a branch on its length.
  template <class T, class Arch>
  static void add_in_lanes(const RoutineCall& call) {
    constexpr int lanes = simd::register_bytes<Arch> / sizeof(double);
    using Narrow = simd::Pack<T, lanes, Arch>;
    const auto* const rows = static_cast<const T*>(call.operands[0].data);
    const auto* const offsets = static_cast<const Index*>(call.operands[1].data);
    auto* const result = static_cast<T*>(call.result.data);
    const Index row_count = call.operands[0].dims[0];
    const bool divides = call.setting == mean;
    for (Index run = 0, runs = call.result.dims[0]; run < runs; ++run) {
      Index at = offsets[run];
      const Index end = offsets[run + 1];
      check_run(at, end, row_count);
      auto low = simd::splat<simd::Pack<double, lanes, Arch>>(0);
      auto high = low;
      for (; end - at > 2 * lanes; at += 2 * lanes) {
        low = simd::apply<Add>(low, simd::convert<double>(simd::load<Narrow>(rows + at)));
        high = simd::apply<Add>(high, simd::convert<double>(simd::load<Narrow>(rows + at + lanes)));
      }
      const auto left = static_cast<int>(end - at);
      const int first = left < lanes ? left : lanes;
      low = simd::apply<Add>(low, simd::convert<double>(simd::load<Narrow>(rows + at, first)));
      high = simd::apply<Add>(high, simd::convert<double>(simd::load<Narrow>(rows + at + first, left - first)));
      const double total = simd::first(simd::fold_lanes<Add>(simd::apply<Add>(low, high)));
      result[run] = static_cast<T>(divides ? total / static_cast<double>(end - offsets[run]) : total);
    }
  }

  template <class T>
  static void fold(const RoutineCall& call, double start, const auto& combine) {
    const Lines runs(call.result.dims, 0);
    const auto* const offsets = static_cast<const Index*>(call.operands[1].data);
    for (Index run = 0; run < runs.length; ++run) {
      check_run(offsets[run], offsets[run + 1], call.operands[0].dims[0]);
      constexpr int block = 8;
      Index column = 0;
      for (; column <= runs.inner - block; column += block)
        fold_columns<T, block>(call, runs.inner, run, column, start, combine);
      for (; column < runs.inner; ++column) fold_columns<T, 1>(call, runs.inner, run, column, start, combine);
    }
  }

  template <class T, unsigned Count>
  WEFT_DETAIL_INLINE static void fold_columns(const RoutineCall& call, Index width, Index run, Index column,
                                              double start, const auto& combine) {
    const auto* const rows = static_cast<const T*>(call.operands[0].data);
    const auto* const offsets = static_cast<const Index*>(call.operands[1].data) + run;
    double totals[Count];
    for (double& total : totals) total = start;
    for (Index row = offsets[0]; row < offsets[1]; ++row)
      for (unsigned i = 0; i < Count; ++i)
        totals[i] = combine(totals[i], static_cast<double>(rows[row * width + column + i]));
    const auto length = static_cast<double>(offsets[1] - offsets[0]);
    for (unsigned i = 0; i < Count; ++i)
      static_cast<T*>(call.result.data)[run * width + column + i] =
          static_cast<T>(call.setting == mean ? totals[i] / length : totals[i]);
  }
};

}  // namespace weft::detail::prim
