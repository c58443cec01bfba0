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
  const char* operation = "";
  bool is_sound = false;  // the ids are known to be in range

  constexpr Segments(Value x, Value sound_ids, Size segments)
      : rows(widen(x)), ids(sound_ids), count(segments), is_sound(true) {}

  constexpr Segments(const char* name, Value x, Value given, Size segments) : count(segments), operation(name) {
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
  }

  [[nodiscard]] constexpr Value sums() const { return checked(totals(rows, positions())); }

  [[nodiscard]] constexpr Value means() const {
    const Value at = positions();
    const Value all = totals(cast(rows, in_double(rows.dtype())), at);
    const Value lengths = checked(totals(constant_like(at, 1), at));
    return all / insert_axes(cast(lengths, all.dtype()), ~1, all.shape());
  }

  [[nodiscard]] constexpr Value extrema(bool greatest) const {
    return routine<prim::SegmentExtremum>(rows.dtype(), with_extent(rows.shape(), 0, count), greatest ? 1 : 0, rows,
                                          checked(ids));
  }

 private:
  /// `x`, provided that the ids are in range. A scatter would count a negative one from the end, and so hide an error.
  [[nodiscard]] constexpr Value checked(Value x) const {
    if (is_sound) return x;
    const char* const problem = "id # is out of range for # segments";
    const Size least = size_of(reduce(ids, 1, op_info<prim::Minimum, 2>, highest(DType::i64)));
    const Size greatest = size_of(reduce(ids, 1, op_info<prim::Maximum, 2>, lowest(DType::i64)));
    const Size last = x.sizes().subtract(count, Sizes::one);
    x = guard(x, {Sizes::zero, Check::at_most, least, operation, problem, {{least}, {count}}});
    return guard(x, {greatest, Check::at_most, last, operation, problem, {{greatest}, {count}}});
  }

  /// The ids, kept in range. They can then be checked afterwards, by reductions that share the scatter's pass.
  [[nodiscard]] constexpr Value positions() const {
    if (is_sound) return ids;
    Sizes& sizes = ids.sizes();
    const Size length = ids.shape()[0];
    const Value some = guard(ids, {sizes.minimum(length, Sizes::one),
                                   Check::at_most,
                                   count,
                                   operation,
                                   "there are # ids, but no segments",
                                   {{length}}});
    const Value last = ids.builder->value_of(sizes.subtract(count, Sizes::one));
    return call<prim::Minimum>(call<prim::Maximum>(some, 0), last);
  }

  /// The sums in 64 bits. Rows are added one by one, so in float the error would grow with a segment's length.
  [[nodiscard]] constexpr Value totals(Value of, Value at) const {
    const DType type = is_floating(of.dtype())   ? in_double(of.dtype())
                       : is_unsigned(of.dtype()) ? DType::u64
                                                 : DType::i64;
    const Value zeros = of.builder->constant(type, 0, with_extent(of.shape(), 0, count));
    return scatter_add_along(zeros, 0, at, cast(of, type), "segment_sum");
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
  return rounded_to(x.dtype(), Segments("segment_sum", x, ids, count).sums());
}

constexpr Value segment_mean(Value x, Value ids, Size count) {
  return rounded_to(x.dtype(), Segments("segment_mean", x, ids, count).means());
}

constexpr Value segment_max(Value x, Value ids, Size count) {
  return cast(Segments("segment_max", x, ids, count).extrema(true), x.dtype());
}

constexpr Value segment_min(Value x, Value ids, Size count) {
  return cast(Segments("segment_min", x, ids, count).extrema(false), x.dtype());
}

}  // namespace untyped
}  // namespace weft::detail
