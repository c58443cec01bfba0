// `compile_and_run`: one call, with the results in the form of TensorFlow's `xla.experimental.compile`.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/function/compile.hpp"

namespace weft {

/// What `compile_and_run` returns for a function without results. Its assignments have been made.
struct NoOp {};

namespace detail {

WEFT_DETAIL_REFUSAL(OperationMisplaced,
                    "compile_and_run: operations must come last in the outermost tuple, after all the values.");

template <class X>
constexpr bool has_operation() {
  if constexpr (tree::Node<X>) {
    return []<std::size_t... I>(std::index_sequence<I...>) {
      return (std::is_same_v<X, Operation> || ... || has_operation<tree::Child<I, X>>());
    }(tree::Positions<X>{});
  } else {
    return false;
  }
}

/// How many children a result has before the operations at its end.
template <class X, std::size_t... I>
constexpr std::size_t count_values(std::index_sequence<I...> /*positions*/) {
  std::size_t count = 0;
  ((count = std::is_same_v<tree::Child<I, X>, Operation> ? count : I + 1), ...);
  return count;
}

template <class X, std::size_t... I>
constexpr auto first_children(X& result, std::index_sequence<I...> /*positions*/) {
  using Values = std::tuple<tree::Child<I, X>...>;
  if constexpr (ExtensionType<X> || has_operation<Values>()) refuse<OperationMisplaced<X>>();
  return Values(std::move(tree::child<I>(result))...);
}

template <class X>
constexpr auto as_outputs(X result) {
  if constexpr (tree::leaf_count<X> == 0 && !WasRefused<X>) {
    return NoOp{};
  } else if constexpr (!tree::Node<X>) {
    return std::tuple<X>(std::move(result));
  } else if constexpr (!has_operation<X>()) {
    return result;
  } else {
    return detail::first_children(result, std::make_index_sequence<count_values<X>(tree::Positions<X>{})>{});
  }
}

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// Compiles `function` and runs it. A lone tensor comes back in a tuple, and any other structure as it is, less the
/// operations at its end. Nothing, or only operations, gives `NoOp`.
template <class F, class... A>
  requires std::is_class_v<F> && (!TensorLike<F>)
constexpr auto compile_and_run(const F& function, const A&... arguments) {
  return detail::as_outputs(weft::compile(function)(arguments...));
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft
