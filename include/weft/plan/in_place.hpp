// Works out which outputs may be written over which arguments.
#pragma once

#include "weft/plan/accesses.hpp"

namespace weft::detail {

/// Whether a kernel reads each element of the buffer `argument` only on the turn in which it writes the same element of
/// `home`. A schedule puts stores last, so on that turn the read comes first.
constexpr bool reads_before_writing(const Plan& plan, int kernel, int argument, int home) {
  bool safe = true;
  for_each_store(plan, kernel, [&](const Term& store) {
    if (plan.home_of[store.node] != home) return;
    for (int id = plan.kernels[kernel].first_term; id < plan.kernels[kernel].end_term; ++id) {
      const Term& term = plan.terms[id];
      if (term.kind == TermKind::load && term.node == argument)
        safe = safe && term.offset == store.offset && term.operands[0] == none && store.operands[1] == none;
      if (term.kind == TermKind::product) {
        const PanelProduct& product = product_of(plan, term);
        safe = safe && product.left.node != argument && product.right.node != argument;
      }
    }
  });
  return safe;
}

/// Calls `f(number)`, perhaps more than once, for each argument that must not be the very memory of an output.
template <class F>
constexpr void for_each_argument_in_the_way(const Plan& plan, const PlanOutput& output, F f) {
  const int home = plan.home_of[output.node];
  if (plan.homes[home].place != Home::output) return;

  // A write within a region may come before any read in it, on an earlier turn.
  int first_write = 0;
  for (int position = 0, region_end = 0; position < plan.steps.size(); ++position) {
    const Step& step = plan.steps[position];
    if (position >= region_end) first_write = position;
    if (step.kind == StepKind::open && position >= region_end) region_end = step.index;
    if (writes_to(plan, step, home)) break;
  }

  for (int position = first_write; position < plan.steps.size(); ++position) {
    const Step& step = plan.steps[position];
    for_each_read(plan, step, [&](int id) {
      const Node& node = plan.graph[id];
      if (node.kind != Kind::parameter) return;
      const bool safe = position == first_write &&
                        (step.kind == StepKind::copy ||
                         (step.kind == StepKind::kernel && reads_before_writing(plan, step.index, id, home)));
      if (!safe) f(node.number());
    });
  }
}

constexpr void find_replaceable_arguments(Plan& plan) {
  for (PlanOutput& output : plan.outputs) {
    output.may_replace = ~std::uint64_t{0};
    for_each_argument_in_the_way(plan, output, [&](int number) {
      if (number < 64) output.may_replace &= ~(std::uint64_t{1} << number);
    });
  }
}

}  // namespace weft::detail
