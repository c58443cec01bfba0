// Datasets that are read ahead, training, and a mesh of threads.
#include <optional>

#include "expect.hpp"
#include "weft/data.hpp"
#include "weft/mesh.hpp"
#include "weft/nn.hpp"

namespace platforms {

void learning() {
  using weft::dyn, weft::Tensor;
  namespace nn = weft::nn;

  // Leaving the loop must stop both threads, though the filter passes nothing more.
  const auto counting = weft::data::from_generator([i = 0]() mutable { return std::optional(i++); }, weft::Spec<int>{});
  int total = 0;
  for (const auto& number : counting.filter([](const auto& i) { return i() < 4; }).prefetch(2).prefetch(2)) {
    total += number();
    if (number() == 3) break;
  }
  expect(total == 6, "prefetch");

  auto line = nn::dense<1, 1>(weft::rng::key(0));
  const Tensor<float, dyn, 1> x{{-1}, {1}};
  nn::fit(line, x, Tensor<float, dyn, 1>{{-1}, {5}}, nn::MeanSquaredError{}, nn::Sgd{0.25}, {.epochs = 25});
  expect_close(*line.kernel.data(), 3, "fit");

  const weft::Mesh mesh({{"rows", 2}});
  const auto rows = weft::shard(Tensor<float, dyn>{1, 2, 3, 4}, weft::Layout(mesh, {"rows"}));
  expect_text(weft::unshard(weft::partition([](auto v) { return sum(v); })(rows)), "10.0");
}

}  // namespace platforms
