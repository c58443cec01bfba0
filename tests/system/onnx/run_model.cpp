// run_model MODEL SECONDS CASE...: loads a model with one float output, and calls it on each CASE.in, a safetensors
// file, for about that long. It writes CASE.out, and prints what it has measured as JSON.
#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <optional>
#include <string>
#include <vector>
#include <weft/onnx.hpp>

#include "../../../examples/allocations.hpp"

namespace {

using weft::dyn;

double seconds_of(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

long kilobytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != field;) {
  }
  long count = 0;
  status >> count;
  return count;
}

template <class Result>
void measure(const weft::Model& model, const std::vector<weft::AnyTensor>& x, double seconds, const std::string& name) {
  Result y;
  const auto call = [&] {
    x.size() == 1 ? model.call_into("main", y, x[0]) : model.call_into("main", y, x.at(0), x.at(1), x.at(2));
  };
  double best = seconds_of(call);
  const std::size_t before = allocations();
  for (double spent = 0; spent <= seconds;) {
    const double time = seconds_of(call);
    best = std::min(best, time);
    spent += time;
  }
  std::cout << "{\"seconds\": " << best << ", \"allocations\": " << allocations() - before << "}\n";
  weft::save_npy(name + ".out", y);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const long start = kilobytes("VmRSS:");
  std::optional<weft::Model> model;
  const double loading = seconds_of([&] { model = weft::load_onnx(words.at(0)); });
  for (auto name = words.begin() + 2; name < words.end(); ++name) {
    const auto file = weft::load_safetensors(*name + ".in");
    std::vector<weft::AnyTensor> x;
    for (const std::string& input : file.names()) x.push_back(file.at(input));
    const bool gives_classes = x[0].rank() == 4;
    (gives_classes ? measure<weft::Tensor<float, dyn, dyn>>
                   : measure<weft::Tensor<float, dyn, dyn, dyn>>)(*model, x, std::stod(words[1]), *name);
  }
  std::cout << "{\"seconds\": " << loading << ", \"kilobytes\": " << kilobytes("VmHWM:") - start << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
