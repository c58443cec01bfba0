// A generated function as the checks see it: its graph, the types of its tensors, and a way to call it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/weft.hpp"

namespace weft::differential {

using detail::Dims, detail::DType;

/// Where the elements of an argument or a destination lie.
struct Array {
  void* data = nullptr;
  Dims dims, strides;
};

struct TensorType {
  DType dtype;
  int rank;
  bool is_strided, is_variable;
};

/// A pool that is one type for all functions, however it runs its tasks.
struct AnyPool {
  int threads = 1;
  std::function<void(Index, const std::function<void(Index)>&)> run;

  [[nodiscard]] int size() const { return threads; }
  void parallel_for(Index count, const std::function<void(Index)>& task) const { run(count, task); }
};

/// With neither, the call is a plain one.
struct Means {
  const AnyPool* pool = nullptr;
  bool workspace = false;
};

struct Subject {
  const detail::Graph* graph;  // as traced for dense arguments, before any pass
  std::vector<TensorType> arguments, destinations;
  void (*call)(const Array* arguments, const Array* destinations, Means means);
  bool takes_workspace;
};

/// By seed.
inline std::map<int, Subject>& subjects() {
  static std::map<int, Subject> all;
  return all;
}

/// An array as a value of the type `X`.
template <class X>
struct Bound {
  X value;

  explicit Bound(const Array& array) : value(view_of(array)) {}

 private:
  static X view_of(const Array& array) {
    auto* const data = static_cast<typename X::value_type*>(array.data);
    if constexpr (detail::Dense<X>)
      return {data, array.dims};
    else
      return {data, array.dims, array.strides};
  }
};

/// A variable owns its elements, so they are copied in, and back out even if the call fails.
template <class T, Index... Extents>
struct Bound<Variable<T, Extents...>> {
  View<T, Extents...> memory;
  Variable<T, Extents...> value;

  explicit Bound(const Array& array)
      : memory(static_cast<T*>(array.data), array.dims), value(Tensor<T, Extents...>(memory)) {}
  ~Bound() { std::copy(value.begin(), value.end(), memory.begin()); }
};

template <class... X>
struct Tensors {};

template <class X>
constexpr TensorType type_of{detail::dtype_of<typename X::value_type>, X::rank, !detail::Dense<X>,
                             detail::is_variable<X>};

template <class X>
using DenseForm =
    std::conditional_t<detail::is_variable<X>, detail::FormOf<X>, detail::Like<Spec, typename X::value_type, X>>;

/// Adds a function to the subjects. `TakesWorkspace` is a choice, since with a strided destination it costs a plan.
template <bool TakesWorkspace, class F, class... A, class... D>
bool enrol(int seed, F /*function*/, Tensors<A...> /*arguments*/, Tensors<D...> /*destinations*/) {
  const auto call = [](const Array* arguments, const Array* destinations, Means means) {
    const auto run = [&](std::tuple<D...> targets, const Bound<A>&... bound) {
      constexpr auto f = compile(F{});
      if (means.pool != nullptr) {
        f.on(*means.pool).into(targets, bound.value...);
      } else if (!means.workspace) {
        f.into(targets, bound.value...);
      } else if constexpr (TakesWorkspace) {
        Workspace workspace = f.workspace(bound.value...);
        f.with(workspace).into(targets, bound.value...);
      }
    };
    [&]<std::size_t... I, std::size_t... K>(std::index_sequence<I...>, std::index_sequence<K...>) {
      run({Bound<D>(destinations[K]).value...}, Bound<A>(arguments[I])...);
    }(std::index_sequence_for<A...>{}, std::index_sequence_for<D...>{});
  };
  const detail::Graph& graph =
      detail::frozen<detail::Compacting<detail::frozen<detail::Tracing<detail::Source<F, 0, DenseForm<A>...>>>>>;
  return subjects().emplace(seed, Subject{&graph, {type_of<A>...}, {type_of<D>...}, call, TakesWorkspace}).second;
}

}  // namespace weft::differential
