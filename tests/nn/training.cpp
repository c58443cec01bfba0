// `fit`: its history, its callbacks, its checkpoints, its memory and its errors.
#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <tuple>

#include "io/scratch.hpp"
#include "nn/support.hpp"
#include "support/allocations.hpp"
#include "support/test.hpp"
#include "weft/io/weights.hpp"
#include "weft/nn.hpp"

namespace {

namespace nn = weft::nn;
namespace rng = weft::rng;
using weft::dyn, weft::Index, weft::Tensor;
using Floats = Tensor<float, dyn>;

constexpr nn::SparseCategoricalCrossentropy loss{nn::from_logits};
constexpr nn::Adam adam{.learning_rate = 0.02};

auto classifier() {
  const auto [first, second] = rng::split(rng::key(1));
  return nn::Sequential{nn::dense<2, 64>(first, weft::op::Tanh{}), nn::dropout<0.25>(), nn::dense<64, 3>(second)};
}

/// Three clusters.
struct Points {
  Tensor<float, dyn, 2> x;
  Tensor<int, dyn> y;

  explicit Points(int count) : x(decltype(x)::zeros(count, 2)), y(decltype(y)::zeros(count)) {
    for (int i = 0; i < count; ++i) {
      y(i) = i % 3;
      x(i, 0) = static_cast<float>(y(i)) + static_cast<float>(i % 7) / 20;
      x(i, 1) = static_cast<float>(i % 5) / 5;
    }
  }
};

/// A model whose fields are a variable, a plain number, and a count that is no weight.
template <class Slope, class Offset, class Count>
struct Root {
  Slope slope;
  Offset offset;
  Count count;
  constexpr auto operator()(auto x) const { return sqrt(slope * x) + offset; }
  WEFT_EXTENSION_TYPE(Root, "test.Root", slope, offset, count);
};
auto root() { return Root{weft::Variable<float>(Tensor<float>(1)), 0.0, Tensor<int>(7)}; }

/// Takes the pieces last to first.
struct BackwardsPool {
  int calls = 0;
  void parallel_for(Index count, const auto& task) {
    for (++calls; count > 0;) task(--count);
  }
};

}  // namespace

TEST_CASE("fit learns, validates without dropout, and stops when it is told to") {
  auto net = classifier();
  const Points data(100);
  const auto validate = [&] { return nn::evaluate(net, data.x, data.y, loss); };
  const auto until_perfect = [](const nn::Epoch& epoch) {
    return epoch.validation->accuracy == 1 ? nn::Training::stop : nn::Training::proceed;
  };
  const nn::History history =
      nn::fit(net, data.x, data.y, loss, adam,
              {.epochs = 100, .key = rng::key(2), .validation = validate, .on_epoch = until_perfect});
  REQUIRE((history.size() > 1 && history.size() < 100));
  CHECK(history.back().number == std::ssize(history));
  CHECK(history.back().loss < history.front().loss);
  CHECK(history.back().validation->loss == validate().loss);

  // Without updates, only dropout can tell training from evaluation.
  const nn::History still =
      nn::fit(net, data.x, data.y, loss, nn::Adam{.learning_rate = 0}, {.epochs = 2, .shuffle = false});
  CHECK(still[0].loss != validate().loss);
  CHECK(still[0].loss != still[1].loss);

  Points spoilt(40);
  spoilt.x(35, 0) = NAN;
  CHECK_ERROR(nn::evaluate(net, spoilt.x, spoilt.y, loss), "evaluate: batch 2", "the loss is NaN");
}

TEST_CASE("an epoch's loss weighs each batch by its size, before its update") {
  auto model = root();
  const float* const memory = model.slope.data();
  const auto history = nn::fit(model, Floats{1, 1, 4}, Floats{0, 0, 0}, nn::MeanSquaredError{},
                               nn::Sgd{.learning_rate = 0.75}, {.batch_size = 2, .shuffle = false});
  // The first batch has a loss of 1, and leaves a slope of 0.25 and an offset of -1.5. The second predicts -0.5.
  CHECK(history[0].loss == Approx((2 * 1 + 0.25) / 3));
  CHECK(std::isnan(history[0].accuracy));
  CHECK(model.slope.item() == Approx(1.75));
  CHECK(model.offset == Approx(-0.75));
  CHECK(model.count.item() == 7);
  CHECK(model.slope.data() == memory);
}

