// Lets a branch within a loop update an array in place.
//
// A branch's result is memory of its own, so each yield would copy the whole array. As two loops that run once or not
// at all, the pair hands one carry on instead.
#pragma once

#include <utility>

#include "weft/graph/build/regions.hpp"
#include "weft/graph/rewriter.hpp"

namespace weft::detail {

class GuardedUpdates {
 public:
  /// `second` opens the second branch of a pair. `last_result` has that of each `end` node.
  constexpr GuardedUpdates(const Graph& graph, int second, const Renaming& last_result)
      : graph_(graph), second_(second) {
    bool has_update = false;
    for (int id = ends_[1] + 1; id <= last_result[ends_[1]]; ++id) {
      const Node& node = graph[id];
      if (node.kind != Kind::result || node.operands[0] != ends_[1]) continue;
      if (graph[node.operands[1]].shape != graph[node.operands[2]].shape || graph.sizes.is_late(node.shape)) return;
      const int array = array_behind(node, 0);
      const bool is_shared = array < openers_[0] && array == array_behind(node, 1) && graph[array].shape == node.shape;
      has_update = has_update || (is_shared && graph.small_bytes(node, 256) == dyn);
      results_.push({id, is_shared ? array : none});
    }
    int region = graph[second].region;
    while (region != none && is_conditional(graph[region])) region = graph[region].region;
    // Outside a loop it would cost a failed call its promise to leave the array as it was.
    pays_ = has_update && region != none;
  }

  [[nodiscard]] constexpr bool pays() const { return pays_; }

  /// Builds both loops, gives the results their stand-ins, and returns the end of the pair.
  constexpr int rewrite(Builder& builder, Rewriter& rewriter) const {
    Vector<Value> state;
    for (const Result& each : results_) {
      const Node& node = graph_[each.id];
      state.push(each.array != none ? rewriter.value(each.array) : builder.uninitialized(node.dtype, node.shape));
    }
    const Vector<Value> initial = state;
    for (int side = 0; side < 2; ++side) {
      const int outside = builder.region;
      LoopBuilder loop(builder, graph_[openers_[side]].size(), true);
      const int inside = builder.region;
      rewriter.bind(openers_[side], {&builder, inside});
      for (int i = 0; i < state.size(); ++i) {
        state[i] = loop.carry(state[i]);
        if (results_[i].array != none) rewriter.bind(results_[i].array, state[i]);
      }
      rewriter.walk(openers_[side] + 1, ends_[side], [&](int id) {
        return graph_[id].kind == Kind::yield && builder.region == inside ? rewriter.value(graph_[id].operands[0])
                                                                          : rewriter.copy(id);
      });
      for (int i = 0; i < state.size(); ++i)
        loop.next(state[i], rewriter.value(graph_[results_[i].id].operands[1 + side]));
      loop.close();
      for (Value& x : state) x = loop.result(x);
      builder.region = outside;
    }
    for (int i = 0; i < state.size(); ++i) {
      if (results_[i].array != none) rewriter.bind(results_[i].array, initial[i]);
      rewriter.bind(results_[i].id, state[i]);
    }
    return ends_[1];
  }

 private:
  struct Result {
    int id = none;
    int array = none;  // that both branches update or pass on
  };

  [[nodiscard]] constexpr int array_behind(const Node& result, int side) const {
    int id = graph_[result.operands[1 + side]].operands[0];
    while (id > openers_[side] && is_partial_write(graph_[id])) id = graph_[id].operands[0];
    return graph_[id].shape.rank > 0 ? id : graph_.nodes.size();
  }

  const Graph& graph_;
  int second_;
  int openers_[2]{graph_.alternative_to(second_), second_};
  int ends_[2]{second_ - 1, graph_.end_of(second_)};
  Vector<Result> results_;
  bool pays_ = false;
};

constexpr Graph with_guarded_updates(Graph graph) {
  Renaming last_result;
  Vector<int> seconds;
  int id = 0;
  for (const Node& node : graph.nodes) {
    if (node.kind == Kind::result) last_result.set(node.operands[0], id);
    if (node.kind == Kind::branch && node.region != none && is_alternative(node)) seconds.push(id);
    ++id;
  }
  Renaming chosen;  // from the first branch of a pair to the second
  bool any = false;
  for (const int second : seconds) {
    if (!GuardedUpdates(graph, second, last_result).pays()) continue;
    chosen.set(graph.alternative_to(second), second);
    any = true;
  }
  if (!any) return graph;
  Builder builder;
  Rewriter rewriter = Rewriter::anew(graph, builder);
  rewriter.replace_regions([&](int opener) {
    return chosen[opener] == none ? none
                                  : GuardedUpdates(graph, chosen[opener], last_result).rewrite(builder, rewriter);
  });
  return std::move(builder.graph);
}

}  // namespace weft::detail
