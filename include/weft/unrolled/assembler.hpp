// Collects instructions on as many registers as they like, and then fits those into slots.
#pragma once

#include <utility>

#include "weft/unrolled/program.hpp"

namespace weft::detail {

/// Until `finish`, `Register::slot` holds the number that `define` gave, and `Register::copy` is set only to name one
/// copy from outside a vector loop.
class Assembler {
 public:
  Program program;
  bool varying = false;  // whether the next instruction lies in a vector loop

  /// Appends an instruction whose result register is already chosen.
  constexpr void append(const Instruction& instruction) {
    const int position = program.instructions.push(instruction);
    for (int i = -1; i < instruction.opcode.arity; ++i) {
      Virtual& value = values_[i < 0 ? instruction.result.slot : instruction.operands[i].slot];
      value.last_use = position;
      if (value.stretch != stretch_) value.lasting = true;
    }
  }
  /// Appends an instruction, and returns the new register that takes its result.
  constexpr int define(Instruction instruction) {
    instruction.result.slot = values_.push({.stretch = stretch_, .varying = varying});
    append(instruction);
    return instruction.result.slot;
  }
  /// A register for each copy of a vector loop that is about to begin.
  constexpr int declare_copies() { return values_.push({.varying = true, .lasting = true}); }
  [[nodiscard]] constexpr bool is_varying(int value) const { return values_[value].varying; }

  constexpr int begin_loop(const Opcode& opcode, int loop) {
    ++stretch_;
    if (opcode.copies > program.copies) program.copies = opcode.copies;
    if (opcode.depth >= program.depths) program.depths = opcode.depth + 1;
    return program.instructions.push({.opcode = opcode, .loop = loop});
  }
  constexpr void end_loop(int start) {
    ++stretch_;
    program.instructions[start].end = program.instructions.size();
  }
  /// Ends a stretch where the engine may step in, although no loop begins or ends there.
  constexpr void end_stretch() { ++stretch_; }

  /// Gives each register its slot. Those that stay within one stretch of instructions reuse a few local ones.
  constexpr Program finish() && {
    program.local_slots = program.slots = 1;
    for (int position = 0; position < program.instructions.size(); ++position) {
      Instruction& instruction = program.instructions[position];
      if (is_loop(instruction.opcode.code)) continue;
      place(instruction.result, position);
      for (int i = 0; i < instruction.opcode.arity; ++i) place(instruction.operands[i], position);
    }
    return std::move(program);
  }

 private:
  struct Virtual {
    int stretch = 0;
    int last_use = 0;
    int slot = none;
    bool varying = false, lasting = false;
  };

  constexpr void place(Register& target, int position) {
    Virtual& value = values_[target.slot];
    if (value.lasting) {
      if (value.slot == none) value.slot = program.slots++;
      target = {value.slot, target.copy >= 0 ? target.copy : value.varying ? Register::current : 0};
      return;
    }
    if (value.slot == none) value.slot = free_.empty() ? program.local_slots++ : free_.pop();
    if (value.last_use == position) {
      free_.push(value.slot);
      value.last_use = none;
    }
    target = {value.slot, Register::local};
  }

  Vector<Virtual> values_;
  Vector<int> free_;
  int stretch_ = 0;
};

}  // namespace weft::detail
