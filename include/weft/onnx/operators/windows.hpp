// ONNX's convolutions and pooling. Each puts the channels last and back again, and onnx/transposes.hpp cancels that.
#pragma once

#include "weft/graph/build/untyped/convolution.hpp"
#include "weft/graph/build/untyped/join.hpp"
#include "weft/graph/build/untyped/reductions.hpp"
#include "weft/onnx/operators/normalization.hpp"
#include "weft/onnx/operators/slices.hpp"

namespace weft::detail::onnx {

inline Value channels_last(Value x) { return move_axis(x, 1, x.rank() - 1); }
inline Value channels_first(Value x) { return move_axis(x, x.rank() - 1, 1); }

/// ONNX's [filters, channels, window...] as [window..., channels, filters].
inline Value as_kernel(Value weights) { return move_axis(channels_last(weights), 0, weights.rank() - 1); }

/// The attributes that say how windows slide over an input.
struct WindowAttributes {
  int axes;
  std::string rule;
  Sliding sliding;

  WindowAttributes(const Call& c, Value x)
      : axes(x.rank() - 2),
        rule(c.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})),
        sliding{spatial(c, "strides", 1), spatial(c, "dilations", 1), Padding::valid,
                c.flag("ceil_mode") && rule == "NOTSET"} {
    if (axes < 1 || axes > most_spatial_axes)
      fail("an input of rank " + std::to_string(x.rank()) + " is not supported");
    sliding.padding.is_same = rule.starts_with("SAME");
    if (rule != "NOTSET") return;
    sliding.padding.before = spatial(c, "pads", 0, 0, 2);
    sliding.padding.after = spatial(c, "pads", 0, 1, 2);
  }

  /// One of the `parts` of a list. No number may be less than that which stands for a missing list.
  [[nodiscard]] Spatial spatial(const Call& c, const char* name, Index least, int part = 0, int parts = 1) const {
    const std::vector<Index> list = c.list(name);
    Spatial all = least;
    if (list.empty() || axes > most_spatial_axes) return all;
    if (std::ssize(list) != Index{parts} * axes || std::ranges::min(list) < least || std::ranges::max(list) > INT32_MAX)
      fail("the attribute " + in_quotes(name) + " has the wrong length, or a number that is out of range");
    std::copy_n(list.begin() + Index{part} * axes, axes, all.at);
    all.count = axes;
    return all;
  }

  [[nodiscard]] Extents kernel_shape(const Call& c) const {
    if (c.list("kernel_shape").empty()) fail("the attribute 'kernel_shape' is missing");
    const Spatial size = spatial(c, "kernel_shape", 1);
    return c.builder.inputs(leading_axes(Dims{size[0], size[1], size[2]}, axes));
  }

  /// `x` has its channels last.
  [[nodiscard]] Windows over(Value x, const Extents& window) const {
    Windows windows = sliding.over(x.sizes(), x.shape(), window);
    if (rule == "SAME_LOWER") std::swap(windows.margins.before, windows.margins.after);
    return windows;
  }
};

/// The result has its channels last.
inline Value convolved(const Call& c, Value input, Value weights) {
  const WindowAttributes how(c, input);
  if (weights.rank() != input.rank()) fail("the input and the weights differ in their ranks");
  Value x = channels_last(input);
  const Value kernel = as_kernel(weights);
  ConvOptions options{how.sliding.strides, how.sliding.dilation, how.sliding.padding, c.positive("group", 1)};
  if (how.rule == "SAME_LOWER") {
    x = pad_with(x, how.over(x, leading_axes(kernel.shape(), how.axes)).margins, c.filled(x.dtype(), 0, {}));
    options.padding = Padding::valid;
  }
  return convolve(c.name, how.axes, x, kernel, options);
}

inline Value with_bias(const Call& c, Value y, std::size_t input) {
  return channels_first(c.has(input) ? plus(y, broadcast_to(widen(c.ranked(input, 1, 1)), y.shape())) : y);
}

