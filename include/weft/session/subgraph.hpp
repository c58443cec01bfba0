// Cuts out of a scope the graphs that compute some nodes from some others.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "weft/session/scope_graph.hpp"
#include "weft/transform/dead_code.hpp"

namespace weft::detail {

inline std::string while_computing(const std::string& name, const char* problem) {
  return "run: computing '" + name + "': " + problem;
}

struct Subgraph {
  Graph graph;
  std::vector<int> parameters;  // the scope's node for each, which may be a placeholder that is not given
};

/// Looks at the whole scope once, after which each cut takes time only for the nodes in it. A node whose value a run
/// has without computing it turns into a parameter. An extent of it that the other such nodes settle is checked, and
/// any other is taken from what is given.
class SubgraphCutter {
 public:
  /// `effects` are those that happen. `texts` keeps the words of the checks. Calls are given only if `makes_calls`.
  SubgraphCutter(ScopeGraph& scope, const std::vector<int>& feeds, const std::set<int>& effects,
                 std::deque<std::string>& texts, bool makes_calls)
      : scope_(scope), source_(scope.graph), effects_(effects), texts_(texts), live_(source_, true) {
    for (const ScopeCall& call : scope.calls)
      for (const int node : call.results)
        if (makes_calls) given_[node] = call.first_size;
    for (const auto& [node, variable] : scope.variable_at) given_[node] = none;
    for (const int node : feeds) given_[node] = none;
    for (const auto& [node, own_sizes] : given_) live_.cut(node);
    for (int number = 0; const Effect& effect : scope.effects) {
      effect_at_[effect.after] = number;
      if (effects.contains(number++) || given_.contains(effect.after)) continue;
      live_.cut(effect.after);
      live_.tie(effect.after, effect.before);
    }
    find_owners();
    tie_checks();
  }

  Subgraph cut(const std::vector<int>& wanted) {
    live_.clear();
    for (const int node : wanted) live_.want(node);
    for (const int check : standing_checks_) live_.want(check);
    std::set<int> nodes(live_.nodes().begin(), live_.nodes().end());
    const std::map<int, Referent> goals = find_goals(nodes, wanted);

    Builder builder;
    Rewriter rewriter = Rewriter::across(source_, builder);
    // A source may also be needed only for a size that it gives.
    for (const Size size : live_.sizes()) {
      if (!owners_.contains(size)) continue;
      nodes.insert(owners_.at(size));
      rewriter.bind_size(size, builder.graph.sizes.input());
    }
    std::vector<int> parameters;
    const auto rule = [&](int id) {
      if (given_.contains(id) || source_[id].kind == Kind::parameter)
        return add_source(builder, rewriter, parameters.emplace_back(id));
      if (const auto effect = effect_at_.find(id); effect != effect_at_.end() && !effects_.contains(effect->second))
        return rewriter.value(scope_.effects[effect->second].before);
      const Node node = rewriter.translate(id);
      if (has_check(node) && goals.contains(id)) {
        const char*& operation = builder.graph.checks[node.check()].operation;
        operation = texts_.emplace_back(while_computing(name_of(goals.at(id)), operation)).c_str();
      }
      return builder.add(node);
    };
    for (const int id : nodes) rewriter.step(id, rule);
    builder.region = none;
    for (const int node : wanted) builder.output(rewriter.value(node));
    return {std::move(builder.graph), std::move(parameters)};
  }

 private:
  [[nodiscard]] std::string name_of(const Referent& goal) const {
    return goal.what == Referent::operation ? scope_.origin->names.of(goal) : scope_.name_of_node(goal.id);
  }

  /// What each node is on the way to, for its check to say: the nearest node that the user named, or else what the run
  /// wants.
  std::map<int, Referent> find_goals(const std::set<int>& nodes, const std::vector<int>& wanted) {
    std::map<int, Referent> goals;
    for (const int node : wanted) goals[node] = {Referent::value, node};
    // NOLINTNEXTLINE(modernize-loop-convert): <ranges> is slow to parse
    for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
      const int id = *at;
      const Node& node = source_[id];
      if (const auto effect = effect_at_.find(id); effect != effect_at_.end() && effects_.contains(effect->second))
        goals[id] = {Referent::operation, effect->second, effect->second + 1};
      if (goals.contains(node.region)) goals.try_emplace(id, goals.at(node.region));
      if (!goals.contains(id) || given_.contains(id)) continue;
      if (scope_.origin->names.is_chosen({Referent::value, scope_.original(id)})) goals[id] = {Referent::value, id};
      for (int i = 0; i < node.arity(); ++i) goals[node.operands[i]] = goals[id];
    }
    return goals;
  }

