// Joins instructions of a tile program in pairs, since a quick op alone spends its time loading and storing its tile.
#pragma once

#include <algorithm>
#include <span>

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/interpreter/program.hpp"

namespace weft::detail {

/// Lets `user` do the work of `maker`, which makes its operand number `at`, if there is code for that. A joined
/// instruction has no `op`.
inline void join(TileInstruction& maker, TileInstruction& user, int at, DType type, std::span<const TilePair> pairs) {
  const bool commutes = user.op == op_id<prim::Add> || user.op == op_id<prim::Multiply> || user.op == op_id<prim::Fma>;
  const auto pair = std::ranges::find_if(pairs, [&](const TilePair& each) {
    return each.maker == maker.op && each.user == user.op && each.at == (commutes && at == 1 ? 0 : at) &&
           each.dtype == type && each.function != nullptr;
  });
  if (pair == pairs.end() || maker.loop != user.loop) return;
  int* next = std::ranges::find(maker.operands, none);
  for (int i = 0; i < max_operands && user.operands[i] != none; ++i)
    if (i != at) *next++ = user.operands[i];
  std::ranges::copy(maker.operands, user.operands);
  user.op = 0;
  user.function = pair->function;
  maker = {.code = TileCode::nothing};
}

inline void join_pairs(TileProgram& program, std::span<const TilePair> pairs) {
  Vector<int> uses(program.places.size());
  for (const TileInstruction& instruction : program.instructions)
    for (const int value : instruction.operands)
      if (value != none) ++uses[value];
  Vector<TileInstruction*> makers(program.places.size());
  for (TileInstruction& user : program.instructions) {
    for (int at = 0; at < max_operands && user.op != 0; ++at)
      if (const int value = user.operands[at]; value != none && uses[value] == 1 && makers[value] != nullptr)
        join(*makers[value], user, at, program.places[value].dtype, pairs);
    if (user.op != 0) makers[user.result] = &user;
  }
}

}  // namespace weft::detail
