// Runs a bound kernel, whole or as one thread's share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>

#include "weft/interpreter/binding.hpp"

namespace weft::detail {

/// One run of a kernel, as all its threads see it.
struct TileRun {
  const Binding& binding;
  const Index* sizes;
  const Memory* allocations;
};

class TileKernel {
 public:
  /// What one thread needs.
  static Index scratch_bytes(const Binding& binding) {
    const Index state = binding.addresses.size() * word + binding.products.size() * Index{sizeof(Panel)};
    return checked<SizeKind::add>(binding.scratch_bytes, (state + totals_bytes(binding) + 63) / 64 * 64);
  }
  /// The totals of all parts of the outermost loops.
  static Index totals_bytes(const Binding& binding) { return binding.totals.size() * Parts::most * word; }

  /// `scratch` and `share` are as `SharedKernel::run` takes them.
  static void run(const TileRun& run, std::byte* scratch, const Share* share) {
    if (share != nullptr && share->phase == Share::ahead) return TileKernel(run, scratch, share).multiply_ahead();
    TileKernel(run, scratch, share).run_block(0, run.binding.instructions.size(), {});
  }

 private:
  static constexpr Index word = sizeof(std::uint64_t);

  /// The rows of a product that its panel holds, and the operands that they came from.
  struct Panel {
    Index first = 0, end = 0;
    Location left = 0, right = 0;
    Location shift = 0;  // from its first row to the current one
  };

  /// What the loops say of the current tile.
  struct Progress {
    int moved = 0;  // the level of the innermost loop that is past its first tile
    bool continues_chunk = false, ends_chunk = true;
  };

  // NOLINTNEXTLINE(*-member-init): each loop sets its count.
  TileKernel(const TileRun& run, std::byte* scratch, const Share* share)
      : bound_(run.binding),
        share_(share),
        own_(scratch + (share == nullptr ? 0 : share->scratch_offset)),
        at_(reinterpret_cast<Location*>(own_ + bound_.scratch_bytes)),
        panels_(reinterpret_cast<Panel*>(at_ + bound_.addresses.size())) {
    const void* const bases[]{nullptr, own_, scratch, bound_.program->constants.begin()};
    for (Location* at = at_; const Address& address : bound_.addresses)
      *at++ =
          reinterpret_cast<Location>(address.base == Address::in_allocation ? run.allocations[address.allocation].data
                                                                            : bases[address.base]) +
          static_cast<Location>(address.offset + run.sizes[address.start] * address.bytes);
    std::uninitialized_default_construct_n(panels_, bound_.products.size());
    counts_[0] = 1;
  }

  void run_block(int position, int end, Progress progress) {
    const BoundInstruction* const code = bound_.instructions.begin();
    while (position < end) {
      const BoundInstruction& instruction = code[position++];
      if (progress.moved > instruction.level || (instruction.ends_chunk && !progress.ends_chunk)) continue;
      const auto on_planes = [&](Index scale) __attribute__((always_inline)) {
        Plane plane = plane_of(instruction, scale);
        if (instruction.walk.rank <= 2) return instruction.own->plane(plane);
        for_each_plane(instruction, 2, instruction.walk.rank - 1, plane, instruction.own->plane);
      };
      switch (instruction.code) {
        case TileCode::compute: compute(instruction); break;
        case TileCode::move: on_planes(instruction.scale); break;
        case TileCode::fold: on_planes(progress.continues_chunk ? instruction.scale : 0); break;
        case TileCode::halve: halve(instruction); break;
        case TileCode::product: multiply(instruction); break;
        case TileCode::loop:
          run_loop(position, instruction, progress.moved);
          position = instruction.end;
          break;
        default:
          if (!run_parts(position, instruction)) return;
          position = instruction.end;
      }
    }
  }

  [[gnu::noinline]] void run_loop(int body, const BoundInstruction& instruction, int moved) {
    const BoundLoop& loop = bound_.loops[instruction.own->item];
    const auto advance = [&](Index iterations) {
      for (int step = loop.first_step; step < loop.end_step; ++step)
        at_[bound_.steps[step].address] += static_cast<Location>(iterations) * bound_.steps[step].bytes;
    };
    const Index end = loop.parts > 1 ? part_end_ : loop.extent;
    Index at = loop.parts > 1 ? part_begin_ : 0;
    if (at > 0) advance(at);
    for (Index tile = 0; at < end; moved = loop.level) {
      const Index count = counts_[loop.depth] = std::min(loop.span, end - at);
      const bool continues = tile > 0;
      at += count;
      tile = tile + 1 < loop.chunk && at < end ? tile + 1 : 0;
      run_block(body, instruction.end, {moved, continues, tile == 0});
      advance(at < end ? count : count - at);
    }
  }

