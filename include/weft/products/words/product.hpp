// Products of two narrow operands, which are multiplied as they are: bytes into int32, and bfloat16 into float.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/products/call.hpp"
#include "weft/products/words/kernels.hpp"
#include "weft/products/words/steps.hpp"

namespace weft::detail::simd {

/// Takes operands that are not empty through the kernels, a block at a time. It keeps nothing between calls.
template <class Step, class Arch>
class WordProduct {
 public:
  using Operand = Lines<typename Step::Element>;
  using Sum = typename Step::Sum;

  /// Up to this many rows, dot products beat transposing the right operand.
  static constexpr Index few_rows = 16;

  /// Whichever way round the operands go. `lines` is the larger count.
  static constexpr Index scratch_bytes(Index lines, Index depth) {
    return (right_words(lines, depth) + left_words(lines, depth) + whole_units(lines, 16)) * Index{sizeof(Word)};
  }

  WordProduct(const Operand& left, const Operand& right, std::byte* scratch)
      : left_(left),
        right_(right),
        strips_(reinterpret_cast<Word*>(scratch)),
        rows_(strips_ + right_words(right.count, right.depth)),
        start_(reinterpret_cast<Sum*>(rows_ + left_words(left.count, left.depth))) {
    if constexpr (requires { Step::right_is_signed; }) right_.flips_sign = right.is_signed != Step::right_is_signed;
    survey();
  }

  [[gnu::noinline]] void by_tiles(Sum* out, Index out_stride) const {
    // With few rows memory sets the pace, so a block is a few long runs of the right operand, and stays in L1. That
    // changes the order of the sums, which only integers can ignore.
    const bool is_thin = std::is_integral_v<Sum> && left_.count <= few_rows && right_.line_stride == 1;
    const Index step = is_thin ? at_most(Reader::span, thin_depth) : block_depth;
    const Index room = is_thin ? thin_words : most_right_words;
    const Index width = room / Reader::pitch_of(at_most(left_.depth, step)) / strip_lines * strip_lines;
    for (Index k = 0; k < left_.depth; k += step) {
      for (Index column = 0; column < right_.count; column += width) {
        const Operand block = right_.part(column, width, k, step);
        Reader::template pack_strips<Tiles::width>(block, strips_);
        const auto kernel = kernel_for(block);
        for (Index row = 0; row < left_.count; row += chunk_rows)
          kernel(band_of(row, k, step, out + column, out_stride), strips_, Reader::pitch_of(block.depth), block.count);
      }
    }
  }

  static bool suits_dots(const Operand& left, const Operand& right) {
    return left.count <= few_rows && right.depth_stride == 1 && left.depth >= 16 * left.count;
  }

  [[gnu::noinline]] void by_dots(Sum* out, Index row_stride, Index column_stride) const {
    constexpr Index step = chunk_rows / few_rows * block_depth;
    for (Index k = 0; k < left_.depth; k += step)
      WordDots<Step, Arch>::multiply(band_of(0, k, step, out, row_stride, Reader::span),
                                     right_.part(0, right_.count, k, step), column_stride);
  }

 private:
  using Reader = WordReader<typename Step::Element, Step::group, Arch>;
  using Tiles = WordTiles<Step, Arch>;
  using Band = WordBand<Sum>;
  using V = typename Reader::V;
  static constexpr int lanes = Reader::lanes;
  static constexpr bool flushes = requires { typename Step::Exact; };

  /// As for floats, a tile's rows stay in L1 while a block of the right operand streams past them from L2.
  static constexpr Index block_depth = Step::block_words * Step::group;
  static constexpr Index most_right_words = (sizeof(V) == 64 ? 512 : 256) * 1024 / sizeof(Word);
  static constexpr Index thin_words = 8192;
  static constexpr Index thin_depth = 32;
  /// A multiple of a tile's rows and of every register's lanes.
  static constexpr Index chunk_rows = 48;

  static constexpr Index words_for(Index lines, Index depth, Index most) {
    return at_most(whole_units(at_most(lines, most), strip_lines) * Reader::pitch_of(at_most(depth, 4 * most)), most);
  }
  static constexpr Index right_words(Index lines, Index depth) { return words_for(lines, depth, most_right_words); }
  static constexpr Index left_words(Index lines, Index depth) {
    return words_for(lines, depth, chunk_rows * Step::block_words);
  }

