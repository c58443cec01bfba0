// Finds the nodes that need a cotangent: those on a differentiable path from an input to a result.
#pragma once

#include "weft/graph/marks.hpp"

namespace weft::detail {

/// A node and its cotangent, which is a default `Value` while nothing has contributed to it.
struct Adjoint {
  int node = none;
  Value cotangent{};
};

/// Calls `f` with each node that the cotangent of node `id` can flow to.
template <class F>
constexpr void for_each_source(const Graph& graph, int id, F f) {
  const Node& node = graph[id];
  if (node.op_id == 0 ? node.kind == Kind::identity : node.op->piecewise_constant) return;
  if (is_rule_result(node)) {
    for (int which = 0; which < node.op->arity; ++which) f(rule_argument(graph, id, which));
    return;
  }
  for (int i = node.kind == Kind::next ? 1 : 0; i < max_operands && node.operands[i] != none; ++i) f(node.operands[i]);
}

/// Covers the nodes from `begin` up to `end`. Whatever comes before them is a constant.
class Activity {
 public:
  constexpr Activity(const Graph& graph, int begin, int end, const Vector<Adjoint>& inputs,
                     const Vector<Adjoint>& results)
      : begin_(begin), end_(end), facts_(end - begin) {
    for (const Adjoint& input : inputs)
      at(input.node) = {.input = true, .varies = is_floating(graph[input.node].dtype)};
    // A loop's state flows from a `next` back up to its carry, so either direction can take several sweeps.
    for (bool again = true; again;) again = spread_forwards(graph);
    for (const Adjoint& result : results) {
      use(result.node);
      activate(result.node);
    }
    for (bool again = true; again;) again = spread_backwards(graph);
  }

  /// Whether the node needs a cotangent.
  constexpr bool operator[](int id) const { return id >= begin_ && facts_[id - begin_].active; }
  [[nodiscard]] constexpr bool is_input(int id) const { return facts_[id - begin_].input; }
  /// Whether a result depends on the node in any way.
  [[nodiscard]] constexpr bool is_used(int id) const { return facts_[id - begin_].used; }

 private:
  struct Facts {
    bool input = false, varies = false, used = false, active = false;
  };

  constexpr Facts& at(int id) { return facts_[id - begin_]; }
  constexpr void use(int id) {
    if (id >= begin_) at(id).used = true;
  }
  constexpr void activate(int id) {
    if (id >= begin_) at(id).active = at(id).varies;
  }

  constexpr bool spread_forwards(const Graph& graph) {
    bool again = false;
    for (int id = begin_; id < end_; ++id) {
      const Node& node = graph[id];
      bool& varies = at(id).varies;
      if (varies || !is_floating(node.dtype)) continue;
      for_each_source(graph, id, [&](int source) { varies = varies || (source >= begin_ && at(source).varies); });
      if (varies && node.kind == Kind::next && !at(node.operands[0]).varies) again = at(node.operands[0]).varies = true;
    }
    return again;
  }

  constexpr bool spread_backwards(const Graph& graph) {
    Vector<int> nexts;
    for (int id = end_ - 1; id >= begin_; --id) {
      const Node& node = graph[id];
      if (node.kind == Kind::next) {
        nexts.push(id);
        follow_carry(id, node.operands[0]);
      }
      // A rule may send a cotangent to an argument that its value does not use.
      for (int i = 0; at(id).used && i < max_operands && node.operands[i] != none; ++i) use(node.operands[i]);
      if (at(id).active) for_each_source(graph, id, [&](int source) { activate(source); });
    }
    bool again = false;
    for (const int next : nexts) again = follow_carry(next, graph[next].operands[0]) || again;
    return again;
  }

  /// A `next` matters as much as its carry does. Returns whether that is news.
  constexpr bool follow_carry(int next, int carry) {
    const Facts before = at(next);
    if (at(carry).used) use(next);
    if (at(carry).active) activate(next);
    return at(next).used != before.used || at(next).active != before.active;
  }

  int begin_, end_;
  Vector<Facts> facts_;
};

}  // namespace weft::detail
