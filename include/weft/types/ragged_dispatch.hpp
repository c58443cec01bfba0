// What weft's functions do with ragged values. Each takes time in proportion to the values and the rows.
#pragma once

#include "weft/graph/primitives/reduce_runs.hpp"
#include "weft/types/ragged.hpp"

namespace weft::types::detail {

WEFT_DETAIL_REFUSAL(RaggedRanksDiffer, "Ragged: the ragged operands differ in rank.");
WEFT_DETAIL_REFUSAL(OperandMissesRows,
                    "Ragged: a tensor broadcasts with ragged rows only if it lacks their axis or has a static extent "
                    "of 1 there. For one value a row, use the shape (rows, 1).");

template <class X>
inline constexpr bool is_ragged = false;
template <class Values, class Offsets>
inline constexpr bool is_ragged<Ragged<Values, Offsets>> = true;

template <class X>
concept RaggedOrPlain = is_ragged<X> || Plain<X>;

template <class X, class... More>
constexpr const auto& first_ragged(const X& x, const More&... more) {
  if constexpr (is_ragged<X>)
    return x;
  else
    return detail::first_ragged(more...);
}

/// An operand in the form that broadcasts with `lead.values`.
template <class Lead, class X>
constexpr decltype(auto) beside_values(const Lead& lead, const X& x) {
  constexpr int rank = rank_of<decltype(Lead::values)>;
  if constexpr (is_ragged<X>) {
    if constexpr (rank_of<decltype(X::values)> != rank) weft::detail::refuse<RaggedRanksDiffer<Lead, X>>();
    const auto offsets = weft::expect<"Ragged", "the operands differ in their number of rows">(
        lead.row_count() == x.row_count(), weft::cast<Index>(x.offsets));
    return weft::expect<"Ragged", "the operands differ in the lengths of their rows">(
        weft::all(weft::cast<Index>(lead.offsets) == offsets), x.values);
  } else if constexpr (rank_of<X> < rank) {
    return (x);
  } else if constexpr (rank_of<X> > rank + 1 || extents_of<X>[rank_of<X> > rank ? 1 : 0] != 1) {
    weft::detail::refuse<OperandMissesRows<Lead, X>>();
    return (lead.values);
  } else if constexpr (rank_of<X> == rank) {
    return (x);
  } else if constexpr (extents_of<X>[0] == 1) {
    return weft::slice(x, at<0>());
  } else {
    const auto rows = weft::expect<"Ragged", "the operands differ in their number of rows">(
        lead.row_count() == weft::extent<0>(x), weft::slice(x, whole, at<0>()));
    return weft::gather(rows, lead.row_ids());
  }
}

/// Calls `op` on the operands beside the values of `lead`, the first ragged one, which needs no check against itself.
template <class Lead, class X, class... More>
constexpr auto apply_to_values(const auto& op, const Lead& lead, const X& x, const More&... more) {
  if constexpr (is_ragged<X>) {
    return op(x.values, detail::beside_values(lead, more)...);
  } else {
    const auto rest = [&](const auto&... others) { return op(detail::beside_values(lead, x), others...); };
    return detail::apply_to_values(rest, lead, more...);
  }
}

using Runs = weft::detail::prim::ReduceRuns;

/// `formula`, or the routine that computes it from the offsets alone.
template <int Setting>
struct OverOffsets : weft::detail::Callable<OverOffsets<Setting>> {
  static constexpr weft::detail::Value build(auto values, auto offsets, auto formula) {
    using weft::detail::Value;
    const Value y = formula;
    const Value x = values;
    if (!weft::detail::op_info<Runs, 3>.accepts(x.dtype()) || is_storage_only(x.dtype())) return y;
    return weft::detail::routine<Runs>(y.dtype(), y.shape(), Setting, x, Value(offsets), y);
  }
};

/// `Segment` is a tag such as `op::SegmentSum<>`, and `Setting` says the same to the routine.
template <class Segment, int Setting, bool Keep>
struct ReduceRows {
  constexpr auto operator()(const auto& ragged) const {
    const auto offsets = detail::checked_offsets(ragged);
    const auto ids = detail::ids_between(offsets, weft::extent<0>(ragged.values));
    const auto rows = OverOffsets<Setting>{}(ragged.values, offsets, Segment{}(ragged.values, ids, ragged.row_count()));
    if constexpr (Keep)
      return weft::expand_dims<1>(rows);
    else
      return rows;
  }
};

inline constexpr auto softmax_of_rows = weft::compile([]<class R>(const R& ragged) {
  using T = ElementOf<decltype(R::values)>;
  const auto ids = ragged.row_ids();
  const auto values = weft::cast<Accumulator<T>>(ragged.values);
  const auto greatest = weft::segment_max(weft::stop_gradient(values), ids, ragged.row_count());
  const auto weights = weft::exp(values - weft::gather(greatest, ids));
  const auto totals = weft::segment_sum(weights, ids, ragged.row_count());
  return ragged.with_values(weft::cast<T>(weights / weft::gather(totals, ids)));
});

}  // namespace weft::types::detail

/// Axis 0 counts the rows, axis 1 runs along each, and further axes are those of the values.
template <class Values, class Offsets>
struct weft::Dispatch<weft::types::Ragged<Values, Offsets>> {
 private:
  using Self = types::Ragged<Values, Offsets>;

  template <int Axis>
  static constexpr bool along_rows = Axis == 1 || Axis == -Values::rank;

  template <class Segment, int Setting, bool Keep>
  static constexpr auto reduce_rows(const Self& x) {
    return weft::compile(types::detail::ReduceRows<Segment, Setting, Keep>{})(x);
  }

 public:
  template <types::detail::RaggedOrPlain... X>
  static constexpr auto call(ElementwiseOp auto op, const X&... x) {
    const auto& lead = types::detail::first_ragged(x...);
    return lead.with_values(types::detail::apply_to_values(op, lead, x...));
  }

  /// Over all the values.
  template <template <bool, int...> class Reduce>
    requires ReductionOp<Reduce<false>>
  static constexpr auto call(Reduce<false> op, const Self& x, const auto&... settings) {
    return op(x.values, settings...);
  }

  template <bool Keep, int Axis>
    requires along_rows<Axis>
  static constexpr auto call(op::Sum<Keep, Axis> /*op*/, const Self& x) {
    return reduce_rows<op::SegmentSum<>, types::detail::Runs::sum, Keep>(x);
  }
  template <bool Keep, int Axis>
    requires along_rows<Axis>
  static constexpr auto call(op::Mean<Keep, Axis> /*op*/, const Self& x) {
    return reduce_rows<op::SegmentMean<>, types::detail::Runs::mean, Keep>(x);
  }
  template <bool Keep, int Axis>
    requires along_rows<Axis>
  static constexpr auto call(op::Max<Keep, Axis> /*op*/, const Self& x) {
    return reduce_rows<op::SegmentMax<>, types::detail::Runs::greatest, Keep>(x);
  }
  template <bool Keep, int Axis>
    requires along_rows<Axis>
  static constexpr auto call(op::Min<Keep, Axis> /*op*/, const Self& x) {
    return reduce_rows<op::SegmentMin<>, types::detail::Runs::least, Keep>(x);
  }

  template <int Axis>
    requires along_rows<Axis>
  static constexpr auto call(op::Softmax<Axis> /*op*/, const Self& x) {
    return types::detail::softmax_of_rows(x);
  }
  /// Along the last axis.
  static constexpr auto call(op::Softmax<> op, const Self& x) {
    if constexpr (along_rows<-1>)
      return types::detail::softmax_of_rows(x);
    else
      return x.with_values(op(x.values));
  }
};
