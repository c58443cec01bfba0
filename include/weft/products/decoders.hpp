// The kernels that read an operand in a narrow type or in strips, and widen it in registers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/products/call.hpp"
#include "weft/products/dots.hpp"
#include "weft/products/micro_kernels.hpp"
#include "weft/simd/convert.hpp"
#include "weft/simd/nibbles.hpp"

namespace weft::detail::simd {

/// Some lines of an operand over some of the depth, which begins within a block. Strides count elements in memory.
template <class T>
struct Stretch {
  const std::byte* data;  // the start of the first block
  Index line_stride, depth_stride, block_stride;
  Index block;  // its depth
  Index skip;   // the depth that the first block has before the stretch
  Index depth;
  const T* scales;   // for each block, `strip_lines` of them
  Index scale_step;  // from one block's to the next's
  Index ahead;       // the bytes from each load to what is worth fetching beside it
  bool is_one_run = false;
};

/// The code for one type of element. Its kernels come in threes, for 1, 4 and 8 rows.
template <class T>
struct Decoder {
  /// Adds to `sums`, which has `strip_lines` places for each row, the products of the rows and the first lines.
  using Stream = void (*)(const Stretch<T>&, const T* const* rows, Index row_step, Index lines, T* sums);

  /// Writes the lines of a stretch that lies in one block side by side, with `stride` elements for each step in depth.
  /// Zeros fill up the last register.
  void (*widen)(const Stretch<T>&, Index lines, T* to, Index stride) = nullptr;
  Stream across[3]{};  // for a whole strip of lines that are side by side in memory
  Stream along[3]{};   // for contiguous lines and rows, in blocks that are whole registers
};

/// The type of `OperandLayout::nibbles`.
struct Nibbles {
  std::int32_t word;
};

/// A value is `T(code) * scale`, rounded, just as the graph says.
template <class Code, class T, class Arch>
struct Decoding {
  using P = Full<T, Arch>;
  using V = typename P::Raw;
  static constexpr bool has_nibbles = std::is_same_v<Code, Nibbles>;
  static constexpr bool is_narrow = !std::is_same_v<Code, T>;
  using Stored = std::conditional_t<has_nibbles, std::int32_t, Code>;
  using Codes = typename P::template With<Stored>;
  static constexpr int lanes = P::size;
  static constexpr int fields = has_nibbles ? nibbles_in_word : 1;  // the steps in depth that one load serves

  template <int Field = 0>
  WEFT_DETAIL_INLINE static V value(Codes codes, V scale) {
    if constexpr (has_nibbles)
      return raw::nibble_as_float<Field>(codes.template get<0>()) * scale;
    else if constexpr (is_narrow)
      return convert<T>(codes).template get<0>() * scale;
    else
      return codes.template get<0>();
  }

  template <class F>
  WEFT_DETAIL_INLINE static void for_each_field(F f) {
    [&]<int... Field>(std::integer_sequence<int, Field...>) __attribute__((always_inline)) {
      (f(std::integral_constant<int, Field>{}), ...);
    }(std::make_integer_sequence<int, fields>{});
  }

  WEFT_DETAIL_INLINE static const Stored* start_of(const Stretch<T>& s) {
    return reinterpret_cast<const Stored*>(s.data) + s.skip / fields * s.depth_stride;
  }

  WEFT_DETAIL_INLINE static void fetch(const Stretch<T>& s, const Stored* from) {
    s.is_one_run ? fetch_in_streams(from, s.ahead) : fetch_later(from, s.ahead);
  }

