// Exports a plan as an HLO module with one computation for each kernel.
#pragma once

#include <string>
#include <string_view>

#include "weft/plan/kernel_nodes.hpp"
#include "weft/print/hlo.hpp"

namespace weft::detail::hlo {

/// XLA expects to make fusions itself, last of all. Given one, its earlier passes rewrite reductions, reshapes and
/// integer identities in or next to it and then abort, and leave out the expansions that it needs. Only an elementwise
/// loop from floating arguments to one result is safe as a `fusion`, so any other kernel is written as a `call`.
inline bool runs_as_fusion(const Plan& plan, const KernelNodes& nodes, const Scope& out) {
  const Graph& graph = plan.graph;
  if (nodes.stored.size() != 1 || graph[nodes.stored[0]].region != none) return false;
  for (const int id : nodes.computed) {
    const Node& node = graph[id];
    const bool is_elementwise = node.kind == Kind::constant || is_pointwise(node.kind);
    if (!is_elementwise && (node.kind != Kind::view || view_title(graph, node) != "broadcast")) return false;
    if (node.kind == Kind::elementwise)
      for (const char* const expanded : {"logistic", "TOTALORDER"})
        if (std::string_view(node.op->hlo).find(expanded) != std::string_view::npos) return false;
    for (const Index extent : out.dims(node))
      if (extent < 2) return false;
    for (const int operand : node.operands)
      if (operand != none && plan.allocation_of[operand] != none &&
          (graph[operand].kind != Kind::parameter || !is_floating(graph[operand].dtype)))
        return false;
  }
  return true;
}

class StepByStep final : public Writer {
 public:
  explicit StepByStep(const Plan& plan) : plan_(&plan) {}

  void write(Scope& out, int region) const override {
    const Step* step = region == none ? plan_->steps.begin() : find(StepKind::open, region) + 1;
    for (; step != plan_->steps.end() && step->kind != StepKind::close; ++step) {
      const Node& node = plan_->graph[step->node];
      switch (step->kind) {
        case StepKind::check: settle_check(out, node); break;
        case StepKind::kernel: write_kernel(out, step->index); break;
        case StepKind::routine: out.bind(step->node, write_node(out, node)); break;
        case StepKind::open: step = find(StepKind::close, write_region(out, step->node, *this)); break;
        default: break;  // XLA assigns its own buffers.
      }
    }
  }

 private:
  [[nodiscard]] const Step* find(StepKind kind, int node) const {
    const Step* step = plan_->steps.begin();
    while (step->kind != kind || step->node != node) ++step;
    return step;
  }

  /// Kernels count from 1 in the order in which they run, as they do in the other stages.
  [[nodiscard]] int number_of(int kernel) const {
    int number = 1;
    for (const Step* step = plan_->steps.begin(); step->kind != StepKind::kernel || step->index != kernel; ++step)
      if (step->kind == StepKind::kernel) ++number;
    return number;
  }

  void write_kernel(Scope& out, int kernel) const {
    const Graph& graph = plan_->graph;
    const KernelNodes nodes = nodes_of_kernel(*plan_, kernel);
    Scope body(out, Scope::as_parameters);
    for (const int id : nodes.computed)
      body.bind(id, graph[id].kind == Kind::output ? body.value(graph[id].operands[0]) : write_node(body, graph[id]));
    Vector<Array> results;
    for (const int id : nodes.stored) results.push(body.value(id));
    const bool is_single = results.size() == 1;
    const std::string type = is_single ? array_type(results[0].dtype, results[0].dims) : tuple_type(results);
    const bool is_fusion = runs_as_fusion(*plan_, nodes, out);
    const std::string name = body.finish("%kernel." + std::to_string(number_of(kernel)), body.bundle(results));
    const std::string whole = out.instruction(type, is_fusion ? "fusion" : "call", names(body.inputs()),
                                              (is_fusion ? ", kind=kLoop, calls=" : ", to_apply=") + name);
    for (int i = 0; i < results.size(); ++i) {
      const Array& result = results[i];
      const int id = nodes.stored[i];
      out.bind(graph[id].kind == Kind::output ? graph[id].operands[0] : id,
               is_single ? Array{whole, result.dtype, result.dims} : out.element(whole, i, result.dtype, result.dims));
    }
  }

  const Plan* plan_;
};

}  // namespace weft::detail::hlo

namespace weft::detail {

/// The HLO of `plan`, whose arguments are dense. `slots` holds the values of its input sizes.
inline std::string fused_hlo_text(const Plan& plan, const Index* slots) {
  return hlo::write_module(plan.graph, slots, hlo::StepByStep(plan));
}

}  // namespace weft::detail
