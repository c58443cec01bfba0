// Makes the copy of a scope in which every value has a rank, from the ranks that a run feeds.
#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "weft/session/request.hpp"
#include "weft/session/subgraph.hpp"

namespace weft::detail {

/// All that a graph depends on in a value of unknown rank: the rank, and which extents are 1 and so broadcast.
inline int form_of(const AnyTensor& x) { return x.rank() << max_rank | axes_of_extent(AnyTensorAccess::dims(x), 1); }

/// Copies the nodes in order, and builds each piece of deferred work in its place. What cannot be built, for want of a
/// feed or because of a mistake, becomes a parameter with a problem, which only a run that needs it will hear of.
class RankedScope {
 public:
  ScopeGraph ranked;
  Request request;  // the same, in the nodes of `ranked`

  RankedScope(const char* operation, ScopeGraph& scope, const Request& given)
      : request(given), operation_(operation), scope_(scope), fed_(given.feeds.begin(), given.feeds.end()) {
    for (std::size_t i = 0; i < given.open_feeds.size(); ++i) forms_[given.feeds[given.open_feeds[i]]] = given.forms[i];
    ranked.origin = &scope;
    std::vector<Size> first_sizes;
    for (int id = 0; id <= scope.graph.nodes.size(); ++id) {
      ranked.starts.push_back(ranked.graph.nodes.size());
      first_sizes.push_back(ranked.graph.sizes.exprs.size());
      if (id < scope.graph.nodes.size()) rewriter_.step(id, [this](int node) { return rewrite(node); });
    }
    const auto start_of = [&](int node) { return ranked.starts[static_cast<std::size_t>(node)]; };
    for (const auto& [begin, end] : scope.gradients) ranked.gradients.emplace_back(start_of(begin), start_of(end));
    for (const Effect& effect : scope.effects)
      ranked.effects.push({effect.slot, rewriter_[effect.before], rewriter_[effect.after]});
    for (const auto& [slot, node] : scope.node_of_slot)
      ranked.variable_at[ranked.node_of_slot[slot] = rewriter_[node]] = {};
    for (const ScopeCall& call : scope.calls)
      ranked.calls.push_back({renamed(call.arguments), renamed(call.results), start_of(call.first_node),
                              first_sizes[static_cast<std::size_t>(call.first_node)], call.function});
    std::ranges::sort(ranked.calls, {}, &ScopeCall::results);
    request.feeds = renamed(request.feeds);
    request.unfetched = renamed(request.unfetched);
    for (Referent& fetch : request.fetches) fetch.id = rewriter_[fetch.id];
  }

 private:
  [[nodiscard]] std::vector<int> renamed(std::vector<int> nodes) const {
    for (int& node : nodes) node = rewriter_[node];
    return nodes;
  }

  /// A node that is fed must be no other, and new work must not see through it.
  Value feedable(int id, Value x) { return fed_.contains(id) ? alias(x) : x; }

  Value rewrite(int id) {
    if (scope_.deferred.contains(id) && !scope_.deferred.at(id).results.empty()) {
      build(scope_.deferred.at(id));
      return {};
    }
    if (scope_.graph[id].kind != Kind::parameter) return feedable(id, rewriter_.copy(id));
    return scope_.open_ranks.contains(id) ? parameter_for(id, std::make_exception_ptr(scope_.missing(operation_, id)))
                                          : rewriter_.copy(id);
  }

  /// A parameter that a run can only be fed. `problem` is why.
  Value parameter_for(int id, const std::exception_ptr& problem) {
    const Node& node = scope_.graph[id];
    Extents shape;
    for (const Size extent : node.shape) shape.push_back(rewriter_.size(extent));
    for (const int form = forms_.contains(id) ? forms_.at(id) : 0; shape.rank < form >> max_rank;)
      shape.push_back(has_axis(form, shape.rank) ? Sizes::one : ranked.graph.sizes.input());
    const Value parameter = ranked.parameter_of(node.dtype, shape);
    if (!fed_.contains(id)) ranked.problems[parameter.id] = problem;
    return parameter;
  }

  void build(const Deferred& work) {
    const int begin = ranked.graph.nodes.size();
    Vector<Value> results;
    std::exception_ptr problem = last_gap_ >= work.first_node ? last_problem_ : nullptr;
    Vector<Argument> operands = work.operands;
    for (Argument& x : operands) {
      const bool is_open = scope_.open_ranks.contains(x.value.id);
      x.value = rewriter_.value(x.value.id);
      if (is_open && ranked.problems.contains(x.value.id)) problem = ranked.problems.at(x.value.id);
    }
    try {
      if (!problem) results = work.build(ranked, operands);
    } catch (const Error& error) {
      const std::string name = scope_.name_of_node(work.results[0]);
      problem = std::make_exception_ptr(Error(while_computing(name, error.what())));
      ranked.region = none;
      ranked.differentiated(begin);  // so that no run makes the checks among the nodes that it left
    }
    if (problem) {
      last_gap_ = work.results[0];
      last_problem_ = problem;
    }
    for (int i = 0; const int id : work.results)
      bind(work, id, problem ? parameter_for(id, problem) : feedable(id, results[i++]));
  }

  /// Later nodes may have used the stand-in's extents, or its value as a size.
  void bind(const Deferred& work, int id, Value x) {
    const Sizes& sizes = scope_.graph.sizes;
    Extents shape = scope_.graph[id].shape;
    for (int axis = 0; axis < shape.rank; ++axis) {
      if (shape[axis] >= work.first_size && !sizes.is_constant(shape[axis]))
        rewriter_.bind_size(shape[axis], x.shape()[axis]);
      shape[axis] = rewriter_.size(shape[axis]);
    }
    rewriter_.bind(id, x = expect_shape(x, shape, "as"));
    if (const Size measured = sizes.measure_of(id); measured != none) rewriter_.bind_size(measured, size_of(x));
  }

  const char* operation_;
  ScopeGraph& scope_;
  std::set<int> fed_;
  std::map<int, int> forms_;  // by node
  Rewriter rewriter_ = Rewriter::across(scope_.graph, ranked);
  int last_gap_ = none;  // the latest work that was not built. No gradient can pass over it
  std::exception_ptr last_problem_;
};

}  // namespace weft::detail
