// Products whose left operand is the windows of an array, as in a convolution, or their transpose.
//
// A tile reads each of its windows where that lies. Only those that cross an edge are copied, a block at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/products/coded_operand.hpp"
#include "weft/products/micro_kernels.hpp"
#include "weft/products/window_reader.hpp"

namespace weft::detail::simd {

/// Some rows of such a product, over one block of depth.
template <class T, class Arch>
class WindowBand {
 public:
  using Reader = WindowReader<T, Arch>;
  using Span = typename Reader::Span;

  static constexpr Index most_rows = 144;
  /// A multiple of 9 and of 64, so that it holds whole windows of the usual kinds.
  static constexpr Index most_depth = 576;
  /// Between the rows of a copy: an odd number of cache lines, which spreads them over the cache's sets.
  static constexpr Index pitch_of(Index count) { return ((count + 15) / 16 | 1) * 16; }

  /// The right operand and the result, for one strip. The rows of `right` are `strip_lines` apart, and filled up to a
  /// whole register.
  struct Strip {
    const T* right;
    Index columns;
    T* out;
    Index out_stride;
    bool add;               // to what earlier blocks left in the result
    int skips;              // if not `none`, the operand whose zeros leave their terms out
    const std::byte* next;  // memory to fetch on the way
    Index next_bytes;
  };

  [[gnu::noinline]] void take_rows(Reader& reader, Index first_row, Index rows, Index k, Index depth, T* copies) {
    reader.select(k, depth);
    auto walk = reader.rows_from(first_row);
    bool any_in_place = false;
    for (Index i = 0, count = 0; i < rows; i += count, walk.skip(count)) {
      count = reader.rows_in_place(walk, rows - i);
      if (count > 0) {
        const T* const first = reader.in_place(walk.place);
        for (Index j = 0, stride = reader.row_stride(); j < count; ++j) rows_[i + j] = {first + j * stride, 1};
        any_in_place = true;
      } else {
        reader.copy(walk.place, copies);
        rows_[i] = {copies, 0};
        copies += pitch_of(depth);
        count = 1;
      }
    }
    settle(rows, depth, 1);
    if (!any_in_place) return;
    spans_ = reader.spans();
    span_count_ = reader.span_count();
  }

  /// For the transpose. A step reads a few neighbours of each window, so these are all copied.
  [[gnu::noinline]] void take_columns(Reader& reader, Index first_row, Index rows, Index k, Index depth, T* copies) {
    reader.select(first_row, rows);
    auto walk = reader.rows_from(k);
    for (Index i = 0, count = 0; i < depth; i += count, walk.skip(count)) {
      T* const to = copies + i * pitch_of(rows);
      count = reader.rows_in_place(walk, depth - i);
      if (count > 0) {
        reader.copy_in_place(walk.place, count, to, pitch_of(rows));
      } else {
        reader.copy(walk.place, to);
        count = 1;
      }
    }
    for (Index i = 0; i < rows; ++i) rows_[i] = {copies + i, 0};
    settle(rows, depth, pitch_of(rows));
  }

  [[gnu::noinline]] void multiply(const Strip& strip) {
    const Index height = strip.skips == none ? 6 : 4;
    const Index bands = (row_count_ + height - 1) / height;
    const Index steps = bands * ((strip.columns + width - 1) / width) * whole_.count;
    pace_ = static_cast<std::uintptr_t>(at_most((strip.next_bytes + steps - 1) / steps, 64));
    next_ = reinterpret_cast<std::uintptr_t>(strip.next);
    for (Index band = 0, row = 0, count = 0; band < bands; ++band, row += count) {
      // Bands of 5 and 6 waste no row, and keep enough sums in flight.
      count = row_count_ - row > (height - 1) * (bands - band) ? height : at_most(row_count_ - row, height - 1);
      for (Index column = 0; column < strip.columns;) {
        const Index rest = strip.columns - column;
        if (strip.skips != none)
          column += tile<4, 1, true>(strip, row, count, column);
        else if (rest > width - lanes)
          column +=
              count > 5 ? tile<6, registers>(strip, row, count, column) : tile<5, registers>(strip, row, count, column);
        else if (rest > lanes)
          column += tile<6, 2>(strip, row, count, column);
        else
          column += tile<6, 1>(strip, row, count, column);
      }
    }
  }

 private:
  using P = Full<T, Arch>;
  using V = typename P::Raw;
  static constexpr int lanes = P::size;
  static constexpr int registers = TiledProduct<T, Arch>::tile_registers;
  static constexpr Index width = Index{registers} * lanes;

  struct Row {
    const T* data;
    Index form;  // which of a span's two positions counts
  };

  void settle(Index rows, Index depth, Index step) {
    row_count_ = rows;
    step_ = step;
    whole_ = {{0, 0}, depth};
    spans_ = &whole_;
    span_count_ = 1;
    // A tile that is short computes its last row again.
    for (Index i = rows; i < rows + 5; ++i) rows_[i] = rows_[rows - 1];
  }

