// What the planner needs to know of an engine and its processor.
#pragma once

#include "weft/base/shape.hpp"

namespace weft::detail {

/// The defaults describe the unrolled engine. A cost counts vector instructions.
struct Target {
  int register_bytes = 32;
  int registers = 16;

  int cost_of_storing = 8;  // up to this, recomputing an element is cheaper than a round trip through memory
  int worth_parking = 3;    // the least cost of a value that later sweeps load and do not recompute

  // What the choice of lanes weighs.
  double cost_of_tail = 3;        // an access to fewer elements than there are lanes
  double cost_of_fold = 28;       // combining the lanes of a reduction
  double cost_of_entering = 10;   // splitting a dyn extent into whole steps and a tail
  double cost_of_chunks = 14;     // and for a reduction, into chunks
  double cost_across_rows = 1.5;  // a factor: that wastes some of each cache line, and defeats prefetching

  bool has_lanes = true;       // otherwise a run spreads each kernel over a grid of threads: see plan/roles.hpp
  bool has_variants = true;    // for shapes and strides that only a run knows
  bool has_tiles = true;       // transposed tiles, and the repeated rows of flat loops
  bool has_panels = true;      // otherwise each matrix product is a kernel of its own
  Index shortest_part = 8192;  // of an innermost loop: starting and ending it costs under 1 %. 0 if threads share none
  /// Unless 0, a step is no register but a box of elements from several loops, whose values take up so many bytes.
  Index box_bytes = 0;
};

}  // namespace weft::detail
