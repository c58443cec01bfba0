// Any bytes are either a .npz file or an error.
#include "weft/io/npz.hpp"

#include "reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  return weft::test::read_or_refuse(data, size, [](const auto& path) {
    const auto file = weft::load_npz(path);
    for (const std::string& name : file.names()) static_cast<void>(file.at(name));
  });
}
