// A plan with a program of tile instructions for each kernel.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/interpreter/emitter.hpp"
#include "weft/interpreter/run_plan.hpp"

namespace weft::detail {

/// A plan with all that the interpreter works out ahead. It never changes, so any number of threads may run it.
struct TilePlan : RunPlan {
  std::vector<std::shared_ptr<const TileProgram>> kernels;
  std::vector<const OpCode*> routines;  // for each step
  /// For each output, the argument whose very memory every run must give it, or `none`.
  std::vector<int> replaced;

  /// `offers` may name, for each output, an argument of its type and shape that it should overwrite if that is safe.
  template <class = void>
  TilePlan(const Graph& graph, const Registry& registry, std::vector<int> offers = {});

 private:
  /// Kernels know that two buffers are one by their allocation. A rank-0 argument may be measured before outputs have
  /// memory.
  void share_allocations() {
    replaced.resize(static_cast<std::size_t>(plan.graph.outputs), none);
    const Overwrites overwrites(plan);
    Vector<int> new_allocation(plan.graph.parameters, none);
    for (const PlanOutput& output : plan.outputs) {
      int& offer = replaced[static_cast<std::size_t>(plan.graph[output.node].number())];
      if (is_late(output) || plan.graph[output.node].shape.rank == 0) offer = none;
      if (offer != none && (overwrites.replaceable(output, offer) & 1U) == 0) offer = none;
      if (offer != none && new_allocation[offer] == none) new_allocation[offer] = plan.allocation_of[output.node];
    }
    for (int& allocation : plan.allocation_of)
      if (allocation != none && plan.allocations[allocation].place == Allocation::argument)
        if (const int shared = new_allocation[static_cast<int>(plan.allocations[allocation].index)]; shared != none)
          allocation = shared;
  }

  static const OpCode& routine_for(const Node& node, const Registry& registry) {
    const OpCode& code = registry.at(*node.op);
    if (code.fits == nullptr) fail(std::string(node.op->name) + ": it is no routine");
    return code;
  }
};

template <class>
TilePlan::TilePlan(const Graph& graph, const Registry& registry, std::vector<int> offers)
    : RunPlan(graph, registry.core->target), replaced(std::move(offers)) {
  share_allocations();
  for (int kernel = 0; kernel < plan.kernels.size(); ++kernel)
    kernels.push_back(std::make_shared<const TileProgram>(schedule_tiles(plan, kernel, registry)));
  for (const Step& step : plan.steps)
    routines.push_back(step.kind == StepKind::routine ? &routine_for(plan.graph[step.node], registry) : nullptr);
  list_sizes();
}

#ifdef WEFT_DETAIL_EXTERN_INTERPRETER
WEFT_DETAIL_EXTERN_INTERPRETER template TilePlan::TilePlan(const Graph& graph, const Registry& registry,
                                                           std::vector<int> offers);
#endif

}  // namespace weft::detail
