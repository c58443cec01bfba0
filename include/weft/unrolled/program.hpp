// A kernel's program: straight-line SIMD instructions on registers, within loops.
#pragma once

#include <cstdint>

#include "weft/graph/graph.hpp"

namespace weft::detail {

// Outside a vector loop, every lane of a register holds the same value. Inside, lane l of copy c stands for the
// position `counter + c * lanes + l`, and lanes at or past the extent are padding: they never touch memory. In
// the last iteration, an engine may deal the steps out to the copies differently, but in the same order.
enum class Code : std::uint8_t {
  // These need nothing but their registers.
  constant,     // `bits`
  elementwise,  // the op `op_id`, on operands of type `source`
  select,       // (mask, yes, no)
  cast,         // from `source`
  keep,         // (new, old): new, but old in padding lanes
  fold_lanes,   // (x): the op `op_id` over all lanes, in every lane

  // These use sizes or memory, as the term of the same name does.
  position,
  load,  // from `allocation`; operand 0, if any, is an index
  index,
  store,           // to `allocation`; operand 1, if any, is an index
  store_channels,  // to `allocation`: `arity` operands, whose lanes take turns in memory
  product,         // into `area`; `depth` is that of the outermost loop
  load_panel,      // from `area`
  spill,       // (x): into `area`, at `pitch` times the counter at `depth`; past a pitch of 1, each copy has its lanes
  reload,      // the reverse, padding included. With `in_chunk`, both count from the start of the chunk
  fetch_tile,  // spills what a load would read in the loop at `depth`, over the chunk or over [0, the size `bits`)
  flush_tile,  // likewise stores what that loop has spilled. For both, `scale` is the term's pace
  repeat_row,  // fills `area` with what a load reads in `period` iterations at `depth`, over and over, unless `scale`
               // is 0
  load_repeated,  // from there, at the counter modulo `period`

  // These run the instructions after them, up to `Instruction::end`, over the range [0, `offset`), or over the current
  // part or chunk of it. A step is `pitch` positions.
  loop,    // once for each step, with the counter at `depth`
  chunks,  // once for each `bits` positions; with `whole_steps`, an incomplete last step is left out
  rest,    // has no body, but runs that of the loop at instruction `bits` on what was left out, with one copy
  parts,  // once for each of `Parts`. Its last `arity` instructions each fold operand 1, the part's total, into another
};

/// All that decides an instruction's machine code. The unrolled engine keys its templates on this, so instructions
/// that differ only in their registers share one instantiation.
struct Opcode {
  Code code = Code::constant;
  DType dtype = DType::boolean, source = DType::boolean;
  int arity = 0;
  std::uint64_t op_id = 0;  // a store with one adds to what is there
  Bits bits = 0;
  Size offset = Sizes::zero, stride = Sizes::zero, scale = Sizes::zero, period = Sizes::zero;
  int allocation = none, area = none;
  int depth = 0;
  Index pitch = 0;
  int copies = 0;  // loop: SIMD steps in one iteration, or 0 if it is no vector loop
  bool in_part = false, in_chunk = false, whole_steps = false;
  bool is_one_step = false;    // loop: its extent is no more than the lanes
  bool innermost = false;      // loop
  bool varying = false;        // lies in a vector loop
  bool varying_index = false;  // load, store: the index differs from lane to lane
};

struct Register {
  static constexpr int local = -2;    // lives within one stretch of instructions without a loop
  static constexpr int current = -1;  // each copy has its own

  int slot = 0;
  int copy = local;
};

struct Instruction {
  Opcode opcode{};
  Register result{};
  Register operands[max_operands]{Register{}, Register{}, Register{}, Register{}};
  const OpInfo* op = nullptr;
  int term = none;
  int loop = none, end = none;  // of a loop: its position in `Plan::loops`, and the first instruction after its body
};

/// Scratch memory of one kernel.
struct Area {
  DType dtype = DType::boolean;
  int product = none;  // holds that product's panel and packed operands; otherwise a spilled row
  Size extent = Sizes::zero;
  Index iterations = 0;  // of a tile or a repeated row, which have no `extent`
  Index pitch = 0;       // a row has `(extent + iterations) * pitch` elements, and one SIMD step of padding
  bool shared = false;   // by all threads; otherwise each has its own
};

struct Program {
  Vector<Instruction> instructions;
  Vector<Area> areas;
  int lanes = 1;
  int local_slots = 1, slots = 1, copies = 1, depths = 1;

  template <class Self, class F>
  static constexpr auto arrays(Self& self, F f) {
    return f(self.instructions, self.areas);
  }
};

constexpr int phases_before(const Program& program, int end) {
  int count = 0;
  for (int position = 0; position < end; ++position)
    if (program.instructions[position].opcode.code == Code::parts) ++count;
  return count;
}

constexpr int totals_before(const Program& program, int end) {
  int count = 0;
  for (int position = 0; position < end; ++position)
    if (const Opcode& opcode = program.instructions[position].opcode; opcode.code == Code::parts) count += opcode.arity;
  return count;
}

constexpr bool is_loop(Code code) { return code >= Code::loop; }
constexpr bool is_told_address(Code code) { return code == Code::load || code == Code::store; }
constexpr bool is_access(Code code) { return is_told_address(code) || code == Code::load_panel; }
constexpr bool is_pure(Code code) { return code < Code::position; }

}  // namespace weft::detail
