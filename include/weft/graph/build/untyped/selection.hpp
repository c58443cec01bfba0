// Picks and places elements by their values: `compress`, `nonzero`, `unique`, `repeat`, `searchsorted` and `interp`.
//
// These are templates, so that a file which calls none of them instantiates nothing.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/graph/build/regions.hpp"
#include "weft/graph/build/untyped/elementwise.hpp"
#include "weft/graph/build/untyped/order.hpp"
#include "weft/graph/primitives/compress.hpp"
#include "weft/graph/primitives/repeat_runs.hpp"
#include "weft/graph/primitives/search.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(selector_is_not_bool, types,
                    "compress: the first operand must hold bools. Compare it with something.");
WEFT_DETAIL_MISTAKE(mask_does_not_fit, shapes,
                    "compress: the mask (first) must be a vector with one bool for each position. Without an axis, it "
                    "may also have the operand's shape (-1 is dyn).");
WEFT_DETAIL_MISTAKE(not_a_vector, shapes, "this operation needs a vector here (-1 is dyn).");
WEFT_DETAIL_MISTAKE(lengths_differ, shapes, "this operation needs two vectors of one length (-1 is dyn).");
WEFT_DETAIL_MISTAKE(rank_is_not_given, shapes,
                    "nonzero: the operand must have at least one axis. For an untyped symbol with several, write "
                    "nonzero<Rank>(x).");
WEFT_DETAIL_MISTAKE(counts_do_not_fit, shapes,
                    "repeat: pass one count, or a vector with one count for each position (-1 is dyn).");

template <class V>
concept IsValue = std::same_as<V, Value>;

constexpr Value flattened(IsValue auto x) { return reshape(x, {x.sizes().product(x.shape())}); }

/// `x`, provided that every element of `holds` is true.
constexpr Value expect_all(IsValue auto holds, Value x, const char* operation, const char* problem) {
  const Value all = reduce(holds, all_axes(holds.rank()), op_info<prim::LogicalAnd, 2>, 1);
  return guard(x, {size_of(all), Check::equal, Sizes::one, operation, problem});
}

/// `x` without its first position along `axis`, and without its last.
struct Neighbours {
  Value earlier, later;

  constexpr Neighbours(IsValue auto x, int axis) {
    Sizes& sizes = x.sizes();
    const Size skipped = sizes.minimum(x.shape()[axis], Sizes::one);
    const Size length = sizes.subtract(x.shape()[axis], skipped);
    earlier = part_along(x, axis, Sizes::zero, length);
    later = part_along(x, axis, skipped, length);
  }
};

/// `mask` has one bool for each position along `axis`.
constexpr Value compress_along(IsValue auto mask, Value x, int axis) {
  Builder& builder = *x.builder;
  const auto ones = cast(mask, DType::i64);
  const Size count = size_of(reduce_sum(ones, 1));
  // Each position is added to its place in the result, and those that are left out add 0 to one spare place.
  const Value spare = builder.constant(DType::i64, 0, {x.sizes().add(count, Sizes::one)});
  const Value places = where(mask, cumulative_sum(ones, 0) - 1, builder.value_of(count));
  const Value positions =
      scatter_add_along(spare, 0, places, where(mask, builder.iota(mask.shape(), 0), 0), "compress");
  const Value formula = gather_along(x, axis, part_along(positions, 0, Sizes::zero, count));
  if (!op_info<prim::Compress, 3>.accepts(x.dtype())) return formula;
  return with_shortcut<prim::Compress>(formula, static_cast<Bits>(axis), x, mask);
}

/// Where each of `values` would go in the sorted vector `table`, which has the same type.
constexpr Value sorted_places(IsValue auto table, Value values, bool right) {
  Builder& builder = *values.builder;
  Sizes& sizes = values.sizes();
  table = as_total(widen(table));
  values = as_total(widen(values));
  const Size length = table.shape()[0];
  Size steps = Sizes::zero;  // one for each bit of the length
  for (int bit = 0; bit < 40; ++bit)
    steps = sizes.add(steps, sizes.less(sizes.constant((Index{1} << bit) - 1), length));
  const Value start = builder.constant(DType::i64, 0, values.shape());
  const Value whole = builder.value_of(length);

  LoopBuilder loop(builder, steps);
  const Value place = loop.carry(start);
  const Value left = loop.carry(whole);
  const Value step = (left + 1) / 2;
  const Value element = gather_along(table, 0, place + step - 1);
  const auto is_less = [](auto a, auto b) {
    return call<prim::LogicalOr>(a < b, call<prim::LogicalAnd>(call<prim::IsNan>(b), a == a));
  };
  const Value moved = right ? where(is_less(values, element), place, place + step)
                            : where(is_less(element, values), place + step, place);
  const Value rest = left - step;
  loop.next(place, moved);
  loop.next(left, rest);
  loop.close();
  // One value gains nothing from the routine, and under `vmap` the formula takes all samples at once.
  if (values.rank() == 0) return loop.result(place);
  return with_shortcut<prim::Searchsorted>(loop.result(place), right ? 1 : 0, table, values);
}

