// Lets every operation take packed or quantised weights, as the tensor that they stand for.
#pragma once

#include <type_traits>

#include "weft/ops/dispatch.hpp"
#include "weft/ops/elementwise.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/neural/convolution.hpp"

namespace weft::detail {

template <class X>
concept StoredWeights = requires(const X& x) { x.detail_values(); };

class WeightHandlers {
  template <class X>
  static constexpr decltype(auto) values_of(const X& x) {
    if constexpr (StoredWeights<X>)
      return x.detail_values();
    else
      return x;
  }

 public:
  template <class Op, class... X>
    requires((StoredWeights<X> || !ExtensionType<X>) && ...)
  static constexpr auto call(Op op, const X&... x) {
    return op(values_of(x)...);
  }

  /// Narrow weights meet wider inputs as they are, and the result has the inputs' type.
  template <TensorLike A, TensorLike B>
    requires(StoredWeights<A> ? !ExtensionType<B> : !ExtensionType<A>)
  static constexpr auto call(op::Matmul op, const A& a, const B& b) {
    using Input = std::conditional_t<StoredWeights<A>, B, A>;
    if constexpr (requires { requires Floating<typename Input::value_type>; }) {
      using T = typename Input::value_type;
      using Weight =
          typename decltype(std::declval<std::conditional_t<StoredWeights<A>, A, B>>().detail_values())::value_type;
      using Wide = std::conditional_t<std::is_same_v<T, double> || std::is_same_v<Weight, double>, double, float>;
      return weft::cast<T>(op(weft::cast<Wide>(values_of(a)), weft::cast<Wide>(values_of(b))));
    } else {
      return op(values_of(a), values_of(b));
    }
  }

  /// Reads only the rows or the columns that are wanted.
  template <int Axis, StoredWeights X, class I>
    requires(decltype(X::outline)::rank == 3 && is_axis(Axis, 2) && !ExtensionType<I>)
  static constexpr auto call(op::Gather<Axis> /*op*/, const X& x, const I& indices) {
    return x.template detail_gather<wrap_axis(Axis, 2)>(indices);
  }
};

}  // namespace weft::detail
