// Classifies Fashion-MNIST's test images by the nearest class mean of its training images.
//
// usage: nearest_mean [folder that holds the data set's four .gz files]
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <random>
#include <stdexcept>
#include <unsupported/Eigen/CXX11/Tensor>
#include <weft/weft.hpp>

#include "fashion_mnist.hpp"

namespace {

using weft::dyn;
using weft::Index;
using weft::Tensor;

using fashion::classes;
using fashion::Examples;
using fashion::pixels;

constexpr auto class_means = weft::compile([](auto images, auto labels) {
  const auto member = expand_dims<1>(cast<Index>(labels)) == weft::arange<Index, classes>();  // [image, class]
  const auto totals = sum<0>(where(expand_dims<2>(member), expand_dims<1>(cast<float>(images)), 0));
  return totals / expand_dims<1>(cast<float>(sum<0>(member)));
});

constexpr auto classify = weft::compile([](auto images, auto centres) {
  const auto x = expand_dims<1>(cast<float>(images));  // [image, 1, pixel] against [class, pixel]
  return argmin<1>(sum<2>(square(x - centres)));
});

/// Noisy copies of ten random images.
void generate_clusters(Examples& examples, unsigned seed) {
  std::mt19937 noise(seed);
  for (Index i = 0; i < examples.labels.size(); ++i) {
    examples.labels(i) = static_cast<std::uint8_t>(noise() % classes);
    std::minstd_rand centre(examples.labels(i) + 1U);
    for (Index p = 0; p < pixels; ++p)
      examples.images(i, p) = static_cast<std::uint8_t>((centre() % 24) + (noise() % 232));
  }
}

template <class T, int Rank>
using EigenTensor = Eigen::Tensor<T, Rank, Eigen::RowMajor>;

/// The formula of `classify`, with the broadcasts and axes in types where that helps Eigen.
EigenTensor<Eigen::Index, 1> classify_with_eigen(const Examples& examples,
                                                 const Tensor<float, classes, pixels>& means) {
  using Eigen::IndexList;
  using One = Eigen::type2index<1>;
  using Classes = Eigen::type2index<classes>;
  const Index count = examples.labels.size();
  const Eigen::TensorMap<const EigenTensor<std::uint8_t, 3>> images(examples.images.data(), count, 1, pixels);
  const Eigen::TensorMap<const EigenTensor<float, 3>> centres(means.data(), 1, classes, pixels);
  IndexList<Eigen::Index, One, One> per_image;
  per_image.set(0, count);
  const EigenTensor<float, 3> x = images.cast<float>();
  const EigenTensor<float, 2> distances = (x.broadcast(IndexList<One, Classes, One>()) - centres.broadcast(per_image))
                                              .square()
                                              .sum(IndexList<Eigen::type2index<2>>());
  return distances.argmin(1);
}

double best_milliseconds(const auto& run) {
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int attempt = 0; attempt < 5; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    run();
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  return best.count();
}

void run(const std::filesystem::path& folder) {
  Examples train(fashion::training_count);
  Examples test(fashion::test_count);
  try {
    fashion::read(folder, train, test);
    std::cout << "Data: Fashion-MNIST, from " << folder.string() << "\n";
  } catch (const std::runtime_error& error) {
    std::cout << "Data: generated clusters, because " << error.what() << "\n";
    generate_clusters(train, 1);
    generate_clusters(test, 2);
  }

  const Tensor<float, classes, pixels> centres = class_means(train.images, train.labels);
  Tensor<Index, dyn> guesses;
  EigenTensor<Eigen::Index, 1> eigen_guesses;
  const double ours = best_milliseconds([&] { classify.into(guesses, test.images, centres); });
  const double theirs = best_milliseconds([&] { eigen_guesses = classify_with_eigen(test, centres); });

  const auto right = [&](const auto& guessed) { return weft::eval(sum(guessed == cast<Index>(test.labels))).item(); };
  const Index count = test.labels.size();
  std::cout << "Instruction set: " << weft::instruction_set() << "\n\n"
            << classify.get_compiler_ir(test.images, centres)(weft::Stage::plan) << "\n"
            << std::fixed << std::setprecision(1)  //
            << "weft:         " << right(guesses) << " of " << count << " right in " << ours << " ms\n"
            << "Eigen Tensor: " << right(weft::view<dyn>(eigen_guesses.data(), count)) << " of " << count
            << " right in " << theirs << " ms, " << theirs / ours << " times as long\n";
}

}  // namespace

int main(int argc, char** argv) try {
  run(argc > 1 ? argv[1] : fashion::debian_folder);
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