/// It takes the padding off the whole result, since the padding may depend on the shapes, and may be negative.
inline Value conv_transpose(const Call& c) {
  const Value x = c.floats(0, 3);
  const WindowAttributes how(c, x);
  const ConvTransposeOptions options{how.sliding.strides, how.sliding.dilation, Padding::valid, c.positive("group", 1),
                                     how.spatial(c, "output_padding", 0)};
  const Value y =
      convolve_transposed(c.name, how.axes, channels_last(x), as_kernel(c.floats(1, x.rank(), x.rank())), options);
  const std::vector<Index> wanted = c.list("output_shape");
  if (!wanted.empty() && std::ssize(wanted) < how.axes) fail("the attribute 'output_shape' is too short");
  Integers before(static_cast<std::size_t>(y.rank()), 0);
  Integers after = before;
  for (int axis = 0; axis < how.axes; ++axis) {
    Integer front = how.sliding.padding.before[axis];
    Integer total = front + how.sliding.padding.after[axis];
    if (!wanted.empty() || how.sliding.padding.is_same) {
      total = extent(y, axis + 1) -
              (wanted.empty() ? extent(x, axis + 2) * options.strides[axis] : wanted.end()[axis - how.axes]);
      const Integer excess = maximum(total, 0);
      front = how.rule == "SAME_UPPER" ? excess / 2 : excess - excess / 2;
    }
    before[static_cast<std::size_t>(axis) + 1] = 0 - front;
    after[static_cast<std::size_t>(axis) + 1] = front - total;
  }
  return c.rounded(with_bias(c, padded(c, y, before, after, PadMode::constant, c.filled(y.dtype(), 0, {})), 2));
}

/// The windows of a pooling operator's input.
struct Pooling {
  WindowAttributes how;
  Extents window;
  Value x;
  Windows windows;

  Pooling(const Call& c, Value input)
      : how(c, input),
        window(how.kernel_shape(c)),
        x(how.sliding.rounds_up ? channels_last(input) : how.sliding.expect_room(channels_last(input), window, c.name)),
        windows(how.over(x, window)) {}

  [[nodiscard]] Value sums(Value of) const { return reduce_sum(windows.of(of, 0), windows.places()); }
};

inline Results max_pool(const Call& c) {
  const Pooling pool(c, widen(c[0]));
  const int places = pool.windows.places();
  const Bits least = lowest(pool.x.dtype());
  const Value terms = pool.windows.of(pool.x, least);
  const Value greatest = reduce(terms, places, op_info<prim::Maximum, 2>, least);
  if (!c.wants(1)) return c.rounded(channels_first(greatest));
  const auto counted = [&](Value like) { return reshape(c.positions(count_of(like, 0, like.rank())), like.shape()); };
  const Value in_rows = pool.windows.of(channels_last(counted(c[0])), highest(DType::i64));
  const Value found = where(terms == spread(greatest, places, terms), in_rows, INT64_MAX);
  Value index = channels_first(reduce(found, places, op_info<prim::Minimum, 2>, highest(DType::i64)));
  if (c.flag("storage_order")) {
    PerAxis<int> order{0, 1};
    while (order.rank < c[0].rank()) order.push_back(c[0].rank() + 1 - order.rank);
    const Value in_columns = permute(counted(permute(c[0], order)), order);
    index = gather_along(reshaped(in_columns, {count_of(c[0], 0, order.rank)}), 0, index);
  }
  return {c.rounded(channels_first(greatest)), index};
}

inline Value average_pool(const Call& c) {
  const Pooling pool(c, c.floats(0));
  const Sliding& sliding = pool.how.sliding;
  // Whether the places beyond the padding count is in dispute. PyTorch settles it, but has no dilated mean.
  if (sliding.rounds_up && c.flag("count_include_pad") && std::ranges::max(sliding.dilation.at) > 1)
    fail("dilations together with ceil_mode and count_include_pad are not supported");
  const PoolingOptions options{.size = 1,
                               .strides = sliding.strides,
                               .padding = sliding.padding,
                               .dilation = sliding.dilation,
                               .ceil_mode = sliding.rounds_up,
                               .counts_padding = c.flag("count_include_pad")};
  Value counts = places_in_means(pool.x, pool.window, options);
  if (pool.how.rule == "SAME_LOWER" && counts.rank() > 0) counts = flip_axes(counts, all_axes(counts.rank()));
  return c.rounded(channels_first(pool.sums(pool.x) / counts));
}

inline Value lp_norm(const Call& c, Value x, const std::function<Value(Value)>& sums) {
  const auto p = static_cast<double>(c.positive("p", 2));
  const Value total = sums(apply<prim::Pow>(call<prim::Abs>(x), c.filled(x.dtype(), p, {})));
  return c.rounded(p == 2 ? root_of_squares(total) : call<prim::Pow>(total, 1 / p));
}

