// Expression templates: a graph encoded in a type, with its operands at the leaves.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/base/fixed_string.hpp"
#include "weft/ops/symbol.hpp"
#include "weft/tensor/lent.hpp"
#include "weft/tensor/spec.hpp"
#include "weft/tensor/tensor.hpp"

namespace weft {
namespace detail {

template <std::size_t I, class X>
struct ExprOperand {
  X operand;
};

/// Public bases and members only, so that an expression can be a template argument.
template <class Positions, class... X>
struct ExprOperands;
template <std::size_t... I, class... X>
struct ExprOperands<std::index_sequence<I...>, X...> : ExprOperand<I, X>... {
  template <class F>
  constexpr decltype(auto) unpack(F&& f) const {
    return f(static_cast<const ExprOperand<I, X>&>(*this).operand...);
  }
};

/// The symbol that stands for an operand when its expression is replayed.
template <class X>
struct SymbolForImpl {
  using type = Like<Symbol, typename X::value_type, X>;
};
template <Scalar X>
struct SymbolForImpl<X> {
  using type = Number<NumberType<X>>;
};
template <Lazy X>
struct SymbolForImpl<X> {
  using type = typename X::detail_symbol;
};
template <Untyped X>
struct SymbolForImpl<X> {
  using type = decltype(refuse_untyped<X>(std::declval<Builder&>()));
};
template <class X>
using SymbolFor = typename SymbolForImpl<X>::type;

WEFT_DETAIL_REFUSAL(ExpressionAssigned,
                    "an expression is no variable. Start from eval(e), or in a compiled function from zeros_like(x). "
                    "To write through a slice, use assign(slice(...), y).");

/// Only selects or moves elements, so that `assign` can write through it.
template <class Op>
concept ViewOp = Op::detail_is_view;

/// `slice(x, at(0)) = slice(x, at(1))` would rebind a temporary and leave `x` as it was, so it must not compile.
/// `Owner` gives each nested guard a type of its own, so that none takes any room.
template <class Op, class Owner>
struct AssignmentGuard {};
template <ViewOp Op, class Owner>
struct AssignmentGuard<Op, Owner> {  // NOLINT(*-special-member-functions)
  AssignmentGuard() = default;
  AssignmentGuard(const AssignmentGuard&) = default;
  void operator=(const AssignmentGuard&) = delete;
};

/// A value given for a placeholder, as in `f(a = x)`.
template <FixedString Name, class X>
struct Keyword {
  static constexpr auto keyword = Name;
  const X& value;
};

}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// An operation that has not run yet, on the values that its tensors had when it was built. Of a view or a variable it
/// keeps only the handle, and so sees later writes.
template <class Op, class... Operands>
struct Expr {
  using detail_symbol =
      decltype(Op::trace(std::declval<detail::Builder&>(), std::declval<detail::SymbolFor<Operands>>()...));
  using value_type = typename detail_symbol::value_type;
  using shape_type = typename detail_symbol::shape_type;
  static constexpr int rank = shape_type::rank;
  static constexpr bool detail_is_lazy = true;

  detail::ExprOperands<std::index_sequence_for<Operands...>, Operands...> detail_operands;
  [[no_unique_address]] detail::AssignmentGuard<Op, Expr> detail_guard{};

  /// Evaluates a rank-0 expression.
  [[nodiscard]] value_type item() const&
    requires(rank == 0)
  {
    return Tensor<value_type>(*this).item();
  }
  // A temporary lets go of its tensors at once, so that `x(0) = sum(x).item()` needs no copy of `x`.
  [[nodiscard]] value_type item() &&
      requires(rank == 0) {
        Tensor<value_type> result;
        return (result = Expr(std::move(*this))).item();
      }
      /// Evaluates a condition, as in `if (all(x == y))`.
      explicit operator bool() const
        requires(rank == 0 && std::is_same_v<value_type, bool>)
  {
    return item();
  }

