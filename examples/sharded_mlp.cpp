// Trains one network twice, split over MPI ranks and in a single process, and compares the weights.
//
//   ./dev example sharded_mlp --ranks 4
//
// With an even number of ranks, the hidden units are split in two and the batch over the rest.
#include <iostream>
#include <utility>
#include <weft/mpi.hpp>
#include <weft/nn.hpp>

namespace {

namespace nn = weft::nn;
using weft::dyn, weft::Tensor, weft::unsharded;

constexpr auto make_network = [](const auto& key) {
  const auto [first, second] = weft::rng::split(key);
  return nn::Sequential{nn::dense<16, 64>(first, weft::op::Tanh{}), nn::dense<64, 4>(second)};
};

constexpr auto make_examples = weft::compile([](auto key, auto count) {
  const auto [inputs, weights] = weft::rng::split(key);
  const auto x = weft::rng::normal<float, dyn, 16>(inputs, count);
  return std::pair{x, sin(matmul(x, weft::rng::normal<float, 16, 4>(weights)) / 4)};
});

constexpr auto largest_difference = weft::compile([](auto a, auto b) {
  const auto in_layer = [](auto p, auto q) {
    return maximum(max(abs(p.kernel - q.kernel)), max(abs(p.bias - q.bias)));
  };
  return maximum(in_layer(a.template layer<0>(), b.template layer<0>()),
                 in_layer(a.template layer<1>(), b.template layer<1>()));
});

int train(int ranks) {
  const int halves = ranks % 2 == 0 ? 2 : 1;
  const weft::Mesh mesh = weft::mpi::mesh({{"batch", ranks / halves}, {"model", halves}});
  weft::LayoutMap map(mesh);
  map.insert("dense.kernel", weft::Layout(mesh, {unsharded, "model"}));
  map.insert("dense.bias", weft::Layout(mesh, {"model"}));
  map.insert("dense_1.kernel", weft::Layout(mesh, {"model", unsharded}));

  // 1,001 examples leave a last batch that the mesh does not divide.
  const auto examples = make_examples(weft::rng::key(1), 1001);
  const auto fit = [&](auto& model) {
    return nn::fit(model, examples, nn::MeanSquaredError{}, nn::Sgd{.learning_rate = 0.1, .momentum = 0.9},
                   {.epochs = 10, .batch_size = 12 * ranks, .key = weft::rng::key(2), .progress = false});
  };

  auto sharded = weft::partition(make_network, map)(weft::rng::key(3));  // no rank ever holds the whole
  const nn::History history = fit(sharded);
  const auto gathered = weft::unshard(sharded);
  const auto batch =
      weft::shard(Tensor<float, dyn, 16>::zeros(6 * ranks, 16), weft::Layout(mesh, {"batch", unsharded}));
  if (!mesh.is_local(0)) return 0;

  std::cout << weft::partition([](auto model, auto x) { return model(x); }).plan(sharded, batch) << '\n';
  for (const nn::Epoch& epoch : history) std::cout << "epoch " << epoch.number << ", loss " << epoch.loss << '\n';

  auto single = make_network(weft::rng::key(3));
  fit(single);
  const float largest = largest_difference(single, gathered).item();
  std::cout << "largest difference " << largest << '\n';
  return largest <= 1e-5F ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int status = train(ranks);  // An exception ends this rank, and then mpirun ends the others.
  MPI_Finalize();
  return status;
}
