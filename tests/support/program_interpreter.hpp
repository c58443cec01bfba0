// Runs a kernel's program lane by lane, and raises an error wherever an engine would read or write the wrong thing.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "support/reference.hpp"
#include "weft/plan/plan.hpp"
#include "weft/runtime/team.hpp"
#include "weft/unrolled/program.hpp"

namespace weft::detail {

inline void insist(bool holds, const char* otherwise) {
  if (!holds) fail(std::string("interpreter: ") + otherwise);
}

/// Elements that know their type and whether they were ever written, at positions in bytes.
class CheckedMemory {
 public:
  CheckedMemory() = default;
  explicit CheckedMemory(Index bytes, Index origin = 0) : cells_(static_cast<std::size_t>(bytes)), origin_(origin) {}
  explicit CheckedMemory(const PlainArray& array)
      : CheckedMemory(std::ssize(array.elements) * bytes_of(array.dtype), array.origin * bytes_of(array.dtype)) {
    for (Index at = -array.origin; const Bits bits : array.elements) write(array.dtype, at++, bits);
  }

  [[nodiscard]] Bits read(DType type, Index at) const {
    const Cell& cell = cells_[position(type, at)];
    insist(cell.type == type, "read of memory that holds nothing, or another type");
    return cell.bits;
  }
  void write(DType type, Index at, Bits bits) { set(type, at, {type, bits}); }
  /// Unlike a read, a copy may move elements that were never written.
  void copy(DType type, Index count, const CheckedMemory& from) {
    for (Index at = 0; at < count; ++at) set(type, at, from.cells_[from.position(type, at)]);
  }
  [[nodiscard]] PlainArray array(DType type, const Dims& dims) const {
    PlainArray result = PlainArray::filled(type, dims, 0);
    for (Index at = 0; Bits & bits : result.elements) bits = read(type, at++);
    return result;
  }

 private:
  struct Cell {
    std::optional<DType> type;
    Bits bits = 0;
  };
  [[nodiscard]] std::size_t position(DType type, Index at) const {
    const Index byte = origin_ + at * bytes_of(type);
    insist(byte >= 0 && byte + bytes_of(type) <= std::ssize(cells_), "access outside an allocation or an area");
    return static_cast<std::size_t>(byte);
  }
  void set(DType type, Index at, Cell cell) {
    Cell* const first = &cells_[position(type, at)];
    std::fill_n(first, bytes_of(type), Cell{});
    *first = cell;
  }

  std::vector<Cell> cells_;
  Index origin_ = 0;
};

class ProgramInterpreter {
 public:
  ProgramInterpreter(const Plan& plan, const Program& program, const OpTable& ops, const Index* slots,
                     const Vector<CheckedMemory*>& allocations)
      : plan_(plan),
        program_(program),
        ops_(ops),
        slots_(slots),
        allocations_(allocations),
        locals_(program.local_slots),
        lasting_(program.slots * program.copies),
        counters_(program.depths),
        chunks_(program.depths) {
    insist(program.lanes <= most_lanes, "too many lanes");
    for (const Area& area : program.areas) {
      const Index count = area.product == none ? (size(area.extent) + area.iterations) * area.pitch + program.lanes : 0;
      areas_.push(CheckedMemory(count * bytes_of(area.dtype)));
    }
  }

  void run() { run(0, program_.instructions.size()); }

 private:
  static constexpr int most_lanes = 64;
  struct Lanes {
    std::optional<DType> type;
    std::array<Bits, most_lanes> bits{};
    Bits& operator[](int lane) { return bits[static_cast<std::size_t>(lane)]; }
    Bits operator[](int lane) const { return bits[static_cast<std::size_t>(lane)]; }
  };
  struct Range {
    Index begin = 0, end = 0;
  };

  [[nodiscard]] Index size(Size of) const { return plan_.graph.sizes.evaluate(of, slots_, counters_.begin()); }

  void run(int first, int end) {
    while (first < end) {
      if (is_loop(program_.instructions[first].opcode.code)) {
        run_loop(first);
        first = program_.instructions[first].end;
        continue;
      }
      int stretch_end = first;
      while (stretch_end < end && !is_loop(program_.instructions[stretch_end].opcode.code)) ++stretch_end;
      for (copy_ = 0; copy_ < copies_; ++copy_) {
        for (Lanes& local : locals_) local.type.reset();
        for (int at = first; at < stretch_end; ++at) execute(program_.instructions[at]);
      }
      first = stretch_end;
    }
  }

