// Picks the stores that a kernel aligns to cache lines, or sends past the caches, where a register is a whole line.
#pragma once

#include "weft/plan/accesses.hpp"
#include "weft/unrolled/program.hpp"

namespace weft::detail {

inline constexpr int cache_line_bytes = 64;

/// In an innermost loop whose steps may begin anywhere, the first store of whole registers. Otherwise `none`.
constexpr int store_to_align(const Plan& plan, const Program& program, int loop) {
  const Opcode& own = program.instructions[loop].opcode;
  if (!own.innermost || own.in_chunk || plan.graph.sizes.value_or(own.offset, 1024) < 8 * program.lanes) return none;
  int store = none;
  for (int position = program.instructions[loop].end - 1; position > loop; --position) {
    const Opcode& opcode = program.instructions[position].opcode;
    if (opcode.code == Code::keep || opcode.code > Code::store) return none;
    if (opcode.code == Code::store && opcode.arity == 1 && opcode.stride == Sizes::one &&
        bytes_of(opcode.dtype) * program.lanes >= cache_line_bytes)
      store = position;
  }
  return store;
}

/// An array of this size, with what it is made from, would leave the last cache before it is read. Its lines are then
/// not worth fetching only to be overwritten.
inline constexpr Index least_streamed_bytes = 24 << 20;

struct StreamedStore {
  int allocation = none;
  int values = none;  // the node whose size decides
};

/// An array that a kernel may write that much of, and does not read.
constexpr StreamedStore streamed_store(const Plan& plan, int number) {
  StreamedStore found;
  if (plan.target.register_bytes != cache_line_bytes) return found;
  const Graph& graph = plan.graph;
  for_each_store(plan, number, [&](const Term& store) {
    const Node& node = graph[store.node];
    const int values = is_partial_write(node) || node.kind == Kind::output
                           ? node.operands[node.kind == Kind::output ? 0 : 1]
                           : store.node;
    if (store.stride != Sizes::one || store.op_id != 0 || store.pace != Sizes::zero || node.region != none ||
        bytes_of(store.dtype) * plan.kernels[number].lanes < cache_line_bytes || store.dtype == DType::boolean ||
        graph.small_bytes(graph[values], least_streamed_bytes) != dyn ||
        (found.values != none && graph[found.values].shape.rank >= graph[values].shape.rank))
      return;
    bool is_read = false;
    for_each_read(plan, {.kind = StepKind::kernel, .index = number},
                  [&](int read) { is_read = is_read || plan.allocation_of[read] == plan.allocation_of[store.node]; });
    if (!is_read) found = {plan.allocation_of[store.node], values};
  });
  return found;
}

}  // namespace weft::detail
