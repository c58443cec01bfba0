// Compiled convolutions read their windows in place, with plain or packed kernels.
#include "support/products.hpp"
#include "support/test.hpp"

namespace weft::test {
namespace {

using Quad = Tensor<float, dyn, dyn, dyn, dyn>;

/// With a padding of 1 and a stride of 2 along the width.
Quad by_definition(const Quad& x, const Quad& k) {
  Quad y =
      Quad::zeros(x.extent(0), x.extent(1) + 3 - k.extent(0), (x.extent(2) + 2 - k.extent(1)) / 2 + 1, k.extent(3));
  float* out = y.data();
  for (Index place = 0; place < y.size() / y.extent(3); ++place, out += y.extent(3)) {
    for (Index tap = 0; tap < k.size() / k.extent(3); ++tap) {
      const Index row = place / y.extent(2) % y.extent(1) + tap / k.extent(2) / k.extent(1) - 1;
      const Index column = place % y.extent(2) * 2 + tap / k.extent(2) % k.extent(1) - 1;
      if (row < 0 || row >= x.extent(1) || column < 0 || column >= x.extent(2)) continue;
      const float value = x(place / y.extent(2) / y.extent(1), row, column, tap % k.extent(2));
      for (Index f = 0; f < k.extent(3); ++f) out[f] += value * k.data()[tap * k.extent(3) + f];
    }
  }
  return y;
}

TEST_CASE("a compiled convolution is exact on whole numbers, and copies neither its windows nor its padded input") {
  constexpr auto layer = compile([](auto x, auto k) { return -conv2d<{.strides = {1, 2}, .padding = 1}>(x, k); });
  for (const auto [height, channels, filters] : {std::array<Index, 3>{13, 3, 20}, {2, 70, 130}, {1, 0, 4}}) {
    const Quad x = small_numbers<float>(1, 2, height, 14, channels);
    const Quad k = small_numbers<float>(2, 3, 3, channels, filters);
    const Elements expected = elements(-by_definition(x, k));
    BackwardPool pool;
    CHECK((elements(layer(x, k)) == expected));
    CHECK((elements(layer.on(pool)(x, pack(k))) == expected));
  }
  // The input takes 4 MiB, and the result 256 KiB.
  const Quad x = Quad::zeros(1, 128, 128, 64);
  const Quad k = Quad::zeros(3, 3, 64, 8);
  CHECK(layer.workspace(x, k).bytes() < 1'000'000);
  CHECK(layer.workspace(x, pack(k)).bytes() < 1'000'000);
}

}  // namespace
}  // namespace weft::test
