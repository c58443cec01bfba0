// Any bytes are either a .npy file or an error.
#include "weft/io/npy.hpp"

namespace {

struct FileInMemory {
  std::string_view bytes;

  [[nodiscard]] std::size_t size() const { return bytes.size(); }
  void read(std::size_t offset, void* to, std::size_t count) const {
    std::copy_n(bytes.data() + offset, count, static_cast<char*>(to));
  }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    static_cast<void>(weft::detail::io::read_npy(FileInMemory{{data, size}}));
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