  /// Reports whether this thread goes on after the loop. The parts never depend on the threads, so neither do sums.
  [[gnu::noinline]] bool run_parts(int body, const BoundInstruction& instruction) {
    const TileInstruction& own = *instruction.own;
    const BoundLoop& loop = bound_.loops[instruction.own->item];
    const bool is_shared = share_ != nullptr && share_->phase == phase_++;
    auto* const totals = static_cast<std::byte*>(share_ == nullptr ? panels_ + bound_.products.size() : share_->totals);
    const auto saved = [&](int item, Index part) { return totals + (item * Parts::most + part) * word; };
    const auto total = [&](int item) { return pointer_to(at_[bound_.totals[item]]); };
    // A loop without iterations still has a part, which sets its totals.
    auto [at, end, length, part] =
        portion_of(share_, std::max<Index>(loop.extent, 1), loop.part_step, loop.shortest_part);
    if (own.first_total == own.end_total) length = end;
    for (; at < end && (share_ == nullptr || is_shared); at = part_end_, ++part) {
      part_begin_ = at;
      part_end_ = at + std::min(length, end - at);
      run_block(body, instruction.end, {});
      for (int item = own.first_total; item < own.end_total; ++item) copy(saved(item, part), total(item), word);
    }
    for (int item = own.first_total; item < own.end_total && !is_shared; ++item) {
      copy(total(item), saved(item, 0), word);
      for (part = 1; part < loop.parts; ++part)
        bound_.program->totals[item].combine(total(item), {{total(item), copy(spare_[0], saved(item, part), word)}, 3U},
                                             1);
    }
    return !is_shared;
  }

  static std::byte* copy(std::byte* to, const std::byte* from, Index bytes) {
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
    return to;
  }
  [[nodiscard]] WEFT_DETAIL_INLINE int bytes(int address) const { return bound_.addresses[address].bytes; }
  [[nodiscard]] WEFT_DETAIL_INLINE Index extent(const TileWalk::Axis& axis) const {
    return counts_[axis.depth] * axis.times;
  }
  /// The elements of the result from the tile's first to its last.
  [[nodiscard]] WEFT_DETAIL_INLINE Index reach(const TileWalk& walk) const {
    Index count = 1;
    for (int axis = 0; axis < walk.rank; ++axis) count += (extent(walk.axes[axis]) - 1) * walk.axes[axis].strides[0];
    return count;
  }

  WEFT_DETAIL_INLINE void compute(const BoundInstruction& instruction) {
    const auto operand = [&](int which) { return pointer_to(at_[instruction.operands[which]]); };
    const TileOperands operands{{operand(0), operand(1), operand(2), operand(3)}, instruction.varying};
    const auto count = static_cast<int>(reach(instruction.walk));
    if (instruction.is_padded || count % granule == 0)
      instruction.own->function(pointer_to(at_[instruction.result]), operands, count);
    else
      compute_exactly(instruction, operands, count);
  }

  /// Touches nothing past `count`. The last granule overlaps the others, or if there are none, is made of copies.
  [[gnu::noinline]] void compute_exactly(const BoundInstruction& instruction, const TileOperands& operands, int count) {
    std::byte* const out = pointer_to(at_[instruction.result]);
    const Index rest = std::min(count, granule);
    TileOperands last = operands;
    for (int i = 0; i < max_operands; ++i) {
      if (!has_axis(static_cast<int>(operands.varying), i)) continue;
      last.at[i] += (count - rest) * bytes(instruction.operands[i]);
      if (rest < granule) last.at[i] = copy(spare_[i], last.at[i], rest * bytes(instruction.operands[i]));
    }
    for (const bool is_last : {true, false})  // one call for both, whose target the processor then remembers
      if (is_last || count > granule)
        instruction.own->function(is_last ? spare_[max_operands] : out, is_last ? last : operands,
                                  is_last ? static_cast<int>(rest) : count - count % granule);
    copy(out + (count - rest) * bytes(instruction.result), spare_[max_operands], rest * bytes(instruction.result));
  }

  /// Combines the later half of the rows into the earlier, until one is left.
  [[gnu::noinline]] void halve(const BoundInstruction& instruction) {
    const TileWalk::Axis& rows = instruction.walk.axes[instruction.walk.axes[0].strides[0] == 0 ? 0 : 1];
    const std::byte* const tile = pointer_to(at_[instruction.result]);
    for (Index left = extent(rows); left > 1; left -= left / 2) {
      const std::byte* const later = tile + (left - left / 2) * rows.strides[1] * bytes(instruction.result);
      compute_exactly(instruction, {{tile, later}, 3U}, static_cast<int>(left / 2 * rows.strides[1]));
    }
  }

  [[nodiscard]] WEFT_DETAIL_INLINE Plane plane_of(const BoundInstruction& instruction, Index scale) const {
    const TileWalk::Axis* const axes = instruction.walk.axes;
    const auto side = [&](int address, int which) __attribute__((always_inline)) {
      return Plane::Side{at_[address], axes[0].strides[which], axes[1].strides[which]};
    };
    return {side(instruction.result, 0),
            side(instruction.operands[0], 1),
            side(instruction.operands[1], 2),
            extent(axes[0]),
            extent(axes[1]),
            scale};
  }

