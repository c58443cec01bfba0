// Rewrites a graph on whole tensors as the graph that each device runs on its shards.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/title.hpp"
#include "weft/mesh/layout.hpp"
#include "weft/mesh/propagation.hpp"
#include "weft/mesh/resplit.hpp"
#include "weft/transform/dead_code.hpp"

namespace weft::detail {

/// Along which axis of the mesh a collective runs, and why.
struct Note {
  int axis = none;
  std::string reason;

  friend bool operator==(const Note&, const Note&) = default;
};

/// Partitions along one axis of the mesh. To the pass for the next axis, the result is a graph like any other.
class AxisPartitioner {
 public:
  AxisPartitioner(const Graph& graph, const Grid& grid, int axis, const Boundary& boundary, std::vector<Note>& notes)
      : graph_(graph),
        axis_(axis),
        devices_(grid.size(axis)),
        decisions_(graph, devices_, boundary),
        notes_(notes),
        builder_(builder_like(graph)),
        resplit_(builder_, devices_),
        forms_(graph.nodes.size()) {}

  /// Sets `results` to the split of each.
  Graph run(std::vector<Split>& results) && {
    results.resize(static_cast<std::size_t>(graph_.outputs));
    for (int id = 0; id < graph_.nodes.size(); ++id) {
      const Node& node = graph_[id];
      builder_.region = node.region == none ? none : forms_[node.region][0].value.id;
      prepare_for(id);
      for (const Strategy& strategy : decisions_[id].strategies)
        forms_[id].push_back({strategy.result, compute(node, strategy)});
      if (node.kind == Kind::output) results[node.bits] = forms_[id][0].split;
      for (Size size = 0; node.shape.rank == 0 && size < graph_.sizes.exprs.size(); ++size) {
        if (graph_.sizes[size].node != id) continue;
        const int measured = get(id, {}).id;
        builder_.graph.sizes.exprs[size].node = measured;
      }
    }
    remove_dead_code(builder_.graph);
    return std::move(builder_.graph);
  }

 private:
  struct Form {
    Split split;
    Value value;
  };

  static Builder builder_like(const Graph& graph) {
    Builder builder;
    builder.graph = graph;
    builder.graph.nodes.shrink(0);
    for (SizeExpr& size : builder.graph.sizes.exprs) size.node = none;
    return builder;
  }

  /// A value from outside a region is exchanged before it, and so only once. Nothing may come between a loop's nexts.
  void prepare_for(int id) {
    const Node& node = graph_[id];
    for (int next = id; graph_[next].kind == Kind::next; ++next)
      get(graph_[next].operands[1], decisions_[next].strategies[0].result);
    if (!opens_region(node)) return;
    const auto belongs = [&](const Node& inner) {
      if (inner.region != node.region) return graph_.within(inner.region, node.region);
      return inner.kind == Kind::end || (inner.kind == Kind::branch && node.kind == Kind::branch);
    };
    for (int inner = id + 1; inner < graph_.nodes.size() && belongs(graph_[inner]); ++inner)
      for (const Strategy& strategy : decisions_[inner].strategies)
        for (int i = 0; i < graph_[inner].arity(); ++i)
          if (const int x = graph_[inner].operands[i]; x < id) get(x, strategy.operands[i]);
  }

  /// A node's value in some split, which is made on first use.
  Value get(int id, const Split& split) {
    std::vector<Form>& forms = forms_[id];
    if (const auto found = std::ranges::find(forms, split, &Form::split); found != forms.end()) return found->value;
    const Value value = convert(id, forms[0], split);
    forms.push_back({split, value});
    return value;
  }

  Value convert(int id, Form from, const Split& to) {
    const bool scatters =
        from.split.state == Split::partial && to.state == Split::cut && decisions_[id].find({}) == nullptr;
    if (to.state != Split::whole && !scatters) return resplit_.take(get(id, {}), to);
    const Bits note = note_for(id, to);
    return from.split.state == Split::partial ? resplit_.sum(from.value, to, note)
                                              : resplit_.all_gather(from.value, from.split, note);
  }

  Bits note_for(int id, const Split& split) {
    const Propagation::Decision& decision = decisions_[id];
    const Propagation::Demand* demand = decision.find(split);
    if (demand == nullptr)
      demand =
          &*std::ranges::find_if(decision.demands, [&](const auto& own) { return own.split != forms_[id][0].split; });
    const bool lacks_rule = !decisions_.has_rule(demand->user) && forms_[id][0].split.state == Split::cut;
    return note("of " + node_title(graph_, graph_[id]) + ", for " + node_title(graph_, graph_[demand->user]) +
                (lacks_rule ? ", which has no rule for this split" : ""));
  }

