// Enters a compiled function as weft's solution of a workload.
#pragma once

#include <cstddef>
#include <string>
#include <tuple>
#include <utility>

#include "tools/benchmarks/workloads.hpp"
#include "tools/benchmarks/workloads/problems.hpp"
#include "weft/threads.hpp"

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

template <Index... Extents>
using Floats = Typed<float, Extents...>;
using Vector = Floats<dyn>;
using Matrix = Floats<dyn, dyn>;

template <class... Types>
struct Takes {};
template <class... Types>
struct Gives {};

inline ThreadPool& two_threads() {
  static ThreadPool pool(2);
  return pool;
}

template <class... In, class... Out>
bool enter_function(const std::string& problem, auto function, Takes<In...> /*inputs*/, Gives<Out...> /*outputs*/) {
  static constexpr auto call = []<std::size_t... I, std::size_t... O>(const auto& f, const Arrays& in,
                                                                      const Arrays& out, std::index_sequence<I...>,
                                                                      std::index_sequence<O...>) {
    if constexpr (sizeof...(Out) == 1)
      f.into(Out::output(out[O])..., In::input(in[I])...);
    else
      f.into(std::tuple{Out::output(out[O])...}, In::input(in[I])...);
  };
  static constexpr std::index_sequence_for<In...> inputs;
  static constexpr std::index_sequence_for<Out...> outputs;
  enter("weft", {{problem, [=](const Arrays& in, const Arrays& out) { call(function, in, out, inputs, outputs); }}});
  return enter("two threads", {{problem, [=](const Arrays& in, const Arrays& out) {
                                  call(function.on(two_threads()), in, out, inputs, outputs);
                                }}});
}

}  // namespace weft::bench
