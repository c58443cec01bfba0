// Routes a call with an extension value among its arguments to that type's handler.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/base/refusal.hpp"
#include "weft/tree/extension.hpp"

namespace weft {

/// Specialise this to make weft's functions and operators work on an extension type. Each member is optional:
///
///     static constexpr auto call(weft::op::Matmul op, const auto& a, const auto& b);  // one function
///     static constexpr auto unary(auto op, const auto& x);                            // every unary elementwise one
///     static constexpr auto binary(auto op, const auto& x, const auto& y);            // every binary elementwise one
///
/// The leftmost argument with a matching handler gets the call, and `call` beats the other two.
template <class X>
struct Dispatch {};

namespace detail {

WEFT_DETAIL_REFUSAL(
    NoHandler,
    "this function has no handler for this extension type. Specialise weft::Dispatch for the type, with "
    "call(op, arguments...), or for elementwise functions with unary(op, x) or binary(op, x, y).");

/// How many leading arguments of an elementwise op are its inputs, or 0 for any other op. The rest are settings.
template <class Op>
inline constexpr std::size_t elementwise_inputs = [] {
  if constexpr (requires { Op::detail_inputs; })
    return Op::detail_inputs;
  else
    return std::size_t{0};
}();

/// An op together with its settings, such as the bounds of `clip`.
template <class Op, class... Settings>
struct BoundOp {
  std::tuple<const Settings&...> settings;

  template <class... X>
  constexpr auto operator()(X&&... x) const {
    return std::apply([&](const Settings&... setting) { return Op{}(std::forward<X>(x)..., setting...); }, settings);
  }
};

template <class Op, class... Settings>
constexpr auto bind_settings(const Settings&... settings) {
  if constexpr (sizeof...(Settings) == 0)
    return Op{};
  else
    return BoundOp<Op, Settings...>{{settings...}};
}

struct Unhandled {};

template <class Handlers, class Op, class X, class... Settings>
constexpr auto try_unary(const X& x, const Settings&... settings) {
  if constexpr (!(ExtensionType<Settings> || ...) && requires { Handlers::unary(bind_settings<Op>(settings...), x); })
    return Handlers::unary(bind_settings<Op>(settings...), x);
  else
    return Unhandled{};
}

template <class Handlers, class Op, class... A>
constexpr auto try_handlers(const A&... arguments) {
  if constexpr (requires { Handlers::call(Op{}, arguments...); }) {
    return Handlers::call(Op{}, arguments...);
  } else if constexpr (elementwise_inputs<Op> == 1) {
    return try_unary<Handlers, Op>(arguments...);
  } else if constexpr (requires {
                         requires elementwise_inputs<Op> == 2;
                         Handlers::binary(Op{}, arguments...);
                       }) {
    return Handlers::binary(Op{}, arguments...);
  } else {
    return Unhandled{};
  }
}

/// `Refused` is the first extension argument so far, which also stands in for the result if nothing handles the call.
template <class Op, std::size_t I = 0, std::size_t Refused = ~std::size_t{0}, class... A>
constexpr auto dispatch(const A&... arguments) {
  if constexpr (I == sizeof...(A)) {
    refuse<NoHandler<Op, std::tuple_element_t<Refused, std::tuple<A...>>>>();
    return std::get<Refused>(std::tie(arguments...));
  } else if constexpr (typedef std::tuple_element_t<I, std::tuple<A...>> X;
                       !ExtensionType<X>) {  // NOLINT(*-using): C++23
    return dispatch<Op, I + 1, Refused>(arguments...);
  } else if constexpr (std::is_same_v<decltype(try_handlers<Dispatch<X>, Op>(arguments...)), Unhandled>) {
    return dispatch<Op, I + 1, (I < Refused ? I : Refused)>(arguments...);
  } else {
    return try_handlers<Dispatch<X>, Op>(arguments...);
  }
}

}  // namespace detail
}  // namespace weft
