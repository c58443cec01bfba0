// Times a compute-bound training step on one device and on two.
#include <memory>
#include <string>
#include <vector>

#include "tools/benchmarks/support/timing.hpp"
#include "weft/mesh.hpp"

namespace weft::bench {
namespace {

constexpr Index width = 512, hidden = 2048, batch = 1024;

constexpr auto make_block = [](auto key) {
  const auto [first, second] = rng::split(key);
  return nn::Sequential{nn::dense<width, hidden>(first, op::Relu{}), nn::dense<hidden, width>(second)};
};

auto on_mesh(Index batches, Index models) {
  const Mesh mesh({{"batch", batches}, {"model", models}});
  LayoutMap map(mesh);
  map.update({{"dense.kernel", Layout(mesh, {unsharded, "model"})},
              {"dense.bias", Layout(mesh, {"model"})},
              {"dense_1.kernel", Layout(mesh, {"model", unsharded})}});
  return partition(make_block, map)(rng::key(1));
}

Variant step_of(const std::string& name, auto model, const Tensor<float, dyn, width>& x) {
  auto state = nn::training_state(model, nn::Sgd{}, rng::key(2));
  return {name, [model, state, &x]() mutable {
            nn::fit(model, x, x, nn::MeanSquaredError{}, state,
                    {.batch_size = batch, .shuffle = false, .progress = false});
          }};
}

}  // namespace

void run_section() {
  const Tensor<float, dyn, width> x = rng::normal<float, dyn, width>(rng::key(3), batch);
  const Variant variants[]{step_of("1 device", on_mesh(1, 1), x), step_of("2 devices, batch split", on_mesh(2, 1), x),
                           step_of("2 devices, model split", on_mesh(1, 2), x),
                           step_of("no mesh", make_block(rng::key(1)), x)};
  const std::vector<double> times = best_times(variants, {.count = 6});
  std::vector<Row> rows{{"Step on", "ms", "Speed / 1 device"}};
  for (const Variant& variant : variants) {
    const double time = times[rows.size() - 1];
    rows.push_back({variant.name, figure(time / 1000), fixed(times[0] / time)});
  }
  print_table("sharding", rows);
}

}  // namespace weft::bench
