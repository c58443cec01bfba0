// Slices, with bounds in the type or given at run time.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/ops/callable.hpp"
#include "weft/ops/typing.hpp"

namespace weft {
namespace detail {

/// Stands for a bound that is left out, as in `x[2:]`.
inline constexpr Index open_bound = INT64_MIN;

/// What a slice takes along one axis.
struct Cut {
  enum Form : std::uint8_t { range, at, window };

  Form form = range;
  Index start = open_bound, stop = open_bound, step = 1;  // a window's `stop` is its length
  int given = 0;                                          // how many of `start` and `stop` arrive as operands instead
};

/// A cut, with its run-time bounds.
template <Cut C, class... Bounds>
struct Slicer {
  static constexpr Cut cut = C;
  std::tuple<Bounds...> bounds;
};

template <class X>
concept IsSlicer = requires { std::remove_cvref_t<X>::cut.form; };

struct Span {
  Size start = Sizes::zero, length = Sizes::zero;
};

/// Counts a negative position from the end.
constexpr Size wrap_position(Sizes& sizes, Size position, Size extent) {
  return sizes.add(position, sizes.multiply(sizes.less(position, Sizes::zero), extent));
}

/// NumPy's rule: bounds wrap once and are then clamped. `none` is a bound that is left out.
constexpr Span range_span(Sizes& sizes, Size start, Size stop, Index step, Size extent) {
  // A backward range is a forward one along the mirrored axis, on which position p is -1 - p.
  const auto bound = [&](Size given, Size otherwise) {
    if (given == none) return otherwise;
    return wrap_position(sizes, step > 0 ? given : sizes.subtract(sizes.constant(-1), given), extent);
  };
  const auto sign_of = [&](Size given) {
    return given == none || !sizes.is_constant(given) ? 0 : (sizes[given].value < 0) == (step > 0) ? -1 : 1;
  };
  // A start past the end, or a stop before the beginning, gives length 0 without being clamped. Leaving out what the
  // signs make needless also gives x[2:], x[1:-1] and x[:-2] one and the same extent.
  Size first = bound(start, Sizes::zero);
  Size last = bound(stop, extent);
  if (start != none && sign_of(start) <= 0) first = sizes.maximum(first, Sizes::zero);
  if (stop != none && sign_of(stop) >= 0) last = sizes.minimum(last, extent);
  Size length = sizes.subtract(last, first);
  if (first != Sizes::zero || (stop != none && sign_of(stop) <= 0)) length = sizes.maximum(length, Sizes::zero);
  const Index pace = step > 0 ? step : -step;
  length = sizes.divide(sizes.add(length, sizes.constant(pace - 1)), pace);
  return {step > 0 ? first : sizes.subtract(sizes.add(extent, sizes.constant(-1)), first), length};
}

/// The window that some cuts select, and `x` behind the guards that keep it inside.
struct Selection {
  Value x;
  IndexMap map;
  Extents shape;
};

/// `bounds` holds the sizes of the run-time bounds, in order. Axes after the last cut are taken whole.
constexpr Selection select_window(Value x, const PerAxis<Cut>& cuts, const Size* bounds, const char* operation) {
  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  Selection result{x, IndexMap::into(from.rank), {}};
  for (int axis = 0; axis < from.rank; ++axis) {
    const Cut cut = axis < cuts.rank ? cuts[axis] : Cut{};
    const auto bound = [&](Index fixed, int which) {
      return cut.given > which ? *bounds++ : fixed == open_bound ? none : sizes.constant(fixed);
    };
    const Size start = bound(cut.start, 0);
    Span span;
    if (cut.form == Cut::range) {
      span = range_span(sizes, start, bound(cut.stop, 1), cut.step, from[axis]);
    } else {
      // A loop's turn is never negative, and without the wrap its addresses stay linear.
      const bool counts_up =
          sizes[start].kind == SizeKind::measured && x.builder->graph[sizes[start].node].kind == Kind::loop;
      span = {counts_up ? start : wrap_position(sizes, start, from[axis]),
              sizes.constant(cut.form == Cut::at ? 1 : cut.stop)};
      const char* const problem =
          cut.form == Cut::at ? "index # is out of range for shape {}" : "a window at # does not fit in shape {}";
      if (!counts_up)
        result.x = guard(result.x, {Sizes::zero, Check::at_most, span.start, operation, problem, {{start}, from}});
      result.x = guard(
          result.x,
          {span.start, Check::at_most, sizes.subtract(from[axis], span.length), operation, problem, {{start}, from}});
    }
    result.map.start[axis] = span.start;
    if (cut.form == Cut::at) continue;
    result.map.walk(axis, sizes.constant(cut.step));
    result.shape.push_back(span.length);
  }
  return result;
}

WEFT_DETAIL_INLINE constexpr Region region_of(const Dims& dims, Index element_bytes, const PerAxis<Cut>& cuts,
                                              const Index* bounds) {
  Dims first;
  Dims last = dims;
#pragma GCC unroll 8
  for (int axis = 0; axis < cuts.rank; ++axis) {
    const Cut& cut = cuts[axis];
    const Index extent = dims[axis];
    const auto clamped = [&](Index position) { return position < 0 ? 0 : position > extent ? extent : position; };
    const auto bound = [&](Index fixed, int which, Index open) {
      if (cut.given <= which && fixed == open_bound) return open;
      const Index position = cut.given > which ? *bounds++ : fixed;
      return clamped(position < 0 ? position + extent : position);
    };
    const Index start = bound(cut.start, 0, cut.step > 0 ? 0 : extent);
    const Index stop = cut.form == Cut::range ? bound(cut.stop, 1, cut.step > 0 ? extent : 0)
                                              : start + clamped(cut.form == Cut::at ? 1 : cut.stop);
    first[axis] = cut.step > 0 ? start : stop;
    last[axis] = clamped(cut.step > 0 ? stop : start + 1);
  }
  return Region::of_box(dims, first, last, element_bytes);
}

struct SlicedDims {
  Dims dims;
  bool in_range = true;
};

constexpr SlicedDims sliced_dims(const Dims& from, const PerAxis<Cut>& cuts) {
  SlicedDims result;
  for (int axis = 0; axis < from.rank; ++axis) {
    const Cut cut = axis < cuts.rank ? cuts[axis] : Cut{};
    const Index extent = from[axis];
    if (cut.form == Cut::at) {
      result.in_range =
          result.in_range && (cut.given > 0 || extent == dyn || (cut.start >= -extent && cut.start < extent));
    } else if (cut.form == Cut::window) {
      result.in_range = result.in_range && (extent == dyn || cut.stop <= extent);
      result.dims.push_back(cut.stop);
    } else if (cut.given > 0 || extent == dyn) {
      result.dims.push_back(dyn);
    } else {
      Sizes sizes = Sizes::make();
      const auto bound = [&](Index fixed) { return fixed == open_bound ? none : sizes.constant(fixed); };
      const Size start = bound(cut.start);
      const Size stop = bound(cut.stop);
      const Size length = range_span(sizes, start, stop, cut.step, sizes.constant(extent)).length;
      result.dims.push_back(sizes[length].value);
    }
  }
  return result;
}

WEFT_DETAIL_REFUSAL(TooManyCuts, "the slice names more axes than the operand has.");
WEFT_DETAIL_REFUSAL(CutOutOfRange, "an index or a window of the slice lies outside the operand's shape.");

template <Cut... Cuts>
inline constexpr PerAxis<Cut> cuts_of = [] {
  PerAxis<Cut> cuts;
  ((cuts.rank < max_rank ? cuts.push_back(Cuts) : void()), ...);
  return cuts;
}();

/// Whether the cuts can apply to `X`. If not, it refuses them.
template <class Op, class X, Cut... Cuts>
constexpr bool cuts_fit() {
  if constexpr (sizeof...(Cuts) > X::rank) {
    refuse<TooManyCuts<Op, Count<sizeof...(Cuts)>, typename X::shape_type>>();
    return false;
  } else if constexpr (!sliced_dims(dims_in<X>, cuts_of<Cuts...>).in_range) {
    refuse<CutOutOfRange<Op, typename X::shape_type>>();
    return false;
  } else {
    return true;
  }
}

/// Calls `f` with the run-time bounds of all the slicers.
template <class F, class... S>
constexpr auto with_bounds(F f, const S&... slicers) {
  return std::apply(f, std::tuple_cat(slicers.bounds...));
}

}  // namespace detail

namespace op {

/// Its operands are the tensor, and then the run-time bounds in order.
template <detail::Cut... Cuts>
struct Slice : detail::Callable<Slice<Cuts...>> {
  static constexpr bool detail_is_view = true;

