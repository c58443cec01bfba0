// The elementwise functions that are compositions. Those that are primitives are in the catalogue.
#pragma once

#include <cstddef>
#include <utility>

#include "weft/graph/build/untyped/complex.hpp"
#include "weft/graph/build/untyped/formulas.hpp"
#include "weft/ops/elementwise.hpp"

namespace weft {

// Defines a function of `arity` operands, with the tag `op::Tag`. Operands after the first `inputs` are settings.
#define WEFT_DETAIL_COMPOSITE(function, Tag, arity, inputs)                    \
  namespace op {                                                               \
  struct Tag : detail::ElementwiseTag<Tag, detail::composite::Tag, inputs> {}; \
  }                                                                            \
  template <class... X>                                                        \
    requires(sizeof...(X) == (arity)) && detail::Operands<X...>                \
  constexpr auto function(X&&... x) {                                          \
    return op::Tag{}(std::forward<X>(x)...);                                   \
  }

/// `clip(x, low, high)`: `x` limited to [low, high], or `high` where the bounds cross. Its slope is 1 on the bounds.
WEFT_DETAIL_COMPOSITE(clip, Clip, 3, 1)
/// `1 / x`
WEFT_DETAIL_COMPOSITE(reciprocal, Reciprocal, 1, 1)
/// `1 / x`, but 0 where `x` is 0.
WEFT_DETAIL_COMPOSITE(reciprocal_no_nan, ReciprocalNoNan, 1, 1)
/// `square(a - b)`
WEFT_DETAIL_COMPOSITE(squared_difference, SquaredDifference, 2, 2)
/// `a / b`, but 0 where `b` is 0.
WEFT_DETAIL_COMPOSITE(divide_no_nan, DivideNoNan, 2, 2)
/// `a * b`, but 0 where `b` is 0, even if `a` is infinite or NaN.
WEFT_DETAIL_COMPOSITE(multiply_no_nan, MultiplyNoNan, 2, 2)
/// `a / b`, but 0 where `a` is 0.
WEFT_DETAIL_COMPOSITE(xdivy, Xdivy, 2, 2)
/// `log(exp(a) + exp(b))`, without overflow.
WEFT_DETAIL_COMPOSITE(logaddexp, Logaddexp, 2, 2)
/// The inverse of `erf`. It is infinite at -1 and 1, and NaN beyond them.
WEFT_DETAIL_COMPOSITE(erfinv, Erfinv, 1, 1)
/// The derivative of `lgamma`.
WEFT_DETAIL_COMPOSITE(digamma, Digamma, 1, 1)
/// `x * ndtr(x)`: the exact Gaussian error linear unit.
WEFT_DETAIL_COMPOSITE(gelu, Gelu, 1, 1)
/// `x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3)))`, for models that were trained with this form of `gelu`.
WEFT_DETAIL_COMPOSITE(gelu_tanh, GeluTanh, 1, 1)
/// `x * sigmoid(x)`, also known as swish.
WEFT_DETAIL_COMPOSITE(silu, Silu, 1, 1)
/// `x` limited to [0, 6], with a gradient of 0 on both bounds.
WEFT_DETAIL_COMPOSITE(relu6, Relu6, 1, 1)
/// `x / (1 + abs(x))`
WEFT_DETAIL_COMPOSITE(softsign, Softsign, 1, 1)
/// `-labels * log(p) - (1 - labels) * log(1 - p)` for `p = sigmoid(logits)`, without overflow.
WEFT_DETAIL_COMPOSITE(sigmoid_cross_entropy_with_logits, SigmoidCrossEntropyWithLogits, 2, 2)
#undef WEFT_DETAIL_COMPOSITE

// The same for a function between complex numbers and their parts.
#define WEFT_DETAIL_COMPLEX(function, Tag, arity)                                                  \
  namespace op {                                                                                   \
  struct Tag : detail::Callable<Tag> {                                                             \
    static constexpr std::size_t detail_inputs = arity;                                            \
    static constexpr detail::Argument build(auto... x) { return detail::untyped::function(x...); } \
  };                                                                                               \
  }                                                                                                \
  template <class... X>                                                                            \
    requires(sizeof...(X) == (arity)) && detail::Operands<X...>                                    \
  constexpr auto function(X&&... x) {                                                              \
    return op::Tag{}(std::forward<X>(x)...);                                                       \
  }

/// The real part. A real tensor is its own.
WEFT_DETAIL_COMPLEX(real, Real, 1)
/// The imaginary part, which for a real tensor is 0.
WEFT_DETAIL_COMPLEX(imag, Imag, 1)
/// The complex conjugate. A real tensor is its own.
WEFT_DETAIL_COMPLEX(conj, Conj, 1)
/// `arctan2(imag(z), real(z))`
WEFT_DETAIL_COMPLEX(angle, Angle, 1)
/// `make_complex(re, im)`: the complex numbers with these parts, which are both float or both double.
WEFT_DETAIL_COMPLEX(make_complex, MakeComplex, 2)
#undef WEFT_DETAIL_COMPLEX

namespace op {

struct LeakyRelu : detail::ElementwiseTag<LeakyRelu, detail::composite::LeakyRelu, 1> {};
using Round = Rint;

}  // namespace op

/// `x` where it is positive, and `slope * x` elsewhere. The slope is 0.2 unless it is given.
template <TensorLike X, Operand... Slope>
  requires(sizeof...(Slope) <= 1)
constexpr auto leaky_relu(X&& x, Slope&&... slope) {
  return op::LeakyRelu{}(std::forward<X>(x), std::forward<Slope>(slope)...);
}

/// The nearest whole number, and of two, the even one. It is NumPy's other name for `rint`.
template <TensorLike X>
constexpr auto round(X&& x) {
  return op::Round{}(std::forward<X>(x));
}

}  // namespace weft
