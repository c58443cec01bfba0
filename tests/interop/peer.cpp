// weft's side of check.py. `peer FROM TO` loads a file and saves it again, and `peer TO` saves the sample model.
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "io/sample_model.hpp"
#include "weft/io/npy.hpp"

int main(int argc, char** argv) {
  const std::vector<std::filesystem::path> paths(argv + 1, argv + argc);
  if (paths.size() == 1) {
    sample::save(paths[0]);
  } else if (paths.at(0).extension() == ".npy") {
    weft::save_npy(paths[1], weft::load_npy(paths[0]));
  } else {
    const weft::Safetensors file = weft::load_safetensors(paths[0]);
    std::vector<std::pair<std::string, weft::AnyTensor>> tensors;
    for (const std::string& name : file.names()) tensors.emplace_back(name, file.at(name));
    weft::save_safetensors(paths[1], tensors, file.metadata());
  }
}
