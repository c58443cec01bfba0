// What a caller may ask of one run beyond its results: threads, limits and a record of each kernel.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/error.hpp"
#include "weft/base/shape.hpp"
#include "weft/runtime/team.hpp"

namespace weft {

/// One execution of a kernel, a routine or a compiled function.
struct KernelRecord {
  /// What it is, and for a kernel the ops that were fused into it.
  std::string name;
  /// `start` counts from the beginning of the run.
  std::chrono::nanoseconds start{}, duration{};
  Index output_bytes = 0, scratch_bytes = 0;
  std::vector<std::vector<Index>> output_shapes{};
};

namespace detail {

class DeadlineExceeded : public Error {
 public:
  using Error::Error;
};

struct RunContext {
  using Clock = std::chrono::steady_clock;
  /// An endless loop must not fill the memory with records.
  static constexpr std::size_t most_records = 100'000;

  const Team* team = nullptr;
  std::optional<Clock::time_point> deadline{};
  Index largest_buffer = std::numeric_limits<Index>::max();  // in bytes
  bool hides_old_bytes = false;  // whether the graph may be forged, and so must find only zeros where it wrote nothing
  std::vector<KernelRecord>* records = nullptr;
  Clock::time_point start{};  // of the run, for the records

  /// A timeout of zero means none.
  void start_clock(std::chrono::milliseconds timeout) {
    constexpr std::chrono::milliseconds longest = std::chrono::years(100);  // The clock overflows after 292.
    if (timeout.count() < 0) fail("run: the timeout is negative");
    if (timeout.count() > 0 || records != nullptr) start = Clock::now();
    if (timeout.count() > 0) deadline = start + std::min(timeout, longest);
  }

  void expect_time_left() const {
    if (deadline && Clock::now() >= *deadline) throw DeadlineExceeded("run: the timeout has passed");
  }

  /// Returns `bytes`.
  [[nodiscard]] Index allow(Index bytes) const {
    if (bytes > largest_buffer)
      fail("run: a buffer of " + std::to_string(bytes) + " bytes is over the limit of " +
           std::to_string(largest_buffer) + " that largest_buffer sets");
    return bytes;
  }

  /// Calls `work()`, and if records are wanted, adds `describe()` with the time that it took.
  void timed(const auto& work, const auto& describe) const {
    if (records == nullptr || records->size() >= most_records) return work();
    const Clock::time_point before = Clock::now();
    work();
    const Clock::time_point after = Clock::now();
    KernelRecord& record = records->emplace_back(describe());
    record.start = before - start;
    record.duration = after - before;
  }
};

}  // namespace detail
}  // namespace weft