  void run_loop(int start) {
    const Instruction& instruction = program_.instructions[start];
    const Opcode& loop = instruction.opcode;
    insist(loop.depth < program_.depths && loop.copies <= program_.copies, "a loop exceeds its program's limits");
    Range range = loop.in_chunk ? chunks_[loop.depth] : loop.in_part ? part_ : Range{0, size(loop.offset)};
    const Index whole_end = range.end - (range.end - range.begin) % loop.pitch;
    if (loop.code == Code::parts || loop.code == Code::chunks) {
      // Short parts, so that small shapes have several too.
      const Index length =
          loop.code == Code::parts ? Parts(range.end, loop.pitch, 2).length : static_cast<Index>(loop.bits);
      if (loop.whole_steps) range.end = whole_end;
      for (Index begin = range.begin; begin < range.end; begin += length) {
        Range& piece = loop.code == Code::parts ? part_ : chunks_[loop.depth];
        piece = {begin, std::min(range.end, begin + length)};
        run(start + 1, instruction.end);
      }
      return;
    }
    insist(loop.copies == 0 || !in_vector_loop(), "a vector loop lies in another");
    Index step = loop.pitch;
    if (loop.code == Code::rest) {
      range.begin = whole_end;
      step = program_.lanes;
      start = static_cast<int>(loop.bits);
    }
    for (Index counter = range.begin; counter < range.end; counter += step) {
      counters_[loop.depth] = counter;
      if (loop.copies > 0) {
        positions_left_ = static_cast<int>(std::min(step, range.end - counter));
        // Around an inner loop, an engine may run copies that are all padding.
        copies_ = loop.innermost ? (positions_left_ - 1) / program_.lanes + 1 : loop.copies;
      }
      run(start + 1, program_.instructions[start].end);
    }
    if (loop.copies > 0) {
      positions_left_ = 0;
      copies_ = 1;
    }
    counters_[loop.depth] = -1'000'003;  // far outside any buffer, should something still use it
  }

  [[nodiscard]] bool in_vector_loop() const { return positions_left_ > 0; }
  /// The lanes that are not padding. Outside a vector loop, the first stands for all.
  [[nodiscard]] int live_lanes() const {
    return in_vector_loop() ? std::clamp(positions_left_ - copy_ * program_.lanes, 0, program_.lanes) : 1;
  }

  Lanes& at(Register name) {
    const bool is_local = name.copy == Register::local;
    insist(
        name.slot >= 0 && name.slot < (is_local ? program_.local_slots : program_.slots) && name.copy < program_.copies,
        "no such register");
    if (is_local) return locals_[name.slot];
    return lasting_[name.slot * program_.copies + (name.copy == Register::current ? copy_ : name.copy)];
  }
  const Lanes& operand(const Instruction& instruction, int which, DType type) {
    const Lanes& lanes = at(instruction.operands[which]);
    insist(lanes.type == type, "read of a register that holds nothing, or another type");
    return lanes;
  }

  void execute(const Instruction& instruction) {
    const Opcode& opcode = instruction.opcode;
    Lanes result{opcode.dtype};
    if (is_pure(opcode.code)) {
      compute(instruction, result);
    } else if (opcode.code == Code::product) {
      fill_panel(opcode);
    } else if (opcode.code == Code::fetch_tile || opcode.code == Code::flush_tile) {
      return move_tile(instruction);
    } else if (opcode.code == Code::repeat_row) {
      return repeat_row(instruction);
    } else if (opcode.code == Code::store_channels) {
      return store_channels(instruction);
    } else {
      insist(opcode.varying == in_vector_loop(), "an instruction is wrong about being in a vector loop");
      const bool takes_padding = in_vector_loop() && (opcode.code == Code::spill || opcode.code == Code::reload);
      const int count = takes_padding ? program_.lanes : live_lanes();
      for (int lane = 0; lane < count; ++lane) result[lane] = access(instruction, lane);
      for (int lane = count; lane < program_.lanes; ++lane)
        result[lane] = in_vector_loop() ? unwritten_bits(opcode.dtype) : result[0];
    }
    if (opcode.code != Code::store && opcode.code != Code::spill && opcode.code != Code::product)
      at(instruction.result) = result;
  }

