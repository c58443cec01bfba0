// The passes in order. Each function is one stage, with a budget of its own when the C++ compiler runs it.
#pragma once

#include "weft/plan/bare_products.hpp"
#include "weft/plan/buffers.hpp"
#include "weft/plan/fuse.hpp"
#include "weft/plan/in_place.hpp"
#include "weft/plan/lower.hpp"
#include "weft/plan/rollback.hpp"
#include "weft/plan/schedule.hpp"
#include "weft/plan/vectorise.hpp"
#include "weft/transform/simplify.hpp"

namespace weft::detail {

/// Splits a simplified graph into steps and kernels.
constexpr Plan fuse(const Graph& graph, const Target& target) {
  Plan plan;
  plan.graph = graph;
  plan.target = target;
  const Vector<Profile> profiles = profile(graph);
  Demands demands;
  Fuser(plan, demands, profiles).run();
  Lowering(plan, demands, profiles).run();
  remove_dead_terms(plan);
  plan.fused_kernels = plan.kernels.size();
  return plan;
}

/// Settles a fused plan's loops and memory.
constexpr Plan lay_out(Plan plan) {
  Vectoriser(plan).run();
  find_bare_products(plan);
  BufferAssigner(plan).run();
  RollbackPlanner(plan).run();
  return plan;
}

constexpr Plan make_plan(const Graph& graph, const Target& target) { return lay_out(fuse(graph, target)); }

}  // namespace weft::detail
