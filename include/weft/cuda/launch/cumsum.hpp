// Running sums. A long line is cut into chunks, whose totals are summed first and then carried into each.
#pragma once

#include <string>

#include "weft/cuda/launch/launcher.hpp"
#include "weft/graph/primitives/cumsum.hpp"

namespace weft::detail::gpu {

/// Totals are as precise as `RunningTotal` on the host. A team of `Lanes` threads takes one chunk. Without `y`, it
/// leaves the chunk's total in `totals`, and otherwise starts from the total before it.
inline Helper scanning_helper() {
  return {"scan", R"(struct Compensated {
  f64 sum, lost = 0;
  __device__ Compensated(f64 x) : sum(x) {}
  __device__ explicit operator f64() const { return fabs(lost) > 0 ? sum + lost : sum; }
  __device__ Compensated operator+(Compensated other) const {
    Compensated all = sum + other.sum;
    const f64 taken = all.sum - sum;
    all.lost = (lost + other.lost) + ((sum - (all.sum - taken)) + (other.sum - taken));
    return all;
  }
};
template <int Lanes, class T, class Total>
DEVICE void scan(const T* x, T* y, Total* totals, i64 lines, i64 length, i64 inner, i64 chunks, bool backwards) {
  const int lane = threadIdx.x % Lanes;
  const i64 span = (length + chunks - 1) / chunks;
  const Total zero = Total(-0.0);
  SPREAD(thread, lines * chunks * Lanes) {
    const i64 team = thread / Lanes, within = team % inner, chunk = team / inner % chunks, outer = team / inner / chunks;
    const i64 own = (outer * inner + within) * chunks + chunk, end = lesser(length, (chunk + 1) * span);
    const auto place = [&](i64 at) { return (outer * length + (backwards ? length - 1 - at : at)) * inner + within; };
    Total total = y != nullptr && chunk > 0 ? totals[own - 1] : zero;
    for (i64 at = chunk * span + lane; at - lane < end; at += 4 * Lanes) {
      Total sums[4] = {zero, zero, zero, zero};
      EACH(k, 4) if (at + k * Lanes < end) sums[k] = Total(x[place(at + k * Lanes)]);
      EACH(k, 4) {
        EACH(bit, 5) if (1 << bit < Lanes) {
          const Total before = from_lane(sums[k], (lane - (1 << bit)) & 31);
          if (lane >= 1 << bit) sums[k] = before + sums[k];
        }
        sums[k] = total + sums[k];
        if (y != nullptr && at + k * Lanes < end) y[place(at + k * Lanes)] = T(sums[k]);
        if constexpr (Lanes > 1) total = from_lane(sums[k], 31); else total = sums[k];
      }
    }
    if (y == nullptr && lane == 0) totals[own] = total;
  }
}
)"};
}

inline constexpr const char* scan_text =
    R"((const $1* x, $1* y, $2* totals, i64 lines, i64 length, i64 inner, i64 chunks, i64 backwards) {
  scan<$0>(x, y, totals, lines, length, inner, chunks, backwards != 0);
}
)";

/// The routine `cumsum`.
inline void launch_cumsum(Launcher& launcher, const Graph& graph, int id) {
  constexpr Index enough_threads = 1 << 18;
  const Node& node = graph[id];
  const LineAmounts shape(launcher, node.shape, prim::Cumsum::axis(node.setting()));
  const char* const total = node.dtype == DType::f64 ? "Compensated" : node.dtype == DType::f32 ? "f64" : "u64";
  const auto scan = [&](Index lanes, const char* type, const LineAmounts& of, const Amount& chunks, const Word& x,
                        const Word& y, const Word& totals, bool backwards) {
    launcher.spread("cumsum", fill(scan_text, {lanes, type, total}), of.lines * chunks * lanes,
                    {x, y, totals, of.lines, of.length, of.inner, chunks, backwards ? 1 : 0}, {scanning_helper()});
  };

  const Index lanes = shape.inner.known() == 1 && shape.length.known().value_or(32) > 16 ? 32 : 1;
  const Amount chunks = most(least(enough_threads / most(shape.lines * lanes, 1), shape.length.pieces(32 * lanes)), 1);
  const Word x = launcher.buffer(node.operands[0]);
  const Word totals = launcher.temporary(shape.lines * chunks * 16);
  const bool backwards = prim::Cumsum::backwards(node.setting());
  if (chunks.known() != 1) {
    scan(lanes, type_name(node.dtype), shape, chunks, x, {}, totals, backwards);
    scan(32, total, {shape.lines, chunks}, 1, totals, totals, {}, false);
  }
  scan(lanes, type_name(node.dtype), shape, chunks, x, launcher.buffer(id), totals, backwards);
}

}  // namespace weft::detail::gpu
