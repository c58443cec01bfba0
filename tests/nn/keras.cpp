// Losses, optimisers and training give the figures that Keras 2 gives.
#include <array>
#include <cmath>
#include <tuple>

#include "nn/masked_model.hpp"
#include "nn/support.hpp"
#include "support/test.hpp"

namespace {

namespace nn = weft::nn;
namespace keras = weft::test::keras;
using weft::dyn, weft::Tensor, weft::test::distance;
using Floats = Tensor<float, dyn>;

/// Some updates of `w`, with the gradient `slope * w + offset`.
Floats descend(const auto& optimizer, int steps, Floats w = {1, -2}, float slope = 2, float offset = 0) {
  auto state = nn::optimizer_state(w, optimizer);
  for (int step = 0; step < steps; ++step) {
    Floats gradient = w;
    for (float& g : gradient) g = slope * g + offset;
    std::tie(w, state) = nn::apply_gradients(w, state, gradient);
  }
  CHECK(state.steps.item() == steps);
  return w;
}

void check_steps(const auto& optimizer, const std::array<Floats, 3>& expected) {
  for (int steps = 1; const Floats& w : expected) CHECK(distance(descend(optimizer, steps++), w) < 2.5e-7);
}

}  // namespace

TEST_CASE("the masked model trains as in Keras") {
  const keras::Input x = keras::input();
  const auto y = keras::labels();
  keras::Net net = keras::initial_weights();
  CHECK(nn::count_params(net) == 65);
  CHECK(distance(nn::predict(net, x), keras::initial_predictions()) < 1e-6);
  const auto objective = [](auto model, auto input, auto labels) {
    return nn::BinaryCrossentropy{}(labels, model(input));
  };
  CHECK(distance(weft::grad(objective)(net, x, y), keras::initial_gradients()) < 1e-6);

  const auto dataset = weft::data::from_tensor_slices(std::tie(x, y)).batch(3);
  const nn::History history = nn::fit(net, dataset, nn::BinaryCrossentropy{}, nn::RmsProp{}, {.epochs = 3});
  REQUIRE(history.size() == 3);
  for (std::size_t epoch = 0; epoch < 3; ++epoch) CHECK(std::abs(history[epoch].loss - keras::losses[epoch]) < 1e-6);
  CHECK(history[0].accuracy == Approx(2.0 / 3));
  CHECK(distance(net, keras::final_weights()) < 1e-6);
  CHECK(distance(nn::predict(net, dataset), keras::final_predictions()) < 1e-6);
  CHECK(distance(nn::predict(net, x, {.batch_size = 2}), keras::final_predictions()) < 1e-6);
  // The short batch counts for less.
  CHECK(std::abs(nn::evaluate(net, x, y, nn::BinaryCrossentropy{}, {.batch_size = 2}).loss - keras::final_loss) < 1e-6);

  CHECK(nn::predict(net, keras::Input{}).extent(0) == 0);
  CHECK_ERROR(nn::predict(net, dataset, {.batch_size = 2}), "predict", "dataset", "batch size");
  CHECK_ERROR(nn::predict(net, dataset.repeat()), "predict", "for ever");

  keras::Net again = keras::initial_weights();
  nn::fit(again, x, y, nn::BinaryCrossentropy{}, nn::RmsProp{}, {.epochs = 3, .shuffle = false});
  CHECK(identical(again, net));
}

TEST_CASE("the optimisers follow Keras") {
  check_steps(nn::Sgd{}, {{{0.98F, -1.96F}, {0.96040004F, -1.9208001F}, {0.94119203F, -1.8823841F}}});
  check_steps(nn::RmsProp{}, {{{0.99683774F, -1.9968377F}, {0.994547F, -1.9945453F}, {0.99263066F, -1.9926267F}}});
  check_steps(nn::Adam{}, {{{0.999F, -1.999F}, {0.998F, -1.998F}, {0.9970001F, -1.9970001F}}});
  // Tiny gradients show where the epsilon is.
  CHECK(descend(nn::RmsProp{}, 1, {0}, 0, 1e-4F)(0) == Approx(-0.0003146584).epsilon(1e-6));
  CHECK(descend(nn::Adam{}, 1, {0}, 0, 1e-6F)(0) == Approx(-0.00024025145).epsilon(1e-6));
}

TEST_CASE("momentum and weight decay follow their closed forms") {
  // With a gradient of 1, the velocities are -0.1 and -0.15.
  CHECK(descend(nn::Sgd{.learning_rate = 0.1, .momentum = 0.5}, 2, {0}, 0, 1)(0) == Approx(-0.25));
  CHECK(descend(nn::Sgd{.learning_rate = 0.1, .momentum = 0.5, .nesterov = true}, 2, {0}, 0, 1)(0) == Approx(-0.325));
  CHECK(descend(nn::RmsProp{.learning_rate = 0.1, .rho = 0, .momentum = 0.5}, 2, {0}, 0, 1)(0) == Approx(-0.25));
  CHECK(descend(nn::AdamW{.learning_rate = 0.1, .weight_decay = 0.5}, 1, {2}, 0, 1)(0) == Approx(1.8));
  CHECK(descend(nn::AdamW{.learning_rate = 1}, 1, {1}, 0, 0)(0) == Approx(0.996));
  CHECK_ERROR(descend(nn::Adam{.beta_2 = 1}, 1), "optimizer", "beta_2", "below 1");
  CHECK_ERROR(descend(nn::Sgd{.learning_rate = -1}, 1), "learning_rate");
  CHECK_ERROR(descend(nn::Adam{.epsilon = 0}, 1), "epsilon");
  CHECK_ERROR(descend(nn::RmsProp{.epsilon = 1e-50}, 1), "epsilon", "1e-50");
}

TEST_CASE("binary cross-entropy clips as in Keras") {
  const auto loss = weft::value_and_grad([](auto p, auto y) { return nn::BinaryCrossentropy{}(y, p); });
  const std::array<float, 4> cases[]{{1, 0.8F, 0.22314338F, -1.25F},
                                     {0, 0.8F, 1.6094375F, 5},
                                     {1, -1, 15.424949F, 0},
                                     {0, 2, 15.333239F, 0},
                                     {1, 1, 0, 0},
                                     {0, 0, 0, 0}};
  for (const auto& [y, p, expected, slope] : cases) {
    const auto [value, gradient] = loss(Floats{p}, Floats{y});
    CHECK(value.item() == Approx(expected).epsilon(1e-6).margin(1e-7));
    CHECK(gradient(0) == Approx(slope));
  }
  CHECK_ERROR(loss(Floats{0.5}, Floats{2}), "BinaryCrossentropy", "out of range");
  CHECK_ERROR((loss(Floats{0.5, 0.5}, Floats{1})), "BinaryCrossentropy", "(1)", "(2)");
}

TEST_CASE("a loss reaches back through a final sigmoid or softmax") {
  constexpr auto losses = weft::compile([](auto z, auto one) {
    const auto first = slice(z, weft::whole, weft::upto<1>());
    return weft::stack<0>(nn::BinaryCrossentropy{}(one, sigmoid(first)),
                          nn::BinaryCrossentropy{nn::from_logits}(one, first),
                          nn::SparseCategoricalCrossentropy{}(one - 1, softmax(z)),
                          nn::SparseCategoricalCrossentropy{}(one - 1, softmax<0>(z)));
  });
  CHECK(distance(losses(Tensor<float, 1, 2>{{-30, 0}}, Tensor<int, 1>{1}), Floats{30, 30, 30, 0.6931472F}) < 1e-5);
}