  /// Returns the columns that it covers. An element is the same chain of operations in every tile.
  template <int Rows, int Registers, bool Skips = false>
  [[gnu::noinline]] Index tile(const Strip& strip, Index first_row, Index rows, Index column) {
    V sums[static_cast<unsigned>(Rows)][static_cast<unsigned>(Registers)];
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Registers; ++i) sums[i / Registers][i % Registers] = V{};

    const T* right = strip.right + column;
    const Index step = step_;
    const std::uintptr_t pace = pace_;
    std::uintptr_t next = next_;
    for (const Span* span = spans_; span != spans_ + span_count_; ++span) {
      const T* left[static_cast<unsigned>(Rows)];
#pragma GCC unroll 8
      for (int i = 0; i < Rows; ++i) left[i] = rows_[first_row + i].data + span->at[rows_[first_row + i].form];
      Index at = 0;
      const T* const end = right + span->count * strip_lines;
      do {
        V row[static_cast<unsigned>(Registers)];
#pragma GCC unroll 8
        for (int j = 0; j < Registers; ++j) {
          row[j] = raw::read<V>(right + j * lanes);
          if constexpr (Registers == registers) fetch_ahead<V>(right, j * lanes + 8 * strip_lines);
        }
#pragma GCC unroll 8
        for (int i = 0; i < Rows; ++i) {
          const V factor = raw::Shuffles<lanes>::template splat<V>(left[i][at]);
#pragma GCC unroll 8
          for (int j = 0; j < Registers; ++j) {
            if constexpr (Skips) {
              const auto is_kept = (strip.skips == 0 ? factor : row[j]) != 0;
              sums[i][j] = add_product<P>(sums[i][j], is_kept ? factor : V{}, is_kept ? row[j] : V{});
            } else {
              sums[i][j] = add_product<P>(sums[i][j], factor, row[j]);
            }
          }
        }
        right += strip_lines;
        at += step;
        __builtin_prefetch(reinterpret_cast<const void*>(next += pace), 0, 2);  // NOLINT(performance-no-int-to-ptr)
      } while (right != end);
    }
    next_ = next;

    const int in_last = static_cast<int>(at_most(strip.columns - column - (Registers - 1) * lanes, lanes));
    const bool add = strip.add;
    const Index out_stride = strip.out_stride;
    T* const out = strip.out + first_row * out_stride + column;
#pragma GCC unroll 8
    for (int i = 0; i < Rows; ++i) {
      if (i >= rows) break;
#pragma GCC unroll 8
      for (int j = 0; j < Registers; ++j) {
        T* const to = out + i * out_stride + j * lanes;
        if (j < Registers - 1)
          raw::write(to, add ? sums[i][j] + raw::read<V>(to) : sums[i][j]);
        else
          raw::write_some<sizeof(V)>(to, add ? sums[i][j] + raw::read_some<V, sizeof(V)>(to, in_last) : sums[i][j],
                                     in_last);
      }
    }
    return Index{Registers} * lanes;
  }

  Row rows_[most_rows + 5];
  Span whole_;
  const Span* spans_;
  Index row_count_, span_count_;
  Index step_;                  // from one element of a span to the next
  std::uintptr_t next_, pace_;  // what to fetch, and how far that moves with each step
};

/// `IsCoded` says whether the right operand can be other than a plain matrix.
template <class T, class Arch, bool IsCoded>
class WindowProduct {
 public:
  static void rows(const ProductCode& code, const ProductCall& call, Index first_row, Index row_count, std::byte* out,
                   std::byte* scratch, bool /*is_panel*/) {
    multiply(code, call, {first_row, first_row + row_count}, {0, call.columns}, reinterpret_cast<T*>(out), scratch);
  }

  static void columns(const ProductCode& code, const ProductCall& call, Index task, Index tasks, std::byte* out,
                      std::byte* scratch) {
    multiply(code, call, {0, call.rows}, share_of_columns(call.columns, task, tasks), reinterpret_cast<T*>(out),
             scratch);
  }

  static Index scratch_bytes(const ProductCall& call) { return Scratch(call).end; }

  static bool fits(const ProductCall& call) {
    const bool is_turned = call.form.left.layout == OperandLayout::turned_windows;
    return call.windows.suits(call.left, is_turned ? call.depth : call.rows, is_turned ? call.rows : call.depth) &&
           covers(call.form.right, call.right, call.columns, call.depth);
  }

 private:
  using Band = WindowBand<T, Arch>;
  using Reader = typename Band::Reader;
  using P = Full<T, Arch>;

  /// The offsets of its parts, after a block of the right operand.
  struct Scratch {
    Index copies, runs, spans, end;

    explicit Scratch(const ProductCall& call) {
      const Index rows = at_most(call.rows, Band::most_rows);
      const Index depth = at_most(call.depth, Band::most_depth);
      const Index selected = rows > depth ? rows : depth;
      copies = (depth + nibbles_in_word) * strip_lines * Index{sizeof(T)};
      runs = copies + Band::pitch_of(rows) * Band::pitch_of(depth) * Index{sizeof(T)};
      spans = runs + selected * Index{sizeof(typename Reader::Run)};
      end = spans + selected * Index{sizeof(typename Reader::Span)};
    }
  };

