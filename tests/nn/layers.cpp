// Layers and losses give PyTorch's values, and their weights have paths that files can fill.
#include <cmath>
#include <filesystem>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "io/scratch.hpp"
#include "nn/support.hpp"
#include "support/test.hpp"
#include "weft/io.hpp"
#include "weft/nn.hpp"
#include "weft/types.hpp"

namespace {

namespace nn = weft::nn;
namespace rng = weft::rng;
using weft::dyn, weft::Tensor, weft::test::distance;

std::filesystem::path fixture() {
  return std::filesystem::path(__FILE__).parent_path() / "fixtures/pytorch.safetensors";
}

template <weft::Index... Extents>
Tensor<float, Extents...> pytorch(const char* name) {
  return weft::load_safetensors(fixture()).at(name).as<float, Extents...>();
}

template <class Words, class Attention, class Norm>
struct Text {
  Words words;
  Attention attention;
  Norm norm;
  constexpr auto operator()(auto ids, auto visible) const {
    const auto x = words(ids);
    return norm(x + attention(x, x, expand_dims<1>(visible)));
  }
  WEFT_EXTENSION_TYPE(Text, "test.Text", words, attention, norm);
};

template <class Work, class Bandwidth>
struct Network {
  Work work;
  Bandwidth bandwidth;
  WEFT_EXTENSION_TYPE(Network, "test.Network", work, bandwidth);
};

/// A batch has an example in each column.
template <class Values>
struct Columns {
  Values values;
  WEFT_EXTENSION_TYPE(Columns, "test.Columns", values);
};

constexpr auto balance = [](auto net) {
  const auto surplus = (expand_dims<-1>(net.work) - expand_dims<-2>(net.work)) / 4;
  return Network{net.work + sum<-1>(maximum(minimum(surplus, net.bandwidth), -net.bandwidth)), net.bandwidth};
};

constexpr auto two_layers = [](auto key) {
  const auto [first, second] = rng::split(key);
  return nn::Sequential{nn::dense<40, 60>(first, weft::op::Relu{}), nn::layer_norm<60>(key),
                        nn::without_bias(nn::dense<60, 2>(second))};
};

}  // namespace

template <class Work, class Bandwidth>
struct weft::BatchEncoder<Network<Work, Bandwidth>> : weft::FieldwiseBatching {};

template <class Values>
struct weft::BatchEncoder<Columns<Values>> {
  static constexpr auto size(const auto& x) { return extent<-1>(x.values); }
  static constexpr auto unbatch(const auto& x, auto i) { return rebuild(x, slice(x.values, whole, at(i))); }
  static auto batch(std::span<const Columns<Values>> examples) {
    Columns result{Tensor<float, 1, dyn>::zeros(1, std::ssize(examples))};
    for (Index i = 0; const auto& example : examples) result.values(0, i++) = example.values(0);
    return result;
  }
};

TEST_CASE("convolution layers make kernels that suit their groups and their direction") {
  const rng::Key key = rng::key(1);
  const nn::Sequential net{nn::conv1d<4, 6, 3, {.padding = 1, .groups = 2}>(key), nn::max_pooling1d(),
                           nn::conv1d_transpose<6, 9, 2, {.strides = 2, .groups = 3}>(key), nn::up_sampling<3>()};
  STATIC_REQUIRE(std::is_same_v<decltype(net.layer<0>().kernel), Tensor<float, 3, 2, 6>>);
  STATIC_REQUIRE(std::is_same_v<decltype(net.layer<2>().kernel), Tensor<float, 2, 3, 6>>);
  STATIC_REQUIRE(std::is_same_v<decltype(weft::eval(net(Tensor<float, 1, 10, 4>()))), Tensor<float, 1, 30, 9>>);
}

