// `compile`: makes a compiled function of a lambda or an expression.
#pragma once

#include <type_traits>
#include <utility>

#include "weft/function/assign.hpp"
#include "weft/function/concrete.hpp"
#include "weft/function/placeholders.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(FunctionCaptures,
                    "compile or grad: the function captures something, but it is traced while the program is built. "
                    "Write [], and pass the data as arguments.");

template <auto Function>
struct FunctionConstant {
  template <class... A>
  constexpr auto operator()(A&&... arguments) const -> decltype(Function(std::forward<A>(arguments)...)) {
    return Function(std::forward<A>(arguments)...);
  }
};

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// What `compile` returns: an empty value that specialises `F` for each set of argument types that it meets.
template <class F, class Signature = detail::AnyArguments>
struct CompiledFunction : detail::Function<F, Signature> {
  /// The specialisation for some values or specs. With an input signature, it checks them, and needs none.
  template <class... A>
  [[nodiscard]] constexpr auto get_concrete_function(const A&... arguments) const {
    return detail::concrete_for<F>(Signature{}, arguments...);
  }
};

/// Compiles a lambda without captures, optionally for an input signature of specs or placeholders.
template <class... Specs, class F>
  requires(!TensorLike<F>)
[[nodiscard]] constexpr auto compile(const F& /*function*/) {
  using Signature =
      std::conditional_t<sizeof...(Specs) == 0, detail::AnyArguments, detail::Signature<std::remove_const_t<Specs>...>>;
  if constexpr (std::is_empty_v<F> && std::is_default_constructible_v<F>) {
    return CompiledFunction<F, Signature>{};
  } else {
    detail::refuse<detail::FunctionCaptures<F>>();
    return [](const auto&...) { return detail::Refused{}; };
  }
}

/// Compiles a function, or an expression on placeholders, optionally for an input signature.
template <auto Function, class... Specs>
[[nodiscard]] constexpr auto compile() {
  using F = std::remove_const_t<decltype(Function)>;
  if constexpr (!TensorLike<F> && std::is_empty_v<F>) {
    return weft::compile<Specs...>(Function);
  } else if constexpr (!TensorLike<F>) {
    return weft::compile<Specs...>(detail::FunctionConstant<Function>{});
  } else if constexpr (sizeof...(Specs) > 0) {
    return weft::compile<Specs...>(detail::ExpressionFunction<Function, std::remove_const_t<Specs>...>{});
  } else {
    return []<class... Found>(detail::Signature<Found...>) {
      return CompiledFunction<detail::ExpressionFunction<Function, Found...>, detail::KeywordSignature<Found...>>{};
    }(detail::PlaceholdersOf<F>{});
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
