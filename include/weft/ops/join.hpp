// `stack` and `concat`, of operands whose number is known while compiling.
#pragma once

#include <initializer_list>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/ops/callable.hpp"
#include "weft/ops/typing.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(CannotJoin,
                    "stack needs operands of one shape, and concat needs shapes that differ only along its axis (-1 "
                    "is dyn).");

/// How operands are joined: along a new axis, or along one that they have.
struct Joint {
  int axis = 0;
  bool is_new = false;

  [[nodiscard]] constexpr const char* name() const { return is_new ? "stack" : "concat"; }
  /// Whether the operands must agree along an axis of theirs.
  [[nodiscard]] constexpr bool shares(int own) const { return is_new || own != axis; }
};

constexpr Broadcast joined_dims(Joint joint, std::initializer_list<Dims> operands) {
  Broadcast result{*operands.begin()};
  Index length = 0;
  for (const Dims& dims : operands) {
    if (dims.rank != result.dims.rank) return {result.dims, false};
    for (int axis = 0; axis < dims.rank; ++axis) {
      if (!joint.shares(axis)) continue;
      result.valid = result.valid && compatible({result.dims[axis]}, {dims[axis]});
      if (result.dims[axis] == dyn) result.dims[axis] = dims[axis];
    }
    const Index own = joint.is_new ? 1 : dims[joint.axis];
    length = length == dyn || own == dyn ? dyn : length + own;
  }
  result.dims = splice_axes(result.dims, joint.axis, joint.is_new ? 0 : 1, {length});
  return result;
}

/// Writes the parts, which have one type and rank, end to end. The planner computes each straight into its place.
constexpr Value join(Joint joint, const Value* parts, int count) {
  Sizes& sizes = parts[0].sizes();
  Extents common = parts[0].shape();
  Size length = Sizes::zero;
  for (int i = 0; i < count; ++i) {
    const Extents shape = parts[i].shape();
    for (int axis = 0; axis < shape.rank; ++axis)
      if (!sizes.is_constant(common[axis]) && sizes.is_constant(shape[axis])) common[axis] = shape[axis];
    length = sizes.add(length, joint.is_new ? Sizes::one : shape[joint.axis]);
  }
  const Extents whole = splice_axes(common, joint.axis, joint.is_new ? 0 : 1, {length});
  Value result = parts[0].builder->uninitialized(parts[0].dtype(), whole);
  Size start = Sizes::zero;
  for (int i = 0; i < count; ++i) {
    Value part = parts[i];
    const Extents shape = part.shape();
    const Check complaint{
        .operation = joint.name(),
        .problem =
            joint.is_new ? "shapes {} and {} differ" : "shapes {} and {} differ along an axis that is not joined",
        .shown = {joint.is_new ? common : with_extent(common, joint.axis, parts[0].shape()[joint.axis]), shape}};
    for (int axis = 0; axis < shape.rank; ++axis)
      if (joint.shares(axis)) part = expect_extent(part, axis, common[axis], complaint);
    if (joint.is_new) part = with_unit_axis(part, joint.axis);
    result = update(result, offset_along(whole.rank, joint.axis, start), part);
    start = sizes.add(start, part.shape()[joint.axis]);
  }
  return result;
}

/// Whether operands of this rank can be joined along the axis. If not, it refuses them.
template <class Op, int R, int A, bool IsNew>
constexpr bool joint_is_valid() {
  if constexpr (IsNew && R == max_rank) {
    refuse<RankTooHigh<Op, Rank<R>>>();
    return false;
  } else {
    return axes_are_valid<Op, IsNew ? R + 1 : R, A>();
  }
}

template <class Op, int A, bool IsNew>
struct Joining : Callable<Op> {
  static constexpr bool detail_joins = true;

  template <class X, class... More>
  static constexpr auto trace(const X& x, const More&... more) {
    using T = CommonElement<X, More...>;
    if constexpr (!joint_is_valid<Op, X::rank, A, IsNew>()) {
      return x;
    } else {
      constexpr Joint joint{wrap_axis(A, IsNew ? X::rank + 1 : X::rank), IsNew};
      constexpr Broadcast shape = joined_dims(joint, {dims_in<X>, dims_in<More>...});
      if constexpr (!shape.valid) {
        refuse<CannotJoin<Op, typename X::shape_type, typename More::shape_type...>>();
      } else if constexpr (types_agree<Op, X, More...>()) {
        const Value parts[]{value_as<T>(x), value_as<T>(more)...};
        return SymbolOf<T, shape.dims>(join(joint, parts, 1 + sizeof...(More)));
      }
      return stand_in<T, shape.dims>(builder_of(x));
    }
  }
};

/// A `std::tuple`, `std::pair` or `std::array` that is not empty.
template <class X>
concept OperandTuple = (std::tuple_size<std::remove_cvref_t<X>>::value > 0) && !Operand<X>;

}  // namespace detail

namespace op {

template <int Axis = 0>
struct Stack : detail::Joining<Stack<Axis>, Axis, true> {};

template <int Axis = 0>
struct Concat : detail::Joining<Concat<Axis>, Axis, false> {};

}  // namespace op

/// Joins operands of one shape along a new axis of the result.
template <int Axis = 0, class... X>
  requires detail::Operands<X...>
constexpr auto stack(X&&... xs) {
  return op::Stack<Axis>{}(std::forward<X>(xs)...);
}
template <int Axis = 0, detail::OperandTuple Tuple>
constexpr auto stack(Tuple&& xs) {
  return std::apply(op::Stack<Axis>{}, std::forward<Tuple>(xs));
}

/// Joins operands end to end along an axis. Their other extents must agree.
template <int Axis = 0, TensorLike... X>
  requires(sizeof...(X) > 0)
constexpr auto concat(X&&... xs) {
  return op::Concat<Axis>{}(std::forward<X>(xs)...);
}
template <int Axis = 0, detail::OperandTuple Tuple>
constexpr auto concat(Tuple&& xs) {
  return std::apply(op::Concat<Axis>{}, std::forward<Tuple>(xs));
}

}  // namespace weft
