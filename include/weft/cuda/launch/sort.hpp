// Sorts lines by merging runs of twice the length each time: within each tile in shared memory, and then across tiles.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

#include "weft/cuda/launch/launcher.hpp"

namespace weft::detail::gpu {

/// The order is that of `sort_key` and `Keyed` on the host. The merges go back and forth between two halves of the
/// memory. A block has 256 threads, and each holds eight entries of a tile.
inline Helper sorting_helper() {
  return {"Entry", R"(constexpr int sorted_tile = 2048;
template <class K> struct alignas(2 * sizeof(K)) Entry { K position, key; };
template <class K> DEVICE Entry<K> padding() { return {K(-1), K(-1)}; }
template <class K> DEVICE bool precedes(Entry<K> a, Entry<K> b) {
  if constexpr (sizeof a == 8) return to_word(a) < to_word(b);
  else return a.key != b.key ? a.key < b.key : a.position < b.position;
}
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
// Where the line begins in an array of the shape [outer, length, inner].
DEVICE i64 line_start(i64 line, i64 length, i64 inner) {
  return inner == 1 ? line * length : line / inner * length * inner + line % inner;
}
// A gap after each thread's entries puts those of a warp in different banks.
template <class K> struct Tile {
  Entry<K> entries[sorted_tile + sorted_tile / 8];
  __device__ Entry<K>& operator[](u32 slot) { return entries[slot + slot / 8]; }
  __device__ void put(const Entry<K> (&own)[8]) {
    __syncthreads();
    EACH(k, 8) entries[9 * threadIdx.x + k] = own[k];
    __syncthreads();
  }
  // The eight entries from `rank` on, in the merge of two runs.
  __device__ void merge(int first, int first_end, int second, int end, int rank, Entry<K> (&own)[8]) {
    int taken = rank - lesser(rank, end - second);
    for (int most = lesser(rank, first_end - first); taken < most;) {
      const int probe = (taken + most) >> 1;
      if (precedes((*this)[first + probe], (*this)[second + rank - probe - 1])) taken = probe + 1; else most = probe;
    }
    int i = first + taken, j = second + rank - taken;
    Entry<K> a = i < first_end ? (*this)[i] : padding<K>(), b = j < end ? (*this)[j] : padding<K>();
    EACH(k, 8) {
      const bool takes_b = precedes(b, a);
      own[k] = takes_b ? b : a;
      const int slot = takes_b ? ++j : ++i;
      const Entry<K> next = slot < (takes_b ? end : first_end) ? (*this)[slot] : padding<K>();
      a = takes_b ? a : next, b = takes_b ? next : b;
    }
  }
};
)"};
}

/// Short lines share a tile, each padded to a power of two. In both kernels, only the first `kept` of any run matter,
/// and the last merge writes to `positions` if there are any.
inline constexpr const char* sort_tiles_text =
    R"((const $0* x, Entry<$1>* entries, i64* positions, i64 lines, i64 length, i64 inner, i64 kept, u64 flip) {
  __shared__ Tile<$1> tile;
  int bits = 3;
  while (1 << bits < lesser<i64>(length, sorted_tile)) ++bits;
  const int span = 1 << bits, in_tile = sorted_tile >> bits, most = int(lesser<i64>(kept, span)), thread = threadIdx.x;
  const i64 pieces = (length + span - 1) >> bits;
  for (i64 first = i64(blockIdx.x) * in_tile; first < lines * pieces; first += i64(gridDim.x) * in_tile) {
    const i64 top = first / pieces, start = first % pieces * span;
    Entry<$1> own[8];
    // A thread may have any eight of a line's entries, so its neighbours take the neighbouring ones.
    const i64 own_line = top + (8 * thread >> bits), from = line_start(own_line, length, inner);
    EACH(k, 8) {
      const i64 position = start + (k << (bits - 3)) + (thread & (span / 8 - 1));
      own[k] = padding<$1>();
      if (own_line < lines && position < length) own[k] = {$1(position), $1(sort_key($2(x[from + position * inner])) ^ flip)};
    }
    EACH(round, 8) EACH(k, 7) if (k % 2 == round % 2 && precedes(own[k + 1], own[k])) {
      const Entry<$1> later = own[k];
      own[k] = own[k + 1], own[k + 1] = later;
    }
    tile.put(own);
    for (int run = 8; run < span; run *= 2) {
      const int rank = 8 * thread & (2 * run - 1), pair = 8 * thread - rank, wanted = lesser(run, most);
      if (rank < most) tile.merge(pair, pair + wanted, pair + run, pair + run + wanted, rank, own);
      tile.put(own);
    }
    for (int slot = thread; slot < sorted_tile; slot += 256) {
      const int rank = slot & (span - 1);
      const i64 line = top + (slot >> bits);
      if (line >= lines || rank >= most || start + rank >= length) continue;
      if (positions != nullptr && pieces == 1) positions[line_start(line, kept, inner) + rank * inner] = tile[slot].position;
      else entries[line * length + start + rank] = tile[slot];
    }
  }
}
)";

