// Concrete functions: one specialisation as a type, with the specs that it takes.
#pragma once

#include <cstddef>
#include <iosfwd>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/function/calls.hpp"

namespace weft {
namespace detail {

/// The spec that a leaf makes. A number stays one, so that it still takes a tensor's type; a variable, so that it can
/// be assigned to; and a placeholder, so that it is still a keyword.
template <class X>
struct ConcreteLeafImpl : std::conditional_t<Named<X>, std::type_identity<X>, LeafSpecImpl<X>> {};
template <Scalar X>
struct ConcreteLeafImpl<X> : FormOfImpl<X> {};
template <class X>
  requires is_variable<X>
struct ConcreteLeafImpl<X> : LikeImpl<Variable, typename X::value_type, typename X::shape_type> {};
template <class X>
using ConcreteLeaf = typename ConcreteLeafImpl<X>::type;

template <class X>
concept HasConcreteLeaf = requires { typename ConcreteLeaf<X>; };
template <class X>
struct MakesSpec : std::bool_constant<HasConcreteLeaf<X>> {};

/// A signature's `Wanted`, with what the argument `X` adds: the rank for an `AnyRank`, and which leaves are variables.
template <class Wanted, class X>
constexpr auto narrowed() {
  if constexpr (tree::Node<Wanted>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return std::type_identity<typename Structure<Wanted>::template With<
          typename decltype(narrowed<tree::Child<I, Wanted>, tree::Child<I, X>>())::type...>>{};
    }(tree::Positions<Wanted>{});
  } else if constexpr (is_variable<X> && !Named<Wanted> && !Scalar<Wanted>) {
    return LikeImpl<Variable, typename X::value_type, typename FormUnder<Wanted, X>::shape_type>{};
  } else if constexpr (Ranked<Wanted> || Scalar<Wanted> || std::is_same_v<Wanted, X>) {
    return std::type_identity<Wanted>{};
  } else {
    return LeafSpecImpl<FormUnder<Wanted, X>>{};
  }
}
template <class Wanted, class X>
using Narrowed = typename decltype(narrowed<Wanted, X>())::type;

/// Prints the type of a tree. It does not go through a struct's own `operator<<`, which may need data.
template <class X, class Stream>
void print_type(Stream& out) {
  if constexpr (std::is_same_v<X, Operation>) {
    out << "Operation";
  } else if constexpr (tree::Node<X> && !ExtensionType<X> && requires { X::value; }) {
    out << X{};
  } else if constexpr (tree::Node<X>) {
    if constexpr (ExtensionType<X>) out << X::detail_weft_names.printed;
    out << '(';
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      ((out << (I == 0 ? "" : ", ") << Structure<X>::template name<I> << (ExtensionType<X> ? "=" : ""),
        detail::print_type<tree::Child<I, X>>(out)),
       ...);
    }(tree::Positions<X>{});
    out << ')';
  } else if constexpr (Scalar<X>) {
    out << name_of(dtype_of<NumberType<X>>);
  } else {
    out << name_in<X> << (Named<X> ? ": " : "") << (is_variable<X> ? "Variable " : "") << LeafSpec<X>{};
  }
}

inline namespace WEFT_DETAIL_ARCH {

template <class F, class... Specs>
constexpr int count_kernels() {
  if constexpr (ranks_are_given<Specs...>())
    return plan_of<Source<F, 0, FormOf<Specs>...>>.fused_kernels;
  else
    return 0;
}

template <class F, class... Specs>
struct Concrete : Function<F, Signature<Specs...>> {
  /// How many loop nests it runs as.
  static constexpr int kernel_count = count_kernels<F, Specs...>();

  /// Prints `(a: int32[dyn], float32[2]) -> float32[2]`. With an `AnyRank`, the result is unknown and prints as `?`.
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, Concrete /*function*/) {
    detail::print_type<std::tuple<Specs...>>(out);
    out << " -> ";
    if constexpr (ranks_are_known<Specs...>)
      detail::print_type<typename Source<F, 0, FormOf<Specs>...>::Result>(out);
    else
      out << '?';
    return out;
  }
};

template <class F, class... A>
constexpr auto concrete_for(AnyArguments /*signature*/, const A&... arguments) {
  if constexpr (sizeof...(A) == 1 && (IsKeyword<A> && ...)) {
    return concrete_for<F>(AnyArguments{}, arguments.value...);
  } else if constexpr ((IsKeyword<A> || ...)) {
    refuse<KeywordsNeedNames<A...>>();
    return Refused{};
  } else if constexpr (!(tree::every_leaf<MakesSpec, A> && ...)) {
    refuse<NotAnArgument<A...>>();
    return Refused{};
  } else {
    return Concrete<F, tree::Map<ConcreteLeaf, A>...>{};
  }
}

template <class F, class... Specs, class... A>
constexpr auto concrete_for(Signature<Specs...> signature, const A&... arguments) {
  if constexpr (sizeof...(A) == 0) {
    return Concrete<F, Specs...>{};
  } else {
    const auto narrow = []<std::size_t... I, class... X>(std::index_sequence<I...>, const X&... x) {
      (expect_fit<Specs>(x, {}, name_in<Specs>, I), ...);
      return Concrete<F, Narrowed<Specs, X>...>{};
    };
    return detail::arrange(signature, std::index_sequence_for<Specs...>{}, narrow, arguments...);
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// One specialisation of the function whose type is `F`. It refuses arguments that do not fit `Specs`, and prints them.
template <class F, class... Specs>
using ConcreteFunction = detail::Concrete<std::remove_const_t<F>, std::remove_const_t<Specs>...>;

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
