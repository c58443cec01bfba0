// What weft's functions do with masked values.
#pragma once

#include <ranges>
#include <type_traits>
#include <utility>

#include "weft/types/masked.hpp"

namespace weft::types::detail {

template <class X>
inline constexpr bool is_masked = false;
template <class Values, class Mask>
inline constexpr bool is_masked<Masked<Values, Mask>> = true;

template <class X>
concept MaskedOrPlain = is_masked<X> || Plain<X>;

template <class X>
constexpr const auto& values_of(const X& x) {
  if constexpr (is_masked<X>)
    return x.values;
  else
    return x;
}
template <class X>
using ValuesOf = std::remove_cvref_t<decltype(detail::values_of(std::declval<X>()))>;

/// A plain operand is visible everywhere.
template <class X>
constexpr decltype(auto) mask_of(const X& x) {
  if constexpr (is_masked<X>)
    return (x.mask);
  else if constexpr (TensorLike<X>)
    return weft::ones_like<bool>(x);
  else
    return true;
}

template <class X, class... More>
constexpr const auto& first_masked(const X& x, const More&... more) {
  if constexpr (is_masked<X>)
    return x;
  else
    return detail::first_masked(more...);
}

/// Where all the masked operands are visible.
template <class X, class... More>
constexpr decltype(auto) joint_mask(const X& x, const More&... more) {
  if constexpr (!is_masked<X>)
    return detail::joint_mask(more...);
  else if constexpr ((is_masked<More> || ...))
    return x.mask && detail::joint_mask(more...);
  else
    return (x.mask);
}

/// `values` under a mask that broadcasts to their shape.
template <class Like, class Values, class Mask>
constexpr auto hide(const Like& like, const Values& values, const Mask& mask) {
  if constexpr (same_extents<Values, Mask>)
    return weft::rebuild(like, values, mask);
  else
    return weft::rebuild(like, values, weft::where(mask, weft::ones_like<bool>(values), false));
}

template <class X, class... More>
constexpr bool all_broadcast() {
  if constexpr (sizeof...(More) == 0)
    return true;
  else
    return (may_broadcast<X, More> && ...) && all_broadcast<More...>();
}

template <class... X>
constexpr auto masked_elementwise(const auto& op, const X&... x) {
  const auto& lead = detail::first_masked(x...);
  const auto values = op(detail::values_of(x)...);
  if constexpr (!all_broadcast<ValuesOf<X>...>()) {
    return lead;  // `op` has refused them, and the masks would only repeat that
  } else {
    return detail::hide(lead, values, detail::joint_mask(x...));
  }
}

/// The mean of the visible entries, in a type that is wide enough to add up in.
template <class T, bool Keep, int... Axes>
constexpr auto visible_mean(const auto& x) {
  constexpr op::Sum<Keep, Axes...> total;
  return total(weft::cast<Accumulator<T>>(x.with_default(false))) / weft::cast<Accumulator<T>>(total(x.mask));
}

/// The visible entries less their mean, likewise, and 0 for the others. Of complex ones it gives the size.
template <class T, int... Axes>
constexpr auto visible_deviations(const auto& x) {
  const auto all = weft::cast<Accumulator<T>>(x.values) - detail::visible_mean<T, true, Axes...>(x);
  if constexpr (std::is_same_v<T, Part<T>>)
    return weft::where(x.mask, all, 0);
  else
    return weft::where(x.mask, weft::abs(all), 0);
}

/// What a variance is divided by.
template <class T, bool Keep, int... Axes>
constexpr auto visible_freedom(const auto& x, const auto&... ddof) {
  return weft::relu((weft::cast<Accumulator<T>>(op::Sum<Keep, Axes...>{}(x.mask)) - ... - ddof));
}

/// The first visible position of the extremum or of a NaN, or -1. Filling in would let a hidden entry win a tie.
template <template <bool, int...> class Extremum, bool Keep, int... Axes, class X>
constexpr auto visible_position(const X& x) {
  const auto best = x.values == Extremum<true, Axes...>{}(x);
  const auto found = [&] {
    if constexpr (Floating<ElementOf<decltype(X::values)>>)
      return x.mask && (best || weft::isnan(x.values));
    else
      return x.mask && best;
  }();
  return weft::where(op::Any<Keep, Axes...>{}(x.mask), op::Argmax<Keep, Axes...>{}(found), -1);
}

}  // namespace weft::types::detail

/// Elementwise functions hide an entry that any operand hides. Reductions and products give plain tensors.
template <class Values, class Mask>
struct weft::Dispatch<weft::types::Masked<Values, Mask>> {
 private:
  using Self = types::Masked<Values, Mask>;
  using T = types::detail::ElementOf<Values>;
  using Average = std::conditional_t<types::detail::Floating<T>, T, double>;
  using Spread = types::detail::Part<Average>;

