// Turns each kernel's demands into terms: index maps fold into addresses, and each value finds its outermost loop.
#pragma once

#include "weft/graph/primitives/arithmetic.hpp"
#include "weft/plan/demands.hpp"
#include "weft/plan/profile.hpp"
#include "weft/transform/products/form.hpp"

namespace weft::detail {

class Lowering {
 public:
  constexpr Lowering(Plan& plan, const Demands& demands, const Vector<Profile>& profiles)
      : plan_(plan),
        graph_(plan.graph),
        sizes_(plan.graph.sizes),
        demands_(demands),
        profiles_(profiles),
        term_of_(demands.all.size()) {}

  constexpr void run() {
    for (int kernel = 0; kernel < plan_.kernels.size(); ++kernel) {
      root_ = plan_.kernels[kernel].root;
      plan_.kernels[kernel].first_term = plan_.terms.size();
      for (int demand = demands_.first_of_kernel[kernel]; demand != none; demand = demands_.all[demand].next_of_kernel)
        if (demands_.all[demand].role != Demand::store) term_of_[demand] = lower(demands_.all[demand]);
      for (int demand = demands_.first_of_kernel[kernel]; demand != none; demand = demands_.all[demand].next_of_kernel)
        if (demands_.all[demand].role == Demand::store) store(demands_.all[demand]);
      plan_.kernels[kernel].end_term = plan_.terms.size();
    }
  }

 private:
  constexpr int lower(const Demand& demand) {
    const Node& node = graph_[demand.node];
    if (demand.role == Demand::load) return demand.in_memory ? none : add(access(TermKind::load, demand));
    Term term{.dtype = node.dtype, .node = demand.node, .op = node.op, .op_id = node.op_id};
    for (int i = 0; i < max_operands && demand.operands[i] != none; ++i)
      term.operands[i] = term_of_[demand.operands[i]];
    switch (node.kind) {
      case Kind::view:
      case Kind::reshape: return term.operands[0];
      case Kind::constant: term.bits = node.value(); break;
      case Kind::iota:
      case Kind::size:
        term.kind = TermKind::position;
        term.offset = node.kind == Kind::size ? node.size() : demands_.indices[demand.index].at[node.axis()];
        break;
      case Kind::select: term.kind = TermKind::select; break;
      case Kind::cast: term.kind = TermKind::cast; break;
      case Kind::gather: {
        const int indices = term.operands[1];
        term = access(TermKind::load, buffer_behind(demand.operands[0]));
        index_by(term, 0, indices, graph_[node.operands[0]].shape[node.axis()]);
        break;
      }
      case Kind::reduce: return reduce(demand, term);
      case Kind::dot: return product(demand);
      default: term.kind = TermKind::elementwise; contract(node, term);
    }
    return add(term);
  }

  constexpr int add(Term term) {
    if (term.loop < root_) term.loop = root_;
    if (const int loop = sizes_[term.offset].loop; loop > term.loop) term.loop = loop;
    for (int i = 0; i < max_operands && term.operands[i] != none; ++i)
      if (const int loop = plan_.terms[term.operands[i]].loop; loop > term.loop) term.loop = loop;
    return plan_.terms.push(term);
  }

  constexpr Term access(TermKind kind, const Demand& demand) {
    const Node& node = graph_[demand.node];
    return {.kind = kind,
            .dtype = node.dtype,
            .node = demand.node,
            .offset = sizes_.offset(demands_.indices[demand.index].at, node.shape)};
  }

  [[nodiscard]] constexpr const Demand& buffer_behind(int demand) const {
    while (demands_.all[demand].role != Demand::load) demand = demands_.all[demand].operands[0];
    return demands_.all[demand];
  }

  /// Lets the term `indices` stand where the first probe does in an access's offset.
  constexpr void index_by(Term& access, int operand, int indices, Size extent) {
    access.operands[operand] = add({.kind = TermKind::index,
                                    .dtype = DType::i64,
                                    .operands = {indices, none, none, none},
                                    .node = access.node,
                                    .offset = extent});
    access.scale = sizes_.stride(access.offset, Sizes::first_probe);
  }

  constexpr void store(const Demand& demand) {
    const Node& node = graph_[demand.node];
    Term term = access(TermKind::store, demand);
    term.operands[0] = term_of_[demand.operands[0]];
    term.loop = demand.inner_loop;
    if (is_partial_write(node)) {
      term.op = node.op;
      term.op_id = node.op_id;
    }
    if (demand.operands[1] != none) index_by(term, 1, term_of_[demand.operands[1]], node.shape[node.axis()]);
    add(term);
  }

  /// Whether operand `which` of `node` is a float product that nothing else uses. Only then may it go unrounded: if two
  /// users saw different values of `x * s`, then `x * s - max(x * s)` could come out above zero. The answer never
  /// depends on the kernel, so a value that two kernels compute has the same bits in both, and `argmax` can find it.
  [[nodiscard]] constexpr bool is_private_product(const Node& node, int which) const {
    const int operand = node.operands[which];
    const Node& product = graph_[operand];
    return is_floating(node.dtype) && product.kind == Kind::elementwise &&
           (product.op_id == op_id<prim::Multiply> || product.op_id == op_id<prim::Square>) &&
           profiles_[operand].uses == 1 && !demands_.stored[operand];
  }