TEST_CASE("a shuffled epoch sees each example once, with its own label") {
  auto model = root();
  const nn::Sgd frozen{.learning_rate = 0};
  const auto history = nn::fit(model, Floats{1, 4, 9, 16, 25}, Floats{0, 0, 0, 0, 5}, nn::MeanSquaredError{}, frozen,
                               {.epochs = 4, .batch_size = 2});
  for (const nn::Epoch& epoch : history) CHECK(epoch.loss == Approx(6));
}

TEST_CASE("a run that resumes from a checkpoint gives the same bits") {
  const Points points(50);
  const auto check = [](const auto& make_data, std::optional<Index> size) {
    const weft::test::Folder folder;
    auto whole = classifier();
    auto state = nn::training_state(whole, adam, rng::key(5));
    const auto checkpoint = [&](const nn::Epoch& epoch) {
      if (epoch.number == 2) weft::save_weights(folder / "checkpoint", std::tie(whole, state));
    };
    nn::fit(whole, make_data(), loss, state, {.epochs = 4, .batch_size = size, .on_epoch = checkpoint});

    auto resumed = classifier();
    auto resumed_state = nn::training_state(resumed, nn::Adam{});
    weft::load_weights(folder / "checkpoint", std::tie(resumed, resumed_state));
    CHECK_FALSE(identical(resumed, whole));
    CHECK(nn::fit(resumed, make_data(), loss, resumed_state, {.epochs = 2, .batch_size = size}).front().number == 3);
    CHECK(identical(resumed, whole));
    CHECK(identical(resumed_state, state));
    CHECK_ERROR(nn::fit(whole, make_data(), loss, state, {.key = rng::key(1)}), "fit", "own key");
  };
  check([&] { return std::tie(points.x, points.y); }, 8);
  check(
      [&] {
        return weft::data::from_tensor_slices(std::tie(points.x, points.y))
            .shuffle(rng::key(6), {.reshuffle = true})
            .batch(8);
      },
      std::nullopt);
}

TEST_CASE("a dataset keeps its own batches and order, and reshuffles from one call to the next") {
  auto net = classifier();
  const Points points(50);
  const auto some = weft::data::from_tensor_slices(std::tie(points.x, points.y))
                        .shuffle(rng::key(6), {.reshuffle = true})
                        .take(8)
                        .batch(8);
  const auto train = [&](const nn::FitOptions& options) {
    return nn::fit(net, some, loss, nn::Adam{.learning_rate = 0}, options).front().loss;
  };
  CHECK(train({.key = rng::key(1)}) != train({.key = rng::key(1)}));
  CHECK_ERROR(train({.batch_size = 8}), "fit", "dataset", "batch size");
  CHECK_ERROR(train({.shuffle = true}), "fit", "dataset", "shuffle");
}

TEST_CASE("fit refuses spoilt settings and tied weights") {
  auto model = root();
  auto state = nn::training_state(model, nn::Sgd{});
  const auto train = [&] { nn::fit(model, Floats{1}, Floats{0}, nn::MeanSquaredError{}, state); };
  state.optimizer.settings.momentum = 1.0;
  CHECK_ERROR(train(), "momentum", "below 1");
  state.optimizer.learning_rate = std::nan("");
  CHECK_ERROR(train(), "learning_rate");
  CHECK(model.slope.item() == 1);

  nn::Sequential tied{model, model};
  CHECK_ERROR(weft::detail::learn::expect_untied(tied), "fit", "'root.slope' and 'root_1.slope'");
}

