// Quantiles, histograms, running products, and the reductions that leave NaNs out.
//
// These are templates, so that a file which calls none of them instantiates nothing.
#pragma once

#include <cstdint>

#include "weft/graph/build/untyped/selection.hpp"
#include "weft/graph/primitives/cumprod.hpp"
#include "weft/graph/primitives/order_statistics.hpp"
#include "weft/graph/primitives/rounding.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(too_many_axes, shapes, "this operation needs one number or a vector here (-1 is dyn).");

/// Where `x` is not NaN. `x` must not be complex.
constexpr Value is_present(const char* operation, IsValue auto x) {
  Checker(operation, x).accepts(true);
  return call<prim::LogicalNot>(call<prim::IsNan>(x));
}

/// `x` with the number `bits` in place of each NaN.
constexpr Value nans_replaced(const char* operation, IsValue auto x, Bits bits) {
  if (!is_floating(x.dtype())) return x;
  return where(is_present(operation, x), x, x.builder->constant(x.dtype(), bits));
}

/// How many elements along the axes are not NaN, in the type `type`.
constexpr Value count_present(const char* operation, IsValue auto x, int axes, DType type) {
  return cast(reduce_sum(cast(is_present(operation, x), DType::i64), axes), type);
}

/// The elements of these ranks in each line along the last axis. An empty line gives NaN for rank 0.
constexpr Value order_statistics(IsValue auto lines, Value ranks) {
  constexpr Index few = prim::OrderStatistics::most_ranks;
  const int last = lines.rank() - 1;
  const Extents longer = with_extent(lines.shape(), last, lines.sizes().add(lines.shape()[last], Sizes::one));
  const Value nans = lines.builder->constant(lines.dtype(), nan_like(lines).node().value(), longer);
  const Value formula = take_along(update(nans, IndexMap::identity(last + 1), untyped::sort(lines, last)), last, ranks);
  if (lines.sizes().value_or(ranks.shape()[last], few + 1) > few) return formula;
  return with_shortcut<prim::OrderStatistics>(formula, 0, lines, ranks);
}

/// Without a `q`, it gives the median.
constexpr Value quantiles(const char* operation, IsValue auto x, Value q, AxisList axes, bool keep, bool skips_nans) {
  Builder& builder = *x.builder;
  Sizes& sizes = x.sizes();
  const bool is_median = q.id == none;
  if (is_median) q = builder.constant(DType::f64, to_bits(0.5));
  const Reduction by(operation, x, axes);
  const auto terms = static_cast<decltype(x)>(as_floating(by.terms));
  Checker check(operation, x, q);
  check.accepts(x.dtype() != DType::boolean);
  check.require(q.rank() <= 1, too_many_axes);
  check.require(x.rank() < max_rank, rank_too_high);
  if (check.failed) return rounded_to(x.dtype(), terms);
  q = cast(q, DType::f64);
  if (!is_median)
    q = expect_all(call<prim::LogicalAnd>(q >= 0, q <= 1), q, operation, "a quantile must lie between 0 and 1");

  const Extents kept = pick_axes(terms.shape(), ~by.axes);
  const int last = kept.rank;
  const PerAxis<int> in_order = IndexMap::identity(x.rank()).axis;
  const Size length = sizes.product(pick_axes(terms.shape(), by.axes));
  const auto lines =
      reshape(permute(terms, splice_axes(pick_axes(in_order, by.axes), 0, 0, pick_axes(in_order, ~by.axes))),
              splice_axes(kept, last, 0, {length}));
  const Value present = count_present(operation, lines, 1 << last, DType::f64);
  const Value count = skips_nans ? present : cast(builder.value_of(length), DType::f64);

  // Each quantile lies between two ranks, which are neighbours along the last axis.
  const Extents shape = splice_axes(kept, last, 0, {q.rank() == 0 ? Sizes::one : q.shape()[0]});
  const auto top = insert_axes(call<prim::Maximum>(count - 1, 0), skips_nans ? 1 << last : ~0, shape);
  const auto position = top * q;
  const auto lower = call<prim::Floor>(position);
  const auto upper = is_median ? call<prim::Ceil>(position) : call<prim::Minimum>(lower + 1, top);
  const Extents pairs = splice_axes(shape, last + 1, 0, {sizes.constant(2)});
  const auto ranks = where(builder.iota(pairs, last + 1) == 0, insert_axes(lower, 2 << last, pairs),
                           insert_axes(upper, 2 << last, pairs));
  const Extents flat = with_extent(shape, last, sizes.multiply(shape[last], sizes.constant(2)));
  const auto found = order_statistics(lines, reshape(cast(ranks, DType::i64), flat));
  IndexMap every_other = IndexMap::identity(last + 1);
  every_other.step[last] = sizes.constant(2);
  const auto a = view(found, every_other, shape);
  every_other.start[last] = Sizes::one;
  const auto b = view(found, every_other, shape);

  Value result;
  if (is_median) {
    result = where(call<prim::IsFinite>(a + b), (a + b) * 0.5, a * 0.5 + b * 0.5);
  } else {
    const auto share = cast(position - lower, a.dtype());
    result = where(share < 0.5, a + (b - a) * share, b - (b - a) * (1 - share));
  }
  if (!skips_nans && is_floating(x.dtype()))
    result = result * where(insert_axes(present < count, 1 << last, shape), nan_like(result), 1);
  if (q.rank() == 0) return by.result(without_axes(result, 1 << last), keep);

  result = move_axis(result, last, 0);
  Extents ones = terms.shape();
  for (const int axis : pick_axes(in_order, by.axes)) ones[axis] = Sizes::one;
  return rounded_to(x.dtype(), keep ? insert_axes(result, by.axes << 1, stacked(shape[last], ones)) : result);
}

