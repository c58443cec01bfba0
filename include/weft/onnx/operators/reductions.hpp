// ONNX's reductions, and its running sums and products.
#pragma once

#include "weft/graph/build/untyped/order.hpp"
#include "weft/graph/build/untyped/statistics.hpp"
#include "weft/onnx/operators/axes.hpp"
#include "weft/onnx/operators/control.hpp"
#include "weft/onnx/operators/elementwise.hpp"

namespace weft::detail::onnx {

/// Reduces over a node's axes, and leaves each with extent 1.
class Reducer {
 public:
  explicit Reducer(const Call& c) : axes_(c, axes_of(c), c[0].rank()), keeps_(c.flag("keepdims", true)) {}

  [[nodiscard]] Value sum(Value x) const { return fold(x, op_info<prim::Add, 2>, 0); }
  [[nodiscard]] Value product(Value x) const { return fold(x, op_info<prim::Multiply, 2>, number_as(x.dtype(), 1)); }
  [[nodiscard]] Value greatest(Value x) const { return fold(x, op_info<prim::Maximum, 2>, lowest(x.dtype())); }
  [[nodiscard]] Value least(Value x) const { return fold(x, op_info<prim::Minimum, 2>, highest(x.dtype())); }

  [[nodiscard]] Value mean(Value x) const {
    Integer count = 1;
    for (int axis = 0; axis < x.rank(); ++axis) count = count * choose(axes_.has(axis), extent(x, axis), 1);
    return sum(x) / value_of(*x.builder, count, x.dtype());
  }

  [[nodiscard]] Value log_sum_exp(Value x) const {
    const Value top = detach(greatest(x));
    const Value shift = where(call<prim::IsFinite>(top), top, 0);
    return call<prim::Log>(sum(call<prim::Exp>(x - broadcast_to(shift, x.shape())))) + shift;
  }

  [[nodiscard]] Value result(Value reduced) const { return keeps_ ? reduced : axes_.removed_from(reduced); }

 private:
  static Integers axes_of(const Call& c) {
    const Integers axes = c.settings(1, "axes");
    return axes.empty() && !c.flag("noop_with_empty_axes") ? AxisSet::first(c[0].rank()) : axes;
  }

  [[nodiscard]] Value fold(Value x, const OpInfo& op, Bits identity) const {
    if (const auto mask = axes_.mask()) {
      Extents shape = x.shape();
      for (int axis = 0; axis < shape.rank; ++axis) shape[axis] = has_axis(*mask, axis) ? Sizes::one : shape[axis];
      return insert_axes(reduce(x, *mask, op, identity), *mask, shape);
    }
    // Each axis is walked by one that stays and by one that is reduced, and a run gives one of the two extent 1.
    for (int axis = 0; axis < x.rank(); ++axis) {
      IndexMap map = IndexMap::identity(x.rank());
      map.walk(axis);
      Integers shape = extents(x);
      shape[static_cast<std::size_t>(axis)] = choose(axes_.has(axis), 1, extent(x, axis));
      shape.push_back(choose(axes_.has(axis), extent(x, axis), 1));
      x = reduce(view(x, map, shape_of(*x.builder, shape)), 1 << x.rank(), op, identity);
    }
    return x;
  }

  AxisSet axes_;
  bool keeps_;
};

inline Operator reduction(Value (*of)(const Reducer&, Value)) {
  return {[of](const Call& c) {
    const Reducer by(c);
    return by.result(c.rounded(of(by, widen(c[0]))));
  }};
}

inline Value position_of_extremum(const Call& c, bool greatest) {
  const int axis = c.axis(0, c[0].rank());
  const bool takes_last = c.flag("select_last_index");
  const Value x = takes_last ? flip_axes(c[0], 1 << axis) : c[0];
  const bool keep = c.flag("keepdims", true);
  const Value position = greatest ? untyped::argmax(x, {axis}, keep) : untyped::argmin(x, {axis}, keep);
  return takes_last ? c.value(extent(x, axis) - 1) - position : position;
}

/// Where only a run knows the axis, it chooses among the results for all of them.
inline Value cumulate(const Call& c, bool multiplies) {
  const Value x = c.ranked(0, 1);
  const AxisSet axes(c, {c.scalar(1)}, x.rank());
  Value result;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axes.has(axis).is(0)) continue;
    const int flipped = c.flag("reverse") ? 1 << axis : 0;
    Value terms = flip_axes(x, flipped);
    if (c.flag("exclusive")) {
      const Integer moved = maximum(extent(x, axis) - 1, 0);
      terms = update(constant_like(x, multiplies ? 1 : 0), offset_along(x.rank(), axis, Sizes::one),
                     part_of(terms, axis, 0, moved));
    }
    const Value own = flip_axes(multiplies ? untyped::cumprod(terms, axis) : untyped::cumsum(terms, axis), flipped);
    result = result.id == none ? own : where(c.value(axes.has(axis), DType::boolean), own, result);
  }
  if (result.id == none) fail("the axis is out of range");
  return c.rounded(result);
}

inline Value log_cumsum_exp(const Call& c) {
  const int axis = c.axis(0, c[0].rank());
  const Value rows = move_axis(c.floats(0), axis, 0);
  const Value nothing = c.builder.constant(DType::f64, to_bits(-infinity), pick_axes(rows.shape(), ~1));
  const Values state = repeated(c, extent(rows, 0), {nothing, rows}, [&](Integer i, Values& now) {
    now[0] = composite::Logaddexp::formula(now[0], cast(row_of(rows, i), DType::f64));
    now[1] = with_row(now[1], i, cast(now[0], rows.dtype()));
  });
  return c.rounded(move_axis(state[1], 0, axis));
}

inline void add_reductions(Operators& all) {
  using namespace prim;
  all["ArgMax"] = {[](const Call& c) { return position_of_extremum(c, true); }};
  all["ArgMin"] = {[](const Call& c) { return position_of_extremum(c, false); }};
  all["CumProd"] = {[](const Call& c) { return cumulate(c, true); }};
  all["CumSum"] = {[](const Call& c) { return cumulate(c, false); }};
  all["LogCumSumExp"] = {log_cumsum_exp};
  all["ReduceL1"] = reduction([](const Reducer& by, Value x) { return by.sum(call<Abs>(x)); });
  all["ReduceL2"] =
      reduction([](const Reducer& by, Value x) { return root_of_squares(by.sum(call<Square>(as_floating(x)))); });
  all["ReduceLogSum"] = reduction([](const Reducer& by, Value x) { return call<Log>(by.sum(as_floating(x))); });
  all["ReduceLogSumExp"] = reduction([](const Reducer& by, Value x) { return by.log_sum_exp(as_floating(x)); });
  all["ReduceMax"] = reduction([](const Reducer& by, Value x) { return by.greatest(x); });
  all["ReduceMean"] = reduction([](const Reducer& by, Value x) { return by.mean(as_total(x)); });
  all["ReduceMin"] = reduction([](const Reducer& by, Value x) { return by.least(x); });
  all["ReduceProd"] = reduction([](const Reducer& by, Value x) { return by.product(x); });
  all["ReduceSum"] = reduction([](const Reducer& by, Value x) { return by.sum(x); });
  all["ReduceSumSquare"] = reduction([](const Reducer& by, Value x) { return by.sum(call<Square>(x)); });
}

}  // namespace weft::detail::onnx