TEST_CASE("convolution, pooling and dense layers agree with PyTorch") {
  const rng::Key key = rng::key(1);
  nn::Sequential net{nn::conv2d<2, 4, {3, 1}, {.padding = weft::Padding::same}>(key, weft::op::Relu{}),
                     nn::max_pooling2d(),
                     nn::average_pooling2d<{.strides = 1}>(),
                     nn::flatten(),
                     nn::dropout<0.5>(),
                     nn::dense<24, 3>(key),
                     weft::op::Softmax<>{}};
  weft::load_weights(fixture(), net,
                     {.rename = {{"conv2d", "vision.conv2d"}, {"dense", "vision.dense"}}, .unused = {""}});
  const weft::test::Folder folder;
  weft::save_weights(folder / "weights", net);
  weft::load_weights(folder / "weights", net);
  const auto objective = [](auto model, auto x, auto y) {
    return std::pair{nn::SparseCategoricalCrossentropy{}(y, model(x)), model(x)};
  };
  const auto [results, gradient] =
      weft::value_and_grad(objective)(net, pytorch<dyn, 7, 8, 2>("vision_x"), Tensor<int, dyn>{2, 0});
  CHECK(weft::test::printed(net).starts_with("Sequential(conv2d=Conv2D(kernel=[[[["));
  CHECK(distance(results.second, pytorch<2, 3>("vision_y")) < 1e-6);
  CHECK(distance(gradient.layer<0>().kernel, pytorch<3, 1, 2, 4>("vision_slope")) < 1e-6);
}

TEST_CASE("embedding, attention and normalisation agree with PyTorch") {
  const rng::Key key = rng::key(1);
  std::tuple model{Text{nn::embedding<5, 4>(key), nn::multi_head_attention<4, 2, 3>(key), nn::layer_norm<4>()}};
  weft::load_weights(fixture(), model, {.rename = {{"0.", "text."}}, .unused = {"vision", "loss", "text_"}});
  using Ids = Tensor<int, dyn, dyn>;
  Tensor<bool, dyn, dyn> visible{{true, true, true}, {true, true, false}};
  const auto run = [&](const Ids& ids) {
    return weft::compile([](auto text, auto x, auto mask) { return text(x, mask); })(std::get<0>(model), ids, visible);
  };
  CHECK(distance(run({{4, 0, 2}, {1, 1, 3}}), pytorch<2, 3, 4>("text_y")) < 2e-6);
  CHECK_ERROR((run({{4, 0, -1}, {1, 1, 3}})), "Embedding", "negative");
  CHECK_ERROR((run({{4, 0, 5}, {1, 1, 3}})), "5");

  // A place that may see nothing does not depend on the others.
  visible = Tensor<bool, dyn, dyn>{{false, false, false}};
  CHECK(run({{4, 0, 2}})(0, 0, 0) == run({{4, 1, 3}})(0, 0, 0));

  const auto across = [](auto text, auto ids, auto source, auto causal) {
    const auto x = text.words(ids);
    const auto y = text.norm(x + text.attention(x, text.words(source), causal));
    return std::pair{mean(y), y};
  };
  const auto [results, gradient] =
      weft::value_and_grad(across)(std::get<0>(model), Ids{{4, 0, 2}, {1, 1, 3}}, Ids{{0, 3}, {1, 2}},
                                   Tensor<bool, 3, 2>{{true, false}, {true, true}, {true, true}});
  CHECK(distance(results.second, pytorch<2, 3, 4>("text_causal")) < 2e-6);
  CHECK(distance(gradient.words.embeddings, pytorch<5, 4>("text_slope")) < 1e-6);
}

TEST_CASE("losses and accuracies agree with PyTorch") {
  constexpr auto all = weft::compile([](auto z, auto p, auto y, auto classes) {
    const nn::BinaryCrossentropy binary{nn::from_logits};
    const nn::CategoricalCrossentropy categorical{};
    const nn::SparseCategoricalCrossentropy sparse{};
    return std::array{nn::MeanSquaredError{}(y, z),
                      binary(y, z),
                      categorical(y, p),
                      nn::CategoricalCrossentropy{nn::from_logits}(y, z),
                      sparse(classes, p),
                      nn::SparseCategoricalCrossentropy{nn::from_logits}(expand_dims<1>(classes), z),
                      cast<float>(binary.accuracy(y, z)),
                      cast<float>(categorical.accuracy(y, p)),
                      cast<float>(sparse.accuracy(classes, p))};
  });
  const auto expected = pytorch<9>("losses");
  const auto results =
      all(pytorch<4, 3>("loss_z"), pytorch<4, 3>("loss_p"), pytorch<4, 3>("loss_y"), Tensor<int, 4>{0, 2, 1, 1});
  for (int i = 0; const Tensor<float>& result : results) CHECK(result.item() == Approx(expected(i++)).epsilon(1e-6));
  const auto logits = pytorch<4, 3>("loss_z");
  CHECK_ERROR((all(logits, logits, pytorch<4, 3>("loss_y"), Tensor<int, 4>{})), "Crossentropy", "from_logits");
}

