// A graph of over 500 nodes with heavy sharing builds within both compilers' default limits.
#include <cstdint>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

// Each round uses the last three results, so as a tree this would have about 2^80 leaves. It works on plain unsigned
// numbers too, which wrap as weft's do.
constexpr auto mix = [](auto x, auto y) {
  auto z = x ^ y;
  for (std::uint32_t round = 1; round <= 100; ++round) {
    const auto next = (z * (z + round) - y) ^ x;
    x = y;
    y = z;
    z = next;
  }
  return z;
};

}  // namespace

TEST_CASE("a large graph with heavy sharing") {
  const weft::Tensor<std::uint32_t, weft::dyn> x{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const weft::Tensor<std::uint32_t, weft::dyn> y = x * x;
  const auto z = weft::compile<mix>()(x, y);
  for (weft::Index i = 0; i < x.size(); ++i) CHECK(z(i) == mix(x(i), y(i)));
}
