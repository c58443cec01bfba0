// Settles each kernel's loops for the processor, and adds variants of it for short rows and column-major views.
#pragma once

#include "weft/plan/flat_rows.hpp"
#include "weft/plan/lane_chooser.hpp"

namespace weft::detail {

class Vectoriser {
 public:
  constexpr explicit Vectoriser(Plan& plan)
      : plan_(plan), sizes_(plan.graph.sizes), target_(plan.target), nest_(plan) {}

  constexpr void run() {
    for (int number = 0; number < plan_.fused_kernels; ++number) {
      Kernel& kernel = plan_.kernels[number];
      lanes_ = kernel.lanes = target_.register_bytes / lane_bytes(kernel);
      nest_.prune(kernel.root);
      nest_.merge_below(kernel.root);
      if (!target_.has_lanes) continue;
      is_large_ = exceeds(kernel.root, least_divisible_work);
      if (is_large_ && flattens()) flatten_static_rows(kernel);
      LaneChooser usual = chooser(kernel, {});
      const Choice choice = usual.run();
      settle(kernel, usual, {});
      if (!is_large_ || !target_.has_variants || kernel.end_term - kernel.first_term > largest_varied ||
          plan_.terms.size() > largest_varied_plan)
        continue;
      const int loop = nested_dyn_vector_loop(kernel.root);
      const bool is_light_strip = loop != none && plan_.loops[loop].first_child != none && plan_.loops[loop].copies > 4;
      if (is_light_strip) add_narrow_variant(number, loop);
      add_column_major_variant(number, choice);
      if (loop != none && add_one_step_variant(number, loop, choice)) continue;
      if (loop != none && (is_light_strip ? shares_loads(loop) : !add_flat_variant(number, loop)))
        add_short_variant(number, loop, choice);
    }
  }

 private:
  /// Iterations of an innermost loop below which no body is heavy enough to repay waking a thread.
  static constexpr Index least_divisible_work = 8192;
  /// Terms of a kernel and of a plan beyond which variants would cost too much build time.
  static constexpr int largest_varied = 128, largest_varied_plan = 1024;

  constexpr LaneChooser chooser(const Kernel& kernel, Guess guess) {
    return {plan_, nest_, kernel, guess, is_large_ && target_.transposes_tiles};
  }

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

  /// A tile is flat already.
  [[nodiscard]] constexpr bool flattens() const { return target_.transposes_tiles && target_.tile_bytes == 0; }

  constexpr void flatten_static_rows(const Kernel& kernel) {
    FlatRows flat(plan_, nest_);
    const int rows = flat.find(kernel.root);
    if (rows == none) return;
    const Index length = sizes_.value_or(plan_.loops[plan_.loops[rows].first_child].extent, 0);
    if (length % lanes_ != 0 && sizes_.value_or(plan_.loops[rows].extent, lanes_) >= lanes_) flat.flatten(rows);
  }

  /// Reports whether the rows that `loop` runs along can be flattened while they are short.
  constexpr bool add_flat_variant(int number, int loop) {
    FlatRows flat(plan_, nest_);
    const int rows = flat.find(plan_.kernels[number].root);
    if (!flattens() || rows != plan_.loops[loop].parent) return false;
    Kernel twin = nest_.copy(plan_.kernels[number]);
    twin.condition = sizes_.multiply(at_most(plan_.loops[loop].extent, FlatRows::longest),
                                     at_least(plan_.loops[rows].extent, FlatRows::fewest));
    flat.flatten(flat.find(twin.root));
    LaneChooser lanes = chooser(twin, {});
    lanes.run();
    add_variant(number, twin, lanes, {});
    return true;
  }

  constexpr Size at_most(Size size, Index bound) { return sizes_.less(size, sizes_.constant(bound + 1)); }
  constexpr Size at_least(Size size, Index bound) { return sizes_.less(sizes_.constant(bound - 1), size); }

  /// Indexed rows lie anywhere, so lanes across them would go one by one. A row that fits a register takes one masked
  /// step instead. Reports whether masks are so cheap that no other variant can be better.
  constexpr bool add_one_step_variant(int number, int loop, Choice usual) {
    bool has_index = false;
    for (int id = nest_.first_term(plan_.loops[loop].parent); id != none; id = nest_.next_term(id))
      has_index = has_index || plan_.terms[id].kind == TermKind::index;
    for (int id = nest_.first_term(loop); id != none; id = nest_.next_term(id))
      if (plan_.terms[id].kind == TermKind::accumulate) return false;
    if (!has_index || plan_.loops[loop].first_child != none || target_.tile_bytes > 0) return false;
    const Guess bound{.short_extent = plan_.loops[loop].extent, .iterations = lanes_};
    Kernel twin = nest_.copy(plan_.kernels[number]);
    twin.condition = at_most(bound.short_extent, lanes_);
    LaneChooser lanes = chooser(twin, bound);
    if (lanes.run() != usual) {
      nest_.discard(twin);
      return false;
    }
    add_variant(number, twin, lanes, bound);
    return target_.register_bytes == 64;
  }

