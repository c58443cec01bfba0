// `stop_gradient` and `custom_gradient`, which overrule what differentiation would find.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/flow/transformed.hpp"

namespace weft {
namespace op {

struct StopGradient : detail::Callable<StopGradient> {
  static constexpr detail::Argument build(auto x) {
    return {detail::is_floating(x.value.dtype()) ? detail::detach(x) : x.value, x.is_number};
  }
};

}  // namespace op

namespace detail {

WEFT_DETAIL_REFUSAL(RuleCaptures,
                    "custom_gradient: neither function may capture anything, as no gradient could reach it. Pass it as "
                    "an argument.");
WEFT_DETAIL_REFUSAL(CotangentsDoNotFit,
                    "custom_gradient: what the backward function returns (second) must have the structure, the element "
                    "types and the shapes of the arguments (first): one alone, or several in a tuple.");

/// The symbols of type `Tree` for a list of nodes, in which a float may stand for a 16-bit float.
template <class Tree>
constexpr Tree take_symbols(const Value* next) {
  return tree::make<Tree>(
      [&]<class Leaf>(std::type_identity<Leaf>) { return Leaf(cast(*next++, dtype_of<typename Leaf::value_type>)); });
}

/// `Backward` as the derivative of a call that gives `Y` for the symbols `S`.
template <class Backward, class Y, class... S>
struct CustomRule {
  using Arguments = std::tuple<S...>;

  static constexpr void derive(const Value* cotangents, const Value* results, const Value* operands, Value* derived) {
    Builder& builder = *operands->builder;
    const auto arguments = take_symbols<Arguments>(operands);
    const auto y = take_symbols<Y>(results);
    const auto g = take_symbols<Y>(cotangents);
    const auto returned =
        std::apply([&](const S&... x) { return detail::call_for_tree(Backward{}, g, y, x...); }, arguments);
    using Returned = decltype(detail::to_symbols(builder, returned));
    using Derived = std::conditional_t<sizeof...(S) == 1, std::tuple<Returned>, Returned>;
    if constexpr (tree::all_leaves<IsDerivativeOf, Arguments, Derived>()) {
      tree::for_each(
          [&](const auto& x, const auto& slope) {
            *derived++ = detail::derivative_for(x, slope, "custom_gradient",
                                                "a cotangent has shape {}, but its argument has {}");
          },
          arguments, Derived{detail::to_symbols(builder, returned)});
    } else {
      refuse<CotangentsDoNotFit<Arguments, Returned>>();
    }
  }

  static constexpr OpInfo info{.name = users_rule,
                               .id = hash_name(users_rule),
                               .arity = static_cast<int>(tree::leaf_count<Arguments>),
                               .results = static_cast<int>(tree::leaf_count<Y>),
                               .can_derive = true,
                               .derive = &derive};
};

template <class Forward, class Backward>
struct CustomGradient {
  static constexpr Forward function{};

  template <class... S>
  constexpr auto trace(Builder& builder, S... arguments) const {
    Vector<Value> inputs;
    (tree::for_each([&](const auto& leaf) { inputs.push(leaf.detail_value); }, arguments), ...);
    auto y = detail::to_symbols(builder, detail::call_for_tree(function, arguments...));
    Vector<Value> results;
    tree::for_each([&](const auto& leaf) { results.push(leaf.detail_value); }, y);
    attach_rule(CustomRule<Backward, decltype(y), S...>::info, inputs.begin(), results.begin());
    return take_symbols<decltype(y)>(results.begin());
  }
};

}  // namespace detail

/// `x`, as a constant to every derivative. It may be a tree.
template <class X>
  requires TensorLike<X> || detail::tree::Node<X>
[[nodiscard]] constexpr auto stop_gradient(X&& x) {
  return detail::tree::map(op::StopGradient{}, std::forward<X>(x));
}

inline namespace WEFT_DETAIL_ARCH {

/// `forward`, with a derivative of your own. Where `y = forward(x...)` has the cotangent `g`, `backward(g, y, x...)`
/// returns that of `x`, or a tuple of them for several. Neither function may capture anything.
template <class Forward, class Backward>
  requires std::is_class_v<Forward> && std::is_class_v<Backward>
[[nodiscard]] constexpr auto custom_gradient(Forward forward, Backward /*backward*/) {
  if constexpr (std::is_empty_v<Forward> && std::is_default_constructible_v<Forward> && std::is_empty_v<Backward> &&
                std::is_default_constructible_v<Backward>) {
    return detail::Transformed<detail::CustomGradient<Forward, Backward>>{};
  } else {
    return detail::refused<detail::RuleCaptures<Forward, Backward>>(forward);
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
