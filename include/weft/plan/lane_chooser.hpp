// Chooses by cost which of a kernel's loops run in SIMD lanes, and how each access then reaches memory.
#pragma once

#include <algorithm>
#include <cstdint>

#include "weft/graph/op.hpp"
#include "weft/plan/loop_nest.hpp"

namespace weft::detail {

/// Roughly, vector instructions.
constexpr int cost_of(const Term& term) {
  if (term.kind == TermKind::elementwise || term.kind == TermKind::accumulate) return term.op->cost;
  return term.kind == TermKind::constant ? 0 : 1;
}

/// What the costs assume of the sizes that only a run will know. By default, extents are long and views row-major.
struct Guess {
  Size short_extent = none;
  Index iterations = 0;  // of `short_extent`
  bool column_major = false;
};

/// Tells one choice of vector loops from another.
using Choice = std::uint64_t;

class LaneChooser {
 public:
  /// `may_transpose` allows transposed tiles, which cost a call and some scratch memory.
  constexpr LaneChooser(Plan& plan, LoopNest& nest, const Kernel& kernel, Guess guess, bool may_transpose)
      : plan_(plan),
        target_(plan.target),
        sizes_(plan.graph.sizes),
        nest_(nest),
        root_(kernel.root),
        lanes_(kernel.lanes),
        guess_(guess),
        may_transpose_(may_transpose) {}

  /// Orders the loops and sets `Loop::vector`.
  constexpr Choice run() {
    Choice choice = 0;
    for (int loop = plan_.loops[root_].first_child; loop != none; loop = plan_.loops[loop].next_sibling) {
      choose(loop);
      mark(loop, none, choice);
    }
    return choice;
  }

  [[nodiscard]] constexpr Index iterations(int loop) const {
    const Size size = plan_.loops[loop].extent;
    const Index extent = size == guess_.short_extent ? guess_.iterations : sizes_.value_or(size, usual_extent);
    return extent < 1 ? 1 : extent > 1'000'000 ? 1'000'000 : extent;
  }

  /// Whether an access should go through a transposed tile: its lanes lie in different rows, but its own loop runs
  /// along them.
  constexpr bool wants_transposing(const Term& term, int vector) {
    const bool is_plain = term.kind == TermKind::load
                              ? term.operands[0] == none
                              : term.kind == TermKind::store && term.operands[1] == none && term.op_id == 0;
    if (!may_transpose_ || !is_plain || term.loop == vector || bytes_of(term.dtype) < 4) return false;
    const Size stride = along(term, vector);
    return stride != Sizes::zero && !is_unit(stride) && is_unit(along(term, term.loop));
  }

 private:
  /// A dyn extent is taken to be this long.
  static constexpr Index usual_extent = 1024;
  /// For each register that passes through a tile, and for each tile.
  static constexpr double cost_of_transposing = 4, cost_of_tile = 16;

  constexpr Size along(const Term& term, int loop) { return sizes_.stride(term.offset, plan_.loops[loop].depth); }

  /// Whether a stride is 1, or likely to be. A comparison is the stride of an axis that `broadcast_to` may stretch.
  [[nodiscard]] constexpr bool is_unit(Size stride) const {
    const SizeExpr& expr = sizes_[stride];
    return stride == Sizes::one || expr.kind == SizeKind::less ||
           expr.axis == (guess_.column_major ? StrideAxis::first : StrideAxis::last) || expr.axis == StrideAxis::only;
  }

  /// Whether some access of this kind, in the loop under `outer`, runs along `outer` and so crosses rows.
  constexpr bool crosses(int outer, TermKind kind) {
    const int inner = plan_.loops[outer].first_child;
    for (int id = nest_.first_term(inner); id != none; id = nest_.next_term(id))
      if (const Term& term = plan_.terms[id]; term.kind == kind)
        if (const Size stride = along(term, inner); stride != Sizes::zero && !is_unit(stride))
          if (is_unit(along(term, outer))) return true;
    return false;
  }

  /// Puts the loop along which stores run inside. If a load then crosses rows, this is a transposing copy. With the
  /// loops exchanged and the outer one in lanes, a strip of rows is read side by side, so each cache line is used up
  /// while it is in L1, and stores stay whole. Returns whether it is such a strip.
  constexpr bool order(int loop) {
    if (!nest_.may_exchange(loop)) return false;
    if (crosses(loop, TermKind::store)) nest_.exchange(loop);
    if (!crosses(loop, TermKind::load) || iterations(loop) < 2 * lanes_ ||
        iterations(plan_.loops[loop].first_child) < 2 * lanes_)
      return false;
    nest_.exchange(loop);
    return true;
  }

