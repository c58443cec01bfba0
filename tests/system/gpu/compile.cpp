// Compiles programs with the real NVRTC for sm_80 and sm_90: gpu_compile [--no-spills] FILES...
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>
#include <vector>

#include "weft/cuda/driver/nvrtc.hpp"

int main(int count, char** arguments) {
  using namespace weft::detail::gpu;
  const bool refuses_spills = count > 1 && arguments[1] == std::string("--no-spills");
  int status = 0;
  for (int number = refuses_spills ? 2 : 1; number < count; ++number) {
    std::ifstream file(arguments[number]);
    const std::string text(std::istreambuf_iterator<char>(file), {});
    for (const int capability : {80, 90}) {
      std::vector<std::string> options = compiler_options(capability);
      options.emplace_back("--ptxas-options=--verbose");
      try {
        const std::string log = nvrtc().build(text, options).log;
        const std::size_t spills = log.find("bytes spill stores");
        if (spills == std::string::npos) weft::detail::fail("it has no kernel");
        if (refuses_spills && log.compare(spills - 3, 3, " 0 ") != 0) weft::detail::fail("it spills\n" + log);
      } catch (const weft::Error& error) {
        std::cerr << arguments[number] << " for sm_" << capability << ": " << error.what() << '\n';
        status = 1;
      }
    }
  }
  return status;
}
