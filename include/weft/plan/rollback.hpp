// Works out what it takes for a failed call to leave a destination as it was.
//
// Most outputs need nothing, since every step that can fail comes before their first write. One that is exposed to a
// later failure waits in scratch memory instead. That would copy a whole table to change a few of its rows, so an
// output that only updates parts of an argument keeps a journal of those parts.
#pragma once

#include "weft/plan/accesses.hpp"

namespace weft::detail {

/// The node that a journal reads a scatter's indices from: int32 or int64 in memory, under at most one view.
constexpr int stored_indices(const Graph& graph, const Node& scatter) {
  int id = scatter.operands[2];
  if (graph[id].kind == Kind::view) id = graph[id].operands[0];
  if (graph[id].kind != Kind::cast) return id;
  const Node& narrow = graph[graph[id].operands[0]];
  return narrow.kind == Kind::parameter && narrow.dtype == DType::i32 ? graph[id].operands[0] : id;
}

/// For each node, whether it is an argument, perhaps with some of its parts changed outside any region.
constexpr Vector<bool> find_updated_arguments(const Graph& graph) {
  Vector<bool> found(graph.nodes.size());
  bool* at = found.begin();
  for (const Node& node : graph.nodes)
    *at++ = node.kind == Kind::parameter || (node.region == none && is_partial_write(node) && found[node.operands[0]]);
  return found;
}

/// How many causes a step has to raise an error.
constexpr int ways_to_fail(const Plan& plan, const Step& step) {
  const Node& node = plan.graph[step.node];
  if (step.kind == StepKind::routine) return node.op->may_fail ? 1 : 0;
  if (step.kind == StepKind::allocate) return plan.graph.sizes.is_late(node.shape) ? 1 : 0;
  if (step.kind != StepKind::kernel) return step.kind == StepKind::check ? 1 : 0;
  int count = 0;
  for (int id = plan.kernels[step.index].first_term; id < plan.kernels[step.index].end_term; ++id)
    count += plan.terms[id].kind == TermKind::index ? 1 : 0;
  return count;
}

class RollbackPlanner {
 public:
  constexpr explicit RollbackPlanner(Plan& plan) : plan_(plan), graph_(plan.graph) {}

  constexpr void run() {
    for (int position = plan_.steps.size() - 1; position >= plan_.entry_steps && last_failure_ == none; --position)
      if (ways_to_fail(plan_, plan_.steps[position]) > 0) last_failure_ = position;
    // A shape that depends on data meets its destination last of all.
    for (const PlanOutput& output : plan_.outputs)
      if (plan_.allocations[plan_.allocation_of[output.node]].place != Allocation::output)
        last_failure_ = plan_.steps.size();
    if (last_failure_ == none) return;
    is_argument_ = find_updated_arguments(graph_);
    can_journal_ = Vector<bool>(plan_.outputs.size(), true);
    Vector<int> output_in(plan_.allocations.size(), none);
    for (int number = 0; number < plan_.outputs.size(); ++number)
      if (const int allocation = plan_.allocation_of[plan_.outputs[number].node];
          plan_.allocations[allocation].place == Allocation::output)
        output_in[allocation] = number;
    for (int position = 0, loop_end = 0; position < plan_.steps.size(); ++position) {
      const Step& step = plan_.steps[position];
      if (step.kind == StepKind::open && graph_[step.node].kind == Kind::loop && position >= loop_end)
        loop_end = step.index;
      if (position > last_failure_ && position >= loop_end) break;
      for_each_write(plan_, step, [&](int id) {
        if (const int number = output_in[plan_.allocation_of[id]]; number != none)
          note_write(number, id, position, loop_end);
      });
    }
    for (int number = 0; number < plan_.outputs.size(); ++number)
      if (!can_journal_[number]) plan_.outputs[number].journal_base = none;
    for (const Save& save : saves_)
      if (plan_.outputs[save.output].journal_base != none) plan_.saves.push(save);
  }

 private:
  /// The step at `position` writes node `id`, which lies in output `number`.
  constexpr void note_write(int number, int id, int position, int loop_end) {
    PlanOutput& output = plan_.outputs[number];
    const Step& step = plan_.steps[position];
    bool& can_journal = can_journal_[number];
    if (!output.is_exposed && step.kind == StepKind::copy && graph_[step.source].kind == Kind::parameter) {
      output.journal_base = graph_[step.source].number();
    } else if (step.kind != StepKind::kernel || !is_partial_write(graph_[id])) {
      can_journal = false;
    } else if (position < loop_end) {
      // A journal would grow with the iterations, so such a loop is left to stop part-way.
      can_journal = can_journal && last_failure_ < loop_end;
    } else {
      can_journal = can_journal && add_save(position, number);
    }
    output.is_exposed = true;
  }

  constexpr bool add_save(int position, int output) {
    const Step& step = plan_.steps[position];
    const Node& node = graph_[step.node];
    // A base that is never stored belongs to a chain of updates, which this one kernel makes.
    if (graph_.sizes.is_late(graph_[node.operands[1]].shape) || plan_.allocation_of[node.operands[0]] == none)
      return false;
    const int indices = node.kind == Kind::scatter ? stored_indices(graph_, node) : none;
    if (indices != none && (!is_argument_[step.node] || plan_.allocation_of[indices] == none)) return false;
    const bool only_checks = indices != none && position == last_failure_ && ways_to_fail(plan_, step) == 1;
    saves_.push({position, output, indices, only_checks});
    return true;
  }

  Plan& plan_;
  const Graph& graph_;
  Vector<bool> is_argument_;  // for each node
  Vector<bool> can_journal_;  // for each output
  Vector<Save> saves_;
  int last_failure_ = none;  // a position among the steps
};

}  // namespace weft::detail
