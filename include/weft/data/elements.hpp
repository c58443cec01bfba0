// Turns what users hand to a dataset into its elements, and hands elements to users' functions.
#pragma once

#include <cstddef>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/flow/batching.hpp"
#include "weft/function/compile.hpp"

namespace weft::detail {

/// A tensor, or a tuple or a struct of tensors.
template <class E>
concept DatasetElement = tree::every_leaf<IsTensorLeaf, E>;

template <class X>
struct OwnedLeafImpl : LikeImpl<Tensor, typename X::value_type, typename X::shape_type> {};
template <Scalar X>
struct OwnedLeafImpl<X> : std::type_identity<Tensor<NumberType<X>>> {};
template <class X>
using OwnedLeaf = typename OwnedLeafImpl<X>::type;

/// The element type that holds a tree of tensors, views, expressions, numbers or specs.
template <class X>
using ElementFor = tree::Map<OwnedLeaf, X>;

/// `x` with a tensor for each leaf. The tensors of an rvalue are moved.
template <class X>
ElementFor<X> to_element(X&& x) {
  if constexpr (tree::every_leaf<IsNotLazy, X>) {
    const auto own = []<class Leaf>(Leaf&& leaf) {
      using Result = OwnedLeaf<std::remove_cvref_t<Leaf>>;
      if constexpr (Scalar<Leaf>)
        return Result(static_cast<typename Result::value_type>(leaf));
      else
        return Result(std::forward<Leaf>(leaf));
    };
    return tree::map(own, std::forward<X>(x));
  } else {
    // All at once, so that the fields share their work.
    return tree::convert<ElementFor<X>>(weft::eval(x));
  }
}

/// What a dataset keeps of `x`: the same as an expression would, with whatever is lazy computed.
template <class X>
auto to_kept(X&& x) {
  const auto keep = []<class Leaf>(Leaf&& leaf) {
    if constexpr (Stored<Leaf>)
      return detail::keep(std::forward<Leaf>(leaf));
    else
      return detail::keep(detail::to_element(leaf));
  };
  auto kept = tree::map(keep, std::forward<X>(x));
  detail::validate(kept);
  return std::make_shared<const decltype(kept)>(std::move(kept));
}

template <class... Specs>
constexpr bool has_one_parameter(Signature<Specs...> /*signature*/) {
  return sizeof...(Specs) == 1;
}

// A compiled function accepts any call and refuses a bad one later, so the question goes to what it was made of.
template <class E, class Self, class F, class S>
constexpr auto takes_whole(const Calls<Self, F, S>* /*function*/) {
  if constexpr (std::is_same_v<S, AnyArguments>)
    return std::is_invocable<F, Traced<FormOf<std::remove_cvref_t<E>>>&>{};
  else
    return std::bool_constant<detail::has_one_parameter(S{})>{};
}

/// Whether `E` is a tuple that `F` takes as several arguments.
template <class F, class E>
constexpr bool spreads() {
  if constexpr (!requires { std::tuple_size<std::remove_cvref_t<E>>::value; })
    return false;
  else if constexpr (requires(F* f) { detail::takes_whole<E>(f); })
    return !decltype(detail::takes_whole<E>(std::declval<F*>()))::value;
  else
    return !std::is_invocable_v<F&, E>;
}

WEFT_DETAIL_REFUSAL(NotCallableOnElement,
                    "map or filter: the function (first) takes neither the dataset's element (second) nor, if that is "
                    "a tuple, its parts.");

template <class F, class E, std::size_t... I>
constexpr bool takes_parts(std::index_sequence<I...> /*positions*/) {
  return std::is_invocable_v<F&, decltype(std::get<I>(std::declval<E>()))...>;
}

template <class F, class E>
constexpr bool takes_element() {
  if constexpr (spreads<F, E>())
    return detail::takes_parts<F, E>(tree::Positions<E>{});
  else
    return std::is_invocable_v<F&, E>;
}

template <class F, class E>
auto call_on_element(F& f, E&& element) {
  if constexpr (!takes_element<F, E>()) {
    refuse<NotCallableOnElement<F, std::remove_cvref_t<E>>>();
    return Refused{};
  } else if constexpr (spreads<F, E>()) {
    return std::apply(f, std::forward<E>(element));
  } else {
    return f(std::forward<E>(element));
  }
}

WEFT_DETAIL_REFUSAL(NotAnElement,
                    "map: the function must return a tensor, a view, an expression or a number, or a tuple or an "
                    "extension type of them.");
WEFT_DETAIL_REFUSAL(NotAVerdict, "filter: the function must return a bool, or a bool tensor of rank 0.");

/// `f(element)`, as an element.
template <class F, class E>
auto mapped_element(F& f, E element) {
  using Result = decltype(detail::call_on_element(f, std::move(element)));
  if constexpr (Data<Result>) {
    auto result = detail::to_element(detail::call_on_element(f, std::move(element)));
    detail::validate(result);
    return result;
  } else {
    if constexpr (!std::is_same_v<Result, Refused>) refuse<NotAnElement<Result>>();
    return element;
  }
}

template <class F, class E>
bool is_wanted(F& predicate, const E& element) {
  using Result = decltype(detail::call_on_element(predicate, element));
  if constexpr (std::is_same_v<Result, bool>) {
    return detail::call_on_element(predicate, element);
  } else if constexpr (requires { requires HasData<Result> && Fits<Result, bool>; }) {
    return Tensor<bool>(detail::call_on_element(predicate, element)).item();
  } else {
    if constexpr (!std::is_same_v<Result, Refused>) refuse<NotAVerdict<Result>>();
    return false;
  }
}

}  // namespace weft::detail