  /// Whether all lanes of a vector loop load the same elements in the loops within. Those can then take the lanes.
  [[nodiscard]] constexpr bool shares_loads(int loop) const {
    for (int inner = plan_.loops[loop].first_child; inner != none; inner = plan_.loops[inner].next_sibling)
      for (int id = nest_.first_term(inner); id != none; id = nest_.next_term(id))
        if (plan_.terms[id].kind == TermKind::load && plan_.terms[id].stride != Sizes::zero) return false;
    return true;
  }

  /// A light reduction down a few columns keeps its lanes, but wants chains in place of idle copies.
  constexpr void add_narrow_variant(int number, int loop) {
    const Guess guess{.short_extent = plan_.loops[loop].extent, .iterations = 2 * Index{lanes_}};
    Kernel twin = nest_.copy(plan_.kernels[number]);
    twin.condition = at_most(guess.short_extent, guess.iterations);
    LaneChooser lanes = chooser(twin, guess);
    lanes.run();
    add_variant(number, twin, lanes, guess);
  }

  /// Where a vector loop's extent is dyn, other lanes may be better while it is short.
  constexpr void add_short_variant(int number, int loop, Choice usual) {
    const Kernel kernel = plan_.kernels[number];
    struct Band {
      Index typical, longest;
    };
    constexpr Band bands[]{{3, 6}, {10, 14}, {20, 28}, {36, 48}, {60, TransposedTile::most_iterations}};
    Guess guess{.short_extent = plan_.loops[loop].extent};
    Kernel twin = nest_.copy(kernel);
    for (const Band band : bands) {
      if (chooser(twin, {guess.short_extent, band.typical}).run() == usual) break;
      guess.iterations = band.longest;
    }
    if (guess.iterations == 0) return nest_.discard(twin);
    twin.condition = at_most(guess.short_extent, guess.iterations);
    // Rows that fill two registers are planned as such, unless that leads back to the usual lanes.
    const bool fills_two =
        guess.iterations >= 2 * lanes_ && chooser(twin, {guess.short_extent, 2 * lanes_}).run() != usual;
    LaneChooser lanes = chooser(twin, {guess.short_extent, fills_two ? 2 * lanes_ : 3});
    if (lanes.run() == usual) return nest_.discard(twin);
    add_variant(number, twin, lanes, guess);
  }

  /// A vector loop with a dyn extent, and some loop around it or in it that could take the lanes instead.
  [[nodiscard]] constexpr int nested_dyn_vector_loop(int parent) const {
    for (int id = plan_.loops[parent].first_child; id != none; id = plan_.loops[id].next_sibling) {
      const Loop& loop = plan_.loops[id];
      if (loop.vector == id && !sizes_.is_constant(loop.extent) &&
          (loop.first_child != none || (plan_.loops[parent].parent != none && !nest_.has_product(parent))))
        return id;
      if (const int inner = loop.vector == none ? nested_dyn_vector_loop(id) : none; inner != none) return inner;
    }
    return none;
  }

  constexpr void add_column_major_variant(int number, Choice usual) {
    const Kernel kernel = plan_.kernels[number];
    Size stride = none;
    for (int id = kernel.first_term; id < kernel.end_term && stride == none; ++id)
      if (is_addressed(plan_.terms[id].kind)) stride = first_stride_in(plan_.terms[id].offset);
    if (stride == none) return;
    Kernel twin = nest_.copy(kernel);
    LaneChooser lanes = chooser(twin, {.column_major = true});
    if (lanes.run() == usual) return nest_.discard(twin);
    twin.condition = sizes_.multiply(at_least(stride, 1), at_most(stride, 1));
    add_variant(number, twin, lanes, {});
  }

  /// The stride of a view's first axis, if `offset` uses one.
  [[nodiscard]] constexpr Size first_stride_in(Size offset) const {
    const SizeExpr& expr = sizes_[offset];
    if (is_leaf(expr.kind)) return expr.axis == StrideAxis::first ? offset : none;
    const Size left = first_stride_in(expr.left);
    return left != none ? left : first_stride_in(expr.right);
  }

