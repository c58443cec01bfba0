// `vmap`: a function of one sample as a function of a batch.
#pragma once

#include <climits>
#include <cstddef>
#include <tuple>
#include <utility>

#include "weft/flow/map_fn.hpp"
#include "weft/flow/transformed.hpp"

namespace weft {

/// In place of an axis, for an argument of `vmap` that all samples share.
inline constexpr int unmapped = INT_MIN;

namespace detail {

WEFT_DETAIL_REFUSAL(AxesDoNotFit,
                    "vmap: give one axis for all the arguments, or one for each (the count is last). At least one must "
                    "not be weft::unmapped.");
WEFT_DETAIL_REFUSAL(NoSuchBatchAxis,
                    "vmap: this argument has no such axis to map over. Mark one that all samples share, as in "
                    "vmap<0, weft::unmapped>(f). A type with a BatchEncoder of its own has only axis 0.");

/// A mapped argument with its samples along axis 0. An unmapped one is no part of the batch.
template <int A, class X>
constexpr auto samples_first(const X& x) {
  const auto turn = []<class Part>(const Part& part) {
    if constexpr (CustomEncoded<Part>) {
      if constexpr (A != 0) refuse<NoSuchBatchAxis<Part, Axis<A>>>();
      return part;
    } else if constexpr (!is_axis(A, Part::rank)) {
      refuse<NoSuchBatchAxis<Part, Axis<A>>>();
      return stand_in<typename Part::value_type, with_rows(dyn, dims_in<Part>)>(*part.detail_value.builder);
    } else {
      constexpr int axis = wrap_axis(A, Part::rank);
      constexpr Dims dims = with_rows(dims_in<Part>[axis], pick_axes(dims_in<Part>, ~(1 << axis)));
      return SymbolOf<typename Part::value_type, dims>(move_axis(part.detail_value, axis, 0));
    }
  };
  if constexpr (A == unmapped)
    return std::tuple<>{};
  else
    return detail::map_parts(turn, x);
}

template <class F, int... Axes>
struct Vmap {
  static constexpr bool changes_arguments = true;

  [[no_unique_address]] F function;

  template <class... S>
  constexpr auto trace(Builder& builder, const S&... arguments) const {
    if constexpr ((sizeof...(Axes) == 1 || sizeof...(Axes) == sizeof...(S)) && ((Axes != unmapped) || ...))
      return over(builder, std::index_sequence_for<S...>{}, arguments...);
    else
      return refused<AxesDoNotFit<Axis<Axes>..., Count<sizeof...(S)>>>();
  }

 private:
  template <std::size_t I>
  static constexpr int axis_of = std::get<sizeof...(Axes) == 1 ? 0 : I>(std::make_tuple(Axes...));

  template <std::size_t... I, class... S>
  constexpr auto over(Builder& builder, std::index_sequence<I...> /*positions*/, const S&... arguments) const {
    const auto body = [&](const auto& sample) {
      std::tuple<const S&...> shared{arguments...};
      const auto argument = [&]<std::size_t J>(tree::Position<J>) {
        if constexpr (axis_of<J> == unmapped)
          return std::get<J>(shared);
        else
          return std::get<J>(sample);
      };
      return detail::call_for_tree(function, argument(tree::Position<I>{})...);
    };
    return detail::trace_map(builder, "vmap", body, std::make_tuple(detail::samples_first<axis_of<I>>(arguments)...),
                             Batching::whole);
  }
};

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// `vmap(f)(xs, ys)` stacks `f(x, y)` for the samples along axis 0 of every tensor in `xs` and `ys`, and computes them
/// all at once. `vmap<1, unmapped>(f)` takes the samples of `xs` along axis 1, and gives each of them the whole of
/// `ys`. The results always have their samples along axis 0.
template <int First = 0, int... More, detail::FunctionObject F>
[[nodiscard]] constexpr auto vmap(F f) {
  return detail::Transformed<detail::Vmap<F, First, More...>>{{std::move(f)}};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
