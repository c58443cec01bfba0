// Merges a kernel's contiguous loops, and chooses by cost which ones run in SIMD lanes.
#pragma once

#include "weft/graph/op.hpp"
#include "weft/passes/plan.hpp"

namespace weft::detail {

/// Roughly, vector instructions.
constexpr int cost_of(const Term& term) {
  if (term.kind == TermKind::elementwise || term.kind == TermKind::accumulate) return term.op->cost;
  return term.kind == TermKind::constant ? 0 : 1;
}

class Vectoriser {
 public:
  constexpr Vectoriser(Plan& plan, Target target)
      : plan_(plan),
        sizes_(plan.graph.sizes),
        target_(target),
        first_term_(plan.loops.size(), none),
        next_term_(plan.terms.size()),
        vectorised_(plan.loops.size()),
        tiled_(plan.loops.size()) {}

  constexpr void run() {
    for (Kernel& kernel : plan_.kernels) {
      for (int id = kernel.first_term; id < kernel.end_term; ++id) {
        int& first = first_term_[plan_.terms[id].loop];
        next_term_[id] = first;
        first = id;
      }
      lanes_ = kernel.lanes = target_.register_bytes / lane_bytes(kernel);
      prune(kernel.root);
      merge_below(kernel.root);
      tile_below(kernel.root);
      for (int loop = plan_.loops[kernel.root].first_child; loop != none; loop = plan_.loops[loop].next_sibling) {
        choose(loop);
        assign(loop, none);
      }
      weigh(kernel);
    }
  }

 private:
  /// A dyn extent is taken to be this long.
  static constexpr Index usual_extent = 256;
  /// Turns of an innermost loop below which no body is heavy enough to repay waking a thread.
  static constexpr Index least_divisible_work = 8192;
  /// Costs in the unit of `cost_of`. Walking across rows wastes some of each cache line and defeats prefetching.
  static constexpr double cost_of_tail = 3, cost_of_fold = 8, cost_across_rows = 1.5;

