// The general matrix kernel: a tile of the result stays in registers, and gains an outer product at each step.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/products/matrix.hpp"
#include "weft/simd/target.hpp"

namespace weft::detail::simd {

/// What a call does about the copy of an operand.
enum class Packing : std::uint8_t {
  done,        // an earlier call has made it
  to_keep,     // makes all of it, for later calls
  in_passing,  // makes each block over the last, which stays in cache
};

/// Every element is the same chain of operations wherever it falls in whichever tile, so only the length of the
/// blocks of depth bears on its bits.
template <class T, class Arch>
struct TiledProduct {
  using P = Full<T, Arch>;
  using V = typename P::Raw;
  static constexpr int lanes = P::size;

  /// A full tile takes three quarters of the registers, and leaves the rest to the operands.
  static constexpr int tile_rows = 6;
  static constexpr int tile_registers = register_count<Arch> / 8;
  static constexpr int strip_columns = tile_registers * lanes;

  /// One tile's rows of `left` stay in L1 while a block of `right` streams past them from L2. That has 256 KiB, and
  /// twice as much with AVX-512, whose processors have the larger caches.
  static constexpr Index block_depth = 512;
  static constexpr Index block_elements = (sizeof(V) == 64 ? 512 : 256) * 1024 / sizeof(T);

  /// Some rows of the result, over one block of depth. Element (k, j) of the right operand is at
  /// `j / strip_columns * strip_stride + k * right_stride + j % strip_columns`.
  struct Band {
    Matrix<T> left;
    Index rows;
    Index depth;
    Index right_stride;
    Index strip_stride;
    Index out_stride;
    bool add;  // to what earlier blocks left in the result
    // If the kernels are told that it `Fetches`, each step asks for what lies `fetched` bytes from `next`.
    const std::byte* next = nullptr;
    mutable Index fetched = 0;
    Index pace = 0;

    /// Spreads the fetching of some memory over the steps, so that it has arrived when the band ends.
    void fetch_evenly(const std::byte* base, Index offset, Index bytes, Index columns) {
      const Index tiles = (rows + tile_rows - 1) / tile_rows * ((columns + strip_columns - 1) / strip_columns);
      next = base;
      fetched = offset;
      pace = at_most((bytes + tiles * depth - 1) / (tiles * depth), 64);
    }
  };

  /// Where the columns end within the last register, that one moves back to overlap its neighbour. A lone register is
  /// loaded and stored in part. Each sum is kept in `Ways` parts, which take the steps in turn.
  template <int Rows, int Registers, int Ways = 1, bool Fetches = false>
  WEFT_DETAIL_INLINE static void tile(const Band& band, const T* const* left, const T* right, Index columns, T* out) {
    constexpr int last = Registers - 1;
    const Index overlap = Registers == 1 ? 0 : Index{Registers} * lanes - columns;
    const int count = Registers == 1 ? static_cast<int>(columns) : lanes;

    V sums[static_cast<unsigned>(Ways * Rows)][static_cast<unsigned>(Registers)];
#pragma GCC unroll 32
    for (int i = 0; i < Ways * Rows * Registers; ++i) sums[i / Registers][i % Registers] = V{};

    Index left_at = 0;
    Index right_at = 0;
    [[maybe_unused]] Index fetched = band.fetched;
    const auto step = [&](int way) __attribute__((always_inline)) {
      V row[static_cast<unsigned>(Registers)];
#pragma GCC unroll 8
      for (int j = 0; j < Registers; ++j) {
        const Index at = right_at + j / tile_registers * band.strip_stride + j % tile_registers * lanes;
        row[j] = read_register<Registers>(right + (j == last ? at - overlap : at), count);
        if constexpr (Rows > 2 && Registers == tile_registers) fetch_ahead<V>(right, at + 8 * band.right_stride);
      }
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
        const V factor = raw::Shuffles<lanes>::template splat<V>(left[i][left_at]);
#pragma GCC unroll 8
        for (int j = 0; j < Registers; ++j)
          sums[way * Rows + i][j] = add_product<P>(sums[way * Rows + i][j], factor, row[j]);
      }
      left_at += band.left.column_stride;
      right_at += band.right_stride;
      if constexpr (Fetches) fetch_later(band.next, fetched += band.pace);
    };
    Index steps = band.depth;
    if constexpr (Ways > 1) {
      for (; steps > Ways; steps -= Ways) {
#pragma GCC unroll 8
        for (int way = 0; way < Ways; ++way) step(way);
      }
#pragma GCC unroll 32
      for (int i = Rows * Registers; i < Ways * Rows * Registers; ++i)
        sums[i / Registers % Rows][i % Registers] += sums[i / Registers][i % Registers];
    }
    do step(0);
    while (--steps > 0);

