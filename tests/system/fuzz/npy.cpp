// Any bytes are either a .npy file or an error.
#include "weft/io/npy.hpp"

#include "reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  return weft::test::read_or_refuse(data, size, [](const auto& path) { static_cast<void>(weft::load_npy(path)); });
}
