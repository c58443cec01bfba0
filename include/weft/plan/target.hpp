// What the planner needs to know of an engine and its processor.
#pragma once

#include "weft/base/shape.hpp"

namespace weft::detail {

/// What a target without lanes has in their place. The defaults suit any recent NVIDIA card.
struct BlockGrid {
  int block_bits = 8;            // a block has 2^8 threads, or twice as many for a long row
  int most_items = 16;           // the iterations that one thread takes at once, over all loops
  int most_resident = 32;        // the same, where that keeps a row in registers between sweeps
  int bytes_in_flight = 128;     // what a thread must load at once to keep the memory busy
  int enough_threads = 1 << 17;  // to fill the largest card
  int enough_blocks = 1024;      // likewise. A reduction has no more parts
  int tiles_per_launch = 8;      // what one block gets through in the time that further launches take
};

/// The defaults describe the unrolled engine. A cost counts vector instructions.
struct Target {
  int register_bytes = 32;
  int registers = 16;

  int cost_of_storing = 8;     // up to this, recomputing an element is cheaper than a round trip through memory
  int cost_beyond_cache = 48;  // the same for an array of more than `cache_bytes`
  Index cache_bytes = 4 << 20;
  int worth_spilling = 3;  // the least cost of a value that later sweeps load and do not recompute

  // What the choice of lanes weighs.
  double cost_of_tail = 3;        // an access to fewer elements than there are lanes
  double cost_of_fold = 28;       // combining the lanes of a reduction
  double cost_of_entering = 10;   // splitting a dyn extent into whole steps and a tail
  double cost_of_chunks = 14;     // and for a reduction, into chunks
  double cost_across_rows = 1.5;  // a factor: that wastes some of each cache line, and defeats prefetching

  bool has_lanes = true;             // otherwise a run spreads each kernel over a grid of threads: see plan/roles.hpp
  bool has_variants = true;          // for shapes and strides that only a run knows
  bool transposes_tiles = true;      // transposed tiles, and the repeated rows of flat loops
  bool has_panels = true;            // otherwise each matrix product is a kernel of its own
  bool has_narrow_products = false;  // they can read 16-bit floats
  bool takes_shortcuts = true;       // it has the routines that stand for formulas
  bool fuses_one_hots = false;       // see transform/one_hots.hpp
  Index shortest_part = 8192;  // of an innermost loop: starting and ending it costs under 1 %. 0 if threads share none
  /// Unless 0, a step is no register but a tile of elements from several loops, whose values take up so many bytes.
  Index tile_bytes = 0;
  BlockGrid grid{};
};

}  // namespace weft::detail
