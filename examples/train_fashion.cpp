// Trains a 784-256-10 network on Fashion-MNIST with Adam, and saves it for model_cli.
//
// usage: train_fashion [folder that holds the data set's four .gz files [model file [epochs]]]
#include <cstdint>
#include <exception>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <string>
#include <weft/io.hpp>
#include <weft/nn.hpp>

#include "fashion_mnist.hpp"

namespace {

namespace nn = weft::nn;
using fashion::classes, fashion::pixels;

constexpr auto probabilities = [](auto net, auto images) { return softmax(net(images)); };
using Images = weft::Placeholder<"images", std::uint8_t, weft::dyn, pixels>;

void run(const std::filesystem::path& folder, const std::filesystem::path& model_file, int epochs) {
  fashion::Examples train(fashion::training_count);
  fashion::Examples test(fashion::test_count);
  fashion::read(folder, train, test);

  const auto [hidden_key, output_key, training_key] = weft::rng::split<3>(weft::rng::key(0));
  nn::Sequential net{[](auto bytes) { return cast<float>(bytes) * (1.0 / 255); },
                     nn::dense<pixels, 256>(hidden_key, weft::op::Relu{}), nn::dense<256, classes>(output_key)};
  std::cout << nn::summary(net) << '\n' << std::fixed << std::setprecision(4);

  const nn::SparseCategoricalCrossentropy loss{nn::from_logits};
  const auto report = [](const nn::Epoch& epoch) {
    std::cout << "epoch " << epoch.number << ": loss " << epoch.loss << ", accuracy " << epoch.accuracy << ", "
              << epoch.seconds << " s\n";
  };
  nn::fit(net, train.images, train.labels, loss, nn::Adam{},
          {.epochs = epochs, .batch_size = 128, .key = training_key, .on_epoch = report, .progress = false});

  weft::save(model_file, net, weft::signature<"probabilities", probabilities, Images>);
  std::cout << "saved " << model_file.string() << '\n'
            << "test accuracy " << nn::evaluate(net, test.images, test.labels, loss).accuracy << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  run(argc > 1 ? argv[1] : fashion::debian_folder, argc > 2 ? argv[2] : "fashion.weft",
      argc > 3 ? std::stoi(argv[3]) : 10);
} catch (const std::exception& error) {
  std::cerr << "train_fashion: " << error.what() << '\n';
  return 1;
}
