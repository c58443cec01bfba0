// Symbolic sizes against plain integer arithmetic.
#include "weft/graph/sizes.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>
#include <vector>

#include "support/test.hpp"
#include "weft/graph/text.hpp"

namespace weft::detail {
namespace {

TEST_CASE("equal sums and products are one size") {
  Sizes s = Sizes::make();
  const Size a = s.input();
  const Size b = s.input();
  const Size three = s.constant(3);
  CHECK(s.add(a, b) == s.add(b, a));
  CHECK(s.add(s.add(a, three), b) == s.add(a, s.add(three, b)));
  CHECK(s.product({a, three, b, three}) == s.product({s.constant(9), b, a}));
  CHECK(s.subtract(s.add(a, three), a) == three);
  CHECK(s.divide(s.multiply(a, s.constant(6)), 2) == s.multiply(three, a));
  CHECK(size_text(s, s.multiply(s.subtract(a, b), three)) == "3 * (n0 - n1)");
  CHECK(size_text(s, s.minimum(s.divide(s.add(a, s.constant(-1)), 2), b)) == "min((n0 - 1) / 2, n1)");
}

TEST_CASE("the strides of a row-major offset are products of extents") {
  Sizes s = Sizes::make();
  const Extents shape{s.input(), s.input(), s.constant(4)};
  const Size offset = s.offset({s.counter(0, 1), s.multiply(s.counter(1, 2), s.constant(-2)), s.counter(2, 3)}, shape);
  CHECK(s.stride(offset, 1) == s.multiply(shape[1], shape[2]));
  CHECK(s.stride(offset, 2) == s.constant(-8));
  CHECK(s.stride(offset, 3) == Sizes::one);
  CHECK(s.stride(offset, 4) == Sizes::zero);
}

TEST_CASE("a size that overflows is refused") {
  Sizes s = Sizes::make();
  const Size a = s.input();
  const Index huge = Index{1} << 32;
  CHECK_ERROR(s.evaluate(s.multiply(a, a), &huge), "overflows");
  CHECK_ERROR(s.multiply(s.constant(huge), s.constant(huge)), "overflows");
}

TEST_CASE("simplifying a size never changes its value") {
  struct Known {
    Size size;
    Index value;
  };
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Sizes s = Sizes::make();
    const Index inputs[]{static_cast<Index>(random() % 9), static_cast<Index>(random() % 9) - 4};
    std::vector<Known> known{{s.input(), inputs[0]}, {s.input(), inputs[1]}};
    for (const Index value : {0, 1, -1, 2, 6}) known.push_back({s.constant(value), value});
    for (int step = 0; step < 25; ++step) {
      const auto [a, x] = known[random() % known.size()];
      const auto [b, y] = known[random() % known.size()];
      const auto divisor = static_cast<Index>(1 + random() % 4);
      const Known results[]{{s.add(a, b), x + y},
                            {s.subtract(a, b), x - y},
                            {s.multiply(a, b), x * y},
                            {s.divide(a, divisor), x / divisor},
                            {s.remainder(a, divisor), x % divisor},
                            {s.minimum(a, b), std::min(x, y)},
                            {s.choose(s.less(a, b), b, a), std::max(x, y)}};
      const Known& result = results[random() % 7];
      if (s.evaluate(result.size, inputs) != result.value)
        FAIL(size_text(s, result.size) << " is not " << result.value);
      if (result.value != 0 && std::abs(result.value) < 100) known.push_back(result);
    }
  }
}

}  // namespace
}  // namespace weft::detail
