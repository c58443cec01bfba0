// One number of any element type, as a graph stores it.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "weft/base/dtype.hpp"

namespace weft::detail {

/// A floating value as the bits of a double, and any other as a 64-bit integer. Comparing bits tells +0 from -0.
/// A complex value has only its real part here, and an imaginary part of 0.
using Bits = std::uint64_t;

template <class T>
constexpr Bits to_bits(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Bits>(value);
  } else {
    return std::bit_cast<Bits>(static_cast<double>(value));
  }
}

template <class T>
constexpr T from_bits(Bits bits) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(bits);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<float>(std::bit_cast<double>(bits));
  }
}

inline constexpr Bits sign_bit = Bits{1} << 63U;
inline constexpr Bits infinity_bits = to_bits(std::numeric_limits<double>::infinity());

/// The value of `type` that `bits` rounds or wraps to.
constexpr Bits narrow(DType type, Bits bits) {
  // A conversion that overflows is not a constant expression.
  const Bits magnitude = bits & ~sign_bit;
  if (is_floating(type) && part_type(type) != DType::f64 && magnitude >= to_bits(0x1.ffffffp127) &&
      magnitude < infinity_bits)
    return (bits & sign_bit) | infinity_bits;
  return visit_dtype(type, [bits]<class T>(std::type_identity<T>) { return to_bits(from_bits<T>(bits)); });
}

/// A C++ number as a value of `type`. A floating number needs a floating type.
template <class N>
constexpr Bits number_as(DType type, N number) {
  if (is_floating(type)) return narrow(type, to_bits(static_cast<double>(number)));
  return narrow(type, static_cast<Bits>(static_cast<std::int64_t>(number)));
}

/// The least and the greatest value of a type: infinities for a floating one.
constexpr Bits lowest(DType type) {
  if (is_floating(type)) return sign_bit | infinity_bits;
  return is_unsigned(type) || type == DType::boolean ? 0 : ~Bits{0} << (8 * bytes_of(type) - 1);
}
constexpr Bits highest(DType type) { return is_floating(type) ? infinity_bits : narrow(type, ~lowest(type)); }

}  // namespace weft::detail
