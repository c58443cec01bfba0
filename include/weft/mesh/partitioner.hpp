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
        rewriter_(Rewriter::anew(graph, builder_)),
        resplit_(builder_, devices_),
        forms_(graph.nodes.size()) {}

  /// Sets `results` to the split of each.
  Graph run(std::vector<Split>& results) && {
    results.resize(static_cast<std::size_t>(graph_.outputs));
    const auto rule = [&](int id) {
      const Node& node = graph_[id];
      if (opens_region(node)) fetch_for_region(id);
      for (const Strategy& strategy : decisions_[id].strategies)
        forms_[id].push_back({strategy.result, compute(id, strategy)});
      if (forms_[id].empty()) return Value{};
      if (node.kind == Kind::output) results[static_cast<std::size_t>(node.number())] = forms_[id][0].split;
      return graph_.sizes.measure_of(id) == none ? forms_[id][0].value : get(id, {});
    };
    rewriter_.walk(0, graph_.nodes.size(), rule, [&](int id) { fetch_operands(id, id); });
    return without_dead_code(builder_.graph);
  }

 private:
  struct Form {
    Split split;
    Value value;
  };

  /// Makes the forms in which a node wants those of its operands that come before `limit`.
  void fetch_operands(int id, int limit) {
    for (const Strategy& strategy : decisions_[id].strategies)
      for (int i = 0; i < graph_[id].arity(); ++i)
        if (const int x = graph_[id].operands[i]; x < limit) get(x, strategy.operands[i]);
  }

  /// A value from outside a region, or a pair of branches, is exchanged before it, and so only once.
  void fetch_for_region(int opener) {
    int end = graph_.end_of(opener);
    if (graph_[opener].kind == Kind::branch && !is_alternative(graph_[opener])) end = graph_.end_of(end + 1);
    for (int inner = opener + 1; inner < end; ++inner) fetch_operands(inner, opener);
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

  Value compute(int id, const Strategy& strategy) {
    const Node& whole = graph_[id];
    Node node = rewriter_.translate(id);
    node.shape = resplit_.share_of(whole.shape, strategy.result);
    for (int i = 0; i < whole.arity(); ++i) node.operands[i] = get(whole.operands[i], strategy.operands[i]).id;
    if (node.kind == Kind::iota && strategy.result.axis == node.axis())
      return resplit_.positions(node.shape, strategy.result);
    const Split& first = strategy.operands[0];
    if (first.state != Split::cut) return builder_.add(node);
    if (node.kind == Kind::reduce && strategy.result.state == Split::whole)
      return resplit_.combine(builder_.add(node), node, note("to finish " + node_title(graph_, whole)));
    if (!has_map(node)) return builder_.add(node);

    Size& start = builder_.graph.maps[node.map()].start[first.axis];
    start = builder_.graph.sizes.divide(start, devices_);
    if (!has_indices(node) || node.axis() != first.axis) return builder_.add(node);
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
  Rewriter rewriter_;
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
      if (const auto number = static_cast<std::size_t>(node.number()); node.kind == Kind::output)
        results[number] = wanted[number].value_or(nowhere_split(node.shape.rank));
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
      const auto number = static_cast<std::size_t>(node.number());
      if (node.kind == Kind::parameter && number < parameters.size())
        boundary.parameters[number] = split(node, parameters[number]);
      if (node.kind != Kind::output) continue;
      if (wanted[number]) boundary.results[number] = split(node, results[number]);
      for (int axis = 0; axis < node.shape.rank; ++axis)
        if (results[number][axis] != none) boundary.taken[number] |= 1 << axis;
    }
    return boundary;
  }
};

}  // namespace weft::detail
