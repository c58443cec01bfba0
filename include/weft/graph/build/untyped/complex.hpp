// The operations between complex numbers and their parts. To each, a real tensor is one whose imaginary part is 0.
#pragma once

#include <concepts>

#include "weft/graph/build/untyped/checker.hpp"
#include "weft/graph/primitives/complex.hpp"
#include "weft/graph/primitives/trigonometric.hpp"

namespace weft::detail::untyped {

constexpr Argument real(Argument z) { return {real_part(z), z.is_number}; }

constexpr Argument imag(std::same_as<Argument> auto z) {
  return {is_complex(z.value.dtype()) ? imaginary_part(z.value) : constant_like(z, 0), z.is_number};
}

constexpr Argument conj(std::same_as<Argument> auto z) {
  return {is_complex(z.value.dtype()) ? call<prim::Conj>(z) : z.value, z.is_number};
}

constexpr Argument angle(std::same_as<Argument> auto z) {
  Checker check("angle", z);
  if (!check.require(is_floating(z.value.dtype()), type_not_accepted)) return z;
  const Value rise = imag(z);
  return {call<prim::Arctan2>(rise, real_part(z)), z.is_number};
}

constexpr Argument make_complex(std::same_as<Argument> auto re, Argument im) {
  Checker check("make_complex", re, im);
  const ElementType type = check.common_type();
  check.require(type.dtype == DType::f32 || type.dtype == DType::f64, type_not_accepted);
  if (check.failed) return {cast(re, DType::c64), type.is_number};
  Value parts[]{re.as(type.dtype), im.as(type.dtype)};
  broadcast_together("make_complex", parts, 2);
  return {from_parts(parts[0], parts[1]), type.is_number};
}

}  // namespace weft::detail::untyped
