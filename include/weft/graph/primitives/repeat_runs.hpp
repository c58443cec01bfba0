// The routine that repeats each row over a run, straight from the offsets of the runs.
#pragma once

#include <algorithm>
#include <array>

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/primitives/cumsum.hpp"
#include "weft/graph/primitives/lines.hpp"
#include "weft/graph/primitives/traits.hpp"

namespace weft::detail {

/// The formula for the run of each of `count` positions, which is the number of runs that end at or before it.
constexpr Value ids_between(Value offsets, Size count) {
  Sizes& sizes = offsets.sizes();
  const Value ends = part_along(offsets, 0, Sizes::one, sizes.subtract(offsets.shape()[0], Sizes::one));
  const Value zeros = offsets.builder->constant(DType::i64, 0, {sizes.add(count, Sizes::one)});
  const Value marks = scatter_add_along(zeros, 0, ends, constant_like(ends, 1), "Ragged");
  return cumulative_sum(part_along(marks, 0, Sizes::zero, count), 0);
}

constexpr Value repeat_runs(Value rows, Value offsets, Size count);

namespace prim {

/// Its operands are a row for each run, the int64 offsets, and its formula.
struct RepeatRuns : OnAnyType {
  static constexpr const char* name = "repeat_runs";
  static constexpr const char* hlo = "$2";
  static constexpr bool is_shortcut = true;

  static constexpr bool fits(const RoutineCall& call) {
    const RoutineCall::Array& rows = call.operands[0];
    const RoutineCall::Array& offsets = call.operands[1];
    return rows.dims.rank > 0 && offsets.dtype == DType::i64 && offsets.dims == Dims{rows.dims[0] + 1} &&
           call.result.dtype == rows.dtype && call.result.dims == with_extent(rows.dims, 0, call.result.dims[0]);
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    constexpr Index short_run = 16;
    const Lines all(call.result.dims, 0);
    const Index runs = call.operands[0].dims[0];
    const auto* const rows = static_cast<const T*>(call.operands[0].data);
    const auto* const offsets = static_cast<const Index*>(call.operands[1].data);
    auto* const result = static_cast<T*>(call.result.data);
    if (offsets[0] != 0 || offsets[runs] != all.length) fail("repeat_runs: the offsets do not span the result");
    for (Index run = 0; run < runs; ++run) {
      Index at = offsets[run];
      const Index end = offsets[run + 1];
      if (end < at || end > all.length) fail("repeat_runs: an offset is out of order");
      if (all.inner == 1 && at <= all.length - short_run) {
        // The next runs overwrite what goes too far, so a short one needs no branch on its length.
        const T x = rows[run];
        do {
          std::fill_n(result + at, short_run, x);
          at += short_run;
        } while (at < end && at <= all.length - short_run);
      }
      for (; at < end && all.inner > 0; ++at) std::copy_n(rows + run * all.inner, all.inner, result + at * all.inner);
    }
  }

  static constexpr auto derivative(auto g, auto /*y*/, auto /*rows*/, auto /*offsets*/, auto /*formula*/) {
    return std::array{Value{}, Value{}, g};
  }

  static constexpr int linear_operand = 0;
  static constexpr Value reach(Value result, Value paths) {
    return repeat_runs(paths, {result.builder, result.node().operands[1]}, result.shape()[0]);
  }
};

}  // namespace prim

/// The offsets must rise from 0 to `count`.
constexpr Value repeat_runs(Value rows, Value offsets, Size count) {
  const Value formula = gather_along(rows, 0, ids_between(offsets, count));
  return routine<prim::RepeatRuns>(rows.dtype(), formula.shape(), 0, rows, offsets, formula);
}

/// The same as `ids_between`, by the routine.
constexpr Value ids_of_runs(Value offsets, Size count) {
  const Value numbers = offsets.builder->iota({offsets.sizes().subtract(offsets.shape()[0], Sizes::one)}, 0);
  return routine<prim::RepeatRuns>(DType::i64, {count}, 0, numbers, offsets, ids_between(offsets, count));
}

}  // namespace weft::detail