  constexpr void take_factors(Term& term, int product) const {
    const Term& factors = plan_.terms[product];
    term.operands[0] = factors.operands[0];
    term.operands[1] = factors.operands[factors.op->arity - 1];
  }

  /// Fuses a sum or a difference with a product.
  constexpr void contract(const Node& node, Term& term) const {
    const bool adds = term.op_id == op_id<prim::Add>;
    if (!adds && term.op_id != op_id<prim::Subtract>) return;
    for (int which = 1; which >= 0; --which) {
      const int product = term.operands[which];
      const int other = term.operands[1 - which];
      if (!is_private_product(node, which)) continue;
      take_factors(term, product);
      term.operands[2] = other;
      term.op = adds ? &op_info<prim::Fma, 3> : which == 0 ? &op_info<prim::Fms, 3> : &op_info<prim::Fnma, 3>;
      term.op_id = term.op->id;
      return;
    }
  }

  constexpr int reduce(const Demand& demand, Term term) {
    const Node& node = graph_[demand.node];
    term.kind = TermKind::accumulate;
    term.bits = node.identity();
    term.loop = demand.inner_loop;
    if (term.op_id == op_id<prim::Add>) {
      if (is_private_product(node, 0)) take_factors(term, term.operands[0]);
      // A chunk of 8- or 16-bit integers sums exactly in 32-bit lanes, twice as many of which fit a register.
      if (Term widening = plan_.terms[term.operands[0]];
          widening.kind == TermKind::cast && is_integer(node.dtype) && bytes_of(node.dtype) == 8) {
        if (const DType from = plan_.terms[widening.operands[0]].dtype; !is_floating(from) && bytes_of(from) <= 2) {
          term.dtype = widening.dtype = DType::i32;
          term.operands[0] = add(widening);
        }
      }
    }
    const int accumulate = add(term);
    return plan_.terms.push({.kind = TermKind::total,
                             .dtype = node.dtype,
                             .operands = {accumulate, none, none, none},
                             .loop = demands_.indices[demand.index].loop,
                             .node = demand.node});
  }

  constexpr int product(const Demand& demand) {
    const Node& node = graph_[demand.node];
    const Extents& index = demands_.indices[demand.index].at;
    const int row_axis = node.shape.rank - 2;
    const auto operand = [&](int which) {
      if (node.operands[which] == none) return PanelProduct::Operand{};
      const Term array = access(TermKind::load, buffer_behind(demand.operands[which]));
      PanelProduct::Operand made{array.node, array.offset};
      const Extents& shape = graph_[node.operands[which]].shape;
      for (int axis = row_axis; axis < shape.rank; ++axis) {
        made.extents.push_back(shape[axis]);
        made.strides.push_back(sizes_.stride(array.offset, Sizes::first_probe + axis - row_axis));
      }
      return made;
    };
    PanelProduct product{.form = form_of(graph_, node),
                         .left = operand(0),
                         .right = operand(1),
                         .scales = operand(3),
                         .rows = node.shape[row_axis],
                         .columns = node.shape[row_axis + 1],
                         .depth = depth_of(graph_, node),
                         .row = index[row_axis],
                         .column = index[row_axis + 1],
                         .skips = node.skips()};
    if (product.form.has_windows()) {
      product.window_map = graph_.map_of(graph_[node.operands[2]]);
      product.window_shape = graph_[node.operands[2]].shape;
    }
    const int panel = add({.kind = TermKind::product,
                           .dtype = node.dtype,
                           .loop = sizes_[product.row].loop,
                           .node = demand.node,
                           .bits = static_cast<Bits>(plan_.products.push(product))});
    const Size row_start = sizes_.multiply(sizes_.remainder(product.row, PanelProduct::panel_rows), product.columns);
    return add({.kind = TermKind::load_panel,
                .dtype = node.dtype,
                .operands = {panel, none, none, none},
                .node = demand.node,
                .offset = sizes_.add(row_start, index[row_axis + 1])});
  }

  Plan& plan_;
  const Graph& graph_;
  Sizes& sizes_;
  const Demands& demands_;
  const Vector<Profile>& profiles_;
  Vector<int> term_of_;
  int root_ = none;
};

/// Drops the terms that no store depends on, which contraction and narrowing leave behind.
constexpr void remove_dead_terms(Plan& plan) {
  Term* const terms = plan.terms.begin();
  Vector<int> renamed(plan.terms.size());
  for (int id = plan.terms.size() - 1; id >= 0; --id) {
    if (terms[id].kind == TermKind::store) renamed[id] = 1;
    if (renamed[id] == 0) continue;
    for (int i = 0; i < max_operands && terms[id].operands[i] != none; ++i) renamed[terms[id].operands[i]] = 1;
  }
  int count = 0;
  for (Kernel& kernel : plan.kernels) {
    const int first = count;
    for (int id = kernel.first_term; id < kernel.end_term; ++id) {
      if (renamed[id] == 0) continue;
      if (count != id) {
        Term& term = terms[count] = terms[id];
        for (int i = 0; i < max_operands && term.operands[i] != none; ++i) term.operands[i] = renamed[term.operands[i]];
      }
      renamed[id] = count++;
    }
    kernel.first_term = first;
    kernel.end_term = count;
  }
  plan.terms.shrink(count);
}

}  // namespace weft::detail
