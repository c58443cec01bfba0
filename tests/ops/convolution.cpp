// Convolutions, pooling and resizing with their options, and their gradients, against PyTorch.
#include <tuple>

#include "ops/harness.hpp"

namespace convolution_tests {

using namespace weft;
using namespace weft::test;

using Line = In<dyn, dyn, dyn>;
using Image = In<dyn, dyn, dyn, dyn>;
using Volume = In<dyn, dyn, dyn, dyn, dyn>;

/// Checks an operation, and the gradients of the sum of its squares.
template <class Op, class... Forms>
void check(const char* name) {
  numpy::typed_row<Types<float>, Forms...>(name, [](auto... operands) {
    const auto loss = [](auto all) { return sum(square(std::apply(Op{}, all))); };
    return std::pair{Op{}(operands...), grad(loss)(std::tuple{operands...})};
  });
}

TEST_CASE("padded, grouped and 3-D convolutions match PyTorch") {
  check<op::Conv2d<{.strides = {2, 1}, .padding = {{2, 0}, 1}}>, Image, Image>("padded");
  check<op::Conv1d<{.dilation = 2, .padding = {{4, 0}}}>, Line, Line>("causal");
  using Grouped = op::Conv2d<{.padding = 1, .groups = 2}>;
  check<Grouped, Image, Image>("grouped");
  check<Grouped, Image, In<3, 3, 1, dyn>>("grouped");
  check<Grouped, In<2, 4, 3, 2>, In<3, 3, 1, 2>>("grouped");
  check<op::Conv3d<{.strides = {1, 2, 1}, .padding = {0, 1, 1}, .groups = 2}>, Volume, Volume>("volume");
}

TEST_CASE("transposed convolutions match PyTorch") {
  check<op::Conv1dTranspose<{.strides = 3, .padding = 1, .output_padding = 2}>, Line, Line>("transposed");
  check<op::Conv2dTranspose<{.strides = 2, .padding = Padding::same}>, Image, Image>("transposed_same");
  using Grouped = op::Conv3dTranspose<{.dilation = 2, .groups = 2}>;
  check<Grouped, Volume, Volume>("transposed_groups");
  check<Grouped, In<1, 2, 2, 2, 2>, In<2, 1, 2, 1, 2>>("transposed_groups");
}

TEST_CASE("the options of pooling match PyTorch's") {
  check<op::MaxPool2d<{.size = 3, .strides = 2, .padding = 1, .dilation = {1, 2}, .ceil_mode = true}>, Image>(
      "max_ceil");
  check<op::AvgPool2d<{.size = {3, 2}, .strides = 2, .padding = 1, .ceil_mode = true, .counts_padding = true}>, Image>(
      "mean_ceil");
  check<op::AvgPool2d<{.size = 3, .strides = 2, .padding = 1}>, Image>("mean_inside");
  check<op::MaxPool3d<{.size = {2, 1, 2}}>, Volume>("max_volume");
}

TEST_CASE("resize matches PyTorch") {
  check<op::Resize<{Interpolation::nearest}, 8, 4>, Image>("nearest");
  check<op::Resize<{Interpolation::nearest, Alignment::asymmetric}, 8, 4>, Image>("nearest_asymmetric");
  check<op::Resize<ResizeOptions{}, 8, 4>, Image>("linear");
  check<op::Resize<{.alignment = Alignment::corners}, 8, 4>, Image>("linear_corners");
  check<op::Resize<{Interpolation::cubic}, 8, 4>, Image>("cubic");

  const Tensor<float, 1, 2, 1> ramp{{{0}, {4}}};
  const Tensor<float, 1, dyn, 1> longer = resize<dyn>(ramp, 4);
  CHECK(std::vector(longer.data(), longer.data() + longer.size()) == std::vector<float>{0, 1, 3, 4});
}

}  // namespace convolution_tests
