// What all control flow shares: finding the graph to join, or else compiling the construct on its own.
#pragma once

#include <array>
#include <bit>
#include <type_traits>
#include <utility>

#include "weft/function/compile.hpp"

namespace weft::detail {

WEFT_DETAIL_REFUSAL(BodyCaptures,
                    "outside a compiled function, a loop's body cannot capture anything. Put the data in the state, or "
                    "the loop in weft::compile.");

/// A tree with a symbol of the graph in `builder` for each leaf.
template <class X>
constexpr auto to_symbols(Builder& builder, const X& x) {
  return tree::map([&](const auto& leaf) { return detail::to_symbol(builder, leaf); }, x);
}

template <class X>
using SymbolsFor = decltype(detail::to_symbols(std::declval<Builder&>(), std::declval<const X&>()));

/// The graph whose symbols `trace(builder)` captures. A constant evaluation has no globals to keep that in, so this
/// traces once on a graph of its own, and sees which other graph turns up.
template <class Trace>
constexpr Builder& builder_captured_by(const Trace& trace) {
  Builder probe;
  probe.is_probe = true;
  trace(probe);
  Builder* found = nullptr;
  for (Builder* const other : probe.met) {
    if (other == nullptr) continue;
    found = other;
    for (Builder*& back : other->met)
      if (back == &probe) back = nullptr;
  }
  // An assignment during the probe could not be taken back.
  if (found == nullptr || found->has_assigned)
    fail("control flow: cannot tell which graph to join. Make the count, the condition or part of the state a symbol");
  return *found;
}

/// A number, or an expression on nothing else, such as `zeros<float, 3>()`. It can join any graph.
template <class X>
struct IsConstantLeaf : std::bool_constant<Scalar<X>> {};
template <class Op, class... X>
struct IsConstantLeaf<Expr<Op, X...>> : std::bool_constant<(IsConstantLeaf<X>::value && ...)> {};

template <class Construct>
struct Standalone {
  template <class... S>
  constexpr auto operator()(const S&... symbols) const {
    // A lambda written with [&] has no default constructor, even if it captures nothing.
    const auto construct = std::bit_cast<Construct>(std::array<char, sizeof(Construct)>{});
    return construct.trace(detail::builder_in(symbols...), symbols...);
  }
};

inline namespace WEFT_DETAIL_ARCH {

/// Calls `construct.trace(builder, arguments...)` on the graph being traced. If there is none, it compiles and runs it.
template <class Construct, class... A>
constexpr auto run_construct(const Construct& construct, const A&... arguments) {
  if constexpr ((HasSymbols<A> || ...)) {
    return construct.trace(detail::builder_in(arguments...), arguments...);
  } else if constexpr (std::is_empty_v<Construct>) {
    return CompiledFunction<Standalone<Construct>>{}(arguments...);
  } else if constexpr ((tree::every_leaf<IsConstantLeaf, A> && ...)) {
    const auto trace = [&](Builder& builder) { return construct.trace(builder, arguments...); };
    return trace(detail::builder_captured_by(trace));
  } else {
    refuse<BodyCaptures<Construct>>();
    return Refused{};
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
