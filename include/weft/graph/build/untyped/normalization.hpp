// Softmax and layer normalisation, as compositions that the fuser turns into one kernel. Each works along some axes, or
// along the last if it is given none.
#pragma once

#include "weft/graph/build/untyped/reductions.hpp"

namespace weft::detail {

WEFT_DETAIL_MISTAKE(bad_norm_settings, shapes,
                    "after x come an optional scale, an optional offset and an optional epsilon, in this order. The "
                    "epsilon has rank 0, and the other two do not.");

inline constexpr double default_epsilon = 1e-5;

constexpr Value less_maximum(Value x, int axes) { return x - spread(detached_maximum(x, axes), axes, x); }

/// The mask of the axes that an operation on floats works along.
constexpr int axes_of_floats(const char* operation, Value x, AxisList axes) {
  Checker check(operation, x);
  check.accepts(is_floating(x.dtype()));
  return check.axes_or_last(axes, x.rank());
}

constexpr Value normalize(const char* operation, bool centred, Arguments given, AxisList list) {
  Checker check(operation, *given[0].value.builder, given);
  const DType type = check.common_type().dtype;
  check.accepts(is_floating(type));
  const int axes = check.axes_or_last(list, given[0].value.rank());
  int tensors = 1;
  while (tensors < given.count && given[tensors].value.rank() > 0) ++tensors;
  check.require(tensors <= 3 && given.count <= tensors + 1, bad_norm_settings);
  if (check.failed) return given[0];

  Value x = widen(given[0]);
  if (centred) x = less_mean(x, axes);
  const Value power = mean_over(call<prim::Square>(x), axes);
  const Value epsilon =
      tensors < given.count ? given[tensors].computed_as(type) : constant_like(power, default_epsilon);
  x = x * spread(call<prim::Rsqrt>(power + epsilon), axes, x);
  for (int i = 1; i < tensors; ++i) {
    Value both[]{x, widen(given[i])};
    broadcast_together(operation, both, 2);
    x = i == 1 ? both[0] * both[1] : both[0] + both[1];
  }
  return cast(x, type);
}

namespace untyped {

constexpr Value softmax(Value x, AxisList list) {
  const int axes = axes_of_floats("softmax", x, list);
  const Value weights = call<prim::Exp>(less_maximum(widen(x), axes));
  return cast(weights * spread(1 / reduce_sum(weights, axes), axes, x), x.dtype());
}

constexpr Value log_softmax(Value x, AxisList list) {
  const int axes = axes_of_floats("log_softmax", x, list);
  const Value shifted = less_maximum(widen(x), axes);
  return cast(shifted - spread(call<prim::Log>(reduce_sum(call<prim::Exp>(shifted), axes)), axes, x), x.dtype());
}

/// The operands are `x`, and then any of a scale, an offset and an epsilon. The one of rank 0 is the epsilon.
constexpr Value layer_norm(Arguments operands, AxisList axes) { return normalize("layer_norm", true, operands, axes); }
constexpr Value rms_norm(Arguments operands, AxisList axes) { return normalize("rms_norm", false, operands, axes); }

}  // namespace untyped
}  // namespace weft::detail
