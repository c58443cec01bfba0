// Weights and checkpoints that format_1.py wrote. Users hold such files, so these tests may never change.
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <numeric>
#include <tuple>

#include "io/scratch.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"
#include "weft/io.hpp"
#include "weft/nn.hpp"

namespace weft::test {
namespace {

std::filesystem::path pinned(const char* name) {
  return std::filesystem::path(__FILE__).parent_path() / "fixtures" / name;
}

TEST_CASE("every kind of layer keeps the names of its weights") {
  using Pair = Tensor<float, 2>;
  using Square = nn::Dense<Tensor<float, 2, 2>, Pair>;
  using Net =
      nn::Sequential<nn::Embedding<Tensor<float, 3, 2>>, nn::Conv2D<Tensor<float, 1, 2, 2, 3>, Tensor<float, 3>>,
                     decltype(nn::flatten()), nn::Dense<Tensor<float, 3, 2>, Pair>, nn::Dropout<Static<0.5>>,
                     nn::LayerNorm<Pair, Pair>, nn::MultiHeadAttention<Square, Square, Square, Square, Static<1>>,
                     nn::Dense<Tensor<float, 2, 1>, std::tuple<>>>;
  Net net;
  Net restored;
  load_weights(pinned("weights_1.safetensors"), net);
  restore(pinned("variables_1.safetensors"), restored);
  Elements counted(59);
  std::iota(counted.begin(), counted.end(), 0);
  for (const Net* each : {&net, &restored}) {
    Elements all;
    detail::tree::for_each([&](const auto& x) { all.insert(all.end(), x.begin(), x.end()); }, *each);
    CHECK(all == counted);
  }

  // The checksum covers the description, and each tensor's name, type, shape and elements.
  const Folder folder;
  save(folder / "model", net);
  CHECK(load_safetensors(folder / "model").metadata() ==
        load_safetensors(pinned("variables_1.safetensors")).metadata());
}

TEST_CASE("each optimiser goes on from a checkpoint") {
  nn::Embedding<Tensor<float, 1, 1>> model;
  auto sgd = nn::training_state(model, nn::Sgd{});
  auto rms_prop = nn::training_state(model, nn::RmsProp{});
  auto adam = nn::training_state(model, nn::Adam{});
  load_weights(pinned("checkpoint_1.safetensors"), std::tie(model, sgd, rms_prop, adam));
  CHECK((adam.key(0) == 5 && adam.key(1) == 6 && adam.epochs.item() == 2));

  const decltype(model) gradient{{{3}}};
  const auto next = [&](const auto& state) {
    return nn::apply_gradients(model, state.optimizer, gradient).first.embeddings(0, 0);
  };
  CHECK(next(sgd) == Approx(10 + 0.25 * (0.25 * 2 - 1.5) - 1.5));
  CHECK(next(rms_prop) == Approx(10 - (0.25 * 4 + 1.5 / std::sqrt(8 + 1.0))));
  const double rate = 0.5 * std::sqrt(1 - std::pow(0.75, 4)) / (1 - std::pow(0.5, 4));
  CHECK(next(adam) == Approx(10 - 10 * 0.25 * 0.5 - 4 * rate / (std::sqrt(19.5) + 0.125)));
}

}  // namespace
}  // namespace weft::test
