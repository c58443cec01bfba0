// Replaces a slice of a value, without changing the value itself.
#pragma once

#include <utility>

#include "weft/ops/gather.hpp"
#include "weft/ops/slice.hpp"

namespace weft {
namespace op {

/// Its operands are the tensor, the values, and then the run-time bounds in order.
template <detail::Cut... Cuts>
struct UpdateSlice : detail::Callable<UpdateSlice<Cuts...>> {
  template <class X, class V, class... Bounds>
  static constexpr auto trace(const X& x, const V& values, const Bounds&... bounds) {
    using namespace detail;
    if constexpr (cuts_fit<UpdateSlice, X, Cuts...>()) {
      if constexpr (values_fit<UpdateSlice, X, V, decltype(Slice<Cuts...>::trace(x, bounds...))>()) {
        const Size sizes[]{size_in(bounds)..., none};
        const Selection selection = select_window(x.detail_value, cuts_of<Cuts...>, sizes, "update_slice");
        const Value fitted = fit_values(value_as<typename X::value_type>(values), selection.shape, "update_slice");
        return X(update(selection.x, selection.map, fitted));
      }
    }
    return x;
  }
};

}  // namespace op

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
