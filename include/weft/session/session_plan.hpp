// Plans a request as stages: calls of compiled functions, and the graphs that lie between them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/interpreter/runnable.hpp"
#include "weft/session/request.hpp"
#include "weft/session/session_state.hpp"
#include "weft/session/subgraph.hpp"

namespace weft::detail {

/// Where a value lies during a run.
struct Place {
  enum Area : std::uint8_t { feed, variable, temporary, fetch };

  Area area = temporary;
  std::size_t index = 0;
};

/// It holds all that a run needs of the scope, and never changes, so any number of threads may follow it.
struct SessionPlan {
  struct Expected {
    std::string name;
    DType dtype = DType::boolean;
    Dims dims;
  };
  struct UsedVariable {
    std::string name;
    SessionState::Cell* cell = nullptr;
    bool is_assigned = false;
  };
  /// Has a plan, a plan on a device, or a call. A call's results are temporaries, side by side.
  struct Stage {
    std::unique_ptr<const Runnable> plan{};
    std::unique_ptr<const DeviceProgram> on_device{};
    ScopeCall::Function call{};
    std::string name{};
    std::vector<Place> arguments{}, results{};
  };

  std::vector<Expected> feeds;
  std::vector<UsedVariable> variables;
  std::vector<Stage> stages;
  std::vector<std::pair<Place, std::size_t>> passed_on;  // fetches that no plan computes
  std::size_t fetches = 0, temporaries = 0;
  bool assigns = false;

  std::deque<std::string> texts;
};

/// Works back from the fetches, since only a stage's graph shows which calls it needs.
class SessionPlanner {
 public:
  /// `operation` begins each message.
  SessionPlanner(const char* operation, ScopeGraph& scope, SessionState& state, const Registry& registry,
                 const Request& request, SessionPlan& plan)
      : operation_(operation),
        scope_(scope),
        state_(state),
        registry_(registry),
        request_(request),
        plan_(plan),
        cutter_(scope, request.feeds, request.effects, plan.texts, makes_calls()) {}

  void run() {
    plan_.fetches = request_.fetches.size();
    for (const int node : request_.feeds) {
      places_[node] = {Place::feed, plan_.feeds.size()};
      plan_.feeds.push_back(
          {scope_.name_of_node(node), scope_.graph[node].dtype, scope_.graph.sizes.known(scope_.graph[node].shape)});
    }
    for (std::size_t call = 0; makes_calls() && call < scope_.calls.size(); ++call)
      for (const int node : scope_.calls[call].results) call_of_[node] = call;
    plan_last_stage();
    while (!needed_calls_.empty()) {
      const auto [call, first_result] = *needed_calls_.rbegin();
      plan_call(call, first_result);
      needed_calls_.erase(call);
    }
    std::ranges::reverse(plan_.stages);
  }

 private:
  /// A compiled function's kernels are the host's, so a device takes the nodes that it was traced into.
  [[nodiscard]] bool makes_calls() const { return state_.device == nullptr; }

  [[nodiscard]] bool is_fed(int node) const { return places_.contains(node) && places_.at(node).area == Place::feed; }

  std::size_t use_variable(int node) {
    const auto [place, is_new] = variables_.try_emplace(node, plan_.variables.size());
    if (is_new)
      plan_.variables.push_back({scope_.name_of_node(node), &state_.cell(*scope_.origin, scope_.original(node))});
    return place->second;
  }

  Place new_temporary() { return {Place::temporary, plan_.temporaries++}; }

  /// Of a feed, a variable or a call's result.
  Place place_of(int node) {
    if (const auto known = places_.find(node); known != places_.end()) return known->second;
    if (scope_.variable_at.contains(node)) return {Place::variable, use_variable(node)};
    if (scope_.problems.contains(node)) std::rethrow_exception(scope_.problems.at(node));
    if (!call_of_.contains(node)) throw scope_.missing(operation_, node);
    needed_calls_[call_of_.at(node)] = plan_.temporaries;
    for (const int result : scope_.calls[call_of_.at(node)].results) places_.try_emplace(result, new_temporary());
    return places_.at(node);
  }

  void add_graph(const std::vector<int>& wanted, std::vector<Place> results) {
    if (wanted.empty()) return;
    const Subgraph cut = cutter_.cut(wanted);
    SessionPlan::Stage stage{.results = std::move(results)};
    for (const int node : cut.parameters) stage.arguments.push_back(place_of(node));
    if (state_.device != nullptr) {
      stage.on_device = state_.device->plan(cut.graph);
    } else {
      stage.plan = std::make_unique<const Runnable>(cut.graph, registry_);
    }
    plan_.stages.push_back(std::move(stage));
  }

  void plan_last_stage() {
    std::map<int, int> last_values;  // from each assigned variable's node
    for (const int number : request_.effects) {
      const Effect& effect = scope_.effects[number];
      if (const auto node = scope_.node_of_slot.find(effect.slot); node != scope_.node_of_slot.end())
        last_values[node->second] = effect.after;
    }
    std::vector<int> wanted;
    std::vector<Place> results;
    const auto want = [&](int node, Place place) {
      wanted.push_back(node);
      results.push_back(place);
    };
    for (std::size_t number = 0; number < request_.fetches.size(); ++number) {
      const Referent& fetch = request_.fetches[number];
      const int node =
          fetch.what == Referent::variable && last_values.contains(fetch.id) ? last_values.at(fetch.id) : fetch.id;
      if (call_of_.contains(node) && !is_fed(node)) {
        plan_.passed_on.emplace_back(place_of(node), number);
      } else {
        want(node, {Place::fetch, number});
      }
    }
    for (const int node : request_.unfetched) want(node, new_temporary());
    for (const auto& [variable, value] : last_values) {
      const std::size_t number = use_variable(variable);
      plan_.variables[number].is_assigned = plan_.assigns = true;
      want(value, {Place::variable, number});
    }
    add_graph(wanted, std::move(results));
  }

  void plan_call(std::size_t number, std::size_t first_result) {
    const ScopeCall& call = scope_.calls[number];
    SessionPlan::Stage stage{.call = call.function, .name = scope_.name_of_node(call.results[0])};
    for (std::size_t i = 0; i < call.results.size(); ++i) stage.results.push_back({Place::temporary, first_result + i});
    std::vector<int> wanted;
    std::vector<Place> results;
    for (const int node : call.arguments) {
      if (is_fed(node) || call_of_.contains(node) || scope_.graph[node].kind == Kind::parameter) {
        stage.arguments.push_back(place_of(node));
      } else {
        wanted.push_back(node);
        results.push_back(stage.arguments.emplace_back(new_temporary()));
      }
    }
    plan_.stages.push_back(std::move(stage));
    add_graph(wanted, std::move(results));
  }

  std::string operation_;
  ScopeGraph& scope_;
  SessionState& state_;
  const Registry& registry_;
  const Request& request_;
  SessionPlan& plan_;
  SubgraphCutter cutter_;
  std::map<int, Place> places_;                      // of feeds and of needed calls' results
  std::map<int, std::size_t> variables_, call_of_;   // by node
  std::map<std::size_t, std::size_t> needed_calls_;  // and the temporary of each one's first result
};

}  // namespace weft::detail
