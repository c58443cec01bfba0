// Mistakes with layers and losses. cmake/check_compile_error.cmake describes the format.
#include "weft/nn.hpp"

namespace nn = weft::nn;
using weft::dyn, weft::Tensor;
using Layer = nn::Dense<Tensor<float, 2, 3>, Tensor<float, 3>>;

#if CASE == 1
// expect: weft: matmul: the first shape's last extent must equal
#ifdef BAD
void wrong_width(Layer& net, const Tensor<float, dyn, 3>& x) { nn::fit(net, x, x, nn::MeanSquaredError{}, nn::Sgd{}); }
#else
auto right_width(const Layer& net, const Tensor<float, dyn, 2>& x) { return nn::predict(net, x); }
#endif
#endif

#if CASE == 2
// expect: Class numbers need SparseCategoricalCrossentropy
#ifdef BAD
auto class_numbers(const Layer& net, const Tensor<float, dyn, 2>& x, const Tensor<int, dyn>& y) {
  return nn::evaluate(net, x, y, nn::CategoricalCrossentropy{});
}
#else
auto sparse_loss(const Layer& net, const Tensor<float, dyn, 2>& x, const Tensor<int, dyn>& y) {
  return nn::evaluate(net, x, y, nn::SparseCategoricalCrossentropy{});
}
#endif
#endif

#if CASE == 3
// expect: A model's struct needs WEFT_EXTENSION_TYPE
#ifdef BAD
struct Plain {
  Layer layer;
  auto operator()(auto x) const { return layer(x); }
};
auto plain_struct(const Plain& net, const Tensor<float, dyn, 2>& x) { return nn::predict(net, x); }
#endif
#endif

#if CASE == 4
// expect: weft: BatchNorm: a call with a generator updates the moving statistics
#ifdef BAD
constexpr auto call = [](auto layer, auto x, auto generator) { return layer(x, generator); };
#else
constexpr auto call = [](auto layer, auto x, auto generator) { return nn::stateless_call(layer, x, generator); };
#endif
auto in_training(const Tensor<float, dyn, 2>& x) {
  return weft::compile(call)(nn::batch_norm<2>(), x, weft::rng::generator(0));
}
#endif