  /// Settles which node gives each input size its value, and treats as inputs the extents that nothing else settles.
  void find_owners() {
    const auto claim_inputs = [&](int node) {
      for (const Size size : source_[node].shape)
        if (source_.sizes[size].kind == SizeKind::input) owners_.try_emplace(size, node);
    };
    for (const auto& [node, own_sizes] : given_)
      if (own_sizes == none || source_[node].kind == Kind::parameter) claim_inputs(node);
    for (const auto& [node, own_sizes] : given_) {
      for (const Size size : source_[node].shape) {
        if (own_sizes == none ? is_settled(size) : size < own_sizes || !source_.sizes[size].late) continue;
        owners_[size] = node;
        live_.cut_size(size);
      }
    }
    for (int node = 0; node < source_.nodes.size(); ++node)
      if (source_[node].kind == Kind::parameter) claim_inputs(node);
  }

  /// Whether the given nodes are enough to work a size out.
  bool is_settled(Size size) {
    live_.clear();
    live_.want_size(size);
    const auto is_missing = [&](int id) { return source_[id].kind == Kind::parameter && !given_.contains(id); };
    const auto is_unowned = [&](Size of) { return source_.sizes[of].kind == SizeKind::input && !owners_.contains(of); };
    return std::ranges::none_of(live_.nodes(), is_missing) && std::ranges::none_of(live_.sizes(), is_unowned);
  }

  /// A gradient's checks matter only to a run that needs one of its other nodes. Any other run would have to be given
  /// their feeds.
  void tie_checks() {
    const auto stands_alone = [&](int id) { return source_[id].kind == Kind::check && source_[id].region == none; };
    std::set<int> tied;
    for (const auto& [begin, end] : scope_.gradients) {
      int last = none;
      for (int id = begin; id < end; ++id) {
        if (!stands_alone(id)) continue;
        if (last != none) live_.tie(id, last);
        tied.insert(last = id);
      }
      for (int id = begin; last != none && id < end; ++id)
        if (!given_.contains(id)) live_.tie(id, last);
    }
    for (int id = 0; id < source_.nodes.size(); ++id)
      if (stands_alone(id) && !tied.contains(id)) standing_checks_.push_back(id);
  }

  Value add_source(Builder& builder, Rewriter& rewriter, int id) {
    const Node& node = source_[id];
    Extents given = node.shape;
    Extents expected = node.shape;
    for (int axis = 0; axis < given.rank; ++axis) {
      const Size size = node.shape[axis];
      const bool is_first = std::ranges::find(node.shape, size) == node.shape.begin() + axis;
      const bool gives_it = is_first && live_.uses(size) && owners_.contains(size) && owners_.at(size) == id;
      given[axis] = gives_it || source_.sizes.is_constant(size) ? rewriter.size(size) : builder.graph.sizes.input();
      expected[axis] = live_[id] ? rewriter.size(size) : given[axis];
    }
    const Value source = builder.parameter_of(node.dtype, given);
    if (given == expected) return source;
    return expect_shape(source, expected, texts_.emplace_back("run: '" + scope_.name_of_node(id) + "'").c_str(),
                        "it is given shape {}, but the other feeds make its shape {}");
  }

  ScopeGraph& scope_;
  const Graph& source_;
  const std::set<int>& effects_;
  std::deque<std::string>& texts_;
  Liveness live_;
  /// For a call's result, where the call's own sizes begin. Those that depend on data are read off the result.
  std::map<int, Size> given_;
  std::map<Size, int> owners_;    // the node that each size is read off
  std::map<int, int> effect_at_;  // by the node of the new value
  std::vector<int> standing_checks_;
};

}  // namespace weft::detail
