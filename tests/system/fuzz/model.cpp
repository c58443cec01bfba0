// Any signature is either refused, or runs within its own memory. An input is one signature's JSON, which joins the
// fixture's tensors behind the checksum. The safetensors target covers what comes before that.
#include <cstddef>
#include <random>

#include "../../io/damage.hpp"

using namespace weft::detail::damage;

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  return mutated(Json::parse(data, data + size, nullptr, false), random).dump().copy(data, room);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  loads({data, size});
  return 0;
}
