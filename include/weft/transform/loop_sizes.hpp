// Simplifies the sizes within loops by the range of each iteration.
//
// A slice wraps a negative position and clamps its bounds. In `for_range(n, ...)`, `x[i + 1]` and `x[:i]` need neither,
// and without them addresses are linear, equal extents are one size, and most checks are seen to hold.
#pragma once

#include "weft/graph/renaming.hpp"
#include "weft/graph/size_order.hpp"

namespace weft::detail {

class LoopSizes {
 public:
  constexpr explicit LoopSizes(Graph& graph) : sizes_(graph.sizes), order_(graph) {}

  /// The loops that `size` uses must be in the graph.
  constexpr Size simplified(Size size) {
    const SizeExpr expr = sizes_.exprs[size];
    if (!expr.late || is_leaf(expr.kind) || expr.nesting > deepest) return size;
    if (const Size known = known_[size]; known != none) return known;
    const Size left = simplified(expr.left);
    const Size result = combine(expr.kind, left, simplified(expr.right));
    known_.set(size, result);
    return result;
  }

  [[nodiscard]] constexpr bool always_holds(const Check& check) const {
    return check.relation == Check::equal ? check.left == check.right : order_.at_most(check.left, check.right);
  }

 private:
  static constexpr int deepest = 32;

  constexpr Size combine(SizeKind kind, Size a, Size b) {
    if (kind == SizeKind::less) {
      if (order_.at_most(b, a)) return Sizes::zero;
      if (order_.at_most(a, b, 1)) return Sizes::one;
    } else if (kind == SizeKind::minimum || kind == SizeKind::maximum) {
      if (order_.at_most(a, b)) return kind == SizeKind::minimum ? a : b;
      if (order_.at_most(b, a)) return kind == SizeKind::minimum ? b : a;
    } else if (kind == SizeKind::add) {
      SizeOrder::Sum sum;
      order_.add(sum, a, 1);
      order_.add(sum, b, 1);
      if (sum.count != none) return size_of(sum);
    }
    return sizes_.apply(kind, a, b);
  }

  constexpr Size size_of(const SizeOrder::Sum& sum) {
    Size result = Sizes::zero;
    for (int i = 0; i < sum.count; ++i)
      result = sizes_.add(result, sizes_.multiply(sum.parts[i], sizes_.constant(sum.factors[i])));
    return sizes_.add(result, sizes_.constant(sum.constant));
  }

  Sizes& sizes_;
  SizeOrder order_;
  Renaming known_;
};

}  // namespace weft::detail
