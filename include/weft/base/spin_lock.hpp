// A lock for a few instructions' worth of bookkeeping.
#pragma once

#include <atomic>
#include <thread>

namespace weft::detail {

/// Holds `flag` for its own lifetime. Unlike a mutex, a flag is one byte, and releasing it is a plain store.
class SpinLock {
 public:
  explicit SpinLock(std::atomic<bool>& flag) noexcept : flag_(&flag) {
    while (flag.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  SpinLock(const SpinLock&) = delete;
  SpinLock& operator=(const SpinLock&) = delete;
  ~SpinLock() { flag_->store(false, std::memory_order_release); }

 private:
  std::atomic<bool>* flag_;
};

}  // namespace weft::detail