  /// A chunk of rows as words: where they lie if their depth is a multiple of `unit`, and otherwise in a copy.
  Band band_of(Index row, Index k, Index step, Sum* out, Index out_stride, Index unit = Step::group) const {
    const Operand some = left_.part(row, chunk_rows, k, step);
    const bool is_in_place = !Reader::widens && some.depth_stride == 1 && some.depth % unit == 0;
    if (!is_in_place) Reader::pack_rows(some, rows_);
    return {
        is_in_place ? static_cast<const void*>(some.data) : rows_,
        is_in_place ? some.line_stride * Index{sizeof *some.data} : Reader::pitch_of(some.depth) * Index{sizeof(Word)},
        some.count,
        Reader::words_in(some.depth),
        out + row * out_stride,
        out_stride,
        k == 0 ? start_ + row : nullptr};
  }

  /// Looks at the left operand once, where the step needs that.
  ///
  /// Inverting a byte's top bit adds 128 to a signed one, and takes as much from an unsigned one. So a right operand of
  /// the wrong sign adds to each sum what a line of zeros would give, and the sums start from minus that.
  [[gnu::noinline]] void survey() {
    for (Index row = 0; row < left_.count; ++row) start_[row] = 0;
    for (Index row = 0; (flushes || right_.flips_sign) && row < left_.count; row += chunk_rows) {
      for (Index k = 0; k < left_.depth; k += block_depth) {
        const Band band = band_of(row, k, block_depth, nullptr, 0, Reader::span);
        for (Index i = 0; i < band.rows; ++i) {
          if constexpr (flushes) {
            has_tiny_left_ = has_tiny_left_ || Step::any_is_tiny(band.row(i), band.words);
          } else if constexpr (std::is_integral_v<Sum>) {
            V sums{};
            for (Index at = 0; at < band.words; at += lanes)
              sums = Step::add(sums, raw::read<V>(band.row(i) + at * Index{sizeof(Word)}), Reader::sign_bits(right_));
            start_[row + i] -= first(fold_lanes<typename DotProducts<Word, Arch>::Plus>(Reader::P::of(sums)));
          }
        }
      }
    }
  }

  /// For the block that has just been packed.
  [[nodiscard]] auto kernel_for([[maybe_unused]] const Operand& block) const {
    if constexpr (flushes) {
      for (Index column = 0; column < block.count; column += Tiles::width)
        if (has_tiny_left_ || Step::any_is_tiny(strips_ + column * Reader::pitch_of(block.depth),
                                                Reader::words_in(block.depth) * Tiles::width))
          return &WordTiles<typename Step::Exact, Arch>::multiply;
    }
    return &Tiles::multiply;
  }

  Operand left_, right_;
  Word* strips_;
  Word* rows_;
  Sum* start_;
  bool has_tiny_left_ = false;
};

/// The columns of share `task` of `tasks`, in whole strips.
template <class T>
Lines<T> share_of(const Lines<T>& right, Index task, Index tasks, Index& first) {
  const auto [begin, end] = share_of_columns(right.count, task, tasks);
  first = begin;
  return right.part(begin, end - begin, 0, right.depth);
}

/// The `ProductCode` for two matrices of bytes. It takes those whose signs are among the two that it is given.
template <class Arch, bool OneIsSigned, bool OtherIsSigned>
class ByteProduct {
 public:
  static void rows(const ProductCode& /*code*/, const ProductCall& call, Index first_row, Index row_count,
                   std::byte* out, std::byte* scratch, bool /*is_panel*/) {
    if (row_count > 0 && call.columns > 0)
      multiply(lines_of(call, 0).part(first_row, row_count, 0, call.depth), lines_of(call, 1),
               reinterpret_cast<Word*>(out), call.columns, scratch);
  }

  static void columns(const ProductCode& /*code*/, const ProductCall& call, Index task, Index tasks, std::byte* out,
                      std::byte* scratch) {
    Index first = 0;
    const Operand own = share_of(lines_of(call, 1), task, tasks, first);
    if (call.rows > 0 && own.count > 0)
      multiply(lines_of(call, 0), own, reinterpret_cast<Word*>(out) + first, call.columns, scratch);
  }

  static Index scratch_bytes(const ProductCall& call) {
    return For<OneIsSigned>::scratch_bytes(call.rows > call.columns ? call.rows : call.columns, call.depth);
  }
  static bool fits(const ProductCall& /*call*/) { return true; }

