// Unrolls a stretch of a kernel's instructions, in which there is no loop.
#pragma once

#include <utility>

#include "weft/unrolled/instructions.hpp"

namespace weft::detail {
inline namespace WEFT_DETAIL_ARCH {

/// The file is a pointer to its first copy. GCC merges the versions for arrays of several lengths, and then warns.
template <Register R, class Copy>
WEFT_DETAIL_INLINE Slot& slot_at([[maybe_unused]] Slot* locals, [[maybe_unused]] Copy* file,
                                 [[maybe_unused]] int copy) {
  if constexpr (R.copy == Register::local)
    return locals[R.slot];
  else
    return file[R.copy == Register::current ? copy : R.copy][R.slot];
}

/// Only some instructions care about padding, and the others share one instantiation.
template <Code C, int Live>
inline constexpr int live_for =
    C == Code::keep || C == Code::load || C == Code::store || C == Code::load_panel ? Live : all_live;

/// Instructions `Begin + I...`, which hold no loop, for one copy.
template <int Begin, int Live, class F, int... I>
WEFT_DETAIL_INLINE void run_stretch(F& frame, Cursor cursor, std::integer_sequence<int, I...> /*instructions*/) {
  constexpr const Instruction* code = F::program.instructions.begin() + Begin;
  Slot locals[F::program.local_slots + 0U];
  auto& file = frame.file;
  const int copy = cursor.copy;
  // A braced list and not a fold, since Clang refuses to fold more than 256 operands.
  [[maybe_unused]] const int each[]{
      (execute<code[I].opcode, live_for<code[I].opcode.code, Live>>(
           frame, cursor, slot_at<code[I].result>(locals, file, copy), slot_at<code[I].operands[0]>(locals, file, copy),
           slot_at<code[I].operands[1]>(locals, file, copy), slot_at<code[I].operands[2]>(locals, file, copy),
           slot_at<code[I].operands[3]>(locals, file, copy)),
       0)...};
}

// The same in a kernel that is a function of its own, where each instruction and each stretch is a WEFT_DETAIL_PIECE.
// That more than halves the time of GCC's early passes.

template <Opcode O, int Live, int N>
WEFT_DETAIL_PIECE void execute_piece(const Lanes<N>& kernel, Cursor cursor, Slot& out, const Slot& a, const Slot& b,
                                     const Slot& c, const Slot& d)
  requires(is_pure(O.code))
{
  execute<O, Live>(kernel, cursor, out, a, b, c, d);
}
template <Opcode O, int Live, class F>
WEFT_DETAIL_PIECE void execute_piece(F& frame, Cursor cursor, Slot& out, const Slot& a, const Slot& b, const Slot& c,
                                     const Slot& d)
  requires(!is_pure(O.code))
{
  execute<O, Live>(frame, cursor, out, a, b, c, d);
}

template <int Begin, int Live, class F, int... I>
  requires(F::has_pieces)
WEFT_DETAIL_PIECE void run_stretch(F& frame, Cursor cursor, std::integer_sequence<int, I...> /*instructions*/) {
  constexpr const Instruction* code = F::program.instructions.begin() + Begin;
  Slot locals[F::program.local_slots + 0U];
  auto& file = frame.file;
  const int copy = cursor.copy;
  [[maybe_unused]] const int each[]{
      (execute_piece<code[I].opcode, live_for<code[I].opcode.code, Live>>(
           frame, cursor, slot_at<code[I].result>(locals, file, copy), slot_at<code[I].operands[0]>(locals, file, copy),
           slot_at<code[I].operands[1]>(locals, file, copy), slot_at<code[I].operands[2]>(locals, file, copy),
           slot_at<code[I].operands[3]>(locals, file, copy)),
       0)...};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
