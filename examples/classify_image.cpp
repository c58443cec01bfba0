// Classifies a picture with ResNet-18, from the weights of timm/resnet18.a1_in1k.
#include <stb/stb_image.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include <weft/io.hpp>

namespace {

using weft::dyn, weft::Index, weft::Tensor;
using Images = Tensor<float, dyn, dyn, dyn, dyn>;  // batch, height, width, channels
using Vector = Tensor<float, dyn>;

constexpr const char* usage = R"(Usage:
  classify_image FOLDER PICTURE                     print the five likeliest ImageNet classes of a JPEG or a PNG
  classify_image FOLDER IMAGES.npy OUT.npy [TIMES]  the logits of normalised float32 images (batch, height, width, 3)
FOLDER holds the model.safetensors of https://huggingface.co/timm/resnet18.a1_in1k
)";

/// A convolution and the batch normalisation that follows it.
template <class Kernel, class Scale, class Shift>
struct Layer {
  Kernel kernel;
  Scale scale;
  Shift shift;

  template <Index Stride, Index Padding>
  [[nodiscard]] constexpr auto apply(auto x) const {
    return weft::conv2d<{.strides = Stride, .padding = Padding}>(x, kernel) * scale + shift;
  }
  WEFT_EXTENSION_TYPE(Layer, "resnet.Layer", kernel, scale, shift);
};

auto load_layer(const weft::Safetensors& file, const std::string& convolution, const std::string& norm) {
  const auto vector = [&](const char* name) { return file.at(norm + name).as<float, dyn>(); };
  const Images kernel = weft::transpose<2, 3, 1, 0>(file.at(convolution + ".weight").as<float, dyn, dyn, dyn, dyn>());
  const Vector scale = vector(".weight") / sqrt(vector(".running_var") + 1e-5);
  return Layer{weft::pack(kernel), scale, Vector(vector(".bias") - vector(".running_mean") * scale)};
}

// The widths are `dyn`, so four compiled functions serve the whole network.
constexpr auto stem = weft::compile([](auto x, auto layer) {
  return weft::max_pool2d<{.size = 3, .strides = 2, .padding = 1}>(relu(layer.template apply<2, 3>(x)));
});
constexpr auto plain_block = weft::compile([](auto x, auto first, auto second) {
  return relu(second.template apply<1, 1>(relu(first.template apply<1, 1>(x))) + x);
});
constexpr auto halving_block = weft::compile([](auto x, auto first, auto second, auto shortcut) {
  return relu(second.template apply<1, 1>(relu(first.template apply<2, 1>(x))) + shortcut.template apply<2, 0>(x));
});
constexpr auto head = weft::compile(
    [](auto x, auto weights, auto bias) { return matmul(weft::mean<1, 2>(x), transpose(weights)) + bias; });

class ResNet18 {
 public:
  explicit ResNet18(const weft::Safetensors& file)
      : stem_(load_layer(file, "conv1", "bn1")),
        weights_(file.at("fc.weight").as<float, dyn, dyn>()),
        bias_(file.at("fc.bias").as<float, dyn>()) {
    for (const std::string stage : {"layer1", "layer2", "layer3", "layer4"}) {
      for (const std::string& name : {stage + ".0.", stage + ".1."}) {
        blocks_.push_back(
            {load_layer(file, name + "conv1", name + "bn1"), load_layer(file, name + "conv2", name + "bn2"), {}});
        if (file.contains(name + "downsample.0.weight"))
          blocks_.back().shortcut = load_layer(file, name + "downsample.0", name + "downsample.1");
      }
    }
  }

  Tensor<float, dyn, dyn> operator()(const Images& images) const {
    Images x = stem(images, stem_);
    for (const auto& [first, second, shortcut] : blocks_)
      x = shortcut ? halving_block(x, first, second, *shortcut) : plain_block(x, first, second);
    return head(x, weights_, bias_);
  }

 private:
  using Loaded = decltype(load_layer(std::declval<weft::Safetensors>(), "", ""));
  struct Block {
    Loaded first, second;
    std::optional<Loaded> shortcut;
  };

  Loaded stem_;
  std::vector<Block> blocks_;
  Tensor<float, dyn, dyn> weights_;
  Vector bias_;
};

/// The middle of a picture at 224 by 224, in the units that the model was trained on.
Images read_picture(const std::string& path) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(stbi_load(path.c_str(), &width, &height, nullptr, 3),
                                                         stbi_image_free);
  if (!pixels) throw weft::Error("cannot read " + path + ": " + stbi_failure_reason());
  const Index side = std::max(std::min(width, height) * 95 / 100, 1);
  const auto middle = [side](Index extent) { return weft::range((extent - side) / 2, (extent + side) / 2); };
  const auto square = weft::slice(weft::view<1, dyn, dyn, 3>(pixels.get(), 1, height, width, 3), weft::whole,
                                  middle(height), middle(width));
  // The mean of 16 samples keeps fine patterns from aliasing.
  const auto small = weft::avg_pool2d<{.size = 4}>(weft::resize<896, 896>(weft::cast<float>(square)));
  return (small / 255 - Tensor<float, 3>{0.485F, 0.456F, 0.406F}) / Tensor<float, 3>{0.229F, 0.224F, 0.225F};
}

void classify(const ResNet18& model, const std::string& path) {
  Vector chances = softmax(weft::reshape<dyn>(model(read_picture(path))));
  for (int rank = 0; rank < 5; ++rank) {
    float* const best = std::max_element(chances.data(), chances.data() + chances.size());
    std::cout << "class " << best - chances.data() << ": " << *best << '\n';
    *best = -1;
  }
}

void run_on_file(const ResNet18& model, const std::string& from, const std::string& to, int times) {
  const Images images = weft::load_npy(from).as<float, dyn, dyn, dyn, dyn>();
  Tensor<float, dyn, dyn> logits;
  std::chrono::duration<double, std::milli> best = std::chrono::hours(1);
  for (int attempt = 0; attempt < std::max(times, 1); ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    logits = model(images);
    best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
  }
  weft::save_npy(to, logits);
  std::cout << "a batch of " << images.extent(0) << " in " << best.count() << " ms\n";
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 2 || words.size() > 4) {
    std::cerr << usage;
    return 2;
  }
  const ResNet18 model(weft::load_safetensors(std::filesystem::path(words[0]) / "model.safetensors"));
  if (words.size() == 2)
    classify(model, words[1]);
  else
    run_on_file(model, words[1], words[2], words.size() == 4 ? std::stoi(words[3]) : 1);
} catch (const std::exception& error) {
  std::cerr << "classify_image: " << error.what() << '\n';
  return 1;
}
