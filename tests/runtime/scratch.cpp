// A thread keeps much scratch memory only while it is in use. What was released shows as a new allocation.
#include <cstdint>
#include <thread>
#include <vector>

#include "support/allocations.hpp"
#include "support/tensors.hpp"
#include "support/test.hpp"

using namespace weft;

TEST_CASE("large scratch memory is kept for a loop, and released after it") {
  constexpr Index count = (detail::ThreadScratch::always_kept_bytes / 8) + 1;
  using Longs = Tensor<std::int64_t, dyn>;
  std::vector<bool> allocated;
  std::thread([&] {
    const auto flips = [&](Longs& x) { allocated.push_back(test::allocations_in([&] { x = flip(x); }).bytes > count); };
    auto small = Longs::zeros(1000);
    {
      auto x = Longs::zeros(count);
      for (int i = 0; i < 3; ++i) flips(x);
      for (int i = 0; i < detail::ThreadScratch::idle_calls; ++i) small = flip(small);
      for (int i = 0; i < 3; ++i) flips(x);
    }
    auto other = Longs::zeros(count);
    flips(other);
  }).join();
  CHECK(allocated == std::vector<bool>{true, true, false, true, true, false, true});
}
