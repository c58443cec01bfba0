// Reductions over any axes. Each takes all axes if it is given none, and with `keep` leaves them with extent 1.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/graph/build/untyped/checker.hpp"
#include "weft/graph/primitives/activation.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/complex.hpp"
#include "weft/graph/primitives/power.hpp"

namespace weft::detail {

/// Integers and bools are summed in 64 bits, and their averages are double, as in NumPy.
constexpr Value as_total(Value x) {
  return is_floating(x.dtype()) ? x : cast(x, is_unsigned(x.dtype()) ? DType::u64 : DType::i64);
}
constexpr Value as_floating(Value x) { return is_floating(x.dtype()) ? x : cast(x, DType::f64); }

constexpr DType in_double(DType type) { return is_complex(type) ? DType::c128 : DType::f64; }

/// A floating result in the precision of a floating operand, whichever it was computed in.
constexpr Value rounded_to(DType operand, Value result) {
  if (!is_floating(operand) || !is_floating(result.dtype())) return result;
  return cast(result, is_complex(result.dtype()) ? operand : part_type(operand));
}

/// What every reduction begins and ends with. It is computed from `terms`, which has the 16-bit floats as float.
struct Reduction {
  const char* operation;
  DType dtype;
  int axes;
  Value terms;

  constexpr Reduction(const char* name, Value x, AxisList list)
      : operation(name), dtype(x.dtype()), axes(Checker(name, x).axes_or_all(list, x.rank())), terms(widen(x)) {}

  /// The same reduction of other terms.
  [[nodiscard]] constexpr Reduction of(Value other) const {
    Reduction same = *this;
    same.terms = other;
    return same;
  }

  [[nodiscard]] constexpr Value result(Value reduced, bool keep) const {
    reduced = rounded_to(dtype, reduced);
    if (!keep) return reduced;
    Extents shape = terms.shape();
    for (int axis = 0; axis < shape.rank; ++axis)
      if (has_axis(axes, axis)) shape[axis] = Sizes::one;
    return insert_axes(reduced, axes, shape);
  }

  [[nodiscard]] constexpr Value extremum(bool greatest) const {
    const Extents shape = terms.shape();
    Value x = terms;
    for (const Size extent : pick_axes(shape, axes))
      x = guard(x,
                {Sizes::one, Check::at_most, extent, operation, "shape {} is empty along an axis to reduce", {shape}});
    return greatest ? reduce(x, axes, op_info<prim::Maximum, 2>, lowest(x.dtype()))
                    : reduce(x, axes, op_info<prim::Minimum, 2>, highest(x.dtype()));
  }