  /// The latest variant is the first that a run considers. `bound` holds whenever it is chosen.
  constexpr void add_variant(int number, Kernel twin, LaneChooser& lanes, Guess bound) {
    settle(twin, lanes, bound);
    require_full_lanes(twin, twin.root, bound.short_extent);
    // The order of a sum must not depend on the threads.
    if (sizes_.depends_on_threads(twin.condition) && has_sum(twin)) {
      const Size with_threads = sizes_.given_alone(twin.condition, Sizes::zero);
      twin.condition = sizes_.minimum(with_threads, sizes_.given_alone(twin.condition, Sizes::one));
    }
    if (twin.condition == Sizes::zero) return nest_.discard(twin);
    twin.variant = plan_.kernels[number].variant;
    const int variant = plan_.kernels.push(twin);
    plan_.kernels[number].variant = variant;
  }

  /// Lanes across rows gain nothing unless there are enough rows to fill them. A workspace is sized for every variant,
  /// so the rows that this one would spill count only then.
  constexpr void require_full_lanes(Kernel& twin, int id, Size short_extent, Size full = Sizes::one) {
    Loop& loop = plan_.loops[id];
    if (loop.vector == id && loop.first_child != none && (loop.extent != short_extent || transposes_tiles(twin))) {
      full = at_least(loop.extent, lanes_);
      twin.condition = sizes_.multiply(twin.condition, full);
    } else if (!sizes_.is_constant(loop.reach)) {
      loop.reach = sizes_.multiply(loop.reach, full);
    }
    for (int child = loop.first_child; child != none; child = plan_.loops[child].next_sibling)
      require_full_lanes(twin, child, short_extent, full);
  }

  [[nodiscard]] constexpr bool has_sum(const Kernel& kernel) const {
    for (int id = kernel.first_term; id < kernel.end_term; ++id)
      if (plan_.terms[id].kind == TermKind::accumulate) return true;
    return false;
  }

  [[nodiscard]] constexpr bool transposes_tiles(const Kernel& kernel) const {
    for (int id = kernel.first_term; id < kernel.end_term; ++id)
      if (plan_.terms[id].pace != Sizes::zero) return true;
    return false;
  }

  /// Fills in all that follows from the choice of lanes. Additive stores could collide, so threads may not share them.
  constexpr void settle(Kernel& kernel, LaneChooser& lanes, Guess bound) {
    for (int loop = plan_.loops[kernel.root].first_child; loop != none; loop = plan_.loops[loop].next_sibling)
      settle_loop(loop, lanes, bound);
    for (int id = kernel.first_term; id < kernel.end_term; ++id)
      if (plan_.terms[id].kind == TermKind::store && plan_.terms[id].op_id != 0) return;
    kernel.divisible = is_large_ && target_.shortest_part > 0;
    for (int id = plan_.loops[kernel.root].first_child; is_large_ && id != none; id = plan_.loops[id].next_sibling) {
      const Loop& loop = plan_.loops[id];
      // One strip of columns is one part, however long it is.
      const bool is_strip = loop.vector == id && loop.first_child != none;
      const Size shared =
          is_strip ? sizes_.less(sizes_.constant(Index{loop.copies} * lanes_), loop.extent) : Sizes::one;
      kernel.work = sizes_.add(kernel.work, sizes_.multiply(work_in(id), shared));
    }
    for (int id = kernel.first_term; is_large_ && !plan_.products.empty() && id < kernel.end_term; ++id)
      if (const Term& term = plan_.terms[id]; term.kind == TermKind::product)
        kernel.work = sizes_.add(kernel.work, work_of_reading(product_of(plan_, term)));
  }

  /// A thin product waits for memory, which delivers about two bytes in the time of an instruction.
  constexpr Size work_of_reading(const PanelProduct& product) {
    const auto of = [&](const ProductForm::Operand& form, Size lines) {
      const Index bytes = form.layout == OperandLayout::nibbles ? 1 : bytes_of(form.type);
      return sizes_.multiply(sizes_.multiply(lines, product.depth), sizes_.constant(lanes_ * (bytes + 1) / 2));
    };
    return sizes_.add(of(product.form.left, product.rows), of(product.form.right, product.columns));
  }

