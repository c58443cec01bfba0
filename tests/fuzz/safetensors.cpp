// Any bytes are either a safetensors file or an error.
#include "weft/io/safetensors.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    const weft::detail::io::SafetensorsIndex index({data, size});
    for (const auto& [name, entry] : index.entries) static_cast<void>(index.at(name).copy());
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
