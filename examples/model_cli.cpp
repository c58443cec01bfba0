// Shows a saved or an ONNX model, or runs one of its signatures on .npy files. It knows none of the model's types.
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <utility>
#include <vector>
#include <weft/onnx.hpp>

namespace {

constexpr const char* usage = R"(Usage:
  model_cli MODEL                                           list the variables and the signatures
  model_cli MODEL SIGNATURE [INPUT=FILE.npy]... [-o FOLDER]  print each output, and save it as FOLDER/OUTPUT.npy
MODEL is a file that weft has saved, or one that ends in .onnx, whose signature is called main.
)";

void run(const weft::Model& model, const std::string& signature, const std::vector<std::string>& words) {
  std::vector<std::pair<std::string, weft::AnyTensor>> feeds;
  std::filesystem::path folder;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "-o" && word + 1 != words.end())
      folder = *++word;
    else if (const auto equals = word->find('='); equals != std::string::npos)
      feeds.emplace_back(word->substr(0, equals), weft::load_npy(word->substr(equals + 1)));
    else
      throw weft::Error("expected INPUT=FILE.npy or -o FOLDER, not '" + *word + "'");
  }
  const weft::AnyStruct outputs = model.call_flat(signature, feeds);
  for (const std::string& name : outputs.names()) {
    std::cout << name << ":\n" << outputs[name] << '\n';
    if (folder.empty()) continue;
    // The name comes from the model, which must not choose the folder.
    if (name.find('/') != std::string::npos) throw weft::Error("the output '" + name + "' cannot name a file");
    std::filesystem::create_directories(folder);
    weft::save_npy(folder / (name + ".npy"), outputs[name].tensor());
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.empty() || words[0] == "-h" || words[0] == "--help") {
    std::cout << usage;
    return 0;
  }
  try {
    const weft::Model model = words[0].ends_with(".onnx") ? weft::load_onnx(words[0]) : weft::load(words[0]);
    if (words.size() == 1)
      std::cout << model;
    else
      run(model, words[1], {words.begin() + 2, words.end()});
  } catch (const std::exception& error) {
    std::cerr << "model_cli: " << error.what() << '\n';
    return 1;
  }
}