  /// Equal notes share a number, so that the simplifier can still merge equal collectives.
  Bits note(std::string reason) {
    const Note wanted{axis_, std::move(reason)};
    const auto number = static_cast<Bits>(std::ranges::find(notes_, wanted) - notes_.begin());
    if (number == notes_.size()) notes_.push_back(wanted);
    return number;
  }

  Value compute(const Node& whole, const Strategy& strategy) {
    Node node = whole;
    node.shape = resplit_.share_of(whole.shape, strategy.result);
    for (int i = 0; i < whole.arity(); ++i) node.operands[i] = get(whole.operands[i], strategy.operands[i]).id;
    if (node.kind == Kind::iota && strategy.result.axis == node.attribute)
      return resplit_.positions(node.shape, strategy.result);
    const Split& first = strategy.operands[0];
    if (first.state != Split::cut) return builder_.add(node);
    if (node.kind == Kind::reduce && strategy.result.state == Split::whole)
      return resplit_.combine(builder_.add(node), node, note("to finish " + node_title(graph_, whole)));
    if (!has_map(node)) return builder_.add(node);

    IndexMap map = graph_.map_of(node);
    map.start[first.axis] = builder_.graph.sizes.divide(map.start[first.axis], devices_);
    node.attribute = builder_.graph.maps.push(map);
    if (!has_indices(node) || node.bits != static_cast<Bits>(first.axis)) return builder_.add(node);
    return index_share(node, graph_[whole.operands[0]].shape[first.axis], first);
  }

  /// A gather or a scatter along a cut axis. Another device's index goes to element 0, with a term that adds nothing.
  Value index_share(Node node, Size extent, const Split& split) {
    int& indices = node.operands[node.arity() - 1];
    const Value own = resplit_.own_indices({&builder_, indices}, extent, split);
    indices = call<prim::Maximum>(own, 0).id;
    const auto if_own = [&](Value x) { return where(own >= 0, x, no_term(x)); };
    if (node.kind == Kind::gather) return if_own(builder_.add(node));
    node.operands[1] = if_own({&builder_, node.operands[1]}).id;
    return builder_.add(node);
  }

  const Graph& graph_;
  int axis_;
  Index devices_;
  Propagation decisions_;
  std::vector<Note>& notes_;
  Builder builder_;
  Resplitter resplit_;
  Vector<std::vector<Form>> forms_;  // first those that are computed, and then those made from them
};

/// The program that every device runs.
struct Partition {
  /// After the original parameters, it takes a position and a `Link` for each axis of more than one device.
  Graph graph;
  std::vector<Placement> results;
  std::vector<Note> notes{};  // by the setting of each collective

  /// The split extents of `whole` are constants that the mesh divides. A result that is not `wanted` in some placement
  /// gets the one that it is computed in.
  Partition(Graph whole, const Grid& grid, const std::vector<Placement>& parameters,
            const std::vector<std::optional<Placement>>& wanted)
      : graph(std::move(whole)), results(wanted.size()) {
    for (const Node& node : graph.nodes)
      if (node.kind == Kind::output) results[node.bits] = wanted[node.bits].value_or(nowhere_split(node.shape.rank));
    for (int axis = 0; axis < grid.sizes.rank; ++axis) {
      if (grid.size(axis) == 1) continue;
      const Boundary boundary = boundary_along(grid, axis, parameters, wanted);
      std::vector<Split> splits;
      graph = AxisPartitioner(graph, grid, axis, boundary, notes).run(splits);
      for (std::size_t number = 0; number < splits.size(); ++number)
        if (splits[number].state == Split::cut) results[number][splits[number].axis] = axis;
    }
  }

 private:
  [[nodiscard]] Boundary boundary_along(const Grid& grid, int over, const std::vector<Placement>& parameters,
                                        const std::vector<std::optional<Placement>>& wanted) const {
    const auto split = [&](const Node& node, const Placement& placement) {
      for (int axis = 0; axis < placement.rank; ++axis)
        if (placement[axis] == over && node.shape[axis] != Sizes::zero)
          return Split{Split::cut, axis, graph.sizes[node.shape[axis]].value / grid.size(over)};
      return Split{};
    };
    Boundary boundary{std::vector<Split>(static_cast<std::size_t>(graph.parameters)),
                      std::vector<std::optional<Split>>(wanted.size()), std::vector<int>(wanted.size())};
    for (const Node& node : graph.nodes) {
      if (const auto number = static_cast<std::size_t>(node.attribute);
          node.kind == Kind::parameter && number < parameters.size())
        boundary.parameters[number] = split(node, parameters[number]);
      if (node.kind != Kind::output) continue;
      if (wanted[node.bits]) boundary.results[node.bits] = split(node, results[node.bits]);
      for (int axis = 0; axis < node.shape.rank; ++axis)
        if (results[node.bits][axis] != none) boundary.taken[node.bits] |= 1 << axis;
    }
    return boundary;
  }
};

}  // namespace weft::detail
