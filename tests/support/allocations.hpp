// Counts what `operator new` hands out.
#pragma once

#include <cstddef>

namespace weft::test {

struct Allocations {
  std::size_t count = 0;
  std::size_t bytes = 0;
};

/// On this thread, since it began.
Allocations allocations_so_far();

/// What `run` allocates.
Allocations allocations_in(const auto& run) {
  const Allocations before = allocations_so_far();
  run();
  const Allocations after = allocations_so_far();
  return {after.count - before.count, after.bytes - before.bytes};
}

}  // namespace weft::test
