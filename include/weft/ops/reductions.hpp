// Reductions over any axes.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/ops/elementwise.hpp"

namespace weft {
namespace detail {

struct KeepDims {};

WEFT_DETAIL_REFUSAL(AxisAsArgument,
                    "a reduction's axes are template arguments, as in sum<0>(x). To compare two operands element by "
                    "element, use maximum or minimum.");

/// `x`, provided that it has elements along the axes in the mask.
constexpr Value expect_nonempty(Value x, int axes, const char* operation) {
  const Extents shape = x.shape();
  for (const Size extent : pick_axes(shape, axes))
    x = guard(x, {Sizes::one, Check::at_most, extent, operation, "shape {} is empty along an axis to reduce", {shape}});
  return x;
}

/// The number of elements that a reduction folds into one, in `x`'s type and the result's shape.
constexpr Value reduced_count(Value x, int axes) {
  return cast(x.builder->value_of(x.sizes().product(pick_axes(x.shape(), axes))), x.dtype());
}

/// Repeats the result of a reduction over the axes that it removed from `like`.
constexpr Value spread(Value reduced, int axes, Value like) { return insert_axes(reduced, axes, like.shape()); }

/// Integers and bools are summed in 64 bits.
template <class T>
using SumType = std::conditional_t<
    Floating<T>, T, std::conditional_t<std::is_unsigned_v<T> && !std::is_same_v<T, bool>, std::uint64_t, std::int64_t>>;
/// Averages of integers and bools are double, as in NumPy.
template <class T>
using MeanType = std::conditional_t<Floating<T>, T, double>;

/// `x` in its `SumType`, and in its `MeanType`.
constexpr Value as_total(Value x) {
  return is_floating(x.dtype()) ? x : cast(x, is_unsigned(x.dtype()) ? DType::u64 : DType::i64);
}
constexpr Value as_floating(Value x) { return is_floating(x.dtype()) ? x : cast(x, DType::f64); }

// A rule has `Result<T>`, and `reduce(x, axes, settings...)` on nodes. It gets the 16-bit floats as float.

struct SumRule {
  template <class T>
  using Result = SumType<T>;
  static constexpr Value reduce(Value x, int axes) { return reduce_sum(as_total(x), axes); }
};

struct ProductRule {
  template <class T>
  using Result = SumType<T>;
  static constexpr Value reduce(Value x, int axes) {
    x = as_total(x);
    return detail::reduce(x, axes, op_info<prim::Multiply, 2>, number_as(x.dtype(), 1));
  }
};

template <bool Every>
struct TruthRule {
  template <class T>
  using Result = bool;
  static constexpr Value reduce(Value x, int axes) {
    using Combine = std::conditional_t<Every, prim::LogicalAnd, prim::LogicalOr>;
    return detail::reduce(cast(x, DType::boolean), axes, op_info<Combine, 2>, to_bits(Every));
  }
};

struct MeanRule {
  template <class T>
  using Result = MeanType<T>;
  static constexpr Value reduce(Value x, int axes) {
    x = as_floating(x);
    return reduce_sum(x, axes) / reduced_count(x, axes);
  }
};

template <bool Greatest>
struct ExtremumRule {
  template <class T>
  using Result = T;
  static constexpr Value reduce(Value x, int axes, const char* operation = Greatest ? "max" : "min") {
    x = expect_nonempty(x, axes, operation);
    return Greatest ? detail::reduce(x, axes, op_info<prim::Maximum, 2>, lowest(x.dtype()))
                    : detail::reduce(x, axes, op_info<prim::Minimum, 2>, highest(x.dtype()));
  }
};

/// The least row-major position, among the reduced axes, that holds the extremum. A NaN is the extremum if there is
/// one.
template <bool Greatest>
struct PositionRule {
  template <class T>
  using Result = Index;
  static constexpr Value reduce(Value x, int axes) {
    const Value best = spread(ExtremumRule<Greatest>::reduce(x, axes, Greatest ? "argmax" : "argmin"), axes, x);
    const Value found = is_floating(x.dtype()) ? prim::attains(x, best) : x == best;
    const Extents shape = x.shape();
    const Extents reduced = pick_axes(shape, axes);
    const Value positions = reshape(x.builder->iota({x.sizes().product(reduced)}, 0), reduced);
    const Value candidates = where(found, insert_axes(positions, ~axes, shape), INT64_MAX);
    return detail::reduce(candidates, axes, op_info<prim::Minimum, 2>, highest(DType::i64));
  }
};

template <class T>
constexpr PerAxis<T> after_reduction(PerAxis<T> shape, int axes, bool keep, T one) {
  if (!keep) return pick_axes(shape, ~axes);
  for (int axis = 0; axis < shape.rank; ++axis)
    if (has_axis(axes, axis)) shape[axis] = one;
  return shape;
}

/// The public face `Op` of a rule. Without `Axes` it reduces them all.
template <class Op, class Rule, bool Keep, int... Axes>
struct Reduction : Callable<Op> {
  static constexpr bool keepdims = Keep;

