// A kernel's loops as a tree, with what each holds, for a target that gives them their roles at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "weft/plan/linear.hpp"
#include "weft/plan/schedule.hpp"

namespace weft::detail {

/// Loops and terms are numbered from 0 within the kernel, so that equal kernels get equal trees. Loop 0 is the root.
class LoopTree {
 public:
  struct Branch {
    int parent = none;
    int depth = 0;
    Size extent = Sizes::one;
    std::vector<int> children{};
    std::vector<int> path{};      // the loops from the outermost to this one, without the root
    std::vector<int> accesses{};  // the loads and stores in it, at any depth
    int cost = 0;                 // of the terms directly in it
    bool reduces = false;         // its iterations feed a total outside it
    bool is_revisited = false;    // one iteration of its parent sweeps it several times
    bool has_effects = false;     // a total, an accumulate or a store lies directly in it
    bool checks_indices = false;  // likewise an index
  };

  struct Leaf {
    int loop = none;
    std::uint32_t depths = 0;  // the loops that its value may differ along
    Linear offset{};
    int index = none;  // the term that it adds to that
  };

  int kernel;
  int first_term;
  std::vector<Branch> loops;
  std::vector<Leaf> terms;
  std::vector<Size> sizes;  // all that a run must evaluate

  LoopTree(Plan& plan, int number) : kernel(number), first_term(plan.kernels[number].first_term) {
    add_loop(plan, plan.kernels[number].root, none);
    for (int id = first_term; id < plan.kernels[number].end_term; ++id) add_term(plan, id);
    const Vector<bool> none_resident(static_cast<int>(terms.size()));
    const Schedule sweeps = Scheduler(plan, number, none_resident.begin()).run();
    find_revisits(sweeps, 0, sweeps.actions.size());
  }

  [[nodiscard]] const Branch& operator[](int loop) const { return loops[static_cast<std::size_t>(loop)]; }
  /// From a position in `Plan::terms`.
  [[nodiscard]] const Leaf& term(int id) const { return terms[static_cast<std::size_t>(id - first_term)]; }
  /// From a position in `Plan::loops`.
  [[nodiscard]] int number_of(int loop) const { return numbers_.at(loop); }

  [[nodiscard]] bool varies(int id, int loop) const { return (term(id).depths >> (*this)[loop].depth & 1U) != 0; }

  /// How a term's offset grows from one iteration of a loop around it to the next.
  [[nodiscard]] Size step(int id, int loop) const {
    for (const Linear::Part& part : term(id).offset.parts)
      if (part.depth == (*this)[loop].depth) return part.step;
    return Sizes::zero;
  }

 private:
  Branch& at(int loop) { return loops[static_cast<std::size_t>(loop)]; }

  /// Without its counters, a size is often a constant, which a compiler can make use of.
  static Size at_first_iteration(Sizes& all, Size size) {
    const SizeExpr expr = all[size];
    if (expr.depths == 0) return size;
    if (is_leaf(expr.kind)) return Sizes::zero;
    const Size left = at_first_iteration(all, expr.left);
    return all.apply(expr.kind, left, at_first_iteration(all, expr.right));
  }

  void add_loop(const Plan& plan, int loop, int parent) {
    const int number = numbers_[loop] = static_cast<int>(loops.size());
    loops.push_back({parent, plan.loops[loop].depth, sizes.emplace_back(plan.loops[loop].extent)});
    if (parent != none) {
      at(parent).children.push_back(number);
      (at(number).path = at(parent).path).push_back(number);
    }
    for (int child = plan.loops[loop].first_child; child != none; child = plan.loops[child].next_sibling)
      add_loop(plan, child, number);
  }

  void add_term(Plan& plan, int id) {
    const Term& own = plan.terms[id];
    Leaf leaf{.loop = number_of(own.loop)};
    Branch& loop = at(leaf.loop);
    loop.cost += cost_of(own);
    if (own.kind == TermKind::index) loop.checks_indices = true;
    sizes.insert(sizes.end(), {own.offset, own.scale});
    if (is_addressed(own.kind) && own.kind != TermKind::load_panel)
      leaf.offset = Linear::of(plan, own.offset, own.loop);
    sizes.push_back(leaf.offset.start = at_first_iteration(plan.graph.sizes, leaf.offset.start));
    for (const Linear::Part& part : leaf.offset.parts) {
      leaf.depths |= 1U << part.depth;
      sizes.push_back(part.step);
    }
    for (int i = 0; i < max_operands && own.operands[i] != none; ++i) leaf.depths |= term(own.operands[i]).depths;

    if (own.kind == TermKind::store || own.kind == TermKind::accumulate || own.kind == TermKind::total) {
      loop.has_effects = true;
      leaf.depths = 0;
      for (const int outer : loop.path) leaf.depths |= 1U << at(outer).depth;
    }
    if (own.kind == TermKind::accumulate)
      for (int inner = leaf.loop; inner != number_of(total_of(plan, id).loop); inner = at(inner).parent)
        at(inner).reduces = true;
    if (own.kind == TermKind::load || own.kind == TermKind::store) {
      leaf.index = own.operands[own.kind == TermKind::store ? 1 : 0];
      for (int outer = leaf.loop; outer != none; outer = at(outer).parent) at(outer).accesses.push_back(id);
      sizes.insert(sizes.end(), plan.graph[own.node].shape.begin(), plan.graph[own.node].shape.end());
    }
    terms.push_back(std::move(leaf));
  }

  void find_revisits(const Schedule& schedule, int position, int end) {
    std::map<int, int> visits;
    while (position < end) {
      const Schedule::Action& action = schedule.actions[position++];
      if (action.kind != Schedule::Action::sweep) continue;
      const int loop = number_of(schedule.sweeps[action.item].loop);
      if (++visits[loop] > 1) at(loop).is_revisited = true;
      find_revisits(schedule, position, action.end);
      position = action.end;
    }
  }

  std::map<int, int> numbers_;
};

}  // namespace weft::detail
