// A function as a layer, and the way in which any layer is called during training.
#pragma once

#include <tuple>
#include <type_traits>

#include "weft/flow/generator.hpp"
#include "weft/function/compile.hpp"

namespace weft {
namespace detail::learn {

/// A callable that is all in its type, such as a tag or a lambda without captures.
template <class F>
concept Stateless = std::is_empty_v<F> && std::is_default_constructible_v<F> && !tree::Node<F>;

template <class X>
inline constexpr bool is_generator = false;
template <class State>
inline constexpr bool is_generator<rng::Generator<State>> = true;

/// What a layer gets as its last argument during training.
template <class X>
concept IsGenerator = is_generator<X>;

/// `layer(x, generator)` in training, if the layer takes that, and otherwise `layer(x)`.
template <class Layer, class X, IsGenerator... Generator>
constexpr auto call_layer(const Layer& layer, const X& x, const Generator&... generator) {
  if constexpr (std::is_invocable_v<const Layer&, const X&, const Generator&...>)
    return layer(x, generator...);
  else
    return layer(x);
}

/// The lack of an activation.
struct Linear {
  template <class X>
  constexpr X operator()(const X& x) const {
    return x;
  }
};

template <class Op>
void as_operation(const Callable<Op>&);
template <class F, class Signature>
void as_operation(const Function<F, Signature>&);

/// A tag or a compiled function. Its call operator admits any arguments, and would take a generator for an operand.
template <class F>
concept IsOperation = requires(const F& f) { learn::as_operation(f); };

}  // namespace detail::learn

namespace nn {

/// A function as a layer. It has no fields, so it adds nothing to a compiled function's arguments or to a file.
template <detail::learn::Stateless F = detail::learn::Linear>
struct Lambda {
  constexpr Lambda() = default;
  constexpr Lambda(F /*function*/) {}

  template <class X>
  constexpr auto operator()(const X& x) const {
    return F{}(x);
  }
  template <class X, detail::learn::IsGenerator Generator>
    requires(!detail::learn::IsOperation<F>)
  constexpr auto operator()(const X& x, const Generator& generator) const {
    return detail::learn::call_layer(F{}, x, generator);
  }
};

/// The layer `function(x)`, for a tag such as `op::Relu{}`, a lambda without captures or a compiled function.
template <detail::learn::Stateless F>
[[nodiscard]] constexpr Lambda<F> lambda(F function) {
  return function;
}

}  // namespace nn

template <class F>
struct detail::Structure<nn::Lambda<F>> : PositionalStructure<std::tuple<>> {
  using Kind = nn::Lambda<F>;
  template <class...>
  using With = nn::Lambda<F>;
};

}  // namespace weft
