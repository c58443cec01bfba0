// The random generator with state.
#include <tuple>
#include <utility>

#include "support/test.hpp"
#include "weft/weft.hpp"

namespace {

using weft::identical;
namespace rng = weft::rng;

constexpr auto draw = weft::compile([](auto generator) { return rng::uniform<float, 4>(generator.next()); });

TEST_CASE("a generator's draws differ, and repeat once it is reseeded") {
  const auto generator = rng::generator(7);
  const auto first = draw(generator);
  const auto second = draw(generator);
  CHECK(!identical(first, second));
  generator.reseed(7);
  CHECK(identical(draw(generator), first));
  CHECK(identical(rng::uniform<float, 4>(generator.next()), second));
  CHECK(!identical(draw(rng::generator(8)), first));

  const auto in_a_loop = weft::compile([](auto g, auto rows) {
    g.reseed(7);
    return weft::map_fn([&](auto) { return draw(g); }, rows);
  });
  const auto both = in_a_loop(generator, weft::Tensor<int, 2>());
  CHECK(identical(slice(both, weft::at<0>()), first));
  CHECK(identical(slice(both, weft::at<1>()), second));
}

TEST_CASE("generators without a seed differ") { CHECK(!identical(draw(rng::generator()), draw(rng::generator()))); }

}  // namespace