/// `x` is a 64-bit integer, a float or a double. A loop has the right derivative at zeros, which a quotient would not.
constexpr Value cumulative_product(IsValue auto x, int axis) {
  Builder& builder = *x.builder;
  const Extents shape = with_extent(x.shape(), axis, Sizes::one);
  const Value one = builder.constant(x.dtype(), number_as(x.dtype(), 1), shape);
  const Value blank = builder.uninitialized(x.dtype(), x.shape());
  LoopBuilder loop(builder, x.shape()[axis]);
  const Value product = loop.carry(one);
  const Value products = loop.carry(blank);
  const IndexMap row = offset_along(shape.rank, axis, loop.iteration());
  const Value next = product * view(x, row, shape);
  const Value written = update(products, row, next);
  loop.next(product, next);
  loop.next(products, written);
  loop.close();
  return with_shortcut<prim::Cumprod>(loop.result(products), static_cast<Bits>(axis), x);
}

/// For each of `count` bins, the sum of the weights whose id names it, or without weights, the number of those ids.
constexpr Value bin_totals(IsValue auto ids, Value weights, Size count, const char* operation) {
  const bool counts = weights.id == none;
  const Value terms = counts ? constant_like(ids, 1) : cast(weights, DType::f64);
  const Value totals = scatter_add_along(ids.builder->constant(terms.dtype(), 0, {count}), 0, ids, terms, operation);
  return counts ? totals : rounded_to(weights.dtype(), totals);
}

/// The extremum or its position, among the elements that are not NaN.
constexpr Value nan_extremum(const char* operation, IsValue auto x, AxisList axes, bool keep, bool greatest,
                             bool position) {
  const Reduction by(operation, x, axes);
  Reduction filled = by;
  const DType type = by.terms.dtype();
  filled.terms = nans_replaced(operation, by.terms, greatest ? lowest(type) : highest(type));
  const auto extremum = static_cast<decltype(x)>(filled.extremum(greatest));
  if (!is_floating(type)) return by.result(position ? by.position_of(extremum) : extremum, keep);
  const Value has_any = count_present(operation, by.terms, by.axes, DType::i64) > 0;
  if (!position) return by.result(where(has_any, extremum, nan_like(extremum)), keep);
  filled.terms = cast(by.terms == spread(extremum, by.axes, by.terms), type);
  const Value first = filled.position_of(constant_like(extremum, 1));
  return by.result(expect_all(has_any, first, operation, "all the elements along an axis to reduce are NaN"), keep);
}

constexpr Value nan_mean_over(const char* operation, IsValue auto x, int axes) {
  return reduce_sum(nans_replaced(operation, x, 0), axes) / count_present(operation, x, axes, x.dtype());
}

/// `ddof`, unless it is left empty, lowers the divisor.
constexpr Value nan_variance_over(const Reduction& by, IsValue auto ddof) {
  const auto x = static_cast<decltype(ddof)>(as_floating(by.terms));
  const auto apart = x - spread(nan_mean_over(by.operation, x, by.axes), by.axes, x);
  Value count = count_present(by.operation, x, by.axes, x.dtype());
  if (ddof.id != none && Checker(by.operation, ddof).require(ddof.rank() == 0, not_one_number))
    count = count - cast(ddof, x.dtype());
  const auto squares = reduce_sum(call<prim::Square>(where(is_present(by.operation, x), apart, 0)), by.axes);
  return squares / where(count > 0, count, nan_like(count));
}