  /// Blocks are equal, and shallow where many columns, or the copies for a transpose, would crowd the caches.
  static Index depth_of_blocks(const ProductCall& call) {
    const bool is_wide = call.form.right.layout == OperandLayout::matrix && call.columns > 2 * strip_lines;
    const Index most = Band::most_depth / (is_wide || call.form.left.layout == OperandLayout::turned_windows ? 3 : 1);
    const Index blocks = (call.depth + most - 1) / most;
    return ((call.depth + blocks - 1) / blocks + 31) / 32 * 32;
  }

  /// `out` is where the first of the rows begins.
  [[gnu::noinline]] static void multiply(const ProductCode& code, const ProductCall& call, IndexRange rows,
                                         IndexRange columns, T* out, std::byte* scratch) {
    if (rows.begin >= rows.end || columns.begin >= columns.end) return;
    if (call.depth == 0) {
      for (Index i = 0; i < (rows.end - rows.begin) * call.columns; ++i) out[i] = 0;
      return;
    }
    const Scratch parts(call);
    Reader reader(call.left, call.windows, reinterpret_cast<typename Reader::Run*>(scratch + parts.runs),
                  reinterpret_cast<typename Reader::Span*>(scratch + parts.spans));
    const auto take = call.form.left.layout == OperandLayout::windows ? &Band::take_rows : &Band::take_columns;
    const Index step = depth_of_blocks(call);
    Band band;
    for (Index row = rows.begin; row < rows.end; row += Band::most_rows, out += Band::most_rows * call.columns) {
      const Index count = at_most(rows.end - row, Band::most_rows);
      // Zeros only need leaving out where they have made a NaN.
      for (const int skips : {none, call.skips}) {
        for (Index k = 0; k < call.depth; k += step) {
          const IndexRange depth{k, at_most(k + step, call.depth)};
          (band.*take)(reader, row, count, k, depth.end - k, reinterpret_cast<T*>(scratch + parts.copies));
          for (Index column = columns.begin; column < columns.end; column += strip_lines) {
            typename Band::Strip strip{reinterpret_cast<T*>(scratch),
                                       at_most(columns.end - column, strip_lines),
                                       out + column,
                                       call.columns,
                                       k > 0,
                                       skips,
                                       nullptr,
                                       0};
            read_right(code, call, columns, column, depth, reinterpret_cast<T*>(scratch), strip);
            band.multiply(strip);
          }
        }
        if (call.skips == none || !has_nan(out, count, columns, call.columns)) break;
      }
    }
  }

  /// Gives a strip its right operand, in place or in `block`, and what to fetch for the strips that follow.
  static void read_right([[maybe_unused]] const ProductCode& code, const ProductCall& call, IndexRange columns,
                         Index column, IndexRange depth, T* block, typename Band::Strip& strip) {
    const Index some = depth.end - depth.begin;
    const Index later = at_most(call.depth - depth.end, some);
    if constexpr (IsCoded) {
      CodedOperand<T, Arch> right(code, call, 1);
      const bool is_last = column + strip_lines >= columns.end;
      if (right.is_packed() && (!is_last || later > 0)) {
        strip.next =
            is_last ? right.address(columns.begin, depth.end) : right.address(column + strip_lines, depth.begin);
        strip.next_bytes = some * strip_lines * right.bytes() / right.fields();
      }
      if (right.is_packed() && right.bytes() == sizeof(T) && right.fields() == 1)
        strip.right = reinterpret_cast<const T*>(right.address(column, depth.begin));
      else
        right.widen(column, strip.columns, depth.begin, some, block, strip_lines);
    } else {
      const Matrix<T> right = matrix_of<T>(call.right);
      const bool is_dense = right.column_stride == 1 && right.row_stride == call.columns;
      if (is_dense && later > 0) {
        strip.next = reinterpret_cast<const std::byte*>(right.from(depth.end, 0).data + later * column);
        strip.next_bytes = later * strip.columns * Index{sizeof(T)};
      }
      if (is_dense && call.columns == strip_lines)
        strip.right = right.from(depth.begin, 0).data;
      else
        pack_strips<P, strip_lines>(right.from(depth.begin, column), some, strip.columns, block);
    }
    if (strip.next == nullptr) strip.next = reinterpret_cast<const std::byte*>(strip.right);
  }

  static bool has_nan(const T* out, Index rows, IndexRange columns, Index stride) {
    for (Index row = 0; row < rows; ++row) {
      for (Index column = columns.begin; column < columns.end; column += P::size) {
        const P values = load<P>(out + row * stride + column, static_cast<int>(at_most(columns.end - column, P::size)));
        if (simd::in_any_lane<T, Arch>(simd::isnan(values.part[0]))) return true;
      }
    }
    return false;
  }
};

}  // namespace weft::detail::simd
