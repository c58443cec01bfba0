// Decides how each node of a graph is spread along one axis of a mesh.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "weft/transform/split_rules.hpp"

namespace weft::detail {

/// What is given at the two ends of a graph.
struct Boundary {
  std::vector<Split> parameters;
  /// A result without a split keeps its own, if that gives each device one run along an axis that is not `taken`.
  std::vector<std::optional<Split>> results;
  std::vector<int> taken;  // for each result, a mask of axes
};

/// A sweep forwards carries the cuts of the arguments through the nodes that use them. A sweep backwards then serves
/// the nodes that no cut reached, such as random numbers and zeros, and has each device compute only what it will use.
class Propagation {
 public:
  /// A split in which a node is used.
  struct Demand {
    Split split;
    int user = none;
  };

  struct Decision {
    /// How it is computed. There are several where users want different cuts and none wants the whole.
    std::vector<Strategy> strategies;
    std::vector<Demand> demands;

    [[nodiscard]] const Demand* find(const Split& split) const {
      const auto found = std::ranges::find(demands, split, &Demand::split);
      return found == demands.end() ? nullptr : &*found;
    }
  };

  Propagation(const Graph& graph, Index devices, const Boundary& boundary)
      : graph_(graph),
        rules_(graph, devices),
        devices_(devices),
        boundary_(boundary),
        states_(graph.nodes.size()),
        decisions_(graph.nodes.size()) {
    for (const Node& node : graph.nodes)
      for (int i = 0; i < node.arity(); ++i) ++states_[node.operands[i]].uses;
    for (int id = 0; id < graph.nodes.size();) id = go_forwards(id);
    for (const SizeExpr& size : graph.sizes.exprs)
      if (size.node != none) demand(size.node, {{}, size.node});
    for (int id = graph.nodes.size() - 1; id >= 0; --id) go_backwards(id);
  }

  const Decision& operator[](int node) const { return decisions_[node]; }
  /// Whether a node can keep the cut of any of its operands.
  [[nodiscard]] bool has_rule(int node) const { return states_[node].has_rule; }

 private:
  struct State {
    Strategy strategy;
    int uses = 0;
    bool has_rule = true;
    bool is_free = false;      // its users decide how it is computed
    bool is_gathered = false;  // some user already pays for the whole of it, or of what it is a view of
  };

  [[nodiscard]] const Split& split_of(int node) const { return states_[node].strategy.result; }

  /// Returns the node to visit next.
  int go_forwards(int id) {
    const Node& node = graph_[id];
    Strategy& strategy = states_[id].strategy;
    const auto keep = [&](const Split& split) { strategy = {split, {split, split, split}}; };
    switch (node.kind) {
      case Kind::parameter: keep(boundary_.parameters[static_cast<std::size_t>(node.number())]); break;
      case Kind::output: keep(result_split(node)); break;
      case Kind::carry:
        if (strategy.result.state != Split::cut) keep(cut_or_whole(node.operands[0]));
        break;
      case Kind::next: keep(split_of(node.operands[0])); break;
      case Kind::end: return adopt_cuts(id) ? node.operands[0] : id + 1;
      case Kind::result:
        if (node.arity() == 3) join_yields(node);
        keep(split_of(node.operands[1]));
        strategy.operands[0] = {};
        break;
      default:
        if (has_value(node)) choose(id);
    }
    return id + 1;
  }

  [[nodiscard]] Split cut_or_whole(int node) const {
    return split_of(node).state == Split::cut ? split_of(node) : Split{};
  }

  [[nodiscard]] Split result_split(const Node& output) const {
    const auto number = static_cast<std::size_t>(output.number());
    if (const std::optional<Split>& wanted = boundary_.results[number]) return *wanted;
    const Split own = cut_or_whole(output.operands[0]);
    const bool is_layout = own.state == Split::cut && !has_axis(boundary_.taken[number], own.axis) &&
                           graph_.sizes[output.shape[own.axis]].value == own.stride * devices_;
    return is_layout ? own : Split{};
  }

  /// Loop state that starts whole, and is cut after an iteration, is cut from the start. Returns whether any was.
  bool adopt_cuts(int end) {
    bool changed = false;
    for (int next = end - 1; graph_[next].kind == Kind::next; --next) {
      const Split after = cut_or_whole(graph_[next].operands[1]);
      Strategy& carry = states_[graph_[next].operands[0]].strategy;
      if (carry.result.state == Split::cut || after.state != Split::cut) continue;
      carry = {after, {after}};
      changed = true;
    }
    return changed;
  }

