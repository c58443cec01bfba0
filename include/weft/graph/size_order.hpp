// Proves that one size is at most another, from the ranges of loops' iterations and the signs of extents.
#pragma once

#include "weft/graph/graph.hpp"

namespace weft::detail {

/// A proof holds wherever its sizes have values. It gives up after a few steps, so a `false` proves nothing.
class SizeOrder {
 public:
  /// A constant plus multiples of sizes that are no sums themselves.
  struct Sum {
    static constexpr int most_parts = 6;

    Index constant = 0;
    int count = 0;  // `none` once it has grown too long or too large
    Size parts[most_parts]{};
    Index factors[most_parts]{};
  };

  constexpr explicit SizeOrder(const Graph& graph) : SizeOrder(graph, graph.sizes) {}
  /// For sizes that have been added to a copy of the graph's.
  constexpr SizeOrder(const Graph& graph, const Sizes& sizes) : graph_(graph), sizes_(sizes) {}

  /// Whether `a + gap <= b`.
  [[nodiscard]] constexpr bool at_most(Size a, Size b, Index gap = 0) const {
    Sum room{.constant = -gap};
    add(room, b, 1);
    add(room, a, -1);
    return is_never_negative(room);
  }

  [[nodiscard]] constexpr bool is_never_negative(const Sum& sum) const {
    int steps = most_steps;
    return prove(sum, steps);
  }

  /// Adds `factor * size`. The parts stay in the order of their positions.
  constexpr void add(Sum& sum, Size size, Index factor) const {
    if (sum.count == none) return;
    const SizeExpr& expr = sizes_.exprs[size];
    if (expr.nesting > deepest || !is_modest(factor) || !is_modest(expr.value) || !is_modest(sum.constant)) {
      sum.count = none;
    } else if (expr.kind == SizeKind::constant) {
      sum.constant += factor * expr.value;
    } else if (expr.kind == SizeKind::add) {
      add(sum, expr.left, factor);
      add(sum, expr.right, factor);
    } else if (const Index scale = expr.kind == SizeKind::multiply ? sizes_.value_or(expr.right, 0) : 0;
               scale != 0 && is_modest(scale)) {
      add(sum, expr.left, factor * scale);
    } else {
      insert(sum, size, factor);
    }
  }

 private:
  static constexpr int most_steps = 48, deepest = 12;

  /// Two of these multiply without overflow.
  static constexpr bool is_modest(Index value) { return value > -(1 << 30) && value < 1 << 30; }

  static constexpr void insert(Sum& sum, Size part, Index factor) {
    int at = 0;
    while (at < sum.count && sum.parts[at] < part) ++at;
    if (at < sum.count && sum.parts[at] == part) {
      sum.factors[at] += factor;
      if (sum.factors[at] == 0) remove(sum, at);
    } else if (sum.count == Sum::most_parts) {
      sum.count = none;
    } else {
      for (int i = sum.count++; i > at; --i) {
        sum.parts[i] = sum.parts[i - 1];
        sum.factors[i] = sum.factors[i - 1];
      }
      sum.parts[at] = part;
      sum.factors[at] = factor;
    }
  }

  static constexpr void remove(Sum& sum, int at) {
    for (--sum.count; at < sum.count; ++at) {
      sum.parts[at] = sum.parts[at + 1];
      sum.factors[at] = sum.factors[at + 1];
    }
  }

  /// A part's bounds may name only parts of a lower rank: a loop's count can use the iteration of an outer one.
  [[nodiscard]] constexpr int rank_of(Size part) const {
    const SizeExpr& expr = sizes_.exprs[part];
    return is_leaf(expr.kind) ? expr.node : graph_.nodes.size() + expr.nesting;
  }

  /// Puts a bound in the place of one part after another, until a number is left.
  constexpr bool prove(Sum sum, int& steps) const {
    if (sum.count == none || --steps < 0) return false;
    if (sum.count == 0) return sum.constant >= 0;
    int chosen = 0;
    for (int i = 1; i < sum.count; ++i)
      if (rank_of(sum.parts[i]) > rank_of(sum.parts[chosen])) chosen = i;
    const SizeExpr& expr = sizes_.exprs[sum.parts[chosen]];
    const Index factor = sum.factors[chosen];
    remove(sum, chosen);
    const auto holds_with = [&](Size bound) {
      Sum rest = sum;
      add(rest, bound, factor);
      return prove(rest, steps);
    };
    const auto is_natural = [&](Size size) {
      Sum alone;
      add(alone, size, 1);
      return prove(alone, steps);
    };
    switch (expr.kind) {
      case SizeKind::minimum:
      case SizeKind::maximum:
        return (expr.kind == SizeKind::maximum) == (factor > 0) ? holds_with(expr.left) || holds_with(expr.right)
                                                                : holds_with(expr.left) && holds_with(expr.right);
      case SizeKind::less: return holds_with(factor > 0 ? Sizes::zero : Sizes::one);
      case SizeKind::divide: return is_natural(expr.left) && holds_with(factor > 0 ? Sizes::zero : expr.left);
      case SizeKind::multiply:
        return factor > 0 && is_natural(expr.left) && is_natural(expr.right) && prove(sum, steps);
      case SizeKind::input: return factor > 0 && !expr.is_stride() && prove(sum, steps);
      case SizeKind::measured:
        if (expr.node == none || graph_[expr.node].kind != Kind::loop) return false;
        if (factor > 0) return prove(sum, steps);
        sum.constant -= factor;
        return holds_with(graph_[expr.node].size());
      default: return false;
    }
  }

  const Graph& graph_;
  const Sizes& sizes_;
};

}  // namespace weft::detail
