// Products with an operand that is narrow, scaled or packed. It is widened in registers or a block at a time, never
// whole.
#pragma once

#include <cstddef>
#include <type_traits>

#include "weft/products/coded_operand.hpp"
#include "weft/products/product.hpp"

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
    const Index strips = (call.columns + strip_lines - 1) / strip_lines;
    const Range own{strips * task / tasks * strip_lines,
                    at_most(strips * (task + 1) / tasks * strip_lines, call.columns)};
    multiply(code, call, {0, call.rows}, own, reinterpret_cast<T*>(out), scratch);
  }

  static Index scratch_bytes(const ProductCall& call) {
    const Index rows = call.form.left.layout == OperandLayout::matrix ? 0 : at_most(call.rows, rows_at_once);
    const Index own = block_size * Index{sizeof(T)} + whole_lines(rows * pitch_of(call.depth));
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

  struct Range {
    Index begin, end;
  };
  /// Where the result of a row and a line goes.
  struct Results {
    T* data;
    Index row_stride, line_stride;
  };

  /// Up to this many rows, widening in registers beats a copy that is widened once.
  static constexpr Index few = 2 * Decoder<T>::most_rows;
  /// Of a left operand that is widened. Each such chunk goes over all of the right one.
  static constexpr Index rows_at_once = 192;
  static constexpr Index block_size = (Tiles::block_depth + nibbles_in_word) * strip_lines;

  static constexpr Index whole_lines(Index count) { return (count * Index{sizeof(T)} + 63) / 64 * 64; }
  static constexpr Index pitch_of(Index depth) { return (depth + strip_lines - 1) / strip_lines * strip_lines + 16; }

  /// `out` is where the first of the rows begins. Each choice looks at the whole product, never at the part.
  [[gnu::noinline]] static void multiply(const ProductCode& code, const ProductCall& call, Range rows, Range columns,
                                         T* out, std::byte* scratch) {
    const Index count = rows.end - rows.begin;
    if (count <= 0 || columns.begin >= columns.end) return;
    if (call.depth == 0) {
      for (Index i = 0; i < count * call.columns; ++i) out[i] = 0;
      return;
    }
    T* const block = reinterpret_cast<T*>(scratch);
    const auto by_right = [&](Matrix<T> left, Index some, T* to) {
      Operand right(code, call, 1);
      if (call.rows > few || !stream(right, left, some, call.depth, columns, {to, call.columns, 1}, block))
        by_blocks(right, left, some, call.depth, columns, to, call.columns, block);
    };
    if (call.form.left.layout == OperandLayout::matrix)
      return by_right(matrix_of<T>(call.left).from(rows.begin, 0), count, out);

    Operand left(code, call, 0);
    const bool is_plain = call.form.right.layout == OperandLayout::matrix;
    T* const widened = block + block_size;
    const Index pitch = pitch_of(call.depth);
    if (is_plain && call.columns <= few &&
        stream(left, matrix_of<T>(call.right).transposed(), call.columns, call.depth, rows,
               {out - rows.begin * call.columns, 1, call.columns}, block))
      return;
    for (Index row = rows.begin; row < rows.end; row += rows_at_once) {
      const Index some = at_most(rows.end - row, rows_at_once);
      T* const to = out + (row - rows.begin) * call.columns;
      widen_rows(left, {row, row + some}, call.depth, widened, block);
      if (!is_plain) {
        by_right({widened, pitch, 1}, some, to);
        continue;
      }
      const Product<T> whole{{widened, pitch, 1}, matrix_of<T>(call.right), call.rows, call.columns, call.depth};
      T* const rest = widened + whole_lines(at_most(call.rows, rows_at_once) * pitch) / Index{sizeof(T)};
      if (columns.end - columns.begin == call.columns)
        PanelCall<T, Arch>::run(whole, 0, some, to, rest, Packing::in_passing);
      else
        PanelCall<T, Arch>::in_general(
            whole, {whole.left, whole.right.from(0, columns.begin), some, columns.end - columns.begin, call.depth},
            to + columns.begin, rest, Packing::in_passing);
    }
  }

  /// Makes rows of a left operand that are `pitch_of(depth)` apart.
  static void widen_rows(Operand& left, Range rows, Index depth, T* to, T* block) {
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
  [[gnu::noinline]] static void by_blocks(Operand& right, Matrix<T> left, Index rows, Index depth, Range columns,
                                          T* out, Index out_stride, T* block) {
    const bool is_in_place = right.is_packed() && right.bytes() == sizeof(T) && right.fields() == 1;
    const bool is_one_run = right.is_packed() || (right.depth_stride() == 1 && right.line_stride() == depth);
    // Equal blocks, since a shallow last one would spend its time on the sums.
    const Index blocks = (depth + Tiles::block_depth - 1) / Tiles::block_depth;
    const Index step = ((depth + blocks - 1) / blocks + 31) / 32 * 32;
    const Index step_bytes = strip_lines * right.bytes() / right.fields();
    for (Index column = columns.begin; column < columns.end; column += strip_lines) {
      const Index count = at_most(columns.end - column, strip_lines);
      for (Index k = 0; k < depth; k += step) {
        const Index some = at_most(depth - k, step);
        typename Tiles::Band band{left.from(0, k), rows, some, strip_lines, Tiles::strip_columns, out_stride, k > 0};
        if (is_one_run) {
          const Index lead = right.is_packed() ? some : depth;
          band.fetch_evenly(right.address(column, 0), (k + lead) * step_bytes, step * step_bytes, count);
        }
        if (!is_in_place) right.widen(column, count, k, some, block, strip_lines);
        Tiles::template block<true>(band, is_in_place ? reinterpret_cast<const T*>(right.address(column, k)) : block,
                                    count, out + column);
      }
    }
  }

  /// For few rows, where memory sets the pace. It does nothing if no kernel suits the strides.
  [[gnu::noinline]] static bool stream(Operand& weights, Matrix<T> x, Index rows, Index depth, Range lines, Results out,
                                       T* sums) {
    constexpr Index most_rows = Decoder<T>::most_rows;
    const bool is_across =
        weights.line_stride() == 1 && weights.lines() >= strip_lines && depth % weights.fields() == 0;
    const bool is_along = weights.depth_stride() == 1 && weights.decoder.along[0] != nullptr &&
                          (weights.block() >= depth || weights.block() % Tiles::lanes == 0);
    if (!is_across && !is_along) return false;
    const bool is_single = rows == 1 && (weights.fields() == 1 || is_moderate(x, depth));
    const auto kernel = (is_across ? weights.decoder.across : weights.decoder.along)[is_single ? 0 : 1];

    // Down a matrix with long rows, shallow steps over many strips make a few long streams.
    const bool is_packed = weights.is_packed();
    const Index step_bytes = strip_lines * weights.bytes() / weights.fields();
    const bool is_spread = is_across && !is_packed && depth <= 8192;
    constexpr Index most_strips = 16;
    constexpr Index longest = 2048;
    const Index strips = is_spread ? most_strips : 1;
    const Index step = is_spread ? 32 : !is_across ? longest : is_single ? 512 : 256;
    const Index ahead = !is_across  ? 8 * weights.line_stride() * weights.bytes()
                        : is_spread ? step / weights.fields() * weights.depth_stride() * weights.bytes()
                                    : stream_window;
    // Lines that are side by side are read a whole strip at once, so the last strip may overlap the one before.
    const auto start_of = [&](Index line) { return is_across ? at_most(line, weights.lines() - strip_lines) : line; };
    const auto sums_of = [&](Index strip) { return sums + strip * few * strip_lines; };
    const Index used = (is_single ? 1 : rows <= most_rows ? most_rows : few) * strip_lines;
    T* const dense = sums_of(most_strips);
    static_assert((most_strips * strip_lines + longest) * few <= block_size);

    for (Index first = lines.begin / strip_lines * strip_lines; first < lines.end; first += strips * strip_lines) {
      const Index count = at_most((lines.end - first + strip_lines - 1) / strip_lines, strips);
      for (Index strip = 0; strip < count; ++strip)
        for (Index i = 0; i < used; i += Tiles::lanes) raw::write(sums_of(strip) + i, typename Tiles::V{});
      for (Index k = 0, some = 0; k < depth; k += some) {
        Matrix<T> part = x.from(0, k);
        if (!is_across && x.column_stride != 1) {
          copy_matrix<Arch>(part, rows, at_most(depth - k, step), dense, longest);
          part = {dense, longest, 1};
        }
        const T* from[few];
        for (Index i = 0; i < few; ++i) from[i] = part.from(at_most(i, rows - 1), 0).data;
        for (Index strip = 0; strip < count; ++strip) {
          const Index line = start_of(first + strip * strip_lines);
          const Index width = is_across ? strip_lines : at_most(lines.end - line, strip_lines);
          Stretch<T> stretch = weights.stretch(line, width, k, at_most(depth - k, step), ahead);
          stretch.is_one_run = is_packed;
          // What lies past the last line is another thread's, or nobody's.
          if (is_packed && line + strip_lines >= lines.end && (depth - k) * step_bytes <= ahead) stretch.ahead = 0;
          for (Index row = 0; row < rows; row += most_rows)
            kernel(stretch, from + row, part.column_stride, width, sums_of(strip) + row * strip_lines);
          some = stretch.depth;
        }
      }
      for (Index strip = 0; strip < count; ++strip) {
        const Index line = first + strip * strip_lines;
        const Index begin = line < lines.begin ? lines.begin : line;
        deliver(sums_of(strip) + (begin - start_of(line)), rows, {begin, at_most(line + strip_lines, lines.end)}, out);
      }
    }
    return true;
  }

  /// Whether no sum of a row's multiples by nibbles can overflow.
  static bool is_moderate(Matrix<T> row, Index depth) {
    using P = Full<T, Arch>;
    typename Tiles::V squares{};
    for (Index k = 0; k < depth; k += P::size) {
      const int count = static_cast<int>(at_most(depth - k, P::size));
      const T* const from = row.from(0, k).data;
      const P x = row.column_stride == 1 ? load<P>(from, count) : load_strided<P>(from, row.column_stride, count);
      squares += x.template get<0>() * x.template get<0>();
    }
    return !simd::in_any_lane<T, Arch>(~simd::isfinite(P::of(squares).part[0]));
  }

  static void deliver(const T* sums, Index rows, Range lines, Results out) {
    const Index count = lines.end - lines.begin;
    for (Index row = 0; row < rows; ++row, sums += strip_lines) {
      T* const to = out.data + row * out.row_stride + lines.begin * out.line_stride;
      if (out.line_stride == 1)
        __builtin_memcpy(to, sums, static_cast<std::size_t>(count) * sizeof(T));
      else
        for (Index line = 0; line < count; ++line) to[line * out.line_stride] = sums[line];
    }
  }
};

}  // namespace weft::detail::simd
