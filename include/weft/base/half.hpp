// The two 16-bit floating-point storage types.
#pragma once

#include <bit>
#include <cstdint>

namespace weft {

/// IEEE 754 binary16. It only stores: arithmetic happens in float.
struct half {
  std::uint16_t bits;

  half() = default;
  /// Rounds to the nearest value, ties to even.
  constexpr half(float value) : bits(round(value)) {}

  constexpr operator float() const {
    const std::uint32_t sign = (bits & 0x8000U) << 16U;
    const std::uint32_t rest = (bits & 0x7FFFU) << 13U;
    if (rest >= 0x0F800000U) return std::bit_cast<float>(sign | rest | 0x7F800000U);
    if (rest >= 0x00800000U) return std::bit_cast<float>(sign | (rest + 0x38000000U));
    // No step may meet a subnormal float, since a thread that flushes those to zero would lose the value.
    return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(static_cast<float>(bits & 0x3FFU) * 0x1p-24F));
  }

 private:
  static constexpr std::uint16_t round(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = all & 0x7FFFFFFFU;
    std::uint32_t result = 0;
    if (magnitude > 0x7F800000U) {
      result = 0x7E00U;
    } else if (magnitude >= 0x47800000U) {
      result = 0x7C00U;
    } else if (magnitude < 0x38800000U) {
      // Floats near 0.5 are spaced as subnormal halves are, so the addition does the rounding.
      result = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F000000U;
    } else {
      result = (magnitude - 0x38000000U + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
    }
    return static_cast<std::uint16_t>(result | ((all >> 16U) & 0x8000U));
  }
};

/// The upper half of a float. It only stores: arithmetic happens in float.
struct bfloat16 {
  std::uint16_t bits;

  bfloat16() = default;
  /// Rounds to the nearest value, ties to even.
  constexpr bfloat16(float value) : bits(round(std::bit_cast<std::uint32_t>(value))) {}

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }

 private:
  static constexpr std::uint16_t round(std::uint32_t all) {
    const bool is_nan = (all & 0x7FFFFFFFU) > 0x7F800000U;
    return static_cast<std::uint16_t>((is_nan ? all | 0x400000U : all + 0x7FFFU + ((all >> 16U) & 1U)) >> 16U);
  }
};

}  // namespace weft
