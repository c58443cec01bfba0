// Reads, adds and reduces at positions that a tensor of indices holds.
#pragma once

#include "weft/graph/build/lookup.hpp"
#include "weft/graph/build/untyped/reductions.hpp"
#include "weft/graph/primitives/segment_extremum.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(indices_do_not_fit, shapes,
                    "take_along_axis: the indices must have the operand's rank, and broadcast with it along the "
                    "other axes (-1 is dyn).");
WEFT_DETAIL_MISTAKE(not_one_id_per_row, shapes,
                    "the segment ids (second) must be a vector with one id for each row of the values (-1 is dyn).");

/// The axis of `x` that the axes of `indices` are to replace.
constexpr int indexed_axis(Checker& check, Value x, Value indices, int axis) {
  check.require(is_integer(indices.dtype()), not_integers);
  check.require(x.rank() + indices.rank() - 1 <= max_rank, rank_too_high);
  return check.axis(axis, x.rank());
}

/// The checked operands of a reduction over the rows that share an id. The 16-bit floats are float.
struct Segments {
  Value rows, ids;
  Size count;

  constexpr Segments(const char* operation, Value x, Value given, Size segments) : count(segments) {
    Checker check(operation, x, given);
    check.require(is_integer(given.dtype()), not_integers);
    if (!check.require(x.rank() > 0 && given.rank() == 1, not_one_id_per_row)) {
      if (x.rank() == 0) x = with_unit_axis(x, 0);
      given = x.builder->iota({x.shape()[0]}, 0);
    }
    const Extents from = x.shape();
    rows = expect_valid(widen(x), with_extent(from, 0, count), operation);
    ids = expect_extent(as_positions(given), 0, from[0],
                        {.operation = operation,
                         .problem = "values of shape {} need one id for each row, but the ids have shape {}",
                         .shown = {from, given.shape()},
                         .mistake = &not_one_id_per_row});
    // A gather would count a negative position from the end, which for an id would hide an error.
    const char* const problem = "id # is out of range for # segments";
    const Size least = size_of(reduce(ids, 1, op_info<prim::Minimum, 2>, highest(DType::i64)));
    const Size greatest = size_of(reduce(ids, 1, op_info<prim::Maximum, 2>, lowest(DType::i64)));
    const Size last = x.sizes().subtract(count, Sizes::one);
    ids = guard(ids, {Sizes::zero, Check::at_most, least, operation, problem, {{least}, {count}}});
    ids = guard(ids, {greatest, Check::at_most, last, operation, problem, {{greatest}, {count}}});
  }

  /// The sums in 64 bits. Rows are added one by one, so in float the error would grow with a segment's length.
  [[nodiscard]] constexpr Value totals(Value of) const {
    const DType type = is_floating(of.dtype()) ? in_double(of.dtype()) : is_unsigned(of.dtype()) ? DType::u64 : DType::i64;
    const Value zeros = of.builder->constant(type, 0, with_extent(of.shape(), 0, count));
    return scatter_add_along(zeros, 0, ids, cast(of, type), "segment_sum");
  }

  [[nodiscard]] constexpr Value extrema(bool greatest) const {
    return routine<prim::SegmentExtremum>(rows.dtype(), with_extent(rows.shape(), 0, count), greatest ? 1 : 0, rows,
                                          ids);
  }
};

namespace untyped {

constexpr Value gather(Value x, Value indices, int axis) {
  Checker check("gather", x, indices);
  axis = indexed_axis(check, x, indices, axis);
  return check.failed ? x : gather_along(x, axis, indices);
}

constexpr Value scatter_add(Value x, Value indices, Argument values, int axis) {
  Checker check("scatter_add", x, indices, values);
  check.accepts_with_complex(x.dtype() != DType::boolean);
  check.has_type(values, x.dtype());
  axis = indexed_axis(check, x, indices, axis);
  return check.failed ? x : scatter_add_along(x, axis, indices, values.computed_as(x.dtype()), "scatter_add");
}

constexpr Value take_along_axis(Value x, Value indices, int axis) {
  const Extents from = x.shape();
  const Extents given = indices.shape();
  Checker check("take_along_axis", x, indices);
  check.require(is_integer(indices.dtype()), not_integers);
  check.require(from.rank == given.rank, indices_do_not_fit);
  axis = check.axis(axis, from.rank);
  if (check.failed) return x;
  const Check complaint{.operation = "take_along_axis",
                        .problem = cannot_broadcast,
                        .shown = {from, given},
                        .mistake = &indices_do_not_fit};
  const Extents shape = broadcast_shape(x.sizes(), with_extent(from, axis, Sizes::one), given);
  const Value array = stretch(x, with_extent(shape, axis, from[axis]), complaint);
  return take_along(array, axis, stretch(as_positions(indices), shape, complaint));
}

constexpr Value segment_sum(Value x, Value ids, Size count) {
  const Segments segments("segment_sum", x, ids, count);
  return rounded_to(x.dtype(), segments.totals(segments.rows));
}

constexpr Value segment_mean(Value x, Value ids, Size count) {
  const Segments segments("segment_mean", x, ids, count);
  const Value totals = segments.totals(cast(segments.rows, in_double(x.dtype())));
  const Value lengths = cast(segments.totals(constant_like(segments.ids, 1)), totals.dtype());
  return rounded_to(x.dtype(), totals / insert_axes(lengths, ~1, totals.shape()));
}

constexpr Value segment_max(Value x, Value ids, Size count) {
  return cast(Segments("segment_max", x, ids, count).extrema(true), x.dtype());
}

constexpr Value segment_min(Value x, Value ids, Size count) {
  return cast(Segments("segment_min", x, ids, count).extrema(false), x.dtype());
}

}  // namespace untyped
}  // namespace weft::detail