/// A block makes a tile of the merge of two runs.
inline constexpr const char* merge_text =
    R"((Entry<$0>* entries, i64* positions, i64 lines, i64 length, i64 inner, i64 kept, i64 run) {
  __shared__ Tile<$0> tile;
  __shared__ i64 taken[2];
  const Entry<$0>* const from = half_with(entries, lines * length, run);
  Entry<$0>* const to = half_with(entries, lines * length, 2 * run);
  const i64 pieces = (length + sorted_tile - 1) / sorted_tile;
  const int thread = threadIdx.x;
  for (i64 piece = blockIdx.x; piece < lines * pieces; piece += gridDim.x) {
    const i64 line = piece / pieces, first = piece % pieces * sorted_tile, rank = first & (2 * run - 1), pair = first - rank;
    const i64 in_a = lesser(lesser(run, kept), length - pair);
    const i64 in_b = length - pair <= run ? 0 : lesser(lesser(run, kept), length - pair - run);
    const i64 end = lesser(lesser(in_a + in_b, kept), rank + sorted_tile), a = line * length + pair, b = a + run;
    if (rank >= end) continue;
    // For each end of the tile, a warp finds how many entries before it are of the first run, by 32 probes at a time.
    if (thread < 64) {
      const i64 before = thread < 32 ? rank : end;
      i64 least = before - lesser(before, in_b);
      for (i64 most = lesser(before, in_a); least < most;) {
        const i64 step = (most - least + 31) / 32, probe = least + thread % 32 * step;
        const int count = fold<31, plus<int>, int>(probe < most && precedes(from[a + probe], from[b + before - probe - 1]));
        most = lesser(most, least + count * step);
        if (count > 0) least += (count - 1) * step + 1;
      }
      if (thread % 32 == 0) taken[thread / 32] = least;
    }
    __syncthreads();
    const int count = int(end - rank), of_a = int(taken[1] - taken[0]);
    const i64 from_a = a + taken[0], from_b = b + rank - taken[1];
    Entry<$0> own[8] = {};
    EACH(k, 8) if (const int slot = k * 256 + thread; slot < count) own[k] = from[(slot < of_a ? from_a : from_b) + slot];
    EACH(k, 8) tile[k * 256 + thread] = own[k];
    __syncthreads();
    if (8 * thread < count) tile.merge(0, of_a, of_a, count, 8 * thread, own);
    tile.put(own);
    const i64 start = line_start(line, kept, inner);
    EACH(k, 8) if (const int slot = k * 256 + thread; slot < count) {
      if (positions != nullptr && 2 * run >= length) positions[start + (rank + slot) * inner] = tile[slot].position;
      else to[a + rank + slot] = tile[slot];
    }
  }
}
)";

struct Sorted {
  Word entries;     // for `half_with`
  const char* key;  // the argument of `Entry`
};

/// A stable sort, of which only the first `kept` entries of each line are right. If `positions` is given, it gets the
/// result in their place.
inline Sorted sort(Launcher& launcher, const Word& x, DType type, const LineAmounts& shape, const Amount& kept,
                   bool falling, const Word& positions = {}) {
  constexpr Index tile = 2048;
  const bool is_narrow = bytes_of(type) <= 4 && shape.length.known().value_or(INT64_MAX) <= INT32_MAX;
  const Amount count = shape.lines * shape.length;
  const bool is_one_tile = shape.length.known().value_or(INT64_MAX) <= tile;
  const Sorted sorted{
      is_one_tile && positions.slot != none ? Word() : launcher.temporary(count * (is_narrow ? 16 : 32)),
      is_narrow ? "u32" : "u64"};
  if (count.known() == 0) return sorted;
  const auto padded = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(shape.length.value())));
  const Amount slots = shape.lines * (is_one_tile ? std::max<Index>(padded, 8) : shape.length.pieces(tile) * tile);
  launcher.spread("sort tiles", fill(sort_tiles_text, {stored_name(type), sorted.key, type_name(type)}), slots / 8,
                  {x, sorted.entries, positions, shape.lines, shape.length, shape.inner, kept, falling ? -1 : 0},
                  {sorting_helper()});
  launcher.repeat(tile, 2, shape.length, [&](const Amount& run) {
    launcher.spread("merge", fill(merge_text, {sorted.key}), slots / 8,
                    {sorted.entries, positions, shape.lines, shape.length, shape.inner, kept, run}, {sorting_helper()});
  });
  return sorted;
}

/// The routines `argsort` and `top_k`.
inline void launch_ordering(Launcher& launcher, const Graph& graph, int id, bool falling) {
  const Node& node = graph[id];
  const Node& x = graph[node.operands[0]];
  const auto axis = static_cast<int>(node.setting());
  sort(launcher, launcher.buffer(node.operands[0]), x.dtype, {launcher, x.shape, axis},
       launcher.extent(node.shape[axis]), falling, launcher.buffer(id));
}

}  // namespace weft::detail::gpu
