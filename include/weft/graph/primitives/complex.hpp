// The primitives that take complex numbers apart and put them together.
//
// Like any op, each keeps its operands' type, and casts lead to and from the real one. They have no `apply`, since
// transform/lower_complex.hpp replaces them before any engine runs.
//
// A cotangent g stands for the linear map from dz to real(g * dz). The derivative of a holomorphic op, a view, a sum or
// a product is then the same as for real numbers.
#pragma once

#include <array>
#include <concepts>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/graph/primitives/traits.hpp"

namespace weft::detail {
namespace prim {

struct OnComplexOnly {
  template <class T>
  static constexpr bool accepts = false;
  static constexpr bool takes_complex = true;
};

struct Conj : OnComplexOnly {
  static constexpr const char* name = "conj";
  static constexpr auto derivative(auto g, auto /*y*/, auto /*z*/) { return call<Conj>(g); }
};

struct Compose;

/// x + iy gives y + 0i.
struct Imag : OnComplexOnly {
  static constexpr const char* name = "imag";
  static constexpr auto derivative(auto g, auto /*y*/, auto /*z*/) { return call<Compose>(constant_like(g, 0), -g); }
};

/// real(a) + i real(b)
struct Compose : OnComplexOnly {
  static constexpr const char* name = "compose";
  static constexpr auto derivative(auto g, auto /*y*/, auto /*a*/, auto /*b*/) {
    return std::array{call<Compose>(g, 0), -call<Imag>(g)};
  }
};

}  // namespace prim

/// `z` is complex.
constexpr Value imaginary_part(std::same_as<Value> auto z) { return real_part(call<prim::Imag>(z)); }

/// The parts are both float or both double.
constexpr Value from_parts(std::same_as<Value> auto re, Value im) {
  const DType type = complex_of(re.dtype());
  const Value first = cast(re, type);
  return call<prim::Compose>(first, cast(im, type));
}

}  // namespace weft::detail
