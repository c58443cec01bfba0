// What a loop has kept of its iterations for the backward pass.
#pragma once

#include "weft/graph/graph.hpp"
#include "weft/graph/renaming.hpp"

namespace weft::detail {

/// A box of a carry that holds all that some write changes in one iteration.
struct Overwritten {
  int carry = none;
  int stage = none;    // the write, or the region that it lies in
  int version = none;  // of the carry, just before that
  int last = none;     // the last version that a backward pass is likely to compute again
  Extents start{}, shape{};

  // Once it is kept:
  int final = none;       // the carry after the loop
  int values = none;      // the tape of the box's old elements
  PerAxis<int> starts{};  // for each axis, the tape of a start that depends on data, or `none`
};

/// A tape that the backward pass does not read is dead code, and so costs nothing.
struct Tapes {
  /// For a carry, or for each of its small reads, the node that holds its value on every iteration.
  Renaming stacks{};
  /// Putting these back, from last to first, takes a carry back by one iteration.
  Vector<Overwritten> boxes{};
};

}  // namespace weft::detail
