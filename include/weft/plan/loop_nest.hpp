// The loops of a plan's kernels with the terms in each, and the changes to them that keep a kernel's meaning.
#pragma once

#include <utility>

#include "weft/plan/plan.hpp"

namespace weft::detail {

class LoopNest {
 public:
  constexpr explicit LoopNest(Plan& plan)
      : plan_(plan), sizes_(plan.graph.sizes), first_term_(plan.loops.size(), none), next_term_(plan.terms.size()) {
    for (int id = 0; id < plan.terms.size(); ++id) link(id);
  }

  /// The terms directly in a loop are a list that ends with `none`.
  [[nodiscard]] constexpr int first_term(int loop) const { return first_term_[loop]; }
  [[nodiscard]] constexpr int next_term(int term) const { return next_term_[term]; }

  /// Unlinks the loops that hold nothing, and reports whether `loop` holds anything.
  constexpr bool prune(int loop) {
    for (int* link = &plan_.loops[loop].first_child; *link != none;) {
      if (prune(*link)) {
        link = &plan_.loops[*link].next_sibling;
      } else {
        *link = plan_.loops[*link].next_sibling;
      }
    }
    return first_term_[loop] != none || plan_.loops[loop].first_child != none;
  }

  /// A loop that holds only one other loop vanishes into it, if every address runs straight on from one to the next.
  constexpr void merge_below(int parent) {
    for (int* link = &plan_.loops[parent].first_child; *link != none; link = &plan_.loops[*link].next_sibling) {
      for (Loop outer = plan_.loops[*link]; first_term_[*link] == none; outer = plan_.loops[*link]) {
        const Loop& inner = plan_.loops[outer.first_child];
        if (inner.next_sibling != none || !all_run_on(outer, inner, outer.first_child)) break;
        sizes_.exprs[outer.counter].kind = SizeKind::probe;  // which makes it 0 in every address at once
        absorb(*link);
      }
      merge_below(*link);
    }
  }

  /// Whether an address runs straight on from the last iteration of `inner` to the next iteration of `outer`.
  constexpr bool runs_on(Size offset, const Loop& outer, const Loop& inner) {
    return sizes_.stride(offset, outer.depth) == sizes_.multiply(sizes_.stride(offset, inner.depth), inner.extent);
  }
  /// The only loop within the one that `link` names takes its place and its iterations. Addresses are left as they are.
  constexpr void absorb(int& link) {
    const Loop& outer = plan_.loops[link];
    Loop& inner = plan_.loops[outer.first_child];
    inner.extent = sizes_.multiply(outer.extent, inner.extent);
    inner.parent = outer.parent;
    inner.next_sibling = outer.next_sibling;
    link = outer.first_child;
  }

  [[nodiscard]] constexpr bool holds_only_innermost(int loop) const {
    const int inner = plan_.loops[loop].first_child;
    return inner != none && first_term_[loop] == none && plan_.loops[inner].next_sibling == none &&
           plan_.loops[inner].first_child == none;
  }

  /// Whether `loop` holds nothing but one innermost loop, whose iterations may run in any order.
  [[nodiscard]] constexpr bool may_exchange(int loop) const {
    if (!holds_only_innermost(loop)) return false;
    for (int id = first_term_[plan_.loops[loop].first_child]; id != none; id = next_term_[id])
      if (const Term& term = plan_.terms[id]; term.kind == TermKind::accumulate || term.kind == TermKind::index ||
                                              term.kind == TermKind::product ||
                                              (term.kind == TermKind::store && term.op_id != 0))
        return false;
    return true;
  }
  constexpr void exchange(int loop) {
    Loop& outer = plan_.loops[loop];
    Loop& inner = plan_.loops[outer.first_child];
    std::swap(outer.extent, inner.extent);
    std::swap(outer.counter, inner.counter);
    std::swap(outer.depth, inner.depth);
  }

  /// Whether a product lies in `loop`, at any depth.
  [[nodiscard]] constexpr bool has_product(int loop) const {
    if (plan_.products.empty()) return false;
    for (int id = first_term_[loop]; id != none; id = next_term_[id])
      if (plan_.terms[id].kind == TermKind::product) return true;
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      if (has_product(child)) return true;
    return false;
  }

  /// The same kernel with loops and terms of its own, at the end of the plan's lists.
  constexpr Kernel copy(const Kernel& kernel) {
    Vector<int> renamed(plan_.loops.size());
    Kernel twin{.root = copy_loop(kernel.root, none, renamed), .first_term = plan_.terms.size(), .lanes = kernel.lanes};
    for (int id = kernel.first_term; id < kernel.end_term; ++id) {
      Term term = plan_.terms[id];
      term.loop = renamed[term.loop];
      for (int i = 0; i < max_operands && term.operands[i] != none; ++i)
        term.operands[i] += twin.first_term - kernel.first_term;
      next_term_.push(none);
      link(plan_.terms.push(term));
    }
    twin.end_term = plan_.terms.size();
    return twin;
  }
  /// Takes back the latest copy.
  constexpr void discard(const Kernel& twin) {
    plan_.loops.shrink(twin.root);
    first_term_.shrink(twin.root);
    plan_.terms.shrink(twin.first_term);
    next_term_.shrink(twin.first_term);
  }

 private:
  constexpr void link(int id) {
    int& first = first_term_[plan_.terms[id].loop];
    next_term_[id] = first;
    first = id;
  }

  constexpr bool all_run_on(const Loop& outer, const Loop& inner, int loop) {
    const auto continues = [&](Size offset) { return runs_on(offset, outer, inner); };
    for (int id = first_term_[loop]; id != none; id = next_term_[id]) {
      const Term& term = plan_.terms[id];
      if (is_addressed(term.kind) && !continues(term.offset)) return false;
      if (term.kind != TermKind::product) continue;
      const PanelProduct& product = product_of(plan_, term);
      if (!continues(product.row) || !continues(product.left.offset) || !continues(product.right.offset)) return false;
    }
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      if (!all_run_on(outer, inner, child)) return false;
    return true;
  }

  constexpr int copy_loop(int loop, int parent, Vector<int>& renamed) {
    const Loop own = plan_.loops[loop];
    const int twin =
        plan_.loops.push({.parent = parent, .depth = own.depth, .extent = own.extent, .counter = own.counter});
    renamed[loop] = twin;
    first_term_.push(none);
    for (int child = own.first_child, last = none; child != none; child = plan_.loops[child].next_sibling) {
      const int next = copy_loop(child, twin, renamed);
      (last == none ? plan_.loops[twin].first_child : plan_.loops[last].next_sibling) = next;
      last = next;
    }
    return twin;
  }

  Plan& plan_;
  Sizes& sizes_;
  Vector<int> first_term_, next_term_;
};

}  // namespace weft::detail
