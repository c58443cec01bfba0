// A thread pool for `f.on(pool)`.
#pragma once

#include "weft/weft.hpp"

// The core comes first, which keeps the chains of includes in its errors short.
#include <algorithm>
#include <atomic>
#include <concepts>
#include <string>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>

#include "weft/runtime/pool_team.hpp"

namespace weft {

/// Threads that wait for work. The caller of `parallel_for` works too, and counts as one of them.
class ThreadPool {
 public:
  /// One thread for each core.
  ThreadPool() : ThreadPool(static_cast<int>(std::max(1U, std::thread::hardware_concurrency()))) {}
  explicit ThreadPool(int threads) : helpers_(helpers_among(threads)) {}

  [[nodiscard]] int size() const { return helpers_.NumThreads() + 1; }

  /// Calls `f(0)` to `f(count - 1)`, and rethrows the first exception once all have run. Any thread may call it.
  template <std::invocable<Index> F>
  void parallel_for(Index count, F&& f) {
    std::atomic<Index> next = 0;
    detail::FirstException errors;
    const auto work = [&] {
      for (Index task = next++; task < count; task = next++) errors.guard([&] { f(task); });
    };
    // A helper that waited for other helpers could be waiting for itself.
    const bool is_helper = helpers_.CurrentThreadId() >= 0;
    const Index wanted = is_helper ? 0 : std::min<Index>(count, size()) - 1;
    std::atomic<Index> finished = 0;
    for (Index helper = 0; helper < wanted; ++helper) {
      helpers_.Schedule([&work, &finished] {
        work();
        ++finished;
      });
    }
    work();
    // Shares are equal, so the wait is short, and sleeping would cost more than it.
    while (finished < wanted) std::this_thread::yield();
    errors.rethrow();
  }

 private:
  static int helpers_among(int threads) {
    if (threads < 1) detail::fail("ThreadPool: it needs at least 1 thread, not " + std::to_string(threads));
    return threads - 1;
  }

  Eigen::ThreadPool helpers_;
};

}  // namespace weft
