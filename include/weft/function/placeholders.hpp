// Makes a function of an expression on placeholders.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "weft/function/signature.hpp"

namespace weft::detail {

template <class Found, class X>
struct AddPlaceholders {
  using type = Found;
};
template <class... Found, Named X>
  requires(!(std::is_same_v<Found, X> || ...))
struct AddPlaceholders<Signature<Found...>, X> {
  using type = Signature<Found..., X>;
};
template <class Found, class Op, class First, class... More>
struct AddPlaceholders<Found, Expr<Op, First, More...>> {
  template <class Sofar, class... X>
  struct Each {
    using type = Sofar;
  };
  template <class Sofar, class X, class... Rest>
  struct Each<Sofar, X, Rest...> : Each<typename AddPlaceholders<Sofar, X>::type, Rest...> {};

  using type = typename Each<Found, First, More...>::type;
};

/// The distinct placeholders of an expression, from left to right.
template <class E>
using PlaceholdersOf = typename AddPlaceholders<Signature<>, E>::type;

WEFT_DETAIL_REFUSAL(PlaceholderNotInSignature,
                    "compile: the expression uses a placeholder that the signature does not list.");

/// Takes one symbol for each of `Parameters`, and replays the expression on them. Its numbers become constants.
template <auto Expression, class... Parameters>
struct ExpressionFunction {
  template <class... S>
  constexpr auto operator()(const S&... symbols) const {
    Builder& builder = builder_of(symbols...);
    auto leaf = [&]<class X>(const X& x) {
      if constexpr (!Named<X>) {
        return ConstantLeaves{&builder}(x);
      } else if constexpr (constexpr std::size_t position = position_of<X>(); position == sizeof...(S)) {
        refuse<PlaceholderNotInSignature<X>>();
        return stand_in<typename X::value_type, dims_in<X>>(builder);
      } else {
        return SymbolFor<X>(std::get<position>(std::tie(symbols...)));
      }
    };
    return detail::replay(builder, Expression, leaf);
  }

 private:
  template <class X>
  static constexpr std::size_t position_of() {
    std::size_t position = 0;
    static_cast<void>(((!std::is_same_v<X, Parameters> && ++position > 0) && ...));
    return position;
  }
};

}  // namespace weft::detail
