// The rules that give an operation's result its element type and static shape, and the errors for breaking them.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/ops/symbol.hpp"

namespace weft::detail {

WEFT_DETAIL_REFUSAL(ShapesDoNotBroadcast,
                    "the shapes of this operation's operands do not broadcast (-1 is dyn). See expand_dims.");
WEFT_DETAIL_REFUSAL(ElementTypesDiffer,
                    "this operation's operands differ in element type. Convert one with weft::cast<T>(x).");
WEFT_DETAIL_REFUSAL(NumberDoesNotFit,
                    "a floating number cannot take an integer tensor's type, nor any number a bool tensor's. Convert "
                    "the tensor with weft::cast<T>(x).");
WEFT_DETAIL_REFUSAL(ElementTypeNotAccepted,
                    "this operation does not take this element type. Convert with weft::cast<T>(x).");
WEFT_DETAIL_REFUSAL(AxisOutOfRange, "the axis is out of range for the operand's rank.");
WEFT_DETAIL_REFUSAL(AxisRepeated, "an axis is named twice.");
WEFT_DETAIL_REFUSAL(RankTooHigh, "the result would have more than 8 axes.");

/// The type of the first tensor, and among numbers alone, the one that holds the most.
template <class... S>
constexpr DType common_dtype() {
  DType tensor = DType::boolean;
  DType number = DType::boolean;
  const auto widest = [&](DType type) {
    if (is_floating(type) != is_floating(number) ? is_floating(type)
                                                 : bytes_of(type) > bytes_of(number) || number == DType::boolean)
      number = type;
  };
  const bool found = ((!Weak<S> && (tensor = dtype_of<typename S::value_type>, true)) || ...);
  (widest(dtype_of<typename S::value_type>), ...);
  return found ? tensor : number;
}

template <class... S>
using CommonElement = TypeOf<common_dtype<S...>()>;

/// The type that `T` is computed in.
template <class T>
using Widened = std::conditional_t<OneOf<T, half, bfloat16>, float, T>;

/// An operand in the type that `T` is computed in. A number goes there directly, and so keeps its precision.
template <class T, class S>
constexpr Value computed_as(const S& x) {
  return widen(value_as<Widened<T>>(x));
}

template <class T, class S>
inline constexpr bool number_fits = !Weak<S> || Floating<T> || std::is_same_v<typename S::value_type, bool> ||
                                    (!Floating<typename S::value_type> && !std::is_same_v<T, bool>);

/// Whether the operands can all have their common type. If not, it refuses them.
template <class Op, class... S>
constexpr bool types_agree() {
  using T = CommonElement<S...>;
  if constexpr (!((Weak<S> || std::is_same_v<T, typename S::value_type>) && ...)) {
    refuse<ElementTypesDiffer<Op, typename S::value_type...>>();
    return false;
  } else if constexpr (!(number_fits<T, S> && ...)) {
    refuse<NumberDoesNotFit<Op, typename S::value_type...>>();
    return false;
  } else {
    return true;
  }
}

struct Broadcast {
  Dims dims;
  bool valid = true;

  constexpr Broadcast& with(Dims other) {
    if (other.rank > dims.rank) std::swap(dims, other);
    for (int axis = 0; axis < other.rank; ++axis) {
      Index& extent = dims[dims.rank - other.rank + axis];
      if (other[axis] == 1 || other[axis] == extent) continue;
      if (extent == 1 || extent == dyn)
        extent = other[axis];
      else
        valid = valid && other[axis] == dyn;
    }
    return *this;
  }
};

template <class... Shapes>
inline constexpr Broadcast broadcast_of = [] {
  Broadcast result;
  (result.with(Shapes::dims), ...);
  return result;
}();

/// Whether the operands' shapes broadcast. If not, it refuses them.
template <class Op, class... S>
constexpr bool shapes_agree() {
  if constexpr (!broadcast_of<typename S::shape_type...>.valid)
    refuse<ShapesDoNotBroadcast<Op, typename S::shape_type...>>();
  return broadcast_of<typename S::shape_type...>.valid;
}

/// Counts a negative axis from the end.
constexpr int wrap_axis(int axis, int rank) { return axis < 0 ? axis + rank : axis; }

constexpr bool is_axis(int axis, int rank) { return axis >= -rank && axis < rank; }

/// The mask of the axes that are in range.
template <int... Axes>
constexpr int axis_mask([[maybe_unused]] int rank) {
  return (0 | ... | (is_axis(Axes, rank) ? 1 << wrap_axis(Axes, rank) : 0));
}

/// Whether the axes are in range and distinct. If not, it refuses them.
template <class Op, int R, int... Axes>
constexpr bool axes_are_valid() {
  if constexpr (!(is_axis(Axes, R) && ...)) {
    refuse<AxisOutOfRange<Op, Axis<Axes>..., Rank<R>>>();
    return false;
  } else if constexpr (__builtin_popcount(static_cast<unsigned>(axis_mask<Axes...>(R))) != sizeof...(Axes)) {
    refuse<AxisRepeated<Op, Axis<Axes>..., Rank<R>>>();
    return false;
  } else {
    return true;
  }
}

}  // namespace weft::detail
