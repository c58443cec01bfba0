// A kernel's program with numbers for its sizes: only the instructions that these leave to do, with their strides.
#pragma once

#include <memory>
#include <vector>

#include "weft/interpreter/bounds.hpp"
#include "weft/runtime/team.hpp"

namespace weft::detail {

/// Where the first tile of a place begins.
struct Address {
  enum Base : std::uint8_t { nowhere, own_scratch, shared_scratch, constants, in_allocation };

  Base base = own_scratch;
  bool is_padded = false;  // may be read and written up to a granule past the tile
  int bytes = 1;           // of an element
  int allocation = none;
  Index offset = 0;          // in bytes
  Size start = Sizes::zero;  // in elements
};

/// How far an address moves with each iteration of a loop.
struct AddressStep {
  int address = none, axis = none;
  Location bytes = 0;
};

/// The axes of a tile that an instruction goes over, merged where they run on. The first two make a `Plane`.
struct TileWalk {
  struct Axis {
    int depth = 0;  // its extent is `times` the iterations that the tile has at this depth, which at 0 is 1
    Index times = 1;
    Index strides[3]{};  // of the result and of two operands
  };
  int rank = 0;
  Axis axes[Tiling::most_axes + 2]{};
};

struct BoundInstruction {
  const TileInstruction* own = nullptr;
  TileCode code = TileCode::nothing;
  bool ends_chunk = false;  // it runs only then
  int end = none;
  bool is_padded = true;  // compute: all its addresses are
  int level = 0;          // it can be skipped if the innermost loop that has moved on lies deeper than this
  int result = 0, operands[max_operands]{};  // addresses; the first stands for none
  unsigned varying = 0;
  Index scale = 0;
  TileWalk walk{};
};

struct BoundLoop {
  int depth = 0, level = 0;
  Index extent = 0, span = 1;
  Index chunk = 1;  // tiles
  Index part_step = 1, shortest_part = 0, parts = 1;
  int first_step = 0, end_step = 0;

  [[nodiscard]] bool is_whole() const { return span >= extent && parts == 1; }
};

struct BoundProduct {
  ProductCall call;
  bool suits_ahead = false;
  bool is_panel = false;  // one of several that share the scratch memory
  Index panel_rows = 0;
  Index scratch = 0;  // the offset of its own
  TileWalk rows{};
  bool is_shared = false;  // its row is the counter of a loop with parts
};

/// It serves every run with the same extents and strides, on any number of threads.
struct Binding {
  std::shared_ptr<const TileProgram> program;
  std::vector<Index> inputs;  // the values of the leaves of the program's sizes

  Vector<BoundInstruction> instructions;
  Vector<Address> addresses;
  Vector<AddressStep> steps;
  Vector<Bounds> bounds;
  Vector<BoundLoop> loops;  // for each axis
  Vector<BoundProduct> products;
  Vector<int> totals;  // their addresses
  Index scratch_bytes = 0;
  int phases = 0;        // its `parts` instructions, if it is worth sharing among threads
  Index rows_ahead = 0;  // the most that a product has, if threads can share the columns of each, ahead of the loops
};

}  // namespace weft::detail
