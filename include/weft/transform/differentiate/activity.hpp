// Finds the nodes that need a cotangent: those on a differentiable path from an input to a result.
#pragma once

#include <utility>

#include "weft/graph/marks.hpp"

namespace weft::detail {

/// A node and its cotangent, or on the way forward its tangent, which is a default `Value` while nothing has
/// contributed to it.
struct Adjoint {
  int node = none;
  Value cotangent{};
};

/// Calls `f` with each node that the cotangent of node `id` can flow to.
template <class F>
constexpr void for_each_source(const Graph& graph, int id, F f) {
  const Node& node = graph[id];
  if (const int call = node.call(); call != none)
    return for_each_argument(graph, call, [&](int /*position*/, int x) { f(x); });
  if (node.op_id == 0 ? node.kind == Kind::identity : node.op->piecewise_constant) return;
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
    spread_forwards(graph);
    for (const Adjoint& result : results) {
      use(result.node);
      activate(result.node);
    }
    spread_backwards(graph);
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

  /// A loop's state flows from a `next` back up to its carry, so in either direction a loop can take several sweeps.
  constexpr void spread_forwards(const Graph& graph) {
    bool again = false;
    for (int id = begin_; id < end_; ++id) {
      const Node& node = graph[id];
      if (node.kind == Kind::end && std::exchange(again, false)) id = node.operands[0];
      bool& varies = at(id).varies;
      if (varies || !is_floating(node.dtype)) continue;
      for_each_source(graph, id, [&](int source) { varies = varies || (source >= begin_ && at(source).varies); });
      if (varies && node.kind == Kind::next && !at(node.operands[0]).varies) again = at(node.operands[0]).varies = true;
    }
  }

  constexpr void spread_backwards(const Graph& graph) {
    for (int id = end_ - 1; id >= begin_; --id) {
      const Node& node = graph[id];
      if (node.kind == Kind::next) follow_carry(id, node.operands[0]);
      // A rule may send a cotangent to an argument that its value does not use.
      for (int i = 0; at(id).used && i < max_operands && node.operands[i] != none; ++i) use(node.operands[i]);
      if (at(id).active) for_each_source(graph, id, [&](int source) { activate(source); });
      if (node.kind != Kind::loop) continue;
      const int end = graph.end_of(id);
      for (int next = end - 1; graph[next].kind == Kind::next; --next)
        if (follow_carry(next, graph[next].operands[0])) id = end;
    }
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
