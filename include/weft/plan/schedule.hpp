// Orders a kernel's terms into sweeps of its loops, and spills costly values that several sweeps need.
#pragma once

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/plan/lane_chooser.hpp"
#include "weft/plan/vectorise.hpp"

namespace weft::detail {

// In these, `id` is an accumulate term.

/// Whether it is a sum that would round or wrap ever more if it stayed in the type of its elements.
constexpr bool loses_bits(const Plan& plan, int id) {
  const Term& term = plan.terms[id];
  return term.op_id == op_id<prim::Add> && (is_floating(term.dtype) || term.dtype != total_of(plan, id).dtype);
}

/// The type that its total is kept in.
constexpr DType wide_type(const Plan& plan, int id) {
  const DType type = total_of(plan, id).dtype;
  return type == DType::f32 && loses_bits(plan, id) ? DType::f64 : type;
}

/// Whether the lanes hold parts of one total, rather than a total each.
constexpr bool is_across_lanes(const Plan& plan, int id) {
  return plan.loops[plan.terms[id].loop].vector > total_of(plan, id).loop;
}

/// Whether one pass over one loop, in one part, is all of it.
constexpr bool has_one_loop(const Plan& plan, const Kernel& kernel, int id) {
  const int parent = plan.loops[plan.terms[id].loop].parent;
  return parent == total_of(plan, id).loop && (parent != kernel.root || !kernel.divisible);
}

/// One pass over a loop. A loop has several where a reduction must finish before the rest can go on.
struct Sweep {
  /// Additions to a partial sum before it goes to its total. 32 keeps even a sum of equal terms within 1e-6.
  static constexpr Index most_additions = 32;
  static_assert(TransposedTile::iterations <= most_additions, "one chunk serves a loop's sums and its tiles");
  static constexpr Index endless = Index{1} << 62;

  int loop = none;
  Index shortest_part = 0;  // unless 0, the loop is split into `Parts`, which threads may share
  Index chunk = 0;          // unless 0, partial results go to their totals, and tiles move, after so many iterations
  Vector<int> begun{};      // the accumulate terms whose outermost loop this is
  Vector<int> inside{};     // those whose innermost loop this is
  Vector<int> tiled{};      // the accesses that go through tiles
  Vector<int> repeated{};   // the loads with a period
};

/// The order in which a kernel computes its terms: a tree of sweeps, listed depth first. Engines only execute it.
struct Schedule {
  struct Action {
    enum Kind : std::uint8_t {
      compute,  // `item` is a term
      spill,    // keeps the term's value, for each iteration of its loop, for a later sweep
      reload,
      sweep,  // `item` is a sweep, and each iteration of its loop runs the actions up to `end`
    };
    Kind kind = compute;
    int item = none, end = none;
  };

  Vector<Action> actions;
  Vector<Sweep> sweeps;

  /// Calls `engine.compute(term)`, `spill(term)` and `reload(term)`, and around the actions of each sweep, `open` and
  /// `close`. Those get an `Engine::Sweep`, which derives from `Sweep`.
  template <class Engine>
  constexpr void follow(Engine& engine, int position = 0, int end = none) const {
    for (end = end == none ? actions.size() : end; position < end;) {
      const Action action = actions[position++];
      if (action.kind == Action::compute) engine.compute(action.item);
      if (action.kind == Action::spill) engine.spill(action.item);
      if (action.kind == Action::reload) engine.reload(action.item);
      if (action.kind != Action::sweep) continue;
      typename Engine::Sweep open{sweeps[action.item]};
      engine.open(open);
      follow(engine, position, action.end);
      engine.close(open);
      position = action.end;
    }
  }
};

class Scheduler {
 public:
  /// A target without lanes spills only in registers, where it is free. `resident` says for each of the kernel's
  /// terms whether all its iterations fit there.
  constexpr Scheduler(const Plan& plan, int kernel, const bool* resident = nullptr)
      : plan_(plan), kernel_(plan.kernels[kernel]), terms_(plan.terms.begin()), resident_(resident) {}

  constexpr Schedule run() && {
    Vector<Entry> entries;
    for (int term = kernel_.first_term; term < kernel_.end_term; ++term) entries.push({term});
    iteration(kernel_.root, entries);
    return std::move(schedule_);
  }

 private:
  using Action = Schedule::Action;

  /// Outermost rows may not fit any cache, so spilling them must save more.
  static constexpr int worth_spilling_outermost = 12;

