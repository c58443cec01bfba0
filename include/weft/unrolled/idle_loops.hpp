// Finds loops whose iterations do nothing but start empty loops. The other extents of an empty array can be enormous.
#pragma once

#include "weft/plan/plan.hpp"
#include "weft/simd/target.hpp"

namespace weft::detail {

constexpr bool may_be_empty(const Plan& plan, int loop) {
  const Size extent = plan.loops[loop].extent;
  return plan.graph.sizes[extent].depths == 0 && plan.graph.sizes.value_or(extent, 0) == 0;
}

constexpr bool may_be_idle(const Plan& plan, const Kernel& kernel, int loop) {
  if (plan.loops[loop].first_child == none) return false;
  for (int child = plan.loops[loop].first_child; child != none; child = plan.loops[child].next_sibling)
    if (!may_be_empty(plan, child) && !may_be_idle(plan, kernel, child)) return false;
  for (int id = kernel.first_term; id < kernel.end_term; ++id) {
    const Term& term = plan.terms[id];
    if (term.loop == loop &&
        (term.kind == TermKind::store || term.kind == TermKind::accumulate || term.kind == TermKind::index))
      return false;
  }
  return true;
}

inline namespace WEFT_DETAIL_ARCH {

/// Whether a loop that `may_be_idle` is, given its first child.
template <int Child, class F>
WEFT_DETAIL_INLINE bool is_idle(const F& frame) {
  constexpr Loop child = F::plan.loops[Child];
  bool does_nothing = false;
  if constexpr (may_be_empty(F::plan, Child)) does_nothing = frame.template size<child.extent>() <= 0;
  if constexpr (may_be_idle(F::plan, F::kernel, Child))
    does_nothing = does_nothing || is_idle<child.first_child>(frame);
  if constexpr (child.next_sibling != none) does_nothing = does_nothing && is_idle<child.next_sibling>(frame);
  return does_nothing;
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
