// Fusion: decides which nodes go to memory, and in which kernel and loop everything else is computed.
//
// It visits users before their operands. By the time it reaches a node, it knows every element that any kernel wants
// of it. Either each of them computes the node on the spot, and passes its demand on to the operands, or the node is
// stored, by a kernel that comes before all its readers. Steps are therefore made last to first.
#pragma once

#include "weft/graph/build/axes.hpp"
#include "weft/plan/demands.hpp"
#include "weft/plan/fusion_policy.hpp"
#include "weft/plan/old_values.hpp"
#include "weft/plan/profile.hpp"
#include "weft/plan/rollback.hpp"
#include "weft/transform/equal_sizes.hpp"
#include "weft/transform/simplify.hpp"

namespace weft::detail {

class Fuser {
 public:
  constexpr Fuser(Plan& plan, Demands& demands, const Vector<Profile>& profiles)
      : plan_(plan),
        graph_(plan.graph),
        sizes_(plan.graph.sizes),
        demands_(demands),
        profiles_(profiles),
        needs_(graph_.nodes.size()) {
    demands.stored = Vector<bool>(graph_.nodes.size());
    demands.probes[0] = sizes_.probe(0);
    for (const SizeExpr& size : sizes_.exprs)
      if (size.node != none) needs_[size.node].measured = true;
  }

  constexpr void run() {
    for (int id = graph_.nodes.size() - 1; id >= 0; --id) visit(id);
    const int body_steps = plan_.steps.size();
    for (int id = graph_.nodes.size() - 1; id >= 0; --id) {
      const Node& node = graph_[id];
      if (node.kind == Kind::parameter && needs_[id].measured) measure(id);
      if (node.kind == Kind::check && is_checked_on_entry(graph_, node)) plan_.steps.push({StepKind::check, id});
    }
    plan_.entry_steps = plan_.steps.size() - body_steps;
    plan_.steps.reverse();
  }

 private:
  using Need = FusionPolicy::Need;
  using Draft = FusionPolicy::Draft;

  constexpr void visit(int id) {
    const Node& node = graph_[id];
    if (needs_[id].measured && node.kind != Kind::parameter && node.kind != Kind::loop) {
      measure(id);
      // Reductions that are measured one after the other can then share a pass.
      for (int last = id; is_measured_beside(last - 1, last); --last) measure(last - 1);
    }
    switch (node.kind) {
      case Kind::update:
      case Kind::scatter: return visit_update(id);
      case Kind::check:
        if (!is_checked_on_entry(graph_, node)) plan_.steps.push({StepKind::check, id});
        return;
      case Kind::end: plan_.steps.push({StepKind::close, id}); return;
      case Kind::loop:
      case Kind::branch: return visit_opener(id);
      case Kind::next: return read_by(node.operands[1], plan_.steps.push({StepKind::copy, id, node.operands[1]}));
      case Kind::output:
        if (has_map(node))
          return write_window(enter_window(new_kernel(id), node, node.operands[0]), id, node, node.operands[0], none);
        [[fallthrough]];
      case Kind::yield: return copy_into(id);
      case Kind::routine:
        for (int i = 0; i < node.op->arity; ++i) read_by(node.operands[i], plan_.steps.size());
        plan_.steps.push({StepKind::routine, id});
        break;
      case Kind::uninitialized: plan_.steps.push({StepKind::allocate, id}); break;
      case Kind::parameter:
      case Kind::table:
      case Kind::part:
      case Kind::carry:
      case Kind::result: break;
      default: return visit_fusible(id);
    }
    serve_from_memory(id, none);
  }

  constexpr void read_by(int node, int step) {
    if (needs_[node].reader < step) needs_[node].reader = step;
  }
  constexpr void copy_into(int id) {
    const int source = graph_[id].operands[0];
    read_by(source, plan_.steps.push({StepKind::copy, id, source}));
  }
  constexpr void measure(int id) {
    needs_[id].measured = false;
    for (Size size = sizes_.measure_of(id); size != none; size = sizes_.measure_of(id, size))
      read_by(id, plan_.steps.push({StepKind::measure, id, none, size}));
  }

  [[nodiscard]] constexpr bool is_measured_beside(int earlier, int later) const {
    return graph_[later].kind == Kind::reduce && graph_[earlier].kind == Kind::reduce && needs_[earlier].measured;
  }

  constexpr void visit_opener(int id) {
    const int step = plan_.steps.push({StepKind::open, id, sizes_.measure_of(id)});
    for (int carry = id + 1; graph_[carry].kind == Kind::carry; ++carry) {
      needs_[carry].writer = step;
      copy_into(carry);
    }
  }