  static constexpr auto least = types::detail::bound<T, false>();
  static constexpr auto greatest = types::detail::bound<T, true>();

  template <class X>
  static constexpr decltype(auto) zero_filled(const X& x) {
    if constexpr (types::detail::is_masked<X>)
      return x.with_default(false);
    else
      return (x);
  }

 public:
  template <types::detail::MaskedOrPlain... X, ElementwiseOp Op>
    requires(!std::is_same_v<Op, op::Where>)
  static constexpr auto call(Op op, const X&... x) {
    return types::detail::masked_elementwise(op, x...);
  }

  /// Only the entry that is chosen has to be visible.
  template <types::detail::MaskedOrPlain C, types::detail::MaskedOrPlain X, types::detail::MaskedOrPlain Y>
  static constexpr auto call(op::Where op, const C& condition, const X& yes, const Y& no) {
    using types::detail::mask_of, types::detail::values_of;
    const auto values = op(values_of(condition), values_of(yes), values_of(no));
    const auto chosen = op(values_of(condition), mask_of(yes), mask_of(no));
    if constexpr (types::detail::is_masked<C>)
      return types::Masked{values, condition.mask && chosen};
    else
      return types::Masked{values, chosen};
  }

  static constexpr auto call(RearrangingOp auto op, const Self& x, const types::detail::Plain auto&... how) {
    return weft::rebuild(x, op(x.values, how...), op(x.mask, how...));
  }

  static constexpr auto call(JoiningOp auto op, const types::detail::MaskedOrPlain auto&... xs) {
    return types::Masked{op(types::detail::values_of(xs)...), op(types::detail::mask_of(xs)...)};
  }

  static constexpr auto list(auto op, const auto& xs) {
    const auto values = [](const Self& x) -> const Values& { return x.values; };
    const auto mask = [](const Self& x) -> const Mask& { return x.mask; };
    return types::Masked{op(xs | std::views::transform(values)), op(xs | std::views::transform(mask))};
  }

  template <int Axis>
  static constexpr auto call(op::Extent<Axis> /*op*/, const Self& x) {
    return weft::extent<Axis>(x.values);
  }

  static constexpr auto call(op::Matmul op, const types::detail::MaskedOrPlain auto& a,
                             const types::detail::MaskedOrPlain auto& b) {
    return op(zero_filled(a), zero_filled(b));
  }

  template <int... Axes>
  static constexpr auto call(op::Softmax<Axes...> op, const Self& x) {
    return x.with_values(op(x.with_default(least)));
  }

  // A hidden entry becomes the value that changes nothing.
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Sum<Keep, Axes...> op, const Self& x) {
    return op(x.with_default(false));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Prod<Keep, Axes...> op, const Self& x) {
    return op(x.with_default(true));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Any<Keep, Axes...> op, const Self& x) {
    return op(x.with_default(false));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::All<Keep, Axes...> op, const Self& x) {
    return op(x.with_default(true));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Max<Keep, Axes...> op, const Self& x) {
    return op(x.with_default(least));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Min<Keep, Axes...> op, const Self& x) {
    return op(x.with_default(greatest));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Norm<Keep, Axes...> op, const Self& x) {
    return op(x.with_default(false));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Logsumexp<Keep, Axes...> op, const Self& x) {
    return op(weft::where(x.mask, weft::cast<Average>(x.values), types::detail::bound<Average, false>()));
  }

  template <bool Keep, int... Axes>
  static constexpr auto call(op::Argmax<Keep, Axes...> /*op*/, const Self& x) {
    return types::detail::visible_position<op::Max, Keep, Axes...>(x);
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Argmin<Keep, Axes...> /*op*/, const Self& x) {
    return types::detail::visible_position<op::Min, Keep, Axes...>(x);
  }

  template <bool Keep, int... Axes>
  static constexpr auto call(op::Mean<Keep, Axes...> /*op*/, const Self& x) {
    return weft::cast<Average>(types::detail::visible_mean<Average, Keep, Axes...>(x));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Variance<Keep, Axes...> /*op*/, const Self& x, const auto&... ddof) {
    const auto total = op::Sum<Keep, Axes...>{}(weft::square(types::detail::visible_deviations<Average, Axes...>(x)));
    return weft::cast<Spread>(total / types::detail::visible_freedom<Spread, Keep, Axes...>(x, ddof...));
  }
  template <bool Keep, int... Axes>
  static constexpr auto call(op::Stddev<Keep, Axes...> /*op*/, const Self& x, const auto&... ddof) {
    const auto length = op::Norm<Keep, Axes...>{}(types::detail::visible_deviations<Average, Axes...>(x));
    return weft::cast<Spread>(length / weft::sqrt(types::detail::visible_freedom<Spread, Keep, Axes...>(x, ddof...)));
  }
};
