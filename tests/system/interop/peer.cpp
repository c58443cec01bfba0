// weft's side of check.py. `peer TO` saves the sample model, and `peer FROM TO` loads a file and saves it again: an
// archive as safetensors, and a folder with a PyTorch network's checkpoint as weft's weights.
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "io/sample_model.hpp"
#include "weft/io.hpp"

namespace {

auto all_tensors(const auto& file) {
  std::vector<std::pair<std::string, weft::AnyTensor>> tensors;
  for (const std::string& name : file.names()) tensors.emplace_back(name, file.at(name));
  return tensors;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::filesystem::path> paths(argv + 1, argv + argc);
  if (paths.size() == 1) {
    sample::save(paths[0]);
  } else if (paths.at(0).extension() == ".npy") {
    weft::save_npy(paths[1], weft::load_npy(paths[0]));
  } else if (paths[0].extension() == ".npz") {
    weft::save_safetensors(paths[1], all_tensors(weft::load_npz(paths[0])));
  } else if (is_directory(paths[0])) {
    std::pair<weft::Tensor<float, 3, 3, 3, 3>, weft::Tensor<float, 12, 5>> net;
    weft::load_weights(paths[0], net, {.transposed = {"0", "1"}, .flattened = {{"1", 3}}});
    weft::save_weights(paths[1], net);
  } else {
    const weft::Safetensors file = weft::load_safetensors(paths[0]);
    weft::save_safetensors(paths[1], all_tensors(file), file.metadata());
  }
}
