// `AnyFunction`: a compiled function whose type shows only its signature.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/function/compile.hpp"

namespace weft {
namespace detail {

/// How a leaf of a signature is handed to code that was compiled elsewhere.
template <class Wanted>
struct PassedLeafImpl : LikeImpl<View, const typename Wanted::value_type, typename Wanted::shape_type> {};
template <class Wanted>
  requires Scalar<Wanted> || is_variable<Wanted>
struct PassedLeafImpl<Wanted> : std::type_identity<Wanted> {};
template <class Wanted>
using PassedLeaf = typename PassedLeafImpl<Wanted>::type;
template <class Wanted>
using Passed = tree::Map<PassedLeaf, Wanted>;

/// `x` with leaves that convert to those of `Passed<Wanted>`. Only a strided view is copied.
template <class Wanted, class X>
auto make_dense(const X& x) {
  if constexpr (tree::Node<Wanted>) {
    return tree::assemble<Wanted>([&]<std::size_t I>(tree::Position<I>) {
      return detail::make_dense<tree::Child<I, Wanted>>(tree::child<I>(x));
    });
  } else if constexpr (Scalar<Wanted> && !Scalar<X>) {
    return x.item();
  } else if constexpr (Scalar<Wanted> || is_variable<Wanted>) {
    return static_cast<Wanted>(x);
  } else if constexpr (Scalar<X>) {
    return Tensor<typename Wanted::value_type>(static_cast<typename Wanted::value_type>(x));
  } else if constexpr (Dense<X>) {
    return PassedLeaf<Wanted>(x);
  } else {
    return Like<Tensor, typename Wanted::value_type, Wanted>(x);
  }
}

template <class Wanted, class X>
Passed<Wanted> pass(const X& dense) {
  return tree::convert<Passed<Wanted>>(dense);
}

}  // namespace detail

template <class Signature>
class AnyFunction;

/// Holds any compiled function from `Specs`, of known ranks, to `Result`, a tensor or a tree of them. The function is
/// traced and compiled where it is converted to this, so a file that only calls it pays for neither.
template <class Result, class... Specs>
  requires detail::ranks_are_known<Specs...>
class AnyFunction<Result(Specs...)> {
 public:
  template <class F, class S>
  constexpr AnyFunction(const detail::Function<F, S>& /*function*/)
      : run_([](Workspace* workspace, Result& result, const detail::Passed<Specs>&... x) {
          const detail::Function<F, S> function;
          workspace == nullptr ? function.into(result, x...) : function.with(*workspace).into(result, x...);
        }),
        make_workspace_([](const detail::Passed<Specs>&... x) { return detail::Function<F, S>{}.workspace(x...); }) {}

  /// Runs the function, and returns its results.
  template <class... A>
  Result operator()(const A&... arguments) const {
    Result result{};
    into(result, arguments...);
    return result;
  }

  /// Runs the function into `result`, whose tensors are resized if need be.
  template <class... A>
  void into(Result& result, const A&... arguments) const {
    admitted([&](const auto&... x) { run_(workspace_, result, x...); }, arguments...);
  }

  /// All the scratch memory that a call on these arguments, or on smaller ones, needs.
  template <class... A>
  [[nodiscard]] Workspace workspace(const A&... arguments) const {
    Workspace made;
    admitted([&](const auto&... x) { made = make_workspace_(x...); }, arguments...);
    return made;
  }

  /// The same function, taking its scratch memory from `workspace`.
  [[nodiscard]] AnyFunction with(Workspace& workspace) const {
    AnyFunction bound = *this;
    bound.workspace_ = &workspace;
    return bound;
  }

 private:
  template <class Then, class... A>
  static void admitted(const Then& then, const A&... arguments) {
    using namespace detail;
    const auto call = [&]<std::size_t... I, class... X>(std::index_sequence<I...>, const X&... x) {
      if constexpr (data_are_given<X...>()) then(pass<Specs>(make_dense<Specs>(admit<Specs>(x, I)))...);
      return true;
    };
    detail::arrange(Signature<Specs...>{}, std::index_sequence_for<Specs...>{}, call, arguments...);
  }

  void (*run_)(Workspace*, Result&, const detail::Passed<Specs>&...);
  Workspace (*make_workspace_)(const detail::Passed<Specs>&...);
  Workspace* workspace_ = nullptr;
};

}  // namespace weft
