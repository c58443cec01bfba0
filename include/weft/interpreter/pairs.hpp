// Joins instructions of a tile program in pairs, since a quick op alone spends its time loading and storing its tile.
#pragma once

#include <utility>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/interpreter/program.hpp"

namespace weft::detail {

class TilePairing {
 public:
  /// `loop_of` has the loop instruction around each instruction.
  TilePairing(TileProgram& program, const Vector<int>& loop_of)
      : program_(program), code_(program.instructions), loop_of_(loop_of), uses_(code_.size()), is_gone_(code_.size()) {
    for (const TileInstruction& instruction : code_)
      for (int i = 0; i < instruction.arity; ++i) ++uses_[instruction.operands[i]];
  }

  /// Precedes `assign_registers`.
  void run() && {
    for (int position = 0; position < code_.size(); ++position) {
      if (code_[position].code == TileCode::accumulate) fold_in_maker(position);
      for (int at = 0; code_[position].code == TileCode::compute && at < code_[position].arity; ++at)
        take_in_maker(position, at);
    }
    close_gaps();
  }

 private:
  /// The code for an instruction and the maker of one of its operands, or null. A joined instruction has no `op`.
  [[nodiscard]] const TilePair* find(int user, int operand, int at) const {
    const int value = code_[user].operands[operand];
    const TileInstruction& maker = code_[value];
    if (maker.code != TileCode::compute || !maker.varying || loop_of_[value] != loop_of_[user]) return nullptr;
    for (const TilePair& pair : program_.core->pairs)
      if (pair.maker == maker.op && pair.user == code_[user].op && pair.at == at && pair.dtype == maker.dtype &&
          pair.function != nullptr)
        return &pair;
    return nullptr;
  }

  static void join(TileInstruction& instruction, const TilePair& pair) {
    instruction.op = 0;
    instruction.function = pair.function;
    instruction.prefetches = pair.prefetches;
  }

  void fold_in_maker(int position) {
    const TileInstruction& user = code_[position];
    if (!program_.reductions[user.item].across_lanes || user.operands[user.arity - 1] != user.operands[0]) return;
    const TilePair* const pair = find(position, 0, TilePair::folds);
    if (pair == nullptr) return;
    join(code_[user.operands[0]], *pair);
    code_[user.operands[0]].item = user.item;
    is_gone_[position] = true;
  }

  void take_in_maker(int position, int operand) {
    TileInstruction& user = code_[position];
    const int value = user.operands[operand];
    const bool commutes =
        user.op == op_id<prim::Add> || user.op == op_id<prim::Multiply> || user.op == op_id<prim::Fma>;
    const TilePair* const pair =
        uses_[value] == 1 ? find(position, operand, commutes && operand == 1 ? 0 : operand) : nullptr;
    if (pair == nullptr) return;
    const TileInstruction before = user;
    user.arity = 0;
    user.varying_operands = 0;
    for (int i = 0; i < code_[value].arity; ++i) program_.add_operand(user, code_[value].operands[i]);
    for (int i = 0; i < before.arity; ++i)
      if (i != operand) program_.add_operand(user, before.operands[i]);
    join(user, *pair);
    is_gone_[value] = true;
  }

  void close_gaps() {
    Vector<int> moved_to(code_.size() + 1);
    for (int position = 0; position < code_.size(); ++position)
      moved_to[position + 1] = moved_to[position] + (is_gone_[position] ? 0 : 1);
    Vector<TileInstruction> kept;
    for (int position = 0; position < code_.size(); ++position) {
      if (is_gone_[position]) continue;
      TileInstruction instruction = code_[position];
      for (int i = 0; i < instruction.arity; ++i) instruction.operands[i] = moved_to[instruction.operands[i]];
      if (instruction.end != none) instruction.end = moved_to[instruction.end];
      kept.push(instruction);
    }
    code_ = std::move(kept);
  }

  TileProgram& program_;
  Vector<TileInstruction>& code_;
  const Vector<int>& loop_of_;
  Vector<int> uses_;
  Vector<bool> is_gone_;
};

}  // namespace weft::detail
