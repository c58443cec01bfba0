// Reads an operand of narrow numbers as *words*: 32 bits that hold a few neighbours along the depth.
#pragma once

#include <cstdint>
#include <utility>

#include "weft/products/matrix.hpp"
#include "weft/simd/word_dots.hpp"

namespace weft::detail::simd {

using Word = std::uint32_t;

constexpr Index whole_units(Index count, Index unit) { return (count + unit - 1) / unit * unit; }

/// The rows of a left operand or the columns of a right one. `T` is an unsigned integer with the bits of an element.
template <class T>
struct Lines {
  const T* data;
  Index count, depth;
  Index strip_stride, line_stride, depth_stride;  // a strip has `strip_lines`
  bool is_signed = false;
  bool flips_sign = false;  // whether each word has the top bits of its bytes inverted

  [[nodiscard]] WEFT_DETAIL_INLINE const T* at(Index line, Index k) const {
    return data + (line / strip_lines * strip_stride + line % strip_lines * line_stride + k * depth_stride);
  }
  /// At most so many lines and so much depth from there on. Unless the strips simply follow on, it must begin one.
  [[nodiscard]] Lines part(Index line, Index most_lines, Index k, Index most_depth) const {
    Lines some = *this;
    some.data = at(line, k);
    some.count = at_most(count - line, most_lines);
    some.depth = at_most(depth - k, most_depth);
    return some;
  }
};

/// A word has `Group` elements, widened if they do not fill it. Whatever lies beyond the operand is read as 0.
template <class T, int Group, class Arch>
class WordReader {
 public:
  using P = Full<Word, Arch>;
  using V = typename P::Raw;
  static constexpr int lanes = P::size;
  static constexpr bool widens = sizeof(T) * Group < sizeof(Word);
  /// The depth that a register holds of one line.
  static constexpr int span = lanes * Group;

  static constexpr Index words_in(Index depth) { return (depth + Group - 1) / Group; }
  /// The words that a copy of one line takes.
  static constexpr Index pitch_of(Index depth) { return whole_units(words_in(depth), lanes); }

  /// The top bit of each element, if `along` and `across` must attend to it.
  WEFT_DETAIL_INLINE static V sign_bits(const Lines<T>& x) {
    const Word bits = widens ? (x.is_signed ? 0x00800080U : 0U) : (x.flips_sign ? 0x80808080U : 0U);
    return splat<P>(bits).template get<0>();
  }

  /// Successive words of a contiguous line.
  WEFT_DETAIL_INLINE static V along(const T* from, V signs, auto... count) {
    const auto elements = load<Pack<T, span, Arch>>(from, count...);
    return recoded(V(resize_lanes<Pack<Unsigned<sizeof(Word) / Group>, span, Arch>>(elements).template get<0>()),
                   signs);
  }

  /// Copies lines into rows of `pitch_of(x.depth)` words. It may write up to a register's worth of lines more.
  [[gnu::noinline]] static void pack_rows(const Lines<T> x, Word* to) {
    const Index pitch = pitch_of(x.depth);
    if (x.depth_stride != 1) {
      for (Index k = 0; k < x.depth; k += span)
        for (Index line = 0; line < x.count; line += lanes) {
          V square[static_cast<unsigned>(lanes)];
          for (int i = 0; i < lanes; ++i) square[i] = any_across(x, line, k + i * Group);
          write_transposed(square, to + line * pitch + k / Group, pitch);
        }
      return;
    }
    const V signs = sign_bits(x);
    for (Index line = 0; line < x.count; ++line) {
      const T* const from = x.at(line, 0);
      Index k = 0;
      for (; k + span <= x.depth; k += span, to += lanes) raw::write(to, along(from + k, signs));
      for (; k < x.depth; k += span, to += lanes) raw::write(to, last_along(x, line, k));
    }
  }

