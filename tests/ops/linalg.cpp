// Products, convolutions and pooling, against NumPy and SciPy.
#include <tuple>

#include "ops/harness.hpp"

using namespace weft;
using namespace weft::test;

namespace {

using Multiplied = Types<std::int8_t, std::int64_t, half, float, double>;
using Reals = Types<half, float, double>;
using Float = Types<float>;
using Matrix = In<dyn, dyn>;
using Batch = In<dyn, dyn, dyn>;
using Images = In<dyn, dyn, dyn, dyn>;

constexpr PoolingOptions overlapping{.size = {3, 2}, .strides = 2, .padding = Padding::same};
constexpr PoolingOptions line{.size = 4, .strides = 1, .padding = Padding::same};

}  // namespace

TEST_CASE("matmul matches NumPy") {
  const auto products = [](auto a, auto b) {
    return std::tuple{matmul(a, b), matmul(transpose(b), transpose(a)),
                      matmul(slice(a, every<-1>(), every<2>()), slice(b, every<2>()))};
  };
  numpy::row<Multiplied, Matrix, Matrix>("matmul", products);
  numpy::engine_row<Types<std::int8_t, float>, Matrix, Matrix>("matmul", products);
  numpy::engine_row<Types<double>, In<3, 4>, In<4, 2>>("matmul", products);

  const auto batches = [](auto a, auto b) {
    const auto row = slice(a, at<0>(), at<0>());
    const auto column = slice(b, at<0>(), whole, at<0>());
    return std::tuple{matmul(a, b),
                      matmul(a, slice(b, at<0>())),
                      matmul(slice(a, at<0>()), b),
                      matmul(expand_dims<1>(a), b),
                      matmul(row, b),
                      matmul(a, column),
                      matmul(row, column)};
  };
  numpy::row<Multiplied, Batch, Batch>("matmul_batches", batches);
  numpy::row<Float, In<2, 3, 5>, In<dyn, dyn, 9>>("matmul_batches", batches);
  numpy::engine_row<Float, Batch, Batch>("matmul_batches", batches);
}

TEST_CASE("einsum matches NumPy") {
  const auto einsums = [](auto s, auto m, auto b) {
    return std::tuple{einsum<"ii">(s),
                      einsum<"ii->i">(s),
                      einsum<"ba">(m),
                      einsum<"bij->j">(b),
                      einsum<"ij,jk">(s, m),
                      einsum<"ij,jk->ki">(s, m),
                      einsum<"ij, ij ->">(m, m),
                      einsum<"ii,bik->kb">(s, b),
                      einsum<"bij,bkj->bik">(b, b),
                      einsum<"bij,cij->cb">(b, b),
                      einsum<"...j,kj">(b, m),
                      einsum<"i...,...->...i">(b, m),
                      einsum<"ij,kl->ikj">(s, m),
                      einsum<"bij,ik,kj->b">(b, s, m)};
  };
  numpy::row<Multiplied, Matrix, Matrix, Batch>("einsum", einsums);
  numpy::row<Float, In<3, dyn>, In<3, 5>, In<2, dyn, 5>>("einsum", einsums);
  numpy::row<Float, In<1, 1>, In<1, 1>, In<1, 1, 1>>("einsum", einsums);
  numpy::engine_row<Float, Matrix, Matrix, Batch>("einsum", einsums);
  numpy::row<Float, Matrix, Matrix>("einsum_edges", [](auto x, auto y) {
    const auto broadcast = einsum<"ij,ij->j">(slice(x, window<1>(0)), y);
    return std::tuple{broadcast, einsum<",ij">(2, x), einsum<"iii->i">(expand_dims<1>(y) * expand_dims<2>(x))};
  });
}

TEST_CASE("convolutions match SciPy, and pooling NumPy") {
  const auto convolutions = [](auto x, auto k) {
    return std::tuple{conv2d(x, k), conv2d<{.padding = Padding::same}>(x, k),
                      conv2d<{.strides = {2, 3}, .padding = Padding::same}>(x, k),
                      conv2d<{.strides = 2, .dilation = {1, 2}}>(x, k),
                      conv1d<{.dilation = 3, .padding = Padding::same}>(slice(x, whole, at<0>()), slice(k, at<0>()))};
  };
  numpy::row<Types<std::int64_t, half, float, double>, Images, Images>("conv", convolutions);
  numpy::row<Float, In<2, 5, 6, 2>, In<2, 3, 2, 3>>("conv", convolutions);
  numpy::engine_row<Float, In<dyn, dyn, dyn, 1>, In<3, 3, 1, 2>>("conv", convolutions);

  const auto greatest = [](auto x) {
    return std::tuple{max_pool2d(x), max_pool2d<overlapping>(x), max_pool1d<line>(slice(x, whole, at<0>()))};
  };
  const auto means = [](auto x) {
    return std::tuple{avg_pool2d(x), avg_pool2d<overlapping>(x), avg_pool1d<line>(slice(x, whole, at<0>()))};
  };
  numpy::row<Types<std::int64_t, half, float, double>, Images>("max_pool", greatest);
  numpy::row<Reals, Images>("avg_pool", means);
  numpy::row<Float, In<2, 5, 4, 3>>("avg_pool", means);
  numpy::engine_row<Float, Images>("max_pool", greatest);
  numpy::engine_row<Float, In<dyn, 5, 4, 3>>("avg_pool", means);
}
