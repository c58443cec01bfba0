// LSTM and GRU give PyTorch's values and gradients.
#include <limits>
#include <utility>

#include "nn/sequences.hpp"
#include "nn/support.hpp"
#include "support/test.hpp"
#include "weft/nn.hpp"

namespace weft::test {
namespace {

auto stacked_cells() {
  return nn::Sequential{nn::lstm<3, 4, {.return_sequences = true}>(rng::key(1)), nn::gru<4, 2>(rng::key(2))};
}

TEST_CASE("LSTM and GRU agree with PyTorch") {
  const auto net = from_pytorch("recurrent", stacked_cells());
  const auto objective = [](auto model, auto x, auto y) {
    const auto last = model(x);
    return std::pair{sum(last * y), last};
  };
  const auto [results, gradient] =
      value_and_grad(objective)(net, sequences(), from_pytorch("y", Tensor<float, dyn, 2>()));
  CHECK(distance(results.second, from_pytorch("results.last", results.second)) < 1e-6);
  CHECK(distance(gradient, from_pytorch("slopes", net)) < 2e-6);
}

TEST_CASE("a recurrent layer goes on from a state, and passes over masked steps") {
  const auto lstm = from_pytorch("recurrent", stacked_cells()).layer<0>();
  using State = std::pair<Tensor<float, dyn, 4>, Tensor<float, dyn, 4>>;
  const State zeros{State::first_type::zeros(4, 4), State::first_type::zeros(4, 4)};
  auto x = sequences();
  // Runs the steps that are in [first, end).
  const auto run = [&](const State& state, Index first, Elements ends) {
    auto visible = Tensor<bool, dyn, dyn>::zeros(4, 5);
    for (Index row = 0; row < 4; ++row)
      for (Index step = first; step < static_cast<Index>(ends[static_cast<std::size_t>(row)]); ++step)
        visible(row, step) = true;
    return lstm.run(x, state, visible);
  };
  const auto [state, outputs] = run(zeros, 0, {5, 5, 5, 5});
  CHECK(distance(outputs, from_pytorch("results.outputs", outputs)) < 1e-6);
  CHECK(distance(state.second, from_pytorch("results.c", state.second)) < 1e-6);
  CHECK(identical(run(run(zeros, 0, {2, 2, 2, 2}).first, 2, {5, 5, 5, 5}).first, state));

  x(3, 4, 0) = std::numeric_limits<float>::quiet_NaN();
  const auto [masked, repeated] = run(zeros, 0, {5, 4, 2, 1});
  CHECK(distance(masked.second, from_pytorch("results.masked_c", state.second)) < 1e-6);
  CHECK(repeated(3, 4, 1) == outputs(3, 0, 1));
  CHECK_ERROR(run({zeros.first, State::first_type::zeros(3, 4)}, 0, {5, 5, 5, 5}), "state", "(3, 4)", "(4, 4)");
}

TEST_CASE("a recurrent kernel starts orthogonal, and the forget gate open") {
  const auto lstm = stacked_cells().layer<0>();
  for (Index i = 0; i < 4; ++i) {
    for (Index j = 0; j < 4; ++j) {
      float product = 0;
      for (Index k = 0; k < 16; ++k) product += lstm.recurrent_kernel(i, k) * lstm.recurrent_kernel(j, k);
      CHECK(product == Approx(i == j ? 1 : 0).margin(1e-6));
    }
  }
  CHECK(elements(lstm.bias) == Elements{0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0});
}

}  // namespace
}  // namespace weft::test
