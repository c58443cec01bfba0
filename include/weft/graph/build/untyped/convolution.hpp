// Convolutions, as products of a kernel and the windows of an array, and their transposes.
#pragma once

#include "weft/graph/build/untyped/windows.hpp"

namespace weft {

/// Each of `strides` and `dilation` is one number, or one for each axis, as in `{height, width}`. `padding` is a
/// `Padding`, or one width for all sides, or for each axis a width or a pair `{before, after}`.
struct ConvOptions {
  detail::Spatial strides = 1;
  detail::Spatial dilation = 1;
  detail::Borders padding = Padding::valid;
  Index groups = 1;  // Each takes its share of the channels to its share of the filters.
};

/// The options of the convolution that is transposed, and how much to add at the end of each axis of the result.
struct ConvTransposeOptions {
  detail::Spatial strides = 1;
  detail::Spatial dilation = 1;
  detail::Borders padding = Padding::valid;
  Index groups = 1;
  detail::Spatial output_padding = 0;
};

namespace detail {

WEFT_DETAIL_MISTAKE(
    kernel_does_not_match, shapes,
    "the kernel (second) must have the shape [window..., channels / groups, filters], or if transposed "
    "[window..., filters / groups, channels], with the rank and the channels of the input (-1 is dyn).");
WEFT_DETAIL_MISTAKE(bad_groups, shapes,
                    "the number of groups must be positive, and divide the kernel's last extent (-1 is dyn).");
WEFT_DETAIL_MISTAKE(nothing_left_by_padding, misfit,
                    "the input (first) is empty, or the padding takes away more than the whole result (-1 is dyn).");

/// The checked operands of a convolution, in the type that it is computed in.
struct ConvOperands {
  Value x, kernel;
  DType type = DType::boolean;  // of the result
  Size groups = Sizes::one;

  /// Brings the operands as they were given into that form, unless it fails.
  constexpr bool settle(const char* operation, int axes, const Sliding& sliding, Index group_count,
                        bool is_transposed) {
    const Check::Shown given{x.shape(), kernel.shape()};
    Checker check(operation, x, kernel);
    type = check.common_type().dtype;
    check.accepts_with_complex(type != DType::boolean);
    sliding.check_input(check, x, axes);
    check.require(kernel.rank() == x.rank(), kernel_does_not_match);
    check.require(group_count > 0, bad_groups);
    if (check.failed) return false;

    Sizes& sizes = x.sizes();
    const int last = axes + 1;
    groups = sizes.constant(group_count);
    Check complaint{.operation = operation,
                    .problem = "the last extent of a kernel of shape {} is not a multiple of # groups",
                    .shown = {kernel.shape(), {groups}},
                    .mistake = &bad_groups};
    const auto rounded = [&](Size extent) { return sizes.multiply(sizes.divide(extent, group_count), groups); };
    kernel = expect_extent(widen(kernel), last, rounded(kernel.shape()[last]), complaint);

    complaint = {.operation = operation,
                 .problem = "an input of shape {} and a kernel of shape {} differ in their channels",
                 .shown = given,
                 .mistake = &kernel_does_not_match};
    const int axis = is_transposed ? last : axes;
    const Index repeats = is_transposed ? 1 : group_count;
    const Size own = x.shape()[last];
    const Size extent = sizes.is_constant(own) ? sizes.divide(rounded(own), repeats) : kernel.shape()[axis];
    x = expect_extent(widen(x), last, sizes.multiply(extent, sizes.constant(repeats)), complaint);
    kernel = expect_extent(kernel, axis, extent, complaint);
    return true;
  }

  [[nodiscard]] constexpr Extents window() const { return leading_axes(kernel.shape(), kernel.rank() - 2); }

  /// One group's share of an extent.
  [[nodiscard]] constexpr Size share(Size extent) const { return x.sizes().divide(extent, x.sizes()[groups].value); }

