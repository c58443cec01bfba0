// Works out which outputs may be written over which arguments.
#pragma once

#include <cstdint>

#include "weft/plan/accesses.hpp"

namespace weft::detail {

class Overwrites {
 public:
  constexpr explicit Overwrites(const Plan& plan)
      : plan_(plan),
        first_write_(plan.allocations.size(), none),
        last_read_(plan.graph.parameters, none),
        is_aligned_(plan.kernels.size()) {
    // A write within a region may come before any read in it, on an earlier iteration, so it counts as at the start.
    for (int position = 0, start = 0, region_end = 0; position < plan.steps.size(); ++position) {
      const Step& step = plan.steps[position];
      if (position >= region_end) start = position;
      if (step.kind == StepKind::open && position >= region_end) region_end = step.index;
      for_each_write(plan, step, [&](int id) {
        if (int& first = first_write_[plan.allocation_of[id]]; first == none) first = start;
      });
      for_each_read(plan, step, [&](int id) {
        if (plan.graph[id].kind == Kind::parameter) last_read_[plan.graph[id].number()] = position;
      });
      if (step.kind == StepKind::kernel && plan.outputs.size() > 1)
        is_aligned_[step.index] = has_one_offset(step.index);
    }
  }

  /// The position of the first step that writes to an output, or of the region that it lies in. It may be `none`.
  [[nodiscard]] constexpr int first_write(const PlanOutput& output) const {
    return first_write_[plan_.allocation_of[output.node]];
  }

  /// One bit for each of 64 arguments from number `first` on: whether it may be the very memory of an output.
  [[nodiscard]] constexpr std::uint64_t replaceable(const PlanOutput& output, int first = 0) const {
    std::uint64_t allowed = ~std::uint64_t{0};
    const int allocation = plan_.allocation_of[output.node];
    const int position = first_write(output);
    if (plan_.allocations[allocation].place != Allocation::output || position == none) return allowed;
    const auto forbid = [&](int number) {
      if (number >= first && number - first < 64) allowed &= ~(std::uint64_t{1} << (number - first));
    };
    const auto forbid_node = [&](int id) {
      if (plan_.graph[id].kind == Kind::parameter) forbid(plan_.graph[id].number());
    };
    for (int number = first; number < last_read_.size() && number - first < 64; ++number)
      if (last_read_[number] > position) forbid(number);
    const Step& step = plan_.steps[position];
    if (step.kind == StepKind::kernel && is_aligned_[step.index]) return allowed;
    if (step.kind == StepKind::kernel)
      for_each_store(plan_, step.index, [&](const Term& store) {
        if (plan_.allocation_of[store.node] == allocation)
          for_each_read_elsewhere(plan_, step.index, store, forbid_node);
      });
    else if (step.kind != StepKind::copy)
      for_each_read(plan_, step, forbid_node);
    return allowed;
  }

 private:
  /// Whether a kernel stores, and reads arguments, at one offset only. Then no output needs a search of its terms.
  [[nodiscard]] constexpr bool has_one_offset(int kernel) const {
    Size offset = none;
    for (int id = plan_.kernels[kernel].first_term; id < plan_.kernels[kernel].end_term; ++id) {
      const Term& term = plan_.terms[id];
      if (term.kind == TermKind::product || term.period != Sizes::zero) return false;
      const bool is_store = term.kind == TermKind::store;
      if (!is_store && (term.kind != TermKind::load || plan_.graph[term.node].kind != Kind::parameter)) continue;
      if (term.operands[is_store ? 1 : 0] != none || (offset != none && term.offset != offset)) return false;
      offset = term.offset;
    }
    return true;
  }

  const Plan& plan_;
  Vector<int> first_write_;  // for each allocation
  Vector<int> last_read_;    // for each argument
  Vector<bool> is_aligned_;  // for each kernel: `has_one_offset`
};

/// Fills in `Plan::replaceable`. The engines that plan at run time ask only about the arguments that they care for.
constexpr void find_replaceable_arguments(Plan& plan) {
  const Overwrites overwrites(plan);
  for (PlanOutput& output : plan.outputs) {
    output.first_word = plan.replaceable.size();
    for (int first = 0; first < plan.graph.parameters; first += 64)
      plan.replaceable.push(overwrites.replaceable(output, first));
  }
}

}  // namespace weft::detail
