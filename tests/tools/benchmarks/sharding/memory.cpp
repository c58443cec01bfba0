// Measures the peak memory of making, training, saving and loading a model of 1 GiB.
//
// Without arguments, it makes and trains the model in one plain process, and prints the peak in MiB. Given a path for
// the file and that figure, it runs on a mesh of all the MPI ranks, and prints a table.
#include <sys/resource.h>

#include <filesystem>
#include <iostream>
#include <string>

#include "weft/mpi.hpp"

namespace {

using namespace weft;

constexpr Index width = 8192;

constexpr auto make_model = [](auto key) {
  const auto keys = rng::split<4>(key);
  const auto layer = [](auto own) { return nn::dense<width, width>(own, op::Relu{}); };
  return nn::Sequential{layer(keys[0]), layer(keys[1]), layer(keys[2]), layer(keys[3])};
};

void train(auto& model) {
  const Tensor<float, dyn, width> x = rng::normal<float, dyn, width>(rng::key(2), 32);
  nn::fit(model, x, x, nn::MeanSquaredError{}, nn::Sgd{.momentum = 0.9}, {.batch_size = 16, .progress = false});
}

long peak_mebibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

void on_ranks(const std::filesystem::path& file, long single) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const Mesh mesh = mpi::mesh({{"model", ranks}});
  LayoutMap map(mesh);
  map.update({{"dense(_2)?\\.kernel", Layout(mesh, {unsharded, "model"})},
              {"dense(_2)?\\.bias", Layout(mesh, {"model"})},
              {"dense_[13]\\.kernel", Layout(mesh, {"model", unsharded})}});
  const auto report = [&](const char* stage) {
    long peak = peak_mebibytes();
    MPI_Allreduce(MPI_IN_PLACE, &peak, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (mesh.is_local(0))
      std::cout << "| " << stage << " | " << peak << " | " << (200 * peak / single + 1) / 2 << " % |\n";
  };
  if (mesh.is_local(0))
    std::cout << "One process peaks at " << single << " MiB in making and training the model.\n\n"
              << "| Up to | Largest peak of " << ranks << " ranks, MiB | Of one process |\n|---|--:|--:|\n";
  auto model = partition(make_model, map)(rng::key(1));
  report("making it");
  save(file, model);
  restore(file, model);
  report("saving and loading it");
  train(model);
  report("training it");
  if (mesh.is_local(0)) std::filesystem::remove(file);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    auto model = make_model(rng::key(1));
    train(model);
    std::cout << peak_mebibytes() << '\n';
    return 0;
  }
  MPI_Init(&argc, &argv);
  on_ranks(argv[1], std::stol(argv[2]));
  MPI_Finalize();
}
