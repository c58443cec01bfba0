// Turns a compiled function into a solution of a problem.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "tools/benchmarks/support/contest.hpp"
#include "weft/weft.hpp"

namespace weft::bench {

/// The type by which weft knows an array.
template <class T, Index... Extents>
struct Typed {
  template <class Element>
  static auto view_of(const Array& array) {
    return [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      return view<Extents...>(static_cast<Element*>(array.data<T>()),
                              (Extents == dyn ? array.shape[Axis] : Extents)...);
    }(std::make_index_sequence<sizeof...(Extents)>{});
  }
  static auto input(const Array& array) { return view_of<const T>(array); }
  static auto output(const Array& array) { return view_of<T>(array); }
};

template <class... Types>
struct Takes {};
template <class... Types>
struct Gives {};

template <class... In, class... Out>
auto solving_by(auto function, Takes<In...> /*inputs*/, Gives<Out...> /*outputs*/) {
  return [function](const Arrays& in, const Arrays& out) {
    [&]<std::size_t... I, std::size_t... O>(std::index_sequence<I...>, std::index_sequence<O...>) {
      if constexpr (sizeof...(Out) == 1)
        function.into(Out::output(out[O])..., In::input(in[I])...);
      else
        function.into(std::tuple{Out::output(out[O])...}, In::input(in[I])...);
    }(std::index_sequence_for<In...>{}, std::index_sequence_for<Out...>{});
  };
}

}  // namespace weft::bench