  void join_yields(const Node& result) {
    const Node& first = graph_[result.operands[1]];
    const Node& second = graph_[result.operands[2]];
    Split split = cut_or_whole(first.operands[0]);
    if (split.state != Split::cut) split = cut_or_whole(second.operands[0]);
    if (!rules_.fits(first.shape, split) || !rules_.fits(second.shape, split) || !rules_.fits(result.shape, split))
      split = {};
    states_[result.operands[1]].strategy = states_[result.operands[2]].strategy = {split, {split}};
  }

  /// Keeps the cut of whichever operand leaves least to send.
  void choose(int id) {
    const Node& node = graph_[id];
    std::optional<Strategy> best = delayed_sum(node);
    for (int i = 0; i < node.arity(); ++i) {
      if (split_of(node.operands[i]).state != Split::cut) continue;
      const std::optional<Strategy> other = rules_.follow(node, i, split_of(node.operands[i]));
      if (other && (!best || cost(node, *other) < cost(node, *best))) best = other;
    }
    State& state = states_[id];
    state.strategy = best.value_or(Strategy{});
    state.has_rule = best.has_value();
    state.is_gathered = node.kind == Kind::view && states_[node.operands[0]].is_gathered;
    state.is_free = (!best || expands(node) || state.is_gathered) && node.kind != Kind::part;
    for (int i = 0; i < node.arity(); ++i)
      if (const Split& own = split_of(node.operands[i]); own.state == Split::cut && own != state.strategy.operands[i])
        states_[node.operands[i]].is_gathered = true;
  }

  /// A sum over devices waits while nodes only move or add its terms, so that several sums become one.
  [[nodiscard]] std::optional<Strategy> delayed_sum(const Node& node) const {
    const bool adds = (node.kind == Kind::elementwise || node.kind == Kind::reduce) && is_sum(node);
    const bool moves =
        node.kind == Kind::identity || node.kind == Kind::reshape || (node.kind == Kind::view && !expands(node));
    if (!adds && !moves) return std::nullopt;
    for (int i = 0; i < node.arity(); ++i) {
      const int x = node.operands[i];
      if (split_of(x).state != Split::partial || states_[x].uses > 1 || graph_[x].region != node.region)
        return std::nullopt;
    }
    const Split partial{Split::partial};
    return Strategy{partial, {partial, partial}};
  }

  /// In elements. An extent that depends on data counts as 1.
  [[nodiscard]] double volume(const Node& node) const {
    double elements = 1;
    for (const Size extent : node.shape) elements *= static_cast<double>(graph_.sizes.value_or(extent, 1));
    return elements;
  }
  /// Whether a node repeats its operand's elements, so that it is cheaper to send those.
  [[nodiscard]] bool expands(const Node& node) const {
    return node.kind == Kind::view && volume(node) > volume(graph_[node.operands[0]]);
  }

  /// Roughly, the bytes that each device sends.
  [[nodiscard]] double cost(const Node& node, const Strategy& strategy) const {
    double bytes = strategy.result.state == Split::partial ? 2 * volume(node) * bytes_of(node.dtype) : 0;
    for (int i = 0; i < node.arity(); ++i) {
      int x = node.operands[i];
      if (split_of(x).state != Split::cut || split_of(x) == strategy.operands[i] || states_[x].is_gathered) continue;
      while (expands(graph_[x])) x = graph_[x].operands[0];
      bytes += volume(graph_[x]) * bytes_of(graph_[x].dtype);
    }
    return bytes;
  }

  void demand(int node, const Demand& wanted) {
    if (decisions_[node].find(wanted.split) == nullptr) decisions_[node].demands.push_back(wanted);
  }

  void go_backwards(int id) {
    const Node& node = graph_[id];
    Decision& decision = decisions_[id];
    decision.strategies = states_[id].is_free ? serve_demands(id) : std::vector{states_[id].strategy};
    for (const Strategy& strategy : decision.strategies)
      for (int i = 0; i < node.arity(); ++i) demand(node.operands[i], {strategy.operands[i], id});
  }

  [[nodiscard]] std::vector<Strategy> serve_demands(int id) const {
    std::vector<Strategy> strategies;
    for (const Demand& wanted : decisions_[id].demands) {
      const std::optional<Strategy> strategy = wanted.split.state == Split::cut
                                                   ? rules_.follow(graph_[id], SplitRules::the_result, wanted.split)
                                                   : std::nullopt;
      if (!strategy) return {Strategy{}};
      strategies.push_back(*strategy);
    }
    return strategies;
  }

  const Graph& graph_;
  SplitRules rules_;
  Index devices_;
  const Boundary& boundary_;
  Vector<State> states_;
  Vector<Decision> decisions_;
};

}  // namespace weft::detail