  constexpr void visit_update(int id) {
    if (needs_[id].writer != none) return;
    const Node& node = graph_[id];
    const int shared = policy_.kernel_for_scatter(id);
    serve_from_memory(id, none);
    const int kernel = shared != none ? shared : new_kernel(id);
    const int step = drafts_[kernel].step;
    int base = id;
    int pieces = policy_.pieces_in_one_loop(id);
    Window window;
    do {
      const Node& piece = graph_[base];
      if (base == id || pieces <= 0) window = enter_window(kernel, piece, piece.operands[1]);
      write_window(window, id, piece, piece.operands[1], piece.operands[2]);
      needs_[base].writer = step;
      base = piece.operands[0];
    } while (--pieces > 0 || policy_.shares_kernel(node, base));
    if (shared == none && old_values_.protect(id, [&](int early) { read_by(early, step); }))
      drafts_[kernel].base = base;
    if (node.kind == Kind::scatter && is_argument_[id]) read_by(stored_indices(graph_, node), step);
    read_by(base, plan_.steps.push({StepKind::copy, id, base}));
  }

  /// The loops of a kernel over the elements of a node.
  struct Window {
    int kernel = none, loop = none;
    Extents index{};
    bool has_pairs = false;  // The last axis has no loop: it chooses between two halves, and is written out.
  };
  constexpr Window enter_window(int kernel, const Node& writer, int values) {
    Window window{kernel, plan_.kernels[kernel].root};
    const Extents& shape = graph_[values].shape;
    const int last = shape.rank - 1;
    window.has_pairs = writer.op_id == 0 && graph_[values].kind == Kind::select && last >= 0 &&
                       sizes_.value_or(shape[last], 0) == 2 && has_axis(policy_.unrolled_axes(values), last);
    for (int axis = 0; axis <= last; ++axis)
      window.index.push_back(window.has_pairs && axis == last ? Sizes::zero
                                                              : enter_axis(plan_, window.loop, shape[axis]));
    return window;
  }

  /// Has a kernel write `values` to `target`, through the map of `node`.
  constexpr void write_window(const Window& loops, int target, const Node& node, int values, int indices) {
    const auto& [kernel, loop, window, has_pairs] = loops;
    Extents place = graph_.map_of(node).apply(sizes_, window);
    if (indices != none) place[node.axis()] = demands_.probes[0];
    const int index = intern(kernel, window);
    const int value = demand(values, kernel, index, none);
    add_store(target, value, intern(kernel, place), loop,
              indices == none ? none : demand(indices, kernel, index, none));
    if (has_pairs)
      write_window({kernel, loop, with_extent(window, window.rank - 1, Sizes::one)}, target, node, values, indices);
  }

  constexpr void visit_fusible(int id) {
    if (old_values_.hinders_renewal(graph_[id])) read_by(id, plan_.steps.size() - 1);
    if (graph_[id].kind == Kind::reduce && policy_.needs_own_loops(id)) read_by(id, plan_.steps.size() - 1);
    const int deadline = old_values_.deadline(id);
    if (deadline != none && (old_values_.is_cut(id) || policy_.must_store(id)))
      store_before(id, needs_[deadline].writer);
    demands_.stored[id] = policy_.must_store(id);
    const int computing_kernel = demands_.stored[id] ? store(id) : all_kernels;
    for (int demand = needs_[id].first_demand; demand != none; demand = demands_.all[demand].next_of_node)
      if (computing_kernel == all_kernels || demands_.all[demand].kernel == computing_kernel) compute(demand);
    if (computing_kernel != all_kernels) serve_from_memory(id, computing_kernel);
  }
  static constexpr int all_kernels = -2;

  /// Sees to it that no kernel after `step` computes a node.
  constexpr void store_before(int id, int step) {
    for (int demand = needs_[id].first_demand; demand != none; demand = demands_.all[demand].next_of_node)
      if (drafts_[demands_.all[demand].kernel].step < step) return read_by(id, step);
  }

