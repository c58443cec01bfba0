// The two kernels on words: tiles of outer products, and dot products for few rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/products/dots.hpp"
#include "weft/products/words/reader.hpp"
#include "weft/simd/target.hpp"

namespace weft::detail::simd {

/// Some rows of a left operand over one block of depth, and where their results go.
template <class Sum>
struct WordBand {
  const void* left;  // words, which need not be aligned
  Index left_bytes;  // from one row to the next
  Index rows, words;
  Sum* out;
  Index out_stride;
  const Sum* start;  // what each row's sums start from, or null to add to those in `out`

  [[nodiscard]] WEFT_DETAIL_INLINE const std::byte* row(Index i) const {
    return static_cast<const std::byte*>(left) + at_most(i, rows - 1) * left_bytes;
  }
};

/// Every element is the same chain of operations wherever it falls in whichever tile.
template <class Step, class Arch>
class WordTiles {
 public:
  using Sum = typename Step::Sum;
  using Band = WordBand<Sum>;
  static constexpr int lanes = Full<Word, Arch>::size;
  static constexpr int tile_rows = 6;
  static constexpr int tile_registers = register_count<Arch> / 8;
  static constexpr int width = tile_registers * lanes;

  /// Multiplies by strips of `width` columns, which are `pitch` rows apart.
  [[gnu::noinline]] static void multiply(const Band& all, const Word* strips, Index pitch, Index columns) {
    for (Index row = 0, rows = 0; row < all.rows; row += rows) {
      rows = all.rows - row > 4 ? at_most(all.rows - row, tile_rows) : at_most(all.rows - row, 2);
      const Word* right = strips;
      Index column = 0;
      for (; column + width <= columns; column += width, right += width * pitch)
        wide_tile(all, row, rows, right, all.out + row * all.out_stride + column, all.out_stride, column / width);
      if (column < columns) edge(all, row, rows, right, column, columns - column);
    }
  }

 private:
  using V = typename Full<Word, Arch>::Raw;
  using Sums = typename Full<Sum, Arch>::Raw;

  WEFT_DETAIL_INLINE static void wide_tile(const Band& band, Index row, Index rows, const Word* right, Sum* out,
                                           Index stride, Index number) {
    if (rows > 2)
      tile<tile_rows, tile_registers>(band, row, rows, right, out, stride, number);
    else
      tile<2, tile_registers>(band, row, rows, right, out, stride);
  }

  /// The last columns go through a whole tile's worth of memory.
  static void edge(const Band& band, Index row, Index rows, const Word* right, Index column, Index columns) {
    Sum spare[tile_rows * width]{};
    Sum* const out = band.out + row * band.out_stride + column;
    if (band.start == nullptr) copy_matrix<Arch, Sum>({out, band.out_stride, 1}, rows, columns, spare, width);
    if (columns > width / 2 || rows <= 2)
      wide_tile(band, row, rows, right, spare, width, column / width);
    else
      for (Index j = 0; j < columns; j += lanes) tile<tile_rows, 1>(band, row, rows, right + j, spare + j, width);
    copy_matrix<Arch, Sum>({spare, width, 1}, rows, columns, out, band.out_stride);
  }

  /// A tile that is short of rows computes its last one again.
  template <int Rows, int Registers>
  [[gnu::noinline]] static void tile(const Band& band, Index row, Index rows, const Word* right, Sum* out, Index stride,
                                     Index number = 0) {
    const std::byte* left[static_cast<unsigned>(Rows)];
    Sums sums[static_cast<unsigned>(Rows)][static_cast<unsigned>(Registers)];
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Registers; ++i) {
      left[i / Registers] = band.row(row + i / Registers);
      sums[i / Registers][i % Registers] = Sums{};
      if constexpr (Rows > 2) fetch_ahead<V>(out, i / Registers * stride + i % Registers * lanes);
    }
    const Index end = band.words * Index{sizeof(Word)};
    // Three tiles between them fetch the next band's rows.
    const Index later = (tile_rows + number % (tile_rows / 2)) * band.left_bytes;
    Index at = 0;
    do {
      V words[static_cast<unsigned>(Registers)];
#pragma GCC unroll 4
      for (int j = 0; j < Registers; ++j) {
        words[j] = raw::read<V>(right + j * lanes);
        if constexpr (Rows > 2) fetch_ahead<V>(right, 8 * width + j * lanes);
      }
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) {
        const V factor = raw::Shuffles<lanes>::template splat<V>(raw::read<Word>(left[i] + at));
#pragma GCC unroll 4
        for (int j = 0; j < Registers; ++j) sums[i][j] = Step::add(sums[i][j], factor, words[j]);
      }
      if constexpr (Rows > 2) {
        fetch_ahead<V>(left[0] + at, later);
        fetch_ahead<V>(left[Rows / 2] + at, later);
      }
      right += width;
      at += sizeof(Word);
    } while (at < end);

