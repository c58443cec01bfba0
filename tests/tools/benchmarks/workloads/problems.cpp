// The shapes and random inputs of the twelve workloads.
#include <algorithm>
#include <cmath>
#include <utility>

#include "tools/benchmarks/support/contest.hpp"

namespace weft::bench {
namespace {

using Extents = std::vector<std::int64_t>;

Array normal(Extents shape, float scale = 1) {
  Array array{std::move(shape), "float32", nullptr};
  array.memory = normal_numbers(array.size() + 16, scale);
  return array;
}

Array zeros(Extents shape) {
  Array array = normal(std::move(shape));
  std::ranges::fill(array.elements(), 0.F);
  return array;
}

Array positive(Extents shape) {
  Array array = normal(std::move(shape));
  for (float& element : array.elements()) element = std::abs(element);
  return array;
}

Array coin_flips(Extents shape) {
  const Array draws = normal(shape);
  Array array = normal(std::move(shape));
  array.type = "bool";
  std::ranges::transform(draws.elements(), array.data<bool>(), [](float draw) { return draw > 0; });
  return array;
}

Array one_hot(std::int64_t rows, std::int64_t classes) {
  Array array = zeros({rows, classes});
  for (std::int64_t row = 0; row < rows; ++row) array.data()[row * classes + row % classes] = 1;
  return array;
}

}  // namespace

std::vector<Problem> problems() {
  const Extents tokens{512, 768};
  const Extents weights{1 << 20};
  const auto projection = [] { return normal({384, 384}, 0.05F); };
  return {
      {"bias_gelu", {normal(tokens), normal({768})}, {zeros(tokens)}},
      {"softmax", {normal(tokens)}, {zeros(tokens)}},
      {"add_layer_norm", {normal(tokens), normal(tokens), normal({768}), normal({768})}, {zeros(tokens)}},
      {"adam",
       {normal(weights), normal(weights), positive(weights), normal(weights)},
       {zeros(weights), zeros(weights), zeros(weights)}},
      {"masked_mean", {normal({1024, 1024}), coin_flips({1024, 1024}), normal({1024})}, {zeros({})}},
      {"balance", {normal({4096, 16}), positive({4096, 16, 16})}, {zeros({4096, 16})}},
      {"stencil", {normal({1026, 1026})}, {zeros({1024, 1024})}},
      {"nbody", {normal({3, 1024}), positive({1024})}, {zeros({3, 1024})}},
      {"column_stats", {normal({16384, 60})}, {zeros({60}), zeros({60})}},
      {"mlp_latency",
       {normal({1, 32}), normal({32, 64}), normal({64}), normal({64, 64}), normal({64}), normal({64, 10}),
        normal({10})},
       {zeros({1, 10})}},
      {"train_step",
       {normal({784, 256}, 0.05F), normal({256}), normal({256, 10}, 0.05F), normal({10}), normal({128, 784}),
        one_hot(128, 10)},
       {zeros({784, 256}), zeros({256}), zeros({256, 10}), zeros({10})},
       2. * 128 * (2 * 784 * 256 + 3 * 256 * 10)},
      {"encoder_layer",
       {normal({128, 384}), projection(), projection(), projection(), projection(), normal({384, 1536}, 0.05F),
        normal({1536, 384}, 0.03F), normal({384}), normal({384})},
       {zeros({128, 384})},
       2. * 128 * (4 * 384 * 384 + 2 * 384 * 1536 + 2 * 128 * 384)},
  };
}

}  // namespace weft::bench
