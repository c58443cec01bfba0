// Routes a call with an extension value among its arguments to that type's handler.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/base/refusal.hpp"
#include "weft/ops/families.hpp"
#include "weft/tree/extension.hpp"

namespace weft {

/// Specialise this to make weft's functions and operators work on an extension type. Each member is optional:
///
///     static constexpr auto unary(auto op, const auto& x);                            // every unary elementwise one
///     static constexpr auto binary(auto op, const auto& x, const auto& y);            // every binary elementwise one
///     static constexpr auto call(weft::op::Matmul op, const auto& a, const auto& b);  // one function
///     static constexpr auto call(weft::ReductionOp auto op, const auto& x);           // a family of them
///     static constexpr auto list(auto op, const auto& xs);                            // stack or concat of a range
///
/// Any one of the arguments may be the extension value. The leftmost with a matching handler gets the call, and `call`
/// beats `unary` and `binary`, whose `op` comes with further arguments, such as the bounds of `clip`, already bound.
template <class X>
struct Dispatch {};

namespace detail {

WEFT_DETAIL_REFUSAL(NoHandler,
                    "this function has no handler for this extension type. Specialise weft::Dispatch for the type, "
                    "with call(op, arguments...), or for elementwise functions with unary(op, x) or binary(op, x, y).");

/// An op together with its settings, such as the bounds of `clip`. It keeps them alive as an expression would.
template <class Op, class... Settings>
struct BoundOp {
  std::tuple<Settings...> settings;

  // Not an aggregate, so that a handler which makes a fresh `Op{}` cannot silently lose the settings.
  constexpr explicit BoundOp(Settings... given) : settings(std::move(given)...) {}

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
    return BoundOp<Op, Kept<const Settings&>...>(detail::keep(settings)...);
}

struct Unhandled {};

template <class Handlers, class Op, class X, class... Settings>
constexpr auto try_unary(const X& x, const Settings&... settings) {
  if constexpr (requires {
                  requires !(ExtensionType<Settings> || ...);
                  Handlers::unary(detail::bind_settings<Op>(settings...), x);
                })
    return Handlers::unary(detail::bind_settings<Op>(settings...), x);
  else
    return Unhandled{};
}

template <class Handlers, class Op, class X, class Y, class... Settings>
constexpr auto try_binary(const X& x, const Y& y, const Settings&... settings) {
  if constexpr (requires {
                  requires !(ExtensionType<Settings> || ...);
                  Handlers::binary(detail::bind_settings<Op>(settings...), x, y);
                })
    return Handlers::binary(detail::bind_settings<Op>(settings...), x, y);
  else
    return Unhandled{};
}

template <class Handlers, class Op, class... A>
constexpr auto try_handlers(const A&... arguments) {
  if constexpr (requires { Handlers::call(Op{}, arguments...); })
    return Handlers::call(Op{}, arguments...);
  else if constexpr (requires { requires Op::detail_inputs == 1; })
    return detail::try_unary<Handlers, Op>(arguments...);
  else if constexpr (requires { requires Op::detail_inputs == 2; })
    return detail::try_binary<Handlers, Op>(arguments...);
  else
    return Unhandled{};
}

/// Refuses a call, and returns the likeliest kind of result, so that the code which uses it gives no further error.
template <class Op, std::size_t Position, class... A>
constexpr auto refuse_call(const A&... arguments) {
  refuse<NoHandler<Op, Dispatch<std::tuple_element_t<Position, std::tuple<A...>>>>>();
  if constexpr (ReductionOp<Op> && ((tree::leaf_count<A> > 0) && ...))
    return Op{}(std::get<0>(tree::leaves(arguments))...);
  else
    return std::get<Position>(std::tie(arguments...));
}

/// Offers the call to the types of the arguments from `I` on. `First` is the first extension value's position so far.
template <class Op, std::size_t I, std::size_t First, class... A>
constexpr auto find_handler(const A&... arguments) {
  using X = std::tuple_element_t<I, std::tuple<A..., void>>;
  if constexpr (I == sizeof...(A))
    return detail::refuse_call<Op, First>(arguments...);
  else if constexpr (!ExtensionType<X>)
    return detail::find_handler<Op, I + 1, First>(arguments...);
  else if constexpr (std::is_same_v<decltype(detail::try_handlers<Dispatch<X>, Op>(arguments...)), Unhandled>)
    return detail::find_handler<Op, I + 1, (I < First ? I : First)>(arguments...);
  else
    return detail::try_handlers<Dispatch<X>, Op>(arguments...);
}

template <class Op, class... A>
constexpr auto dispatch(const A&... arguments) {
  (detail::validate(arguments), ...);
  return detail::find_handler<Op, 0, sizeof...(A)>(arguments...);
}

}  // namespace detail
}  // namespace weft
