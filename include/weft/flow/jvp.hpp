// `jvp` and `vjp`: a function's value, and the product of its Jacobian with one vector.
#pragma once

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

#include "weft/flow/transformed.hpp"
#include "weft/transform/differentiate.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(
    VectorIsMissing,
    "jvp takes a tangent after each argument that it differentiates by, as in jvp(f)(x, dx, others...), "
    "and vjp the result's cotangent after the last of them.");
WEFT_DETAIL_REFUSAL(VectorDoesNotFit,
                    "jvp or vjp: a tangent or a cotangent (second) must have the structure, the element types and the "
                    "shapes of the value that it belongs to (first).");

/// The arguments of a call, among which a vector follows each of the function's own that is in `After`.
template <std::size_t... After>
struct WithVectors {
  static constexpr std::size_t position_of(std::size_t own) { return own + ((After < own ? 1U : 0U) + ...); }

  template <class... S>
  static constexpr bool fits = ((position_of(After) + 1 < sizeof...(S)) && ...);

  template <class... S>
  static constexpr auto own(const std::tuple<S...>& all) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::make_tuple(std::get<position_of(I)>(all)...);
    }(std::make_index_sequence<sizeof...(S) - sizeof...(After)>{});
  }
  /// One stands alone, and several make a tuple.
  template <class... S>
  static constexpr auto vectors(const std::tuple<S...>& all) {
    if constexpr (sizeof...(After) == 1)
      return std::get<position_of(After...) + 1>(all);
    else
      return std::make_tuple(std::get<position_of(After) + 1>(all)...);
  }
};

template <class X, class V>
constexpr Seeds seeds_for(const X& values, const V& vectors, const char* operation) {
  Seeds seeds;
  if constexpr (tree::all_leaves<IsDerivativeOf, X, V>()) {
    const auto add = [&](const auto& x, const auto& given) {
      const Value seed =
          detail::derivative_for(x, given, operation, "a vector of shape {} is given for a value of shape {}");
      seeds.all.push(Adjoint{x.detail_value.id, seed});
    };
    tree::for_each(add, values, vectors);
  } else {
    refuse<VectorDoesNotFit<X, V>>();
  }
  return seeds;
}

constexpr void expect_ranks(const Builder& builder, int begin) {
  if (builder.defers(begin))
    fail("jvp or vjp: the function uses a value of unknown rank. Convert it first, with x.as<...>()");
}

template <class F, std::size_t... Which>
struct Jvp {
  static constexpr bool changes_arguments = true;

  [[no_unique_address]] F function;

  template <class... S>
  constexpr auto trace(Builder& builder, const S&... arguments) const {
    using Call = WithVectors<Which...>;
    const std::tuple<S...> all{arguments...};
    if constexpr (Call::template fits<S...>) {
      const auto call = detail::record<Jvp, Chosen<Which...>>(builder, function, Call::own(all));
      expect_ranks(builder, call.begin);
      const int end = builder.graph.nodes.size();
      const Seeds seeds = detail::seeds_for(call.chosen, Call::vectors(all), "jvp");
      Vector<Value> results = detail::nodes_of(call.results);
      Vector<Value> tangents = push_forward(builder, call.begin, end, seeds, results, /*replaces=*/true);
      for (int i = 0; i < results.size(); ++i) tangents[i] = cast(tangents[i], results[i].dtype());
      const auto y = detail::with_nodes(call.results, results.begin());
      return std::pair{y, detail::with_derivatives(y, tangents.begin())};
    } else {
      return std::pair{refused<VectorIsMissing<F>>(std::get<0>(all)), std::get<0>(all)};
    }
  }
};

template <class F, std::size_t... Which>
struct Vjp {
  static constexpr bool changes_arguments = true;

  [[no_unique_address]] F function;

  template <class... S>
  constexpr auto trace(Builder& builder, const S&... arguments) const {
    using Call = WithVectors<std::max({Which...})>;
    const std::tuple<S...> all{arguments...};
    if constexpr (Call::template fits<S...>) {
      const auto call = detail::record<Vjp, Chosen<Which...>>(builder, function, Call::own(all));
      expect_ranks(builder, call.begin);
      const Pullback pullback(builder, call.inputs);
      auto results = call.results;
      tree::for_each([&](auto& leaf) { leaf.detail_value = pullback.primal(leaf.detail_value); }, results);
      const Vector<Value> cotangents = pullback(detail::seeds_for(results, Call::vectors(all), "vjp"));
      return std::pair{results, detail::with_derivatives(call.chosen, cotangents.begin())};
    } else {
      return std::pair{refused<VectorIsMissing<F>>(std::get<0>(all)), std::get<0>(all)};
    }
  }
};

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// Forward mode: `jvp(f)(x, dx, others...)` gives the pair of `y = f(x, others...)` and its derivative along `dx`.
/// The arguments are chosen as for `grad`, and each is followed by its tangent: `jvp<1>(f)(a, b, db)`.
template <std::size_t First = 0, std::size_t... More, detail::FunctionObject F>
[[nodiscard]] constexpr auto jvp(F f) {
  return detail::Transformed<detail::Jvp<F, First, More...>>{{std::move(f)}};
}

/// Reverse mode: `vjp(f)(x, dy, others...)` gives the pair of `y = f(x, others...)` and the gradient of `sum(dy * y)`.
/// The arguments are chosen as for `grad`, and `dy` follows the last of them: `vjp<0, 1>(f)(a, b, dy)`.
template <std::size_t First = 0, std::size_t... More, detail::FunctionObject F>
[[nodiscard]] constexpr auto vjp(F f) {
  return detail::Transformed<detail::Vjp<F, First, More...>>{{std::move(f)}};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
