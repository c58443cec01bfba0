// `cond`: runs one of two branches.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/flow/construct.hpp"
#include "weft/graph/build/regions.hpp"

namespace weft {
namespace detail {

WEFT_DETAIL_REFUSAL(NotACondition, "a condition must be one bool, of rank 0. Reduce a mask with all or any.");
WEFT_DETAIL_REFUSAL(BranchesDiffer,
                    "cond: the branches must return one structure, with the same element types and ranks.");

/// The node of a rank-0 bool.
template <class X>
constexpr Value to_condition(Builder& builder, const X& x) {
  if constexpr (requires {
                  requires !tree::Node<X>;
                  requires SymbolFor<X>::rank == 0 && std::is_same_v<typename SymbolFor<X>::value_type, bool>;
                }) {
    return detail::to_symbol(builder, x).detail_value;
  } else {
    refuse<NotACondition<X>>();
    return builder.constant(DType::boolean, 0);
  }
}

/// The symbol that a leaf becomes. Unlike `SymbolFor`, it leaves a number in a graph weak.
template <class X>
using LeafSymbol = std::conditional_t<Weak<X>, X, SymbolFor<X>>;

/// What two branches' leaves have in common, if anything.
template <class First, class Second, class A = LeafSymbol<First>, class B = LeafSymbol<Second>>
struct Merged {
  using T = CommonElement<A, B>;
  static constexpr bool value = A::rank == B::rank && can_be<A, T> && can_be<B, T>;

  static constexpr Dims dims = common_dims(dims_in<A>, dims_in<B>);
  using Traced = std::conditional_t<Weak<A> && Weak<B>, Number<T>, SymbolOf<T, dims>>;
  using Eager = std::conditional_t<Scalar<First> && Scalar<Second>, T, WithDims<Tensor, T, dims>>;
};
template <class A, class B>
struct Mergeable : std::bool_constant<Merged<A, B>::value> {};

/// The structure of `x`, which is an `A` or a `B`, around `f(Merged<leaf of A, leaf of B>{}, leaf)`.
template <class A, class B, class F, class X>
constexpr auto map_merged(const F& f, const X& x) {
  if constexpr (tree::Node<A>) {
    return tree::assemble<A>([&]<std::size_t I>(tree::Position<I>) {
      return detail::map_merged<tree::Child<I, A>, tree::Child<I, B>>(f, tree::child<I>(x));
    });
  } else {
    return f(Merged<A, B>{}, x);
  }
}

/// One branch's result as symbols of the types that both have in common.
template <class A, class B, class X>
constexpr auto merged_symbols(Builder& builder, const X& x) {
  return detail::map_merged<A, B>(
      [&]<class M>(M, const auto& leaf) {
        return typename M::Traced(value_as<typename M::T>(detail::to_symbol(builder, leaf)));
      },
      x);
}

template <class A, class B, class X>
constexpr auto merged_tensors(const X& x) {
  return detail::map_merged<A, B>(
      []<class M, class Leaf>(M, const Leaf& leaf) {
        if constexpr (Scalar<Leaf>)
          return typename M::Eager(static_cast<typename M::T>(leaf));
        else
          return typename M::Eager(leaf);
      },
      x);
}

/// A pair of branches, which also yield every variable that either of them assigns.
class Branches {
 public:
  constexpr explicit Branches(Value condition)
      : builder_(*condition.builder), branches_(builder_, size_of(condition)), before_(builder_.variables) {}

  [[nodiscard]] constexpr Value yield(Value value) const { return branches_.yield(value); }

  /// What the second branch assigns is not known yet, so the first yields all. A yield without a result is dead code.
  constexpr void otherwise() {
    first_ = yield_variables();
    branches_.otherwise();
  }

  constexpr void close() {
    const Vector<int> second = yield_variables();
    branches_.close();
    for (int slot = 0; slot < before_.size(); ++slot)
      if (before_[slot] != none && (changes(first_, slot) || changes(second, slot)))
        builder_.assign(slot, before_[slot], result({&builder_, first_[slot]}, {&builder_, second[slot]}).id);
  }

  [[nodiscard]] constexpr Value result(Value first, Value second) const { return branches_.result(first, second); }

 private:
  constexpr Vector<int> yield_variables() {
    Vector<int> yields;
    for (int slot = 0; slot < before_.size(); ++slot) {
      const int node = std::exchange(builder_.variables[slot], before_[slot]);
      yields.push(before_[slot] == none ? none : yield({&builder_, node}).id);
    }
    return yields;
  }
  [[nodiscard]] constexpr bool changes(const Vector<int>& yields, int slot) const {
    return builder_.graph[yields[slot]].operands[0] != before_[slot];
  }

  Builder& builder_;
  BranchBuilder branches_;
  Vector<int> before_, first_;
};

template <class A, class B, class Yes, class No>
constexpr auto trace_cond(Value condition, const Yes& yes, const No& no) {
  Branches branches(condition);
  const auto run = [&](const auto& branch) {
    auto values = detail::merged_symbols<A, B>(*condition.builder, detail::call_for_tree(branch));
    tree::for_each([&](auto& leaf) { leaf.detail_value = branches.yield(leaf.detail_value); }, values);
    return values;
  };
  auto first = run(yes);
  branches.otherwise();
  const auto second = run(no);
  branches.close();
  tree::for_each([&](auto& a, const auto& b) { a.detail_value = branches.result(a.detail_value, b.detail_value); },
                 first, second);
  return first;
}

/// Runs `chosen` alone, whose result may hold only numbers while that of `other` shows the graph to join.
template <class A, class B, class Chosen, class Other>
constexpr auto run_branch(const Chosen& chosen, const Other& other) {
  const auto result = detail::call_for_tree(chosen);
  if constexpr (HasSymbols<decltype(result)>) {
    return detail::merged_symbols<A, B>(detail::builder_in(result), result);
  } else if constexpr (HasSymbols<A> || HasSymbols<B>) {
    const auto look = [&](Builder& probe) { detail::to_symbols(probe, other()); };
    return detail::merged_symbols<A, B>(detail::builder_captured_by(look), result);
  } else {
    return detail::merged_tensors<A, B>(result);
  }
}

}  // namespace detail

/// The result of `yes()` if `condition` holds, and otherwise of `no()`. Only that branch runs, with its effects and its
/// errors. Both return one structure, and the result is `dyn` where their extents differ.
template <class Condition, std::invocable Yes, std::invocable No>
  requires TensorLike<Condition> || std::same_as<Condition, bool>
constexpr auto cond(const Condition& condition, const Yes& yes, const No& no) {
  using namespace detail;
  using A = decltype(detail::call_for_tree(yes));
  using B = decltype(detail::call_for_tree(no));
  if constexpr (!tree::all_leaves<Mergeable, A, B>()) {
    refuse<BranchesDiffer<A, B>>();
    return detail::call_for_tree(yes);
  } else if constexpr (HasSymbols<Condition>) {
    return trace_cond<A, B>(to_condition(detail::builder_in(condition), condition), yes, no);
  } else {
    bool holds = true;
    if constexpr (std::same_as<Condition, bool>)
      holds = condition;
    else if constexpr (requires { requires Fits<Condition, bool>; })
      holds = Tensor<bool>(condition).item();
    else
      refuse<NotACondition<Condition>>();
    return holds ? run_branch<A, B>(yes, no) : run_branch<A, B>(no, yes);
  }
}

}  // namespace weft