/// The elements in order, and whether each is the first of its value. All NaNs count as one value.
struct SortedRuns {
  Value order, sorted, is_first;

  constexpr SortedRuns(const char* operation, IsValue auto x) {
    Checker(operation, x).accepts(true);
    const auto flat = flattened(x);
    order = untyped::argsort(flat, 0);
    sorted = take_along(flat, 0, order);
    const Neighbours pairs(sorted, 0);
    const auto earlier = static_cast<decltype(x)>(pairs.earlier);
    const auto differs =
        call<prim::LogicalAnd>(earlier != pairs.later, call<prim::LogicalNot>(call<prim::IsNan>(earlier)));
    const Size first = x.sizes().minimum(flat.shape()[0], Sizes::one);
    is_first = update(x.builder->constant(DType::boolean, 1, flat.shape()), offset_along(1, 0, first), differs);
  }
};

namespace untyped {

constexpr Value compress(IsValue auto mask, Value x, int axis) {
  Checker check("compress", mask, x);
  check.require(mask.dtype() == DType::boolean, selector_is_not_bool);
  check.require(mask.rank() == 1, mask_does_not_fit);
  axis = check.axis(axis, x.rank());
  if (check.failed) return x;
  const Check complaint{.operation = "compress",
                        .problem = "a mask of shape {} needs one bool for each position in shape {}",
                        .shown = {mask.shape(), x.shape()},
                        .mistake = &mask_does_not_fit};
  return compress_along(expect_extent(mask, 0, x.shape()[axis], complaint), x, axis);
}

/// Over all elements, in row-major order.
constexpr Value compress(IsValue auto mask, Value x) {
  if (mask.rank() != 1 && mask.rank() == x.rank()) {
    const Check complaint{.operation = "compress",
                          .problem = "the mask's shape {} is not the operand's, {}",
                          .shown = {mask.shape(), x.shape()},
                          .mistake = &mask_does_not_fit};
    for (int axis = 0; axis < x.rank(); ++axis) mask = expect_extent(mask, axis, x.shape()[axis], complaint);
    mask = flattened(mask);
  }
  return compress(mask, flattened(x), 0);
}

/// The positions along `axis` of the elements that are not 0. `x` must have the rank `rank`.
constexpr Value nonzero(IsValue auto x, int rank, int axis) {
  const bool fits = Checker("nonzero", x).require(x.rank() == rank && axis < rank, rank_is_not_given);
  const auto mask = flattened(cast(x, DType::boolean));
  const Value positions = fits ? flattened(x.builder->iota(x.shape(), axis)) : cast(mask, DType::i64);
  return compress_along(mask, positions, 0);
}

constexpr Value unique(IsValue auto x) {
  const SortedRuns runs("unique", x);
  return compress_along(runs.is_first, runs.sorted, 0);
}

constexpr Value unique_counts(IsValue auto x) {
  const SortedRuns runs("unique_counts", x);
  const Value ones = cast(runs.is_first, DType::i64);
  const Value zeros = x.builder->constant(DType::i64, 0, {size_of(reduce_sum(ones, 1))});
  return scatter_add_along(zeros, 0, cumulative_sum(ones, 0) - 1, constant_like(ones, 1), "unique_counts");
}

constexpr Value unique_inverse(IsValue auto x) {
  const SortedRuns runs("unique_inverse", x);
  const Value numbers = cumulative_sum(cast(runs.is_first, DType::i64), 0) - 1;
  return detail::reshape(scatter_add_along(constant_like(numbers, 0), 0, runs.order, numbers, "unique_inverse"),
                         x.shape());
}

constexpr Value repeat(IsValue auto x, Value counts, int axis) {
  Checker check("repeat", x, counts);
  check.require(is_integer(counts.dtype()), not_integers);
  check.require(counts.rank() <= 1, counts_do_not_fit);
  check.require(x.rank() < max_rank, rank_too_high);
  axis = check.axis(axis, x.rank());
  if (check.failed) return x;
  const Extents shape = x.shape();
  const char* const problem = "the count # is negative";
  if (counts.rank() == 0) {
    const Size count = size_of(counts);
    x = guard(x, {Sizes::zero, Check::at_most, count, "repeat", problem, {{count}}, &negative_extent});
    return detail::reshape(insert_axes(x, 2 << axis, splice_axes(shape, axis + 1, 0, {count})),
                           with_extent(shape, axis, x.sizes().multiply(shape[axis], count)));
  }
  counts = stretch(as_positions(counts), {shape[axis]},
                   {.operation = "repeat",
                    .problem = "counts of shape {} need one for each position in shape {}",
                    .shown = {counts.shape(), shape},
                    .mistake = &counts_do_not_fit});
  const Size least = size_of(reduce(counts, 1, op_info<prim::Minimum, 2>, highest(DType::i64)));
  counts = guard(counts, {Sizes::zero, Check::at_most, least, "repeat", problem, {{least}}});
  counts = expect_all(reduce_sum(cast(counts, DType::f64), 1) < 0x1p62, counts, "repeat", "the counts are too large");
  const Value zeros = x.builder->constant(DType::i64, 0, {x.sizes().add(shape[axis], Sizes::one)});
  const Value offsets = update(zeros, offset_along(1, 0, Sizes::one), cumulative_sum(counts, 0));
  return gather_along(x, axis, ids_between(offsets, size_of(reduce_sum(counts, 1))));
}

/// Over all elements, in row-major order.
constexpr Value repeat(IsValue auto x, Value counts) { return repeat(flattened(x), counts, 0); }

constexpr Value searchsorted(IsValue auto table, Argument values, bool right) {
  Checker check("searchsorted", table, values);
  check.accepts(true);
  check.has_type(values, table.dtype());
  check.require(table.rank() == 1, not_a_vector);
  if (check.failed) return values.value.builder->constant(DType::i64, 0, values.value.shape());
  return sorted_places(table, values.computed_as(table.dtype()), right);
}

/// `left` and `right` may be left empty.
constexpr Value interp(Argument at, IsValue auto xp, Value fp, Argument left = {}, Argument right = {}) {
  Checker check("interp", at, xp, fp);
  check.accepts(xp.dtype() != DType::boolean && fp.dtype() != DType::boolean);
  const DType type = is_floating(fp.dtype()) ? fp.dtype() : is_floating(xp.dtype()) ? xp.dtype() : DType::f64;
  // Integers take the floating type.
  for (const Argument& given : {at, Argument(xp), left, right})
    if (given.value.id != none && !is_integer(given.value.dtype())) check.has_type(given, type);
  for (const Value edge : {left.value, right.value}) check.require(edge.id == none || edge.rank() == 0, not_one_number);
  check.require(xp.rank() == 1 && fp.rank() == 1, lengths_differ);
  if (check.failed) return cast(at, type);

  const DType wide = computed_type(type);
  const Size length = xp.shape()[0];
  const auto x = static_cast<decltype(xp)>(cast(at, wide));
  fp = expect_extent(cast(fp, wide), 0, length,
                     {.operation = "interp",
                      .problem = "xp of shape {} and fp of shape {} differ in length",
                      .shown = {xp.shape(), fp.shape()},
                      .mistake = &lengths_differ});
  const Check has_points{Sizes::one, Check::at_most, length, "interp", "xp and fp are empty"};
  fp = guard(fp, has_points);
  xp = guard(cast(xp, wide), has_points);
  const Neighbours pairs(xp, 0);
  xp = expect_all(pairs.earlier <= pairs.later, xp, "interp", "xp must be in rising order, and have no NaN");

  const Size last = x.sizes().subtract(length, Sizes::one);
  const auto end_of = [](Value vector, Size position) { return view(vector, {.start = {position}}, {}); };
  const auto upper = call<prim::Minimum>(call<prim::Maximum>(sorted_places(xp, x, true), 1), x.builder->value_of(last));
  const auto lower = call<prim::Maximum>(upper - 1, 0);
  const auto x0 = gather_along(xp, 0, lower);
  const auto x1 = gather_along(xp, 0, upper);
  const auto y0 = gather_along(fp, 0, lower);
  const auto y1 = gather_along(fp, 0, upper);
  const auto slope = (y1 - y0) / (x1 - x0);
  const auto line = slope * (x - x0) + y0;
  // Beside an infinite point, NumPy tries from the other end, and then whether both ends are equal.
  const auto backwards = slope * (x - x1) + y1;
  const auto is_level = call<prim::LogicalAnd>(y0 == y1, call<prim::LogicalNot>(call<prim::IsNan>(x)));
  const auto mended = detail::where(call<prim::IsNan>(line), detail::where(is_level, y0, backwards), line);
  const auto model = detail::where(x1 == x0, y1, line);
  const auto inside = with_derivative_of(model, detail::where(x == x1, y1, detail::where(x == x0, y0, mended)));
  const auto is_before = x < end_of(xp, Sizes::zero);
  const auto is_after = x > end_of(xp, last);
  auto y = detail::where(is_before, end_of(fp, Sizes::zero), detail::where(is_after, end_of(fp, last), inside));
  if (x.rank() > 0) y = with_shortcut<prim::Interp>(y, 0, x, xp, fp);
  if (left.value.id != none) y = detail::where(is_before, cast(left, wide), y);
  if (right.value.id != none) y = detail::where(is_after, cast(right, wide), y);
  return cast(y, type);
}

}  // namespace untyped
}  // namespace weft::detail