  /// [..., groups * n] as [groups, ..., n]
  [[nodiscard]] constexpr Value by_groups(Value of) const {
    const int last = of.rank() - 1;
    return move_axis(reshape(of, splice_axes(of.shape(), last, 1, {groups, share(of.shape()[last])})), last, 0);
  }

  /// The kernel as a matrix for each group, whose columns run along its last axis.
  [[nodiscard]] constexpr Value matrices() const {
    const Extents shape = kernel.shape();
    const Value matrix =
        reshape(kernel, {x.sizes().product(leading_axes(shape, shape.rank - 1)), shape[shape.rank - 1]});
    return groups == Sizes::one ? matrix : by_groups(matrix);
  }
};

/// Each filter reads one channel, which is a sum over the window with the channels in the lanes.
constexpr Value convolve_depthwise(const ConvOperands& of, const Sliding& sliding) {
  const int last = of.x.rank() - 1;
  const Size filters = of.kernel.shape()[last];
  Value x = of.x;
  if (const Extents shape = x.shape(); filters != shape[last])
    x = reshape(insert_axes(x, 2 << last, splice_axes(shape, last + 1, 0, {of.share(filters)})),
                with_extent(shape, last, filters));
  const Windows windows = sliding.over(x.sizes(), x.shape(), of.window());
  const Value weights = without_axes(of.kernel, 1 << (last - 1));
  return reduce_sum(windows.of(x, 0) * weights, windows.places());
}

/// One matrix product for each group, whose rows are the windows.
constexpr Value convolve_by_products(const ConvOperands& of, const Sliding& sliding) {
  Sizes& sizes = of.x.sizes();
  const int last = of.x.rank() - 1;
  const bool has_groups = of.groups != Sizes::one;
  Extents shape = of.x.shape();
  // The groups join the batch, since windows in 3-D leave no axis for them.
  const Value x = !has_groups ? of.x
                              : reshape(of.by_groups(of.x), with_extent(with_extent(shape, last, of.share(shape[last])),
                                                                        0, sizes.multiply(of.groups, shape[0])));
  const Windows windows = sliding.over(sizes, x.shape(), of.window());
  shape = with_extent(leading_axes(windows.shape, last), 0, shape[0]);
  const Value weights = of.matrices();
  const int row_axis = weights.rank() - 2;
  const Extents rows = splice_axes(weights.shape(), row_axis, 2, {sizes.product(shape), weights.shape()[row_axis]});
  const Value products = dot(reshape(windows.of(x, 0), rows), weights);
  shape.push_back(of.kernel.shape()[last]);
  return reshape(has_groups ? move_axis(products, 0, 1) : products, shape);
}

constexpr Value convolve(const char* operation, int axes, Value x, Value kernel, const ConvOptions& options) {
  const Sliding sliding{options.strides, options.dilation, options.padding};
  ConvOperands of{x, kernel};
  if (!of.settle(operation, axes, sliding, options.groups, false)) return x;
  of.x = sliding.expect_room(of.x, of.window(), operation);
  const bool is_depthwise = options.groups > 1 && of.kernel.shape()[axes] == Sizes::one;
  return cast(is_depthwise ? convolve_depthwise(of, sliding) : convolve_by_products(of, sliding), of.type);
}

/// What each place of the input gives to each place of its window: [batch, positions..., places..., filters].
constexpr Value spread_over_windows(const ConvOperands& of, const Extents& shape) {
  Sizes& sizes = of.x.sizes();
  const int last = of.x.rank() - 1;
  const Extents from = of.x.shape();
  if (of.groups != Sizes::one && from[last] == of.groups && shape[shape.rank - 1] == of.groups) {
    const Value repeated = insert_axes(of.x, all_axes(last - 1) << last, shape);
    return repeated * without_axes(of.kernel, 1 << (last - 1));
  }
  const Value rows = reshape(of.x, {sizes.product(leading_axes(from, last)), from[last]});
  const Value weights = transpose_matrices(of.matrices());
  if (of.groups == Sizes::one) return reshape(dot(rows, weights), shape);
  const Extents apart{of.groups, sizes.product(leading_axes(shape, shape.rank - 1)), of.kernel.shape()[last - 1]};
  return reshape(move_axis(reshape(dot(of.by_groups(rows), weights), apart), 0, 1), shape);
}

/// The gradient of a convolution with respect to its input: each product is added into the window that it came from.
constexpr Value convolve_transposed(const char* operation, int axes, Value x, Value kernel,
                                    const ConvTransposeOptions& options) {
  const Sliding sliding{options.strides, options.dilation, options.padding};
  ConvOperands of{x, kernel};
  if (!of.settle(operation, axes, sliding, options.groups, true) ||
      !Checker(operation, x, kernel).require(options.output_padding.suits(axes, 0), bad_window_options))
    return x;

  Sizes& sizes = x.sizes();
  const Extents from = x.shape();
  const Extents window = of.window();
  of.x = Sliding::expect_places(of.x, window, operation);
  Extents shape = with_extent(from, axes + 1, sizes.multiply(of.kernel.shape()[axes], of.groups));
  Extents whole = shape;
  IndexMap kept = IndexMap::identity(shape.rank);
  const auto expect_some = [&](Size least, Size extent) {
    const char* const problem = "an input of shape {} and a window of shape {} leave no result within the padding";
    of.x = guard(of.x, {least, Check::at_most, extent, operation, problem, {from, window}, &nothing_left_by_padding});
  };
  for (int axis = 0; axis < axes; ++axis) {
    const Size stride = sizes.constant(options.strides[axis]);
    const Size reach = sliding.reach(sizes, axis, window[axis], from[axis + 1]);
    Size& before = kept.start[axis + 1];
    Size& extent = shape[axis + 1];
    if (options.padding.is_same) {
      const Size overlap = sizes.subtract(sliding.span(sizes, axis, window[axis]), stride);
      before = sizes.divide(sizes.maximum(overlap, Sizes::zero), 2);
      extent = sizes.multiply(from[axis + 1], stride);
    } else {
      before = sizes.constant(options.padding.before[axis]);
      extent = sizes.subtract(reach, sizes.add(before, sizes.constant(options.padding.after[axis])));
    }
    extent = sizes.add(extent, sizes.constant(options.output_padding[axis]));
    whole[axis + 1] = sizes.maximum(reach, sizes.add(before, extent));
    expect_some(Sizes::one, from[axis + 1]);
    expect_some(Sizes::zero, extent);
  }
  const Windows windows = sliding.laid_out(sizes, whole, window, pick_axes(from, all_axes(axes) << 1));
  const Value products = spread_over_windows(of, windows.shape);
  const Value sums = update_add(x.builder->constant(products.dtype(), 0, whole), windows.map, products);
  return cast(view(sums, kept, shape), of.type);
}

namespace untyped {

constexpr Value conv1d(Value x, Value kernel, const ConvOptions& how) { return convolve("conv1d", 1, x, kernel, how); }
constexpr Value conv2d(Value x, Value kernel, const ConvOptions& how) { return convolve("conv2d", 2, x, kernel, how); }
constexpr Value conv3d(Value x, Value kernel, const ConvOptions& how) { return convolve("conv3d", 3, x, kernel, how); }

constexpr Value conv1d_transpose(Value x, Value kernel, const ConvTransposeOptions& how) {
  return convolve_transposed("conv1d_transpose", 1, x, kernel, how);
}
constexpr Value conv2d_transpose(Value x, Value kernel, const ConvTransposeOptions& how) {
  return convolve_transposed("conv2d_transpose", 2, x, kernel, how);
}
constexpr Value conv3d_transpose(Value x, Value kernel, const ConvTransposeOptions& how) {
  return convolve_transposed("conv3d_transpose", 3, x, kernel, how);
}

}  // namespace untyped
}  // namespace detail
}  // namespace weft
