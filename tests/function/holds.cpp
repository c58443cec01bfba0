// Expressions and datasets keep their values while another thread writes to the tensors.
#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include "support/test.hpp"
#include "weft/data.hpp"

using namespace weft;

TEST_CASE("a write waits for readers on other threads, and several threads may write their own parts") {
  constexpr Index rows = 64;
  auto x = Tensor<int, dyn, dyn>::zeros(rows, 100);
  std::atomic<int> wrong = 0;
  for (int round = 0; round < 50; ++round) {
    const auto batches = data::from_tensor_slices(x).batch(4).prefetch(2);
    std::thread reader([&wrong, round, total = sum(x)] {
      for (int i = 0; i < 5; ++i) wrong += total.item() != round * rows * 100 ? 1 : 0;
    });
    auto batch = batches.begin();
    const auto write = [&](Index first) {
      for (Index row = first; row < rows; row += 2)
        for (Index column = 0; column < 100; ++column) x(row, column) = round + 1;
    };
    std::thread writer(write, 1);
    write(0);
    for (; batch != batches.end(); ++batch) wrong += (*batch)(3, 99) != round ? 1 : 0;
    reader.join();
    writer.join();
  }
  CHECK(wrong == 0);
}

TEST_CASE("threads may slice one small tensor") {
  Tensor<int, 2, 2> x{{1, 2}, {3, 4}};
  std::atomic<int> wrong = 0;
  const auto read = [&] {
    for (int i = 0; i < 2000; ++i) wrong += slice(x, at(1), at(0)).item() != 3 ? 1 : 0;
  };
  std::thread other(read);
  read();
  other.join();
  CHECK(wrong == 0);
}
