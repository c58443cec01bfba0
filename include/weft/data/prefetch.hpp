// Reads a pass ahead of its reader, on a thread of its own.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "weft/data/pass.hpp"

namespace weft::detail {

/// Destroying it waits only for the call of a user's function that is under way.
template <class E>
class ReadAhead {
 public:
  ReadAhead(Recipe<E> input, const Reading& reading, Index capacity)
      : capacity_(capacity),
        stop_(reading.stop.nested()),
        thread_([this, input = std::move(input), epoch = reading.epoch] { run(input, {epoch, stop_}); }) {}
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead() {
    {
      const std::scoped_lock lock(mutex_);
      stop_.set();
    }
    changed_.notify_all();
    thread_.join();
  }

  /// An exception arrives in its place, after the elements that came before it.
  std::optional<E> next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !queue_.empty() || ended_; });
    if (queue_.empty()) {
      if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
      return std::nullopt;
    }
    std::optional<E> element(std::move(queue_.front()));
    queue_.pop_front();
    changed_.notify_all();
    return element;
  }

 private:
  void run(const Recipe<E>& input, const Reading& reading) {
#if defined(__cpp_exceptions)
    try {
      fill(input, reading);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      error_ = std::current_exception();
    }
#else
    fill(input, reading);
#endif
    const std::scoped_lock lock(mutex_);
    ended_ = true;
    changed_.notify_all();
  }

  void fill(const Recipe<E>& input, const Reading& reading) {
    Pass<E> pass = input.open(reading);
    while (wait_for_room()) {
      std::optional<E> element = pass.next();
      if (!element) return;
      const std::scoped_lock lock(mutex_);
      queue_.push_back(std::move(*element));
      changed_.notify_all();
    }
  }

  bool wait_for_room() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return stop_.is_set() || std::ssize(queue_) < capacity_; });
    return !stop_.is_set();
  }

  Index capacity_;
  Stop stop_;  // The reader may be another prefetcher. Once that stops, this thread ends, which wakes it.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<E> queue_;
  bool ended_ = false;
  std::exception_ptr error_;
  std::thread thread_;  // Last, so that it starts once the rest is there.
};

template <class E>
Pass<E> prefetched(const Recipe<E>& input, const Reading& reading, Index capacity) {
  return Pass<E>::streamed(
      [ahead = std::make_shared<ReadAhead<E>>(input, reading, capacity)] { return ahead->next(); });
}

}  // namespace weft::detail
