// The reductions that take several steps: variance, norm and logsumexp.
#pragma once

#include <concepts>
#include <utility>

#include "weft/ops/reductions.hpp"
#include "weft/ops/softmax.hpp"

namespace weft {
namespace detail {

/// `x` less its mean over the axes. Squaring only after this step keeps a large mean from swamping the variance.
constexpr Value less_mean(Value x, int axes) { return x - spread(MeanRule::reduce(x, axes), axes, x); }

struct LengthRule {
  static constexpr const char* rule = "length";
  static constexpr Value derivative(auto g, auto y, auto /*squares*/) { return g / (2 * prim::length_as_divisor(y)); }
};

/// The root of a sum of squares. Its slope is finite at 0, so that the gradient by what was squared is 0 there.
constexpr Value root_of_squares(std::same_as<Value> auto squares) {
  return with_rule<LengthRule>(squares, weft::sqrt(squares));
}

struct VarianceRule {
  template <class T>
  using Result = MeanType<T>;
  template <std::same_as<Value>... Ddof>
  static constexpr Value reduce(Value x, int axes, Ddof... ddof) {
    x = as_floating(x);
    Value count = reduced_count(x, axes);
    ((count = weft::relu(count - cast(ddof, x.dtype()))), ...);
    return reduce_sum(weft::square(less_mean(x, axes)), axes) / count;
  }
};

struct StddevRule : VarianceRule {
  template <std::same_as<Value>... Ddof>
  static constexpr Value reduce(Value x, int axes, Ddof... ddof) {
    return root_of_squares(VarianceRule::reduce(x, axes, ddof...));
  }
};

struct NormRule {
  template <class T>
  using Result = MeanType<T>;
  static constexpr Value reduce(Value x, int axes) {
    // Double has room for the square of any other type. Its own extremes are scaled by a power of two, which is exact.
    if (x.dtype() != DType::f64) return length(cast(x, DType::f64), axes);
    const Value greatest = detached_maximum(weft::abs(x), axes);
    const Value scale =
        where(greatest > 0x1p400, 0x1p-600, where(greatest < 0x1p-400, 0x1p600, constant_like(greatest, 1)));
    return length(x * spread(scale, axes, x), axes) / scale;
  }

 private:
  static constexpr Value length(Value x, int axes) { return root_of_squares(reduce_sum(weft::square(x), axes)); }
};

/// The slopes of logsumexp lie between 0 and 1, so a cotangent of 0 stays 0 even where every term is minus infinity.
struct LogarithmRule {
  static constexpr const char* rule = "log_of_total";
  static constexpr Value derivative(auto g, auto /*y*/, auto total) {
    return g / where(weft::logical_and(total == 0, g == 0), 1, total);
  }
};

struct LogsumexpRule {
  template <class T>
  using Result = MeanType<T>;
  static constexpr Value reduce(Value x, int axes) {
    x = as_floating(x);
    const Value greatest = detached_maximum(x, axes);
    const Value shift = where(weft::isfinite(greatest), greatest, 0);
    const Value total = reduce_sum(weft::exp(x - spread(shift, axes, x)), axes);
    return with_rule<LogarithmRule>(total, weft::log(total)) + shift;
  }
};

struct Ddof {
  double value;
};

}  // namespace detail

/// As an argument of `variance` or `stddev`, lowers the divisor by `count`. `ddof(1)` gives the sample variance.
constexpr detail::Ddof ddof(double count) { return {count}; }

/// The mean squared distance from the mean. It is NaN for no elements, and double for integers and bools.
WEFT_DETAIL_REDUCTION(variance, Variance, VarianceRule)
/// The square root of the variance.
WEFT_DETAIL_REDUCTION(stddev, Stddev, StddevRule)
/// The Euclidean length. It overflows or underflows only if the result does.
WEFT_DETAIL_REDUCTION(norm, Norm, NormRule)
/// `log(sum(exp(x)))`, without overflow. It is minus infinity for no elements.
WEFT_DETAIL_REDUCTION(logsumexp, Logsumexp, LogsumexpRule)

/// `variance<0>(x, ddof(1))`, optionally followed by `keepdims`.
template <int... Axes, TensorLike X, std::same_as<detail::KeepDims>... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto variance(X&& x, detail::Ddof lost, Keep... /*keepdims*/) {
  return op::Variance<sizeof...(Keep) == 1, Axes...>{}(std::forward<X>(x), lost.value);
}

/// `stddev<0>(x, ddof(1))`, optionally followed by `keepdims`.
template <int... Axes, TensorLike X, std::same_as<detail::KeepDims>... Keep>
  requires(sizeof...(Keep) <= 1)
constexpr auto stddev(X&& x, detail::Ddof lost, Keep... /*keepdims*/) {
  return op::Stddev<sizeof...(Keep) == 1, Axes...>{}(std::forward<X>(x), lost.value);
}

}  // namespace weft
