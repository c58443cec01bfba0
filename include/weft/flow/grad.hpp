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

WEFT_DETAIL_MISTAKE(loss_is_not_scalar, shapes,
                    "grad: the function must return a floating value of rank 0, alone or first in a pair or tuple. "
                    "Reduce it with sum or mean, or use weft::jacobian.");
WEFT_DETAIL_REFUSAL(NoSuchArgument,
                    "grad or jacobian: the positions to differentiate by must be distinct, and less than the number of "
                    "arguments (last).");
WEFT_DETAIL_MISTAKE(nothing_to_differentiate, types,
                    "the arguments to differentiate by hold no floating values. Write 2.0 for 2, or "
                    "convert with weft::cast<T>(x).");
WEFT_DETAIL_REFUSAL(JacobianRankTooHigh, "jacobian: the result and the argument have more than 8 axes between them.");

template <class X>
    struct IsNotFloating : std::bool_constant < requires {
  requires !Inexact<typename X::value_type>;
}>{};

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
        refuse<Misuse<&nothing_to_differentiate, All>>();
      if constexpr (sizeof...(Which) == 1) {
        return std::get<Which...>(arguments);
      } else {
        return All{std::get<Which>(arguments)...};
      }
    }
  }
};

struct Alias : Callable<Alias> {
  static constexpr Value build(auto x) { return alias(x); }
};

/// A tree with a symbol for each leaf. Untyped ones stay if `Transform` takes them.
template <class Transform, class X>
constexpr auto symbols_for(Builder& builder, const X& x) {
  if constexpr (requires { Transform::takes_untyped; })
    return tree::map([&](const auto& leaf) { return detail::to_any_symbol(builder, leaf); }, x);
  else
    return detail::to_symbols(builder, x);
}

template <class Transform>
Vector<Value> derive_later(const Vector<Value>& inputs, Value y) {
  const Pullback pullback(*y.builder, inputs);
  return Transform::derive(pullback, inputs, pullback.primal(y));
}

/// Records `f`, and gives `then(derive, inputs, chosen arguments, results)`. `inputs` are the chosen leaves, in order,
/// and `derive(y)` gives `Transform::derive` of a result by each.
template <class Transform, class Choice, class F, class Then, class... S>
constexpr auto with_pullback(Builder& builder, const F& f, Then then, std::tuple<S...> arguments) {
  const int begin = builder.graph.nodes.size();
  const auto renew = []<class Leaf>(Leaf& leaf) {
    if constexpr (Untyped<Leaf>)
      leaf = Alias{}(leaf);
    else
      leaf.detail_value = alias(leaf.detail_value);
  };
  std::apply(
      [&](auto&... argument) {
        std::size_t position = 0;
        ((Choice::has(position++) ? tree::for_each(renew, argument) : void()), ...);
      },
      arguments);
  const auto chosen = Choice::of(arguments);
  Vector<Value> inputs;
  tree::for_each([&](const auto& leaf) { inputs.push(node_of(leaf)); }, chosen);

  auto results = detail::symbols_for<Transform>(
      builder, std::apply([&](auto&... x) { return detail::call_for_tree(f, x...); }, arguments));
  const bool waits = builder.is_observed() && builder.observer->defers(begin);
  const Vector<Value> no_inputs;  // GCC 12 would destroy a temporary in this conditional twice
  const Pullback pullback(builder, waits ? no_inputs : inputs);
  tree::for_each([&](auto& leaf) { node_of(leaf) = pullback.primal(node_of(leaf)); }, results);
  const auto derive = [&](Value y) {
    if (waits) return builder.observer->defer(&derive_later<Transform>, begin, inputs, y);
    return Transform::derive(pullback, inputs, y);
  };
  return then(derive, inputs, chosen, results);
}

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

constexpr Vector<Value> gradients(const Pullback& pullback, const Vector<Value>& inputs, Value loss) {
  if (!std::is_constant_evaluated()) check_loss(inputs, loss);
  return pullback(loss, constant_like(loss, 1));
}

template <class F, class Choice, bool WithValue>
struct Gradient {
  static constexpr bool takes_untyped = true;
  static constexpr auto derive = &gradients;

  [[no_unique_address]] F function;

  template <class... S>
  constexpr auto trace(Builder& builder, const S&... arguments) const {
    const auto finish = []<class Results>(const auto& derive, const Vector<Value>& inputs, const auto& chosen,
                                          const Results& results) {
      Vector<Value> slopes = inputs;
      if constexpr (Loss<Results> || LossWithMore<Results>) {
        const Value loss = node_of(std::get<0>(tree::leaves(results)));
        if (!std::is_constant_evaluated()) check_loss(inputs, loss);
        slopes = derive(loss);
      } else {
        refuse<Misuse<&loss_is_not_scalar, Results>>();
      }
      const Value* slope = slopes.begin();
      const auto gradient = tree::map([&]<class X>(const X& /*leaf*/) { return X(*slope++); }, chosen);
      if constexpr (WithValue) {
        return std::pair{results, gradient};
      } else {
        return gradient;
      }
    };
    return detail::with_pullback<Gradient, Choice>(builder, function, finish, std::tuple<S...>{arguments...});
  }
};

template <class Y, class X>
constexpr auto jacobian_block(Value block) {
  if constexpr (Complex<typename Y::value_type>) {
    refuse<Misuse<&no_complex_form, Y>>();
    return X(block);
  } else if constexpr (Y::rank + X::rank > max_rank) {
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
  static constexpr auto derive = &jacobians;

  [[no_unique_address]] F function;

  template <class... S>
  constexpr auto trace(Builder& builder, const S&... arguments) const {
    const auto finish = [](const auto& derive, const Vector<Value>& inputs, const auto& chosen, const auto& results) {
      const auto of_result = [&]<class Y>(const Y& y) {
        bool fits = true;
        for (const Value x : inputs) fits = fits && Y::rank + x.rank() <= max_rank;
        Vector<Value> blocks = inputs;
        if (fits) blocks = derive(y.detail_value);
        const Value* block = blocks.begin();
        return tree::map([&]<class X>(const X& /*leaf*/) { return jacobian_block<Y, X>(*block++); }, chosen);
      };
      return tree::map(of_result, results);
    };
    return detail::with_pullback<Jacobian, Choice>(builder, function, finish, std::tuple<S...>{arguments...});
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
      using Early [[maybe_unused]] = decltype(detail::call_for_tree(
          this->function, std::declval<decltype(detail::symbols_for<Transform>(builder, arguments))&>()...));
      return this->trace(builder, detail::symbols_for<Transform>(builder, arguments)...);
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
