// Calls a user's function on symbols, with one error if it does not take them or does not compile.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/ops/refused.hpp"

namespace weft::detail {

WEFT_DETAIL_REFUSAL(NotCallable,
                    "the function (first) cannot be called on symbols for these arguments. Check their number. Each "
                    "parameter that receives a tensor or a run-time number must be auto.");

struct Unmatched {
  bool matches_no_overload;
};

/// `F`, with a last resort among its overloads. It tells wrong arguments from an error in the body.
template <class F>
struct OrUnmatched : F {
  using F::operator();
  template <class = void>
  Unmatched operator()(...) const volatile;
};

template <class F>
using Trial = std::conditional_t<std::is_class_v<F> && !std::is_final_v<F>, OrUnmatched<F>, F>;

[[gnu::error("weft: the call of a traced function is ambiguous, deleted or ill-formed")]] void call_is_ill_formed();

/// For a function whose body has had its error already. If it has not, the build goes on to emit this, and stops there.
template <class F>
struct IllFormed {
  [[gnu::used]] static void report() { call_is_ill_formed(); }
};

/// Calls `f`, and makes an empty tuple of a `void` result.
template <class F, class... A>
constexpr auto call_for_tree(const F& f, A&&... arguments) {
  if constexpr (requires(const Trial<F>& trial) { trial(std::declval<A>()...).matches_no_overload; }) {
    return refused<NotCallable<F, std::remove_cvref_t<A>...>>();
  } else if constexpr (!requires { f(std::declval<A>()...); }) {
    return refused<IllFormed<F>>();
  } else if constexpr (std::is_void_v<decltype(f(std::declval<A>()...))>) {
    f(std::forward<A>(arguments)...);
    return std::tuple<>{};
  } else {
    return f(std::forward<A>(arguments)...);
  }
}

}  // namespace weft::detail
