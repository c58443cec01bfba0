// Keeps the most recently used plans.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace weft::detail {

/// Any thread may call it.
template <class Key, class Planned>
class PlanCache {
 public:
  explicit PlanCache(std::size_t capacity) : capacity_(capacity) {}

  /// Calls `make()` on a miss, without holding up other threads.
  std::shared_ptr<const Planned> find_or_make(const Key& key, const auto& make) {
    std::unique_lock lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) {
      found->second.last_use = ++uses_;
      return found->second.plan;
    }
    lock.unlock();
    std::shared_ptr<const Planned> plan = make();

    lock.lock();
    entries_[key] = {plan, ++uses_};
    if (entries_.size() > capacity_)
      entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.last_use; }));
    return plan;
  }

 private:
  struct Entry {
    std::shared_ptr<const Planned> plan;
    std::uint64_t last_use = 0;
  };

  std::size_t capacity_;
  std::mutex mutex_;
  std::map<Key, Entry> entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace weft::detail
