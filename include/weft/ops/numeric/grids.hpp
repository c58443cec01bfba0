// Differences, triangles, coordinate grids, and closeness.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <utility>

#include "weft/graph/build/untyped/grids.hpp"
#include "weft/ops/callable.hpp"

namespace weft {

/// With `xy`, the first vector of `meshgrid` runs along the columns, and the second along the rows. With `ij`, each
/// runs along the axis of its own number.
enum class GridIndexing : std::uint8_t { xy, ij };

/// The tolerances of `isclose`, with NumPy's names and defaults.
struct IscloseOptions {
  double rtol = 1e-5;
  double atol = 1e-8;
  bool equal_nan = false;
};

namespace op {

template <int A = -1, int Order = 1>
struct Diff : detail::Callable<Diff<A, Order>> {
  static constexpr detail::Value build(auto x) { return detail::untyped::diff(x.value, A, Order); }
};

struct Tril : detail::Callable<Tril> {
  static constexpr detail::Value build(auto x, auto... k) { return detail::untyped::tril(x.value, k...); }
};
struct Triu : detail::Callable<Triu> {
  static constexpr detail::Value build(auto x, auto... k) { return detail::untyped::triu(x.value, k...); }
};

/// Grid number `Which` of a `meshgrid`.
template <GridIndexing Indexing, int Which>
struct Meshgrid : detail::Callable<Meshgrid<Indexing, Which>> {
  using detail_shown = Meshgrid<Indexing, 0>;
  static constexpr detail::Value build(auto... xs) {
    return detail::untyped::meshgrid(detail::Arguments{xs...}, Which, Indexing == GridIndexing::xy);
  }
};

/// The options follow the two operands, as numbers.
struct Isclose : detail::Callable<Isclose> {
  static constexpr std::size_t detail_inputs = 2;
  static constexpr detail::Value build(auto a, auto b, auto rtol, auto atol, auto equal_nan) {
    return detail::untyped::isclose(a, b, rtol, atol, equal_nan);
  }
};

}  // namespace op

/// Each element less the one before it along an axis, `Order` times over. For bools, whether they differ.
template <int Axis = -1, int Order = 1, TensorLike X>
constexpr auto diff(X&& x) {
  return op::Diff<Axis, Order>{}(std::forward<X>(x));
}

/// Each matrix with zeros above diagonal `k`. That is by default the main one, and a positive one lies above it.
template <TensorLike X, detail::IndexLike... K>
  requires(sizeof...(K) <= 1)
constexpr auto tril(X&& x, K&&... k) {
  return op::Tril{}(std::forward<X>(x), std::forward<K>(k)...);
}

/// Each matrix with zeros below diagonal `k`.
template <TensorLike X, detail::IndexLike... K>
  requires(sizeof...(K) <= 1)
constexpr auto triu(X&& x, K&&... k) {
  return op::Triu{}(std::forward<X>(x), std::forward<K>(k)...);
}

/// A tuple with a grid for each vector, which runs along one axis and repeats along the others. They take no memory.
template <GridIndexing Indexing = GridIndexing::xy, TensorLike... X>
  requires(sizeof...(X) > 0)
constexpr auto meshgrid(const X&... vectors) {
  const auto grid = [&](auto tag) { return tag(vectors...); };
  return [&]<int... Which>(std::integer_sequence<int, Which...>) {
    return std::make_tuple(grid(op::Meshgrid<Indexing, Which>{})...);
  }(std::make_integer_sequence<int, sizeof...(X)>{});
}

/// Whether `abs(a - b) <= atol + rtol * abs(b)`. An infinity is close only to itself.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto isclose(A&& a, B&& b, IscloseOptions options = {}) {
  return op::Isclose{}(std::forward<A>(a), std::forward<B>(b), options.rtol, options.atol, options.equal_nan);
}

}  // namespace weft
