// Running sums. A long line is cut into chunks, whose totals are summed first and then carried into each.
#pragma once

#include <string>

#include "weft/cuda/launch/launcher.hpp"
#include "weft/graph/primitives/cumsum.hpp"

namespace weft::detail::gpu {

/// Totals are as precise as `RunningTotal` on the host. A team of `Lanes` threads takes one chunk, and each
/// thread `Width` adjacent elements at a time. Without `y`, it leaves the chunk's total in `totals`, and otherwise
/// starts from the total before it.
inline Helper scanning_helper() {
  return {"scan", R"(struct Compensated {
  f64 sum, lost;
  Compensated() = default;
  __device__ Compensated(f64 x) : sum(x), lost(0) {}
  __device__ explicit operator f64() const { return fabs(lost) > 0 ? sum + lost : sum; }
  __device__ Compensated operator+(Compensated other) const {
    Compensated all = sum + other.sum;
    const f64 taken = all.sum - sum;
    all.lost = (lost + other.lost) + ((sum - (all.sum - taken)) + (other.sum - taken));
    return all;
  }
};
template <int Lanes, int Width, bool IsAligned, bool Backwards, class T, class Total>
DEVICE void scan(const T* x, T* y, Total* totals, i64 lines, i64 length, i64 inner, i64 chunks) {
  struct alignas(IsAligned ? Width * sizeof(T) : alignof(T)) Run { T at[Width]; };
  const int lane = threadIdx.x % Lanes, last_lane = threadIdx.x % 32 | (Lanes - 1);
  const i64 teams = lines * chunks, span = (length / Width + chunks - 1) / chunks * Width;
  const Total zero = Total(-0.0);
  SPREAD(thread, (teams * Lanes + 31) / 32 * 32) {
    const bool is_live = thread / Lanes < teams;
    const i64 team = is_live ? thread / Lanes : 0, rest = inner == 1 ? team : team / inner, within = team - rest * inner;
    const i64 outer = chunks == 1 ? rest : rest / chunks, chunk = rest - outer * chunks;
    const i64 own = (outer * inner + within) * chunks + chunk, skipped = chunk * span + lane * Width;
    const i64 end = is_live ? lesser(length, (chunk + 1) * span) - skipped : 0;
    const i64 first = (outer * length + (Backwards ? length - Width - skipped : skipped)) * inner + within;
    const auto place = [&](i64 at) { return first + (Backwards ? -at : at) * (Lanes > 1 ? 1 : inner); };
    Total total = y != nullptr && chunk > 0 ? totals[own - 1] : zero;
    for (i64 done = 0; done < span; done += 4 * Lanes * Width) {
      const auto at = [&](int k) { return done + k * Lanes * Width; };
      Run runs[4] = {};
      EACH(k, 4) if (at(k) < end) runs[k] = *(const Run*)(x + place(at(k)));
      EACH(k, 4) if (at(k) < span) {
        const auto term = [&](int i) -> T& { return runs[k].at[Backwards ? Width - 1 - i : i]; };
        Total sum = zero, before = total;
        if (at(k) < end) EACH(i, Width) sum = i == 0 ? Total(term(i)) : sum + Total(term(i));
        if constexpr (Lanes > 1) {
          EACH(bit, 5) if (1 << bit < Lanes) {
            const Total earlier = from_lane(sum, (threadIdx.x - (1 << bit)) & 31);
            if (lane >= 1 << bit) sum = earlier + sum;
          }
          const Total earlier = from_lane(sum, (threadIdx.x - 1) & 31);
          if (lane > 0) before = total + earlier;
          sum = from_lane(sum, last_lane);
        }
        total = total + sum;
        if (y == nullptr || at(k) >= end) continue;
        EACH(i, Width) term(i) = T(before = before + Total(term(i)));
        *(Run*)(y + place(at(k))) = runs[k];
      }
    }
    if (y == nullptr && is_live && lane == 0) totals[own] = total;
  }
}
)"};
}

inline constexpr const char* scan_text =
    R"((const $1* x, $1* y, $2* totals, i64 lines, i64 length, i64 inner, i64 chunks) {
  scan<$0>(x, y, totals, lines, length, inner, chunks);
}
)";

/// The routine `cumsum`.
inline void launch_cumsum(Launcher& launcher, const Graph& graph, int id) {
  constexpr Index enough_threads = 1 << 18;
  const Node& node = graph[id];
  const LineAmounts shape(launcher, node.shape, prim::Cumsum::axis(node.setting()));
  if ((shape.lines * shape.length).known() == 0) return;
  const char* const total = node.dtype == DType::f64 ? "Compensated" : node.dtype == DType::f32 ? "f64" : "u64";
  const bool is_dense = shape.inner.known() == 1;
  const Index widest = 16 / bytes_of(node.dtype);
  const Index width = is_dense && shape.length.known().value_or(1) % widest == 0 ? widest : 1;
  const Index lanes = is_dense ? team_for(shape.length / width) : 1;
  const std::string form =
      fill("$0, $1, $2, $3", {lanes, width, launcher.is_aligned(node.operands[0]) && launcher.is_aligned(id),
                              prim::Cumsum::backwards(node.setting())});
  const Amount chunks = most(least(enough_threads / most(shape.lines * lanes, 1), shape.length.pieces(32 * lanes)), 1);
  const Word totals = launcher.temporary(shape.lines * chunks * 16);
  const auto scan = [&](const Word& y) {
    launcher.spread("cumsum", fill(scan_text, {form, type_name(node.dtype), total}), shape.lines * chunks * lanes,
                    {launcher.buffer(node.operands[0]), y, totals, shape.lines, shape.length, shape.inner, chunks},
                    {scanning_helper()});
  };

  if (chunks.known() != 1) {
    scan({});
    launcher.spread("cumsum", fill(scan_text, {"32, 1, 1, 0", total, total}), shape.lines * 32,
                    {totals, totals, {}, shape.lines, chunks, 1, 1}, {scanning_helper()});
  }
  scan(launcher.buffer(id));
}

}  // namespace weft::detail::gpu