  /// Covers what the slice reads of a tensor, even where the bounds will turn out to be wrong.
  template <std::integral... Bounds>
  WEFT_DETAIL_FLATTEN static constexpr detail::Region region(const detail::Dims& dims, Index element_bytes,
                                                             Bounds... bounds) {
    const Index given[]{static_cast<Index>(bounds)..., 0};
    return detail::region_of(dims, element_bytes, detail::cuts_of<Cuts...>, given);
  }

  template <class X, class... Bounds>
  static constexpr auto trace(const X& x, const Bounds&... bounds) {
    using namespace detail;
    using T = typename X::value_type;
    constexpr Dims dims = sliced_dims(dims_in<X>, cuts_of<Cuts...>).dims;
    if (!cuts_fit<Slice, X, Cuts...>()) return stand_in<T, dims>(builder_of(x));
    const Size sizes[]{size_in(bounds)..., none};
    const Selection selection = select_window(x.detail_value, cuts_of<Cuts...>, sizes, "slice");
    return SymbolOf<T, dims>(detail::view(selection.x, selection.map, selection.shape));
  }
};

}  // namespace op

/// `:`
inline constexpr detail::Slicer<detail::Cut{}> whole{};

/// `Start::Step`
template <Index Start, Index Step = 1>
  requires(Step != 0)
constexpr auto from() {
  return detail::Slicer<detail::Cut{.start = Start, .step = Step}>{};
}

/// `:Stop:Step`
template <Index Stop, Index Step = 1>
  requires(Step != 0)
constexpr auto upto() {
  return detail::Slicer<detail::Cut{.stop = Stop, .step = Step}>{};
}

/// `::Step`
template <Index Step>
  requires(Step != 0)
constexpr auto every() {
  return detail::Slicer<detail::Cut{.step = Step}>{};
}

/// `Start:Stop:Step`. As in NumPy, a negative bound counts from the end, and bounds are clamped to the axis.
template <Index Start, Index Stop, Index Step = 1>
  requires(Step != 0)
constexpr auto range() {
  return detail::Slicer<detail::Cut{.start = Start, .stop = Stop, .step = Step}>{};
}

/// `start:stop:Step`, with bounds given at run time.
template <Index Step = 1, detail::IndexLike Start, detail::IndexLike Stop>
  requires(Step != 0)
constexpr auto range(Start start, Stop stop) {
  return detail::Slicer<detail::Cut{.step = Step, .given = 2}, Start, Stop>{{start, stop}};
}

/// One position, whose axis goes. A negative one counts from the end, and one out of range is an error.
template <Index Position>
constexpr auto at() {
  return detail::Slicer<detail::Cut{.form = detail::Cut::at, .start = Position}>{};
}
template <detail::IndexLike Position>
constexpr auto at(Position position) {
  return detail::Slicer<detail::Cut{.form = detail::Cut::at, .given = 1}, Position>{{position}};
}

/// `start:start + Length`, with a static extent. A window that does not fit is an error.
template <Index Length, detail::IndexLike Start>
  requires(Length >= 0)
constexpr auto window(Start start) {
  return detail::Slicer<detail::Cut{.form = detail::Cut::window, .stop = Length, .given = 1}, Start>{{start}};
}

/// `x[cuts...]`. Axes after the last cut are taken whole. `assign` writes through a slice of a tensor or a view.
template <TensorLike X, detail::IsSlicer... S>
constexpr auto slice(X&& x, const S&... cuts) {
  return detail::with_bounds(
      [&](const auto&... bounds) { return op::Slice<S::cut...>{}(std::forward<X>(x), bounds...); }, cuts...);
}

}  // namespace weft
