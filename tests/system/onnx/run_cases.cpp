// Runs the cases in the folders that the standard input names, one to a line. Each has model.onnx and
// inputs.safetensors, and gets outputs.safetensors or error.txt.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <string>
#include <utility>
#include <vector>
#include <weft/onnx.hpp>
#ifdef WEFT_TEST_ON_DEVICE
#include <weft/cuda.hpp>
#endif

namespace {

void run(const weft::Model& model, const std::filesystem::path& folder, const char* results) {
  const auto inputs = weft::load_safetensors(folder / "inputs.safetensors");
  std::vector<std::pair<std::string, weft::AnyTensor>> feeds;
  for (const std::string& name : inputs.names()) feeds.emplace_back(name, inputs.at(name));
  const weft::AnyStruct outputs = model.call_flat("main", feeds);
  std::vector<std::pair<std::string, weft::AnyTensor>> named;
  for (const std::string& name : outputs.names()) named.emplace_back(name, outputs[name].tensor());
  weft::save_safetensors(folder / results, named);
}

}  // namespace

int main() {
  weft::LoadOptions options;
#ifdef WEFT_TEST_ON_DEVICE
  options.device = weft::cuda::Device();
#endif
  for (std::string line; std::getline(std::cin, line);) {
    const std::filesystem::path folder = line;
    std::cout << line << std::endl;  // NOLINT(performance-avoid-endl): a crash must show its case
    try {
      const weft::Model model = weft::load_onnx(folder / "model.onnx", options);
      run(model, folder, "outputs.safetensors");
      model.save(folder / "model.weft");
      run(weft::load(folder / "model.weft", options), folder, "reloaded.safetensors");
    } catch (const weft::Error& error) {
      std::ofstream(folder / "error.txt") << error.what();
    }
  }
}