  // The rest are likely mistakes. The compiler quotes the line of a deleted function, so its comment is the message.
  explicit operator bool() const = delete;  // a condition is one bool: reduce a mask with all(x) or any(x)
  template <class Real>
    requires detail::selects_cmath_overload<Real>
  operator Real() const = delete;  // <cmath> takes only numbers: write weft::exp(x) for std::exp(x), or x.item()
  auto operator[](const auto&) const = delete;  // for a row write weft::slice(e, weft::at(i))
  template <std::integral... Integers>
  value_type operator()(Index /*first*/, Integers... /*more*/) const {
    static_assert(detail::accepted<Integers...>, "weft: an expression has no elements yet. Write weft::eval(e)(i, j).");
    return {};
  }
  template <class X>
    requires(!std::is_same_v<std::remove_cvref_t<X>, Expr> || detail::ViewOp<Op>)
  constexpr void operator=(X&& /*value*/) {  // NOLINT(*-assign*, *-missing-std-forward)
    detail::refuse<detail::ExpressionAssigned<Expr>>();
  }
};

}  // namespace WEFT_DETAIL_ARCH

/// A named `Spec`. It is a leaf for the expression in `compile<expression>()`, and a keyword: `f(a = x)`.
template <detail::FixedString Name, Element T, Index... Extents>
struct Placeholder : Spec<T, Extents...> {
  static constexpr auto detail_name = Name;

  template <class X>
  constexpr detail::Keyword<Name, X> operator=(const X& value) const {  // NOLINT(*-assign*): it only names a value
    return {value};
  }
};

namespace detail {

template <class X>
concept Named = requires { std::remove_cvref_t<X>::detail_name; };

template <class Op, class First, class... Bounds>
inline constexpr bool follows_tensor<Expr<Op, First, Bounds...>> = follows_tensor<First>;

template <class Op, class First, class... Bounds>
  requires follows_tensor<First>
struct Keeper<Expr<Op, First, Bounds...>> {
  template <class X>
  static auto keep(X&& x) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Expr<Op, Kept<First>, Bounds...>{
          {{detail::keep(std::forward<X>(x).detail_operands.ExprOperand<0, First>::operand)},
           // NOLINTNEXTLINE(bugprone-use-after-move): each operand is forwarded once
           {std::forward<X>(x).detail_operands.ExprOperand<I + 1, Bounds>::operand}...}};
    }(std::index_sequence_for<Bounds...>{});
  }
};

/// Calls `f` on each operand of an expression that is no expression itself, from left to right.
template <class X, class F>
WEFT_DETAIL_INLINE constexpr void for_each_operand(X& x, const F& f);

template <class Operands, class F, std::size_t... I, class... X>
WEFT_DETAIL_INLINE constexpr void for_each_operand([[maybe_unused]] Operands& operands, [[maybe_unused]] const F& f,
                                                   const ExprOperands<std::index_sequence<I...>, X...>& /*types*/) {
  (detail::for_each_operand(operands.ExprOperand<I, X>::operand, f), ...);
}

template <class X, class F>
WEFT_DETAIL_INLINE constexpr void for_each_operand(X& x, const F& f) {
  if constexpr (Lazy<X>)
    detail::for_each_operand(x.detail_operands, f, x.detail_operands);
  else
    f(x);
}

/// Records an expression's operations, with `leaf(x)` as the symbol for each leaf, from left to right.
template <class X, class Leaf>
constexpr auto replay(Builder& /*builder*/, const X& x, Leaf& leaf) {
  return leaf(x);
}
template <class Op, class... X, class Leaf>
constexpr auto replay(Builder& builder, const Expr<Op, X...>& expression, Leaf& leaf) {
  return expression.detail_operands.unpack([&](const X&... operands) {
    // Only braces fix the order of evaluation.
    const ExprOperands<std::index_sequence_for<X...>, SymbolFor<X>...> symbols{
        {detail::replay(builder, operands, leaf)}...};
    return symbols.unpack([&](const auto&... symbol) { return Op::trace(builder, symbol...); });
  });
}

}  // namespace detail
}  // namespace weft
