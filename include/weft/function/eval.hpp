// Evaluates expressions, for `eval`, for a tensor that is given one, and for printing.
#pragma once

#include <iosfwd>
#include <type_traits>

#include "weft/function/specialisation.hpp"

namespace weft {
namespace detail {

template <class X>
inline constexpr bool has_placeholder = Named<X>;
template <class Op, class... X>
inline constexpr bool has_placeholder<Expr<Op, X...>> = (has_placeholder<X> || ...);

/// A leaf whose elements are at hand, or can be computed from some that are.
template <class X>
concept HasData = Stored<X> || Scalar<X> || (Lazy<X> && !has_placeholder<std::remove_cvref_t<X>>);

template <class X>
struct LeafHasData : std::bool_constant<HasData<X>> {};

/// A tensor, a view, a number or an expression on them, or a tuple or a struct of such.
template <class X>
concept Data = tree::every_leaf<LeafHasData, X>;

WEFT_DETAIL_REFUSAL(PlaceholderHasNoData,
                    "an expression on placeholders has no data. Call weft::compile<expression>() on some.");

template <class E>
struct Evaluator {
  template <class Target, class Given>
  static void into(Target& target, Given&& expression, Scratch scratch = {}) {
    if constexpr (has_placeholder<E>) {
      refuse<PlaceholderHasNoData<E>>();
    } else {
      detail::yield_temporaries(target, std::forward<Given>(expression));
      // NOLINTNEXTLINE(bugprone-use-after-move): that only lets go of what the assignment may overwrite
      Specialisation<Identity, FormOf<E>>::into(scratch, "assign", target, expression);
    }
  }
};

inline namespace WEFT_DETAIL_ARCH {

/// `x` itself, or for an expression, its value.
template <class X>
auto computed(const X& x) {
  if constexpr (Lazy<X>)
    return Specialisation<Identity, FormOf<X>>::call({}, x);
  else
    return detail::keep(x);
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace detail

inline namespace WEFT_DETAIL_ARCH {

/// Computes an expression into a new tensor, or a tuple or a struct of expressions into one of tensors.
template <detail::Data X>
[[nodiscard]] auto eval(const X& x) {
  detail::validate(x);
  return detail::Specialisation<detail::Identity, detail::FormOf<X>>::call({}, x);
}

}  // namespace WEFT_DETAIL_ARCH

/// Prints the value of an expression.
template <class Traits, detail::Lazy E>
  requires detail::HasData<E>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const E& expression) {
  return out << weft::eval(expression);
}

}  // namespace weft
