// The arithmetic functions that are compositions. Those that are primitives are in the catalogue.
#pragma once

#include <limits>
#include <type_traits>
#include <utility>

#include "weft/ops/formula.hpp"

namespace weft {
namespace op {

struct Clip : detail::Formula<Clip, 1> {
  static constexpr const char* name = "clip";
  template <class T>
  static constexpr bool detail_accepts = true;
  static constexpr detail::Value formula(auto x, auto low, auto high) {
    return weft::minimum(weft::maximum(x, low), high);
  }
};

struct SquaredDifference : detail::Formula<SquaredDifference, 2> {
  static constexpr const char* name = "squared_difference";
  template <class T>
  static constexpr bool detail_accepts = !std::is_same_v<T, bool>;
  static constexpr detail::Value formula(auto a, auto b) { return weft::square(a - b); }
};

struct Reciprocal : detail::Formula<Reciprocal, 1> {
  static constexpr const char* name = "reciprocal";
  static constexpr detail::Value formula(auto x) { return 1 / x; }
};

struct DivideNoNan : detail::Formula<DivideNoNan, 2> {
  static constexpr const char* name = "divide_no_nan";
  static constexpr detail::Value formula(auto a, auto b) {
    const detail::Value zero = b == 0;
    return detail::where(zero, 0, a) / detail::where(zero, 1, b);
  }
};

struct ReciprocalNoNan : detail::Formula<ReciprocalNoNan, 1> {
  static constexpr const char* name = "reciprocal_no_nan";
  static constexpr detail::Value formula(auto x) { return DivideNoNan::formula(constant_like(x, 1), x); }
};

struct MultiplyNoNan : detail::Formula<MultiplyNoNan, 2> {
  static constexpr const char* name = "multiply_no_nan";
  static constexpr detail::Value formula(auto a, auto b) {
    // A finite `a` stays, since it is the derivative by `b`.
    return detail::where(weft::logical_or(b != 0, weft::isfinite(a)), a, 0) * b;
  }
};

struct Xdivy : detail::Formula<Xdivy, 2> {
  static constexpr const char* name = "xdivy";
  static constexpr detail::Value formula(auto a, auto b) {
    // Dividing by infinity makes the result 0, and its derivative by `b`. By `a` it has none.
    const detail::Value undefined = weft::logical_and(a == 0, weft::logical_not(weft::abs(b) > 0));
    return detail::singular_where(undefined, a) / detail::where(undefined, std::numeric_limits<double>::infinity(), b);
  }
};

struct Logaddexp : detail::Formula<Logaddexp, 2> {
  static constexpr const char* name = "logaddexp";
  static constexpr detail::Value formula(auto a, auto b) {
    // One mask picks both, so that a tie shares the gradient. Equal infinities would have NaN between them.
    const detail::Value first = a >= b;
    const detail::Value high = detail::where(first, a, b);
    const detail::Value gap = detail::where(first, b, a) - high;
    return high + weft::softplus(with_derivative_of(gap, detail::where(a == b, 0, gap)));
  }
};

using Round = Rint;

}  // namespace op

/// `x` limited to [low, high], or `high` where the bounds cross. The gradient by `x` is 1 on the bounds.
template <class X, class Low, class High>
  requires detail::Operands<X, Low, High>
constexpr auto clip(X&& x, Low&& low, High&& high) {
  return op::Clip{}(std::forward<X>(x), std::forward<Low>(low), std::forward<High>(high));
}

/// The nearest whole number, and of two, the even one. It is NumPy's other name for `rint`.
template <TensorLike X>
constexpr auto round(X&& x) {
  return op::Round{}(std::forward<X>(x));
}

/// `1 / x`
template <TensorLike X>
constexpr auto reciprocal(X&& x) {
  return op::Reciprocal{}(std::forward<X>(x));
}

/// `1 / x`, but 0 where `x` is 0.
template <TensorLike X>
constexpr auto reciprocal_no_nan(X&& x) {
  return op::ReciprocalNoNan{}(std::forward<X>(x));
}

/// `square(a - b)`
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto squared_difference(A&& a, B&& b) {
  return op::SquaredDifference{}(std::forward<A>(a), std::forward<B>(b));
}

/// `a / b`, but 0 where `b` is 0.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto divide_no_nan(A&& a, B&& b) {
  return op::DivideNoNan{}(std::forward<A>(a), std::forward<B>(b));
}

/// `a * b`, but 0 where `b` is 0, even if `a` is infinite or NaN.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto multiply_no_nan(A&& a, B&& b) {
  return op::MultiplyNoNan{}(std::forward<A>(a), std::forward<B>(b));
}

/// `a / b`, but 0 where `a` is 0.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto xdivy(A&& a, B&& b) {
  return op::Xdivy{}(std::forward<A>(a), std::forward<B>(b));
}

/// `log(exp(a) + exp(b))`, without overflow.
template <class A, class B>
  requires detail::Operands<A, B>
constexpr auto logaddexp(A&& a, B&& b) {
  return op::Logaddexp{}(std::forward<A>(a), std::forward<B>(b));
}

}  // namespace weft