TEST_CASE("a custom layer maps a network to a network, single or batched") {
  const nn::Sequential model{balance};
  const Network single{Tensor<float, 4>{8, 5, 12, 2},
                       Tensor<float, 4, 4>{{0, 1, 2, 2}, {1, 0, 0, 2}, {2, 0, 0, 1}, {2, 2, 1, 0}}};
  CHECK(distance(weft::eval(model(single).work), Tensor<float, 4>{9.25, 5, 14, -1.25}) == 0);
  const Network batch{Tensor<float, 2, 2>{{8, 5}, {3, 2}}, Tensor<float, 2, 2, 2>{{{0, 1}, {1, 0}}, {{0, 2}, {2, 0}}}};
  const auto balanced = nn::predict(model, batch, {.batch_size = 1});
  CHECK(distance(balanced, Network{Tensor<float, 2, 2>{{8.75, 4.25}, {3.25, 1.75}}, batch.bandwidth}) == 0);
}

TEST_CASE("predict takes and gives a type with an encoder of its own") {
  using Batch = Columns<Tensor<float, 1, dyn>>;
  const auto twice = [](auto x) { return rebuild(x, 2 * x.values); };
  const Batch result = nn::predict(nn::lambda(twice), Batch{{{1, 2, 3}}}, {.batch_size = 2});
  CHECK(distance(result.values, Tensor<float, 1, 3>{{2, 4, 6}}) == 0);
}

TEST_CASE("initial weights are Glorot's, have Keras's paths, and are the same in a trace") {
  const auto net = two_layers(rng::key(3));
  CHECK(identical(net, weft::compile(two_layers)(rng::key(3))));
  CHECK_FALSE(identical(net, two_layers(rng::key(4))));
  const auto [least, most] = std::ranges::minmax(net.layer<0>().kernel);
  const double limit = std::sqrt(6.0 / 100);
  CHECK((-limit <= least && least < -0.99 * limit && 0.99 * limit < most && most <= limit));
  CHECK(nn::summary(net) ==
        "dense.kernel      float32  (40, 60)  2400\n"
        "dense.bias        float32  (60)        60\n"
        "layer_norm.gamma  float32  (60)        60\n"
        "layer_norm.beta   float32  (60)        60\n"
        "dense_1.kernel    float32  (60, 2)    120\n"
        "total                                2700\n");
}

TEST_CASE("dropout needs a generator, and each use has a mask of its own") {
  constexpr auto function = [](auto x, auto... training) { return nn::dropout<0.75>()(x, training...); };
  constexpr nn::Sequential net{nn::dropout<0.5>(), function};
  static_assert(!std::is_invocable_v<decltype(nn::lambda(weft::compile(function))), Tensor<float>, rng::Generator<>>);
  const weft::types::Masked x{Tensor<float, dyn>::full(1, 8000), Tensor<bool, dyn>::full(true, 8000)};
  CHECK(identical(net(x), x));
  static_assert(!std::is_invocable_v<nn::Lambda<weft::op::Relu>, Tensor<float>, rng::Generator<>>);
  const Tensor<float, dyn> y = net(x, rng::generator(1)).values;
  const auto kept = std::ranges::count(y, 8.0F);
  CHECK(kept + std::ranges::count(y, 0.0F) == 8000);
  CHECK(std::abs(kept - 1000) < 120);  // four standard deviations; one mask for both would keep 2000
}

