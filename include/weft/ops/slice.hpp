// Slices, with bounds in the type or given at run time.
#pragma once

#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/graph/build/untyped/slice.hpp"
#include "weft/ops/callable.hpp"

namespace weft {
namespace detail {

/// A cut, with its run-time bounds.
template <Cut C, class... Bounds>
struct Slicer {
  static constexpr Cut cut = C;
  std::tuple<Bounds...> bounds;
};

template <class X>
concept IsSlicer = requires { std::remove_cvref_t<X>::cut.form; };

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

template <Cut... Cuts>
inline constexpr PerAxis<Cut> cuts_of = [] {
  PerAxis<Cut> cuts;
  ((cuts.rank < max_rank ? cuts.push_back(Cuts) : void()), ...);
  return cuts;
}();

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

  static constexpr detail::Value build(auto x, auto... bounds) {
    return detail::untyped::slice(x, {Cuts...}, {bounds...});
  }
};

/// Its operands are the tensor, the values, and then the run-time bounds in order.
template <detail::Cut... Cuts>
struct UpdateSlice : detail::Callable<UpdateSlice<Cuts...>> {
  static constexpr detail::Value build(auto x, auto values, auto... bounds) {
    return detail::untyped::update_slice(x, values, {Cuts...}, {bounds...});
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

/// `x` with `values`, broadcast, in place of `slice(x, cuts...)`. Where nothing else needs `x`, it is not copied.
template <TensorLike X, Operand V, detail::IsSlicer... S>
constexpr auto update_slice(X&& x, V&& values, const S&... cuts) {
  return detail::with_bounds(
      [&](const auto&... bounds) {
        return op::UpdateSlice<S::cut...>{}(std::forward<X>(x), std::forward<V>(values), bounds...);
      },
      cuts...);
}

}  // namespace weft