 private:
  using Operand = Lines<std::uint8_t>;
  template <bool LeftIsSigned>
  using For = WordProduct<BestByteStep<LeftIsSigned, Arch>, Arch>;

  static Operand lines_of(const ProductCall& call, int side) {
    const ProductOperand& x = side == 0 ? call.left : call.right;
    const Index line_stride = call.depth == 0 ? 0 : x.strides[side];
    return {reinterpret_cast<const std::uint8_t*>(x.data),
            side == 0 ? call.rows : call.columns,
            call.depth,
            strip_lines * line_stride,
            line_stride,
            x.strides[1 - side],
            (side == 0 ? call.form.left : call.form.right).type == DType::i8};
  }

  /// Sums that wrap are the same in any order, so each part of a product may go the way that suits it.
  [[gnu::noinline]] static void multiply(const Operand& left, const Operand& right, Word* out, Index stride,
                                         std::byte* scratch) {
    if (left.depth == 0) {
      for (Index i = 0; i < left.count * right.count; ++i) out[i] = 0;
      return;
    }
    const bool turns = right.count < left.count && (stride == 1 || For<OneIsSigned>::suits_dots(right, left));
    const Operand& few = turns ? right : left;
    const Operand& many = turns ? left : right;
    (few.is_signed == OneIsSigned ? run<For<OneIsSigned>> : run<For<OtherIsSigned>>)(few, many, turns, out, stride,
                                                                                     scratch);
  }

  template <class Words>
  static void run(const Operand& few, const Operand& many, bool turns, Word* out, Index stride, std::byte* scratch) {
    const Words product(few, many, scratch);
    if (Words::suits_dots(few, many))
      product.by_dots(out, turns ? 1 : stride, turns ? stride : 1);
    else
      product.by_tiles(out, stride);
  }
};

/// The `ProductCode` for two operands of bfloat16 in blocks. What is thin or has other blocks goes to `Widening`.
template <class Step, class Widening, class Arch>
class Bfloat16Product {
 public:
  static void rows(const ProductCode& code, const ProductCall& call, Index first_row, Index row_count, std::byte* out,
                   std::byte* scratch, bool is_panel) {
    if (!suits(call)) return Widening::rows(code, call, first_row, row_count, out, scratch, is_panel);
    if (row_count > 0)
      Words(lines_of(call, 0).part(first_row, row_count, 0, call.depth), lines_of(call, 1), scratch)
          .by_tiles(reinterpret_cast<float*>(out), call.columns);
  }

  static void columns(const ProductCode& code, const ProductCall& call, Index task, Index tasks, std::byte* out,
                      std::byte* scratch) {
    if (!suits(call)) return Widening::columns(code, call, task, tasks, out, scratch);
    Index first = 0;
    const auto own = share_of(lines_of(call, 1), task, tasks, first);
    if (own.count > 0)
      Words(lines_of(call, 0), own, scratch).by_tiles(reinterpret_cast<float*>(out) + first, call.columns);
  }

  static Index scratch_bytes(const ProductCall& call) {
    const Index own = Words::scratch_bytes(call.rows > call.columns ? call.rows : call.columns, call.depth);
    const Index other = Widening::scratch_bytes(call);
    return own > other ? own : other;
  }
  static bool fits(const ProductCall& call) { return Widening::fits(call); }

 private:
  using Words = WordProduct<Step, Arch>;

  /// Below this, memory sets the pace, and the copies would not repay themselves.
  static constexpr Index least_extent = 16;

  static bool suits(const ProductCall& call) {
    return at_most(at_most(call.rows, call.columns), call.depth) >= least_extent && call.left.extents[0] == 1 &&
           call.left.extents[2] == 1 && call.right.extents[2] == 1;
  }

  static Lines<std::uint16_t> lines_of(const ProductCall& call, int side) {
    const ProductOperand& x = side == 0 ? call.left : call.right;
    return {reinterpret_cast<const std::uint16_t*>(x.data),
            side == 0 ? call.rows : call.columns,
            call.depth,
            x.extents[0] == 1 ? strip_lines * x.strides[1] : x.strides[0],
            x.strides[1],
            x.strides[3]};
  }
};

}  // namespace weft::detail::simd