  /// The narrowest lane that fills a register. Wider types take two, and narrower ones part of one.
  [[nodiscard]] constexpr int lane_bytes(const Kernel& kernel) const {
    int in_loops = 1;  // one bit for each width
    int widest = 1;
    for (int id = kernel.first_term; id < kernel.end_term; ++id) {
      const Term& term = plan_.terms[id];
      const int bytes = bytes_of(term.dtype);
      if (bytes > widest) widest = bytes;
      if (term.loop != kernel.root) in_loops |= bytes;
      if (term.kind == TermKind::accumulate && bytes == 4) widest = 8;  // its total may be wider
    }
    const int chosen = (in_loops & 4) != 0 ? 4 : in_loops >= 8 ? 8 : in_loops >= 2 ? 2 : 1;
    return chosen < 4 && widest >= 4 ? 4 : chosen;  // floats never take two
  }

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
        Loop& inner = plan_.loops[outer.first_child];
        if (inner.next_sibling != none || !runs_on(outer, inner, outer.first_child)) break;
        sizes_.exprs[outer.counter].kind = SizeKind::probe;
        inner.extent = sizes_.multiply(outer.extent, inner.extent);
        inner.parent = parent;
        inner.next_sibling = outer.next_sibling;
        *link = outer.first_child;
      }
      merge_below(*link);
    }
  }

  constexpr bool runs_on(const Loop& outer, const Loop& inner, int loop) {
    const auto continues = [&](Size offset) {
      return sizes_.stride(offset, outer.depth) == sizes_.multiply(sizes_.stride(offset, inner.depth), inner.extent);
    };
    for (int id = first_term_[loop]; id != none; id = next_term_[id]) {
      const Term& term = plan_.terms[id];
      if (is_addressed(term.kind) && !continues(term.offset)) return false;
      if (term.kind != TermKind::product) continue;
      const PanelProduct& product = plan_.products[static_cast<int>(term.bits)];
      if (!continues(product.row) || !continues(product.left.offset) || !continues(product.right.offset)) return false;
    }
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      if (!runs_on(outer, inner, child)) return false;
    return true;
  }

  /// In a transposing copy, one access or the other crosses rows. With the loops exchanged and the outer one in lanes,
  /// a strip of rows is read side by side, so each cache line is used up while it is in L1, and stores stay whole.
  constexpr void tile_below(int parent) {
    for (int id = plan_.loops[parent].first_child; id != none; id = plan_.loops[id].next_sibling) {
      Loop& outer = plan_.loops[id];
      if (outer.first_child == none) continue;
      Loop& inner = plan_.loops[outer.first_child];
      if (first_term_[id] != none || inner.next_sibling != none || inner.first_child != none) {
        tile_below(id);
        continue;
      }
      bool crosses = false;
      bool may_exchange = true;
      for (int term = first_term_[outer.first_child]; term != none; term = next_term_[term]) {
        const Term& access = plan_.terms[term];
        if (access.kind == TermKind::accumulate || access.kind == TermKind::index || access.kind == TermKind::product ||
            (access.kind == TermKind::store && access.op_id != 0))
          may_exchange = false;
        if (access.kind != TermKind::load) continue;
        const Size along = sizes_.stride(access.offset, inner.depth);
        if (along != Sizes::zero && along != Sizes::one && sizes_.stride(access.offset, outer.depth) == Sizes::one)
          crosses = true;
      }
      if (!crosses || !may_exchange || turns(id) < 2 * lanes_ || turns(outer.first_child) < 2 * lanes_) continue;
      std::swap(outer.extent, inner.extent);
      std::swap(outer.counter, inner.counter);
      std::swap(outer.depth, inner.depth);
      tiled_[id] = true;
    }
  }

  /// Decides whether threads may share a kernel. Additive stores could collide, and must keep their order.
  constexpr void weigh(Kernel& kernel) {
    for (int id = kernel.first_term; id < kernel.end_term; ++id)
      if (plan_.terms[id].kind == TermKind::store && plan_.terms[id].op_id != 0) return;
    if (!exceeds(kernel.root, least_divisible_work)) return;
    kernel.divisible = true;
    kernel.work = work_in(kernel.root);
  }
  [[nodiscard]] constexpr bool exceeds(int loop, Index turns) const {
    const Index extent = sizes_.value_or(plan_.loops[loop].extent, turns + 1);
    if (extent > turns || has_product(loop)) return true;
    for (int child = plan_.loops[loop].first_child; child != none && extent > 0;
         child = plan_.loops[child].next_sibling)
      if (exceeds(child, turns / extent)) return true;
    return false;
  }
  constexpr Size work_in(int loop) {
    Index cost = 0;
    Size work = Sizes::zero;
    for (int id = first_term_[loop]; id != none; id = next_term_[id]) {
      const Term& term = plan_.terms[id];
      cost += cost_of(term);
      if (term.kind != TermKind::product) continue;
      const PanelProduct& product = plan_.products[static_cast<int>(term.bits)];
      work = sizes_.add(work, sizes_.multiply(product.columns, product.depth));
    }
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      work = sizes_.add(work, work_in(child));
    work = sizes_.add(work, sizes_.constant(plan_.loops[loop].vector == none ? cost * lanes_ : cost));
    return sizes_.multiply(work, plan_.loops[loop].extent);
  }

  [[nodiscard]] constexpr Index turns(int loop) const {
    const Index extent = sizes_.value_or(plan_.loops[loop].extent, usual_extent);
    return extent < 1 ? 1 : extent > 1'000'000 ? 1'000'000 : extent;
  }

  /// The least cost of one run of `loop`. Notes whether that takes making it the vector loop.
  constexpr double choose(int loop) {
    double turn = 1;
    for (int id = first_term_[loop]; id != none; id = next_term_[id]) turn += cost_of(plan_.terms[id]);
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      turn += choose(child);
    const double scalar = turn * static_cast<double>(turns(loop));
    if (has_product(loop)) return scalar;
    const Index steps = (turns(loop) + lanes_ - 1) / lanes_;
    const double vector = cost_in_lanes(loop, loop, static_cast<double>(steps));
    // Strides make both ways slow, and then lanes are the safer bet: they also hide latency.
    vectorised_[loop] =
        tiled_[loop] || vector < scalar || (plan_.loops[loop].first_child == none && turns(loop) >= lanes_);
    return vectorised_[loop] ? vector : scalar;
  }

  [[nodiscard]] constexpr bool has_product(int loop) const {
    if (plan_.products.empty()) return false;
    for (int id = first_term_[loop]; id != none; id = next_term_[id])
      if (plan_.terms[id].kind == TermKind::product) return true;
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      if (has_product(child)) return true;
    return false;
  }

  /// The cost of `steps` turns of `loop`, which is the vector loop `vector` or lies in it.
  constexpr double cost_in_lanes(int vector, int loop, double steps) {
    const int depth = plan_.loops[vector].depth;
    const double tail = turns(vector) < lanes_ ? cost_of_tail : 1;
    double turn = 1;
    double once = 0;
    for (int id = first_term_[loop]; id != none; id = next_term_[id]) {
      const Term& term = plan_.terms[id];
      if (term.kind == TermKind::accumulate && plan_.terms[id + 1].loop < vector) once += cost_of_fold;
      if (!is_addressed(term.kind) || term.kind == TermKind::position) {
        turn += cost_of(term);
        continue;
      }
      const Size stride = sizes_.stride(term.offset, depth);
      const int index = term.operands[term.kind == TermKind::store ? 1 : 0];
      const bool scattered = term.kind != TermKind::load_panel && index != none && plan_.terms[index].loop >= vector;
      const double by_lane = (term.kind == TermKind::store ? 1.5 : 1) * lanes_;
      const double whole = scattered                                               ? by_lane
                           : stride == Sizes::zero && term.kind != TermKind::store ? 1
                           : stride == Sizes::one                                  ? tail
                           : may_be_one(stride)                                    ? tail + 1
                                                                                   : by_lane;
      turn += loop == vector || stride == Sizes::zero ? whole : whole * cost_across_rows;
    }
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      turn += cost_in_lanes(vector, child, static_cast<double>(turns(child)));
    return turn * steps + once;
  }

  [[nodiscard]] constexpr bool may_be_one(Size stride) const {
    return sizes_[stride].is_stride || sizes_[stride].kind == SizeKind::less;
  }

  struct Body {
    int cost = 0, accumulators = 0;
  };

  /// Marks the vector loop of everything under `loop`, and returns what the costliest innermost loop there holds.
  constexpr Body assign(int loop, int vector) {
    if (vector == none && vectorised_[loop]) vector = loop;
    plan_.loops[loop].vector = vector;
    Body body;
    for (int id = first_term_[loop]; id != none; id = next_term_[id]) {
      Term& term = plan_.terms[id];
      if (vector != none && is_addressed(term.kind))
        term.stride = sizes_.stride(term.offset, plan_.loops[vector].depth);
      body.cost += cost_of(term);
      if (term.kind == TermKind::accumulate) ++body.accumulators;
    }
    if (plan_.loops[loop].first_child != none) body = {};
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      if (const Body inner = assign(child, vector); inner.cost > body.cost) body = inner;
    Loop& own = plan_.loops[loop];
    if (vector == loop) own.copies = copies_for(loop, body);
    own.reach =
        own.first_child == none ? own.extent : sizes_.add(own.extent, sizes_.constant(Index{own.copies - 1} * lanes_));
    return body;
  }

  /// An accumulator waits about four cycles for its last addition, so a light body needs several in flight. Around
  /// an inner loop, copies also widen the strip of each row that one pass covers.
  [[nodiscard]] constexpr int copies_for(int loop, Body body) const {
    const bool is_innermost = plan_.loops[loop].first_child == none;
    int copies = body.accumulators == 0 ? (is_innermost && body.cost > 8 ? 1 : 2)
                 : is_innermost         ? (body.cost > 16 * body.accumulators + 16 ? 1 : 4)
                                        : (body.cost > 32   ? 1
                                           : body.cost > 12 ? 4
                                                            : target_.registers / 2);
    if (copies > 8) copies = 8;
    while (copies > 1 && (copies - 1) * lanes_ >= turns(loop)) --copies;
    return copies;
  }

  Plan& plan_;
  Sizes& sizes_;
  Target target_;
  int lanes_ = 1;
  Vector<int> first_term_, next_term_;  // the terms directly in each loop
  Vector<bool> vectorised_, tiled_;
};

}  // namespace weft::detail