  [[gnu::noinline]] static void widen(const Stretch<T>& s, Index lines, T* to, Index stride) {
    const Index steps = (s.depth + fields - 1) / fields;
    const Index whole = s.line_stride == 1 ? lines / lanes * lanes : 0;
    const Stored* from = start_of(s);
    const auto write = [&](Codes codes, Index step, Index line) __attribute__((always_inline)) {
      const V scale = raw::read<V>(s.scales + line);
      for_each_field([&](auto field) __attribute__((always_inline)) {
        raw::write(to + (step * fields + field) * stride + line, value<field>(codes, scale));
      });
    };
    for (Index step = 0; whole > 0 && step < steps; ++step) {
      for (Index line = 0; line < whole; line += lanes) {
        fetch_later(from + step * s.depth_stride + line, s.ahead);
        write(load<Codes>(from + step * s.depth_stride + line), step, line);
      }
    }
    for (Index line = whole; line < lines; line += lanes) {
      const int count = static_cast<int>(at_most(lines - line, lanes));
      const Stored* const first = from + line * s.line_stride;
      Index step = 0;
      if constexpr (!has_nibbles) {
        for (; s.depth_stride == 1 && step + lanes <= steps; step += lanes) {
          V square[static_cast<unsigned>(lanes)];
#pragma GCC unroll 16
          for (int i = 0; i < lanes; ++i) {
            const Stored* const at = first + at_most(i, count - 1) * s.line_stride + step;
            square[i] = convert<T>(load<Codes>(at)).template get<0>();
          }
          transpose_square<lanes / 2>(square);
          const V scale = raw::read<V>(s.scales + line);
#pragma GCC unroll 16
          for (int i = 0; i < lanes; ++i) raw::write(to + (step + i) * stride + line, square[i] * scale);
        }
      }
      for (; step < steps; ++step)
        write(load_strided<Codes>(first + step * s.depth_stride, s.line_stride, count), step, line);
    }
  }

  /// Each register of lines is widened once, and gains a multiple of itself for each row.
  template <int Rows>
  [[gnu::noinline]] static void across(const Stretch<T>& s, const T* const* rows, Index row_step, Index /*lines*/,
                                       T* sums) {
    constexpr int registers =
        static_cast<int>(at_most(strip_lines / lanes, Rows == 1 ? 8 : register_count<Arch> / 2 / Rows));
    constexpr int in_line = static_cast<int>(at_most(registers, 64 / (lanes * sizeof(Stored))));
    for (Index line = 0; line < strip_lines; line += Index{registers} * lanes) {
      V total[static_cast<unsigned>(Rows)][static_cast<unsigned>(registers)]{};
      const Stored* block = reinterpret_cast<const Stored*>(s.data) + line;
      const T* scales = s.scales + line;
      Index at = 0;
      for (Index left = s.depth, skip = s.skip; left > 0; skip = 0, block += s.block_stride, scales += s.scale_step) {
        const Index depth = at_most(s.block - skip, left);
        const Stored* from = block + skip / fields * s.depth_stride;
        left -= depth;
        V scale[static_cast<unsigned>(registers)];
#pragma GCC unroll 8
        for (int j = 0; j < registers; ++j) scale[j] = raw::read<V>(scales + j * lanes);
        for (Index steps = depth / fields; steps > 0; --steps, from += s.depth_stride) {
#pragma GCC unroll 8
          for (int j = 0; j < registers; j += in_line) fetch(s, from + j * lanes);
          for_each_field([&](auto field) __attribute__((always_inline)) {
#pragma GCC unroll 8
            for (int j = 0; j < registers; ++j) {
              const V w = value<field>(load<Codes>(from + j * lanes), scale[j]);
#pragma GCC unroll 8
              for (int i = 0; i < Rows; ++i)
                total[i][j] = add_product<P>(total[i][j], raw::Shuffles<lanes>::template splat<V>(rows[i][at]), w);
            }
            at += row_step;
          });
        }
      }
#pragma GCC unroll 32
      for (int n = 0; n < Rows * registers; ++n) {
        T* const to = sums + n / registers * strip_lines + line + n % registers * lanes;
        raw::write(to, raw::read<V>(to) + total[n / registers][n % registers]);
      }
    }
  }