  /// The least cost of one run of `loop`. Makes it its own vector loop if that takes it.
  constexpr double choose(int loop) {
    const bool is_strip = order(loop);
    // A tile fills its lanes from as many loops as it takes, and has the terms of all of them in lanes.
    const bool is_tiled = target_.tile_bytes > 0;
    double iteration = 1;
    double entering = target_.cost_of_entering;
    for (int id = nest_.first_term(loop); id != none; id = nest_.next_term(id)) {
      iteration += cost_of(plan_.terms[id]);
      if (plan_.terms[id].kind == TermKind::accumulate) entering = target_.cost_of_entering + target_.cost_of_chunks;
    }
    if (is_tiled) iteration /= lanes_;
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      iteration += choose(child);
    const double scalar = iteration * static_cast<double>(iterations(loop));
    Loop& own = plan_.loops[loop];
    own.vector = none;
    if (nest_.has_product(loop)) return scalar;
    const Index steps = (iterations(loop) + lanes_ - 1) / lanes_;
    const double vector =
        cost_in_lanes(loop, loop,
                      is_tiled ? static_cast<double>(iterations(loop)) / lanes_ : static_cast<double>(steps)) +
        (sizes_.is_constant(own.extent) ? 0 : entering);
    // Strides make both ways slow, and then lanes are the safer bet: they also hide latency.
    if (!is_strip && vector >= scalar && (own.first_child != none || (iterations(loop) < lanes_ && !is_tiled)))
      return scalar;
    own.vector = loop;
    return vector;
  }

  /// The cost of `steps` iterations of `loop`, which is the vector loop `vector` or lies in it.
  constexpr double cost_in_lanes(int vector, int loop, double steps) {
    double iteration = 1;
    double once = 0;
    for (int id = nest_.first_term(loop); id != none; id = nest_.next_term(id)) {
      const Term& term = plan_.terms[id];
      if (term.kind == TermKind::accumulate && total_of(plan_, id).loop < vector) once += target_.cost_of_fold;
      // A tile fills the lanes of all else from other loops.
      if (term.kind == TermKind::accumulate && target_.tile_bytes > 0 && loop != vector && iterations(vector) < lanes_)
        iteration += 2.0 * lanes_ / static_cast<double>(iterations(vector));
      if (!is_addressed(term.kind) || term.kind == TermKind::position) {
        iteration += cost_of(term);
      } else if (target_.tile_bytes > 0) {
        iteration += cost_in_tile(term, vector);
      } else if (wants_transposing(term, vector)) {
        iteration += cost_of_transposing;
        once += cost_of_tile;
      } else {
        iteration += cost_of_access(term, vector);
      }
    }
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      iteration += cost_in_lanes(vector, child, static_cast<double>(iterations(child)));
    return iteration * steps + once;
  }

  /// A tile transposes along any loop with a short stride, and only once for the loops that an access ignores.
  constexpr double cost_in_tile(const Term& term, int vector) {
    const Size across = along(term, vector);
    if (across == Sizes::zero || is_unit(across)) return 1;
    double cost = std::max<double>(lanes_, 2 * cost_of_transposing);  // element by element
    double repeats = 1;
    for (int loop = term.loop; loop != root_; loop = plan_.loops[loop].parent) {
      const Index stride = sizes_.value_or(along(term, loop), lanes_);
      if (stride == 0) repeats *= static_cast<double>(iterations(loop));
      if (stride == 1 || (stride != 0 && loop == vector && stride > -2 && stride <= 4)) cost = cost_of_transposing;
    }
    return repeats > 1 ? 2 + cost / repeats : cost;
  }

  constexpr double cost_of_access(const Term& term, int vector) {
    const Size stride = along(term, vector);
    const int index = term.operands[term.kind == TermKind::store ? 1 : 0];
    const bool scattered = term.kind != TermKind::load_panel && index != none && plan_.terms[index].loop >= vector;
    const double tail = iterations(vector) < lanes_ ? target_.cost_of_tail : 1;
    const double by_lane = (term.kind == TermKind::store ? 1.5 : 1) * lanes_;
    const double whole = scattered                                               ? 2 * by_lane
                         : stride == Sizes::zero && term.kind != TermKind::store ? 1
                         : stride == Sizes::one                                  ? tail
                         : is_unit(stride)                                       ? tail + 1
                                                                                 : by_lane;
    return term.loop == vector || stride == Sizes::zero ? whole : whole * target_.cost_across_rows;
  }

  /// The outermost loop that chose lanes is the vector loop of all under it.
  constexpr void mark(int loop, int vector, Choice& choice) {
    Loop& own = plan_.loops[loop];
    if (vector != none) own.vector = vector;
    if (own.vector == loop)
      choice = choice * 1'000'003U + static_cast<Choice>(2 * own.counter + (own.first_child == none ? 1 : 2));
    for (int child = own.first_child; child != none; child = plan_.loops[child].next_sibling)
      mark(child, own.vector, choice);
  }

  Plan& plan_;
  const Target& target_;
  Sizes& sizes_;
  LoopNest& nest_;
  int root_, lanes_;
  Guess guess_;
  bool may_transpose_;
};

}  // namespace weft::detail
