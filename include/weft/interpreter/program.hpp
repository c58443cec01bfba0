// A kernel as the interpreter holds it: instructions on the places where a tile's values lie, within loops.
#pragma once

#include <cstdint>

#include "weft/interpreter/call.hpp"
#include "weft/interpreter/size_list.hpp"
#include "weft/plan/tiling.hpp"

namespace weft::detail {

/// A value for each element of a tile.
struct TilePlace {
  enum Role : std::uint8_t {
    dense,       // in the register `number`
    spilled,     // likewise, but for every iteration of the axis `number`
    constant,    // number `number`
    allocation,  // in the allocation `number`, at `start` plus the steps
    panel,       // of the product `number`; `start` and the steps give the column
    positions,   // is in no memory: the values are the offsets themselves
  };
  struct Step {
    int axis = none;  // `none` for one that an index or a product takes
    Size stride = Sizes::zero, extent = Sizes::one;
  };

  Role role = dense;
  DType dtype = DType::boolean;
  Vector<int> axes{};  // that it varies along, in the order of its layout
  int number = none;
  Size start = Sizes::zero;
  Vector<Step> steps{};
  Extents shape{};         // that the offsets must stay within
  int source = none;       // a place that may turn out to serve as this one, so that nothing needs to be done
  int destination = none;  // where a register is about to be stored, and may as well be made
  bool is_shared = false;  // by all threads
};

struct TileProduct {
  PanelProduct plan;
  ProductCode code;
  Vector<int> batch_axes{};
};

/// The total of a loop that has parts.
struct TileTotal {
  int place = none;
  TileFunction combine = nullptr;
};

/// The values are far apart to keep a `switch` from becoming an indirect jump, which some processors always mispredict.
enum class TileCode : std::uint8_t {
  compute = 0,    // `function`, on operands that are dense or one value
  move = 31,      // (from) or (from, index), by `plane`
  fold = 62,      // (x) or (x, y): takes one axis away, by `plane`
  halve = 93,     // (x): the same by `function`, in place, for the last axis
  product = 124,  // (left, right, row) or (left, right, row, scales): number `item`
  loop = 155,     // runs the instructions up to `end` for each tile along the axis `item`
  parts = 186,    // runs them for each part of that axis, and combines their totals
  nothing = 217,
};

struct TileInstruction {
  /// What a move is for, and so what would make it needless.
  enum Purpose : std::uint8_t { always, for_op, for_fold, to_store };

  TileCode code = TileCode::compute;
  Purpose purpose = always;
  int result = none;
  int operands[max_operands]{none, none, none, none};
  TileFunction function = nullptr;
  PlaneFunction plane = nullptr;
  std::uint64_t op = 0;  // of an elementwise compute
  Size scale = Sizes::zero;
  int varies_as = none;     // a place: the instruction can be skipped until a loop along one of its axes moves on
  Vector<int> reduced{};    // it keeps a total, which is needless if one tile has all of these axes
  bool is_chunked = false;  // a fold goes on from its result within a chunk, and the others wait for its end
  int item = none, end = none;
  int first_total = 0, end_total = 0;
  int loop = none;  // the instruction of the one around it
  Index shortest_part = 0;
};

struct TileProgram {
  Tiling tiling;
  Vector<TileInstruction> instructions{};
  Vector<TilePlace> places{};
  Vector<std::uint64_t> constants{};  // each has an element in its first bytes
  Vector<TileProduct> products{};
  Vector<TileTotal> totals{};
  SizeList sizes{}, starts{};  // the latter may change from run to run without a change to anything else
  SizeList condition{};        // of a variant
  Size work = Sizes::zero;
  Index least_shared_work = 0;
  int registers = 0, depths = 1;
};

}  // namespace weft::detail
