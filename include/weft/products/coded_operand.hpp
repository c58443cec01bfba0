// Walks an operand that lies in strips and blocks, and widens its scales.
#pragma once

#include <cstddef>
#include <type_traits>

#include "weft/products/call.hpp"
#include "weft/products/decoders.hpp"

namespace weft::detail::simd {

template <class T, class Arch>
class CodedOperand {
 public:
  /// The blocks whose scales one stretch can hold.
  static constexpr Index most_blocks = 32;

  CodedOperand(const ProductCode& code, const ProductCall& call, int side)  // NOLINT(*-member-init): `stretch` does
      : decoder(*static_cast<const Decoder<T>*>(code.readers[side])),
        form_(side == 0 ? call.form.left : call.form.right),
        codes_(side == 0 ? call.left : call.right),
        scales_(call.scales),
        scale_type_(call.form.scale_type) {
    for (Index line = 0; line < strip_lines; ++line) widened_[line] = 1;
  }

  const Decoder<T>& decoder;

  [[nodiscard]] Index bytes() const { return bytes_of(form_.type); }
  [[nodiscard]] Index fields() const { return form_.layout == OperandLayout::nibbles ? nibbles_in_word : 1; }
  [[nodiscard]] Index block() const { return codes_.extents[3] * fields(); }
  [[nodiscard]] Index line_stride() const { return codes_.strides[1]; }
  [[nodiscard]] Index depth_stride() const { return codes_.strides[3]; }
  [[nodiscard]] bool is_scaled() const { return form_.is_scaled; }
  [[nodiscard]] Index width() const { return codes_.extents[1]; }  // of a strip
  /// How many lines are in memory. They may be more than the product has.
  [[nodiscard]] Index lines() const { return codes_.extents[0] * codes_.extents[1]; }
  /// Whether a strip is one run of memory, and the next follows it.
  [[nodiscard]] bool is_packed() const {
    return line_stride() == 1 && depth_stride() == strip_lines && codes_.extents[1] == strip_lines &&
           (codes_.extents[2] == 1 || codes_.strides[2] == codes_.extents[3] * strip_lines);
  }

  [[nodiscard]] const std::byte* address(Index line, Index k) const {
    return codes_.data + (offset(codes_, line, k / block()) + k % block() / fields() * depth_stride()) * bytes();
  }

  /// At most `depth` from `k` on, for `count` lines within a strip. It is valid until the next one.
  Stretch<T> stretch(Index line, Index count, Index k, Index depth, Index ahead) {
    const Index first = k / block();
    const Index skip = k - first * block();
    if (form_.is_scaled) {
      depth = at_most(depth, most_blocks * block() - skip);
      widen_scales(line, count, first, (skip + depth + block() - 1) / block());
    }
    return {codes_.data + offset(codes_, line, first) * bytes(),
            line_stride(),
            depth_stride(),
            codes_.strides[2],
            block(),
            skip,
            depth,
            widened_,
            form_.is_scaled ? strip_lines : 0,
            ahead};
  }

  /// Writes `count` lines within a strip side by side, with `stride` elements for each step in depth. Nibbles may take
  /// up to a word more of depth.
  [[gnu::noinline]] void widen(Index line, Index count, Index k, Index depth, T* to, Index stride) {
    for (const Index end = k + depth; k < end;) {
      const Stretch<T> one = stretch(line, count, k, at_most(end - k, block() - k % block()), widening_ahead());
      decoder.widen(one, count, to, stride);
      k += one.depth;
      to += one.depth * stride;
    }
  }

 private:
  using P = Full<T, Arch>;

  [[nodiscard]] Index widening_ahead() const { return 16 * depth_stride() * bytes(); }

  [[nodiscard]] Index offset(const ProductOperand& of, Index line, Index block_number) const {
    const Index strip = line < codes_.extents[1] ? 0 : line / strip_lines;
    return strip * of.strides[0] + (line - strip * strip_lines) * of.strides[1] + block_number * of.strides[2];
  }

  void widen_scales(Index line, Index count, Index first_block, Index blocks) {
    if constexpr (std::is_same_v<T, float>) {
      const Index start = offset(scales_, line, first_block);
      if (scale_type_ == DType::bf16) return widen_scales<bfloat16>(start, count, blocks);
      if (scale_type_ == DType::f16) return widen_scales<half>(start, count, blocks);
      widen_scales<float>(start, count, blocks);
    }
  }

  template <class Scale>
  [[gnu::noinline]] void widen_scales(Index start, Index count, Index blocks) {
    using Scales = typename P::template With<Scale>;
    const Index stride = scales_.strides[1];
    if (stride == 1 && count == strip_lines && scales_.strides[2] == strip_lines) {
      const Scale* const from = reinterpret_cast<const Scale*>(scales_.data) + start;
#pragma GCC unroll 4
      for (Index at = 0; at < blocks * strip_lines; at += P::size) {
        if (at * Index{sizeof(Scale)} % 64 == 0) fetch_later(from + at, 4096);
        store(widened_ + at, convert<T>(load<Scales>(from + at)));
      }
      return;
    }
    for (Index number = 0; number < blocks; ++number) {
      const Scale* const from = reinterpret_cast<const Scale*>(scales_.data) + start + number * scales_.strides[2];
      for (Index line = 0; line < count; line += P::size) {
        const int some = static_cast<int>(at_most(count - line, P::size));
        const Scales scales = stride == 1 && some == P::size ? load<Scales>(from + line)
                                                             : load_strided<Scales>(from + line * stride, stride, some);
        store(widened_ + number * strip_lines + line, convert<T>(scales));
      }
    }
  }

  ProductForm::Operand form_;
  const ProductOperand& codes_;
  const ProductOperand& scales_;
  DType scale_type_;
  alignas(64) T widened_[most_blocks * strip_lines];
};

}  // namespace weft::detail::simd