  /// The least row-major position, among the reduced axes, that holds the extremum. A NaN is that if there is one.
  [[nodiscard]] constexpr Value position_of(Value extremum) const {
    const Extents shape = terms.shape();
    const Value best = insert_axes(extremum, axes, shape);
    const Value found = is_floating(dtype) ? prim::attains(terms, best) : terms == best;
    const Extents reduced = pick_axes(shape, axes);
    const Value positions = reshape(terms.builder->iota({terms.sizes().product(reduced)}, 0), reduced);
    const Value candidates = where(found, insert_axes(positions, ~axes, shape), INT64_MAX);
    return reduce(candidates, axes, op_info<prim::Minimum, 2>, highest(DType::i64));
  }
};

/// The number of elements that a reduction folds into one, in `x`'s type.
constexpr Value reduced_count(Value x, int axes) {
  return cast(x.builder->value_of(x.sizes().product(pick_axes(x.shape(), axes))), x.dtype());
}

/// Repeats the result of a reduction over the axes that it removed from `like`.
constexpr Value spread(Value reduced, int axes, Value like) { return insert_axes(reduced, axes, like.shape()); }

constexpr Value mean_over(Value x, int axes) { return reduce_sum(x, axes) / reduced_count(x, axes); }

/// `x` less its mean over the axes. Squaring only after this step keeps a large mean from swamping the variance.
constexpr Value less_mean(Value x, int axes) { return x - spread(mean_over(x, axes), axes, x); }

/// `ddof`, unless it is left empty, lowers the divisor.
constexpr Value variance_over(const Reduction& by, Value ddof) {
  const Value x = as_floating(by.terms);
  if (is_complex(x.dtype())) {
    const Value across = variance_over(by.of(real_part(x)), ddof);
    return across + variance_over(by.of(imaginary_part(x)), ddof);
  }
  Value count = reduced_count(x, by.axes);
  if (ddof.id != none && Checker(by.operation, ddof).require(ddof.rank() == 0, not_one_number))
    count = call<prim::Relu>(count - cast(ddof, x.dtype()));
  return reduce_sum(call<prim::Square>(less_mean(x, by.axes)), by.axes) / count;
}

/// The maximum, for use as a shift or a scale that cancels out of the result. No gradient flows through it.
constexpr Value detached_maximum(Value x, int axes) {
  return detach(reduce(x, axes, op_info<prim::Maximum, 2>, lowest(x.dtype())));
}

struct LengthRule {
  static constexpr const char* rule = "length";
  static constexpr bool is_separable = true;
  static constexpr Value derivative(auto g, auto y, auto /*squares*/) { return g / (2 * prim::length_as_divisor(y)); }
};

/// The root of a sum of squares. Its slope is finite at 0, so that the gradient by what was squared is 0 there.
constexpr Value root_of_squares(std::same_as<Value> auto squares) {
  return with_rule<LengthRule>(squares, call<prim::Sqrt>(squares));
}

/// The slopes of logsumexp lie between 0 and 1, so a cotangent of 0 stays 0 even where every term is minus infinity.
struct LogarithmRule {
  static constexpr const char* rule = "log_of_total";
  static constexpr bool is_separable = true;
  static constexpr Value derivative(auto g, auto /*y*/, auto total) {
    return g / where(call<prim::LogicalAnd>(total == 0, g == 0), 1, total);
  }
};

namespace untyped {

constexpr Value sum(Value x, AxisList axes, bool keep) {
  const Reduction by("sum", x, axes);
  return by.result(reduce_sum(as_total(by.terms), by.axes), keep);
}

constexpr Value prod(Value x, AxisList axes, bool keep) {
  const Reduction by("prod", x, axes);
  x = as_total(by.terms);
  return by.result(reduce(x, by.axes, op_info<prim::Multiply, 2>, number_as(x.dtype(), 1)), keep);
}

constexpr Value any(Value x, AxisList axes, bool keep) {
  const Reduction by("any", x, axes);
  return by.result(reduce(cast(by.terms, DType::boolean), by.axes, op_info<prim::LogicalOr, 2>, 0), keep);
}

constexpr Value all(Value x, AxisList axes, bool keep) {
  const Reduction by("all", x, axes);
  return by.result(reduce(cast(by.terms, DType::boolean), by.axes, op_info<prim::LogicalAnd, 2>, 1), keep);
}

constexpr Value mean(Value x, AxisList axes, bool keep) {
  const Reduction by("mean", x, axes);
  return by.result(mean_over(as_floating(by.terms), by.axes), keep);
}

constexpr Value max(Value x, AxisList axes, bool keep) {
  const Reduction by("max", x, axes);
  return by.result(by.extremum(true), keep);
}

constexpr Value min(Value x, AxisList axes, bool keep) {
  const Reduction by("min", x, axes);
  return by.result(by.extremum(false), keep);
}

constexpr Value argmax(Value x, AxisList axes, bool keep) {
  const Reduction by("argmax", x, axes);
  return by.result(by.position_of(by.extremum(true)), keep);
}

constexpr Value argmin(Value x, AxisList axes, bool keep) {
  const Reduction by("argmin", x, axes);
  return by.result(by.position_of(by.extremum(false)), keep);
}

constexpr Value variance(Value x, AxisList axes, bool keep, Value ddof = {}) {
  const Reduction by("variance", x, axes);
  return by.result(variance_over(by, ddof), keep);
}

constexpr Value stddev(Value x, AxisList axes, bool keep, Value ddof = {}) {
  const Reduction by("stddev", x, axes);
  return by.result(root_of_squares(variance_over(by, ddof)), keep);
}

constexpr Value norm(Value x, AxisList axes, bool keep) {
  if (is_complex(x.dtype())) {
    const Value across = norm(real_part(x), axes, keep);
    return call<prim::Hypot>(across, norm(imaginary_part(x), axes, keep));
  }
  const Reduction by("norm", x, axes);
  const auto length = [&](Value of) { return root_of_squares(reduce_sum(call<prim::Square>(of), by.axes)); };
  // Double has room for the square of any other type. Its own extremes are scaled by a power of two, which is exact.
  if (by.dtype != DType::f64) return by.result(length(cast(by.terms, DType::f64)), keep);
  const Value greatest = detached_maximum(call<prim::Abs>(x), by.axes);
  const Value scale = detail::where(greatest > 0x1p400, 0x1p-600,
                                    detail::where(greatest < 0x1p-400, 0x1p600, constant_like(greatest, 1)));
  return by.result(length(x * spread(scale, by.axes, x)) / scale, keep);
}

constexpr Value logsumexp(Value x, AxisList axes, bool keep) {
  const Reduction by("logsumexp", x, axes);
  x = as_floating(by.terms);
  const Value greatest = detached_maximum(x, by.axes);
  const Value shift = detail::where(call<prim::IsFinite>(greatest), greatest, 0);
  const Value total = reduce_sum(call<prim::Exp>(x - spread(shift, by.axes, x)), by.axes);
  return by.result(with_rule<LogarithmRule>(total, call<prim::Log>(total)) + shift, keep);
}

}  // namespace untyped
}  // namespace weft::detail
