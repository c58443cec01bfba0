// The work on single numbers that the run-time engine does itself, since calling a tile function would cost far more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/interpreter/program.hpp"

namespace weft::detail {

template <class T>
WEFT_DETAIL_INLINE T element_at(const void* place) {
  T element;
  std::memcpy(&element, place, sizeof element);
  return element;
}

template <class T>
WEFT_DETAIL_INLINE void fill_granule(std::byte* out, const void* element) {
  std::fill_n(reinterpret_cast<T*>(out), granule, element_at<T>(element));
}

/// The result of an instruction that does not vary, if it is float arithmetic, which rounds alike on a number and on a
/// pack. `values` has where each instruction's result lies.
WEFT_DETAIL_INLINE std::optional<float> plain_arithmetic(const TileInstruction& instruction,
                                                         const std::byte* const* values) {
  if (instruction.dtype != DType::f32) return {};
  const auto operand = [&](int which) { return element_at<float>(values[instruction.operands[which]]); };
  switch (instruction.op) {
    case op_id<prim::Add>: return operand(0) + operand(1);
    case op_id<prim::Subtract>: return operand(0) - operand(1);
    case op_id<prim::Multiply>: return operand(0) * operand(1);
    case op_id<prim::Divide>: return operand(0) / operand(1);
    default: return {};
  }
}

}  // namespace weft::detail
