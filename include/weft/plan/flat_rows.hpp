// Runs a loop over short rows as one flat loop, although it also reads a row that is broadcast to all the others.
//
// In `points - centre`, every address but that of `centre` runs straight on from one row to the next. With `centre`
// repeated in scratch memory, a SIMD step can span several rows.
#pragma once

#include "weft/plan/loop_nest.hpp"

namespace weft::detail {

class FlatRows {
 public:
  /// Longer rows fill their lanes anyway, and fewer would not repay the repeating.
  static constexpr Index longest = 64, fewest = 16;

  constexpr FlatRows(Plan& plan, LoopNest& nest) : plan_(plan), sizes_(plan.graph.sizes), nest_(nest) {}

  /// An outermost loop that `flatten` accepts, or `none`.
  constexpr int find(int root) {
    for (int rows = plan_.loops[root].first_child; rows != none; rows = plan_.loops[rows].next_sibling)
      if (suits(rows)) return rows;
    return none;
  }

  /// The loop within `rows` takes its place, and runs over all the elements.
  constexpr void flatten(int rows) {
    const Loop outer = plan_.loops[rows];
    Loop& inner = plan_.loops[outer.first_child];
    for (int id = nest_.first_term(outer.first_child); id != none; id = nest_.next_term(id)) {
      Term& term = plan_.terms[id];
      if (!is_addressed(term.kind)) continue;
      if (!nest_.runs_on(term.offset, outer, inner)) term.period = inner.extent;
      term.offset = at_start(sizes_, term.offset, 1U << outer.depth);
    }
    int* link = &plan_.loops[outer.parent].first_child;
    while (*link != rows) link = &plan_.loops[*link].next_sibling;
    nest_.absorb(*link);
  }

 private:
  constexpr bool suits(int rows) {
    if (!nest_.holds_only_innermost(rows)) return false;
    const Loop outer = plan_.loops[rows];
    const Loop inner = plan_.loops[outer.first_child];
    if (sizes_.value_or(outer.extent, fewest) < fewest || sizes_.value_or(inner.extent, longest) > longest)
      return false;
    for (int id = nest_.first_term(outer.first_child); id != none; id = nest_.next_term(id)) {
      const Term& term = plan_.terms[id];
      if (term.kind == TermKind::product || term.kind == TermKind::load_panel) return false;
      if (!is_addressed(term.kind) || nest_.runs_on(term.offset, outer, inner)) continue;
      if (term.kind != TermKind::load || term.operands[0] != none || uses(term.offset, outer.depth)) return false;
    }
    return true;
  }

  [[nodiscard]] constexpr bool uses(Size size, int depth) const { return (sizes_[size].depths >> depth & 1U) != 0; }

  Plan& plan_;
  Sizes& sizes_;
  LoopNest& nest_;
};

}  // namespace weft::detail
