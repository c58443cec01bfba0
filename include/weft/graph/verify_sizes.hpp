// The verifier's rules for sizes: each is well formed, and is used only where it has a value.
#pragma once

#include <string>

#include "weft/base/error.hpp"
#include "weft/graph/graph.hpp"

namespace weft::detail {

[[noreturn, gnu::cold]] inline void refuse_graph(const char* part, int position, const char* rule) {
  fail(std::string("verify: ") + part + " " + std::to_string(position) + ": " + rule);
}

constexpr bool in_range(int position, int count) { return position >= 0 && position < count; }

class SizeVerifier {
 public:
  constexpr explicit SizeVerifier(const Graph& graph)
      : graph_(graph), sizes_(graph.sizes), needs_(graph.sizes.exprs.size()) {}

  /// The graph's regions must be known to nest.
  constexpr void check_expressions() {
    require(sizes_.exprs.size() >= 2 && sizes_.value_or(Sizes::zero, 1) == 0 && sizes_.value_or(Sizes::one, 0) == 1,
            "the first two sizes must be 0 and 1");
    for (at_ = 0; at_ < sizes_.exprs.size(); ++at_) check_expression(sizes_[at_]);
  }

  /// Checks that `size` has a value where `node` runs.
  constexpr void check_use(Size size, int node) const {
    const auto expect = [node](bool holds, const char* rule) {
      if (!holds) refuse_graph("node", node, rule);
    };
    expect(in_range(size, sizes_.exprs.size()), "a size is out of range");
    const Needs& needs = needs_[size];
    expect(needs.usable, "a size is not made of constants, inputs and rank-0 integers");
    expect(needs.node < node, "a size is measured from a later node");
    expect(graph_.within(graph_[node].region, needs.loop), "a size is used outside the loop that it is measured in");
  }

 private:
  /// What must have run for a size to have a value.
  struct Needs {
    int node = none;
    int loop = none;     // the innermost loop that it changes in
    bool usable = true;  // passes leave sizes behind whose nodes are gone, which is fine while nothing uses them
  };

  constexpr void require(bool holds, const char* rule) const {
    if (!holds) refuse_graph("size", at_, rule);
  }

  constexpr void check_expression(const SizeExpr& expr) {
    const int count = sizes_.exprs.size();
    const auto later = [&](Size link) { return link == none || (link > at_ && link < count); };
    require(expr.kind <= SizeKind::less, "unknown kind");
    // Passes reorder the tree of measured sizes, and each starts it afresh.
    require(later(expr.users) && (expr.kind == SizeKind::measured || (later(expr.below[0]) && later(expr.below[1]))),
            "its chain of users is broken");
    Needs& needs = needs_[at_];
    if (expr.kind == SizeKind::input || expr.kind == SizeKind::measured)
      require(expr.value >= 0 && expr.value < sizes_.slots, "its slot is out of range");
    if (expr.kind == SizeKind::counter || expr.kind == SizeKind::probe) needs.usable = false;
    if (expr.kind == SizeKind::measured) needs = needs_of_measure(expr);
    if (is_leaf(expr.kind)) return;

    require(in_range(expr.left, at_) && in_range(expr.right, at_), "its operands must come before it");
    if (expr.kind == SizeKind::divide || expr.kind == SizeKind::remainder)
      require(sizes_.value_or(expr.right, 0) > 0, "its divisor must be a positive constant");
    const Needs left = needs_[expr.left];
    const Needs right = needs_[expr.right];
    needs.node = left.node > right.node ? left.node : right.node;
    needs.loop = left.loop > right.loop ? left.loop : right.loop;
    needs.usable = left.usable && right.usable && graph_.within(needs.loop, left.loop) &&
                   graph_.within(needs.loop, right.loop) &&
                   (expr.late || !(sizes_[expr.left].late || sizes_[expr.right].late));
  }

  [[nodiscard]] constexpr Needs needs_of_measure(const SizeExpr& expr) const {
    if (!in_range(expr.node, graph_.nodes.size())) return {.usable = false};
    const Node& node = graph_[expr.node];
    if (node.kind == Kind::loop) return {expr.node, expr.node, expr.late};
    // A size may leave a branch, in the shape of its result, but not a loop.
    int loop = node.region;
    while (loop != none && graph_[loop].kind != Kind::loop) loop = graph_[loop].region;
    const bool is_count = has_value(node) && node.shape.rank == 0 && !is_floating(node.dtype);
    return {expr.node, loop, is_count && (expr.late || node.kind == Kind::parameter)};
  }

  const Graph& graph_;
  const Sizes& sizes_;
  Vector<Needs> needs_;
  Size at_ = 0;
};

}  // namespace weft::detail
