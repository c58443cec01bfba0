// What the functions that transform another share: choosing its arguments, recording it, and calling the outcome.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/flow/construct.hpp"
#include "weft/graph/marks.hpp"

namespace weft::detail {

/// A lambda, a compiled function or another object that can be called.
template <class F>
concept FunctionObject = std::is_class_v<F> && !TensorLike<F>;

WEFT_DETAIL_REFUSAL(NoSuchArgument,
                    "the positions to differentiate by must be distinct, and less than the number of "
                    "arguments (last).");
WEFT_DETAIL_MISTAKE(nothing_to_differentiate, types,
                    "the arguments to differentiate by hold no floating values. Write 2.0 for 2, or "
                    "convert with weft::cast<T>(x).");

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

struct MakeUnknown : Callable<MakeUnknown> {
  static constexpr Value build(auto x) { return unknown(x); }
};

/// A tree with a symbol for each leaf. Untyped ones stay if `Transform` takes them.
template <class Transform, class X>
constexpr auto symbols_for(Builder& builder, const X& x) {
  if constexpr (requires { Transform::takes_untyped; })
    return tree::map([&](const auto& leaf) { return detail::to_any_symbol(builder, leaf); }, x);
  else
    return detail::to_symbols(builder, x);
}

/// A call of a function, whose chosen arguments are nodes of their own.
template <class Arguments, class Results>
struct Recording {
  int begin;             // its first node
  Vector<Value> inputs;  // the chosen leaves, in order
  Arguments chosen;
  Results results;
};

template <class X>
constexpr Vector<Value> nodes_of(const X& x) {
  Vector<Value> nodes;
  tree::for_each([&](const auto& leaf) { nodes.push(node_of(leaf)); }, x);
  return nodes;
}

/// The structure and the types of `like` around the next nodes.
template <class X>
constexpr X with_nodes(X like, const Value* next) {
  tree::for_each([&](auto& leaf) { node_of(leaf) = *next++; }, like);
  return like;
}

template <bool KeepsIndices, class X>
constexpr void take_derivatives(X& x, const Value*& next) {
  if constexpr (tree::Node<X>) {
    constexpr bool keeps = KeepsIndices || requires { requires X::derivative_keeps_indices; };
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (detail::take_derivatives<keeps>(tree::child<I>(x), next), ...);
    }(tree::Positions<X>{});
  } else if (const Value given = *next++; !KeepsIndices || is_floating(given.dtype())) {
    node_of(x) = given;
  }
}

/// The same for the derivatives of `x`. Offsets or a mask that say where its values lie, do so for those too.
template <class X>
constexpr X with_derivatives(X x, const Value* next) {
  detail::take_derivatives<false>(x, next);
  return x;
}

template <class Transform, class Choice, class F, class... S>
constexpr auto record(Builder& builder, const F& f, std::tuple<S...> arguments) {
  const int begin = builder.graph.nodes.size();
  const auto renew = []<class Leaf>(Leaf& leaf) {
    if constexpr (Untyped<Leaf>)
      leaf = MakeUnknown{}(leaf);
    else
      leaf.detail_value = unknown(leaf.detail_value);
  };
  std::apply(
      [&](auto&... argument) {
        std::size_t position = 0;
        ((Choice::has(position++) ? tree::for_each(renew, argument) : void()), ...);
      },
      arguments);
  auto chosen = Choice::of(arguments);
  auto results = detail::symbols_for<Transform>(
      builder, std::apply([&](auto&... x) { return detail::call_for_tree(f, x...); }, arguments));
  return Recording<decltype(chosen), decltype(results)>{begin, detail::nodes_of(chosen), chosen, results};
}

/// A number stands for itself everywhere, and what is not floating takes no derivative.
template <class X, class G>
struct IsDerivativeOf : std::bool_constant<!Inexact<typename X::value_type> || Weak<G> ||
                                           (std::is_same_v<typename X::value_type, typename G::value_type> &&
                                            compatible(dims_in<X>, dims_in<G>))> {};

/// The node of a tangent or a cotangent that a user has given for `x`, or a default `Value` if `x` takes none.
template <class X, class G>
constexpr Value derivative_for(const X& x, const G& given, const char* operation, const char* problem) {
  if constexpr (!Inexact<typename X::value_type>)
    return {};
  else if constexpr (Weak<G>)
    return stretch(Argument(given.detail_value, true).computed_as(x.detail_value.dtype()), x.detail_value.shape(), {});
  else
    return expect_shape(unrounded(given.detail_value), x.detail_value.shape(), operation, problem);
}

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
      if constexpr (!requires { Transform::changes_arguments; })
        using Early [[maybe_unused]] = decltype(detail::call_for_tree(
            this->function, std::declval<decltype(detail::symbols_for<Transform>(builder, arguments))&>()...));
      return this->trace(builder, detail::symbols_for<Transform>(builder, arguments)...);
    } else {
      if constexpr (std::is_default_constructible_v<Transform> && (Data<A> && ...) &&
                    !requires { Transform::changes_arguments; })
        using Early [[maybe_unused]] =
            decltype(detail::call_for_tree(this->function, std::declval<SymbolsFor<Traced<FormOf<A>>>&>()...));
      return weft::compile(*this)(arguments...);
    }
  }
};

}  // namespace WEFT_DETAIL_ARCH

}  // namespace weft::detail
