// A kernel as the run-time engine runs it: instructions on tiles, within loops.
#pragma once

#include <cstdint>

#include "weft/interpreter/call.hpp"
#include "weft/interpreter/size_list.hpp"
#include "weft/plan/linear.hpp"
#include "weft/plan/plan.hpp"

namespace weft::detail {

/// Memory that a kernel uses: a node's buffer, or scratch of its own.
struct TileBuffer {
  enum Role : std::uint8_t { node_home, own_area, shared_area, panel };

  Role role = node_home;
  DType dtype = DType::boolean;
  Extents shape{};   // of a panel, one row
  int index = none;  // the home, or the product
};

/// Element `offset + lane * stride + index * scale` of a buffer, for an index below `index_extent`.
struct TileAccess {
  int buffer = none;
  Linear offset;
  int stream = none;  // if what follows each tile is likely to be wanted next, and not to be in the cache
  Size stride = Sizes::zero, scale = Sizes::zero, index_extent = Sizes::one;
};

struct TileProduct {
  PanelProduct plan;
  const ProductCode* code = nullptr;
  int left = none, right = none;  // accesses
  Linear row;
  int panel = none;  // buffer
  int outermost_depth = 0;
};

/// A reduction. `partial`, `total` and `spare` are offsets in the register file.
struct TileReduction {
  DType dtype = DType::boolean, wide = DType::boolean;
  bool across_lanes = false;  // the lanes feed one total, and not a total each
  bool varying = false;       // there is a total for each lane
  bool blocked = false;       // a sum that goes through `partial`, to keep its error from growing with its length
  std::uint64_t identity = 0, wide_identity = 0;  // an element in the first bytes
  TileFunction combine = nullptr, combine_wide = nullptr, widen = nullptr, add_product = nullptr, fold = nullptr;
  Index partial = 0, total = 0, spare = 0;
};

/// The values are far apart to keep a `switch` from becoming an indirect jump, which some processors always mispredict.
enum class TileCode : std::uint8_t {
  constant = 0,      // `element`
  compute = 21,      // `function`; if there is an `access`, the result may go straight to where it will be stored
                     // If there is an `item`, it also accumulates its result in that reduction.
  position = 42,     // `access`, which has no buffer
  index = 63,        // (int64), within `extent`
  load = 84,         // `access`, with an index as its operand if it has one
  store = 105,       // (value) or (value, index); adds if there is a `function`
  product = 126,     // number `item`
  begin = 147,       // the reduction `item`
  accumulate = 168,  // likewise
  finish = 189,      // likewise; `function` casts its total
  loop = 210,        // runs the instructions up to `end` once for each position below `extent`, or each tile of them
  parts = 231,       // an outermost `loop` that threads may share, with the reductions from `item` to `last_item`
};

/// An instruction's position is also the number of its result.
struct TileInstruction {
  TileCode code = TileCode::constant;
  DType dtype = DType::boolean;
  bool varying = false;      // it works on a tile, and not on one value for all lanes
  bool may_alias = false;    // load: the result may stay in the buffer
  bool is_aimed_at = false;  // store: the maker of its value has its `access` too
  int bytes = 1;             // of an element
  int arity = 0;
  int prefetches = 0;  // how many tiles' worth its function fetches ahead
  int operands[max_operands]{};
  unsigned varying_operands = 0;
  TileFunction function = nullptr, repeat = nullptr;
  std::uint64_t op = 0;  // of an elementwise compute, or the one that an accumulate folds by
  Index storage = 0;     // of the result, in the register file
  std::uint64_t element = 0;
  int access = none, item = none, last_item = none;
  Size extent = Sizes::zero;
  int depth = 0, end = none;
  Index shortest_part = 1;
};

struct TileProgram {
  const CoreCode* core = nullptr;
  int tile = granule;  // elements
  Vector<TileInstruction> instructions;
  Vector<TileBuffer> buffers;
  Vector<TileAccess> accesses;
  Vector<TileProduct> products;
  Vector<TileReduction> reductions;
  SizeList sizes;
  Index register_bytes = 0;
  int streams = 0;
  int phases = 0;  // its `parts` instructions
  Size work = Sizes::zero;
  Index lanes_in_work = 1;

  void add_operand(TileInstruction& instruction, int value) const {
    if (instructions[value].varying) {
      instruction.varying = true;
      instruction.varying_operands |= 1U << static_cast<unsigned>(instruction.arity);
    }
    instruction.operands[instruction.arity++] = value;
  }
};

}  // namespace weft::detail
