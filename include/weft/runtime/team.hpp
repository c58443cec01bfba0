// How threads share a kernel.
//
// Every thread calls the kernel's one function. Each outermost loop is a phase: in phase p, a thread replays the cheap
// code before that loop, reads the earlier loops' totals from where they were saved, runs its share of the parts, saves
// their totals, and returns. So no thread ever waits for another, and any pool will do.
//
// Products with few rows are made ahead, in a phase of their own, with each thread taking some of the columns. By rows,
// every thread would read all of the right operand.
#pragma once

#include <cstddef>

#include "weft/runtime/workspace.hpp"

namespace weft::detail {

/// How an outermost loop is split, for threads to share. It never depends on their number, so neither do the results.
struct Parts {
  static constexpr Index most = 64;

  Index length = 0, count = 0;

  constexpr Parts(Index extent, Index step, Index shortest) {
    const Index least = extent / most >= shortest ? extent / most + 1 : shortest;
    length = (least + step - 1) / step * step;
    count = extent <= length ? 1 : (extent - 1) / length + 1;
  }
};

/// One thread's piece of a kernel.
struct Share {
  static constexpr int ahead = -1;  // the phase for a product

  int phase = 0;  // past the last, it is the code that follows the loops
  Index task = 0, tasks = 1;
  void* totals = nullptr;
  Index scratch_offset = 0;  // to the thread's own areas
  bool has_product_ahead = false;
};

/// Some whole parts of a loop.
struct Portion {
  Index begin = 0, end = 0;
  Index part_length = 0, first_part = 0;
};

/// The parts that fall to a share, or without one, all of them.
[[gnu::noinline]] inline Portion portion_of(const Share* share, Index extent, Index step, Index shortest) {
  const Parts parts(extent, step, shortest);
  if (share == nullptr) return {0, extent, parts.length};
  const Index first = parts.count * share->task / share->tasks;
  const Index last = parts.count * (share->task + 1) / share->tasks;
  return {first * parts.length, last < parts.count ? last * parts.length : extent, parts.length, first};
}

struct SharedKernel {
  void (*run)(const Index* slots, void* const* allocations, std::byte* scratch, const Share* share);
  const Index* slots;
  void* const* allocations;
  int phases;
  Index totals_bytes, scratch_bytes;
  Index rows_ahead = 0;  // of a product that could be made ahead
};

/// A pool of threads, whatever its type.
class Team {
 public:
  /// Instructions below which a kernel stays on one thread: about 30 microseconds, twice the cost of waking another.
  static constexpr Index least_work = 250'000;

  /// `block` is the number of the scratch block for kernels.
  virtual void run(const SharedKernel& kernel, Scratch scratch, int block) const = 0;

 protected:
  Team() = default;
  Team(const Team&) = default;
  Team(Team&&) = default;
  Team& operator=(const Team&) = default;
  Team& operator=(Team&&) = default;
  ~Team() = default;
};

}  // namespace weft::detail
