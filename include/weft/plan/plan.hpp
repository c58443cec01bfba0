// The plan: a graph as a list of steps over buffers, with each kernel as terms in a tree of loops.
#pragma once

#include <cstdint>

#include "weft/graph/graph.hpp"
#include "weft/plan/target.hpp"
#include "weft/products/call.hpp"

namespace weft::detail {

/// One loop of a kernel. Everything under one parent that runs over one extent shares a loop, which the schedule
/// sweeps several times where a reduction must finish first.
struct Loop {
  int parent = none;  // `none` for a kernel's root, which runs once
  int depth = 0;      // the slot of its counter; distinct from those of the loops around it
  Size extent = Sizes::one;
  Size counter = Sizes::zero;
  int first_child = none, next_sibling = none;
  int vector = none;         // the loop that runs in SIMD lanes: this one, one around it, or `none`
  int copies = 1;            // for a vector loop, the SIMD steps in one iteration
  int chains = 1;            // for a loop within one, the partial results that each reduction takes in turn
  Index longest = dyn;       // a bound on `extent`, if there is one
  Size reach = Sizes::zero;  // that or `extent`, plus the copies that its last iteration may run on nothing but padding
};

/// Where lanes lie in different rows and a loop within runs along those rows, a stretch of them is transposed into
/// scratch memory before that loop, or out of it afterwards. That takes a third of the time of going lane by lane.
struct TransposedTile {
  /// A loop of up to `most_iterations` has one tile. A longer one has a tile for each chunk of `iterations`.
  static constexpr Index iterations = 32, most_iterations = 64;

  static constexpr bool needs_chunks(const Loop& loop) { return loop.longest == dyn || loop.longest > most_iterations; }
  static constexpr Index iterations_in(const Loop& loop) { return needs_chunks(loop) ? iterations : loop.longest; }
};

enum class TermKind : std::uint8_t {
  constant,     // `bits`
  position,     // int64: the size `offset`
  load,         // element `offset` of `node`'s buffer, plus `scale` times the index term, if it has one as operand
  index,        // (int64): wraps a negative index, and raises an error outside [-extent, extent); extent is `offset`
  elementwise,  // `op` of the operands
  select,       // (mask, yes, no)
  cast,         // (x)
  accumulate,   // (x), or (a, b) to add their product: feeds its `total` by `op`, whose identity is `bits`
  total,        // (accumulate): the fold over all loops between the two terms
  product,      // `Plan::products[bits]`: sees to it that the panel holds the current row
  load_panel,   // (product): element `offset` of its panel
  store,        // (value) or (value, index), addressed as `load`; adds to what is there if `op` is set
};

/// One element-sized value of a kernel, placed in the outermost loop that it can be computed in.
struct Term {
  TermKind kind = TermKind::constant;
  DType dtype = DType::boolean;
  int operands[max_operands]{none, none, none, none};  // positions in `Plan::terms`
  int loop = none;
  int node = none;
  const OpInfo* op = nullptr;
  std::uint64_t op_id = 0;
  Bits bits = 0;
  Size offset = Sizes::zero;
  Size scale = Sizes::zero;
  Size stride = Sizes::zero;  // how `offset` grows from one SIMD lane to the next
  Size pace =
      Sizes::zero;  // for an access through a `TransposedTile`, how it grows from one iteration of its loop to the next
  Size period = Sizes::zero;  // for a load in a loop over flattened rows, the iterations after which it starts again
};

constexpr bool is_addressed(TermKind kind) {
  return kind == TermKind::position || kind == TermKind::load || kind == TermKind::load_panel ||
         kind == TermKind::store;
}

/// A matrix product whose rows a kernel visits in order, so they are made a panel at a time and used while in cache.
struct PanelProduct {
  /// A multiple of every micro-kernel's height, and few enough rows for a panel to stay in L2. Any gives the same bits.
  static constexpr Index panel_rows = 144;

  /// Its axes are those that its layout names.
  struct Operand {
    int node = none;
    Size offset = Sizes::zero;
    Extents extents{}, strides{};
  };
  ProductForm form;
  Operand left, right, scales;
  Size rows = Sizes::zero, columns = Sizes::zero, depth = Sizes::zero;
  Size row = Sizes::zero, column = Sizes::zero;  // those that the loops are at
  int skips = none;                              // the operand whose zeros leave their terms out
  /// If its kernel does nothing but copy it to dense rows: that store, whose place an engine may use as the panel.
  int bare_store = none;
  /// If the left operand has windows, the parts of their `WindowMap`.
  IndexMap window_map{};
  Extents window_shape{};

