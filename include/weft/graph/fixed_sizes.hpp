// Finds the sizes that the arguments' shapes settle, whatever the data.
#pragma once

#include <optional>

#include "weft/graph/sizes.hpp"

namespace weft::detail {

class FixedSizes {
 public:
  /// `slots` holds the value of each input size, or `dyn` for an extent that is not known.
  FixedSizes(const Sizes& sizes, const Index* slots) : sizes_(&sizes), slots_(slots) {}

  /// Unknowns may cancel, as in the extent `4 * (i + 1) - 4 * i`, or in a choice between two equal extents.
  [[nodiscard]] std::optional<Index> operator()(Size size) const {
    Sum sum;
    add(sum, size, 1);
    for (const Unknown& unknown : sum.unknowns)
      if (unknown.factor != 0) return std::nullopt;
    return sum.constant;
  }

 private:
  struct Unknown {
    Size size = none;
    Index factor = 0;
  };
  struct Sum {
    Index constant = 0;
    Vector<Unknown> unknowns;
  };

  /// Adds `factor * size`.
  void add(Sum& sum, Size size, Index factor) const {
    if (factor == 0) return;
    const SizeExpr& expr = (*sizes_)[size];
    const auto times = [factor](Index value) { return checked(SizeKind::multiply, factor, value); };
    std::optional<Index> value;
    if (expr.kind == SizeKind::constant) {
      value = expr.value;
    } else if (expr.kind == SizeKind::input) {
      if (expr.is_stride || slots_[expr.value] != dyn) value = slots_[expr.value];
    } else if (expr.kind == SizeKind::add) {
      add(sum, expr.left, factor);
      return add(sum, expr.right, factor);
    } else if (!is_leaf(expr.kind)) {
      const std::optional<Index> right = (*this)(expr.right);
      if (expr.kind == SizeKind::multiply && right) return add(sum, expr.left, times(*right));
      const std::optional<Index> left = (*this)(expr.left);
      if (expr.kind == SizeKind::multiply && left) return add(sum, expr.right, times(*left));
      if (left && right) value = checked(expr.kind, *left, *right);
    }
    if (value) {
      sum.constant = checked(SizeKind::add, sum.constant, times(*value));
      return;
    }
    for (Unknown& unknown : sum.unknowns) {
      if (unknown.size != size) continue;
      unknown.factor = checked(SizeKind::add, unknown.factor, factor);
      return;
    }
    sum.unknowns.push({size, factor});
  }

  const Sizes* sizes_;
  const Index* slots_;
};

}  // namespace weft::detail
