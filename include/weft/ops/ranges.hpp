// Tensors whose elements follow from their positions: arange, linspace, eye and one_hot.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/ops/fill.hpp"

namespace weft {
namespace detail {

/// A number, as a C++ value or in a graph.
template <class X>
concept NumberLike = Scalar<X> || (TensorLike<X> && std::remove_cvref_t<X>::rank == 0);

/// The bounds of `arange`, all int64 or all double.
struct Progression {
  Value start, stop, step;

  /// Whether floating bounds describe a finite number of terms.
  [[nodiscard]] constexpr Value is_sound() const {
    return weft::logical_and(weft::isfinite((stop - start) / step), weft::isfinite(step));
  }

  /// The fewest steps that reach or pass `stop`. It is not positive if they never do.
  [[nodiscard]] constexpr Size steps() const {
    if (is_floating(step.dtype()))
      return size_of(cast(where(is_sound(), weft::ceil((stop - start) / step), 0), DType::i64));
    if (step.node().kind != Kind::constant) return size_of(-weft::floor_div(start - stop, step));
    // With a constant step the length stays symbolic, so it is known before any kernel runs.
    Sizes& sizes = step.sizes();
    const auto by = from_bits<Index>(step.node().value());
    if (by == 0) return Sizes::zero;
    const Size from = size_of(by > 0 ? start : stop);
    const Size span = sizes.maximum(sizes.subtract(size_of(by > 0 ? stop : start), from), Sizes::zero);
    const Index stride = by > 0 ? by : checked(SizeKind::multiply, by, -1);
    return sizes.divide(sizes.add(span, sizes.constant(stride - 1)), stride);
  }