  template <class X, class... Settings>
  static constexpr auto trace(const X& x, const Settings&... settings) {
    using T = typename Rule::template Result<typename X::value_type>;
    constexpr int axes = sizeof...(Axes) == 0 ? all_axes(X::rank) : axis_mask<Axes...>(X::rank);
    constexpr Dims dims = after_reduction(dims_in<X>, axes, Keep, Index{1});
    if (!axes_are_valid<Op, X::rank, Axes...>()) return stand_in<T, dims>(builder_of(x));
    const Value result = cast(Rule::reduce(widen(x.detail_value), axes, settings.detail_value...), dtype_of<T>);
    if constexpr (!Keep)
      return SymbolOf<T, dims>(result);
    else
      return SymbolOf<T, dims>(
          insert_axes(result, axes, after_reduction(x.detail_value.shape(), axes, true, Sizes::one)));
  }
};

}  // namespace detail

/// As a reduction's last argument, keeps the reduced axes with extent 1, so that the result broadcasts back.
inline constexpr detail::KeepDims keepdims;

// Defines `function<Axes...>(x)` and `function<Axes...>(x, keepdims)`, with the tag `op::Tag<Keep, Axes...>`.
#define WEFT_DETAIL_REDUCTION(function, Tag, Rule)                                    \
  namespace op {                                                                      \
  template <bool Keep = false, int... Axes>                                           \
  struct Tag : detail::Reduction<Tag<Keep, Axes...>, detail::Rule, Keep, Axes...> {}; \
  }                                                                                   \
  template <int... Axes, TensorLike X>                                                \
  constexpr auto function(X&& x) {                                                    \
    return op::Tag<false, Axes...>{}(std::forward<X>(x));                             \
  }                                                                                   \
  template <int... Axes, TensorLike X>                                                \
  constexpr auto function(X&& x, detail::KeepDims /*keepdims*/) {                     \
    return op::Tag<true, Axes...>{}(std::forward<X>(x));                              \
  }                                                                                   \
  template <TensorLike X, detail::Scalar Axis>                                        \
  constexpr auto function(const X& /*x*/, Axis /*axis*/, const auto&... /*more*/) {   \
    return detail::refused<detail::AxisAsArgument<op::Tag<>, X>>();                   \
  }

/// The sum, which is 0 for no elements. Integers and bools are summed in 64 bits.
WEFT_DETAIL_REDUCTION(sum, Sum, SumRule)
/// The product, which is 1 for no elements. Integers and bools are multiplied in 64 bits.
WEFT_DETAIL_REDUCTION(prod, Prod, ProductRule)
/// Whether any element is not zero, which is false for no elements.
WEFT_DETAIL_REDUCTION(any, Any, TruthRule<false>)
/// Whether every element is not zero, which is true for no elements.
WEFT_DETAIL_REDUCTION(all, All, TruthRule<true>)
/// The mean, which is NaN for no elements, and double for integers and bools.
WEFT_DETAIL_REDUCTION(mean, Mean, MeanRule)
/// The greatest element, or NaN if there is one. An empty axis is an error.
WEFT_DETAIL_REDUCTION(max, Max, ExtremumRule<true>)
/// The least element, or NaN if there is one. An empty axis is an error.
WEFT_DETAIL_REDUCTION(min, Min, ExtremumRule<false>)
/// The position of the first greatest element or NaN. Over several axes, it counts in row-major order.
WEFT_DETAIL_REDUCTION(argmax, Argmax, PositionRule<true>)
/// The position of the first least element or NaN. Over several axes, it counts in row-major order.
WEFT_DETAIL_REDUCTION(argmin, Argmin, PositionRule<false>)

}  // namespace weft
