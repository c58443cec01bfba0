// Orders a kernel's terms into sweeps of its loops, and parks costly values that several sweeps need.
#pragma once

#include "weft/passes/emitter.hpp"
#include "weft/passes/vectorise.hpp"

namespace weft::detail {

/// `Out` is `Emitter`, or the run-time engine's `TileEmitter`, which has the same members.
template <class Out>
class Scheduler {
 public:
  constexpr Scheduler(const Plan& plan, int kernel, Out& emitter)
      : plan_(plan), kernel_(plan.kernels[kernel]), terms_(plan.terms.begin()), emitter_(emitter) {}

  constexpr auto run() && {
    Vector<Entry> entries;
    for (int term = kernel_.first_term; term < kernel_.end_term; ++term) entries.push({term});
    turn(kernel_.root, entries);
    return std::move(emitter_).finish();
  }

 private:
  /// A parked value costs a store and a load. Outermost rows may not fit any cache, so they must save more.
  static constexpr int worth_parking = Out::worth_parking, worth_parking_outermost = 12;

  struct Entry {
    int term = none;
    enum Action : std::uint8_t { compute, compute_and_park, unpark } action = compute;
  };

  /// What one turn of a loop works out for each of its terms. A phase ends with sweeps of the inner loops, and a total
  /// is ready in the phase after its sweep.
  struct Timing {
    int phase = 0;
    std::uint64_t sweeps = 0;  // the phases whose sweep needs it
    int child = none;          // the loop directly under this one that holds it
    int weight = 0;
    bool awaited = false, last_shared = false, parked = false;
  };

  /// Emits one turn of `loop`. `entries` holds, operands first, all that the turn must compute.
  constexpr void turn(int loop, const Vector<Entry>& entries) {
    if (plan_.loops[loop].first_child == none) {
      for (const Entry& entry : entries) emit(entry);
      return;
    }
    Vector<Timing> storage(kernel_.end_term - kernel_.first_term);
    const Timings timings{storage.begin(), kernel_.first_term};
    const int last = assign_phases(loop, entries, timings);
    assign_sweeps(loop, entries, timings);
    if (last > 0 && choose_parks(loop, entries, timings)) assign_sweeps(loop, entries, timings);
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
      if (entry.action == Entry::unpark) continue;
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

  /// Whatever nothing in this turn waits for goes in the last sweep, so that stores follow all loads.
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
      const std::uint64_t computed = timing.parked ? timing.sweeps & -timing.sweeps : timing.sweeps;
      for (int i = 0; i < max_operands && term.operands[i] != none; ++i) {
        Timing& operand = timings[term.operands[i]];
        operand.sweeps |= computed;
      }
    }
  }

  /// Parks the last value that sweeps share before they part ways, if recomputing it costs more.
  [[nodiscard]] constexpr bool choose_parks(int loop, const Vector<Entry>& entries, Timings timings) const {
    for (const Entry& entry : entries) {
      const Term& term = terms_[entry.term];
      for (int i = 0; term.loop != loop && i < max_operands && term.operands[i] != none; ++i)
        if (Timing& operand = timings[term.operands[i]]; operand.sweeps != timings[entry.term].sweeps)
          operand.last_shared = true;
    }
    bool any = false;
    for (const Entry& entry : entries) {
      const Term& term = terms_[entry.term];
      Timing& timing = timings[entry.term];
      if (term.loop == loop) continue;
      // A product must not be swept twice: its panel has moved on.
      const bool is_heavy = term.kind == TermKind::total || term.kind == TermKind::product;
      timing.weight = is_heavy ? worth_parking_outermost : term.pace != Sizes::zero ? worth_parking : cost_of(term);
      for (int i = 0; i < max_operands && term.operands[i] != none; ++i)
        timing.weight += timings[term.operands[i]].parked ? 1 : timings[term.operands[i]].weight;
      if (timing.weight > worth_parking_outermost) timing.weight = worth_parking_outermost;
      timing.parked = timing.last_shared && term.loop == timing.child && term.kind != TermKind::product &&
                      (timing.sweeps & (timing.sweeps - 1)) != 0 &&
                      timing.weight >= (loop == kernel_.root ? worth_parking_outermost : worth_parking);
      any = any || timing.parked;
    }
    return any;
  }

  constexpr void sweep(int loop, int phase, const Vector<Entry>& entries, Timings timings) {
    const std::uint64_t now = std::uint64_t{1} << phase;
    Vector<Entry> inner;
    Accumulators::Sweep sweep{.loop = loop};
    for (const Entry& entry : entries) {
      const Timing& timing = timings[entry.term];
      if (timing.child != loop || (timing.sweeps & now) == 0) continue;
      const bool is_first = (timing.sweeps & (now - 1)) == 0;
      inner.push({entry.term, !timing.parked || timing.sweeps == now ? Entry::compute
                              : is_first                             ? Entry::compute_and_park
                                                                     : Entry::unpark});
      if (terms_[entry.term].pace != Sizes::zero && terms_[entry.term].loop == loop && (is_first || !timing.parked))
        sweep.tiled.push(entry.term);
      if (terms_[entry.term].period != Sizes::zero) sweep.repeated.push(entry.term);
      if (terms_[entry.term].kind != TermKind::accumulate) continue;
      if (timing.awaited) sweep.begun.push(entry.term);
      if (terms_[entry.term].loop == loop) sweep.inside.push(entry.term);
    }
    if (inner.empty()) return;
    emitter_.open(sweep);
    turn(loop, inner);
    emitter_.close(sweep);
  }

  constexpr void emit(const Entry& entry) {
    if (entry.action == Entry::unpark) return emitter_.unpark(entry.term);
    emitter_.compute(entry.term);
    if (entry.action == Entry::compute_and_park) emitter_.park(entry.term);
  }

  const Plan& plan_;
  const Kernel& kernel_;
  const Term* terms_;
  Out& emitter_;
};

constexpr Program schedule(const Plan& plan, int kernel) {
  Emitter emitter(plan, plan.kernels[kernel]);
  return Scheduler(plan, kernel, emitter).run();
}

}  // namespace weft::detail
