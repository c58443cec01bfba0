// The compiled gradients of the composite operations, against central differences.
#include <cmath>
#include <cstdint>
#include <random>
#include <tuple>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

using weft::dyn;
using weft::Index;
using Matrix = weft::Tensor<double, dyn, dyn>;

/// Curved, and with a weight for each position, so that a misplaced cotangent shows.
constexpr auto score(auto y) {
  const auto flat = weft::reshape<dyn>(y);
  return sum(sin(flat + cast<double>(weft::arange<Index>(weft::extent<0>(flat)))));
}

/// `loss` takes a matrix of 6 by 8, and 6 row numbers below 4.
void check_gradient(auto loss) {
  constexpr auto f = weft::compile(weft::value_and_grad(decltype(loss){}));
  const weft::Tensor<std::int32_t, dyn> rows{3, 0, 3, 1, 0, 3};
  std::mt19937 engine(1);  // NOLINT(cert-msc51-cpp): tests repeat
  auto x = Matrix::zeros(6, 8);
  for (Index i = 0; i < x.size(); ++i) x.data()[i] = 0x1p-30 * static_cast<double>(engine()) - 2;

  const Matrix slopes = f(x, rows).second;
  for (Index i = 0; i < x.size(); ++i) {
    constexpr double step = 1e-6;
    const auto moved = [&](double by) {
      Matrix point = x;
      point.data()[i] += by;
      return f(point, rows).first.item();
    };
    INFO("element " << i);
    CHECK(slopes.data()[i] == Approx((moved(step) - moved(-step)) / (2 * step)).epsilon(1e-6).margin(1e-6));
  }
}

}  // namespace

TEST_CASE("gradients of activations and elementwise compositions", "[grad]") {
  check_gradient([](auto x, auto /*rows*/) {
    const auto y = cos(x);
    return score(gelu(x) + gelu_tanh(x) + silu(x) + leaky_relu(x) + relu6(x * 4) + softsign(x) + clip(x, -1, y) +
                 sigmoid_cross_entropy_with_logits(y, x) + logaddexp(x, y) + squared_difference(x, y) +
                 multiply_no_nan(x, y) + divide_no_nan(x, y + 2) + xdivy(y, x + 3) + reciprocal(x + 3));
  });
}

TEST_CASE("gradients of reductions and normalisations", "[grad]") {
  check_gradient([](auto x, auto /*rows*/) {
    return score(weft::prod<0>(x) + weft::stddev<0>(x) + weft::min<0>(x)) +
           score(weft::norm<1>(x) + weft::logsumexp<1>(x)) + score(layer_norm(x) + rms_norm(x) + log_softmax(x));
  });
}

TEST_CASE("gradients of products", "[grad]") {
  check_gradient([](auto x, auto /*rows*/) {
    const auto batch = weft::reshape<dyn, 3, 4>(x);
    return score(matmul(tanh(matmul(x, transpose(x))), x)) + score(matmul(x, weft::sum<0>(x))) +
           score(weft::einsum<"bij,bkj->bik">(batch, batch));
  });
}

TEST_CASE("gradients of operations that move elements", "[grad]") {
  check_gradient([](auto x, auto /*rows*/) {
    return score(weft::concat<1>(weft::flip<0>(x), weft::roll<1>(x, 3))) + score(weft::tile<2, 1>(x)) +
           score(weft::pad<1, 2>(x, mean(x))) + score(weft::pad<weft::PadMode::reflect, 2, 1>(x));
  });
}

TEST_CASE("gradients of lookups, sorts and running sums", "[grad]") {
  check_gradient([](auto x, auto rows) {
    return score(scatter_add(x, rows, gather(x, rows))) + score(sort(x)) + score(weft::cumsum<0>(x)) +
           score(weft::segment_sum<4>(x, rows)) + score(gather(weft::segment_max<4>(x, rows), rows));
  });
}

TEST_CASE("gradients of convolution and pooling", "[grad]") {
  check_gradient([](auto x, auto /*rows*/) {
    const auto image = weft::reshape<1, dyn, 4, 2>(x);
    const auto kernel = weft::reshape<3, 2, 2, 2>(slice(x, weft::window<3>(0)));
    const auto features = weft::conv2d<{.strides = {2, 1}, .padding = weft::Padding::same}>(image, kernel);
    return score(weft::max_pool2d<{.size = 2, .strides = 1}>(features)) + score(avg_pool2d(image));
  });
}

TEST_CASE("compositions have the right gradient where their pieces meet", "[grad]") {
  const auto [smooth, entropy, clipped] = weft::compile([](auto at) {
    return std::tuple{weft::grad([](auto x) { return logaddexp(x, 0); })(at),
                      weft::grad([](auto x) { return sigmoid_cross_entropy_with_logits(0.25, x); })(at),
                      weft::grad([](auto x) { return clip(x, 0, 1) + clip(x, -1, 0); })(at)};
  })(weft::Tensor<double>(0));
  CHECK(smooth.item() == Approx(0.5));
  CHECK(entropy.item() == Approx(0.25));
  CHECK(clipped.item() == 2);
}