inline Value causal_conv_history(const Call& c, Integer length) {
  const Integers shape{extent(c[0], 0), extent(c[0], 1), length};
  c.require(length >= 0, "the kernel is empty");
  return c.has(3) ? c.with_shape(c[3], shape) : c.filled(c[0].dtype(), 0, shape);
}

inline Results causal_conv(const Call& c) {
  const Value x = c.ranked(0, 3, 3);
  const Value weights = c.with_length(c.with_length(c.floats(1, 3, 3), 0, extent(x, 1)), 1, 1);
  const Index dilation = c.positive("dilation", 1);
  const Integer history = (extent(weights, 2) - 1) * dilation;
  const Value whole = untyped::concat({causal_conv_history(c, history), x}, 2);
  IndexMap map = IndexMap::identity(3);
  map.walk(2, x.sizes().constant(dilation));
  const Value windows = view(widen(whole), map, splice_axes(x.shape(), 3, 0, {weights.shape()[2]}));
  Value y = reduce_sum(times(windows, weights), 8);
  if (c.has(2)) y = y + per_channel(c, 2, y);
  if (c.choice("activation", {"none", "silu", "swish"}) != "none") y = y * call<prim::Sigmoid>(y);
  return {c.rounded(y), part_of(whole, 2, extent(x, 2), history)};
}

/// The reverse of cutting an image into blocks: each is added where it came from.
inline Value columns_to_image(const Call& c) {
  const Value columns = c.ranked(0, 3, 3);
  const Extents block = shape_of(c.builder, c.settings(2));
  Integers shape = c.settings(1);
  if (std::cmp_not_equal(shape.size(), block.rank)) fail("the image and the blocks differ in their ranks");
  const Integer places(c.builder, columns.sizes().product(block));
  shape.insert(shape.begin(), extent(columns, 0));
  shape.push_back(extent(columns, 1) / places);
  for (const Integer length : shape) c.require(length >= 0, "an extent is negative");
  const Value blank = c.filled(columns.dtype(), 0, shape);
  const WindowAttributes how(c, blank);
  const Windows windows = how.over(blank, block);
  const Value image =
      pad_with(how.sliding.expect_room(blank, block, c.name), windows.margins, c.filled(blank.dtype(), 0, {}));
  const Value apart = reshaped(columns, {shape.front(), shape.back(), places, extent(columns, 2)});
  IndexMap inner = IndexMap::identity(blank.rank());
  inner.start = windows.margins.before;
  const Value sums = update_add(image, windows.map, reshape(permute(apart, {0, 3, 2, 1}), windows.shape));
  return channels_first(view(sums, inner, blank.shape()));
}

inline void add_windows(Operators& all) {
  all.insert({
      {"AveragePool", {average_pool}},
      {"CausalConvWithState", {causal_conv}},
      {"Col2Im", {columns_to_image}},
      {"ConvTranspose", {conv_transpose}},
      {"MaxPool", {max_pool}},
  });
  all["Conv"] = {[](const Call& c) { return c.rounded(with_bias(c, convolved(c, c.floats(0), c.floats(1)), 2)); }};
  all["GlobalAveragePool"] = {[](const Call& c) {
    const Value x = c.floats(0, 2);
    return c.rounded(with_reduced_axes(mean_over(x, axes_from(2, x)), axes_from(2, x), x));
  }};
  all["GlobalLpPool"] = {[](const Call& c) {
                           const int axes = axes_from(2, c[0]);
                           const auto sums = [&](Value of) {
                             return with_reduced_axes(reduce_sum(of, axes), axes, of);
                           };
                           return lp_norm(c, c.floats(0, 2), sums);
                         },
                         2};
  all["GlobalMaxPool"] = {[](const Call& c) {
    const Value x = c.ranked(0, 2);
    return with_reduced_axes(reduce(x, axes_from(2, x), op_info<prim::Maximum, 2>, lowest(x.dtype())), axes_from(2, x),
                             x);
  }};
  all["LpPool"] = {[](const Call& c) {
                     const Pooling pool(c, c.floats(0));
                     return channels_first(lp_norm(c, pool.x, [&](Value of) { return pool.sums(of); }));
                   },
                   2};
}

}  // namespace weft::detail::onnx
