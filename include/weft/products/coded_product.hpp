// Products with an operand that is narrow, scaled or packed. It is widened in registers or a block at a time, never
// whole.
#pragma once

#include <cstddef>
#include <type_traits>

#include "weft/products/coded_operand.hpp"
#include "weft/products/product.hpp"
#include "weft/products/streamed_product.hpp"

namespace weft::detail::simd {

template <class T, class Arch>
class CodedProduct {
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

  static Index scratch_bytes(const ProductCall& call) {
    const Index rows = call.form.left.layout == OperandLayout::matrix ? 0 : at_most(call.rows, rows_at_once);
    const Index own = blocks_for(call) * block_size * Index{sizeof(T)} + whole_lines(widened_size(rows, call.depth));
    if (call.form.right.layout != OperandLayout::matrix) return own;
    return own + product_scratch_bytes<T, Arch>(rows, call.columns, call.depth);
  }

  static bool fits(const ProductCall& call) {
    return covers(call.form.left, call.left, call.rows, call.depth) &&
           covers(call.form.right, call.right, call.columns, call.depth);
  }

 private:
  using Tiles = TiledProduct<T, Arch>;
  using Operand = CodedOperand<T, Arch>;

  using Streams = StreamedProduct<T, Arch>;

  static constexpr Index few = Streams::few;
  /// Of a left operand that is widened. Each such chunk goes over all of the right one.
  static constexpr Index rows_at_once = 192;
  static constexpr Index block_size = (Tiles::block_depth + nibbles_in_word) * strip_lines;
  static_assert(Streams::scratch_size <= block_size);

  /// Where the right operand has long rows, so many strips are widened together. One would use little of each page.
  static constexpr Index side_by_side = 4;

  static constexpr Index blocks_for(const ProductCall& call) {
    return call.form.right.layout != OperandLayout::matrix && call.right.extents[1] > strip_lines ? side_by_side : 1;
  }
  static constexpr Index whole_lines(Index count) { return (count * Index{sizeof(T)} + 63) / 64 * 64; }
  static constexpr Index pitch_of(Index depth) { return (depth + strip_lines - 1) / strip_lines * strip_lines + 16; }

  /// The elements for a left operand's rows. Very long rows are taken fewer at a time, down to two tiles.
  static constexpr Index widened_size(Index rows, Index depth) {
    constexpr Index roomy = Index{1} << 20;
    const Index least = 2 * Tiles::tile_rows * pitch_of(depth);
    return at_most(at_most(rows, rows_at_once) * pitch_of(depth), least > roomy ? least : roomy);
  }

  /// `out` is where the first of the rows begins. Each choice looks at the whole product, never at the part.
  [[gnu::noinline]] static void multiply(const ProductCode& code, const ProductCall& call, IndexRange rows,
                                         IndexRange columns, T* out, std::byte* scratch) {
    const Index count = rows.end - rows.begin;
    if (count <= 0 || columns.begin >= columns.end) return;
    if (call.depth == 0) {
      for (Index i = 0; i < count * call.columns; ++i) out[i] = 0;
      return;
    }
    T* const block = reinterpret_cast<T*>(scratch);
    const auto by_right = [&](Matrix<T> left, Index some, T* to) {
      Operand right(code, call, 1);
      if (call.rows > few ||
          !Streams::multiply(right, {left, some, call.rows, call.depth}, columns, {to, call.columns, 1}, block))
        by_blocks(right, left, some, call.depth, columns, to, call.columns, block);
      if (call.skips != none) skip_zeros(call, right, left, some, columns, to, block);
    };
    if (call.form.left.layout == OperandLayout::matrix)
      return by_right(matrix_of<T>(call.left).from(rows.begin, 0), count, out);

    Operand left(code, call, 0);
    const bool is_plain = call.form.right.layout == OperandLayout::matrix;
    T* const widened = block + blocks_for(call) * block_size;
    const Index pitch = pitch_of(call.depth);
    if (is_plain && call.columns <= few && call.skips == none &&
        Streams::multiply(left, {matrix_of<T>(call.right).transposed(), call.columns, call.columns, call.depth}, rows,
                          {out - rows.begin * call.columns, 1, call.columns}, block))
      return;
    const Index step = widened_size(call.rows, call.depth) / pitch;
    for (Index row = rows.begin; row < rows.end; row += step) {
      const Index some = at_most(rows.end - row, step);
      T* const to = out + (row - rows.begin) * call.columns;
      widen_rows(left, {row, row + some}, call.depth, widened, block);
      if (!is_plain) {
        by_right({widened, pitch, 1}, some, to);
        continue;
      }
      const Product<T> whole{{widened, pitch, 1}, matrix_of<T>(call.right), call.rows, call.columns, call.depth};
      T* const rest = widened + whole_lines(widened_size(call.rows, call.depth)) / Index{sizeof(T)};
      const Product<T> part{
          whole.left, whole.right.from(0, columns.begin), some, columns.end - columns.begin, call.depth, call.skips};
      if (part.columns == call.columns)
        PanelCall<T, Arch>::run(whole, 0, some, to, rest, Packing::in_passing);
      else
        PanelCall<T, Arch>::in_general(whole, part, to + columns.begin, rest, Packing::in_passing);
      if (call.skips != none) simd::skip_zeros<T, Arch>(part, to + columns.begin, call.columns);
    }
  }

