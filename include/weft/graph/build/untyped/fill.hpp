// Tensors that take no memory: those with one value everywhere, and those whose elements follow from their positions.
#pragma once

#include "weft/graph/build/untyped/shapes.hpp"
#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/graph/primitives/remainder.hpp"
#include "weft/graph/primitives/rounding.hpp"

namespace weft::detail {

/// `value` in a type and a shape that it must fit.
constexpr Value filled(const char* operation, Argument value, DType type, const Extents& shape,
                       const Mistake& mistake = cannot_broadcast_to) {
  Checker(operation, value).has_type(value, type);
  const Check complaint{.operation = operation,
                        .problem = "shape {} does not broadcast to {}",
                        .shown = {value.value.shape(), shape},
                        .mistake = &mistake};
  return stretch(cast(value.as(type), type), shape, complaint);
}

/// The bounds of `arange`, all int64 or all double.
struct Progression {
  Value start, stop, step;

  /// Whether floating bounds describe a finite number of terms.
  [[nodiscard]] constexpr Value is_sound() const {
    return call<prim::LogicalAnd>(call<prim::IsFinite>((stop - start) / step), call<prim::IsFinite>(step));
  }

  /// The fewest steps that reach or pass `stop`. It is not positive if they never do.
  [[nodiscard]] constexpr Size steps() const {
    if (is_floating(step.dtype()))
      return size_of(cast(where(is_sound(), call<prim::Ceil>((stop - start) / step), 0), DType::i64));
    if (step.node().kind != Kind::constant) return size_of(-call<prim::FloorDiv>(start - stop, step));
    // With a constant step the length stays symbolic, so it is known before any kernel runs.
    Sizes& sizes = step.sizes();
    const auto by = from_bits<Index>(step.node().value());
    if (by == 0) return Sizes::zero;
    const Size from = size_of(by > 0 ? start : stop);
    const Size span = sizes.maximum(sizes.subtract(size_of(by > 0 ? stop : start), from), Sizes::zero);
    const Index stride = by > 0 ? by : checked(SizeKind::multiply, by, -1);
    return sizes.divide(sizes.add(span, sizes.constant(stride - 1)), stride);
  }

  [[nodiscard]] constexpr Value terms() const {
    const Value positions = step.builder->iota({step.sizes().maximum(steps(), Sizes::zero)}, 0);
    const Value result = cast(positions, step.dtype()) * step + start;
    if (is_floating(step.dtype())) {
      return guard(result, {size_of(is_sound()), Check::equal, Sizes::one, "arange",
                            "the bounds and the step must be finite, and the step must not be 0"});
    }
    const Size by = size_of(step);
    Sizes& sizes = step.sizes();
    const Size moves = sizes.add(sizes.less(by, Sizes::zero), sizes.less(Sizes::zero, by));
    return guard(result, {moves, Check::equal, Sizes::one, "arange", "the step must not be 0"});
  }
};

namespace untyped {

constexpr Value zeros(Builder& builder, DType type, const Extents& shape) {
  return expect_valid(builder.constant(type, 0, shape), shape, "zeros");
}

constexpr Value ones(Builder& builder, DType type, const Extents& shape) {
  return expect_valid(builder.constant(type, number_as(type, 1), shape), shape, "ones");
}

constexpr Value full(Argument value, DType type, const Extents& shape) {
  return expect_valid(filled("full", value, type, shape), shape, "full");
}

constexpr Value zeros_like(Value x, DType type) { return x.builder->constant(type, 0, x.shape()); }
constexpr Value ones_like(Value x, DType type) { return x.builder->constant(type, number_as(type, 1), x.shape()); }
constexpr Value full_like(Value x, Argument value, DType type) { return filled("full_like", value, type, x.shape()); }

/// The bounds are a stop, a start and a stop, or those and a step. The result is int64, or double if any is floating.
constexpr Value arange(Builder& builder, Arguments bounds) {
  Checker check("arange", builder, bounds);
  check.require(bounds.count >= 1 && bounds.count <= 3, bad_setting);
  DType type = DType::i64;
  for (const Value bound : bounds) {
    check.require(bound.rank() == 0, not_one_number);
    if (is_floating(bound.dtype())) type = DType::f64;
  }
  if (check.failed) return builder.constant(type, 0, {Sizes::zero});
  const auto bound = [&](int which, int otherwise) {
    return which >= 0 && which < bounds.count ? convert_number(bounds[which], type)
                                              : builder.constant(type, number_as(type, otherwise));
  };
  const int first = bounds.count == 1 ? -1 : 0;
  return Progression{bound(first, 0), bound(first + 1, 0), bound(2, 1)}.terms();
}

constexpr Value arange(Builder& builder, Arguments bounds, DType type) {
  const Value exact = arange(builder, bounds);
  Checker("arange", builder, bounds).has_type({exact, true}, type);
  return cast(exact, type);
}

constexpr Value linspace(Value start, Value stop, Size count, DType type) {
  Builder& builder = *start.builder;
  Checker check("linspace", start, stop);
  check.accepts(is_floating(type));
  if (!check.require(start.rank() == 0 && stop.rank() == 0, not_one_number)) return builder.constant(type, 0, {count});
  const Value first = convert_number(start, DType::f64);
  const Value last = convert_number(stop, DType::f64);
  const Value steps = call<prim::Maximum>(cast(builder.value_of(count), DType::f64) - 1, 1);
  const Value position = cast(builder.iota({count}, 0), DType::f64);
  const Value spaced = detail::where(position == steps, last, position * ((last - first) / steps) + first);
  return expect_valid(cast(spaced, type), {count}, "linspace");
}

constexpr Value eye(Builder& builder, DType type, Size rows, Size columns) {
  const Value row = builder.iota({rows, columns}, 0);
  return expect_valid(cast(row == builder.iota({rows, columns}, 1), type), {rows, columns}, "eye");
}

constexpr Value one_hot(Value indices, Size depth, DType type) {
  Checker check("one_hot", indices);
  const int rank = indices.rank();
  check.accepts(is_integer(indices.dtype()));
  if (!check.require(rank < max_rank, rank_too_high)) return cast(indices, type);
  const Extents shape = splice_axes(indices.shape(), rank, 0, {depth});
  const Value wanted = insert_axes(cast(indices, DType::i64), 1 << rank, shape);
  return expect_valid(cast(wanted == indices.builder->iota(shape, rank), type), shape, "one_hot");
}

}  // namespace untyped
}  // namespace weft::detail
