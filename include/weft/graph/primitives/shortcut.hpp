// What the routines share that are quicker than their formulas on a processor. Each has its formula as its last
// operand, for derivatives, HLO and the GPU.
#pragma once

#include <array>
#include <concepts>

#include "weft/graph/build/combining.hpp"

namespace weft::detail {

/// `formula`, which the routine `Op` computes from the other operands.
template <class Op, std::same_as<Value>... X>
constexpr Value with_shortcut(Value formula, Bits setting, X... operands) {
  return routine<Op>(formula.dtype(), formula.shape(), setting, operands..., formula);
}

namespace prim {

/// The base of a shortcut with two operands before its formula.
struct BinaryShortcut {
  static constexpr const char* hlo = "$2";
  static constexpr bool is_shortcut = true;
  static constexpr bool may_fail = false;

  static constexpr auto derivative(auto g, auto /*y*/, auto /*first*/, auto /*second*/, auto /*formula*/) {
    return std::array<decltype(g), 3>{{{}, {}, g}};
  }
};

}  // namespace prim
}  // namespace weft::detail
