// Weights of 8 or 4 bits, in blocks that each have a scale.
#pragma once

#include "weft/weights/packed.hpp"

namespace weft {
namespace detail {

template <int Bits>
struct QuantizationScales : Callable<QuantizationScales<Bits>> {
  static constexpr Value build(auto weights) { return untyped::quantization_scales(weights, Bits); }
};
template <int Bits>
struct QuantizationCodes : Callable<QuantizationCodes<Bits>> {
  static constexpr Value build(auto weights, auto scales) { return untyped::quantization_codes(weights, scales, Bits); }
};
struct Dequantize : Callable<Dequantize> {
  static constexpr Value build(auto codes, auto scales, auto outline) {
    return untyped::dequantize(codes, scales, outline);
  }
};
template <int Axis>
struct GatherQuantized : Callable<GatherQuantized<Axis>> {
  static constexpr Value build(auto codes, auto scales, auto outline, auto indices) {
    return untyped::gather_quantized(codes, scales, outline, indices, Axis);
  }
};

}  // namespace detail

/// What `quantize` gives.
template <class Codes, class Scales, class Outline>
struct Quantized {
  Codes codes;      // int8 [strips, blocks, 32, 64], or int32 [strips, blocks, 4, 64] with eight rows in each element
  Scales scales;    // bfloat16 [strips, blocks, 64]
  Outline outline;  // has no elements. Its shape is 0, and then that of the weights

  [[nodiscard]] constexpr auto detail_values() const { return detail::Dequantize{}(codes, scales, outline); }
  template <int Axis>
  [[nodiscard]] constexpr auto detail_gather(const auto& indices) const {
    return detail::GatherQuantized<Axis>{}(codes, scales, outline, indices);
  }

  WEFT_EXTENSION_TYPE(Quantized, "weft.Quantized", codes, scales, outline);
};

template <class Codes, class Scales, class Outline>
struct Dispatch<Quantized<Codes, Scales, Outline>> : detail::WeightHandlers {};

namespace detail {
template <int Bits>
struct Quantize {
  constexpr auto operator()(const auto& weights) const {
    const auto scales = QuantizationScales<Bits>{}(weights);
    return Quantized{QuantizationCodes<Bits>{}(weights, scales), scales, OutlineOf{}(weights)};
  }
};
}  // namespace detail

/// Floating weights, rounded to `Bits` bits each and packed. Each 32 rows of a column share a scale.
template <int Bits = 8, TensorLike W>
  requires((Bits == 8 || Bits == 4) && !ExtensionType<W>)
[[nodiscard]] constexpr auto quantize(const W& weights) {
  return weft::compile(detail::Quantize<Bits>{})(weights);
}

/// The floats that quantised weights stand for.
template <class Codes, class Scales, class Outline>
[[nodiscard]] constexpr auto dequantize(const Quantized<Codes, Scales, Outline>& quantized) {
  return quantized.detail_values();
}

}  // namespace weft
