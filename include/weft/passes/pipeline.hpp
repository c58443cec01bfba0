// The passes in order. Each function is one stage, with a budget of its own when the C++ compiler runs it.
#pragma once

#include "weft/passes/bare_products.hpp"
#include "weft/passes/buffers.hpp"
#include "weft/passes/fuse.hpp"
#include "weft/passes/in_place.hpp"
#include "weft/passes/lower.hpp"
#include "weft/passes/rollback.hpp"
#include "weft/passes/schedule.hpp"
#include "weft/passes/simplify.hpp"
#include "weft/passes/vectorise.hpp"

namespace weft::detail {

/// Splits a simplified graph into steps and kernels.
constexpr Plan fuse(const Graph& graph) {
  Plan plan;
  plan.graph = graph;
  const Vector<Profile> profiles = profile(graph);
  Demands demands;
  Fuser(plan, demands, profiles).run();
  Lowering(plan, demands, profiles).run();
  remove_dead_terms(plan);
  plan.fused_kernels = plan.kernels.size();
  return plan;
}

/// Settles a fused plan's loops and memory.
constexpr Plan lay_out(Plan plan, Target target) {
  Vectoriser(plan, target).run();
  find_bare_products(plan);
  BufferAssigner(plan).run();
  find_replaceable_arguments(plan);
  RollbackPlanner(plan).run();
  return plan;
}

constexpr Plan make_plan(const Graph& graph, Target target) { return lay_out(fuse(graph), target); }

}  // namespace weft::detail
