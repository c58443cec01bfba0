// The transport whose devices are threads of this process.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <span>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/mesh/transport.hpp"

namespace weft::detail {

/// Device 0 is the calling thread, and the others start on first use. Steps from several threads take turns.
class ThreadTransport final : public Transport {
 public:
  explicit ThreadTransport(const Grid& whole)
      : Transport(whole, 0, whole.devices()),
        offers_(static_cast<std::size_t>(held)),
        meetings_(static_cast<std::size_t>(held * grid.sizes.rank)) {}
  ThreadTransport(const ThreadTransport&) = delete;
  ThreadTransport& operator=(const ThreadTransport&) = delete;
  ~ThreadTransport() override {
    announce([&] { closing_ = true; });
    for (std::thread& worker : workers_) worker.join();
  }

  void together(const std::function<void()>& work) override { work(); }
  void merge(std::span<std::byte> /*bytes*/) override {}

  void on_each_device(const std::function<void(int)>& work) override {
    const std::scoped_lock turn(turn_);
    for (int device = static_cast<int>(workers_.size()) + 1; device < held; ++device)
      workers_.emplace_back([this, device, done = steps_.load()] { serve(device, done); });
    announce([&] {
      for (Meeting& meeting : meetings_) meeting.arrived = 0;
      work_ = &work;
      failed_ = false;
      busy_ = held;
      ++steps_;
    });
    work_as(0);
    wait_until([&] { return busy_ == 0; });
    if (failed_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

  void exchange(const Exchange& own) override {
    offers_[static_cast<std::size_t>(own.device)] = own;
    meet(own, true);
    if (own.count > 0) visit_dtype(own.dtype, [&]<class T>(std::type_identity<T>) { move_data<T>(own); });
    // Peers are using this device's memory, so not even an error elsewhere may let it leave early.
    meet(own, false);
  }

 private:
  /// A barrier for the devices of one line of the mesh.
  struct Meeting {
    int arrived = 0;
    std::atomic<std::uint64_t> completed = 0;
  };

  /// Waking a sleeping thread takes tens of microseconds, which is longer than most waits within a step.
  static constexpr std::chrono::microseconds longest_spin{200};
  /// The elements that are summed at a time, so that the running sums stay in L1.
  static constexpr Index block = 1024;

  void announce(const auto& change) {
    {
      const std::scoped_lock lock(mutex_);
      change();
    }
    changed_.notify_all();
  }

  void wait_until(const auto& ready) {
    const auto deadline = std::chrono::steady_clock::now() + longest_spin;
    while (!ready() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, ready);
  }

  void serve(int device, std::uint64_t done) {
    for (;; ++done) {
      wait_until([&] { return closing_ || steps_ > done; });
      if (closing_) return;
      work_as(device);
    }
  }

  void work_as(int device) {
    try {
      (*work_)(device);
    } catch (...) {
      announce([&] {
        if (!failed_.exchange(true)) error_ = std::current_exception();
      });
    }
    announce([&] { --busy_; });
  }

  /// Either every device of the line gets past this, or none does.
  void meet(const Exchange& own, bool may_abandon) {
    const int line = own.axis * held + grid.peer(own.device, own.axis, 0);
    Meeting& meeting = meetings_[static_cast<std::size_t>(line)];
    const auto abandoned = [&] { return may_abandon && failed_; };
    const std::uint64_t before = meeting.completed;
    announce([&] {
      if (abandoned() || ++meeting.arrived < grid.size(own.axis)) return;
      meeting.arrived = 0;
      ++meeting.completed;
    });
    wait_until([&] { return meeting.completed > before || abandoned(); });
    if (meeting.completed == before) fail("mesh: another device has failed");
  }

  [[nodiscard]] const Exchange& offer(const Exchange& own, int place) const {
    return offers_[static_cast<std::size_t>(grid.peer(own.device, own.axis, place))];
  }

  template <class T>
  void move_data(const Exchange& own) const {
    const int devices = grid.size(own.axis);
    const Index position = grid.position(own.device, own.axis);
    if (own.kind == CollectiveKind::all_gather) {
      for (int place = 0; place < devices; ++place)
        std::copy_n(static_cast<const T*>(offer(own, place).in), own.count,
                    static_cast<T*>(own.out) + place * own.count);
    } else if constexpr (std::is_arithmetic_v<T> && !std::is_same_v<T, bool>) {
      if (own.kind == CollectiveKind::reduce_scatter)
        return sum<T>(own, position * own.count, (position + 1) * own.count, [&](const T* sums, Index at, Index count) {
          std::copy_n(sums, count, static_cast<T*>(own.out) + at - position * own.count);
        });
      sum<T>(own, own.count * position / devices, own.count * (position + 1) / devices,
             [&](const T* sums, Index at, Index count) {
               for (int place = 0; place < devices; ++place)
                 std::copy_n(sums, count, static_cast<T*>(offer(own, place).out) + at);
             });
    }
  }

  /// Adds in the order of the devices, so a run's bits never depend on timing.
  template <class T>
  void sum(const Exchange& own, Index begin, Index end, const auto& deliver) const {
    T sums[block]{};
    T terms[block]{};  // With a copy of fixed length, the loop is vectorised at -O2.
    for (Index at = begin; at < end; at += block) {
      const Index count = std::min(block, end - at);
      std::copy_n(static_cast<const T*>(offer(own, 0).in) + at, count, sums);
      for (int place = 1; place < grid.size(own.axis); ++place) {
        std::copy_n(static_cast<const T*>(offer(own, place).in) + at, count, terms);
        for (Index i = 0; i < block; ++i) sums[i] = wrapping_sum(sums[i], terms[i]);
      }
      deliver(sums, at, count);
    }
  }

  template <class T>
  static T wrapping_sum(T a, T b) {
    if constexpr (std::is_integral_v<T>)
      return static_cast<T>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
    else
      return a + b;
  }

  std::mutex turn_;
  std::vector<std::thread> workers_;
  std::vector<Exchange> offers_;  // each device's side of the collective that it is in

  // These change only under the mutex. They are atomic so that a thread can spin on them.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Meeting> meetings_;
  std::atomic<std::uint64_t> steps_ = 0;
  std::atomic<int> busy_ = 0;
  std::atomic<bool> failed_ = false, closing_ = false;
  const std::function<void(int)>* work_ = nullptr;
  std::exception_ptr error_;
};

}  // namespace weft::detail