  struct Entry {
    int term = none;
    enum Action : std::uint8_t { compute, compute_and_spill, reload } action = compute;
  };

  /// What one iteration of a loop works out for each of its terms. A phase ends with sweeps of the inner loops, and a
  /// total is ready in the phase after its sweep.
  struct Timing {
    int phase = 0;
    std::uint64_t sweeps = 0;  // the phases whose sweep needs it
    int child = none;          // the loop directly under this one that holds it
    int weight = 0;
    bool awaited = false, last_shared = false, spilled = false;
  };

  /// Emits one iteration of `loop`. `entries` holds, operands first, all that the iteration must compute.
  constexpr void iteration(int loop, const Vector<Entry>& entries) {
    if (plan_.loops[loop].first_child == none) {
      for (const Entry& entry : entries) emit(entry);
      return;
    }
    Vector<Timing> storage(kernel_.end_term - kernel_.first_term);
    const Timings timings{storage.begin(), kernel_.first_term};
    const int last = assign_phases(loop, entries, timings);
    assign_sweeps(loop, entries, timings);
    if (last > 0 && choose_spills(loop, entries, timings)) assign_sweeps(loop, entries, timings);
    for (int phase = 0; phase <= last; ++phase) {
      for (const Entry& entry : entries)
        if (const Term& term = terms_[entry.term];
            term.loop == loop && term.kind != TermKind::store && timings[entry.term].phase == phase)
          emit(entry);
      for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
        sweep(child, phase, entries, timings);
    }
    for (const Entry& entry : entries)
      if (terms_[entry.term].loop == loop && terms_[entry.term].kind == TermKind::store) emit(entry);
  }

  struct Timings {
    Timing* all;
    int first;
    constexpr Timing& operator[](int term) const { return all[term - first]; }
  };

  /// Returns the last phase.
  [[nodiscard]] constexpr int assign_phases(int loop, const Vector<Entry>& entries, Timings timings) const {
    int last = 0;
    for (const Entry& entry : entries) {
      const Term& term = terms_[entry.term];
      Timing& timing = timings[entry.term];
      for (int inner = term.loop; inner != loop; inner = plan_.loops[inner].parent) timing.child = inner;
      if (entry.action == Entry::reload) continue;
      for (int i = 0; i < max_operands && term.operands[i] != none; ++i)
        if (const int ready = timings[term.operands[i]].phase; ready > timing.phase) timing.phase = ready;
      if (term.kind == TermKind::total && term.loop == loop) {
        ++timing.phase;
        timings[term.operands[0]].awaited = true;
      }
      if (timing.phase > last) last = timing.phase;
    }
    if (last >= 64) fail("a kernel has too many sweeps");
    return last;
  }

  /// Whatever nothing in this iteration waits for goes in the last sweep, so that stores follow all loads.
  constexpr void assign_sweeps(int loop, const Vector<Entry>& entries, Timings timings) const {
    int last = 0;
    for (const Entry& entry : entries) {
      Timing& timing = timings[entry.term];
      timing.sweeps = 0;
      if (timing.child != none && timing.phase > last) last = timing.phase;
    }
    for (int position = entries.size() - 1; position >= 0; --position) {
      const Term& term = terms_[entries[position].term];
      Timing& timing = timings[entries[position].term];
      if (term.loop == loop) continue;
      if (timing.awaited) timing.sweeps = std::uint64_t{1} << timing.phase;
      if (term.kind == TermKind::store ||
          (term.kind == TermKind::accumulate && total_of(plan_, entries[position].term).loop < loop))
        timing.sweeps = std::uint64_t{1} << last;
      const std::uint64_t computed = timing.spilled ? timing.sweeps & -timing.sweeps : timing.sweeps;
      for (int i = 0; i < max_operands && term.operands[i] != none; ++i) {
        Timing& operand = timings[term.operands[i]];
        operand.sweeps |= computed;
      }
    }
  }

