// Runs a kernel's tile program, whole or as one thread's share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>

#include "weft/interpreter/cursor.hpp"
#include "weft/interpreter/moves.hpp"
#include "weft/interpreter/reducer.hpp"
#include "weft/interpreter/run.hpp"
#include "weft/interpreter/scalars.hpp"
#include "weft/runtime/team.hpp"

namespace weft::detail {

class TileKernel {
 public:
  /// What one thread needs.
  static Index scratch_bytes(const TileRun& run) {
    Index bytes = run.program.register_bytes + state_bytes(run.program) + run.totals_bytes();
    for (const TileBuffer& buffer : run.program.buffers) bytes = checked(SizeKind::add, bytes, run.area_bytes(buffer));
    return bytes;
  }

  /// `scratch` and `share` are as `SharedKernel::run` takes them.
  static void run(const TileRun& run, std::byte* scratch, const Share* share) {
    TileKernel(run, scratch, share).run_block(0, run.program.instructions.size(), 1);
  }

 private:
  /// Arrays no larger in all are likely to be in the last cache. Prefetching then costs a quick op more than it saves.
  static constexpr Index cached_bytes = 6 << 20;

  /// The rows of a product that its panel holds, and the operands that they came from.
  struct Panel {
    std::byte* rows;
    Index first = 0, end = 0;
    Index left = 0, right = 0;
    bool packed = false;
  };

  static Index state_bytes(const TileProgram& program) {
    constexpr Index word = sizeof(Index);
    return TileRun::whole_lines(
        (program.instructions.size() + program.buffers.size() + program.reductions.size()) * word +
        program.products.size() * Index{sizeof(Panel)} + program.streams * Index{sizeof(TileStream)} +
        program.accesses.size() * Index{sizeof(TileCursor)});
  }

  template <class T>
  static T* take(std::byte*& memory, int count) {
    return reinterpret_cast<T*>(std::exchange(memory, memory + count * Index{sizeof(T)}));
  }

  TileKernel(const TileRun& run, std::byte* scratch, const Share* share)
      : run_(run), program_(run.program), sizes_(run.sizes), share_(share) {
    const Index own = share == nullptr ? 0 : share->scratch_offset;
    registers_ = scratch + own;
    std::byte* state = registers_ + program_.register_bytes;
    turns_ = take<Index>(state, program_.reductions.size());
    panels_ = take<Panel>(state, program_.products.size());
    streams_ = take<TileStream>(state, program_.streams);
    for (int number = 0; number < program_.streams; ++number)
      std::construct_at(streams_ + number,
                        TileStream{.next = streams_ + (number + 1 < program_.streams ? number + 1 : 0)});
    values_ = take<const std::byte*>(state, program_.instructions.size());
    buffers_ = take<std::byte*>(state, program_.buffers.size());
    cursors_ = take<TileCursor>(state, program_.accesses.size());
    for (TileCursor* cursor = cursors_; const TileAccess& access : program_.accesses)
      std::construct_at(cursor++, access, access.buffer == none ? nullptr : buffers_ + access.buffer, sizes_, counters_,
                        access.stream == none ? nullptr : streams_ + access.stream);
    scratch += program_.register_bytes + state_bytes(program_);
    totals_ = share == nullptr ? scratch : static_cast<std::byte*>(share->totals);
    scratch += run.totals_bytes();
    Index largest = 0;
    for (int number = 0; number < program_.buffers.size(); ++number) {
      const TileBuffer& buffer = program_.buffers[number];
      if (buffer.role == TileBuffer::node_home) {
        buffers_[number] = run.homes[buffer.index].data;
        largest = std::max(largest, run.homes[buffer.index].bytes);
        continue;
      }
      buffers_[number] = scratch + (buffer.role == TileBuffer::shared_area ? 0 : own);
      scratch += run.area_bytes(buffer);
      if (buffer.role == TileBuffer::panel) std::construct_at(panels_ + buffer.index, Panel{buffers_[number]});
    }
    least_prefetches_ = tiles_prefetched(largest <= cached_bytes / std::max(program_.streams, 1));
  }

