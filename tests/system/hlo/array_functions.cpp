// Exports functions on arrays, written as a user would write them.
#include <cmath>
#include <cstdint>
#include <iostream>
#include <tuple>

#include "system/hlo/function_cases.hpp"
#include "weft/eigen.hpp"

using namespace weft;
using test::noise;

namespace {

template <class Kernel, class Bias>
struct Layer {
  Kernel kernel;
  Bias bias;
  WEFT_EXTENSION_TYPE(Layer, "test.Layer", kernel, bias);
};

void write_maths(const test::FunctionCases& add) {
  const auto x = noise<float, 5, 19>(1);
  const Tensor<float, dyn, dyn> any = x;
  add("plus_one", [](auto a) { return a + 1; }, x);
  add("gelu", [](auto a, auto scale) { return scale * a * (1 + erf(a * 0.70710678F)); }, any, 0.5F);
  add("softmax", [](auto a) { return softmax<-1>(a); }, any);
  add("moments", [](auto a) { return std::tuple{mean<1>(a), sum(a * a), argmax<0>(a)}; }, x);
  add(
      "dense_layer", [](auto layer, auto a) { return relu(matmul(a, layer.kernel) + layer.bias); },
      Layer<Tensor<float, 19, 7>, Tensor<float, 7>>{noise<float, 19, 7>(2), noise<float, 7>(3)}, any);
  add(
      "attention", [](auto q, auto k) { return matmul(softmax<-1>(matmul(q, transpose<0, 2, 1>(k))), k); },
      noise<double, 2, 6, 5>(4), noise<double, 2, 7, 5>(5));
  add(
      "half_precision", [](auto a, auto b) { return cast<bfloat16>(a * a) + b; }, noise<half, 9>(6),
      noise<bfloat16, 9>(7));
  add("quantise", [](auto a) { return sum<1>(cast<std::int8_t>(a * 300) / std::int8_t{3}); }, x);
  add(
      "strided_view", [](auto a, auto b) { return a - b; }, view<dyn, 5>(x.data(), {19, 5}, {1, 19}),
      noise<float, 5>(8));
}

void write_indexing(const test::FunctionCases& add) {
  const auto x = noise<float, 6, 8>(9);
  const Tensor<int, dyn> rows{4, -1, 0, 4};
  add("slices", [](auto a) { return transpose(slice(a, range<1, -1, 2>(), every<-3>())); }, x);
  add("window", [](auto a, auto i) { return update_slice(a, slice(a, window<2>(i)) * 2, window<2>(i + 1)); }, x, 3);
  add("joins", [](auto a) { return concat<1>(stack<0>(a, -a), reshape<2, 3, 8>(a)); }, x);
  add("padding", [](auto a) { return pad<PadMode::reflect, 1, 2>(pad<1, 0>(tile<1, 2>(a), 7)); }, x);
  add("embedding", [](auto a, auto i) { return scatter_add<0>(a, i, gather<0>(a, i)); }, x, rows);
  add("running_sums", [](auto a) { return std::tuple{cumsum<0>(a), cumsum(a > 0)}; }, x);
  add(
      "order", [](auto a, auto i) { return std::tuple{argsort(a), top_k<3>(a), argsort(i)}; },
      Tensor<float, 2, 5>{{1, NAN, -0.0F, -NAN, 0}, {0, -0.0F, -INFINITY, 2, 2}}, rows);
  add(
      "segments",
      [](auto a, auto i) { return std::tuple{segment_sum<4>(a, i), segment_max<4>(a, i), segment_min<4>(a, i)}; }, x,
      Tensor<int, 6>{3, 0, 0, 1, 3, 0});
}

void write_composites(const test::FunctionCases& add) {
  add(
      "convolution",
      [](auto image, auto kernel) {
        return max_pool2d<{.size = 2}>(conv2d<{.padding = Padding::same}>(image, kernel));
      },
      noise<double, 1, 6, 6, 2>(10), noise<double, 3, 3, 2, 3>(11));
  add(
      "random_numbers",
      [](auto key) {
        return std::tuple{rng::bits<std::uint32_t, 9>(key), rng::uniform<float, 9>(key), rng::normal<double, 9>(key)};
      },
      rng::key(7));
  auto rows = noise<float, 20, 20>(13);
  rows(3, 5) = NAN;
  constexpr auto hidden_rows = [](auto w, auto x) {
    const auto visible = all<1>(isfinite(x), keepdims);
    return sum(where(visible, tanh(matmul(x, w)), 0)) + sum(where(transpose(visible), matmul(w, transpose(x)), 0));
  };
  add("hidden_rows", grad(hidden_rows), noise<float, 20, 20>(14), rows);
  add("cholesky", [](auto a) { return cholesky(matmul(a, transpose(a))); }, noise<double, 5, 9>(12));
  constexpr auto systems = [](auto a) {
    const auto positive = matmul(a, transpose(a));
    return std::pair{cholesky_solve(cholesky(positive), a),
                     solve(slice(positive, upto<3>(), upto<3>()), slice(a, upto<3>()))};
  };
  constexpr auto statistics = [](auto x) {
    const auto knots = sort(slice(x, at<0>()));
    return std::tuple{median<1>(x), cumprod<0>(x), searchsorted(knots, x), interp(x, knots, slice(x, at<1>()))};
  };
  add("statistics", statistics, noise<double, 3, 6>(16));
  add("systems", systems, noise<double, 5, 9>(15));
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) {
    std::cerr << "usage: array_functions FOLDER\n";
    return 2;
  }
  const test::FunctionCases add(words[1]);
  write_maths(add);
  write_indexing(add);
  write_composites(add);
}
