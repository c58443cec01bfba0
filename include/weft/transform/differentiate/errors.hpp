// Refuses what cannot be differentiated, which only the graph shows and no type does.
//
// A constant expression that fails drags a screen of errors after it. So while compiling, differentiation notes the
// obstacle and goes on, and a later stage turns the note into one error.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "weft/base/refusal.hpp"
#include "weft/graph/op.hpp"

#define WEFT_DETAIL_NO_DERIVATIVE " has no derivative. Give it one, or use stop_gradient or custom_gradient"
#define WEFT_DETAIL_OPEN_LOOP \
  "grad: cannot differentiate while_loop, whose number of iterations is not known in advance. Use scan or for_range"
#define WEFT_DETAIL_DEEP_STATE "grad: a loop's state can have at most 7 axes, as its history takes one more"

namespace weft::detail {

WEFT_DETAIL_REFUSAL(OpHasNoDerivative, "grad: this op" WEFT_DETAIL_NO_DERIVATIVE);
WEFT_DETAIL_REFUSAL(LoopIsOpenEnded, WEFT_DETAIL_OPEN_LOOP);
WEFT_DETAIL_REFUSAL(StateRankTooHigh, WEFT_DETAIL_DEEP_STATE);

constexpr void refuse_op(Graph& graph, const OpInfo& op) {
  if (!std::is_constant_evaluated()) fail(std::string("grad: ") + op.name + WEFT_DETAIL_NO_DERIVATIVE);
  graph.obstacle = {Obstacle::no_derivative, op.id};
}

constexpr void refuse_loop(Graph& graph, Obstacle::Cause cause) {
  if (!std::is_constant_evaluated())
    fail(cause == Obstacle::open_loop ? WEFT_DETAIL_OPEN_LOOP : WEFT_DETAIL_DEEP_STATE);
  graph.obstacle = {cause};
}

template <Obstacle::Cause Cause, std::uint64_t OpId>
constexpr void report_obstacle() {
  if constexpr (Cause == Obstacle::no_derivative) refuse<OpHasNoDerivative<OpWithId<OpId>>>();
  if constexpr (Cause == Obstacle::open_loop) refuse<LoopIsOpenEnded<Count<Cause>>>();
  if constexpr (Cause == Obstacle::deep_state) refuse<StateRankTooHigh<Count<Cause>>>();
}

}  // namespace weft::detail

#undef WEFT_DETAIL_NO_DERIVATIVE
#undef WEFT_DETAIL_OPEN_LOOP
#undef WEFT_DETAIL_DEEP_STATE
