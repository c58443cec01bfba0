// Products that read windows in place. Integers take another way through the planner, and so serve as the reference.
#include <limits>
#include <numeric>
#include <random>

#include "session/support.hpp"
#include "support/products.hpp"

namespace weft::test {
namespace {

struct Convolution {
  int axes;
  ConvOptions options;
  detail::Extents image, kernel;  // as numbers

  [[nodiscard]] AnySymbol operator()(const AnySymbol& x, const AnySymbol& k) const {
    return AnySymbol(detail::convolve("conv", axes, x.detail_node, k.detail_node, options));
  }
};

/// Whole numbers without a short period.
AnySymbol scattered(const AnySymbol& seed, const detail::Extents& shape) {
  detail::Builder& builder = *seed.detail_node.builder;
  detail::Extents sizes;
  for (const int extent : shape) sizes.push_back(builder.graph.sizes.constant(extent));
  const AnySymbol at = AnySymbol(builder.iota({builder.graph.sizes.product(sizes)}, 0)) + seed;
  return AnySymbol(detail::reshape((mod(mod(at * at, 1009), 7) - 3).detail_node, sizes));
}

void check_convolution(const Convolution& conv, int variant) {
  const Scope root;
  const AnySymbol seed = root.placeholder("seed", "int64", {});
  const AnySymbol x = scattered(seed, conv.image);
  const AnySymbol k = scattered(seed + 1, conv.kernel);
  const AnySymbol exact = conv(x, k);
  const AnySymbol real = variant == 0 ? cast<double>(x) : cast<float>(x);
  const AnySymbol weights = variant == 0 ? cast<double>(k) : cast<float>(variant == 1 ? cast<std::int8_t>(k) : k);
  const AnySymbol input = variant == 2 ? flip<-1>(flip<-1>(real) * 1) : real;
  const AnySymbol y = conv(input, weights);
  // The loss is linear in the kernel, so its slope there gives it back for any other kernel.
  const AnySymbol slope = grad([&](auto w) { return sum(conv(input, w) * y); })(weights);
  const AnySymbol other = scattered(seed + 2, conv.kernel);
  const std::vector<Output> fetches{exact, y, conv(input, weights * 2) / 2, sum(cast<std::int64_t>(slope) * other),
                                    sum(conv(x, other) * exact)};
  BackwardPool pool;
  Session session(root, variant == 3 ? SessionOptions{.pool = pool} : SessionOptions{});
  const Results found = fetch(session, {{seed, Tensor<Index>(5)}}, fetches);
  CHECK((found[1] == found[0]));
  CHECK((found[2] == found[0]));
  CHECK(found[3] == found[4]);
}

TEST_CASE("random convolutions, and their gradients in the kernel, are exact on whole numbers") {
  std::minstd_rand random(3);
  const auto below = [&](int limit) { return static_cast<int>(random() % static_cast<unsigned>(limit)); };
  for (int round = 0; round < 60; ++round) {
    const int groups = round % 5 == 0 ? 2 : 1;
    Convolution conv{1 + round % 3, {.groups = groups}, {1 + below(2)}, {}};
    for (int axis = 0; axis < conv.axes; ++axis) {
      conv.options.strides.at[axis] = 1 + below(2);
      conv.options.dilation.at[axis] = 1 + below(3) / 2;
      conv.options.padding.before.at[axis] = below(2) * below(4);
      conv.options.padding.after.at[axis] = below(2) * below(4);
      conv.kernel.push_back(1 + below(3));
      conv.image.push_back(5 + below(conv.axes == 1 ? 200 : conv.axes == 2 ? 10 : 1));
    }
    const int channels = std::array{1, 3, 17}[static_cast<unsigned>(below(conv.axes == 3 ? 2 : 3))];
    conv.image.push_back(groups * channels);
    conv.kernel.push_back(channels);
    conv.kernel.push_back(groups * std::array{5, 16, 24, 40}[static_cast<unsigned>(below(4))]);
    INFO("round " << round);
    check_convolution(conv, round % 4);
  }
}

TEST_CASE("deep and wide convolutions take several blocks, and threads share their columns") {
  for (int variant = 0; variant < 4; ++variant) {
    INFO("variant " << variant);
    check_convolution({2, {.padding = 1}, {1, 3, 4, 70}, {3, 3, 70, variant == 3 ? 260 : 70}}, variant);
  }
}

TEST_CASE("depthwise convolutions are exact for any number of channels and of places") {
  int variant = 0;
  for (const int channels : {8, 37, 64}) {
    INFO(channels << " channels");
    check_convolution(
        {2, {.strides = {1, 2}, .padding = 1, .groups = channels}, {2, 13, 12, channels}, {3, 3, 1, channels}},
        variant++);
    check_convolution({1, {.dilation = 2, .groups = channels}, {1, 15, channels}, {5, 1, 2 * channels}}, 3);
  }
  check_convolution({3, {.padding = {1, 0, 2}, .groups = 9}, {2, 3, 4, 2, 9}, {2, 2, 3, 1, 9}}, 2);
  check_convolution({1, {.padding = {{4, 0}}, .groups = 8}, {1, 530, 8}, {530, 1, 8}}, 1);
}

TEST_CASE("a depthwise kernel may be one number, repeated") {
  const Scope root;
  const AnySymbol x = root.placeholder("x", "float32", {1, 9, 9, 32});
  const AnySymbol number = root.placeholder("number", "float32", {});
  const AnySymbol y = conv2d<{.groups = 32}>(x, broadcast_to<5, 5, 1, 32>(number));
  Session session(root);
  const auto ones = Tensor<float, 1, 9, 9, 32>::full(1);
  CHECK((fetch(session, {{x, ones}, {number, 2.F}}, {y})[0] == Elements(5 * 5 * 32, 50)));
}

TEST_CASE("an infinite input spoils no slope of a kernel through the results that were not chosen") {
  const Scope root;
  const AnySymbol x = root.placeholder("x", "float32", {dyn, dyn, dyn});
  const AnySymbol k = root.placeholder("k", "float32", {dyn, dyn, dyn});
  const AnySymbol slope = grad([&](auto w) {
    const auto y = conv1d<{.padding = 1}>(x, w);
    return sum(where(isfinite(y), y, 0));
  })(k);
  auto signal = Tensor<float, dyn, dyn, dyn>::full(1, 1, 40, 2);
  signal(0, 20, 1) = std::numeric_limits<float>::infinity();
  Session session(root);
  Elements expected(120, 36);  // Three results are infinite, and each outer tap meets the padding once.
  std::fill_n(expected.begin() + 40, 40, 37);
  CHECK(fetch(session, {{x, signal}, {k, Tensor<float, dyn, dyn, dyn>::full(1, 3, 2, 20)}}, {slope})[0] == expected);
}

}  // namespace
}  // namespace weft::test
