// Batch normalisation keeps its statistics apart from the weights, and gradients are clipped as in Keras.
#include <array>
#include <limits>
#include <tuple>

#include "io/scratch.hpp"
#include "nn/sequences.hpp"
#include "nn/support.hpp"
#include "support/test.hpp"
#include "weft/nn.hpp"

namespace weft::test {
namespace {

TEST_CASE("batch and RMS normalisation train as in PyTorch, through a checkpoint") {
  const auto fresh = [] { return nn::Sequential{nn::batch_norm<3, 0.75>(), nn::rms_norm<3>()}; };
  const auto optimizer = nn::global_clipnorm(nn::Sgd{.learning_rate = 0.5}, 0.25);
  auto x = sequences();
  const auto epoch = [&](auto& model, auto& state) {
    nn::fit(model, x, x, nn::MeanSquaredError{}, state, {.batch_size = 3, .shuffle = false, .progress = false});
  };
  auto first = from_pytorch("before", fresh());
  auto state = nn::training_state(first, optimizer);
  epoch(first, state);
  const Folder folder;
  save_weights(folder / "checkpoint", std::tie(first, state));

  auto net = fresh();
  state = nn::training_state(net, nn::global_clipnorm(nn::Sgd{}, 100));
  load_weights(folder / "checkpoint", std::tie(net, state));
  epoch(net, state);
  CHECK(distance(net, from_pytorch("after", net)) < 2e-6);

  const auto trained = net;
  CHECK(distance(nn::predict(net, x, {.batch_size = 1}), from_pytorch("results.normalised", x)) < 4e-6);
  x(0, 0, 0) = std::numeric_limits<float>::quiet_NaN();
  CHECK_ERROR(epoch(net, state), "NaN");
  CHECK(identical(net, trained));
}

TEST_CASE("only the layer changes its moving statistics") {
  const auto layer = nn::batch_norm<1, 0.5, 0.0>();
  const auto [y, called] = nn::stateless_call(layer, Tensor<float, 2, 1>{{1}, {7}}, rng::generator(0));
  CHECK(distance(y, Tensor<float, 2, 1>{{-1}, {1}}) < 1e-6);
  CHECK(distance(std::tie(called.moving_mean, called.moving_variance),
                 std::tuple{Tensor<float, 1>{2}, Tensor<float, 1>{5}}) == 0);

  // The layer serves as its own gradient, whose statistics count for nothing.
  const auto state = nn::optimizer_state(called, nn::AdamW{.learning_rate = 0.1, .weight_decay = 1});
  const auto next = nn::apply_gradients(called, state, called).first;
  CHECK(next.gamma(0) == Approx(0.8));
  CHECK((next.moving_mean(0) == 2 && next.moving_variance(0) == 5));
}

template <class Backbone, class Head>
struct FineTuned {
  Backbone backbone;
  Head head;
  static constexpr std::array non_trainable{"backbone"};
  constexpr auto operator()(auto x) const { return head(backbone(x)); }
  WEFT_EXTENSION_TYPE(FineTuned, "test.FineTuned", backbone, head);
};

TEST_CASE("a whole layer can be frozen") {
  const nn::Dense layer{Tensor<float, 1, 1>{{2}}, Tensor<float, 1>{1}};
  FineTuned net{layer, layer};
  const Tensor<float, dyn, 1> x{{1}};
  nn::fit(net, x, x, nn::MeanSquaredError{}, nn::AdamW{.learning_rate = 0.1, .weight_decay = 1}, {.progress = false});
  CHECK(identical(net.backbone, layer));
  CHECK(net.head.kernel(0, 0) == Approx(1.7));
}

TEST_CASE("gradients are clipped by value, by norm and by global norm") {
  using Pair = std::tuple<Tensor<float, 2>, Tensor<float>>;
  const auto step = [](const auto& optimizer, const Pair& gradient) {
    const Pair weights;
    return nn::apply_gradients(weights, nn::optimizer_state(weights, optimizer), gradient).first;
  };
  const nn::Sgd sgd{.learning_rate = 1};
  const Pair gradient{{-3, 4}, -12};
  CHECK(distance(step(nn::clipvalue(sgd, 3.5), gradient), Pair{{3, -3.5}, 3.5}) == 0);
  CHECK(distance(step(nn::clipnorm(sgd, 6), gradient), Pair{{3, -4}, 6}) == 0);
  CHECK(distance(step(nn::clipnorm(sgd, 1), {{3e30F, 4e30F}, 0}), Pair{{-0.6F, -0.8F}, 0}) < 1e-7);
  CHECK(distance(step(nn::global_clipnorm(sgd, 6.5), gradient), Pair{{1.5, -2}, 6}) == 0);
  CHECK(distance(step(nn::global_clipnorm(sgd, 20), gradient), Pair{{3, -4}, 12}) == 0);
  CHECK_ERROR(step(nn::clipnorm(sgd, 0), gradient), "clipnorm", "at least");
}

}  // namespace
}  // namespace weft::test