    const Sum* const start = band.start;
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      if (i >= rows) break;
      Sum* const to = out + i * stride;
      const Sums first = raw::Shuffles<lanes>::template splat<Sums>(start == nullptr ? Sum{} : start[row + i]);
#pragma GCC unroll 4
      for (int j = 0; j < Registers; ++j)
        raw::write(to + j * lanes, sums[i][j] + (start == nullptr ? raw::read<Sums>(to + j * lanes) : first));
    }
  }
};

/// For few rows of bytes, which are padded to whole registers, and contiguous lines. Each line is read once, in place.
template <class Step, class Arch>
class WordDots {
 public:
  using Band = WordBand<Word>;

  static void multiply(const Band& band, const Lines<std::uint8_t>& right, Index line_out_stride) {
    if (band.rows == 1)
      sweep<1, 8>(band, right, line_out_stride);
    else
      sweep<4, register_count<Arch> / 8>(band, right, line_out_stride);
  }

 private:
  using Reader = WordReader<std::uint8_t, Step::group, Arch>;
  using V = typename Reader::V;
  static constexpr int lanes = Reader::lanes;

  /// Groups that are short compute their last row or line again.
  template <int Rows, int Count>
  [[gnu::noinline]] static void sweep(const Band band, const Lines<std::uint8_t> right, Index line_out_stride) {
    constexpr int sum_count = Rows * Count;
    const V signs = Reader::sign_bits(right);
    for (Index line = 0; line < right.count; line += Count) {
      const std::uint8_t* from[static_cast<unsigned>(Count)];
#pragma GCC unroll 8
      for (int j = 0; j < Count; ++j) from[j] = right.data + at_most(line + j, right.count - 1) * right.line_stride;
      for (Index row = 0; row < band.rows; row += Rows) {
        const std::byte* left[static_cast<unsigned>(Rows)];
#pragma GCC unroll 4
        for (int i = 0; i < Rows; ++i) left[i] = band.row(row + i);
        V sums[static_cast<unsigned>(sum_count)]{};
        const auto step = [&](Index k, auto... count) __attribute__((always_inline)) {
          V words[static_cast<unsigned>(Count)];
#pragma GCC unroll 8
          for (int j = 0; j < Count; ++j) {
            words[j] = Reader::along(from[j] + k, signs, count...);
            if constexpr (Rows > 1) fetch_later(from[j] + k, Count * right.line_stride);
          }
#pragma GCC unroll 4
          for (int i = 0; i < Rows; ++i) {
            const V factors = raw::read<V>(left[i] + k * (Index{sizeof(Word)} / Step::group));
#pragma GCC unroll 8
            for (int j = 0; j < Count; ++j) sums[i * Count + j] = Step::add(sums[i * Count + j], factors, words[j]);
          }
        };
        Index k = 0;
        for (; k + Reader::span <= right.depth; k += Reader::span) step(k);
        if (k < right.depth) step(k, static_cast<int>(right.depth - k));

        // `add_lanes` takes eight sums at a time, or a register's worth if that is fewer.
        constexpr int at_once = lanes < 8 ? lanes : 8;
        Word totals[static_cast<unsigned>(sum_count + lanes)];
#pragma GCC unroll 4
        for (int i = 0; i < sum_count; i += at_once)
          raw::write(totals + i, DotProducts<Word, Arch>::template add_lanes<lanes>(sums + i));
        for (Index i = 0; i < at_most(band.rows - row, Rows); ++i)
          for (Index j = 0; j < at_most(right.count - line, Count); ++j) {
            Word& to = band.out[(row + i) * band.out_stride + (line + j) * line_out_stride];
            to = (band.start == nullptr ? to : band.start[row + i]) + totals[i * Count + j];
          }
      }
    }
  }
};

}  // namespace weft::detail::simd
