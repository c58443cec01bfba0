// Products of a few rows and an operand that is narrow, scaled or packed, where memory sets the pace.
#pragma once

#include <cstddef>

#include "weft/products/coded_operand.hpp"
#include "weft/simd/comparison.hpp"

namespace weft::detail::simd {

template <class T, class Arch>
class StreamedProduct {
  using Tiles = TiledProduct<T, Arch>;
  static constexpr Index most_strips = 16;
  static constexpr Index longest = 2048;  // of the stretches along contiguous lines

 public:
  /// Up to this many rows, widening in registers beats a copy that is widened once.
  static constexpr Index few = 8;
  static constexpr Index scratch_size = (most_strips * strip_lines + longest) * few;

  struct Rows {
    Matrix<T> matrix;
    Index rows;
    Index all_rows;  // of the whole product, which alone pick the kernel
    Index depth;
  };
  /// Where the result of a row and a line goes.
  struct Results {
    T* data;
    Index row_stride, line_stride;
  };

  /// Does nothing, and says so, if no kernel suits the strides. `sums` has room for `scratch_size` elements.
  [[gnu::noinline]] static bool multiply(CodedOperand<T, Arch>& weights, const Rows& input, IndexRange lines,
                                         Results out, T* sums) {
    const Matrix<T> x = input.matrix;
    const Index rows = input.rows;
    const Index depth = input.depth;
    const bool is_across =
        weights.line_stride() == 1 && weights.lines() >= strip_lines && depth % weights.fields() == 0;
    const bool is_along = weights.depth_stride() == 1 && weights.decoder.along[0] != nullptr &&
                          (weights.block() >= depth || weights.block() % Tiles::lanes == 0);
    if (!is_across && !is_along) return false;
    const bool is_single = input.all_rows == 1 && (weights.fields() == 1 || is_moderate(x, depth));
    const auto kernel = (is_across ? weights.decoder.across : weights.decoder.along)[is_single ? 0 : rows <= 4 ? 1 : 2];

    // Down a matrix with long rows, shallow steps over many strips make a few long streams.
    const bool is_packed = weights.is_packed();
    const Index step_bytes = strip_lines * weights.bytes() / weights.fields();
    const bool is_spread = is_across && !is_packed && depth <= 8192;
    const Index strips = is_spread ? most_strips : 1;
    const Index step = is_spread ? 32 : !is_across ? longest : is_single ? 512 : 64;
    const Index ahead = !is_across  ? 8 * weights.line_stride() * weights.bytes()
                        : is_spread ? step / weights.fields() * weights.depth_stride() * weights.bytes()
                                    : stream_window;
    // Lines that are side by side are read a whole strip at once, so the last strip may overlap the one before.
    const auto start_of = [&](Index line) { return is_across ? at_most(line, weights.lines() - strip_lines) : line; };
    const auto sums_of = [&](Index strip) { return sums + strip * few * strip_lines; };
    const Index used = (is_single ? 1 : rows <= 4 ? 4 : few) * strip_lines;
    T* const dense = sums_of(most_strips);

    if (is_packed) {
      const std::byte* const start = weights.address(lines.begin / strip_lines * strip_lines, 0);
      for (Index at = 0; at < at_most(stream_window, depth * step_bytes); at += 64) fetch_in_streams(start, at);
    }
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
          kernel(stretch, from, part.column_stride, width, sums_of(strip));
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

 private:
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

  static void deliver(const T* sums, Index rows, IndexRange lines, Results out) {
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