  /// `count` is the length of the current tile, or 1 outside a vector loop.
  void run_block(int position, int end, int count) {
    const TileInstruction* const code = program_.instructions.begin();
    const int outer_count = count;
    for (int tile_end = none; position < end; ++position) {
      if (position == tile_end) count = outer_count;
      const TileInstruction& instruction = code[position];
      switch (instruction.code) {
        case TileCode::compute: values_[position] = compute(instruction, count); break;
        case TileCode::load: values_[position] = load(instruction, count); break;
        case TileCode::store: store(instruction, count); break;
        case TileCode::accumulate: reducer(instruction.item).accumulate(operands_of(instruction), count); break;
        case TileCode::begin: reducer(instruction.item).begin(count); break;
        case TileCode::finish: values_[position] = finish(instruction, count); break;
        case TileCode::constant: values_[position] = repeated(instruction, &instruction.element); break;
        case TileCode::position:
        case TileCode::index: values_[position] = positions(instruction, instruction.varying ? count : 1); break;
        case TileCode::product: fill_panel(instruction.item); break;
        case TileCode::loop:
          if (const Index extent = sizes_[instruction.extent];
              instruction.varying && extent > 0 && next_tile(extent) == extent) {
            // One tile, such as a short row, needs no loop and no call.
            counters_[instruction.depth] = 0;
            count = static_cast<int>(extent);
            tile_end = instruction.end;
          } else {
            run_loop(position, 0, extent, count);
            position = instruction.end - 1;
          }
          break;
        case TileCode::parts:
          if (!run_parts(position)) return;
          position = instruction.end - 1;
      }
    }
  }

  /// Only whole granules can be used where they lie, so a long tile leaves its last few elements to another.
  [[nodiscard]] WEFT_DETAIL_INLINE int next_tile(Index left) const {
    const auto count = static_cast<int>(std::min<Index>(left, program_.tile));
    return count > 8 * granule ? count - count % granule : count;
  }

  void run_loop(int position, Index at, Index end, int count) {
    const TileInstruction& loop = program_.instructions[position];
    while (at < end) {
      if (loop.varying) count = next_tile(end - at);
      counters_[loop.depth] = at;
      run_block(position + 1, loop.end, count);
      at += loop.varying ? count : 1;
    }
  }

  /// Reports whether this thread goes on after the loop. The parts never depend on the threads, so neither do sums.
  bool run_parts(int position) {
    const TileInstruction& loop = program_.instructions[position];
    const Index extent = sizes_[loop.extent];
    const Parts parts(extent, loop.varying ? granule : 1, loop.shortest_part);
    const bool is_shared = share_ != nullptr && share_->phase == phase_;
    const Index first = is_shared ? parts.count * share_->task / share_->tasks : 0;
    const Index last = is_shared           ? parts.count * (share_->task + 1) / share_->tasks
                       : share_ == nullptr ? parts.count
                                           : 0;
    const auto start_of = [&](Index part) { return part < parts.count ? part * parts.length : extent; };
    const auto saved = [&](int item, Index part) {
      return totals_ + (item * Parts::most + part) * Index{sizeof(std::uint64_t)};
    };
    ++phase_;
    share_end_ = start_of(last);
    if (loop.item == loop.last_item) {
      run_loop(position, start_of(first), share_end_, 1);
      return !is_shared;
    }
    for (Index part = first; part < last; ++part) {
      for (int item = loop.item; item < loop.last_item; ++item) reducer(item).begin(1);
      run_loop(position, start_of(part), start_of(part + 1), 1);
      for (int item = loop.item; item < loop.last_item; ++item) {
        reducer(item).settle(1);
        std::memcpy(saved(item, part), reducer(item).total(), sizeof(std::uint64_t));
      }
    }
    for (int item = loop.item; item < loop.last_item && !is_shared; ++item) {
      reducer(item).begin(1);
      for (Index part = 0; part < parts.count; ++part) reducer(item).add_part(saved(item, part));
    }
    return !is_shared;
  }

  [[nodiscard]] TileReducer reducer(int item) const {
    return {program_.reductions[item], *program_.core, registers_, turns_[item]};
  }

  /// The current tile of a contiguous access without an index.
  [[nodiscard]] WEFT_DETAIL_INLINE std::byte* tile_of(const TileInstruction& instruction, int count) const {
    const TileCursor& cursor = cursors_[instruction.access];
    return cursor.visit(
        cursor.has_more() ? program_.accesses[instruction.access].offset.at(sizes_, counters_) : cursor.offset(),
        instruction.bytes, count);
  }

  [[nodiscard]] WEFT_DETAIL_INLINE TileOperands operands_of(const TileInstruction& instruction) const {
    const int* const at = instruction.operands;  // Those that it lacks are 0, and copying them is quicker than a loop.
    return {{values_[at[0]], values_[at[1]], values_[at[2]], values_[at[3]]},
            instruction.varying_operands,
            instruction.prefetches >= least_prefetches_ ? streams_ : nullptr};
  }

