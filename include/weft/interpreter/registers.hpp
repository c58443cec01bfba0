// Chooses a kernel's tile, and gives each of its values a place in a register file that stays in L1.
#pragma once

#include <algorithm>

#include "weft/interpreter/program.hpp"

namespace weft::detail {

/// A call costs as much as a cheap op on 100 floats, which favours long tiles. Under an outer vector loop, each parked
/// value takes a tile for each turn of the inner one, which favours short ones.
inline int tile_length(const Plan& plan, const Kernel& kernel) {
  for (int id = kernel.first_term; id < kernel.end_term; ++id) {
    const Term& term = plan.terms[id];
    if (const int vector = plan.loops[term.loop].vector; vector != none && vector != term.loop) return 256;
  }
  return 1024;
}

constexpr bool is_loop(TileCode code) { return code >= TileCode::loop; }
constexpr bool has_result(TileCode code) { return code <= TileCode::load || code == TileCode::finish; }

/// For each value, the position after which nothing reads it.
inline Vector<int> last_uses(const Vector<TileInstruction>& code) {
  Vector<int> last(code.size());
  Vector<int> open;
  for (int position = 0; position < code.size(); ++position) {
    while (!open.empty() && code[open[open.size() - 1]].end <= position) open.pop();
    last[position] = position;
    for (int i = 0; i < code[position].arity; ++i) {
      const int value = code[position].operands[i];
      // A loop that began after the value was made reads it again on its next turn.
      const int* const loop = std::ranges::upper_bound(open, value);
      last[value] = std::max(last[value], loop == open.end() ? position : code[*loop].end);
    }
    if (is_loop(code[position].code)) open.push(position);
  }
  return last;
}

inline void assign_registers(TileProgram& program) {
  const auto fresh = [&](Index bytes) {
    return (program.register_bytes += (bytes + 63) / 64 * 64) - (bytes + 63) / 64 * 64;
  };
  const auto bytes_of_result = [&](const TileInstruction& maker) {
    return Index{maker.varying ? program.tile : granule} * maker.bytes;
  };
  const Vector<int> last = last_uses(program.instructions);
  Vector<int> holders;  // for each register, the latest value in it
  for (int position = 0; position < program.instructions.size(); ++position) {
    TileInstruction& instruction = program.instructions[position];
    if (!has_result(instruction.code)) continue;
    // The register that was read last is the likeliest to be in the cache. An op on tiles may write over its operand.
    int* holder = holders.end();
    for (int& value : holders) {
      const TileInstruction& old = program.instructions[value];
      const bool may_overwrite = instruction.code == TileCode::compute && instruction.varying && old.varying;
      if (last[value] < position + (may_overwrite ? 1 : 0) && bytes_of_result(old) == bytes_of_result(instruction) &&
          (holder == holders.end() || last[value] > last[*holder]))
        holder = &value;
    }
    if (holder == holders.end()) {
      instruction.storage = fresh(bytes_of_result(instruction));
      holders.push(position);
    } else {
      instruction.storage = program.instructions[*holder].storage;
      *holder = position;
    }
  }
  for (TileReduction& reduction : program.reductions) {
    const Index lanes = reduction.varying ? program.tile : granule;
    const bool halves = reduction.across_lanes && reduction.fold == nullptr;
    reduction.total = fresh(lanes * bytes_of(reduction.wide));
    reduction.partial = fresh((halves ? program.tile + granule : lanes) * bytes_of(reduction.dtype));
    reduction.spare = fresh(lanes * bytes_of(reduction.wide));
  }
}

}  // namespace weft::detail
