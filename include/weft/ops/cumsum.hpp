// Running sums.
#pragma once

#include <utility>

#include "weft/graph/primitives/cumsum.hpp"
#include "weft/ops/reductions.hpp"
#include "weft/ops/shapes.hpp"

namespace weft {
namespace op {

template <int... A>
struct Cumsum : detail::Callable<Cumsum<A...>> {
  template <class X>
  static constexpr auto trace(const X& x) {
    using namespace detail;
    using T = SumType<typename X::value_type>;
    const Value terms = widen(cast(x.detail_value, dtype_of<T>));
    if constexpr (sizeof...(A) == 0) {
      constexpr Index size = X::shape_type::is_static ? static_product(dims_in<X>) : dyn;
      const Value flat = reshape(terms, {terms.sizes().product(terms.shape())});
      return Symbol<T, size>(cast(cumulative_sum(flat, 0), dtype_of<T>));
    } else {
      const bool valid = axes_are_valid<Cumsum, X::rank, A...>();
      return Like<Symbol, T, X>(cast(valid ? cumulative_sum(terms, wrap_axis(A..., X::rank)) : terms, dtype_of<T>));
    }
  }
};

}  // namespace op

/// The running sums along an axis, or without one, of all elements in row-major order. Integers and bools are summed in
/// 64 bits, and the error of a floating sum does not grow with its length.
template <int... Axis, TensorLike X>
  requires(sizeof...(Axis) <= 1)
constexpr auto cumsum(X&& x) {
  return op::Cumsum<Axis...>{}(std::forward<X>(x));
}

}  // namespace weft
