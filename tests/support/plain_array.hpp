// Arrays of any element type for the reference evaluator and the interpreters, and the meaning of a cast.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/base/shape.hpp"
#include "weft/graph/scalar.hpp"

namespace weft::detail {

/// A dense row-major array of any element type.
struct PlainArray {
  DType dtype = DType::boolean;
  Dims dims;
  std::vector<Bits> elements;
  Index origin = 0;  // for the memory behind a strided argument: where position 0 is, since strides may be negative

  static PlainArray filled(DType dtype, const Dims& dims, Bits bits) {
    return {dtype, dims, std::vector<Bits>(static_cast<std::size_t>(checked_size("reference", dims, 8)), bits)};
  }
  static PlainArray from_memory(DType dtype, const Dims& dims, const void* data) {
    PlainArray array = filled(dtype, dims, 0);
    visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
      const T* from = static_cast<const T*>(data);
      for (Bits& element : array.elements) element = to_bits(*from++);
    });
    return array;
  }
  [[nodiscard]] std::vector<std::byte> to_memory() const {
    std::vector<std::byte> memory(elements.size() * static_cast<std::size_t>(bytes_of(dtype)));
    visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
      for (std::size_t i = 0; i < elements.size(); ++i) {
        const T element = from_bits<T>(elements[i]);
        std::memcpy(&memory[i * sizeof(T)], &element, sizeof(T));
      }
    });
    return memory;
  }

  Bits& operator[](const Dims& index) { return elements[position(index)]; }
  Bits operator[](const Dims& index) const { return elements[position(index)]; }

 private:
  [[nodiscard]] std::size_t position(const Dims& index) const {
    Index offset = 0;
    for (int axis = 0; axis < dims.rank; ++axis) {
      const Index at = index[axis] + origin;
      if (at < 0 || at >= dims[axis])
        fail("reference: position " + shape_text(index) + " lies outside shape " + shape_text(dims));
      offset = offset * dims[axis] + at;
    }
    return static_cast<std::size_t>(offset);
  }
};

/// Calls `f` with each index of a shape, in row-major order.
template <class F>
void for_each_position(const Dims& dims, F f) {
  Dims index;
  index.rank = dims.rank;
  for (Index left = checked_size("reference", dims, 1); left > 0; --left) {
    f(std::as_const(index));
    for (int axis = dims.rank - 1; axis >= 0 && ++index[axis] == dims[axis]; --axis) index[axis] = 0;
  }
}

/// The floating value of `type` that is nearest to `value`.
inline Bits round_to(DType type, long double value) {
  if (type == DType::f64) return to_bits(static_cast<double>(value));
  auto single = static_cast<float>(value);
  // Rounding to odd on the way keeps the second rounding from meeting a false tie.
  if (type != DType::f32 && std::isfinite(single) && single != value && std::bit_cast<std::uint32_t>(single) % 2 == 0)
    single = std::nexttoward(single, value);
  return narrow(type, to_bits(single));
}

/// Integers wrap, floating values saturate with NaN as 0, and whatever is not zero is true.
inline Bits cast_element(Bits bits, DType from, DType to) {
  const auto number = [](DType type, Bits of) -> long double {
    if (is_floating(type)) return from_bits<double>(of);
    return is_unsigned(type) ? static_cast<long double>(of) : static_cast<long double>(from_bits<Index>(of));
  };
  const long double value = number(from, bits);
  if (to == DType::boolean) return value != 0 ? 1 : 0;
  if (is_floating(to)) return round_to(to, value);
  if (!is_floating(from)) return narrow(to, bits);
  if (std::isnan(value)) return 0;
  if (value <= number(to, lowest(to))) return lowest(to);
  if (value >= number(to, highest(to))) return highest(to);
  return value < 0 ? to_bits(static_cast<Index>(value)) : static_cast<Bits>(value);
}

/// What memory holds before it is written: a value that spoils whatever uses it.
inline Bits unwritten_bits(DType type) {
  return is_floating(type) ? to_bits(std::numeric_limits<double>::quiet_NaN()) : narrow(type, 0x5555555555555555U);
}

}  // namespace weft::detail