TEST_CASE("weights load whole or not at all") {
  const weft::test::Folder folder;
  const auto file = folder / "weights";
  using Row = Tensor<float, 2>;
  nn::Sequential net{nn::Dense{Tensor<float, 3, 2>{}, Row{}}};
  const auto before = net;
  const Tensor<float, 2, 3> rows{{1, 2, 3}, {4, 5, 6}};
  const Tensor<float, 3, 2> columns{{1, 4}, {2, 5}, {3, 6}};
  const auto load = [&](const std::vector<std::pair<std::string, weft::AnyTensor>>& tensors,
                        const weft::WeightOptions& options = {}) {
    weft::save_safetensors(file, tensors);
    weft::load_weights(file, net, options);
  };
  CHECK_ERROR((load({{"dense.kernel", columns}})), "load_weights", "no tensor 'dense.bias'");
  CHECK_ERROR((load({{"dense.kernel", columns}, {"dense.bias", Row{}}, {"more", Row{}}})), "no place for 'more'");
  CHECK_ERROR((load({{"dense.kernel", columns}, {"dense.bias", rows}})), "'dense.bias'", "[2, 3]", "[2]");
  CHECK_ERROR((load({{"dense.kernel", columns}, {"dense.bias", Tensor<double, 2>{}}})), "'dense.bias'", "float64");
  CHECK_ERROR((load({{"dense.kernel", rows}, {"dense.bias", Row{}}}, {.transposed = {"dense"}})), "'dense.bias'",
              "transposed");
  CHECK_ERROR((load({{"dense.kernel", columns}, {"dense.bias", Row{}}}, {.transposed = {"weight"}})), "'weight'",
              "none of the module's paths");
  CHECK(identical(net, before));

  load({{"fc.weight", rows}, {"fc.bias", Row{7, 8}}},
       {.rename = {{"dense", "fc"}, {"kernel", "weight"}}, .transposed = {"kernel"}});
  CHECK(identical(net.layer<0>(), nn::Dense{columns, Row{7, 8}}));
  weft::save_weights(file, net);
  CHECK(weft::load_safetensors(file).names() == std::vector<std::string>{"dense.bias", "dense.kernel"});
}

TEST_CASE("attention starts as Keras's does, and works in float between its input and its result") {
  using weft::half;
  auto layer = nn::multi_head_attention<64, 2, 32, half>(rng::key(0));
  const auto greatest = [](const Tensor<half, 64, 64>& kernel) { return static_cast<double>(max(kernel).item()); };
  CHECK(greatest(layer.key.kernel) == Approx(std::sqrt(6.0 / (64 * (2 + 32)))).epsilon(0.01));
  CHECK(greatest(layer.output.kernel) == Approx(std::sqrt(6.0 / (2 * (32 + 64)))).epsilon(0.01));

  // The values are 80,000, and the scores larger still. The last place is padding.
  layer.query.kernel = layer.key.kernel = layer.value.kernel = weft::eye<half, 64>() * 2000;
  layer.output.kernel = weft::eye<half, 64>() / 1024;
  auto x = Tensor<half, 1, 3, 64>::full(40.0F);
  auto padded = x;
  padded(0, 2, 0) = NAN;
  const auto y = weft::compile([](auto attention, auto from, auto to) {
    return attention(from, to, weft::arange<int, 3>() < 2);
  })(layer, x, padded);
  static_assert(std::is_same_v<decltype(y), const Tensor<half, 1, 3, 64>>);
  CHECK(static_cast<float>(y(0, 0, 0)) == 78.125F);
}

TEST_CASE("a layer and a loss of 16-bit floats round only their results") {
  using weft::half;
  const nn::Dense large{Tensor<half, 1, 1>::full(300.0F), Tensor<half, 1>::full(-60000.0F)};
  const nn::Dense sure{Tensor<half, 1, 1>::full(0.125F), Tensor<half, 1>(), nn::lambda(weft::op::Sigmoid{})};
  const auto [y, loss] = weft::compile([](auto first, auto second, auto x) {
    return std::pair{first(x), nn::BinaryCrossentropy{}(x * 0, second(x))};
  })(large, sure, Tensor<half, 1, 1>::full(300.0F));
  CHECK(static_cast<float>(y(0, 0)) == 30000);
  CHECK(loss.item() == 37.5F);
}