  void compute(const Instruction& instruction, Lanes& result) {
    const Opcode& opcode = instruction.opcode;
    const bool has_source = opcode.code == Code::elementwise || opcode.code == Code::cast;
    const Lanes* operands[max_operands]{};
    for (int which = 0; which < opcode.arity; ++which) {
      const bool is_mask = opcode.code == Code::select && which == 0;
      operands[which] = &operand(instruction, which,
                                 is_mask      ? DType::boolean
                                 : has_source ? opcode.source
                                              : opcode.dtype);
    }
    if (opcode.code == Code::fold_lanes) {
      Bits pair[]{(*operands[0])[0], 0};
      for (int lane = 1; lane < program_.lanes; ++lane) {
        pair[1] = (*operands[0])[lane];
        pair[0] = ops_.apply(*instruction.op, opcode.dtype, pair);
      }
      result.bits.fill(pair[0]);
      return;
    }
    std::array<Bits, max_operands> previous{};
    for (int lane = 0; lane < program_.lanes; ++lane) {
      std::array<Bits, max_operands> x{};
      for (int which = 0; which < opcode.arity; ++which) x[static_cast<std::size_t>(which)] = (*operands[which])[lane];
      if (opcode.code == Code::keep) {
        result[lane] = lane < live_lanes() || !in_vector_loop() ? x[0] : x[1];
      } else {
        result[lane] = lane > 0 && x == previous ? result[lane - 1] : compute_lane(instruction, x.data());
      }
      previous = x;
    }
  }

  [[nodiscard]] Bits compute_lane(const Instruction& instruction, const Bits* x) const {
    const Opcode& opcode = instruction.opcode;
    if (opcode.code == Code::constant) return opcode.bits;
    if (opcode.code == Code::select) return x[0] != 0 ? x[1] : x[2];
    if (opcode.code == Code::cast) return cast_element(x[0], opcode.source, opcode.dtype);
    insist(instruction.op->id == opcode.op_id && instruction.op->arity == opcode.arity, "an opcode is not its op's");
    return ops_.apply(*instruction.op, opcode.source, x);
  }

  Bits access(const Instruction& instruction, int lane) {
    const Opcode& opcode = instruction.opcode;
    const DType type = opcode.dtype;
    const Index ahead = in_vector_loop() ? copy_ * program_.lanes + lane : 0;
    if (opcode.code == Code::spill || opcode.code == Code::reload) {
      const Index place = opcode.pitch * (counters_[opcode.depth] - range_of(opcode).begin) + ahead;
      if (opcode.code == Code::reload) return areas_[opcode.area].read(type, place);
      areas_[opcode.area].write(type, place, operand(instruction, 0, type)[lane]);
      return 0;
    }
    if (opcode.code == Code::load_repeated) {
      insist(in_vector_loop(), "flattened rows are not in lanes");
      return areas_[opcode.area].read(type, counters_[opcode.depth] % size(opcode.period) + ahead);
    }
    if (opcode.code == Code::index) {
      const Index extent = size(opcode.offset);
      const auto index = from_bits<Index>(operand(instruction, 0, DType::i64)[lane]);
      if (index < -extent || index >= extent) fail("index " + std::to_string(index) + " is out of range");
      return to_bits(index < 0 ? index + extent : index);
    }
    Index offset = size(opcode.offset) + ahead * size(opcode.stride);
    if (opcode.code == Code::position) return to_bits(offset);
    if (opcode.code == Code::load_panel) return areas_[opcode.area].read(type, offset);
    if (const int index = opcode.code == Code::store ? 1 : 0; index < opcode.arity)
      offset += size(opcode.scale) *
                from_bits<Index>(operand(instruction, index, DType::i64)[opcode.varying_index ? lane : 0]);
    CheckedMemory& memory = buffer(plan_.terms[instruction.term].node, opcode.allocation, offset);
    if (opcode.code == Code::load) return memory.read(type, offset);
    const Bits pair[]{operand(instruction, 0, type)[lane], opcode.op_id == 0 ? 0 : memory.read(type, offset)};
    memory.write(type, offset, opcode.op_id == 0 ? pair[0] : ops_.apply(*instruction.op, type, pair));
    return 0;
  }

  [[nodiscard]] Range range_of(const Opcode& opcode) const {
    return opcode.in_chunk ? chunks_[opcode.depth] : Range{0, size(static_cast<Size>(opcode.bits))};
  }

