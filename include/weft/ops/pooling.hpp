// Pooling: reductions over sliding windows.
#pragma once

#include <utility>

#include "weft/ops/windows.hpp"

namespace weft {

/// Each of `size` and `strides` is one number, or in 2-D also `{height, width}`.
struct PoolingOptions {
  detail::Spatial size = 2;
  detail::Spatial strides = size;
  Padding padding = Padding::valid;
};

namespace detail {

/// The mask of the axes within a window, in what `Sliding::windows` returns.
constexpr int axes_within(const Extents& window) { return all_axes(window.rank) << (window.rank + 1); }

// A rule has `accepts<T>`, and `reduce(x, window, sliding, operation)` on nodes. It gets the 16-bit floats as float.

struct MaxPoolRule {
  template <class T>
  static constexpr bool accepts = true;
  static constexpr Value reduce(Value x, const Extents& window, const Sliding& sliding, const char* operation) {
    const Bits least = lowest(x.dtype());
    return detail::reduce(sliding.windows(x, window, least, operation), axes_within(window), op_info<prim::Maximum, 2>,
                          least);
  }
};

struct AveragePoolRule {
  template <class T>
  static constexpr bool accepts = Floating<T>;
  static constexpr Value reduce(Value x, const Extents& window, const Sliding& sliding, const char* operation) {
    const auto totals = [&](Value of) {
      return reduce_sum(sliding.windows(of, window, 0, operation), axes_within(window));
    };
    const Value sums = totals(x);
    if (sliding.padding == Padding::valid)
      return sums / cast(x.builder->value_of(x.sizes().product(window)), x.dtype());
    const Extents image = with_extent(with_extent(x.shape(), 0, Sizes::one), x.rank() - 1, Sizes::one);
    return sums / totals(x.builder->constant(x.dtype(), to_bits(1.0), image));
  }
};

template <class Op, class Rule, int Axes, PoolingOptions Options>
struct Pooling : Callable<Op> {
  static constexpr Sliding sliding{Options.strides, 1, Options.padding};

  template <class X>
  static constexpr auto trace(const X& x) {
    using T = typename X::value_type;
    constexpr Dims window = leading_axes(Dims{Options.size[0], Options.size[1]}, Axes);
    if constexpr (!Options.size.suits(Axes)) {
      return refused<BadWindowOptions<Op>>(x);
    } else if constexpr (!can_slide<Op, X, SymbolOf<T, window>>()) {
      return x;
    } else if constexpr (!Rule::template accepts<T>) {
      return refused<ElementTypeNotAccepted<Op, T>>(x);
    } else {
      constexpr Dims dims = sliding.result_dims(dims_in<X>, window).dims;
      const Value pooled = Rule::reduce(widen(x.detail_value), builder_of(x).inputs(window), sliding, Op::name);
      return SymbolOf<T, dims>(cast(pooled, dtype_of<T>));
    }
  }
};

}  // namespace detail

// Defines `function<Options>(x)`, with the tag `op::Tag<Options>`.
#define WEFT_DETAIL_POOLING(function, Tag, Rule, axes)                      \
  namespace op {                                                            \
  template <PoolingOptions Options = PoolingOptions{}>                      \
  struct Tag : detail::Pooling<Tag<Options>, detail::Rule, axes, Options> { \
    static constexpr const char* name = #function;                          \
  };                                                                        \
  }                                                                         \
  template <PoolingOptions Options = PoolingOptions{}, TensorLike X>        \
  constexpr auto function(X&& x) {                                          \
    return op::Tag<Options>{}(std::forward<X>(x));                          \
  }

/// The greatest element of each window of [batch, length, channels].
WEFT_DETAIL_POOLING(max_pool1d, MaxPool1d, MaxPoolRule, 1)
/// The greatest element of each window of [batch, height, width, channels]: `max_pool2d<{.size = 3, .strides = 2}>(x)`.
WEFT_DETAIL_POOLING(max_pool2d, MaxPool2d, MaxPoolRule, 2)
/// The mean of each window of [batch, length, channels]. Places beyond the edges do not count.
WEFT_DETAIL_POOLING(avg_pool1d, AvgPool1d, AveragePoolRule, 1)
/// The mean of each window of [batch, height, width, channels]. Places beyond the edges do not count.
WEFT_DETAIL_POOLING(avg_pool2d, AvgPool2d, AveragePoolRule, 2)
#undef WEFT_DETAIL_POOLING

}  // namespace weft