  /// Makes one element the instruction's result, for every lane.
  WEFT_DETAIL_INLINE const std::byte* repeated(const TileInstruction& instruction, const void* element) const {
    std::byte* const out = registers_ + instruction.storage;
    if (instruction.bytes == sizeof(std::uint32_t))
      fill_granule<std::uint32_t>(out, element);
    else
      instruction.repeat(out, {{static_cast<const std::byte*>(element)}}, 1);
    return out;
  }

  [[nodiscard]] std::byte* address(const TileAccess& access, int bytes) const {
    return buffers_[access.buffer] + access.offset.at(sizes_, counters_) * bytes;
  }

  /// Where the lanes of a load or a store lie. An index that all of them share is part of the start.
  [[nodiscard]] Scattering scattering(const TileInstruction& instruction, int index) const {
    const TileAccess& access = program_.accesses[instruction.access];
    Scattering where{.start = access.offset.at(sizes_, counters_), .stride = sizes_[access.stride]};
    if (index >= instruction.arity) return where;
    const auto* const indices = reinterpret_cast<const Index*>(values_[instruction.operands[index]]);
    if ((instruction.varying_operands >> index & 1U) == 0) {
      where.start += indices[0] * sizes_[access.scale];
    } else {
      where.indices = indices;
      where.scale = sizes_[access.scale];
    }
    return where;
  }

  [[nodiscard]] WEFT_DETAIL_INLINE const std::byte* compute(const TileInstruction& instruction, int count) const {
    std::byte* out = registers_ + instruction.storage;
    if (!instruction.varying) {
      if (const std::optional<float> result = plain_arithmetic(instruction, values_))
        return repeated(instruction, &*result);
      instruction.function(out, operands_of(instruction), 1);
      return repeated(instruction, out);
    }
    if (instruction.access != none && cursors_[instruction.access].is_direct(count)) out = tile_of(instruction, count);
    TileOperands operands = operands_of(instruction);
    if (instruction.item != none) operands.total = reducer(instruction.item).total();
    instruction.function(out, operands, count);
    return out;
  }

  [[nodiscard]] const std::byte* finish(const TileInstruction& instruction, int count) const {
    std::byte* const out = registers_ + instruction.storage;
    const TileReducer reduction = reducer(instruction.item);
    reduction.settle(count);
    if (!instruction.varying && instruction.dtype == DType::f32 &&
        program_.reductions[instruction.item].wide == DType::f64) {
      const auto total = static_cast<float>(element_at<double>(reduction.total()));
      return repeated(instruction, &total);
    }
    instruction.function(out, {{reduction.total()}, 1U}, count);
    return instruction.varying ? out : repeated(instruction, out);
  }

  [[nodiscard]] const std::byte* positions(const TileInstruction& instruction, int count) const {
    auto* const out = reinterpret_cast<Index*>(registers_ + instruction.storage);
    if (instruction.code == TileCode::index) {
      check_indices(out, reinterpret_cast<const Index*>(values_[instruction.operands[0]]), sizes_[instruction.extent],
                    count);
    } else {
      scattering(instruction, 0).for_each(count, [out](Index lane, Index position) { out[lane] = position; });
    }
    return instruction.varying ? registers_ + instruction.storage : repeated(instruction, out);
  }

  [[nodiscard]] WEFT_DETAIL_INLINE const std::byte* load(const TileInstruction& instruction, int count) const {
    const bool is_plain = instruction.may_alias && instruction.varying && instruction.arity == 0;
    return is_plain && cursors_[instruction.access].is_direct(count) ? tile_of(instruction, count)
                                                                     : load_any(instruction, count);
  }

  [[nodiscard]] const std::byte* load_any(const TileInstruction& instruction, int count) const {
    const std::byte* const memory = buffers_[program_.accesses[instruction.access].buffer];
    const Scattering where = scattering(instruction, 0);
    std::byte* const out = registers_ + instruction.storage;
    if (!instruction.varying) return repeated(instruction, memory + where.start * instruction.bytes);
    if (where.indices != nullptr || where.stride != 1) {
      gather_tile(out, memory, where, instruction.bytes, count);
      return out;
    }
    const std::byte* const first = cursors_[instruction.access].visit(where.start, instruction.bytes, count);
    if (count % granule == 0 && instruction.may_alias) return first;
    std::memcpy(out, first, static_cast<std::size_t>(Index{count} * instruction.bytes));
    return out;
  }

