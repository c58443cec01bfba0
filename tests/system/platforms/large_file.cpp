// Saves and loads more bytes than one call of the system can move.
#include <cstdint>
#include <filesystem>

#include "expect.hpp"
#include "weft/io/npy.hpp"

int main() {
  constexpr weft::Index count = (weft::Index{1} << 31) + 5;
  constexpr weft::Index stride = 1'000'003;
  const auto mark = [](weft::Index i) { return static_cast<std::uint8_t>(1 + i % 251); };
  {
    auto bytes = weft::Tensor<std::uint8_t, weft::dyn>::zeros(count);
    for (weft::Index i = count - 1; i >= 0; i -= stride) bytes(i) = mark(i);
    weft::save_npy("large.npy", bytes);
  }
  const weft::AnyTensor loaded = weft::load_npy("large.npy");
  std::filesystem::remove("large.npy");
  const auto bytes = loaded.view<std::uint8_t, weft::dyn>();
  platforms::expect(bytes.size() == count, "the size");
  for (weft::Index i = count - 1; i >= 0; i -= stride) platforms::expect(bytes(i) == mark(i), "a byte");
}
