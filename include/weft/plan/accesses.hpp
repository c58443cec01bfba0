// What the steps of a plan read and write.
#pragma once

#include "weft/graph/op.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Calls `f(node)` for each buffer that a step reads.
template <class F>
constexpr void for_each_read(const Plan& plan, const Step& step, F f) {
  if (step.kind == StepKind::kernel) {
    const Kernel& kernel = plan.kernels[step.index];
    for (const Term* term = plan.terms.begin() + kernel.first_term; term != plan.terms.begin() + kernel.end_term;
         ++term) {
      if (term->kind == TermKind::load) f(term->node);
      if (term->kind == TermKind::product)
        product_of(plan, *term).for_each_operand([&](const PanelProduct::Operand& x) { f(x.node); });
    }
  } else if (step.kind == StepKind::routine) {
    for (int i = 0; i < plan.graph[step.node].op->arity; ++i) f(plan.graph[step.node].operands[i]);
  } else if (step.kind == StepKind::measure) {
    f(step.node);
  } else if (step.kind == StepKind::copy) {
    f(step.source);
  }
}

/// Calls `f(node)` for each buffer that a kernel reads at other elements than the one that `store` writes on that
/// iteration. A schedule puts stores last, so a read of that one comes first.
template <class F>
constexpr void for_each_read_elsewhere(const Plan& plan, int kernel, const Term& store, F f) {
  for (int id = plan.kernels[kernel].first_term; id < plan.kernels[kernel].end_term; ++id) {
    const Term& term = plan.terms[id];
    const bool is_same = term.offset == store.offset && term.period == Sizes::zero && term.operands[0] == none &&
                         store.operands[1] == none;
    if (term.kind == TermKind::load && !is_same) f(term.node);
    if (term.kind == TermKind::product)
      product_of(plan, term).for_each_operand([&](const PanelProduct::Operand& x) { f(x.node); });
  }
}

/// Calls `f(term)` for each store of a kernel.
template <class F>
constexpr void for_each_store(const Plan& plan, int kernel, F f) {
  for (int id = plan.kernels[kernel].end_term - 1; id >= plan.kernels[kernel].first_term; --id)
    if (plan.terms[id].kind == TermKind::store) f(plan.terms[id]);
}

/// Calls `f(node)` for each buffer that a step writes.
template <class F>
constexpr void for_each_write(const Plan& plan, const Step& step, F f) {
  if (step.kind == StepKind::copy) f(step.node);
  if (step.kind == StepKind::routine) for_each_result(plan.graph, step.node, f);
  if (step.kind == StepKind::kernel) for_each_store(plan, step.index, [&](const Term& store) { f(store.node); });
}

constexpr bool writes_to(const Plan& plan, const Step& step, int allocation) {
  bool writes = false;
  for_each_write(plan, step, [&](int node) { writes = writes || plan.allocation_of[node] == allocation; });
  return writes;
}

}  // namespace weft::detail
