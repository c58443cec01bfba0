// A file with a graph of 5,000 nodes, in which each round uses the last three results.
#include "weft/weft.hpp"

#ifndef ROUNDS
#define ROUNDS 1000
#endif

using Row = weft::Tensor<float, weft::dyn>;

constexpr auto mix = weft::compile([](auto x, auto y) {
  auto z = x - y;
  for (int round = 1; round <= ROUNDS; ++round) {
    const auto next = maximum(z * (z + round) - y, x);
    x = y;
    y = z;
    z = next;
  }
  return z;
});

Row mixed(const Row& x, const Row& y) { return mix(x, y); }