  /// The same for one row of nibbles, where arithmetic sets the pace: each block's sum is scaled, and not each weight.
  /// That is as accurate, unless the sum overflows.
  [[gnu::noinline]] static void across_unscaled(const Stretch<T>& s, const T* const* rows, Index row_step,
                                                Index /*lines*/, T* sums) {
    constexpr int registers = 4;
    for (Index line = 0; line < strip_lines; line += Index{registers} * lanes) {
      V total[registers]{};
      const Stored* block = reinterpret_cast<const Stored*>(s.data) + line;
      const T* scales = s.scales + line;
      const T* x = rows[0];
      for (Index left = s.depth, skip = s.skip; left > 0; skip = 0, block += s.block_stride, scales += s.scale_step) {
        const Index depth = at_most(s.block - skip, left);
        const Stored* from = block + skip / fields * s.depth_stride;
        left -= depth;
        V part[registers]{};
        for (Index steps = depth / fields; steps > 0; --steps, from += s.depth_stride) {
#pragma GCC unroll 4
          for (int j = 0; j < registers; j += 16 / lanes) fetch(s, from + j * lanes);
          for_each_field([&](auto field) __attribute__((always_inline)) {
            const V factor = raw::Shuffles<lanes>::template splat<V>(*x);
#pragma GCC unroll 4
            for (int j = 0; j < registers; ++j)
              part[j] = add_product<P>(part[j], factor,
                                       raw::nibble_as_float<field>(load<Codes>(from + j * lanes).template get<0>()));
            x += row_step;
          });
        }
#pragma GCC unroll 4
        for (int j = 0; j < registers; ++j)
          total[j] = add_product<P>(total[j], part[j], raw::read<V>(scales + j * lanes));
      }
#pragma GCC unroll 4
      for (int j = 0; j < registers; ++j)
        raw::write(sums + line + j * lanes, raw::read<V>(sums + line + j * lanes) + total[j]);
    }
  }

  /// Lanes run along the depth, and are added up at the end.
  template <int Rows>
  [[gnu::noinline]] static void along(const Stretch<T>& s, const T* const* rows, Index /*row_step*/, Index lines,
                                      T* sums) {
    using Dots = DotProducts<T, Arch>;
    constexpr int group = Rows == 1 ? Dots::sum_count : register_count<Arch> / 2 / Rows;
    for (Index line = 0; line < lines; line += group) {
      // A group that is short computes its last line again.
      const Stored* from[static_cast<unsigned>(group)];
#pragma GCC unroll 8
      for (int j = 0; j < group; ++j)
        from[j] = reinterpret_cast<const Stored*>(s.data) + at_most(line + j, lines - 1) * s.line_stride;
      V total[static_cast<unsigned>(Rows * group)]{};
      const T* scales = s.scales + line;
      const auto step = [&](Index k, Index at, auto... count) __attribute__((always_inline)) {
#pragma GCC unroll 8
        for (int j = 0; j < group; ++j) {
          fetch_later(from[j] + at, s.ahead);
          V w = value(load<Codes>(from[j] + at, count...), raw::Shuffles<lanes>::template splat<V>(scales[j]));
          // An infinite scale would turn the lanes past the end into NaN.
          ((w = raw::Shuffles<lanes>::template iota<V>() < static_cast<T>(count) ? w : V{}), ...);
#pragma GCC unroll 8
          for (int i = 0; i < Rows; ++i)
            total[i * group + j] =
                add_product<P>(total[i * group + j], load<P>(rows[i] + k, count...).template get<0>(), w);
        }
      };
      for (Index k = 0, block = 0, skip = s.skip; k < s.depth; skip = 0, block += s.block_stride) {
        const Index end = at_most(k + s.block - skip, s.depth);
        Index at = block + skip;
        for (; k + lanes <= end; k += lanes, at += lanes) step(k, at);
        if (k < end) step(k, at, static_cast<int>(end - k));
        k = end;
        scales += s.scale_step;
      }
      T totals[static_cast<unsigned>(Rows * group + lanes)];
#pragma GCC unroll 8
      for (int n = 0; n < Rows * group; n += static_cast<int>(at_most(lanes, Dots::sum_count)))
        raw::write(totals + n, Dots::template add_lanes<lanes>(total + n));
#pragma GCC unroll 16
      for (int n = 0; n < Rows * group; ++n) sums[n / group * strip_lines + line + n % group] += totals[n];
    }
  }

  static constexpr Decoder<T> make() {
    Decoder<T> made{&widen, {nullptr, &across<4>, &across<8>}};
    if constexpr (has_nibbles)
      made.across[0] = &across_unscaled;
    else
      made.across[0] = &across<1>;
    if constexpr (is_narrow && !has_nibbles) {
      made.along[0] = &along<1>;
      made.along[1] = &along<4>;
      made.along[2] = &along<8>;
    }
    return made;
  }
};

template <class Code, class T, class Arch>
inline constexpr Decoder<T> decoder = Decoding<Code, T, Arch>::make();

}  // namespace weft::detail::simd