  WEFT_DETAIL_INLINE void store(const TileInstruction& instruction, int count) const {
    if (!instruction.is_aimed_at || !cursors_[instruction.access].is_direct(count)) store_any(instruction, count);
  }

  void store_any(const TileInstruction& instruction, int count) const {
    std::byte* const memory = buffers_[program_.accesses[instruction.access].buffer];
    const Scattering where = scattering(instruction, 1);
    const std::byte* const value = values_[instruction.operands[0]];
    const unsigned step = instruction.varying_operands & 1U;
    if (!instruction.varying) count = 1;
    if (where.indices == nullptr && where.stride == 1) {
      std::byte* const first = memory + where.start * instruction.bytes;
      if (instruction.function == nullptr && step == 1) {
        if (first != value) std::memmove(first, value, static_cast<std::size_t>(Index{count} * instruction.bytes));
        return;
      }
      if (count % granule == 0) {
        if (instruction.function == nullptr) return instruction.repeat(first, {{value}}, count);
        return instruction.function(first, {{first, value}, 1U | step << 1U}, count);
      }
    }
    if (instruction.function == nullptr) return scatter_tile(memory, where, value, step, instruction.bytes, count);
    add_tile(memory, where, value, step, instruction.dtype, count);
  }

  /// Points the product's buffer at the current row, and computes a panel from that row on if need be.
  void fill_panel(int number) {
    const TileProduct& product = program_.products[number];
    const TileBuffer& buffer = program_.buffers[product.panel];
    const PanelProduct& shape = product.plan;
    Panel& panel = panels_[number];
    const Index row = product.row.at(sizes_, counters_);
    const Index left = program_.accesses[product.left].offset.at(sizes_, counters_);
    const Index right = program_.accesses[product.right].offset.at(sizes_, counters_);
    const bool is_packed = panel.packed && panel.left == left && panel.right == right;
    const int bytes = bytes_of(buffer.dtype);
    if (!is_packed || row < panel.first || row >= panel.end) {
      const auto matrix = [&](int access, const PanelProduct::Operand& operand) {
        const bool is_read = sizes_[shape.depth] > 0 && sizes_[shape.columns] > 0;
        return ProductCode::Operand{is_read ? address(program_.accesses[access], bytes) : nullptr,
                                    sizes_[operand.row_stride], sizes_[operand.column_stride]};
      };
      const ProductCode::Call call{matrix(product.left, shape.left),
                                   matrix(product.right, shape.right),
                                   sizes_[shape.rows],
                                   sizes_[shape.columns],
                                   sizes_[shape.depth],
                                   shape.skips};
      std::byte* const scratch = panel.rows + run_.panel_bytes(buffer);
      if (!is_packed && row != 0) product.code->multiply_panel(call, 0, 0, panel.rows, scratch);
      panel = {panel.rows, row, row + rows_wanted(product, row), left, right, true};
      product.code->multiply_panel(call, row, panel.end - row, panel.rows, scratch);
    }
    buffers_[product.panel] = panel.rows + (row - panel.first) * sizes_[shape.columns] * bytes;
  }

  /// A thread's share of the rows may end within a panel.
  [[nodiscard]] Index rows_wanted(const TileProduct& product, Index row) const {
    Index count = std::min(sizes_[product.plan.rows] - row, PanelProduct::panel_rows);
    if (share_ == nullptr || product.row.parts.size() != 1) return count;
    if (const int depth = product.row.parts[0].depth; depth == product.outermost_depth)
      count = std::min(count, share_end_ - counters_[depth]);
    return count;
  }

  const TileRun& run_;
  const TileProgram& program_;
  const Index* sizes_;
  const Share* share_;  // null on one thread
  std::byte* registers_ = nullptr;
  std::byte* totals_ = nullptr;
  const std::byte** values_ = nullptr;  // where each instruction's result lies
  std::byte** buffers_ = nullptr;
  Panel* panels_ = nullptr;
  TileStream* streams_ = nullptr;
  TileCursor* cursors_ = nullptr;  // for each access
  Index* turns_ = nullptr;
  Index counters_[Sizes::first_probe]{};
  Index share_end_ = 0;  // of the outermost loop
  int phase_ = 0;
  int least_prefetches_ = 1;  // of an instruction that prefetches in this run
};

}  // namespace weft::detail
