// What one step of a kernel does with two registers of words.
//
// A step has the `Element` and the `Sum` that it works on, the `group` of elements in a word, the `block_words` that it
// adds up in one go, and `add`. That takes the left operand's words first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/products/words/reader.hpp"
#include "weft/simd/word_dots.hpp"

namespace weft::detail::simd {

/// VNNI, or NEON's dot product. Each has one mix of signs for a given left operand.
template <bool LeftIsSigned, class Arch>
struct ByteStep {
  using Element = std::uint8_t;
  using Sum = Word;
  using V = typename Full<Word, Arch>::Raw;
  static constexpr int group = 4;
  static constexpr Index block_words = 512;
  static constexpr bool right_is_signed = LeftIsSigned != raw::byte_dot_mixes_signs;

  WEFT_DETAIL_INLINE static V add(V sums, V left, V right) {
    return raw::add_byte_products<LeftIsSigned>(sums, left, right);
  }
};

/// Its twin for any instruction set, on bytes that are widened to 16 bits.
template <class Arch>
struct WidenedByteStep {
  using Element = std::uint8_t;
  using Sum = Word;
  using V = typename Full<Word, Arch>::Raw;
  static constexpr int group = 2;
  static constexpr Index block_words = 512;

  WEFT_DETAIL_INLINE static V add(V sums, V left, V right) { return raw::add_int16_products(sums, left, right); }
};

template <bool LeftIsSigned, class Arch>
using BestByteStep = std::conditional_t<raw::byte_dot_register == register_bytes<Arch>, ByteStep<LeftIsSigned, Arch>,
                                        WidenedByteStep<Arch>>;

/// What AVX512-BF16 would do if it did not flush subnormals.
template <class Arch>
struct ExactBfloat16Step {
  using Element = std::uint16_t;
  using Sum = float;
  using V = typename Full<Word, Arch>::Raw;
  using Floats = typename Full<float, Arch>::Raw;
  static constexpr int group = 2;
  static constexpr Index block_words = 256;  // as many terms as in the float kernels

  WEFT_DETAIL_INLINE static Floats add(Floats sums, V left, V right) {
    sums = add_product<Full<float, Arch>>(sums, Floats(left & 0xFFFF0000U), Floats(right & 0xFFFF0000U));
    return add_product<Full<float, Arch>>(sums, Floats(left << 16U), Floats(right << 16U));
  }

  /// Whether some whole registers of words hold a number that is not 0, but smaller than 2⁻⁵⁶. All others are multiples
  /// of 2⁻⁶³, so their products and the sums of those are 0 or normal, and the instruction gives the same bits as this
  /// step.
  [[gnu::noinline]] static bool any_is_tiny(const void* words, Index count) {
    using Halves = raw::Like<std::int16_t, V>;
    constexpr int lanes = raw::lane_count<V>;
    constexpr std::int16_t least_safe = (127 - 56) << 7;
    Halves found{};
    for (Index at = 0; at < count; at += lanes) {
      const V some = raw::read<V>(static_cast<const std::byte*>(words) + at * Index{sizeof(Word)});
      const auto size = Halves(some & 0x7FFF7FFFU);
      found |= (size > 0) & (size < least_safe);
    }
    Word any = 0;
    for (int lane = 0; lane < lanes; ++lane) any |= V(found)[lane];
    return any != 0;
  }
};

/// AVX512-BF16. Blocks that it would get wrong go to its `Exact` twin.
template <class Arch>
struct Bfloat16Step : ExactBfloat16Step<Arch> {
  using Exact = ExactBfloat16Step<Arch>;

  WEFT_DETAIL_INLINE static auto add(typename Exact::Floats sums, typename Exact::V left, typename Exact::V right) {
    return raw::add_bfloat16_products(sums, left, right);
  }
};

}  // namespace weft::detail::simd