  [[nodiscard]] constexpr Value terms() const {
    const Value positions = step.builder->iota({step.sizes().maximum(steps(), Sizes::zero)}, 0);
    const Value result = cast(positions, step.dtype()) * step + start;
    if (is_floating(step.dtype())) {
      return guard(result, {size_of(is_sound()), Check::equal, Sizes::one, "arange",
                            "the bounds and the step must be finite, and the step must not be 0"});
    }
    const Size by = size_of(step);
    Sizes& sizes = step.sizes();
    const Size moves = sizes.add(sizes.less(by, Sizes::zero), sizes.less(Sizes::zero, by));
    return guard(result, {moves, Check::equal, Sizes::one, "arange", "the step must not be 0"});
  }
};

/// A rank-0 operand in the type `T`, whichever it has now.
template <class T, class S>
constexpr Value converted(const S& x) {
  return convert_number(x.detail_value, dtype_of<T>);
}

}  // namespace detail

namespace op {

template <detail::ElementOrVoid T = void, Index N = dyn>
struct Arange : detail::Leaf<Arange<T, N>> {
  template <class... S>
  static constexpr auto build(detail::Builder& builder, const S&... bounds) {
    using namespace detail;
    using Exact = std::conditional_t<(Floating<typename S::value_type> || ...), double, Index>;
    using U = GivenOr<T, Exact>;
    if constexpr (N != dyn) {
      return Symbol<U, N>(detail::cast(builder.iota(builder.inputs({N}), 0), dtype_of<U>));
    } else if constexpr (!types_agree<Arange, Symbol<U>, Number<Exact>>()) {
      return stand_in<U, Shape<dyn>::dims>(builder);
    } else {
      const Value given[]{converted<Exact>(bounds)..., builder.constant(dtype_of<Exact>, to_bits(Exact{1}))};
      const Progression progression = sizeof...(S) == 1
                                          ? Progression{constant_like(given[0], 0), given[0], given[1]}
                                          : Progression{given[0], given[1], given[sizeof...(S) == 1 ? 1 : 2]};
      return Symbol<U, dyn>(detail::cast(progression.terms(), dtype_of<U>));
    }
  }
};

template <detail::Floating T, Index N = dyn>
struct Linspace : detail::Callable<Linspace<T, N>> {
  template <class Start, class Stop, class... S>
  static constexpr auto trace(const Start& start, const Stop& stop, const S&... count) {
    using namespace detail;
    Builder& builder = builder_of(start);
    const auto make = [&](const Extents& shape) {
      const Value first = converted<double>(start);
      const Value last = converted<double>(stop);
      const Value steps = weft::maximum(detail::cast(builder.value_of(shape[0]), DType::f64) - 1, 1);
      const Value position = detail::cast(builder.iota(shape, 0), DType::f64);
      return detail::cast(detail::where(position == steps, last, position * ((last - first) / steps) + first),
                          dtype_of<T>);
    };
    return make_shaped<Linspace, T, Shape<N>>(builder, "linspace", make, count...);
  }
};

template <Element T, Index Rows, Index Columns>
struct Eye : detail::Leaf<Eye<T, Rows, Columns>> {
  template <class... S>
  static constexpr auto build(detail::Builder& builder, const S&... extents) {
    using namespace detail;
    const auto make = [&](const Extents& shape) {
      const Value row = builder.iota(shape, 0);
      return detail::cast(row == builder.iota(shape, 1), dtype_of<T>);
    };
    return make_shaped<Eye, T, Shape<Rows, Columns>>(builder, "eye", make, extents...);
  }
};

template <Element T, Index Depth>
struct OneHot : detail::Callable<OneHot<T, Depth>> {
  template <class X, class... S>
  static constexpr auto trace(const X& indices, const S&... depth) {
    using namespace detail;
    Builder& builder = builder_of(indices);
    if constexpr (X::rank == max_rank) {
      refuse<RankTooHigh<OneHot, typename X::shape_type>>();
      return stand_in<T, dims_in<X>>(builder);
    } else {
      constexpr Dims dims = splice_axes(dims_in<X>, X::rank, 0, {Depth});
      if constexpr (!is_integer(dtype_of<typename X::value_type>)) {
        refuse<ElementTypeNotAccepted<OneHot, typename X::value_type>>();
      } else if constexpr (extents_are_given<OneHot, Shape<Depth>, sizeof...(S)>()) {
        const Extents shape =
            splice_axes(indices.detail_value.shape(), X::rank, 0, fill_extents(builder, {Depth}, depth...));
        const Value wanted = insert_axes(detail::cast(indices.detail_value, DType::i64), 1 << X::rank, shape);
        const Value hot = detail::cast(wanted == builder.iota(shape, X::rank), dtype_of<T>);
        return SymbolOf<T, dims>(expect_valid(hot, shape, "one_hot"));
      }
      return stand_in<T, dims>(builder);
    }
  }
};

}  // namespace op

/// `arange(stop)`, `arange(start, stop)` or `arange(start, stop, step)`: evenly spaced values short of `stop`.
/// Without a `T` they are `Index`, or double if any argument is floating.
template <detail::ElementOrVoid T = void, detail::NumberLike... Bounds>
  requires(sizeof...(Bounds) >= 1 && sizeof...(Bounds) <= 3)
constexpr auto arange(Bounds&&... bounds) {
  return op::Arange<T>{}(std::forward<Bounds>(bounds)...);
}

/// 0, 1, ... up to a static extent.
template <Element T, Index N>
  requires(N >= 0)
constexpr auto arange() {
  return op::Arange<T, N>{}();
}

/// `N` evenly spaced values, of which the first is `start` and the last `stop`. For a run-time count, pass it last.
template <detail::Floating T, Index N = dyn, detail::NumberLike Start, detail::NumberLike Stop,
          detail::IndexLike... Count>
  requires detail::ValidExtents<N>
constexpr auto linspace(Start&& start, Stop&& stop, Count&&... count) {
  return op::Linspace<T, N>{}(std::forward<Start>(start), std::forward<Stop>(stop), std::forward<Count>(count)...);
}

/// Ones on the diagonal and zeros elsewhere, given one number for each `dyn` extent.
template <Element T, Index Rows, Index Columns, detail::IndexLike... N>
  requires detail::ValidExtents<Rows, Columns>
constexpr auto eye(const N&... extents) {
  return op::Eye<T, Rows, Columns>{}(extents...);
}

/// The identity matrix: `eye<float, 3>()` or `eye<float, dyn>(n)`.
template <Element T, Index Size, detail::IndexLike... N>
  requires detail::ValidExtents<Size>
constexpr auto eye(const N&... size) {
  return op::Eye<T, Size, Size>{}(size..., size...);
}

/// Adds a last axis of extent `Depth` that is 1 at each index and 0 elsewhere. An index outside [0, Depth) gives a row
/// of zeros. For a `dyn` depth, pass it last.
template <Element T, Index Depth, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<Depth>
constexpr auto one_hot(X&& indices, N&&... depth) {
  return op::OneHot<T, Depth>{}(std::forward<X>(indices), std::forward<N>(depth)...);
}

/// `one_hot` in float.
template <Index Depth, TensorLike X, detail::IndexLike... N>
  requires detail::ValidExtents<Depth>
constexpr auto one_hot(X&& indices, N&&... depth) {
  return op::OneHot<float, Depth>{}(std::forward<X>(indices), std::forward<N>(depth)...);
}

}  // namespace weft
