// Reductions over the rows that share an id.
#pragma once

#include <utility>

#include "weft/graph/primitives/segment_extremum.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/reductions.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(NotOneIdPerRow,
                    "the segment ids (second) must be a vector with one id for each row of the values (-1 is dyn).");

/// `ids`, provided that each is in range. A gather would count a negative one from the end, which for an id would
/// hide a mistake.
constexpr Value expect_ids(Value ids, Size count, const char* operation) {
  const char* const problem = "id # is out of range for # segments";
  const Size least = size_of(reduce(ids, 1, op_info<prim::Minimum, 2>, highest(DType::i64)));
  const Size greatest = size_of(reduce(ids, 1, op_info<prim::Maximum, 2>, lowest(DType::i64)));
  const Size last = ids.sizes().subtract(count, Sizes::one);
  ids = guard(ids, {Sizes::zero, Check::at_most, least, operation, problem, {{least}, {count}}});
  return guard(ids, {greatest, Check::at_most, last, operation, problem, {{greatest}, {count}}});
}

/// The sums in 64 bits. Rows are added one by one, so in float the error would grow with a segment's length.
constexpr Value segment_totals(Value rows, Value ids, Size count) {
  const DType type = is_floating(rows.dtype()) ? DType::f64 : is_unsigned(rows.dtype()) ? DType::u64 : DType::i64;
  const Value zeros = rows.builder->constant(type, 0, with_extent(rows.shape(), 0, count));
  return scatter_add_along(zeros, 0, ids, cast(rows, type), "segment_sum");
}

// A rule has a `name`, `Result<T>`, and `reduce(rows, ids, count)` on nodes.

struct SegmentSumRule {
  static constexpr const char* name = "segment_sum";
  template <class T>
  using Result = SumType<T>;
  static constexpr Value reduce(Value rows, Value ids, Size count) { return segment_totals(rows, ids, count); }
};

struct SegmentMeanRule {
  static constexpr const char* name = "segment_mean";
  template <class T>
  using Result = MeanType<T>;
  static constexpr Value reduce(Value rows, Value ids, Size count) {
    const Value totals = segment_totals(cast(rows, DType::f64), ids, count);
    const Value lengths = cast(segment_totals(constant_like(ids, 1), ids, count), DType::f64);
    return totals / insert_axes(lengths, ~1, totals.shape());
  }
};

template <bool Greatest>
struct SegmentExtremumRule {
  static constexpr const char* name = Greatest ? "segment_max" : "segment_min";
  template <class T>
  using Result = T;
  static constexpr Value reduce(Value rows, Value ids, Size count) {
    return routine<prim::SegmentExtremum>(rows.dtype(), with_extent(rows.shape(), 0, count), Greatest ? 1 : 0, rows,
                                          ids);
  }
};

template <class Op, class Rule, Index Segments>
struct SegmentReduction : Callable<Op> {
  template <class X, class I, class... S>
  static constexpr auto trace(const X& x, const I& ids, const S&... given) {
    using T = typename Rule::template Result<typename X::value_type>;
    constexpr Dims dims = splice_axes(dims_in<X>, 0, 1, {Segments});
    if constexpr (X::rank == 0 || !compatible({dims_in<X>[0]}, dims_in<I>)) {
      refuse<NotOneIdPerRow<Op, typename X::shape_type, typename I::shape_type>>();
    } else if constexpr (!can_index<Op, 0, X, I>()) {
    } else if constexpr (extents_are_given<Op, Shape<Segments>, sizeof...(S)>()) {
      const Extents from = x.detail_value.shape();
      const Size count = fill_extents(builder_of(x), {Segments}, given...)[0];
      const Check complaint{.operation = Rule::name,
                            .problem = "values of shape {} need one id for each row, but the ids have shape {}",
                            .shown = {from, ids.detail_value.shape()}};
      const Value rows = expect_valid(widen(x.detail_value), with_extent(from, 0, count), Rule::name);
      const Value positions = expect_extent(as_positions(ids.detail_value), 0, from[0], complaint);
      return SymbolOf<T, dims>(cast(Rule::reduce(rows, expect_ids(positions, count, Rule::name), count), dtype_of<T>));
    }
    return stand_in<T, dims>(builder_of(x));
  }
};

}  // namespace detail

// Defines `function<Segments>(values, ids)` and `function(values, ids, segments)`, with the tag `op::Tag<Segments>`.
#define WEFT_DETAIL_SEGMENTS(function, Tag, Rule)                                                            \
  namespace op {                                                                                             \
  template <Index Segments = dyn>                                                                            \
  struct Tag : detail::SegmentReduction<Tag<Segments>, detail::Rule, Segments> {};                           \
  }                                                                                                          \
  template <Index Segments = dyn, TensorLike X, TensorLike I, detail::IndexLike... N>                        \
    requires detail::ValidExtents<Segments>                                                                  \
  constexpr auto function(X&& values, I&& ids, N&&... segments) {                                            \
    return op::Tag<Segments>{}(std::forward<X>(values), std::forward<I>(ids), std::forward<N>(segments)...); \
  }

/// Row `s` of the result is the sum of the rows whose id is `s`. The ids may come in any order, and one outside
/// [0, segments) is an error. Integers and bools are summed in 64 bits.
WEFT_DETAIL_SEGMENTS(segment_sum, SegmentSum, SegmentSumRule)
/// The mean of each segment, which is NaN for an empty one, and double for integers and bools.
WEFT_DETAIL_SEGMENTS(segment_mean, SegmentMean, SegmentMeanRule)
/// The greatest element of each segment, or NaN if it has one. An empty segment gives the type's least value.
WEFT_DETAIL_SEGMENTS(segment_max, SegmentMax, SegmentExtremumRule<true>)
/// The least element of each segment, or NaN if it has one. An empty segment gives the type's greatest value.
WEFT_DETAIL_SEGMENTS(segment_min, SegmentMin, SegmentExtremumRule<false>)
#undef WEFT_DETAIL_SEGMENTS

}  // namespace weft
