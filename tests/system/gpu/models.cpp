// Sessions, loaded models and `fit` on a device give what they give on the CPU.
#include <chrono>
#include <vector>

#include "io/scratch.hpp"
#include "session/support.hpp"
#include "support/random_nodes.hpp"
#include "system/gpu/support.hpp"
#include "weft/cuda.hpp"

#include "weft/fft.hpp"
#include "weft/io.hpp"
#include "weft/nn.hpp"

namespace weft::test {
namespace {

struct Cube {
  static constexpr const char* name = "test.cube";
  static auto apply(auto x) { return x * x * x; }
};

TEST_CASE("a session runs on a device, and keeps its variables there", "[api]") {
  const cuda::Device gpu;
  Scope root;
  const auto x = root.placeholder<float, dyn>("x");
  const auto at = root.placeholder<int, dyn>("at");
  const auto total = root.variable(Tensor<float, 2>{1, 2}, "total");
  const Operation add = total.assign_add(gather(x, at));
  const auto y = root.call(compile([](auto a) { return a * 2; }), x) + sum(root.constant(Tensor<float, 2>{40, 60}));
  const auto cubes = elementwise<Cube>(x);
  const auto endless = while_loop([](auto a) { return sum(a) >= 0; }, [](auto a) { return abs(a); }, x);

  Session session(root, {.device = gpu});
  const Floats given{3, 4};
  CHECK(fetch(session, {{x, given}}, {y, arange(sum(cast<int>(x)) - 4)}) == Results{{106, 108}, {0, 1, 2}});
  for (const double iteration : {1, 2, 3})
    CHECK(fetch(session, {{x, given}, {at, Ints{1, 0}}}, {total}, {add}) ==
          Results{{1 + 4 * iteration, 2 + 3 * iteration}});
  check_invalid(session.run({{x, given}, {at, Ints{1, 2}}}, {}, {add}, nullptr), {"index 2 is out of range"});
  CHECK(fetch(session, {}, {total}) == Results{{13, 11}});

  RunMetadata metadata;
  CHECK(session.run({.trace = true, .output_graphs = true}, {{x, given}}, {y}, {}, nullptr, &metadata).ok());
  CHECK((!metadata.kernels.empty() && metadata.graphs.size() == 1));
  check_failure(session.run({.timeout = std::chrono::milliseconds(20)}, {{x, given}}, {endless}, {}, nullptr, nullptr),
                StatusCode::deadline_exceeded, {});

  check_invalid(session.run({{x, given}}, {cubes}, nullptr), {"test.cube", "with_ops"});
  Session with_cube(root, {.device = gpu.with_ops<Cube, FftOps>()});
  CHECK(fetch(with_cube, {{x, given}}, {cubes}) == Results{{27, 64}});
}

TEST_CASE("a routine without a device form is refused by name", "[api]") {
  detail::Builder builder;
  const detail::Value x = builder.parameter(detail::DType::f32, {3});
  builder.output(detail::routine<detail::Reversal>(x.dtype(), x.shape(), 0, x));
  CHECK_ERROR(detail::gpu::GpuPlan(builder.graph, {}), "reversal", "no device form");
}

TEST_CASE("a loaded model runs on a device", "[api]") {
  constexpr auto step = [](auto self, auto at) {
    std::get<0>(self).assign(std::get<0>(self) * 2);
    return gather(std::get<0>(self), at);
  };
  const Folder folder;
  std::tuple module{Variable<float, 2>(Tensor<float, 2>{1, 3})};
  save(folder / "model", module, signature<"step", step, Spec<int, dyn>>);
  const Model model = load(folder / "model", {.device = cuda::Device()});
  CHECK(elements(model.call<Floats>("step", Ints{1})) == Elements{6});
  CHECK_ERROR(model.call<Floats>("step", Ints{5}), "step", "index 5");
  CHECK(elements(model.variable("0").as<float, 2>()) == Elements{2, 6});
  model.assign("0", Tensor<float, 2>{10, 20});
  CHECK(elements(model.call<Floats>("step", Ints{0, 1})) == Elements{20, 40});
  model.save(folder / "again");
  restore(folder / "again", module);
  CHECK(elements(std::get<0>(module)) == Elements{20, 40});
}

// The first update has a closed form, and later ones must go on lowering the loss.
TEST_CASE("fit trains a model that is on a device, and keeps its state there", "[api]") {
  const cuda::Device gpu;
  const Tensor<float, dyn, 2> x{{1, 0}, {0, 1}, {1, 1}, {2, 1}};
  const Tensor<float, dyn, 1> y{{3}, {-1}, {2}, {5}};
  auto host = nn::dense<2, 1>(rng::key(0));
  host.kernel = zeros_like(host.kernel);
  auto net = gpu.put(host);
  auto state = nn::training_state(net, nn::Sgd{.learning_rate = 0.125}, rng::key(1));
  static_assert(detail::gpu::OnDevice<decltype(state.optimizer.slots[0].kernel)>);
  const nn::MeanSquaredError loss;

  CHECK(nn::fit(net, x, y, loss, state, {.progress = false}).back().loss == 39.0 / 4);
  CHECK(elements(gpu.get(net).kernel) == Elements{15.0 / 16, 6.0 / 16});
  const long allocations = detail::gpu::calls_of("cuMemAllocFromPoolAsync");
  nn::fit(net, x, y, loss, state, {.epochs = 300, .progress = false});
  CHECK(detail::gpu::calls_of("cuMemAllocFromPoolAsync") - allocations < 20);
  CHECK(state.optimizer.steps.item() == 301);
  CHECK(nn::evaluate(net, x, y, loss).loss < 1e-5);
  CHECK(nn::predict(net, x)(3, 0) == Approx(5).margin(0.01));

  const auto before = gpu.get(net);
  CHECK_ERROR(nn::fit(net, x, Tensor<float, dyn, 1>(y / 0), loss, state, {.progress = false}), "the loss is infinite");
  CHECK(identical(gpu.get(net), before));
}

}  // namespace
}  // namespace weft::test
