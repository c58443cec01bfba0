// Sharded models train as they do on one device. The example sharded_mlp compares with a plain model.
#include <cmath>
#include <cstddef>
#include <string>
#include <tuple>

#include "mesh/support.hpp"

namespace {

using namespace weft;
using namespace weft::test;

constexpr auto make_model = [](auto key) {
  const auto keys = rng::split<3>(key);
  return nn::Sequential{nn::embedding<10, 8>(keys[0]), nn::multi_head_attention<8, 2>(keys[1]), nn::dropout<0.25>(),
                        nn::dense<8, 10>(keys[2])};
};

/// Splits the vocabulary and the heads.
LayoutMap by_heads(const Mesh& mesh) {
  LayoutMap map(mesh);
  map.update({{"embedding|.*output.kernel", Layout(mesh, {"model", u})},
              {".*(query|key|value).kernel", Layout(mesh, {u, "model"})},
              {".*(query|key|value).bias", Layout(mesh, {"model"})}});
  return map;
}

void check_close(const Elements& got, const Elements& expected) {
  REQUIRE(got.size() == expected.size());
  int wrong = 0;
  for (std::size_t i = 0; i < got.size(); ++i) wrong += std::abs(got[i] - expected[i]) < 1e-5 ? 0 : 1;
  CHECK(wrong == 0);
}

TEST_CASE("fit, evaluate and predict give the same on any mesh") {
  // 11 examples in batches of 4 leave one of 3.
  auto ids = small_numbers<int>(1, 11, 3);
  for (int& id : ids) id = std::abs(id);
  const nn::SparseCategoricalCrossentropy loss{nn::from_logits};
  const auto train = [&](auto& model) {
    return nn::fit(model, ids, ids, loss, nn::Sgd{.learning_rate = 0.5, .momentum = 0.5},
                   {.epochs = 2, .batch_size = 4, .key = rng::key(2), .progress = false});
  };
  const auto outcome = [&](const Mesh& mesh) {
    auto model = partition(make_model, by_heads(mesh))(rng::key(1));
    const nn::History history = train(model);
    CHECK(history[1].loss < history[0].loss);
    CHECK(model.layer<1>().query.kernel.layout() == Layout(mesh, {u, "model"}));
    Elements all = all_elements(std::tuple{model, nn::predict(model, ids, {.batch_size = 4})});
    all.insert(all.end(), {history[1].loss, nn::evaluate(model, ids, ids, loss, {.batch_size = 4}).loss});
    return all;
  };
  const Elements expected = outcome(Mesh({{"model", 1}}));
  check_close(outcome(Mesh({{"batch", 4}, {"model", 1}})), expected);
  check_close(outcome(Mesh({{"model", 2}})), expected);
  const Mesh both({{"batch", 2}, {"model", 2}});
  check_close(outcome(both), expected);

  auto model = partition(make_model, by_heads(both))(rng::key(1));
  const auto batch = shard(Tensor<int, dyn, dyn>::zeros(4, 3), Layout(both, {"batch", u}));
  // The first checks that no id is negative.
  CHECK(traffic(partition(detail::learn::PredictStep{}).plan(model, batch)) ==
        "all-gather batch, all-reduce model, all-reduce model");

  CHECK_ERROR(nn::predict(model, ids, {.batch_size = 7}), "predict", "batch size is 7", "2 devices", "'batch'");
  auto idle = distribute(model, by_heads(Mesh({{"data", 2}, {"model", 2}})));
  CHECK_ERROR(train(idle), "fit", "'data'", "splits no variable");
  auto state = nn::training_state(model, nn::Sgd{.momentum = 0.5});
  CHECK_ERROR(nn::fit(idle, ids, ids, loss, state, {.progress = false}), "optimiser's state", "(batch=2, model=2)");

  const Elements before = all_elements(model);
  ids = Tensor<int, 4, 1>{{1}, {2}, {3}, {10}};
  CHECK_ERROR(train(model), "fit: epoch 1, batch 1");
  CHECK(all_elements(model) == before);
}

}  // namespace
