// Arithmetic on sizes that uses what is known of their ranges, so that a model's shape computations fold away.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "weft/graph/build/combining.hpp"

namespace weft::detail::onnx {

/// No tensor is this long along an axis.
inline constexpr Index beyond_extents = Index{1} << 48;

/// A builder that knows between which numbers each size lies.
class RangeBuilder : public Builder {
 public:
  struct Range {
    double least = -0x1p63, most = 0x1p63;
  };

  Range range_of(Size size) {
    while (ranges_.size() <= size) ranges_.push(derive(graph.sizes[ranges_.size()]));
    return ranges_[size];
  }

  /// Within a region it says nothing, since that may not run.
  void note_extent(Size size) {
    const Range known = range_of(size);
    if (region == none && !graph.sizes.is_constant(size))
      ranges_[size] = {std::max(known.least, 0.0), std::min(known.most, longest)};
  }

 private:
  static constexpr double longest = beyond_extents / 2.0;

  [[nodiscard]] Range derive(const SizeExpr& expr) const {
    if (expr.kind == SizeKind::constant) return {static_cast<double>(expr.value), static_cast<double>(expr.value)};
    if (expr.kind == SizeKind::input) return {0, longest};
    if (is_leaf(expr.kind)) {
      const Node& node = graph[expr.node];
      return node.kind == Kind::loop ? Range{0, 0x1p63} : node.dtype == DType::boolean ? Range{0, 1} : Range{};
    }
    const Range a = ranges_[expr.left];
    const Range b = ranges_[expr.right];
    const auto spanning = [](std::initializer_list<double> ends) {
      return Range{std::clamp(std::min(ends), -0x1p63, 0x1p63), std::clamp(std::max(ends), -0x1p63, 0x1p63)};
    };
    switch (expr.kind) {
      case SizeKind::add: return spanning({a.least + b.least, a.most + b.most});
      case SizeKind::multiply:
        return spanning({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
      case SizeKind::divide: return {std::trunc(a.least / b.most), std::trunc(a.most / b.most)};
      case SizeKind::remainder: return {a.least < 0 ? -b.most : 0, b.most};
      case SizeKind::minimum: return {std::min(a.least, b.least), std::min(a.most, b.most)};
      case SizeKind::maximum: return {std::max(a.least, b.least), std::max(a.most, b.most)};
      default: return {0, 1};
    }
  }

  Vector<Range> ranges_;
};

/// A size with operators. A comparison gives 1 or 0, and is a constant wherever the ranges decide it.
struct Integer {
  RangeBuilder* builder = nullptr;  // null for a plain number, which takes the builder of what it meets
  Index number = 0;                 // or with a builder, the size

  Integer(Index plain) : number(plain) {}
  Integer(Builder& of, Size size) : builder(&static_cast<RangeBuilder&>(of)), number(size) {}

  [[nodiscard]] Size in(Builder& of) const {
    return builder == nullptr ? of.graph.sizes.constant(number) : static_cast<Size>(number);
  }
  [[nodiscard]] std::optional<Index> known() const {
    if (builder == nullptr) return number;
    const SizeExpr& expr = builder->graph.sizes[in(*builder)];
    return expr.kind == SizeKind::constant ? std::optional(expr.value) : std::nullopt;
  }
  /// Of one that is known.
  [[nodiscard]] Index value() const { return known().value_or(0); }
  [[nodiscard]] bool is(Index other) const { return known() == other; }

  friend Integer operator+(Integer a, Integer b) { return sum(a, b, 1); }
  friend Integer operator-(Integer a, Integer b) { return sum(a, b, -1); }
  friend Integer operator*(Integer a, Integer b) { return combined(SizeKind::multiply, a, b); }

  friend Integer operator<(Integer a, Integer b) {
    if (a.known() && b.known()) return combined(SizeKind::less, a, b);
    const Range left = a.range();
    const Range right = b.range();
    if (left.most < right.least || left.least >= right.most) return left.most < right.least ? 1 : 0;
    if (a.is_moderate() && b.is_moderate())
      if (const Range gap = (a - b).range(); gap.most < 0 || gap.least >= 0) return gap.most < 0 ? 1 : 0;
    return combined(SizeKind::less, a, b);
  }
  friend Integer operator>(Integer a, Integer b) { return b < a; }
  friend Integer operator<=(Integer a, Integer b) { return 1 - (b < a); }
  friend Integer operator>=(Integer a, Integer b) { return 1 - (a < b); }
  friend Integer operator==(Integer a, Integer b) { return both(a <= b, b <= a); }
  friend Integer operator!=(Integer a, Integer b) { return 1 - (a == b); }

  friend Integer minimum(Integer a, Integer b) {
    return (b < a).is(0) ? a : (a < b).is(0) ? b : in_order(SizeKind::minimum, a, b);
  }
  friend Integer maximum(Integer a, Integer b) {
    return (a < b).is(0) ? a : (b < a).is(0) ? b : in_order(SizeKind::maximum, a, b);
  }
  friend Integer both(Integer a, Integer b) { return minimum(a, b); }
  friend Integer either(Integer a, Integer b) { return maximum(a, b); }

  friend Integer choose(Integer flag, Integer yes, Integer no) {
    if (flag.known() || (yes.builder == no.builder && yes.number == no.number)) return flag.is(0) ? no : yes;
    Builder& of = builder_of(flag, flag);
    return {of, of.graph.sizes.choose(flag.in(of), yes.in(of), no.in(of))};
  }

  /// The truncated quotient, if a size can spell it: the divisor's variable factors must cancel.
  friend std::optional<Integer> quotient(Integer a, Integer b) {
    if (const Index by = b.known().value_or(0); a.known() && by > 0) return a.value() / by;
    if (a.builder == nullptr && b.builder == nullptr) return {};
    Builder& of = builder_of(a, b);
    Sizes& sizes = of.graph.sizes;
    std::vector<Size> above = factors_of(sizes, a.in(of));
    Index divisor = 1;
    for (const Size factor : factors_of(sizes, b.in(of))) {
      const auto found = std::ranges::find(above, factor);
      if (sizes.is_constant(factor))
        divisor = sizes[factor].value;
      else if (found == above.end())
        return {};
      else
        above.erase(found);
    }
    if (divisor <= 0) return {};
    Size rest = Sizes::one;
    for (const Size factor : above) rest = sizes.multiply(rest, factor);
    return Integer(of, sizes.divide(rest, divisor));
  }

  /// Truncates, and gives 0 for a divisor of 0.
  friend Integer operator/(Integer a, Integer b) {
    if (const auto spelled = quotient(a, b)) return *spelled;
    if (a.known() && b.known()) return b.is(0) ? Integer(0) : (0 - a) / (0 - b);
    Builder& of = builder_of(a, b);
    return {of, size_of(of.value_of(a.in(of)) / of.value_of(b.in(of)))};
  }

 private:
  using Range = RangeBuilder::Range;

  static Builder& builder_of(Integer a, Integer b) {
    if (a.builder == nullptr && b.builder == nullptr) fail("plain numbers have no graph");
    return a.builder != nullptr ? *a.builder : *b.builder;
  }

  [[nodiscard]] Range range() const {
    if (builder != nullptr) return builder->range_of(in(*builder));
    return {static_cast<double>(number), static_cast<double>(number)};
  }
  [[nodiscard]] bool is_moderate() const { return range().least > -0x1p60 && range().most < 0x1p60; }

  static Integer combined(SizeKind kind, Integer a, Integer b) {
    if (a.known() && b.known()) return checked(kind, a.value(), b.value());
    Builder& of = builder_of(a, b);
    return {of, of.graph.sizes.apply(kind, a.in(of), b.in(of))};
  }

  /// With a constant on the right, and otherwise the older size on the left.
  static Integer in_order(SizeKind kind, Integer a, Integer b) {
    return a.known() || (!b.known() && b.number < a.number) ? combined(kind, b, a) : combined(kind, a, b);
  }

  static std::vector<Size> factors_of(const Sizes& sizes, Size size) {
    std::vector<Size> factors;
    for (; sizes[size].kind == SizeKind::multiply; size = sizes[size].left) factors.push_back(sizes[size].right);
    factors.push_back(size);
    return factors;
  }

  /// Adds `times * size` to a linear combination, whose constant is the coefficient of 1.
  static void add_terms(const Sizes& sizes, std::map<Size, Index>& terms, Size size, Index times, int depth) {
    const SizeExpr& expr = sizes[size];
    if (expr.kind == SizeKind::add && depth > 0) {
      add_terms(sizes, terms, expr.left, times, depth - 1);
      add_terms(sizes, terms, expr.right, times, depth - 1);
    } else if (expr.kind == SizeKind::multiply && sizes.is_constant(expr.right)) {
      add_terms(sizes, terms, expr.left, checked(SizeKind::multiply, times, sizes[expr.right].value), depth);
    } else {
      Index& total = terms[sizes.is_constant(size) ? Sizes::one : size];
      total = checked(SizeKind::add, total, checked(SizeKind::multiply, times, sizes.value_or(size, 1)));
    }
  }

  /// `a + sign * b`, with like terms collected.
  static Integer sum(Integer a, Integer b, Index sign) {
    if (a.known() && b.known()) return combined(SizeKind::add, a, b * sign);
    if (b.is(0) || (a.is(0) && sign == 1)) return b.is(0) ? a : b;
    Builder& of = builder_of(a, b);
    Sizes& sizes = of.graph.sizes;
    constexpr int depth = 6;
    std::map<Size, Index> terms;
    add_terms(sizes, terms, a.in(of), 1, depth);
    add_terms(sizes, terms, b.in(of), sign, depth);
    Size total = Sizes::zero;
    for (const auto& [term, times] : terms) total = sizes.add(total, sizes.multiply(term, sizes.constant(times)));
    return {of, total};
  }
};

using Integers = std::vector<Integer>;

/// Whether two integers are sure to be equal.
inline bool same(Integer a, Integer b) { return (a.known() && b.known() ? a == b : a - b == 0).is(1); }

inline Integer extent(Value x, int axis) {
  static_cast<RangeBuilder*>(x.builder)->note_extent(x.shape()[axis]);
  return {*x.builder, x.shape()[axis]};
}

inline Integers extents(Value x) {
  Integers all;
  for (int axis = 0; axis < x.rank(); ++axis) all.push_back(extent(x, axis));
  return all;
}

/// Of the extents from `first` up to `end`.
inline Integer count_of(Value x, int first, int end) {
  Integer count = 1;
  for (int axis = first; axis < end; ++axis) count = count * extent(x, axis);
  return count;
}

inline Extents shape_of(Builder& builder, const Integers& integers) {
  Extents shape;
  for (const Integer each : integers) shape.push_back(each.in(builder));
  return shape;
}

/// `integer` as a node of rank 0.
inline Value value_of(Builder& builder, Integer integer, DType type = DType::i64) {
  const Size size = integer.in(builder);
  return cast(integer.known() ? builder.constant(DType::i64, to_bits(integer.value())) : builder.value_of(size), type);
}

/// Counts a negative position from the end.
inline Integer wrapped(Integer position, Integer length) { return position + (position < 0) * length; }

}  // namespace weft::detail::onnx
