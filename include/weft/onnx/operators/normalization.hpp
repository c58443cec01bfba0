// ONNX's normalisations, softmax and losses.
#pragma once

#include "weft/graph/build/untyped/gather.hpp"
#include "weft/graph/build/untyped/normalization.hpp"
#include "weft/graph/build/untyped/pad.hpp"
#include "weft/onnx/operators/elementwise.hpp"

namespace weft::detail::onnx {

/// The mask of the axes from `first` on.
inline int axes_from(int first, Value x) { return all_axes(x.rank()) & ~all_axes(first); }

/// The result of a reduction of `like`, with extent 1 along the axes that it removed.
inline Value with_reduced_axes(Value reduced, int axes, Value like) {
  Extents shape = like.shape();
  for (int axis = 0; axis < shape.rank; ++axis) shape[axis] = has_axis(axes, axis) ? Sizes::one : shape[axis];
  return insert_axes(reduced, axes, shape);
}

/// `x` with a mean of 0 and a variance of 1 along some axes, or if it is not `centred`, with a mean square of 1.
struct Standardized {
  Value mean, inverse, y;

  Standardized(const Call& c, Value x, int axes, bool centred = true) : mean(mean_over(x, axes)) {
    if (centred) x = x - spread(mean, axes, x);
    inverse = call<prim::Rsqrt>(mean_over(call<prim::Square>(x), axes) + c.number("epsilon", 1e-5F));
    y = x * spread(inverse, axes, x);
  }
};

/// An input with a number for each channel of `x`.
inline Value per_channel(const Call& c, std::size_t input, Value x) {
  return along(c.with_length(cast(c.floats(input, 1, 1), x.dtype()), 0, extent(x, 1)), 1, x.rank());
}

inline Results layer_normalization(const Call& c) {
  const Value x = c.floats(0);
  const int axes = axes_from(c.axis(-1, x.rank()), x);
  const Standardized of(c, x, axes);
  const Value scaled = times(of.y, c.floats(1));
  const auto statistic = [&](Value s) {
    return cast(with_reduced_axes(s, axes, x), c.dtype("stash_type", DType::f32));
  };
  return {c.rounded(c.has(2) ? plus(scaled, c.floats(2)) : scaled), statistic(of.mean), statistic(of.inverse)};
}

inline Value rms_normalization(const Call& c) {
  const Value x = c.floats(0);
  const Value y = Standardized(c, x, axes_from(c.axis(-1, x.rank()), x), false).y;
  return cast(times(cast(y, c.floats(1).dtype()), c.floats(1)), c[1].dtype());
}

inline Value instance_normalization(const Call& c) {
  const Value x = c.floats(0, 2);
  return c.rounded(Standardized(c, x, axes_from(2, x)).y * per_channel(c, 1, x) + per_channel(c, 2, x));
}

inline Value group_normalization(const Call& c) {
  const Value x = c.floats(0, 2);
  const Index groups = c.positive("num_groups");
  const Value grouped = reshaped(x, {extent(x, 0), groups, extent(x, 1) / groups * count_of(x, 2, x.rank())});
  const Value y = Standardized(c, grouped, 4).y;
  if (c.opset < 21) return c.rounded(reshape(y * per_channel(c, 1, y) + per_channel(c, 2, y), x.shape()));
  return c.rounded(reshape(y, x.shape()) * per_channel(c, 1, x) + per_channel(c, 2, x));
}

inline Results batch_normalization(const Call& c) {
  const Value x = c.floats(0, 2);
  const int axes = all_axes(x.rank()) & ~2;
  const bool trains = c.flag("training_mode");
  const Value mean = trains ? with_reduced_axes(mean_over(x, axes), axes, x) : per_channel(c, 3, x);
  const Value variance =
      trains ? with_reduced_axes(mean_over(call<prim::Square>(x - mean), axes), axes, x) : per_channel(c, 4, x);
  const Value scale = per_channel(c, 1, x) / call<prim::Sqrt>(variance + c.number("epsilon", 1e-5F));
  const Value y = c.rounded((x - mean) * scale + per_channel(c, 2, x));
  if (!trains) return y;
  const double momentum = c.number("momentum", 0.9F);
  const auto running = [&](std::size_t input, Value now) {
    return cast(without_axes(per_channel(c, input, x) * momentum + now * (1 - momentum), axes), c[input].dtype());
  };
  return {y, running(3, mean), running(4, variance)};
}

inline Value mean_variance_normalization(const Call& c) {
  const Value x = c.floats(0);
  int axes = 0;
  for (const Index axis : c.find("axes") != nullptr ? c.list("axes") : std::vector<Index>{0, 2, 3})
    axes |= 1 << axis_within(axis, x.rank());
  if (axes == 0) axes = all_axes(x.rank());
  const Value centred = less_mean(x, axes);
  const Value deviation = call<prim::Sqrt>(mean_over(call<prim::Square>(centred), axes));
  return c.rounded(centred / spread(deviation + c.number("epsilon", 1e-9F), axes, x));
}

inline Value lp_normalization(const Call& c) {
  const Value x = c.floats(0);
  const int axes = 1 << c.axis(-1, x.rank());
  const Index p = c.integer("p", 2);
  if (p != 1 && p != 2) fail("p must be 1 or 2");
  const Value norm = p == 1 ? reduce_sum(call<prim::Abs>(x), axes) : root_of_squares(reduce_sum(x * x, axes));
  return c.rounded(x / spread(where(norm == 0, 1, norm), axes, x));
}

inline Value local_response_normalization(const Call& c) {
  const Value x = c.floats(0, 2);
  const Index size = c.positive("size");
  IndexMap map = IndexMap::identity(x.rank());
  Margins margins{map.start, map.start};
  margins.before[1] = x.sizes().constant((size - 1) / 2);
  margins.after[1] = x.sizes().constant(size / 2);
  map.walk(1);
  const Value squares = pad_with(x * x, margins, c.filled(x.dtype(), 0, {}));
  const Value neighbours = view(squares, map, splice_axes(x.shape(), x.rank(), 0, {x.sizes().constant(size)}));
  const double weight = c.number("alpha", 1e-4F) / static_cast<double>(size);
  const Value base = reduce_sum(neighbours, 1 << x.rank()) * weight + c.number("bias", 1);
  return c.rounded(x / call<prim::Pow>(base, c.number("beta", 0.75F)));
}

/// Before opset 13, these operators take all the axes from `axis` on as one.
inline Operator along_axis(Value (*of)(const Call&, Value, int)) {
  return {[of](const Call& c) {
    const Value x = c.floats(0);
    const int axis = c.axis(c.opset < 13 ? 1 : -1, x.rank());
    if (c.opset >= 13 || axis == x.rank() - 1) return c.rounded(of(c, x, axis));
    return c.rounded(reshape(of(c, reshaped(x, {count_of(x, 0, axis), count_of(x, axis, x.rank())}), 1), x.shape()));
  }};
}

inline Value log_softmax(Value x, int axis) {
  const Value shifted = less_maximum(x, 1 << axis);
  return shifted - spread(log_of_sum(call<prim::Exp>(shifted), 1 << axis), 1 << axis, x);
}

/// In float16 it rounds after each step, as ONNX's function for it does.
inline Value softmax(const Call& c, Value x, int axis) {
  if (c[0].dtype() != DType::f16) return untyped::softmax(x, {axis});
  const Value weights = call<prim::Exp>(c.rounded(less_maximum(x, 1 << axis)));
  return weights / spread(reduce_sum(weights, 1 << axis), 1 << axis, x);
}

/// `scores` are logarithms, with the classes along axis 1.
inline Value negative_log_likelihood(const Call& c, Value scores) {
  const Value labels = c.indices(1, scores.rank() - 1, scores.rank() - 1);
  const Value counts = c.find("ignore_index") != nullptr ? labels != c.integer("ignore_index")
                                                         : c.builder.constant(DType::boolean, 1, labels.shape());
  const Value classes = where(counts, labels, 0);
  const Value picked = without_axes(untyped::take_along_axis(scores, with_unit_axis(classes, 1), 1), 2);
  const Value weights =
      where(counts, c.has(2) ? gather_along(c.floats(2, 1, 1), 0, classes) : constant_like(picked, 1), 0);
  const Value losses = select(counts, times(-picked, weights), constant_like(picked, 0));
  const std::string how = c.choice("reduction", {"mean", "sum", "none"});
  if (how == "none") return c.rounded(losses);
  const Value total = reduce_sum(losses, all_axes(losses.rank()));
  return c.rounded(how == "sum" ? total : total / reduce_sum(weights, all_axes(weights.rank())));
}

inline void add_normalization(Operators& all) {
  all.insert({
      {"BatchNormalization", {batch_normalization, 9}},
      {"GroupNormalization", {group_normalization}},
      {"InstanceNormalization", {instance_normalization}},
      {"LayerNormalization", {layer_normalization}},
      {"LpNormalization", {lp_normalization}},
      {"LRN", {local_response_normalization}},
      {"MeanVarianceNormalization", {mean_variance_normalization}},
      {"RMSNormalization", {rms_normalization}},
  });
  all["Hardmax"] = along_axis([](const Call&, Value x, int axis) {
    const Value best = untyped::argmax(x, {axis}, true);
    return x.builder->iota(x.shape(), axis) == best;
  });
  all["LogSoftmax"] = along_axis([](const Call&, Value x, int axis) { return log_softmax(x, axis); });
  all["NegativeLogLikelihoodLoss"] = {[](const Call& c) { return negative_log_likelihood(c, c.floats(0, 2)); }};
  all["Softmax"] = along_axis(softmax);
  all["SoftmaxCrossEntropyLoss"] = {[](const Call& c) -> Results {
    const Value scores = log_softmax(c.floats(0, 2), 1);
    return {negative_log_likelihood(c, scores), c.rounded(scores)};
  }};
}

}  // namespace weft::detail::onnx
