// The values of one session's variables.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "weft/session/scope_graph.hpp"

namespace weft::detail {

class SessionState {
 public:
  struct Cell {
    std::optional<AnyTensor> value;
    AnyTensor next;  // a run writes here, so that a failure leaves `value` alone
  };

  /// The cell of the variable at a node. It stays where it is.
  Cell& cell(const ScopeGraph& scope, int node) {
    const std::scoped_lock lock(cells_mutex_);
    const auto [place, is_new] = cells_.try_emplace(node);
    if (is_new) place->second.value = scope.variable_at.at(node).initial;
    return place->second;
  }

  /// Runs that read share the variables. One that assigns has them to itself, so it is atomic.
  [[nodiscard]] std::shared_lock<std::shared_timed_mutex> lock_to_read(const RunContext& context) {
    return acquire<std::shared_lock<std::shared_timed_mutex>>(context);
  }
  [[nodiscard]] std::unique_lock<std::shared_timed_mutex> lock_to_assign(const RunContext& context) {
    return acquire<std::unique_lock<std::shared_timed_mutex>>(context);
  }

 private:
  template <class Lock>
  Lock acquire(const RunContext& context) {
    if (!context.deadline) return Lock(values_mutex_);
    Lock lock(values_mutex_, std::defer_lock);
    // ThreadSanitizer does not see a lock that waits by the steady clock.
    while (!lock.try_lock_until(std::chrono::system_clock::now() + std::chrono::milliseconds(1)))
      context.expect_time_left();
    return lock;
  }

  std::mutex cells_mutex_;
  std::map<int, Cell> cells_;
  std::shared_timed_mutex values_mutex_;
};

}  // namespace weft::detail
