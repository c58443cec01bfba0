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
    Index value = 0;
    return find(size, value) ? std::optional(value) : std::nullopt;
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

  /// An optional here would draw a false warning of uninitialised use from GCC 12.
  bool find(Size size, Index& value) const {
    Sum sum;
    add(sum, size, 1);
    value = sum.constant;
    for (const Unknown& unknown : sum.unknowns)
      if (unknown.factor != 0) return false;
    return true;
  }

  /// Adds `factor * size`.
  void add(Sum& sum, Size size, Index factor) const {
    if (factor == 0) return;
    const SizeExpr& expr = (*sizes_)[size];
    const auto times = [factor](Index value) { return checked(SizeKind::multiply, factor, value); };
    Index left = 0;
    Index right = 0;
    const bool left_known = expr.kind > SizeKind::add && find(expr.left, left);
    const bool right_known = expr.kind > SizeKind::add && find(expr.right, right);
    const auto add_number = [&](Index value) { sum.constant = checked(SizeKind::add, sum.constant, times(value)); };
    if (expr.kind == SizeKind::constant) {
      add_number(expr.value);
    } else if (expr.kind == SizeKind::input && (expr.is_stride() || slots_[expr.value] != dyn)) {
      add_number(slots_[expr.value]);
    } else if (expr.kind == SizeKind::add) {
      add(sum, expr.left, factor);
      add(sum, expr.right, factor);
    } else if (left_known && right_known) {
      add_number(checked(expr.kind, left, right));
    } else if (expr.kind == SizeKind::multiply && right_known) {
      add(sum, expr.left, times(right));
    } else if (expr.kind == SizeKind::multiply && left_known) {
      add(sum, expr.right, times(left));
    } else {
      add_unknown(sum, size, factor);
    }
  }

  static void add_unknown(Sum& sum, Size size, Index factor) {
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
