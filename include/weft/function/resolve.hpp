// Finds the specialisation that a call needs, or the one error that says why there is none.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/function/signature.hpp"

namespace weft::detail {

WEFT_DETAIL_REFUSAL(ArgumentsDoNotMatch,
                    "the call must give each parameter of the signature one value, by position or by keyword.");
WEFT_DETAIL_REFUSAL(
    ArgumentDoesNotFit,
    "an argument (third) does not fit its place (first) in the signature (second): its structure, element "
    "type or shape differs (-1 is dyn).");
WEFT_DETAIL_REFUSAL(KeywordsNeeded,
                    "an expression has no order of parameters. Pass its placeholders by keyword, or list their types: "
                    "compile<expression, decltype(a), decltype(b)>().");
WEFT_DETAIL_REFUSAL(KeywordsNeedNames,
                    "keywords need a signature that names the parameters: compile<f, decltype(a), decltype(b)>().");
WEFT_DETAIL_REFUSAL(NotAnArgument,
                    "a compiled function takes tensors, views, expressions, numbers and Static values, and tuples and "
                    "extension types of them. A struct needs WEFT_EXTENSION_TYPE. For a container or an Eigen object, "
                    "pass weft::view(x).");

WEFT_DETAIL_REFUSAL(
    SpecHasNoData, "a spec or a placeholder has no data to run on. Pass a tensor. One on a device needs f.on(device).");
WEFT_DETAIL_REFUSAL(RankIsOpen, "AnyRank has a plan for each rank. Pass a value or a Spec to choose one.");

/// Stands for the lack of an input signature.
struct AnyArguments {};

template <class X>
struct IsNotSymbolic : std::bool_constant<!Symbolic<X> && !Untyped<X>> {};
template <class X>
concept HasSymbols = !tree::every_leaf<IsNotSymbolic, X>;

template <class X>
struct IsDescribed : std::bool_constant<HasData<X> || (Ranked<X> && !Symbolic<X>)> {};

/// Whether the arguments can be run on. If not, it refuses them.
template <class... X>
constexpr bool data_are_given() {
  if constexpr (!(Data<X> && ...)) refuse<SpecHasNoData<X...>>();
  return (Data<X> && ...);
}

/// Whether each leaf has a rank. If not, it refuses them.
template <class... X>
constexpr bool ranks_are_given() {
  if constexpr (!ranks_are_known<X...>) refuse<RankIsOpen<X...>>();
  return ranks_are_known<X...>;
}

/// The graph that the first symbol in some trees belongs to.
template <class... X>
constexpr Builder& builder_in(const X&... trees) {
  Builder* builder = nullptr;
  [[maybe_unused]] const auto look = [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (Symbolic<Leaf> || Untyped<Leaf>) builder = &builder_of(leaf);
  };
  (tree::for_each(look, trees), ...);
  return *builder;
}

template <class Wanted, class X, std::size_t Position>
constexpr bool argument_fits() {
  constexpr bool fits = tree::all_leaves<MayFit, Wanted, X>();
  if constexpr (!fits) refuse<ArgumentDoesNotFit<Count<Position>, Wanted, X>>();
  return fits;
}

template <class Wanted>
inline constexpr Wanted left_out{};

/// Argument `Source`, for a parameter of type `Wanted`.
template <class Wanted, std::size_t Source, class... A>
constexpr const auto& argument_for(const A&... arguments) {
  if constexpr (Source < sizeof...(A))
    return without_keyword(std::get<Source>(std::tie(arguments...)));
  else
    return left_out<Wanted>;
}

/// Puts the arguments in the signature's order, and calls `then(positions, arguments...)` if their types fit.
template <class... Specs, std::size_t... I, class Then, class... A>
constexpr auto arrange(Signature<Specs...> /*signature*/, std::index_sequence<I...> positions, Then then,
                       const A&... arguments) {
  using S = Signature<Specs...>;
  if constexpr (!S::template is_met_by<A...>()) {
    refuse<ArgumentsDoNotMatch<S, A...>>();
    return Refused{};
  } else {
    return [&]<class... X>(const X&... ordered) {
      if constexpr ((argument_fits<Specs, X, I>() && ...))
        return then(positions, ordered...);
      else
        return Refused{};
    }(argument_for<Specs, S::template source_of<A...>(I)>(arguments...)...);
  }
}

inline namespace WEFT_DETAIL_ARCH {

/// Resolves a call of `F`: calls `then(Specialisation<F, forms...>{}, arguments...)`, or on symbols, inlines `F`.
template <class F, class Then, class... A>
constexpr auto resolve(AnyArguments /*signature*/, Then then, const A&... arguments) {
  if constexpr (sizeof...(A) == 1 && (IsKeyword<A> && ...)) {
    return resolve<F>(AnyArguments{}, then, arguments.value...);
  } else if constexpr ((IsKeyword<A> || ...)) {
    refuse<KeywordsNeedNames<A...>>();
    return Refused{};
  } else if constexpr ((WasRefused<A> || ...)) {
    return Refused{};
  } else if constexpr ((HasSymbols<A> || ...)) {
    Builder& builder = builder_in(arguments...);
    return call_for_tree(F{}, detail::to_argument(builder, arguments)...);
  } else if constexpr (!(tree::every_leaf<IsDescribed, A> && ...)) {
    refuse<NotAnArgument<A...>>();
    return Refused{};
  } else if constexpr (WasRefused<decltype(detail::call_for_tree(F{}, std::declval<Traced<FormOf<A>>&>()...))>) {
    return Refused{};
  } else {
    return then(Specialisation<F, FormOf<A>...>{}, arguments...);
  }
}

template <class F, class... Specs, class Then, class... A>
constexpr auto resolve(Signature<Specs...> signature, Then then, const A&... arguments) {
  const auto admitted = [&]<std::size_t... I, class... X>(std::index_sequence<I...>, const X&... ordered) {
    if constexpr ((HasSymbols<X> || ...)) {
      Builder& builder = builder_in(ordered...);
      return call_for_tree(F{}, detail::admit_symbols<Specs>(builder, ordered)...);
    } else if constexpr (!ranks_are_given<X...>()) {
      return Refused{};
    } else if constexpr (WasRefused<ResultOf<F, FormUnder<Specs, X>...>>) {
      return Refused{};
    } else {
      return then(Specialisation<F, FormUnder<Specs, X>...>{}, detail::admit<Specs>(ordered, I)...);
    }
  };
  return detail::arrange(signature, std::index_sequence_for<Specs...>{}, admitted, arguments...);
}

/// The signature of an expression's placeholders, whose order means nothing to the caller.
template <class... Specs>
struct KeywordSignature : Signature<Specs...> {};

template <class F, class... Specs, class Then, class... A>
constexpr auto resolve(KeywordSignature<Specs...> /*signature*/, Then then, const A&... arguments) {
  if constexpr (sizeof...(Specs) > 1 && !(IsKeyword<A> && ...)) {
    refuse<KeywordsNeeded<Specs...>>();
    return Refused{};
  } else {
    return resolve<F>(Signature<Specs...>{}, then, arguments...);
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