  /// Spills the last value that sweeps share before they part ways, if recomputing it costs more.
  [[nodiscard]] constexpr bool choose_spills(int loop, const Vector<Entry>& entries, Timings timings) const {
    for (const Entry& entry : entries) {
      const Term& term = terms_[entry.term];
      for (int i = 0; term.loop != loop && i < max_operands && term.operands[i] != none; ++i)
        if (Timing& operand = timings[term.operands[i]]; operand.sweeps != timings[entry.term].sweeps)
          operand.last_shared = true;
    }
    const int least_weight = loop == kernel_.root ? worth_spilling_outermost : plan_.target.worth_spilling;
    bool any = false;
    for (const Entry& entry : entries) {
      const Term& term = terms_[entry.term];
      Timing& timing = timings[entry.term];
      if (term.loop == loop) continue;
      // A product must not be swept twice: its panel has moved on.
      const bool is_heavy = term.kind == TermKind::total || term.kind == TermKind::product;
      timing.weight = is_heavy                   ? worth_spilling_outermost
                      : term.pace != Sizes::zero ? plan_.target.worth_spilling
                                                 : cost_of(term);
      for (int i = 0; i < max_operands && term.operands[i] != none; ++i)
        timing.weight += timings[term.operands[i]].spilled ? 1 : timings[term.operands[i]].weight;
      if (timing.weight > worth_spilling_outermost) timing.weight = worth_spilling_outermost;
      timing.spilled =
          timing.last_shared && term.loop == timing.child && term.kind != TermKind::product &&
          (timing.sweeps & (timing.sweeps - 1)) != 0 &&
          (plan_.target.has_lanes ? timing.weight >= least_weight : resident_[entry.term - kernel_.first_term]);
      any = any || timing.spilled;
    }
    return any;
  }

  constexpr void sweep(int loop, int phase, const Vector<Entry>& entries, Timings timings) {
    const std::uint64_t now = std::uint64_t{1} << phase;
    Vector<Entry> inner;
    Sweep sweep{.loop = loop};
    bool multiplies = false;
    for (const Entry& entry : entries) {
      const Timing& timing = timings[entry.term];
      if (timing.child != loop || (timing.sweeps & now) == 0) continue;
      const bool is_first = (timing.sweeps & (now - 1)) == 0;
      inner.push({entry.term, !timing.spilled || timing.sweeps == now ? Entry::compute
                              : is_first                              ? Entry::compute_and_spill
                                                                      : Entry::reload});
      if (terms_[entry.term].pace != Sizes::zero && terms_[entry.term].loop == loop && (is_first || !timing.spilled))
        sweep.tiled.push(entry.term);
      if (terms_[entry.term].period != Sizes::zero) sweep.repeated.push(entry.term);
      multiplies = multiplies || terms_[entry.term].kind == TermKind::product;
      if (terms_[entry.term].kind != TermKind::accumulate) continue;
      if (timing.awaited) sweep.begun.push(entry.term);
      if (terms_[entry.term].loop == loop) sweep.inside.push(entry.term);
    }
    if (inner.empty()) return;
    divide(sweep, plan_.loops[loop].first_child == none && !multiplies);
    const int opener = schedule_.actions.push({Action::sweep, schedule_.sweeps.push(std::move(sweep))});
    iteration(loop, inner);
    schedule_.actions[opener].end = schedule_.actions.size();
  }

  constexpr void divide(Sweep& sweep, bool is_light) const {
    const Loop& loop = plan_.loops[sweep.loop];
    if (loop.parent == kernel_.root && kernel_.divisible)
      sweep.shortest_part = is_light ? plan_.target.shortest_part : 1;
    const Index iterations =
        Sweep::most_additions * (loop.vector == sweep.loop ? loop.copies * kernel_.lanes : loop.chains);
    bool has_chunks = !sweep.tiled.empty() && TransposedTile::needs_chunks(loop);
    Index length = sweep.tiled.empty() ? Sweep::endless : TransposedTile::iterations;
    for (const int id : sweep.inside) {
      has_chunks =
          has_chunks || !has_one_loop(plan_, kernel_, id) || loop.longest == dyn || loop.longest > 2 * iterations;
      if (loses_bits(plan_, id) && iterations < length) length = iterations;
    }
    if (has_chunks) sweep.chunk = length;
  }

  constexpr void emit(const Entry& entry) {
    schedule_.actions.push({entry.action == Entry::reload ? Action::reload : Action::compute, entry.term});
    if (entry.action == Entry::compute_and_spill) schedule_.actions.push({Action::spill, entry.term});
  }

  const Plan& plan_;
  const Kernel& kernel_;
  const Term* terms_;
  const bool* resident_;
  Schedule schedule_;
};

constexpr Schedule schedule(const Plan& plan, int kernel) { return Scheduler(plan, kernel).run(); }

}  // namespace weft::detail