    if constexpr (Fetches) band.fetched = fetched;

    const bool add = band.add;
    const Index rows = band.rows;
    const Index out_stride = band.out_stride;
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      if ((Registers == 1 || i == Rows - 1) && i >= rows) break;
      T* const to = out + i * out_stride;
      if (add) {
#pragma GCC unroll 8
        for (int j = 0; j < Registers; ++j)
          sums[i][j] += read_register<Registers>(to + (j * lanes - (j == last ? overlap : 0)), count);
      }
#pragma GCC unroll 8
      for (int j = 0; j < last; ++j) raw::write(to + j * lanes, sums[i][j]);
      if constexpr (Registers == 1)
        raw::write_some<sizeof(V)>(to, sums[i][0], count);
      else
        raw::write(to + (last * lanes - overlap), sums[i][last]);
    }
  }

  template <int Registers>
  WEFT_DETAIL_INLINE static V read_register(const T* from, int count) {
    if constexpr (Registers == 1)
      return raw::read_some<V, sizeof(V)>(from, count);
    else
      return raw::read<V>(from);
  }

  /// Computes a band in tiles of `Rows` by `Registers`, and what is left of it in narrower ones.
  template <int Rows, int Registers, bool Fetches = false>
  [[gnu::noinline]] static void sweep(const Band& band, const T* right, Index columns, T* out) {
    constexpr Index width = Index{Registers} * lanes;
    if constexpr (Registers > 1) {
      if (columns <= width - lanes) return sweep<(Rows == 1 ? 2 : Rows), Registers / 2>(band, right, columns, out);
    }
    // A band that is a row short computes its last row twice.
    const T* left[static_cast<unsigned>(Rows)];
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) left[i] = band.left.from(i < Rows - 1 ? i : band.rows - 1, 0).data;

    do {
      if (band.add) {
#pragma GCC unroll 8
        for (int i = 0; i < Rows; ++i) {
          const T* const sums = out + at_most(i, band.rows - 1) * band.out_stride;
          __builtin_prefetch(sums);
#pragma GCC unroll 8
          for (int j = 1; j < Registers; ++j) fetch_ahead<V>(sums, j * lanes);
        }
      }
      tile<Rows, Registers, 1, Fetches>(band, left, right, at_most(columns, width), out);
      if (columns <= width) return;
      columns -= width;
      out += width;
      right += Registers < tile_registers ? width : Registers / tile_registers * band.strip_stride;
    } while (columns > width - lanes);
    sweep<Rows, Registers, Fetches>(band, right, columns, out);
  }

  /// Computes a band of at most `tile_rows` rows. Fewer rows take more columns at once, since it takes eight sums in
  /// flight to hide the latency of each.
  template <bool Fetches = false>
  WEFT_DETAIL_INLINE static void sweep_band(const Band& band, const T* right, Index columns, T* out) {
    if (band.rows > 4)
      sweep<6, tile_registers, Fetches>(band, right, columns, out);
    else if (band.rows > 2)
      sweep<4, tile_registers>(band, right, columns, out);
    else if (band.rows == 2)
      sweep<2, 4>(band, right, columns, out);
    else
      sweep<1, 8>(band, right, columns, out);
  }

  /// A result that is one small tile. It has too few sums to hide their latency, unless each is split.
  template <int Rows, int Registers>
  [[gnu::noinline]] static void lone_tile(const Product<T>& p, Index first_row, Index rows, T* out) {
    const T* left[static_cast<unsigned>(Rows)];
    for (Index k = 0; k < p.depth && rows > 0; k += block_depth) {
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) left[i] = p.left.from(first_row + at_most(i, rows - 1), k).data;
      const Band band{p.left,    rows, at_most(p.depth - k, block_depth), p.right.row_stride, strip_columns,
                      p.columns, k > 0};
      tile<Rows, Registers, Rows == 1 ? 4 : 2>(band, left, p.right.from(k, 0).data, p.columns, out);
    }
  }

  /// The same for so little depth that setting up blocks and split sums would take longer than the steps.
  template <int Rows, int Registers>
  [[gnu::noinline]] static void shallow_tile(const Product<T>& p, Index first_row, Index rows, T* out) {
    if (rows == 0) return;
    const T* left[static_cast<unsigned>(Rows)];
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) left[i] = p.left.from(first_row + at_most(i, rows - 1), 0).data;
    tile<Rows, Registers>({p.left, rows, p.depth, p.right.row_stride, strip_columns, p.columns, false}, left,
                          p.right.data, p.columns, out);
  }

  /// Copies a band's part of `left` so that each step in depth reads `tile_rows` neighbours.
  [[gnu::noinline]] static void gather(const Band& band, T* to) {
    const Matrix<T> left = band.left;
    if (left.row_stride != 1 || band.rows < tile_rows)
      return copy_matrix<Arch>(left.transposed(), band.depth, band.rows, to, tile_rows);
    for (Index k = 0, depth = band.depth; k < depth; ++k)
      __builtin_memcpy(to + k * tile_rows, left.from(0, k).data, sizeof(T) * tile_rows);
  }

  /// Computes a band of any height. It uses up `band`, since a copy of what was just written would stall.
  template <bool Fetches = false>
  [[gnu::noinline]] static void block(Band& band, const T* right, Index columns, T* out) {
    const auto [data, row_stride, column_stride] = band.left;
    // The rows of a transposed `left` are spread over more cache lines and pages than L1 holds.
    const Index step = column_stride < 0 ? -column_stride : column_stride;
    const bool spread = step > 16 && step * band.depth > 4096 && columns > 2 * strip_columns;
    T gathered[block_depth * tile_rows];

    for (Index row = 0, rows = band.rows; row < rows; row += band.rows) {
      // Two bands of 4 keep more sums in flight than one of 6 and one of 2.
      band.rows = rows - row == 7 || rows - row == 8 ? 4 : at_most(rows - row, tile_rows);
      band.left = {data + row * row_stride, row_stride, column_stride};
      if (spread) {
        gather(band, gathered);
        band.left = {gathered, 1, tile_rows};
      }
      sweep_band<Fetches>(band, right, columns, out + row * band.out_stride);
    }
  }

  /// The elements that `packed` needs for a copy of `right`.
  static constexpr Index packed_size(Index columns, Index depth) {
    return (columns + strip_columns - 1) / strip_columns * strip_columns * depth;
  }

  /// Multiplies by a copy of `right` in `copy`, which is made block by block on the way.
  static void packed(const Product<T>& p, T* out, Index out_stride, T* copy, Packing packing) {
    // A small `left` is cheap to read again for each block, and a small copy never leaves the nearer caches.
    const bool is_small = packing == Packing::in_passing && p.depth <= 128 && p.rows * p.depth <= block_elements / 8;
    const Index elements = is_small ? block_elements / 8 : block_elements;
    const Index block_columns = elements / strip_columns / at_most(p.depth, block_depth) * strip_columns;
    for (Index column = 0; column < p.columns; column += block_columns) {
      const Index columns = at_most(p.columns - column, block_columns);
      for (Index k = 0; k < p.depth; k += block_depth) {
        const Index depth = at_most(p.depth - k, block_depth);
        if (packing != Packing::done) pack_strips<P, strip_columns>(p.right.from(k, column), depth, columns, copy);
        Band band{p.left.from(0, k), p.rows, depth, strip_columns, depth * strip_columns, out_stride, k > 0};
        block(band, copy, columns, out + column);
        if (packing != Packing::in_passing) copy += packed_size(columns, depth);
      }
    }
  }

  /// The same as `in_place`, for so many columns at a time that their sums stay in L1 between the blocks.
  [[gnu::noinline]] static void in_place_by_chunks(Product<T> p, T* out, Index out_stride, Index step) {
    constexpr Index chunk = 2048 / sizeof(T);
    for (Index left = p.columns; left > 0; left -= p.columns, out += p.columns, p.right = p.right.from(0, p.columns)) {
      p.columns = left < 2 * chunk ? left : chunk;
      in_place(p, out, out_stride, step);
    }
  }

  /// Multiplies by `right` where it lies, in blocks of `step` in depth. Its rows must be contiguous.
  WEFT_DETAIL_INLINE static void in_place(const Product<T>& p, T* out, Index out_stride, Index step) {
    for (Index k = 0; k < p.depth && p.rows > 0; k += step) {
      Band band{p.left.from(0, k), p.rows, at_most(p.depth - k, step), p.right.row_stride, strip_columns,
                out_stride,        k > 0};
      if (p.rows <= tile_rows)
        sweep_band(band, p.right.from(k, 0).data, p.columns, out);
      else
        block(band, p.right.from(k, 0).data, p.columns, out);
    }
  }
};

}  // namespace weft::detail::simd