  void move_tile(const Instruction& instruction) {
    const Opcode& opcode = instruction.opcode;
    const Range range = range_of(opcode);
    insist(in_vector_loop(), "a tile lies outside a vector loop");
    counters_[opcode.depth] = range.begin;
    CheckedMemory& tile = areas_[opcode.area];
    for (Index iteration = 0; iteration < range.end - range.begin; ++iteration) {
      for (int lane = 0; lane < program_.lanes; ++lane) {
        const Index ahead = copy_ * program_.lanes + lane;
        const Index place = iteration * opcode.pitch + ahead;
        if (lane >= live_lanes()) {
          if (opcode.code == Code::fetch_tile) tile.write(opcode.dtype, place, unwritten_bits(opcode.dtype));
          continue;
        }
        const Index offset = size(opcode.offset) + ahead * size(opcode.stride) + iteration * size(opcode.scale);
        CheckedMemory& memory = buffer(plan_.terms[instruction.term].node, opcode.allocation, offset);
        if (opcode.code == Code::fetch_tile)
          tile.write(opcode.dtype, place, memory.read(opcode.dtype, offset));
        else
          memory.write(opcode.dtype, offset, tile.read(opcode.dtype, place));
      }
    }
  }

  void store_channels(const Instruction& instruction) {
    const Opcode& opcode = instruction.opcode;
    insist(in_vector_loop() && size(opcode.stride) == opcode.arity, "channels are not interleaved");
    for (int at = 0; at < live_lanes() * opcode.arity; ++at) {
      const Index offset = size(opcode.offset) + Index{copy_} * program_.lanes * opcode.arity + at;
      buffer(plan_.terms[instruction.term].node, opcode.allocation, offset)
          .write(opcode.dtype, offset, operand(instruction, at % opcode.arity, opcode.dtype)[at / opcode.arity]);
    }
  }

  void repeat_row(const Instruction& instruction) {
    const Opcode& opcode = instruction.opcode;
    for (Index at = 0; size(opcode.scale) != 0 && at < program_.areas[opcode.area].iterations; ++at) {
      counters_[opcode.depth] = at % size(opcode.period);
      const Index offset = size(opcode.offset);
      const CheckedMemory& memory = buffer(plan_.terms[instruction.term].node, opcode.allocation, offset);
      areas_[opcode.area].write(opcode.dtype, at, memory.read(opcode.dtype, offset));
    }
  }

  /// An allocation may be larger than the buffer that lives in it, so the offset is checked against the node.
  CheckedMemory& buffer(int node, int allocation, Index offset) {
    insist(allocation != none, "access to a node without an allocation");
    Index count = 1;
    for (const Size extent : plan_.graph[node].shape) count *= size(extent);
    insist(count == dyn || (offset >= 0 && offset < count), "access outside a buffer");
    return *allocations_[allocation];
  }

  void fill_panel(const Opcode& opcode) {
    insist(!in_vector_loop(), "a product lies in a vector loop");
    const PanelProduct& product = plan_.products[program_.areas[opcode.area].product];
    const Index first = size(product.row);
    if (first % PanelProduct::panel_rows != 0) return;
    const Index rows = std::min(PanelProduct::panel_rows, size(product.rows) - first);
    const Index columns = size(product.columns);
    const auto factor = [&](const PanelProduct::Operand& matrix, Index row, Index column) {
      const Index offset = size(matrix.offset) + row * size(matrix.strides[0]) + column * size(matrix.strides[1]);
      return from_bits<double>(
          buffer(matrix.node, plan_.allocation_of[matrix.node], offset).read(opcode.dtype, offset));
    };
    CheckedMemory& panel = areas_[opcode.area] = CheckedMemory(rows * columns * bytes_of(opcode.dtype));
    for (Index at = 0; at < rows * columns; ++at) {
      double sum = 0;
      for (Index k = 0; k < size(product.depth); ++k) {
        const double pair[]{factor(product.left, first + at / columns, k), factor(product.right, k, at % columns)};
        if (product.skips == none || pair[product.skips] != 0) sum += pair[0] * pair[1];
      }
      panel.write(opcode.dtype, at, narrow(opcode.dtype, to_bits(sum)));
    }
  }

  const Plan& plan_;
  const Program& program_;
  const OpTable& ops_;
  const Index* slots_;
  const Vector<CheckedMemory*>& allocations_;
  Vector<CheckedMemory> areas_;
  Vector<Lanes> locals_, lasting_;
  Vector<Index> counters_;
  Vector<Range> chunks_;
  Range part_;
  int positions_left_ = 0;  // in this iteration of the vector loop; 0 outside one
  int copy_ = 0, copies_ = 1;
};

}  // namespace weft::detail
