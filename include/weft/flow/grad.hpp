// `grad` and `value_and_grad`: the derivative of a function with one number as its result.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/flow/transformed.hpp"
#include "weft/transform/differentiate.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_MISTAKE(loss_is_not_scalar, shapes,
                    "grad: the function must return a floating value of rank 0, alone or first in a pair or tuple. "
                    "Reduce it with sum or mean, or use weft::jacobian.");

template <class X>
concept Loss = Untyped<X> || (Symbolic<X> && X::rank == 0 && Floating<typename X::value_type>);

template <class X>
concept LossWithMore = requires { requires std::tuple_size<X>::value > 0 && Loss<std::tuple_element_t<0, X>>; };

/// What types cannot show of untyped symbols.
inline void check_loss(const Vector<Value>& inputs, Value loss) {
  Checker("grad", loss).require(loss.rank() == 0 && is_real_floating(loss.dtype()), loss_is_not_scalar);
  for (const Value x : inputs)
    if (is_floating(x.dtype())) return;
  for (const Value x : inputs) Checker("grad", x).require(false, nothing_to_differentiate);
}

inline Vector<Value> gradients_later(const Vector<Value>& inputs, Value loss) {
  check_loss(inputs, loss);
  const Pullback pullback(*loss.builder, inputs);
  const Value primal = pullback.primal(loss);
  return pullback(primal, constant_like(primal, 1));
}

template <class F, class Choice, bool WithValue>
struct Gradient {
  static constexpr bool takes_untyped = true;

  [[no_unique_address]] F function;

  template <class... S>
  constexpr auto trace(Builder& builder, const S&... arguments) const {
    auto [begin, inputs, chosen, results] =
        detail::record<Gradient, Choice>(builder, function, std::tuple<S...>{arguments...});
    using Results = decltype(results);
    const bool waits = builder.defers(begin);
    const Vector<Value> no_inputs;  // GCC 12 would destroy a temporary in this conditional twice
    const Pullback pullback(builder, waits ? no_inputs : inputs);
    tree::for_each([&](auto& leaf) { node_of(leaf) = pullback.primal(node_of(leaf)); }, results);
    Vector<Value> slopes = inputs;
    if constexpr (Loss<Results> || LossWithMore<Results>) {
      const Value loss = node_of(std::get<0>(tree::leaves(results)));
      if (!std::is_constant_evaluated()) check_loss(inputs, loss);
      if (waits)
        slopes = builder.observer->defer(&gradients_later, begin, inputs, loss);
      else
        slopes = pullback(loss, constant_like(loss, 1));
    } else {
      refuse<Misuse<&loss_is_not_scalar, Results>>();
    }
    const auto gradient = detail::with_derivatives(chosen, slopes.begin());
    if constexpr (WithValue) {
      return std::pair{results, gradient};
    } else {
      return gradient;
    }
  }
};

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// The gradient of `f` by its first argument, in that argument's structure. `grad<1>` chooses another, and `grad<0, 2>`
/// gives a tuple. `f` returns a floating value of rank 0, or a pair or tuple that starts with one.
template <std::size_t First = 0, std::size_t... More, detail::FunctionObject F>
[[nodiscard]] constexpr auto grad(F f) {
  return detail::Transformed<detail::Gradient<F, detail::Chosen<First, More...>, false>>{{std::move(f)}};
}

/// As `grad`, but the function gives a pair: all that `f` returns, and the gradient.
template <std::size_t First = 0, std::size_t... More, detail::FunctionObject F>
[[nodiscard]] constexpr auto value_and_grad(F f) {
  return detail::Transformed<detail::Gradient<F, detail::Chosen<First, More...>, true>>{{std::move(f)}};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
