// Runs the shares of a kernel on a user's thread pool.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <utility>

#include "weft/runtime/team.hpp"

namespace weft {

/// Anything whose `parallel_for(count, f)` calls `f(0)` to `f(count - 1)`, on any threads, and returns when all have
/// returned. If it has a `size()`, that is its number of threads.
template <class P>
concept Pool = requires(P& pool, void (&task)(Index)) { pool.parallel_for(Index{}, task); };

namespace detail {

/// Carries the first exception of several threads back to their caller, since a pool need not.
class FirstException {
 public:
  void guard(const auto& run) noexcept {
#if defined(__cpp_exceptions)
    try {
      run();
    } catch (...) {
      if (!caught_.test_and_set()) exception_ = std::current_exception();
    }
#else
    run();
#endif
  }
  /// Follows the last `guard`.
  void rethrow() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  std::atomic_flag caught_;
  std::exception_ptr exception_;
};

template <Pool P>
class PoolTeam final : public Team {
 public:
  explicit PoolTeam(P& pool) : pool_(&pool) {}

  void run(const SharedKernel& kernel, Scratch scratch, int block) const override {
    Index tasks = 8;
    if constexpr (requires { pool_->size(); }) tasks = static_cast<Index>(pool_->size());
    tasks = tasks < 1 ? 1 : tasks > Parts::most ? Parts::most : tasks;
    const Index areas_bytes = checked_size("allocate", {tasks, kernel.scratch_bytes}, 1);
    auto* const memory = static_cast<std::byte*>(scratch.reserve_late(block, areas_bytes + kernel.totals_bytes));
    const bool ahead = tasks > 1 && kernel.rows_ahead > 0 && kernel.rows_ahead < enough_rows * tasks;
    const auto run_share = [&](int phase, Index task) {
      const Share share{phase, task, tasks, memory + areas_bytes, task * kernel.scratch_bytes, ahead};
      kernel.run(kernel.slots, kernel.allocations, memory, &share);
    };
    // While it waits, a pool may run other tasks on this thread. Their calls must not get the blocks in use.
    const ThreadScratch::SetAside in_use;
    FirstException errors;
    for (int phase = ahead ? Share::ahead : 0; phase < kernel.phases; ++phase) {
      if (ahead && phase != Share::ahead && kernel.rows_ahead <= few_rows) {
        for (Index task = 0; task < tasks; ++task) run_share(phase, task);
        continue;
      }
      pool_->parallel_for(tasks, [&](auto task) { errors.guard([&] { run_share(phase, static_cast<Index>(task)); }); });
      errors.rethrow();
    }
    run_share(kernel.phases, 0);
  }

 private:
  /// With this many rows for each thread, sharing a product by rows is as fast as by columns, and saves a phase.
  static constexpr Index enough_rows = 48;
  /// What follows a product of so few rows takes less time than waking the threads again.
  static constexpr Index few_rows = 8;

  P* pool_;
};

}  // namespace detail
}  // namespace weft
