// The one door that every operation goes through: to a handler, into the graph being traced, or into an expression.
//
// An operation is an empty tag in `weft::op` that derives from `Callable`, with a static `build` that passes its
// operands and its template arguments on to a function of graph/build/untyped/.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/ops/dispatch.hpp"
#include "weft/ops/expr.hpp"
#include "weft/ops/typing.hpp"

namespace weft {

/// A tensor, a view, an expression, a placeholder, a symbol, or an extension value.
template <class X>
concept TensorLike = detail::Stored<X> || detail::Lazy<X> || detail::Symbolic<X> || detail::Untyped<X> ||
                     detail::Named<X> || ExtensionType<X> || detail::WasRefused<X>;

/// Anything that an operation accepts: `TensorLike`, or a number.
template <class X>
concept Operand = TensorLike<X> || detail::Scalar<X>;

namespace detail {

/// Operands of which at least one is ours, so that weft's overloads never take over plain arithmetic.
template <class... X>
concept Operands = (Operand<X> && ...) && (TensorLike<X> || ...);

/// A whole number, as a C++ value or in a graph.
template <class X>
concept IndexLike =
    std::integral<std::remove_cvref_t<X>> || Untyped<X> ||
    (TensorLike<X> && std::remove_cvref_t<X>::rank == 0 && std::integral<typename std::remove_cvref_t<X>::value_type>);

WEFT_DETAIL_REFUSAL(
    DataInTrace,
    "a tensor or a placeholder cannot meet a symbol. Pass it to the compiled function as an argument, or "
    "make constant data a leaf with weft::constant<table>().");

/// Turns the leaves that need no data into constants.
struct ConstantLeaves {
  Builder* builder;

  template <class X>
  constexpr auto operator()(const X& x) const {
    if constexpr (Scalar<X>) {
      using N = NumberType<X>;
      return Number<N>(constant_of(*builder, static_cast<N>(x)));
    } else {
      refuse<DataInTrace<X>>();
      return stand_in<typename X::value_type, dims_in<X>>(*builder);
    }
  }
};

/// `x`, provided that new nodes of `builder` may use it. Symbols of two graphs may meet only where one is a probe.
constexpr Value usable_in(Builder& builder, Value x) {
  if (Builder& other = living_builder(x); &other != &builder) {
    if (!builder.is_probe && !other.is_probe) fail("a symbol of one graph cannot be used in another");
    if (builder.is_probe) builder.met.push(&other);
    if (other.is_probe) other.met.push(&builder);
    return builder.constant(x.dtype(), 0, builder.inputs(x.sizes().known(x.shape())));
  }
  if (const int region = builder.graph.nodes[x.id].region;
      region != none && !builder.graph.within(builder.region, region))
    fail("a symbol made in a loop or a branch is used outside it. Return it from there instead");
  return x;
}

/// An operand as a symbol of the graph in `builder`. A variable gives its present value.
template <class X>
constexpr auto to_symbol(Builder& builder, const X& x) {
  if constexpr (Symbolic<X> && requires { x.read(); }) {
    return detail::to_symbol(builder, x.read());
  } else if constexpr (Symbolic<X>) {
    return X(usable_in(builder, x.detail_value));
  } else if constexpr (Untyped<X>) {
    return refuse_untyped<X>(builder);
  } else {
    ConstantLeaves leaves{&builder};
    return detail::replay(builder, x, leaves);
  }
}

/// The same where an untyped symbol will do.
template <class X>
constexpr auto to_any_symbol(Builder& builder, const X& x) {
  if constexpr (Untyped<X>)
    return X(usable_in(builder, x.detail_node));
  else
    return detail::to_symbol(builder, x);
}

/// The graph that the first symbol belongs to.
template <class X, class... More>
constexpr Builder& builder_of(const X& x, const More&... more) {
  if constexpr (Symbolic<X> || Untyped<X>)
    return living_builder(node_of(x));
  else
    return detail::builder_of(more...);
}

/// The part of a tensor that a `ViewOp` reads.
template <class Op, class X, class... Bounds>
constexpr Region region_read_by(const X& x, const Bounds&... bounds) {
  constexpr Index element_bytes = sizeof(typename X::value_type);
  if constexpr (Held<Kept<X>> && requires { Op::region(Dims{}, element_bytes, bounds...); })
    return Op::region(dims_of(x), element_bytes, bounds...);
  else
    return {.end = x.size() * element_bytes};
}

/// A `ViewOp` keeps only what it reads of a tensor, and a way to write to it.
template <class Op, class X, class... Bounds>
constexpr auto view_expression(X&& x, Bounds&&... bounds) {
  using Plain = std::remove_cvref_t<X>;
  if constexpr (is_tensor<X> && std::is_lvalue_reference_v<X>) {
    using Base = std::conditional_t<std::is_same_v<X, Plain&>, Lent<Plain>, Kept<X>>;
    return Expr<Op, Base, Kept<Bounds>...>{
        {{Base(x, region_read_by<Op>(x, bounds...))}, {detail::keep(std::forward<Bounds>(bounds))}...}};
  } else if constexpr (follows_tensor<Plain>) {
    return Expr<Op, Plain, Kept<Bounds>...>{{{std::forward<X>(x)}, {detail::keep(std::forward<Bounds>(bounds))}...}};
  } else {
    return Expr<Op, Kept<X>, Kept<Bounds>...>{
        {{detail::keep(std::forward<X>(x))}, {detail::keep(std::forward<Bounds>(bounds))}...}};
  }
}

/// session/any_symbol.hpp defines how `Op` applies to operands among which there is an untyped symbol.
template <class Op>
struct OnUntyped;

template <class Op>
struct Callable {
  template <Operand... X>
  constexpr auto operator()(X&&... x) const {
    if constexpr ((WasRefused<X> || ...)) {
      return Refused{};
    } else if constexpr ((ExtensionType<X> || ...)) {
      return dispatch<Op>(x...);
    } else if constexpr ((Untyped<X> || ...)) {
      Builder& builder = builder_of(x...);
      return OnUntyped<Op>::call(builder, detail::to_any_symbol(builder, x)...);
    } else if constexpr ((Symbolic<X> || ...)) {
      Builder& builder = builder_of(x...);
      return Op::trace(builder, detail::to_symbol(builder, x)...);
    } else if constexpr (ViewOp<Op>) {
      return detail::view_expression<Op>(std::forward<X>(x)...);
    } else {
      return Expr<Op, Kept<X>...>{{{detail::keep(std::forward<X>(x))}...}};
    }
  }

