// What a kernel that was built for the host and the stand-in driver know of each other. It includes nothing.
#pragma once

namespace stand_in {

struct Position {
  unsigned x;
};

/// The thread that is running.
struct Thread {
  Position index, block, block_size, grid_size;
  /// Waits for the whole block, and returns whether any thread's flag is set.
  bool (*barrier)(bool flag);
  /// Waits for the whole warp, and returns the word of one of its lanes.
  unsigned (*shuffle)(unsigned word, int lane);
};

/// Each kernel's library has one, under the name `stand_in_kernel`.
struct Kernel {
  void (*run)(const Thread& thread, const unsigned long long* arguments);
  unsigned argument_bytes;
};

}  // namespace stand_in