namespace untyped {

constexpr Value median(IsValue auto x, AxisList axes, bool keep) {
  return quantiles("median", x, {}, axes, keep, false);
}
constexpr Value nanmedian(IsValue auto x, AxisList axes, bool keep) {
  return quantiles("nanmedian", x, {}, axes, keep, true);
}
constexpr Value quantile(IsValue auto x, AxisList axes, bool keep, Value q) {
  return quantiles("quantile", x, q, axes, keep, false);
}
constexpr Value nanquantile(IsValue auto x, AxisList axes, bool keep, Value q) {
  return quantiles("nanquantile", x, q, axes, keep, true);
}

constexpr Value nansum(IsValue auto x, AxisList axes, bool keep) {
  const Reduction by("nansum", x, axes);
  return by.result(sum(nans_replaced("nansum", static_cast<decltype(x)>(by.terms), 0), axes, false), keep);
}
constexpr Value nanprod(IsValue auto x, AxisList axes, bool keep) {
  const Reduction by("nanprod", x, axes);
  return by.result(prod(nans_replaced("nanprod", static_cast<decltype(x)>(by.terms), to_bits(1.0)), axes, false), keep);
}
constexpr Value nanmean(IsValue auto x, AxisList axes, bool keep) {
  const Reduction by("nanmean", x, axes);
  return by.result(nan_mean_over("nanmean", as_floating(widen(x)), by.axes), keep);
}
constexpr Value nanvar(IsValue auto x, AxisList axes, bool keep, Value ddof = {}) {
  const Reduction by("nanvar", x, axes);
  return by.result(nan_variance_over(by, static_cast<decltype(x)>(ddof)), keep);
}
constexpr Value nanstd(IsValue auto x, AxisList axes, bool keep, Value ddof = {}) {
  const Reduction by("nanstd", x, axes);
  return by.result(root_of_squares(nan_variance_over(by, static_cast<decltype(x)>(ddof))), keep);
}
constexpr Value nanmax(IsValue auto x, AxisList axes, bool keep) {
  return nan_extremum("nanmax", x, axes, keep, true, false);
}
constexpr Value nanmin(IsValue auto x, AxisList axes, bool keep) {
  return nan_extremum("nanmin", x, axes, keep, false, false);
}
constexpr Value nanargmax(IsValue auto x, AxisList axes, bool keep) {
  return nan_extremum("nanargmax", x, axes, keep, true, true);
}
constexpr Value nanargmin(IsValue auto x, AxisList axes, bool keep) {
  return nan_extremum("nanargmin", x, axes, keep, false, true);
}

constexpr Value cumprod(IsValue auto x, int axis, const char* operation = "cumprod") {
  Checker check(operation, x);
  check.accepts(true);
  axis = check.axis(axis, x.rank());
  return check.failed ? as_total(x) : rounded_to(x.dtype(), cumulative_product(widen(as_total(x)), axis));
}
constexpr Value nancumprod(IsValue auto x, int axis) {
  return cumprod(nans_replaced("nancumprod", x, to_bits(1.0)), axis, "nancumprod");
}
constexpr Value nancumsum(IsValue auto x, int axis) {
  Checker check("nancumsum", x);
  axis = check.axis(axis, x.rank());
  return check.failed ? as_total(x) : cumsum(nans_replaced("nancumsum", x, 0), axis);
}
// Over all elements, in row-major order.
constexpr Value cumprod(IsValue auto x) { return cumprod(flattened(x), 0); }
constexpr Value nancumprod(IsValue auto x) { return nancumprod(flattened(x), 0); }
constexpr Value nancumsum(IsValue auto x) { return nancumsum(flattened(x), 0); }

/// `weights` and `minlength` may be left empty, and one of rank 0 in the place of the weights is the `minlength`.
constexpr Value bincount(IsValue auto ids, Value weights = {}, Value minlength = {}) {
  if (minlength.id == none && weights.id != none && weights.rank() == 0) minlength = std::exchange(weights, {});
  Sizes& sizes = ids.sizes();
  Checker check("bincount", ids, weights);
  check.accepts(true);
  check.require(!is_floating(ids.dtype()), not_integers);
  check.require(ids.rank() == 1, not_a_vector);
  check.require(weights.id == none || weights.rank() == 1, lengths_differ);
  const Size fewest = minlength.id == none ? Sizes::zero : size_of(check.integer(minlength));
  if (check.failed) return weights.id == none ? cast(ids, DType::i64) : as_floating(weights);
  if (weights.id != none)
    weights = expect_extent(weights, 0, ids.shape()[0],
                            {.operation = "bincount",
                             .problem = "numbers of shape {} and weights of shape {} differ in length",
                             .shown = {ids.shape(), weights.shape()},
                             .mistake = &lengths_differ});
  ids =
      guard(as_positions(ids),
            {Sizes::zero, Check::at_most, fewest, "bincount", "minlength # is negative", {{fewest}}, &negative_extent});
  const Size least = size_of(reduce(ids, 1, op_info<prim::Minimum, 2>, highest(DType::i64)));
  ids = guard(ids, {Sizes::zero, Check::at_most, least, "bincount", "the number # is negative", {{least}}});
  const Size greatest = size_of(reduce(ids, 1, op_info<prim::Maximum, 2>, lowest(DType::i64)));
  return bin_totals(ids, weights, sizes.maximum(sizes.add(greatest, Sizes::one), fewest), "bincount");
}

/// `bins` is their number, or their edges. `low` and `high` may be left empty.
constexpr Value histogram_bin_edges(IsValue auto x, Value bins, Value low = {}, Value high = {}) {
  Builder& builder = *x.builder;
  Checker check("histogram", x, bins);
  check.accepts(true);
  check.require(bins.rank() <= 1, too_many_axes);
  check.require(low.id == none || (bins.rank() == 0 && low.rank() == 0 && high.rank() == 0), not_one_number);
  if (check.failed || bins.rank() == 1) return bins;
  const Size count = size_of(check.integer(bins));
  const DType type = is_floating(x.dtype()) ? x.dtype() : DType::f64;
  if (low.id == none) {
    const auto terms = widen(cast(x, type));
    const Value is_empty = builder.value_of(x.sizes().product(x.shape())) == 0;
    low = detail::where(is_empty, 0, reduce(terms, all_axes(x.rank()), op_info<prim::Minimum, 2>, highest(type)));
    high = detail::where(is_empty, 1, reduce(terms, all_axes(x.rank()), op_info<prim::Maximum, 2>, lowest(type)));
  } else {
    low = cast(low, DType::f64);
    high = cast(high, DType::f64);
  }
  const auto margin = static_cast<decltype(x)>(cast(low == high, low.dtype())) * 0.5;
  auto first = low - margin;
  const auto last = high + margin;
  first = guard(first, {Sizes::one, Check::at_most, count, "histogram", "it needs at least one bin, not #", {{count}}});
  first = expect_all(call<prim::LogicalAnd>(low <= high, call<prim::IsFinite>(high - low)), first, "histogram",
                     "the range must be finite, and must not fall");
  const auto steps = cast(builder.value_of(count), first.dtype());
  const auto position =
      cast(builder.iota({x.sizes().add(x.sizes().maximum(count, Sizes::zero), Sizes::one)}, 0), first.dtype());
  // The choice keeps the product apart from the sum. Fused, an edge could fall on the other side of a value than
  // NumPy's.
  const auto is_last = position == steps;
  return cast(detail::where(is_last, 0, position * ((last - first) / steps)) + detail::where(is_last, last, first),
              type);
}

/// `weights` may be left empty.
constexpr Value histogram(IsValue auto x, Value edges, Value weights = {}) {
  Checker check("histogram", x, edges, weights);
  check.accepts(true);
  check.require(edges.rank() == 1, not_a_vector);
  check.require(weights.id == none || weights.rank() == x.rank(), shapes_do_not_broadcast);
  if (check.failed) return weights.id == none ? cast(x, DType::i64) : as_floating(weights);
  if (weights.id != none)
    weights = flattened(expect_shape(weights, x.shape(), "histogram", "the weights' shape {} is not the values', {}"));
  if (x.dtype() != edges.dtype()) {
    x = cast(x, DType::f64);
    edges = cast(edges, DType::f64);
  }
  const Size count = edges.shape()[0];
  edges = guard(edges, {Sizes::one, Check::at_most, count, "histogram", "there are no edges"});
  const Neighbours pairs(edges, 0);
  edges = expect_all(pairs.earlier <= pairs.later, edges, "histogram", "the edges must be in rising order");
  // Values outside go to a spare bin at either end. The last edge belongs to the bin before it.
  const Size bins = x.sizes().maximum(x.sizes().subtract(count, Sizes::one), Sizes::zero);
  const auto values = flattened(x);
  const auto is_at_end = values == view(edges, {.start = {bins}}, {});
  const auto ids = sorted_places(edges, values, true) - cast(is_at_end, DType::i64);
  return part_along(bin_totals(ids, weights, x.sizes().add(bins, x.sizes().constant(2)), "histogram"), 0, Sizes::one,
                    bins);
}

}  // namespace untyped
}  // namespace weft::detail
