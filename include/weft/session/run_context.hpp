// What a caller may ask of one run beyond its results: threads, limits and a record of each kernel.
#pragma once

#include <chrono>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "weft/base/error.hpp"
#include "weft/base/shape.hpp"
#include "weft/engine/team.hpp"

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
  std::vector<KernelRecord>* records = nullptr;
  Clock::time_point start{};  // of the run, for the records

  void expect_time_left() const {
    if (deadline && Clock::now() >= *deadline) throw DeadlineExceeded("run: the timeout has passed");
  }

  /// Returns `bytes`.
  [[nodiscard]] Index allow(Index bytes) const {
    if (bytes > largest_buffer) fail("run: a buffer of " + std::to_string(bytes) + " bytes is over the limit");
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
