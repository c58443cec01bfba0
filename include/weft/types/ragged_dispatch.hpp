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

/// Reduces each run of values. The offsets must be sound.
template <int Setting>
struct OverOffsets : weft::detail::Callable<OverOffsets<Setting>> {
  static constexpr weft::detail::Value build(weft::detail::Value x, weft::detail::Value offsets) {
    using namespace weft::detail;
    const Size count = x.sizes().subtract(offsets.shape()[0], Sizes::one);
    const Segments runs(x, ids_of_runs(offsets, x.shape()[0]), count);
    const Value y = Setting <= Runs::mean ? rounded_to(x.dtype(), Setting == Runs::sum ? runs.sums() : runs.means())
                                          : weft::detail::cast(runs.extrema(Setting == Runs::greatest), x.dtype());
    if (!op_info<Runs, 3>.accepts(x.dtype()) || is_storage_only(x.dtype())) return y;
    return routine<Runs>(y.dtype(), y.shape(), Setting, x, offsets, y);
  }
};

/// One row for each run becomes one for each of the values.
struct OverRuns : weft::detail::Callable<OverRuns> {
  static constexpr weft::detail::Value build(weft::detail::Value rows, weft::detail::Value offsets,
                                             weft::detail::Value values) {
    return weft::detail::repeat_runs(rows, offsets, values.shape()[0]);
  }
};

template <int Setting, bool Keep>
struct ReduceRows {
  constexpr auto operator()(const auto& ragged) const {
    const auto rows = OverOffsets<Setting>{}(ragged.values, detail::checked_offsets(ragged));
    if constexpr (Keep)
      return weft::expand_dims<1>(rows);
    else
      return rows;
  }
};

inline constexpr auto softmax_of_rows = weft::compile([]<class R>(const R& ragged) {
  using T = ElementOf<decltype(R::values)>;
  const auto offsets = detail::checked_offsets(ragged);
  const auto values = weft::cast<Accumulator<T>>(ragged.values);
  const auto greatest = OverOffsets<Runs::greatest>{}(weft::stop_gradient(values), offsets);
  const auto weights = weft::exp(values - OverRuns{}(greatest, offsets, values));
  const auto totals = OverOffsets<Runs::sum>{}(weights, offsets);
  return ragged.with_values(weft::cast<T>(weights / OverRuns{}(totals, offsets, values)));
});

}  // namespace weft::types::detail

/// Axis 0 counts the rows, axis 1 runs along each, and further axes are those of the values.
template <class Values, class Offsets>
struct weft::Dispatch<weft::types::Ragged<Values, Offsets>> {
 private:
  using Self = types::Ragged<Values, Offsets>;

  template <int Axis>
  static constexpr bool along_rows = Axis == 1 || Axis == -Values::rank;

  template <int Setting, bool Keep>
  static constexpr auto reduce_rows(const Self& x) {
    return weft::compile(types::detail::ReduceRows<Setting, Keep>{})(x);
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
    return reduce_rows<types::detail::Runs::sum, Keep>(x);
  }
  template <bool Keep, int Axis>
    requires along_rows<Axis>
  static constexpr auto call(op::Mean<Keep, Axis> /*op*/, const Self& x) {
    return reduce_rows<types::detail::Runs::mean, Keep>(x);
  }
  template <bool Keep, int Axis>
    requires along_rows<Axis>
  static constexpr auto call(op::Max<Keep, Axis> /*op*/, const Self& x) {
    return reduce_rows<types::detail::Runs::greatest, Keep>(x);
  }
  template <bool Keep, int Axis>
    requires along_rows<Axis>
  static constexpr auto call(op::Min<Keep, Axis> /*op*/, const Self& x) {
    return reduce_rows<types::detail::Runs::least, Keep>(x);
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
