// A lock of four bytes, and atomic operations that a program with one thread does not pay for.
#pragma once

#include <atomic>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace weft::detail {

/// As `std::shared_ptr` does, weft skips its atomic operations until the program starts a second thread.
inline bool is_single_threaded() {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded != 0;
#else
  return false;
#endif
}

class Mutex {
  friend class Lock;
  enum State : int { free, taken, wanted };  // NOLINT(performance-enum-size): a futex is an int
  std::atomic<State> state_{free};
};

/// Holds a mutex for its own lifetime, in which it starts no thread.
class Lock {
 public:
  explicit Lock(Mutex& mutex) noexcept : state_(is_single_threaded() ? nullptr : &mutex.state_) {
    if (Mutex::State expected = Mutex::free;
        state_ != nullptr && !state_->compare_exchange_strong(expected, Mutex::taken))
      while (state_->exchange(Mutex::wanted) != Mutex::free) state_->wait(Mutex::wanted);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (state_ != nullptr && state_->exchange(Mutex::free) == Mutex::wanted) state_->notify_one();
  }

 private:
  std::atomic<Mutex::State>* state_;
};

}  // namespace weft::detail