  /// Calls `f(operand)` for each that it has.
  template <class F>
  constexpr void for_each_operand(F f) const {
    f(left);
    f(right);
    if (form.has_scales()) f(scales);
  }
};

struct Kernel {
  int root = none;
  int first_term = 0, end_term = 0;
  int lanes = 1;  // elements in one SIMD step
  /// Whether threads can share its outermost loops, and it is not known to be too small for that.
  bool divisible = false;
  Size work = Sizes::zero;  // if so, roughly its instructions times its lanes
  /// The same kernel with other loops in lanes, which runs in its place if the variant's `condition` is not 0. A
  /// variant names the next one to consider.
  int variant = none;
  Size condition = Sizes::zero;
};

enum class StepKind : std::uint8_t {
  measure,   // reads `node`'s value into the slot of the size `index`
  check,     // of the `check` node `node`
  allocate,  // makes `node`'s allocation large enough for its shape
  kernel,    // number `index`
  routine,   // of the `routine` node `node`
  copy,      // `node`'s buffer becomes a copy of `source`'s
  swap,      // `node`'s and `source`'s allocations, both on the heap, exchange their memory
  open,      // the region of `node`, which lasts until step `index`; a loop puts its iteration in the size `source`
  close,     // of the `end` node `node`
};

struct Step {
  StepKind kind = StepKind::kernel;
  int node = none;
  int source = none;
  int index = none;
};

/// Memory that one buffer after another lives in.
struct Allocation {
  enum Place : std::uint8_t { argument, output, table, stack, heap };

  Place place = heap;
  Index index = 0;  // which argument, output, table or heap block; on the stack, the offset in bytes
};

struct PlanOutput {
  int node =
      none;  // its `output` node. If the shape is late, its allocation is on the heap, and the caller copies it out
  int first_word = 0;       // of its bits in `Plan::replaceable`
  bool is_exposed = false;  // a step may fail once it has been written to
  int journal_base = none;  // if it lies over this argument, the saves are enough to undo those writes
};

/// Before the kernel of an update or a scatter: keeps what it will overwrite, in the journal of an output.
struct Save {
  int step = none, output = none;
  int indices = none;        // the node in memory that a scatter's come from
  bool only_checks = false;  // nothing but those can fail from here on, so it is enough to look at them
};

struct Plan {
  Graph graph;
  Target target;
  Vector<Step> steps;
  int entry_steps = 0;  // the first steps only measure and check, so they can run before outputs are sized
  Vector<Kernel> kernels;
  int fused_kernels = 0;  // the first so many are those that steps name, and the rest are their variants
  Vector<Loop> loops;
  Vector<Term> terms;
  Vector<PanelProduct> products;
  Vector<Allocation> allocations;
  Vector<int> allocation_of;  // for each node; `none` if it never goes to memory
  Vector<PlanOutput> outputs;
  Vector<Save> saves;
  /// For each output, one bit for each argument: whether that may be its very memory.
  Vector<std::uint64_t> replaceable;
  Index stack_bytes = 0;
  int heap_blocks = 0;

  template <class Self, class F>
  static constexpr auto arrays(Self& self, F f) {
    return Graph::arrays(self.graph, [&](auto&... of_graph) {
      return f(of_graph..., self.steps, self.kernels, self.loops, self.terms, self.products, self.allocations,
               self.allocation_of, self.outputs, self.saves, self.replaceable);
    });
  }
};

/// `size` while the counters at `depths`, one bit for each, are 0.
constexpr Size at_start(Sizes& sizes, Size size, std::uint32_t depths) {
  const SizeExpr expr = sizes[size];
  if ((expr.depths & depths) == 0) return size;
  if (is_leaf(expr.kind)) return Sizes::zero;
  const Size left = at_start(sizes, expr.left, depths);
  return sizes.apply(expr.kind, left, at_start(sizes, expr.right, depths));
}

constexpr const PanelProduct& product_of(const Plan& plan, const Term& term) {
  return plan.products[static_cast<int>(term.bits)];
}

/// A total always follows its accumulate term.
constexpr const Term& total_of(const Plan& plan, int accumulate) { return plan.terms[accumulate + 1]; }

}  // namespace weft::detail
