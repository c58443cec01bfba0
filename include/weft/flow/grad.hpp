// `grad`, `value_and_grad` and `jacobian`: functions that make the derivative of another.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/flow/construct.hpp"
#include "weft/transform/differentiate/jacobian.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(LossIsNotScalar,
                    "grad: the function must return a floating value of rank 0, alone or first in a pair or tuple. "
                    "Reduce it with sum or mean, or use weft::jacobian.");
WEFT_DETAIL_REFUSAL(NoSuchArgument,
                    "grad or jacobian: the positions to differentiate by must be distinct, and less than the number of "
                    "arguments (last).");
WEFT_DETAIL_REFUSAL(NothingToDifferentiate,
                    "grad or jacobian: the arguments to differentiate by hold no floating values. Write 2.0 for 2, or "
                    "convert with weft::cast<T>(x).");
WEFT_DETAIL_REFUSAL(JacobianRankTooHigh, "jacobian: the result and the argument have more than 8 axes between them.");

template <class X>
struct IsNotFloating : std::bool_constant<!Floating<typename X::value_type>> {};

/// The arguments to differentiate by. One stands alone, and several make a tuple.
template <std::size_t... Which>
struct Chosen {
  static constexpr bool has(std::size_t position) { return ((position == Which) || ...); }

  template <class... S>
  static constexpr auto of(const std::tuple<S...>& arguments) {
    constexpr auto uses = [](std::size_t position) { return ((position == Which ? 1 : 0) + ...); };
    if constexpr (((Which >= sizeof...(S) || uses(Which) > 1) || ...)) {
      refuse<NoSuchArgument<Axis<Which>..., Count<sizeof...(S)>>>();
      return std::get<0>(arguments);
    } else {
      using All = std::tuple<std::tuple_element_t<Which, std::tuple<S...>>...>;
      if constexpr (tree::leaf_count<All> > 0 && tree::every_leaf<IsNotFloating, All>)
        refuse<NothingToDifferentiate<All>>();
      if constexpr (sizeof...(Which) == 1) {
        return std::get<Which...>(arguments);
      } else {
        return All{std::get<Which>(arguments)...};
      }
    }
  }
};

/// Records `f`, and gives `then(pullback, inputs, chosen arguments, results)`. `inputs` are the chosen leaves, in
/// order.
template <class Choice, class F, class Then, class... S>
constexpr auto with_pullback(Builder& builder, const F& f, Then then, std::tuple<S...> arguments) {
  std::apply(
      [](auto&... argument) {
        std::size_t position = 0;
        const auto renew = [](auto& leaf) { leaf.detail_value = alias(leaf.detail_value); };
        ((Choice::has(position++) ? tree::for_each(renew, argument) : void()), ...);
      },
      arguments);
  const auto chosen = Choice::of(arguments);
  Vector<Value> inputs;
  tree::for_each([&](const auto& leaf) { inputs.push(leaf.detail_value); }, chosen);

  auto results =
      detail::to_symbols(builder, std::apply([&](auto&... x) { return detail::call_for_tree(f, x...); }, arguments));
  const Pullback pullback(builder, inputs);
  tree::for_each([&](auto& leaf) { leaf.detail_value = pullback.primal(leaf.detail_value); }, results);
  return then(pullback, inputs, chosen, results);
}

template <class X>
concept Loss = Symbolic<X> && X::rank == 0 && Floating<typename X::value_type>;

template <class X>
concept LossWithMore = requires { requires std::tuple_size<X>::value > 0 && Loss<std::tuple_element_t<0, X>>; };

template <class F, class Choice, bool WithValue>
struct Gradient {
  [[no_unique_address]] F function;

  template <class... S>
  constexpr auto trace(Builder& builder, const S&... arguments) const {
    const auto finish = []<class Results>(const Pullback& pullback, const Vector<Value>& inputs, const auto& chosen,
                                          const Results& results) {
      Vector<Value> slopes = inputs;
      if constexpr (Loss<Results> || LossWithMore<Results>) {
        const Value loss = std::get<0>(tree::leaves(results)).detail_value;
        slopes = pullback(loss, constant_like(loss, 1));
      } else {
        refuse<LossIsNotScalar<Results>>();
      }
      const Value* slope = slopes.begin();
      const auto gradient = tree::map([&]<class X>(const X& /*leaf*/) { return X(*slope++); }, chosen);
      if constexpr (WithValue) {
        return std::pair{results, gradient};
      } else {
        return gradient;
      }
    };
    return detail::with_pullback<Choice>(builder, function, finish, std::tuple<S...>{arguments...});
  }
};

