// The fields of a layer that no optimiser changes, and how the layer itself changes them during training.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/flow/construct.hpp"
#include "weft/flow/grad_rules.hpp"
#include "weft/nn/lambda.hpp"

namespace weft {
namespace detail::learn {

/// Whether the layer's `non_trainable` names its child `I`.
template <class Layer, std::size_t I>
constexpr bool is_non_trainable() {
  if constexpr (requires { Layer::non_trainable; }) {
    constexpr auto first = std::begin(Layer::non_trainable);
    constexpr auto last = std::end(Layer::non_trainable);
    constexpr auto is_field = [](std::string_view name) {
      return field_position<Layer>(name) < Structure<Layer>::size;
    };
    static_assert(std::all_of(first, last, is_field), "weft: non_trainable must list names of the layer's fields.");
    return std::find(first, last, Structure<Layer>::template name<I>) != last;
  } else {
    return false;
  }
}

/// Calls `f(weight, more_leaves...)` for each trainable leaf of a model, and those at the same place in other trees.
template <class F, class X, class... More>
constexpr void for_each_trainable(const F& f, X& x, More&... more) {
  if constexpr (tree::Node<X>) {
    const auto visit = [&]<std::size_t I>(tree::Position<I>) {
      if constexpr (!is_non_trainable<std::remove_const_t<X>, I>())
        learn::for_each_trainable(f, tree::child<I>(x), tree::child<I>(more)...);
    };
    [&]<std::size_t... I>(std::index_sequence<I...>) { (visit(tree::Position<I>{}), ...); }(tree::Positions<X>{});
  } else {
    f(x, more...);
  }
}

/// A model of symbols with a new variable for each leaf that is not trainable.
template <bool NonTrainable = false, class X>
constexpr auto with_state_variables(const X& x) {
  if constexpr (tree::Node<X>) {
    return tree::assemble<X>([&]<std::size_t I>(tree::Position<I>) {
      return learn::with_state_variables<(NonTrainable || is_non_trainable<X, I>())>(tree::child<I>(x));
    });
  } else if constexpr (NonTrainable) {
    return VariableSymbol<Like<Symbol, typename X::value_type, X>>(weft::stop_gradient(x).detail_value);
  } else {
    return x;
  }
}

struct StatelessCall {
  template <class Model, class X, IsGenerator Generator>
  constexpr auto operator()(const Model& given, const X& x, const Generator& generator) const {
    Builder& builder = detail::builder_in(generator);
    const auto model = learn::with_state_variables(detail::to_symbols(builder, given));
    const auto y = learn::call_layer(model, x, generator);
    return std::pair{y, detail::to_symbols(builder, model)};
  }
};

}  // namespace detail::learn

namespace nn {
inline namespace WEFT_DETAIL_ARCH {

/// `stateless_call(model, x, generator)` calls a model as training does. It gives the pair of the result, and the model
/// with the new values of its `non_trainable` fields. It is a compiled function, so on symbols it joins their graph.
inline constexpr CompiledFunction<detail::learn::StatelessCall> stateless_call{};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace nn
}  // namespace weft
