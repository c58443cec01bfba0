// Sorts lines: each tile by a bitonic network in shared memory, and then by merging runs of twice the length each time.
#pragma once

#include <cstdint>
#include <string>

#include "weft/cuda/launch/launcher.hpp"

namespace weft::detail::gpu {

/// The order is that of `sort_key` and `Keyed` on the host. The merges go back and forth between two halves of the
/// memory.
inline Helper sorting_helper() {
  return {"Entry", R"(constexpr int sorted_tile = 2048;
template <class K> struct alignas(2 * sizeof(K)) Entry { K key, position; };
template <class K> DEVICE bool precedes(Entry<K> a, Entry<K> b) { return a.key != b.key ? a.key < b.key : a.position < b.position; }
template <class T> DEVICE u64 sort_key(T x) {
  constexpr u64 sign = 1ULL << (8 * sizeof x - 1), all = sign | (sign - 1);
  if constexpr (is_short_real<T>) {
    return sort_key(convert<f32>(x));
  } else if constexpr (is_real<T>) {
    const u64 bits = x == 0 ? 0 : to_word(x);
    return x != x ? all : bits ^ (bits >= sign ? all : sign);
  } else {
    return (u64(x) ^ (is_signed<T> ? sign : 0)) & all;
  }
}
// The half that holds runs of at least this length.
template <class E> DEVICE E* half_with(E* entries, i64 count, i64 run) {
  bool is_second = false;
  for (i64 made = sorted_tile; made < run; made *= 2) is_second = !is_second;
  return is_second ? entries + count : entries;
}
)"};
}

/// Short lines share a tile, each padded to a power of two.
inline constexpr const char* sort_tiles_text =
    R"((const $0* x, Entry<$1>* entries, i64 lines, i64 length, i64 inner, u64 flip) {
  __shared__ Entry<$1> tile[sorted_tile];
  int span = 2;
  while (span < length && span < sorted_tile) span *= 2;
  const i64 pieces = (length + span - 1) / span, in_tile = sorted_tile / span;
  for (i64 first = blockIdx.x * in_tile; first < lines * pieces; first += gridDim.x * in_tile) {
    const auto line_of = [&](int slot) { return (first + slot / span) / pieces; };
    const auto position_of = [&](int slot) { return (first + slot / span) % pieces * span + slot % span; };
    for (int slot = threadIdx.x; slot < sorted_tile; slot += blockDim.x) {
      const i64 line = line_of(slot), position = position_of(slot);
      tile[slot] = {$1(-1), $1(-1)};
      if (line < lines && position < length)
        tile[slot] = {$1(sort_key($2(x[(line / inner * length + position) * inner + line % inner])) ^ flip), $1(position)};
    }
    for (int size = 2; size <= span; size *= 2) {
      for (int gap = size / 2; gap > 0; gap /= 2) {
        __syncthreads();
        for (int pair = threadIdx.x; pair < sorted_tile / 2; pair += blockDim.x) {
          const int low = 2 * pair - (pair & (gap - 1));
          const Entry<$1> a = tile[low], b = tile[low + gap];
          if (precedes(b, a) == (size == span || (low & size) == 0)) tile[low] = b, tile[low + gap] = a;
        }
      }
    }
    __syncthreads();
    for (int slot = threadIdx.x; slot < sorted_tile; slot += blockDim.x)
      if (line_of(slot) < lines && position_of(slot) < length) entries[line_of(slot) * length + position_of(slot)] = tile[slot];
  }
}
)";

/// Each thread finds where its eight results begin in the two runs. Only the first `kept` of any run matter.
inline constexpr const char* merge_text = R"((Entry<$0>* entries, i64 lines, i64 length, i64 kept, i64 run) {
  const Entry<$0>* const from = half_with(entries, lines * length, run);
  Entry<$0>* const to = half_with(entries, lines * length, 2 * run);
  const i64 groups = (length + 7) / 8;
  SPREAD(group, lines * groups) {
    const i64 line = group / groups, first = (group - line * groups) * 8, rank = first & (2 * run - 1), pair = first - rank;
    const i64 in_a = lesser(lesser(run, kept), length - pair);
    const i64 in_b = length - pair <= run ? 0 : lesser(lesser(run, kept), length - pair - run);
    const i64 end = lesser(lesser(in_a + in_b, kept), rank + 8), a = line * length + pair, b = a + run;
    if (rank >= end) continue;
    i64 taken = rank > in_b ? rank - in_b : 0;
    for (i64 most = lesser(rank, in_a); taken < most;) {
      const i64 middle = (taken + most) / 2;
      if (precedes(from[a + middle], from[b + rank - middle - 1])) taken = middle + 1; else most = middle;
    }
    for (i64 next = rank; next < end; ++next) {
      const bool is_a = next - taken == in_b || (taken < in_a && precedes(from[a + taken], from[b + next - taken]));
      to[a + next] = from[is_a ? a + taken : b + next - taken];
      taken += is_a;
    }
  }
}
)";

inline constexpr const char* positions_text =
    R"((Entry<$0>* entries, i64* positions, i64 lines, i64 length, i64 inner, i64 kept) {
  const Entry<$0>* const sorted = half_with(entries, lines * length, length);
  SPREAD(i, lines * kept) positions[i] = sorted[(i / (kept * inner) * inner + i % inner) * length + i / inner % kept].position;
}
)";

struct Sorted {
  Word entries;     // for `half_with`
  const char* key;  // the argument of `Entry`
};

/// A stable sort, of which only the first `kept` entries of each line are right.
inline Sorted sort(Launcher& launcher, const Word& x, DType type, const LineAmounts& shape, const Amount& kept,
                   bool falling) {
  constexpr Index tile = 2048;
  const bool is_narrow = bytes_of(type) <= 4 && shape.length.known().value_or(INT64_MAX) <= INT32_MAX;
  const Amount count = shape.lines * shape.length;
  const Sorted sorted{launcher.temporary(count * (is_narrow ? 16 : 32)), is_narrow ? "u32" : "u64"};
  // Padding at most doubles a line, and a block takes a tile at a time.
  launcher.spread("sort tiles", fill(sort_tiles_text, {stored_name(type), sorted.key, type_name(type)}), count / 4,
                  {x, sorted.entries, shape.lines, shape.length, shape.inner, falling ? -1 : 0}, {sorting_helper()});
  launcher.repeat(tile, 2, shape.length, [&](const Amount& run) {
    launcher.spread("merge", fill(merge_text, {sorted.key}), count / 8,
                    {sorted.entries, shape.lines, shape.length, kept, run}, {sorting_helper()});
  });
  return sorted;
}

/// The routines `argsort` and `top_k`.
inline void launch_ordering(Launcher& launcher, const Graph& graph, int id, bool falling) {
  const Node& node = graph[id];
  const Node& x = graph[node.operands[0]];
  const auto axis = static_cast<int>(node.setting());
  const LineAmounts shape(launcher, x.shape, axis);
  const Amount kept = launcher.extent(node.shape[axis]);
  const Sorted sorted = sort(launcher, launcher.buffer(node.operands[0]), x.dtype, shape, kept, falling);
  launcher.spread("positions", fill(positions_text, {sorted.key}), shape.lines * kept,
                  {sorted.entries, launcher.buffer(id), shape.lines, shape.length, shape.inner, kept},
                  {sorting_helper()});
}

}  // namespace weft::detail::gpu