  /// Finds or makes the kernel that writes `id` to memory.
  constexpr int store(int id) {
    const Need need = needs_[id];
    int earliest = none;  // the demand of the reader that runs first
    bool alone = true;
    for (int position = need.first_demand; position != none; position = demands_.all[position].next_of_node) {
      const int kernel = demands_.all[position].kernel;
      if (earliest != none && kernel < demands_.all[earliest].kernel) continue;
      alone = earliest == none || kernel > demands_.all[earliest].kernel;
      earliest = position;
    }
    const int reader = earliest == none ? none : demands_.all[earliest].kernel;
    if (reader != none && alone && policy_.is_open_to(reader, id) &&
        !policy_.stands_alone(graph_[id], drafts_[reader]) && covers_once(plan_, demands_, demands_.all[earliest])) {
      const Demand demand = demands_.all[earliest];
      add_store(id, earliest, demand.index, demands_.indices[demand.index].loop, none);
      return reader;
    }
    int kernel = drafts_.size() - 1;
    if (kernel == reader || !policy_.is_open_to(kernel, id) || !policy_.sweeps_alike(drafts_[kernel].root, id))
      kernel = new_kernel(id);
    add_roots(id, kernel);
    return kernel;
  }

  /// Loops over every element of `id`.
  constexpr void add_roots(int id, int kernel) {
    const Extents& shape = graph_[id].shape;
    const Profile& profile = profiles_[id];
    const bool is_product = graph_[id].kind == Kind::dot;
    const int outer = profile.reorder && !is_product ? profile.shared_axes : 0;
    int loop = plan_.kernels[kernel].root;
    Extents index;
    index.rank = shape.rank;
    for (int axis = 0; axis < shape.rank; ++axis)
      if (has_axis(outer, axis)) index[axis] = enter_axis(plan_, loop, shape[axis]);
    const int unrolled = policy_.unrolled_axes(id);
    Index count = 1;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (has_axis(unrolled, axis))
        count *= sizes_[shape[axis]].value;
      else if (!has_axis(outer, axis))
        index[axis] = enter_axis(plan_, loop, shape[axis]);
    }
    for (Index position = 0; position < count; ++position) {
      Index rest = position;
      for (int axis = 0; unrolled >> axis != 0; ++axis) {
        if (!has_axis(unrolled, axis)) continue;
        const Index extent = sizes_[shape[axis]].value;
        index[axis] = sizes_.constant(rest % extent);
        rest /= extent;
      }
      const int interned = intern(kernel, index);
      add_store(id, demand(id, kernel, interned, none), interned, loop, none);
    }
  }

  constexpr int new_kernel(int root) {
    const int kernel = plan_.kernels.push({.root = plan_.loops.push({})});
    demands_.first_of_kernel.push(none);
    return drafts_.push({.step = plan_.steps.push({StepKind::kernel, root, none, kernel}), .root = root});
  }

  constexpr void add_store(int target, int value, int index, int loop, int indices) {
    enlist(demands_.all.push({.node = target,
                              .kernel = demands_.all[value].kernel,
                              .index = index,
                              .role = Demand::store,
                              .operands = {value, indices, none, none},
                              .inner_loop = loop}));
  }

  constexpr void serve_from_memory(int id, int except_kernel) {
    for (int demand = needs_[id].first_demand; demand != none; demand = demands_.all[demand].next_of_node) {
      if (demands_.all[demand].kernel == except_kernel) continue;
      demands_.all[demand].role = Demand::load;
      if (const Draft& reader = drafts_[demands_.all[demand].kernel]; reader.base == id)
        demands_.all[demand].node = reader.root;
      enlist(demand);
    }
  }

  constexpr void enlist(int position) {
    Demand& demand = demands_.all[position];
    demand.next_of_kernel = demands_.first_of_kernel[demand.kernel];
    demands_.first_of_kernel[demand.kernel] = position;
  }

