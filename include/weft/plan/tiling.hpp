// Sizes the tile of elements that one step covers, on a target whose steps span several loops.
//
// A tile takes some iterations of each loop around an instruction. It lies in memory with the vector loop innermost,
// and then the other loops from the inside out. Short rows therefore fill a step as well as long ones, at any depth.
#pragma once

#include <algorithm>
#include <limits>

#include "weft/plan/schedule.hpp"

namespace weft::detail {

class Tiling {
 public:
  /// The most loops that one tile takes several iterations of.
  static constexpr int most_axes = 6;
  /// The partial results that an engine keeps while it reduces a tile along one axis, in each lane.
  static constexpr int chains = 8;

  /// A loop of the kernel. Its span is the number of its iterations in a tile.
  struct Axis {
    int loop = none, depth = 0;
    Size extent = Sizes::one;
    bool is_vector = false, is_reduced = false;
    Index least_span = 1, most_span = std::numeric_limits<Index>::max();
    Vector<int> around{};  // itself and the axes around it, in the order of a tile

    /// How many tiles a reduction takes in before its partial results go to its total.
    [[nodiscard]] Index tiles_in_chunk(Index span) const {
      return is_vector ? chains : std::clamp<Index>(most_span / span, 1, Sweep::most_additions);
    }
  };
  Vector<Axis> axes;

  Tiling() = default;
  /// Adds the strides that it needs to the plan's sizes.
  Tiling(Plan& plan, const Kernel& kernel) {
    add_axes(plan, kernel.root, {});
    Index widest = 0;  // of the values that take room
    bool is_bare = false;
    for (int id = kernel.first_term; id < kernel.end_term; ++id) {
      const Term& term = plan.terms[id];
      if (term.loop == kernel.root) continue;
      is_bare = is_bare || (term.kind == TermKind::product && product_of(plan, term).bare_store != none);
      if (term.kind == TermKind::load) repeats_ = repeats_ || ignores_outer_loop(plan, term);
      if (term.kind == TermKind::accumulate)
        bound_reduction(plan, kernel, id);
      else if (is_addressed(term.kind) ? favour_rows_of(plan, term) : term.kind != TermKind::total)
        widest = std::max<Index>(widest, bytes_of(term.dtype));
    }
    // Mere copies and reductions go straight from memory to memory, and so does a bare product.
    room_ = is_bare       ? std::numeric_limits<Index>::max()
            : widest == 0 ? 2 * plan.target.tile_bytes
                          : plan.target.tile_bytes / widest;
    repeats_ = repeats_ && widest > 0 && !is_bare && std::ranges::none_of(axes, &Axis::is_reduced);
    for (Axis& axis : axes)
      if (axis.is_reduced && !axis.is_vector && widest == 0) axis.least_span = short_run;
  }

  [[nodiscard]] int axis_of(int loop) const {
    return static_cast<int>(std::ranges::find(axes, loop, &Axis::loop) - axes.begin());
  }

  /// Sets the span of each axis, given the value of each size. Loops in several tiles suit the smallest.
  void measure(const Index* sizes, Index* spans) const {
    std::fill_n(spans, axes.size(), room_);
    const auto extent_of = [&](int number) { return std::max<Index>(sizes[axes[number].extent], 1); };
    for (const int innermost : innermost_) {
      const Vector<int>& order = axes[innermost].around;
      Index taken = 1;
      double elements = 1;
      for (const int number : order) elements *= static_cast<double>(extent_of(number));
      const bool is_cut = repeats_ && elements < static_cast<double>(fewest_rows * room_);
      const Index all = is_cut ? std::max(static_cast<Index>(elements), room_) / fewest_rows : room_;
      for (int position = 0, rank = 0; position < order.size(); ++position) {
        const int number = order[position];
        Index room = all / taken;
        for (int later = position + 1; later < order.size(); ++later)
          room /= std::min(axes[order[later]].least_span, extent_of(order[later]));
        room = std::min(axes[number].most_span, std::max(room, short_run / taken));
        const Index span = rank == most_axes ? 1 : span_within(room, extent_of(number));
        spans[number] = std::min(spans[number], span);
        taken *= span;
        rank += span > 1 ? 1 : 0;
      }
    }
  }

 private:
  /// Fewer rows do not repay the repeating of what they share.
  static constexpr Index fewest_rows = 4;
  /// So many elements use up the cache lines that they lie in, and so many rows repay a pass over their totals.
  static constexpr Index short_run = 32;

  static Index span_within(Index room, Index extent) {
    if (extent <= room) return extent;
    return room < fewest_rows ? 1 : room < short_run ? room : room - room % short_run;
  }

  void add_axes(const Plan& plan, int parent, const Vector<int>& outer) {
    for (int id = plan.loops[parent].first_child; id != none; id = plan.loops[id].next_sibling) {
      const Loop& loop = plan.loops[id];
      Vector<int> around = outer;
      around.push(axes.size());
      std::rotate(around.begin() + (loop.vector == none || loop.vector == id ? 0 : 1), around.end() - 1, around.end());
      const int number = axes.push(
          {.loop = id, .depth = loop.depth, .extent = loop.extent, .is_vector = loop.vector == id, .around = around});
      if (loop.first_child == none) innermost_.push(number);
      add_axes(plan, id, around);
    }
  }

  void bound_reduction(const Plan& plan, const Kernel& kernel, int id) {
    for (int loop = plan.terms[id].loop; loop != total_of(plan, id).loop; loop = plan.loops[loop].parent) {
      Axis& axis = axes[axis_of(loop)];
      axis.is_reduced = true;
      if (loses_bits(plan, id)) axis.most_span = Sweep::most_additions * chains * (axis.is_vector ? kernel.lanes : 1);
    }
  }

  bool ignores_outer_loop(Plan& plan, const Term& load) const {
    const int outermost = axes[axis_of(load.loop)].around.end()[-1];
    return plan.graph.sizes.stride(load.offset, axes[outermost].depth) == Sizes::zero;
  }

  /// An access whose rows cross the lanes needs a run of them to transpose.
  bool favour_rows_of(Plan& plan, const Term& term) {
    const int vector = plan.loops[term.loop].vector;
    const auto stride = [&](int loop) { return plan.graph.sizes.stride(term.offset, plan.loops[loop].depth); };
    if (vector == none || plan.graph.sizes.value_or(stride(vector), short_run) <= 1) return false;
    for (const int number : axes[axis_of(term.loop)].around)
      if (const Index own = plan.graph.sizes.value_or(stride(axes[number].loop), 0);
          own != 0 && std::abs(own) < plan.graph.sizes.value_or(stride(vector), short_run))
        axes[number].least_span = short_run;
    return true;
  }

  Vector<int> innermost_;
  Index room_ = 1;  // elements
  /// Whether it broadcasts a row. Only the first tile is filled with copies of that, so even a small array gets
  /// several.
  bool repeats_ = false;
};

}  // namespace weft::detail
