// Keeps the most recently used itineraries of a session.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "weft/session/itinerary.hpp"

namespace weft::detail {

/// Any thread may call it. A scope only grows, so no entry goes stale.
class PlanCache {
 public:
  explicit PlanCache(std::size_t capacity) : capacity_(capacity) {}

  /// Calls `make()` on a miss, without holding up other threads.
  std::shared_ptr<const Itinerary> find_or_make(const Request& request, const auto& make) {
    std::unique_lock lock(mutex_);
    if (const auto found = entries_.find(request); found != entries_.end()) {
      found->second.last_use = ++uses_;
      return found->second.itinerary;
    }
    lock.unlock();
    std::shared_ptr<const Itinerary> itinerary = make();
    if (!itinerary->status.ok()) return itinerary;
    lock.lock();
    entries_[request] = {itinerary, ++uses_};
    if (entries_.size() > capacity_)
      entries_.erase(std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.last_use; }));
    return itinerary;
  }

 private:
  struct Entry {
    std::shared_ptr<const Itinerary> itinerary;
    std::uint64_t last_use = 0;
  };

  std::size_t capacity_;
  std::mutex mutex_;
  std::map<Request, Entry> entries_;
  std::uint64_t uses_ = 0;
};

}  // namespace weft::detail
