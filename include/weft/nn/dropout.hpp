// Dropout, the layer that behaves differently during training.
#pragma once

#include <cstddef>

#include "weft/nn/lambda.hpp"
#include "weft/ops/random.hpp"

namespace weft {
namespace detail::learn {

/// It counts as elementwise, so an extension type's `unary` handler takes it.
template <double Rate>
struct Drop : Callable<Drop<Rate>> {
  static constexpr std::size_t detail_inputs = 1;

  template <class X, class K>
  static constexpr auto trace(Builder& /*builder*/, const X& x, const K& key) {
    const auto draw = [&]<Index... Extents>(Shape<Extents...>) {
      return detail::with_dyn_extents(x, [&](auto... n) { return rng::bernoulli<Extents...>(key, 1 - Rate, n...); });
    };
    return weft::where(draw(typename X::shape_type{}), x * (1 / (1 - Rate)), 0);
  }
};

}  // namespace detail::learn

namespace nn {

/// Given a generator, as it is in training, it zeroes each element with probability `rate` and scales up the others.
template <class Rate>
struct Dropout {
  Rate rate{};

  template <TensorLike X>
  constexpr X operator()(const X& x) const {
    return x;
  }
  template <TensorLike X, class State>
  constexpr auto operator()(const X& x, const rng::Generator<State>& generator) const {
    return detail::learn::Drop<Rate::value>{}(x, generator.next());
  }

  WEFT_EXTENSION_TYPE(Dropout, "weft.nn.Dropout", rate);
};

/// A `Dropout`: `dropout<0.1>()`.
template <double Rate>
  requires(0 <= Rate && Rate < 1)
[[nodiscard]] constexpr Dropout<Static<Rate>> dropout() {
  return {};
}

}  // namespace nn
}  // namespace weft
