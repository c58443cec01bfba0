// Describes a mesh's program as a `MeshPlan`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "weft/mesh/plan.hpp"
#include "weft/mesh/program.hpp"

namespace weft::detail {

inline std::string operand_text(DType dtype, const Dims& dims) {
  return name_of(dtype) + (' ' + shape_text(dims, true));
}

/// What each of `devices` in a ring sends of an operand, or `dyn`.
inline Index bytes_sent(CollectiveKind kind, DType dtype, const Dims& dims, Index devices) {
  if (std::ranges::any_of(dims, [](Index extent) { return extent < 0; })) return dyn;
  const Index to_others = checked_size("plan", dims, 1) * bytes_of(dtype) * (devices - 1);
  if (kind == CollectiveKind::all_gather) return to_others;
  return (kind == CollectiveKind::all_reduce ? 2 : 1) * to_others / devices;
}

/// How often a region runs, or `dyn`, if the one around it runs `outer` times.
inline Index times_run(const Graph& graph, const Node& opener, const Node& end, Index outer) {
  const bool may_stop_early = end.arity() > 1;
  if (outer == dyn || may_stop_early || !graph.sizes.is_constant(opener.size())) return dyn;
  const Index count = graph.sizes[opener.size()].value;
  if (opener.kind == Kind::branch) return count == 0 ? 0 : outer;
  return outer * std::max(count, Index{0});
}

/// `names` has one for each argument.
inline MeshPlan describe_program(const MeshProgram& program, const Mesh& mesh,
                                 const std::vector<MeshArgument>& arguments, const std::vector<std::string>& names) {
  const auto& local = program.tiles().plan;
  const Graph& graph = local.graph;
  MeshPlan plan;
  std::vector<Index> times{1};  // for the whole, and for each region that is open
  const auto line = [&](const std::string& text) {
    plan.detail_text += std::string(2 * (times.size() - 1), ' ') + text + '\n';
  };
  const auto add_collective = [&](CollectiveKind kind, const Node& node) {
    const Note& note = program.partition().notes[node.setting()];
    const MeshAxis& axis = mesh.axes()[static_cast<std::size_t>(note.axis)];
    const Dims dims = graph.sizes.known(graph[node.operands[0]].shape);
    const Index bytes = bytes_sent(kind, node.dtype, dims, axis.size);
    plan.collectives.push_back({kind, axis.name, bytes, note.reason, times.back()});
    line(collective_name(kind) + (" over " + axis.name) + ": " + operand_text(node.dtype, dims) + ", " +
         (bytes == dyn ? "dyn" : std::to_string(bytes)) + " bytes, " + note.reason);
  };

  line("mesh " + axes_text(mesh.axes()));
  for (std::size_t number = 0; const MeshArgument& x : arguments)
    line("argument " + names[number++] + ": " + operand_text(x.whole.dtype, x.whole.dims) + " as " +
         placement_text(mesh.axes(), x.placement()));
  for (const Step& step : local.steps) {
    if (step.kind == StepKind::close) times.pop_back();
    if (step.kind == StepKind::kernel) line(kernel_name(local, step.index));
    if (step.kind != StepKind::open && step.kind != StepKind::routine) continue;
    const Node& node = graph[step.node];
    if (const auto kind = collective_kind(node))
      add_collective(*kind, node);
    else
      line(node_title(graph, node));
    if (step.kind == StepKind::open)
      times.push_back(times_run(graph, node, graph[local.steps[step.index].node], times.back()));
  }
  for (std::size_t number = 0; const Placement& result : program.partition().results)
    line("result " + std::to_string(number++) + " as " + placement_text(mesh.axes(), result));
  const bool is_exact = std::ranges::all_of(plan.collectives, &Collective::is_known);
  line((is_exact ? "each device sends " : "each device sends at least ") + std::to_string(plan.bytes()) + " bytes");
  return plan;
}

}  // namespace weft::detail