  /// Copies lines into strips, each with `pitch_of(x.depth)` rows of one word from `Width` lines.
  template <int Width>
  [[gnu::noinline]] static void pack_strips(const Lines<T> x, Word* to) {
    const Index pitch = pitch_of(x.depth);
    const Index padded = whole_units(x.count, Width);
    const V signs = sign_bits(x);
    const auto place = [&](Index line, Index k) { return to + line / Width * Width * pitch + k / Group * Width; };
    if (x.depth_stride == 1 && x.line_stride != 1) {
      for (Index line = 0; line < padded; line += lanes)
        for (Index k = 0; k < x.depth; k += span) {
          V square[static_cast<unsigned>(lanes)];
          if (line + lanes <= x.count && k + span <= x.depth) {
            const T* const from = x.at(line, k);
#pragma GCC unroll 16
            for (int i = 0; i < lanes; ++i) {
              square[i] = along(from + i * x.line_stride, signs);
              fetch_later(from + i * x.line_stride, lanes * x.line_stride * Index{sizeof(T)});
            }
          } else {
            for (int i = 0; i < lanes; ++i) square[i] = last_along(x, line + i, k);
          }
          write_transposed(square, place(line, k) + line % Width, Width);
        }
      return;
    }
    // A few rows of the whole width at a time, so that the reads are a few long streams.
    const Index whole = x.line_stride == 1 ? x.count / Width * Width : 0;
    for (Index k = 0; k < x.depth; k += Group) {
      Index line = 0;
      for (; line < whole && k + Group <= x.depth; line += Width)
        write_across<Width>(x.at(line, k), x.depth_stride, signs, place(line, k));
      for (; line < padded; line += lanes) raw::write(place(line, k) + line % Width, any_across(x, line, k));
    }
  }

 private:
  using Narrow = Pack<T, lanes, Arch>;

  WEFT_DETAIL_INLINE static V recoded(V words, V signs) {
    using Halves = raw::Like<std::uint16_t, V>;
    if constexpr (widens) return V(Halves(words ^ signs) - Halves(signs));
    return sizeof(T) == 1 ? words ^ signs : words;
  }

  WEFT_DETAIL_INLINE static V placed(Narrow elements, int position) {
    return resize_lanes<P>(elements).template get<0>() << static_cast<unsigned>(position * 32 / Group);
  }

  /// One word from each of some lines that are side by side.
  WEFT_DETAIL_INLINE static V across(const T* from, Index depth_stride, V signs) {
    V words{};
#pragma GCC unroll 4
    for (int i = 0; i < Group; ++i) words |= placed(load<Narrow>(from + i * depth_stride), i);
    return recoded(words, signs);
  }

  /// The same for `Width` lines.
  template <int Width>
  WEFT_DETAIL_INLINE static void write_across(const T* from, Index depth_stride, V signs, Word* to) {
#pragma GCC unroll 4
    for (int i = 0; i < Group; ++i) fetch_later(from, (32 + i) * depth_stride * Index{sizeof(T)});
    if constexpr (Group == 4 && Width == 4 * lanes) {
      V rows[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) rows[i] = raw::read<V>(from + i * depth_stride) ^ signs;
      raw::interleave_bytes(rows, std::make_integer_sequence<int, lanes>{});
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) raw::write(to + i * lanes, rows[i]);
    } else {
#pragma GCC unroll 4
      for (int i = 0; i < Width; i += lanes) raw::write(to + i, across(from + i, depth_stride, signs));
    }
  }

  /// `across` for any strides, and at the edges.
  [[gnu::noinline]] static V any_across(const Lines<T>& x, Index line, Index k) {
    const int count = static_cast<int>(at_most(x.count - line, lanes));
    if (x.line_stride == 1 && count == lanes && k + Group <= x.depth)
      return across(x.at(line, k), x.depth_stride, sign_bits(x));
    V words{};
    for (int i = 0; count > 0 && i < at_most(x.depth - k, Group); ++i) {
      const T* const from = x.at(line, k + i);
      words |=
          placed(x.line_stride == 1 ? load<Narrow>(from, count) : load_strided<Narrow>(from, x.line_stride, count), i);
    }
    return recoded(words, sign_bits(x));
  }

  [[gnu::noinline]] static V last_along(const Lines<T>& x, Index line, Index k) {
    return line < x.count ? along(x.at(line, k), sign_bits(x), static_cast<int>(at_most(x.depth - k, span))) : V{};
  }

  WEFT_DETAIL_INLINE static void write_transposed(V* square, Word* to, Index stride) {
    transpose_square<lanes / 2>(square);
#pragma GCC unroll 16
    for (int i = 0; i < lanes; ++i) raw::write(to + i * stride, square[i]);
  }
};

}  // namespace weft::detail::simd
