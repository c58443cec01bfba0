// Any bytes are either a .npy file or an error.
#include "weft/io/npy.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    static_cast<void>(weft::detail::io::read_npy({data, size}));
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