template <class Y, class X>
constexpr auto jacobian_block(Value block) {
  if constexpr (Y::rank + X::rank > max_rank) {
    refuse<JacobianRankTooHigh<typename Y::shape_type, typename X::shape_type>>();
    return X(block);
  } else {
    constexpr Dims dims = [] {
      Dims both = dims_in<Y>;
      for (const Index extent : dims_in<X>) both.push_back(extent);
      return both;
    }();
    return SymbolOf<typename X::value_type, dims>(block);
  }
}

template <class F, class Choice>
struct Jacobian {
  [[no_unique_address]] F function;

  template <class... S>
  constexpr auto trace(Builder& builder, const S&... arguments) const {
    const auto finish = [](const Pullback& pullback, const Vector<Value>& inputs, const auto& chosen,
                           const auto& results) {
      const auto of_result = [&]<class Y>(const Y& y) {
        bool fits = true;
        for (const Value x : inputs) fits = fits && Y::rank + x.rank() <= max_rank;
        Vector<Value> blocks = inputs;
        if (fits) blocks = jacobians(pullback, inputs, y.detail_value);
        const Value* block = blocks.begin();
        return tree::map([&]<class X>(const X& /*leaf*/) { return jacobian_block<Y, X>(*block++); }, chosen);
      };
      return tree::map(of_result, results);
    };
    return detail::with_pullback<Choice>(builder, function, finish, std::tuple<S...>{arguments...});
  }
};

inline namespace WEFT_DETAIL_ARCH {

/// Makes a function of `Transform::trace`. On symbols it joins their graph, and on tensors it is compiled and run.
/// `Early` instantiates the user's function from here, so that an error in it has a short backtrace.
template <class Transform>
struct Transformed : Transform {
  template <class... A>
    requires((tree::leaf_count<A> + ... + 0) > 0)
  constexpr auto operator()(const A&... arguments) const {
    if constexpr ((HasSymbols<A> || ...)) {
      Builder& builder = detail::builder_in(arguments...);
      using Early [[maybe_unused]] = decltype(detail::call_for_tree(this->function, std::declval<SymbolsFor<A>&>()...));
      return this->trace(builder, detail::to_symbols(builder, arguments)...);
    } else {
      if constexpr (std::is_default_constructible_v<Transform> && (Data<A> && ...))
        using Early [[maybe_unused]] =
            decltype(detail::call_for_tree(this->function, std::declval<SymbolsFor<Traced<FormOf<A>>>&>()...));
      return weft::compile(*this)(arguments...);
    }
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// The gradient of `f` by its first argument, in that argument's structure. `grad<1>` chooses another, and `grad<0, 2>`
/// gives a tuple. `f` returns a floating value of rank 0, or a pair or tuple that starts with one.
template <std::size_t First = 0, std::size_t... More, class F>
  requires std::is_class_v<F> && (!TensorLike<F>)
[[nodiscard]] constexpr auto grad(F f) {
  return detail::Transformed<detail::Gradient<F, detail::Chosen<First, More...>, false>>{{std::move(f)}};
}

/// As `grad`, but the function gives a pair: all that `f` returns, and the gradient.
template <std::size_t First = 0, std::size_t... More, class F>
  requires std::is_class_v<F> && (!TensorLike<F>)
[[nodiscard]] constexpr auto value_and_grad(F f) {
  return detail::Transformed<detail::Gradient<F, detail::Chosen<First, More...>, true>>{{std::move(f)}};
}

/// The derivative of every element of `f`'s result by every element of the arguments chosen as for `grad`. The result's
/// axes come first, and its structure is outermost.
template <std::size_t First = 0, std::size_t... More, class F>
  requires std::is_class_v<F> && (!TensorLike<F>)
[[nodiscard]] constexpr auto jacobian(F f) {
  return detail::Transformed<detail::Jacobian<F, detail::Chosen<First, More...>>>{{std::move(f)}};
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