  /// Adds the operation to a graph, and types the result. A tag that is written on symbols has a `trace` of its own.
  template <class... S>
  static constexpr auto trace(Builder& builder, const S&... x) {
    using Result = Typed<inferred<Op, S...>>;
    if constexpr (inferred<Op, S...>.fault.mistake->about == Mistake::nothing) {
      return Result(build_typed(builder, build_of<Op, sizeof...(S)>, {Argument(x.detail_value, Weak<S>)...}));
    } else {
      refuse<decltype(refusal_for<inferred<Op, S...>, typename Op::detail_shown, S...>())>();
      return Result(stand_in<typename Result::value_type, dims_in<Result>>(builder).detail_value);
    }
  }

  /// What stands for the operation in a compile error.
  using detail_shown = Op;
};

/// The base of a tag that may have no operands, and so whose `build` takes the builder first.
template <class Op>
struct Leaf : Callable<Op> {
  static constexpr bool detail_is_leaf = true;
};

WEFT_DETAIL_MISTAKE(wrong_number_of_extents, settings,
                    "pass one number for each dyn extent, width or count (-1 is dyn).");

/// Writes the size of each of `fixed`, and for each that is `dyn`, that of the next of `given`.
constexpr void fill_sizes(const char* operation, Builder& builder, Items<Index> fixed, Arguments given, Size* sizes) {
  Checker check(operation, builder, given);
  int next = 0;
  for (const Index value : fixed) {
    if (value != dyn)
      *sizes++ = builder.graph.sizes.constant(value);
    else
      *sizes++ = next++ < given.count ? size_of(check.integer(given[next - 1])) : builder.graph.sizes.input();
  }
  check.require(next == given.count, wrong_number_of_extents);
}

template <Index... Fixed>
constexpr Extents fill_extents(const char* operation, Builder& builder, Arguments given) {
  Extents shape;
  shape.rank = sizeof...(Fixed);
  fill_sizes(operation, builder, {Fixed...}, given, shape.at);
  return shape;
}

}  // namespace detail
}  // namespace weft