  [[nodiscard]] constexpr bool exceeds(int loop, Index iterations) const {
    const Index extent = sizes_.value_or(plan_.loops[loop].extent, iterations + 1);
    if (extent > iterations || nest_.has_product(loop)) return true;
    for (int child = plan_.loops[loop].first_child; child != none && extent > 0;
         child = plan_.loops[child].next_sibling)
      if (exceeds(child, iterations / extent)) return true;
    return false;
  }
  constexpr Size work_in(int loop) {
    Index cost = 0;
    Size work = Sizes::zero;
    for (int id = nest_.first_term(loop); id != none; id = nest_.next_term(id)) {
      const Term& term = plan_.terms[id];
      cost += cost_of(term);
      if (term.kind != TermKind::product) continue;
      const PanelProduct& product = product_of(plan_, term);
      work = sizes_.add(work, sizes_.multiply(product.columns, product.depth));
    }
    for (int child = plan_.loops[loop].first_child; child != none; child = plan_.loops[child].next_sibling)
      work = sizes_.add(work, work_in(child));
    work = sizes_.add(work, sizes_.constant(plan_.loops[loop].vector == none ? cost * lanes_ : cost));
    return sizes_.multiply(work, plan_.loops[loop].extent);
  }

  struct Body {
    int cost = 0, accumulators = 0;
    bool is_transposed = false, has_period = false;
  };

  /// Returns what the costliest innermost loop under `loop` holds.
  constexpr Body settle_loop(int loop, LaneChooser& lanes, Guess bound) {
    Loop& own = plan_.loops[loop];
    Body body;
    for (int id = nest_.first_term(loop); id != none; id = nest_.next_term(id)) {
      Term& term = plan_.terms[id];
      term.stride = term.pace = Sizes::zero;
      if (own.vector != none && is_addressed(term.kind)) {
        term.stride = sizes_.stride(term.offset, plan_.loops[own.vector].depth);
        if (lanes.wants_transposing(term, own.vector)) term.pace = sizes_.stride(term.offset, own.depth);
      }
      body.cost += cost_of(term);
      body.is_transposed = body.is_transposed || term.pace != Sizes::zero;
      body.has_period = body.has_period || term.period != Sizes::zero;
      if (term.kind == TermKind::accumulate) ++body.accumulators;
    }
    if (own.first_child != none) body = {};
    for (int child = own.first_child; child != none; child = plan_.loops[child].next_sibling)
      if (const Body inner = settle_loop(child, lanes, bound); inner.cost > body.cost) body = inner;
    if (own.vector == loop && target_.tile_bytes == 0)
      own.copies = copies_for(body, own.first_child == none, lanes.iterations(loop));
    if (own.vector == loop) set_chains(loop, own.copies, body);
    own.longest = own.extent == bound.short_extent ? bound.iterations : sizes_.value_or(own.extent, dyn);
    own.reach = own.longest == dyn ? own.extent : sizes_.constant(own.longest);
    if (own.first_child != none) own.reach = sizes_.add(own.reach, sizes_.constant(Index{own.copies - 1} * lanes_));
    return body;
  }

  /// An accumulator waits about four cycles for its last addition, so a light body needs several in flight. Around
  /// an inner loop, copies also widen the strip of each row that one pass covers.
  [[nodiscard]] constexpr int copies_for(Body body, bool is_innermost, Index iterations) const {
    int copies = body.accumulators == 0 || body.is_transposed ? (is_innermost && body.cost > 8 ? 1 : 2)
                 : is_innermost                               ? (body.cost > 16 * body.accumulators + 16 ? 1 : 4)
                                                              : (body.cost > 32   ? 1
                                                                 : body.cost > 12 ? 4
                                                                                  : target_.registers / 2);
    if (body.has_period && copies == 2) copies = 4;  // finding the place in the row is paid once an iteration
    if (copies > 8) copies = 8;
    while (copies > 1 && (copies - 1) * lanes_ >= iterations) --copies;
    return copies;
  }

  /// Where a narrow strip has too few copies for that, the iterations of its inner loop go to several accumulators.
  constexpr void set_chains(int vector, int copies, Body body) {
    const int in_flight = copies * body.accumulators;
    if (body.is_transposed || in_flight == 0 || in_flight > 4 || body.cost * copies > 16) return;
    for (int id = plan_.loops[vector].first_child; id != none; id = plan_.loops[id].next_sibling)
      if (Loop& loop = plan_.loops[id]; loop.first_child == none && (loop.longest == dyn || loop.longest >= 32))
        loop.chains = in_flight > 2 ? 2 : 4;
  }

  Plan& plan_;
  Sizes& sizes_;
  const Target& target_;
  LoopNest nest_;
  int lanes_ = 1;
  bool is_large_ = false;  // the current kernel is not known to be small
};

}  // namespace weft::detail
