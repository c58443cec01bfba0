// A file with the encoder layer and its gradient with respect to every weight.
#include <tuple>

#include "tools/benchmarks/workloads.hpp"

using weft::Tensor;
using Tokens = Tensor<float, weft::dyn, 384>;
using Projection = Tensor<float, 384, 384>;
using Weights = std::tuple<Projection, Projection, Projection, Projection, Tensor<float, 384, 1536>,
                           Tensor<float, 1536, 384>, Tensor<float, 384>, Tensor<float, 384>>;

constexpr auto loss = [](auto weights, auto x) {
  return mean(square(std::apply([&](auto... each) { return weft::bench::encoder(x, each...); }, weights)));
};

auto loss_and_gradient(const Weights& weights, const Tokens& x) {
  return weft::compile(weft::value_and_grad(loss))(weights, x);
}