  /// Calls `f(plane)` for each position along the axes from `inner` to `axis`.
  template <class F>
  [[gnu::noinline]] void for_each_plane(const BoundInstruction& instruction, int inner, int axis, Plane& plane,
                                        F f) const {
    const TileWalk::Axis& own = instruction.walk.axes[axis];
    const auto step = [&](int address, int which) {
      return static_cast<Location>(own.strides[which] * bytes(address));
    };
    const Location steps[]{step(instruction.result, 0), step(instruction.operands[0], 1),
                           step(instruction.operands[1], 2)};
    const auto advance = [&](Location iterations) {
      plane.to.first += iterations * steps[0];
      plane.from.first += iterations * steps[1];
      plane.other.first += iterations * steps[2];
    };
    for (Index left = extent(own); left > 0; --left, advance(1))
      axis == inner ? f(plane) : for_each_plane(instruction, inner, axis - 1, plane, f);
    advance(static_cast<Location>(-extent(own)));
  }

  /// Makes the rows of the tile, for each matrix in it. A panel may hold them already, and takes in those that follow.
  [[gnu::noinline]] void multiply(const BoundInstruction& instruction) {
    const TileProduct& product = bound_.program->products[instruction.own->item];
    const BoundProduct& bound = bound_.products[instruction.own->item];
    const auto row = static_cast<Index>(at_[instruction.operands[2]]);
    const Index count = reach(bound.rows);
    Panel& panel = panels_[instruction.own->item];
    const auto point_at = [&](Index offset) {
      at_[instruction.result] +=
          static_cast<Location>(offset) - std::exchange(panel.shift, static_cast<Location>(offset));
    };
    ProductCall call = call_of(instruction);
    const Index row_bytes = call.columns * bytes(instruction.result);
    if (share_ != nullptr && share_->has_product_ahead) {
      if (product.plan.bare_store == none) point_at(row * row_bytes - share_->scratch_offset);
      return;
    }
    Plane matrices = plane_of(instruction, 0);
    if (product.plan.bare_store == none) matrices.to.first = reinterpret_cast<Location>(panel_of(instruction));
    for_each_plane(instruction, 0, std::max(instruction.walk.rank - 1, 0), matrices, [&](const Plane& each) {
      const auto make = [&](Index first, Index rows) {
        call.left.data = pointer_to(each.from.first);
        call.right.data = pointer_to(each.other.first);
        product.code.rows(product.code, call, first, rows, pointer_to(each.to.first), own_ + bound.scratch,
                          bound.is_panel);
      };
      if (!bound.is_panel) return make(row, count);
      const bool is_packed = panel.end > 0 && panel.left == each.from.first && panel.right == each.other.first;
      if (!is_packed || row < panel.first || row + count > panel.end) {
        const Index end = bound.is_shared ? std::min(part_end_, call.rows) : call.rows;
        panel = {row, row + std::clamp(end - row, count, bound.panel_rows), each.from.first, each.other.first,
                 panel.shift};
        if (!is_packed && row != 0) make(0, 0);
        make(row, panel.end - row);
      }
      point_at((row - panel.first) * row_bytes);
    });
  }

  /// Makes this thread's share of the columns. All threads use the panel of the first.
  [[gnu::noinline]] void multiply_ahead() {
    for (const BoundInstruction& instruction : bound_.instructions)
      if (instruction.code == TileCode::product) multiply_ahead(instruction);
  }
  void multiply_ahead(const BoundInstruction& instruction) {
    const TileProduct& product = bound_.program->products[instruction.own->item];
    std::byte* const out = product.plan.bare_store == none ? panel_of(instruction) - share_->scratch_offset
                                                           : pointer_to(at_[instruction.result]);
    product.code.columns(product.code, call_of(instruction), share_->task, share_->tasks, out,
                         own_ + bound_.products[instruction.own->item].scratch);
  }

  /// Where this thread's begins. The address of the result is that of the first column that the kernel reads.
  [[nodiscard]] std::byte* panel_of(const BoundInstruction& instruction) const {
    return own_ + bound_.addresses[instruction.result].offset;
  }

  [[nodiscard]] ProductCall call_of(const BoundInstruction& instruction) const {
    ProductCall call = bound_.products[instruction.own->item].call;
    call.left.data = pointer_to(at_[instruction.operands[0]]);
    call.right.data = pointer_to(at_[instruction.operands[1]]);
    call.scales.data = pointer_to(at_[instruction.operands[3]]);
    return call;
  }

  const Binding& bound_;
  const Share* share_;  // null on one thread
  std::byte* own_;      // this thread's scratch memory
  Location* at_;        // where the current tile of each address begins
  Panel* panels_;
  Index part_begin_ = 0, part_end_ = 0;  // of the outermost loop
  int phase_ = 0;
  Index counts_[Sizes::first_probe];  // the iterations of the current tile, for each depth
  alignas(word) std::byte spare_[max_operands + 1][granule * word];
};

}  // namespace weft::detail
