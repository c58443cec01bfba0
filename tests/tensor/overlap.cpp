// The exact test for shared memory, against a list of every address.
#include "weft/tensor/overlap.hpp"

#include <cstdint>
#include <random>
#include <set>

#include "support/test.hpp"
#include "weft/tensor/view.hpp"

TEST_CASE("strided views share memory exactly when two of their addresses are equal") {
  using weft::dyn, weft::Index;
  std::minstd_rand random(1);
  const auto within = [&](Index least, Index most) {
    return least + (static_cast<Index>(random()) % (most - least + 1));
  };
  static std::int32_t memory[1000];
  const auto any_view = [&] {
    return weft::view<dyn, dyn, dyn>(memory + within(480, 520), {within(1, 4), within(1, 4), within(1, 4)},
                                     {within(-40, 40), within(-12, 12), within(-4, 4)});
  };
  int repeating = 0;
  int sharing = 0;
  for (int trial = 0; trial < 3000; ++trial) {
    const auto a = any_view();
    const auto b = any_view();
    std::set<const void*> seen;
    bool shares = false;
    weft::detail::for_each_element(a, [&](const auto& element) { seen.insert(&element); });
    weft::detail::for_each_element(b, [&](const auto& element) { shares = shares || seen.contains(&element); });
    const bool repeats = std::ssize(seen) < a.size();
    REQUIRE((weft::detail::repeating_axis(weft::detail::dims_of(a), weft::detail::strides_of(a)) >= 0) == repeats);
    REQUIRE(weft::detail::share_memory(a, b) == shares);
    repeating += repeats ? 1 : 0;
    sharing += shares ? 1 : 0;
  }
  CHECK((repeating > 300 && repeating < 2700 && sharing > 300 && sharing < 2700));
}
