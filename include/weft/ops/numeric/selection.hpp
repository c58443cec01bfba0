// Picks and places elements by their values. The extents of most results depend on the data.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/graph/build/untyped/selection.hpp"
#include "weft/ops/callable.hpp"

namespace weft {

/// Whether `searchsorted` places a value before the elements that equal it, or after them.
enum class SearchSide : std::uint8_t { left, right };

namespace detail {

/// The rank in a type, and 1 for a type that has none.
template <class X>
constexpr int rank_or_one() {
  if constexpr (requires { X::shape_type::rank; })
    return X::shape_type::rank;
  else
    return 1;
}

}  // namespace detail

namespace op {

template <int... A>
struct Compress : detail::Callable<Compress<A...>> {
  static constexpr detail::Value build(auto mask, auto x) { return detail::untyped::compress(mask.value, x, A...); }
};

/// The positions along one axis.
template <int Rank, int A>
struct Nonzero : detail::Callable<Nonzero<Rank, A>> {
  using detail_shown = Nonzero<Rank, 0>;
  static constexpr detail::Value build(auto x) { return detail::untyped::nonzero(x.value, Rank, A); }
};

struct Unique : detail::Callable<Unique> {
  static constexpr detail::Value build(auto x) { return detail::untyped::unique(x.value); }
};
/// The second result of `unique_counts`.
struct UniqueCounts : detail::Callable<UniqueCounts> {
  static constexpr detail::Value build(auto x) { return detail::untyped::unique_counts(x.value); }
};
/// The second result of `unique_inverse`.
struct UniqueInverse : detail::Callable<UniqueInverse> {
  static constexpr detail::Value build(auto x) { return detail::untyped::unique_inverse(x.value); }
};

template <int... A>
struct Repeat : detail::Callable<Repeat<A...>> {
  static constexpr detail::Value build(auto x, auto counts) { return detail::untyped::repeat(x.value, counts, A...); }
};

template <SearchSide Side = SearchSide::left>
struct Searchsorted : detail::Callable<Searchsorted<Side>> {
  static constexpr detail::Value build(auto table, auto values) {
    return detail::untyped::searchsorted(table.value, values, Side == SearchSide::right);
  }
};

struct Interp : detail::Callable<Interp> {
  static constexpr detail::Value build(auto x, auto xp, auto fp, auto... edges) {
    return detail::untyped::interp(x, xp.value, fp, edges...);
  }
};

}  // namespace op

/// The positions of `x` along an axis for which the vector `mask` is true. Without an axis it is NumPy's `x[mask]`: a
/// vector of the chosen elements, for a mask of `x`'s shape or of its size.
template <int... Axis, TensorLike M, TensorLike X>
  requires(sizeof...(Axis) <= 1)
constexpr auto compress(M&& mask, X&& x) {
  return op::Compress<Axis...>{}(std::forward<M>(mask), std::forward<X>(x));
}

/// A tuple with a vector for each axis: the indices of the elements that are not 0, in row-major order. For an untyped
/// symbol that is no vector, give the `Rank`.
template <int Rank = 0, TensorLike X>
  requires(Rank >= 0)
constexpr auto nonzero(const X& x) {
  constexpr int rank = Rank > 0 ? Rank : detail::rank_or_one<X>() > 0 ? detail::rank_or_one<X>() : 1;
  return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
    return std::make_tuple(op::Nonzero<rank, Axis>{}(x)...);
  }(std::make_integer_sequence<int, rank>{});
}

/// The distinct elements, in rising order. All NaNs count as one, which comes last.
template <TensorLike X>
constexpr auto unique(X&& x) {
  return op::Unique{}(std::forward<X>(x));
}

/// A pair: `unique(x)`, and how often each of those occurs.
template <TensorLike X>
constexpr auto unique_counts(const X& x) {
  return std::pair{op::Unique{}(x), op::UniqueCounts{}(x)};
}

/// A pair: `unique(x)`, and the position in that of each element of `x`.
template <TensorLike X>
constexpr auto unique_inverse(const X& x) {
  return std::pair{op::Unique{}(x), op::UniqueInverse{}(x)};
}

/// Each position along an axis several times in a row, or without an axis, each element. `counts` is one number, or a
/// vector with one for each position.
template <int... Axis, TensorLike X, Operand N>
  requires(sizeof...(Axis) <= 1)
constexpr auto repeat(X&& x, N&& counts) {
  return op::Repeat<Axis...>{}(std::forward<X>(x), std::forward<N>(counts));
}

/// For each of `values`, the position at which inserting it would keep the vector `sorted` in order. That must be in
/// the order of `sort`, which is not checked.
template <SearchSide Side = SearchSide::left, TensorLike A, Operand V>
constexpr auto searchsorted(A&& sorted, V&& values) {
  return op::Searchsorted<Side>{}(std::forward<A>(sorted), std::forward<V>(values));
}

/// The straight lines through the points `(xp, fp)`, at each `x`. Before and after the points it gives the first and
/// the last of `fp`, or the numbers `left` and `right` if they follow. `xp` must not fall.
template <Operand X, TensorLike P, TensorLike F, Operand... Edge>
  requires(sizeof...(Edge) <= 2)
constexpr auto interp(X&& x, P&& xp, F&& fp, Edge&&... left_and_right) {
  return op::Interp{}(std::forward<X>(x), std::forward<P>(xp), std::forward<F>(fp),
                      std::forward<Edge>(left_and_right)...);
}

}  // namespace weft