  /// As the function of that name in skips.hpp, with the right operand widened again where there is something to mend.
  [[gnu::noinline]] static void skip_zeros(const ProductCall& call, Operand& right, Matrix<T> left, Index rows,
                                           IndexRange columns, T* out, T* block) {
    for (Index column = columns.begin; column < columns.end; column += strip_lines) {
      const Index count = at_most(columns.end - column, strip_lines);
      const auto is_finite = [&](Index row, Index width) {
        bool all = true;
        for (Index j = 0; j < width; ++j) all &= __builtin_isfinite(out[row * call.columns + column + j]) != 0;
        return all;
      };
      if (call.skips == 0 && is_finite(0, count)) continue;
      for (Index row = 0; row < rows; ++row) {
        if (is_finite(row, call.skips == 0 ? count : 1)) continue;
        T totals[strip_lines]{};
        for (Index k = 0; k < call.depth; k += Tiles::block_depth) {
          const Index some = at_most(call.depth - k, Tiles::block_depth);
          right.widen(column, count, k, some, block, strip_lines);
          const Product<T> part{left.from(row, k), {block, strip_lines, 1}, 1, count, some, call.skips};
          for (Index j = 0; j < count; j += Tiles::lanes)
            raw::write(totals + j,
                       raw::read<typename Tiles::V>(totals + j) +
                           sum_without_zeros<T, Arch>(part, 0, j, static_cast<int>(at_most(count - j, Tiles::lanes))));
        }
        T* const to = out + row * call.columns + column;
        for (Index j = 0; j < count; ++j) to[j] = __builtin_isnan(to[j]) ? totals[j] : to[j];
      }
    }
  }

  /// Makes rows of a left operand that are `pitch_of(depth)` apart.
  static void widen_rows(Operand& left, IndexRange rows, Index depth, T* to, T* block) {
    const Index pitch = pitch_of(depth);
    const bool is_simple = left.depth_stride() == 1 && left.fields() == 1 && !left.is_scaled() && left.block() >= depth;
    for (Index row = rows.begin, count = 0; row < rows.end; row += count, to += count * pitch) {
      count = at_most(rows.end - row, strip_lines - row % strip_lines);
      const Index step = is_simple ? strip_lines : Tiles::block_depth;
      for (Index k = 0; k < depth; k += step) {
        const Index some = at_most(depth - k, step);
        if (is_simple) {
          // Its transpose has lines that are side by side.
          Stretch<T> turned = left.stretch(row, count, k, some, 0);
          turned = {left.address(row, k), 1, left.line_stride(), 0, count, 0, count, turned.scales, 0, 128};
          left.decoder.widen(turned, some, to + k, pitch);
        } else {
          left.widen(row, count, k, some, block, strip_lines);
          copy_matrix<Arch, T>({block, 1, strip_lines}, count, some, to + k, pitch);
        }
      }
    }
  }

  /// For any number of rows: a strip at a time, while the next is on its way from memory.
  [[gnu::noinline]] static void by_blocks(Operand& right, Matrix<T> left, Index rows, Index depth, IndexRange columns,
                                          T* out, Index out_stride, T* block) {
    const bool is_in_place = right.is_packed() && right.bytes() == sizeof(T) && right.fields() == 1;
    const bool is_one_run = right.is_packed() || (right.depth_stride() == 1 && right.line_stride() == depth);
    // Equal blocks, since a shallow last one would spend its time on the sums.
    const Index blocks = (depth + Tiles::block_depth - 1) / Tiles::block_depth;
    const Index step = ((depth + blocks - 1) / blocks + 31) / 32 * 32;
    const Index step_bytes = strip_lines * right.bytes() / right.fields();
    const bool is_spread = right.line_stride() == 1 && right.width() > strip_lines;
    const Index width = is_spread ? side_by_side * strip_lines : strip_lines;
    for (Index first = columns.begin; first < columns.end; first += width) {
      const Index end = at_most(first + width, columns.end);
      const auto block_of = [&](Index column) { return block + (column - first) / strip_lines * block_size; };
      for (Index k = 0; k < depth; k += step) {
        const Index some = at_most(depth - k, step);
        const Index slice = is_spread ? 16 : some;
        for (Index at = 0; !is_in_place && at < some; at += slice)
          for (Index column = first; column < end; column += strip_lines)
            right.widen(column, at_most(end - column, strip_lines), k + at, at_most(some - at, slice),
                        block_of(column) + at * strip_lines, strip_lines);
        for (Index column = first; column < end; column += strip_lines) {
          const Index count = at_most(end - column, strip_lines);
          typename Tiles::Band band{left.from(0, k), rows, some, strip_lines, Tiles::strip_columns, out_stride, k > 0};
          if (is_one_run) {
            const Index lead = right.is_packed() ? some : depth;
            band.fetch_evenly(right.address(column, 0), (k + lead) * step_bytes, step * step_bytes, count);
          }
          Tiles::template block<true>(
              band, is_in_place ? reinterpret_cast<const T*>(right.address(column, k)) : block_of(column), count,
              out + column);
        }
      }
    }
  }
};

}  // namespace weft::detail::simd
