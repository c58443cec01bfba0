// Unrolls a stretch of a kernel's instructions, in which there is no loop. Most of a long kernel's build time is here.
#pragma once

#include <utility>

#include "weft/unrolled/instructions.hpp"

namespace weft::detail {

/// A load or a store is told its array and its offset, so those that differ only in these share one instantiation. The
/// allocation is left only as a mark on a store that may be streamed.
constexpr Opcode shared_form(const Opcode& opcode, int streamed_allocation) {
  if (!is_told_address(opcode.code)) return opcode;
  Opcode shared = opcode;
  shared.offset = Sizes::zero;
  shared.allocation = opcode.code == Code::store && opcode.allocation == streamed_allocation ? 0 : none;
  return shared;
}

inline namespace WEFT_DETAIL_ARCH {

/// Only some instructions care about padding, and the others share one instantiation.
template <Code C, int Live>
inline constexpr int live_for = C == Code::keep || is_access(C) ? Live : all_live;

template <Code C>
inline constexpr bool takes_address = is_told_address(C);

template <int Position>
inline constexpr int or_first = Position == none ? 0 : Position;

template <Register R>
struct Where {
  static constexpr bool is_local = R.copy == Register::local, is_current = R.copy == Register::current;
  static constexpr int local = is_local ? R.slot : 0, slot = is_local ? 0 : R.slot, copy = R.copy < 0 ? 0 : R.copy;
};

// As functions, these would have the optimiser inline six more calls for each instruction.
// clang-format off
#define WEFT_DETAIL_SLOT(r) \
  (Where<r>::is_local ? locals[Where<r>::local] \
                      : frame.file[Where<r>::is_current ? copy : Where<r>::copy][Where<r>::slot])
#define WEFT_DETAIL_EXECUTE(function, it)                                                                             \
  function<shared_form((it).opcode, F::streamed.allocation), live_for<(it).opcode.code, Live>>(                       \
      frame, cursor,                                                                                                  \
      takes_address<(it).opcode.code> ? frame.allocations[or_first<(it).opcode.allocation>] : nullptr,                \
      takes_address<(it).opcode.code>                                                                                 \
          ? size_value<typename F::Traced, (it).opcode.offset>(frame.slots, frame.counters) : 0,                      \
      WEFT_DETAIL_SLOT((it).result), WEFT_DETAIL_SLOT((it).operands[0]), WEFT_DETAIL_SLOT((it).operands[1]),          \
      WEFT_DETAIL_SLOT((it).operands[2]), WEFT_DETAIL_SLOT((it).operands[3]))
// clang-format on

/// Instructions `Begin + I...`, for one copy.
template <int Begin, int Live, class F, int... I>
WEFT_DETAIL_INLINE void run_stretch(F& frame, Cursor cursor, std::integer_sequence<int, I...> /*instructions*/) {
  constexpr const Instruction* code = F::program.instructions.begin() + Begin;
  Slot locals[F::program.local_slots + 0U];
  [[maybe_unused]] const int copy = cursor.copy;
  // A braced list and not a fold, since Clang refuses to fold more than 256 operands.
  [[maybe_unused]] const int each[]{(WEFT_DETAIL_EXECUTE(execute, code[I]), 0)...};
}

// The same in a kernel that is a function of its own, where each instruction and each stretch is a WEFT_DETAIL_PIECE.
// That more than halves the time of GCC's early passes.

template <Opcode O, int Live, int N>
WEFT_DETAIL_PIECE void execute_piece(const Lanes<N>& kernel, Cursor cursor, void* array, Index offset, Slot& out,
                                     Slot& a, Slot& b, Slot& c, Slot& d)
  requires(is_pure(O.code) || is_simple_access(O))
{
  execute<O, Live>(kernel, cursor, array, offset, out, a, b, c, d);
}
template <Opcode O, int Live, class F>
WEFT_DETAIL_PIECE void execute_piece(F& frame, Cursor cursor, void* array, Index offset, Slot& out, Slot& a, Slot& b,
                                     Slot& c, Slot& d)
  requires(!is_pure(O.code) && !is_simple_access(O))
{
  execute<O, Live>(frame, cursor, array, offset, out, a, b, c, d);
}

template <int Begin, int Live, class F, int... I>
  requires(F::has_pieces)
WEFT_DETAIL_PIECE void run_stretch(F& frame, Cursor cursor, std::integer_sequence<int, I...> /*instructions*/) {
  constexpr const Instruction* code = F::program.instructions.begin() + Begin;
  Slot locals[F::program.local_slots + 0U];
  [[maybe_unused]] const int copy = cursor.copy;
  [[maybe_unused]] const int each[]{(WEFT_DETAIL_EXECUTE(execute_piece, code[I]), 0)...};
}

#undef WEFT_DETAIL_EXECUTE
#undef WEFT_DETAIL_SLOT

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