  /// Passes a demand on to the node's operands.
  constexpr void compute(int position) {
    enlist(position);
    const Demand own = demands_.all[position];
    const Node& node = graph_[own.node];
    int operands[max_operands]{none, none, none, none};
    const auto ask = [&](int which, const Extents& index, bool in_memory, int reduction) {
      operands[which] = demand(node.operands[which], own.kernel, intern(own.kernel, index), reduction, in_memory);
    };
    if (is_in(node.kind, Family::pointwise | Family::mark)) {
      ++drafts_[own.kernel].size;
      for (int i = 0; i < max_operands && node.operands[i] != none; ++i)
        operands[i] = demand(node.operands[i], own.kernel, own.index, own.reduction);
    } else if (node.kind == Kind::view) {
      if (slides(graph_.map_of(node)) && profiles_[node.operands[0]].weight > Profile::cheap)
        read_by(node.operands[0], drafts_[own.kernel].step);
      ask(0, graph_.map_of(node).apply(sizes_, index_of(own)), own.in_memory, own.reduction);
    } else if (node.kind == Kind::reshape) {
      const Extents& from = graph_[node.operands[0]].shape;
      Extents index;
      if (!index_before_split(sizes_, from, node.shape, index_of(own), index)) {
        index = flat_index(from.rank, sizes_.offset(index_of(own), node.shape));
        if (!profiles_[node.operands[0]].flat) read_by(node.operands[0], drafts_[own.kernel].step);
      }
      ask(0, index, own.in_memory, own.reduction);
    } else if (node.kind == Kind::gather) {
      Extents index = graph_.map_of(node).apply(sizes_, index_of(own));
      index[node.axis()] = demands_.probes[0];
      ask(0, index, true, none);
      operands[1] = demand(node.operands[1], own.kernel, own.index, own.reduction);
    } else if (node.kind == Kind::dot) {
      ask(0, probed(own, node.operands[0]), true, none);
      ask(1, probed(own, node.operands[1]), true, none);
      if (node.operands[3] != none) ask(3, probed(own, node.operands[3]), true, none);
    } else if (node.kind == Kind::reduce) {
      drafts_[own.kernel].size += FusionPolicy::size_of_reduction;
      const Extents& from = graph_[node.operands[0]].shape;
      const Extents kept = index_of(own);
      int loop = demands_.indices[own.index].loop;
      Extents index;
      for (int axis = 0, next = 0; axis < from.rank; ++axis)
        index.push_back(has_axis(node.axes(), axis) ? enter_axis(plan_, loop, from[axis]) : kept[next++]);
      demands_.all[position].inner_loop = loop;
      ask(0, index, false, position);
    }
    Demand& demand = demands_.all[position];
    for (int i = 0; i < max_operands; ++i) demand.operands[i] = operands[i];
  }

  /// The index of a product's operand, with a probe for each axis after those of the batch.
  constexpr Extents probed(const Demand& product, int operand) {
    const int batch = graph_[product.node].shape.rank - 2;
    Extents index = leading_axes(index_of(product), batch);
    for (int which = 0; index.rank < graph_[operand].shape.rank; ++which) {
      if (demands_.probes[which] == Sizes::zero) demands_.probes[which] = sizes_.probe(which);
      index.push_back(demands_.probes[which]);
    }
    return index;
  }

  [[nodiscard]] constexpr Extents index_of(const Demand& demand) const { return demands_.indices[demand.index].at; }

  constexpr int intern(int kernel, const Extents& at) {
    DemandIndex index{.at = at, .loop = plan_.kernels[kernel].root};
    for (int axis = 0; axis < at.rank; ++axis) {
      const SizeExpr& size = sizes_.exprs[at.at[axis]];
      if (size.loop > index.loop) index.loop = size.loop;
      index.depths |= size.depths;
    }
    return demands_.indices.push(index);
  }

  constexpr int demand(int node, int kernel, int index, int reduction, bool in_memory = false) {
    Need& need = needs_[node];
    int* link = &need.tree;
    for (int path = kernel; *link != none; path /= 2) {
      Demand& old = demands_.all[*link];
      if (old.kernel == kernel && old.in_memory == in_memory &&
          (old.index == index || demands_.indices[old.index].at == demands_.indices[index].at)) {
        if (old.reduction != reduction) meet(old, reduction);
        return *link;
      }
      link = &old.below[path % 2];
    }
    *link = demands_.all.size();
    return need.first_demand = demands_.all.push({.node = node,
                                                  .kernel = kernel,
                                                  .index = index,
                                                  .in_memory = in_memory,
                                                  .reduction = reduction,
                                                  .next_of_node = need.first_demand});
  }

  /// Notes that `demand` also feeds `reduction`, and keeps the outer of the two.
  constexpr void meet(Demand& demand, int reduction) {
    const auto depth_of = [&](const Demand& of) { return plan_.loops[demands_.indices[of.index].loop].depth; };
    if (demand.reduction == none ||
        (reduction != none && depth_of(demands_.all[reduction]) < depth_of(demands_.all[demand.reduction])))
      demand.reduction = reduction;
    demand.revisited = demand.revisited || depth_of(demands_.all[demand.reduction]) + 1 < depth_of(demand);
  }

  Plan& plan_;
  const Graph& graph_;
  Sizes& sizes_;
  Demands& demands_;
  const Vector<Profile>& profiles_;
  Vector<bool> is_argument_ = find_updated_arguments(graph_);
  OldValues old_values_{graph_};
  Vector<Need> needs_;
  Vector<Draft> drafts_;
  FusionPolicy policy_{plan_, demands_, profiles_, needs_, drafts_};
};

}  // namespace weft::detail