TEST_CASE("the key fixes a run, with or without a pool") {
  const Points data(4000);
  BackwardsPool pool;
  const auto trained = [&](nn::FitOptions options) {
    auto net = classifier();
    options.batch_size = 3000;
    nn::fit(net, data.x, data.y, loss, adam, options);
    return net;
  };
  const auto plain = trained({.key = rng::key(1)});
  CHECK(identical(plain, trained({.key = rng::key(1), .pool = pool})));
  CHECK(pool.calls > 0);
  CHECK_FALSE(identical(plain, trained({})));
}

TEST_CASE("a warm step allocates nothing") {
  auto net = classifier();
  const Points data(101);
  const auto allocations = [&](Index size) {
    return weft::test::allocations_in([&] { nn::fit(net, data.x, data.y, loss, adam, {.batch_size = size}); }).count;
  };
  allocations(60);
  CHECK(allocations(2) == allocations(60));
}

TEST_CASE("a bad batch is named, and leaves everything as it was") {
  const auto check = [](auto spoil, const char* cause) {
    Points data(12);
    const nn::FitOptions options{.batch_size = 4, .shuffle = false};
    auto expected = classifier();
    auto expected_state = nn::training_state(expected, adam, rng::key(1));
    auto net = expected;
    auto state = expected_state;
    nn::fit(expected, weft::view<dyn, 2>(data.x.data(), 8, 2), weft::view<dyn>(data.y.data(), 8), loss, expected_state,
            options);
    spoil(data);
    CHECK_ERROR(nn::fit(net, data.x, data.y, loss, state, options), "fit: epoch 1, batch 3", cause);
    CHECK(identical(net, expected));
    CHECK(identical(state.optimizer, expected_state.optimizer));
    CHECK(identical(state.key, expected_state.key));
  };
  using Spoil = void (*)(Points&);
  check(Spoil([](Points& data) { data.y(9) = 3; }), "label 3 is out of range");
  check(Spoil([](Points& data) { data.y(9) = -1; }), "label -1 is out of range");
  check(Spoil([](Points& data) { data.x(9, 0) = NAN; }), "the loss is NaN");

  auto model = root();
  const auto train = [&](const Floats& x, const Floats& y, const nn::FitOptions& options = {}) {
    nn::fit(model, x, y, nn::MeanSquaredError{}, nn::Sgd{}, options);
  };
  CHECK_ERROR(train({0}, {1}), "batch 1", "gradient");  // of the root, at 0
  CHECK_ERROR(train({1e30F}, {0}), "batch 1", "square");
  CHECK_ERROR(train({1}, {1e30F}), "batch 1", "loss is infinite");
  CHECK_ERROR((train({1, 2}, {1})), "fit", "x has 2 rows, but y has 1");
  CHECK_ERROR(train(Floats(), Floats()), "fit", "no examples");
  CHECK_ERROR(train({1}, {2}, {.batch_size = 0}), "fit", "batch size");
  CHECK_ERROR(train({1}, {2}, {.epochs = -1}), "fit", "epochs");
  CHECK((model.slope.item() == 1 && model.offset == 0));
}

TEST_CASE("the progress bar draws on a terminal, and nowhere else") {
  const auto draw = [](std::FILE* file) {
    weft::detail::learn::ProgressBar bar(file, 2, 5);
    bar.update({.batches = 1, .examples = 4, .totals = {6, 1}}, 2);
  };
  std::FILE* const plain = std::tmpfile();
  draw(plain);
  CHECK(std::ftell(plain) == 0);
  std::fclose(plain);

  const int screen = ::posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE((screen >= 0 && ::grantpt(screen) == 0 && ::unlockpt(screen) == 0));
  std::FILE* const terminal = std::fopen(::ptsname(screen), "w");  // NOLINT(concurrency-mt-unsafe)
  draw(terminal);
  std::fclose(terminal);
  std::string shown(200, ' ');
  CHECK(::read(screen, shown.data(), shown.size()) > 0);
  ::close(screen);
  CHECK(shown.starts_with("\repoch 2/5  [==========          ] batch 1  loss 1.5  accuracy 0.2500"));
}
