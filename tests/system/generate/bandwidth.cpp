// Prints the GB/s at which so many threads can read memory: the best of several ways, over 512 MiB.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

namespace {

using Line [[gnu::vector_size(64)]] = std::uint64_t;

template <std::size_t Streams, bool Fetches>
std::uint64_t read(const Line* from, std::size_t count) {
  constexpr std::size_t ahead = 64;
  Line all{};
  for (std::size_t i = 0; i + ahead < count / Streams; ++i) {
#pragma GCC unroll 8
    for (std::size_t stream = 0; stream < Streams; ++stream) {
      const Line* const line = from + stream * (count / Streams) + i;
      if constexpr (Fetches) __builtin_prefetch(line + ahead, 0, 2);
      all ^= *line;
    }
  }
  return all[0] ^ all[7];
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t threads = argc > 1 ? std::stoul(argv[1]) : 1;
  struct alignas(64) Aligned {
    Line line;
  };
  const std::vector<Aligned> memory(std::size_t{1} << 23U, {Line{} + 1});
  const std::size_t share = memory.size() / threads;
  std::atomic<std::uint64_t> sink = 0;
  double best = 0;
  for (const auto way : {read<1, false>, read<1, true>, read<4, false>, read<4, true>, read<8, false>}) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      const auto start = std::chrono::steady_clock::now();
      std::vector<std::thread> readers;
      readers.reserve(threads);
      for (std::size_t i = 0; i < threads; ++i)
        readers.emplace_back([&, i] { sink += way(&memory[i * share].line, share); });
      for (std::thread& reader : readers) reader.join();
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      best = std::max(best, static_cast<double>(memory.size() * sizeof(Line)) / time.count() / 1e9);
    }
  }
  std::cout << best << '\n';
}
