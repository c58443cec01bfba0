// The lock on the variables of a session or of a loaded model.
#pragma once

#include <chrono>
#include <mutex>
#include <shared_mutex>

#include "weft/interpreter/run_context.hpp"

namespace weft::detail {

/// Runs that read share the variables. One that assigns has them to itself, so it is atomic. Waiting counts against
/// the timeout.
class VariableLock {
 public:
  using Reading = std::shared_lock<std::shared_timed_mutex>;
  using Assigning = std::unique_lock<std::shared_timed_mutex>;

  [[nodiscard]] Reading to_read(const RunContext& context = {}) { return in_turn<Reading>(context); }
  [[nodiscard]] Assigning to_assign(const RunContext& context = {}) { return in_turn<Assigning>(context); }

 private:
  /// Whoever waits holds the turnstile. Otherwise readers that overlap would keep an assignment out for ever.
  template <class Lock>
  Lock in_turn(const RunContext& context) {
    const auto turn = acquire<std::unique_lock<std::timed_mutex>>(turnstile_, context);
    return acquire<Lock>(values_, context);
  }

  template <class Lock>
  static Lock acquire(typename Lock::mutex_type& mutex, const RunContext& context) {
    if (!context.deadline) return Lock(mutex);
    Lock lock(mutex, std::defer_lock);
    // ThreadSanitizer does not see a lock that waits by the steady clock.
    while (!lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(1)))
      context.expect_time_left();
    return lock;
  }

  std::timed_mutex turnstile_;
  std::shared_timed_mutex values_;
};

}  // namespace weft::detail
