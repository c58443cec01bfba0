// Unrolls a kernel's program into C++ loops.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/runtime/team.hpp"
#include "weft/unrolled/areas.hpp"
#include "weft/unrolled/cache_lines.hpp"
#include "weft/unrolled/idle_loops.hpp"
#include "weft/unrolled/instructions.hpp"
#include "weft/unrolled/scalar_kernel.hpp"
#include "weft/unrolled/stretch.hpp"
#include "weft/unrolled/twins.hpp"

namespace weft::detail {
inline namespace WEFT_DETAIL_ARCH {

template <class T, int... I>
WEFT_DETAIL_INLINE void copy_each([[maybe_unused]] T* to, [[maybe_unused]] const T* from,
                                  std::integer_sequence<int, I...> /*positions*/) {
  [[maybe_unused]] const int each[]{0, (to[I] = from[I], 0)...};
}

/// The state of one kernel. It is a local whose address never escapes, so every member ends up in a register, and no
/// store to a tensor can be suspected of changing it.
template <class Source, int Number, bool IsApart>
struct Frame : Lanes<program_of<Source, Number>.lanes> {
  using Traced = Source;
  static constexpr const auto& plan = plan_of<Source>;
  static constexpr const auto& program = program_of<Source, Number>;
  static constexpr Kernel kernel = plan.kernels[Number];
  static constexpr bool has_pieces = IsApart && WEFT_DETAIL_HAS_PIECES;
  static constexpr bool divisible = kernel.divisible;
  static constexpr bool works_ahead = can_make_ahead(plan, kernel);
  static constexpr StreamedStore streamed = streamed_store(plan, Number);
  static constexpr unsigned depth_count = program.depths;

  Index slots[plan.graph.sizes.slots + 1U];
  void* allocations[plan.allocations.size() + 1U];
  std::byte* areas[program.areas.size() + 1U];
  Index counters[depth_count];
  Index chunk_begin[depth_count], chunk_end[depth_count];
  Index part_begin, part_end;
  std::uintptr_t bits_against_streaming;                 // of an address: all of them, or those within a cache line
  const Share* share;                                    // null on one thread
  Index share_end;                                       // of the outermost loop, for this thread
  bool done;                                             // this thread has run its share
  bool filled[program.areas.size() + 1U];                // whether a product has packed its operand for this sweep
  std::uint64_t reciprocals[program.areas.size() + 1U];  // of the length of a repeated row
  Slot file[program.copies + 0U][program.slots + 0U];

  [[nodiscard]] WEFT_DETAIL_INLINE bool has_product_ahead() const {
    return works_ahead && share != nullptr && share->has_product_ahead;
  }
  template <Size S>
  [[nodiscard]] WEFT_DETAIL_INLINE Index size() const {
    return size_value<Source, S>(slots, counters);
  }
  template <Size S>
  [[nodiscard]] WEFT_DETAIL_INLINE Index size_at(const Index* other_counters) const {
    return size_value<Source, S>(slots, other_counters);
  }
};

/// The register with a part's total, given the instruction that folds it in.
template <int Position, class F>
WEFT_DETAIL_INLINE Slot& total_at(F& frame) {
  constexpr int slot = F::program.instructions[Position].operands[1].slot;
  return frame.file[0][slot];
}
template <int Position, class F>
WEFT_DETAIL_INLINE void copy_total(Slot& to, const Slot& from) {
  to.set(from.get<PackOf<F::program.instructions[Position].opcode.dtype, F::lanes>>());
}

/// Where a copy stands when `left` positions remain for `Copies` copies. The last takes the last step, and those before
/// it take whole steps or nothing, so that only one ever needs a mask.
template <int Copy, int Copies, int Lanes>
WEFT_DETAIL_INLINE Cursor cursor_in_tail(Index left) {
  if constexpr (Copies == 1) {
    return {0, 0, left < Lanes ? static_cast<int>(left) : Lanes};
  } else if constexpr (Copy < Copies - 1) {
    return {Copy, Copy * Lanes, left > (Copy + 1) * Lanes ? Lanes : 0};
  } else {
    const int first = static_cast<int>(left - 1) & -Lanes;
    return {Copy, first, static_cast<int>(left) - first};
  }
}

template <int Position, int Live, class F, int... Copy>
WEFT_DETAIL_INLINE void run_loop(F& frame, Index left, std::integer_sequence<int, Copy...> copies);

constexpr int next_loop(const Program& program, int position, int end) {
  while (position < end && !is_loop(program.instructions[position].opcode.code)) ++position;
  return position;
}

/// What `Live` is for one copy, if it is that for all of them together.
constexpr int live_in_copy(int live, int copy, int lanes) {
  if (live == all_live || live == some_live) return live;
  return live >= (copy + 1) * lanes ? all_live : live - copy * lanes;
}

/// Instructions [Begin, End). Unless all are `Live`, only `left` positions of the enclosing vector loop remain.
template <int Begin, int End, int Live, class F, int... Copy>
WEFT_DETAIL_INLINE void run_block(F& frame, [[maybe_unused]] Index left,
                                  [[maybe_unused]] std::integer_sequence<int, Copy...> copies) {
  constexpr int loop = next_loop(F::program, Begin, End);
  if constexpr (loop > Begin && Live != all_live)
    (run_stretch<Begin, live_in_copy(Live, Copy, F::lanes)>(
         frame, cursor_in_tail<Copy, sizeof...(Copy), F::lanes>(Live == some_live ? left : Live), Upto<loop - Begin>{}),
     ...);
  else if constexpr (loop > Begin)
    (run_stretch<Begin, all_live>(frame, {Copy, Copy * F::lanes, F::lanes, sizeof...(Copy)}, Upto<loop - Begin>{}),
     ...);
  if constexpr (loop < End) {
    run_loop<loop, Live>(frame, left, copies);
    if constexpr (F::program.instructions[loop].opcode.code == Code::parts)
      if (frame.done) return;
    if constexpr (constexpr int after = F::program.instructions[loop].end; after < End)
      run_block<after, End, Live>(frame, left, copies);
  }
}

/// One copy of an innermost loop's body, in the tail of a vector loop around it.
template <int Begin, int End, int Copy, int Copies, class F>
WEFT_DETAIL_INLINE void run_unless_padding(F& frame, Index left) {
  const Cursor cursor = cursor_in_tail<Copy, Copies, F::lanes>(left);
  if constexpr (Copy == Copies - 1)
    run_stretch<Begin, some_live>(frame, cursor, Upto<End - Begin>{});
  else if (cursor.count != 0)
    run_stretch<Begin, all_live>(frame, {Copy, cursor.first, F::lanes}, Upto<End - Begin>{});
}

/// The positions of the vector loop at `Position` from `at` on, which are fewer than one iteration takes. They run the
/// same body, on masked lanes at the very end. Around an inner loop the tail keeps its copies, to run that loop only
/// once, and within it skips those that are all padding.
template <int Position, class F>
WEFT_DETAIL_INLINE void run_tail(F& frame, [[maybe_unused]] Index at, [[maybe_unused]] Index end) {
  constexpr Opcode loop = F::program.instructions[Position].opcode;
  constexpr int after = F::program.instructions[Position].end;
  constexpr Index extent = F::plan.graph.sizes.value_or(loop.offset, dyn);
  constexpr Index most = extent == dyn ? loop.pitch - 1 : extent % loop.pitch;
  constexpr bool masked = most % F::lanes != 0;
  if constexpr (loop.innermost) {
    // Whole steps skip the masks at the price of one more copy of the body. One step of an outermost loop would not
    // repay it.
    constexpr bool has_whole_steps = most >= (extent == dyn && loop.in_part ? 2 : 1) * F::lanes;
    if constexpr (has_whole_steps) {
      for (; at <= end - F::lanes; at += F::lanes) {
        frame.counters[loop.depth] = at;
        run_block<Position + 1, after, all_live>(frame, 0, Upto<1>{});
      }
    }
    if constexpr (masked) {
      for (; at < end; at += F::lanes) {
        frame.counters[loop.depth] = at;
        run_block<Position + 1, after, extent == dyn ? some_live : static_cast<int>(most % F::lanes)>(frame, end - at,
                                                                                                      Upto<1>{});
        if constexpr (has_whole_steps || most < F::lanes) break;
      }
    }
  } else if constexpr (most > 0) {
    if (at >= end) return;
    constexpr auto copies = static_cast<int>((most + F::lanes - 1) / F::lanes);
    frame.counters[loop.depth] = at;
    constexpr int live = !masked ? all_live : extent == dyn ? some_live : static_cast<int>(most);
    run_block<Position + 1, after, live>(frame, end - at, Upto<copies>{});
  }
}

/// Where a register is as wide as a cache line, each unaligned access takes two lines. So a masked step at the start
/// brings the store, and the loads that lie like it, to the next line. It shares its code with the tail.
template <int Position, int Store, class F>
WEFT_DETAIL_INLINE void run_aligned(F& frame, Index at, Index end) {
  constexpr Opcode loop = F::program.instructions[Position].opcode;
  constexpr Opcode store = F::program.instructions[Store].opcode;
  constexpr int after = F::program.instructions[Position].end;
  constexpr Index bytes = bytes_of(store.dtype);
  frame.counters[loop.depth] = at;
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(frame.allocations[store.allocation]) +
                                 static_cast<std::uintptr_t>(frame.template size<store.offset>()) * bytes;
  Index count = static_cast<Index>(-address % cache_line_bytes) / bytes;
  // A short row would not repay one more step.
  if (end - at < 8 * F::lanes && (end - at <= F::lanes || count <= ((end - at - 1) & (F::lanes - 1)))) count = 0;
  while (at < end) {
    if (count > 0) {
      frame.counters[loop.depth] = at;
      run_stretch<Position + 1, some_live>(frame, {0, 0, static_cast<int>(count)}, Upto<after - Position - 1>{});
      at += count;
    }
    for (; at <= end - loop.pitch; at += loop.pitch) {
      frame.counters[loop.depth] = at;
      run_block<Position + 1, after, all_live>(frame, 0, Upto<loop.copies>{});
    }
    count = end - at < F::lanes ? end - at : F::lanes;
  }
}

/// Runs the parts of an outermost loop: all of them, or this thread's share.
template <int Position, class F, int... Total>
WEFT_DETAIL_INLINE void run_parts(F& frame, std::integer_sequence<int, Total...> /*totals*/) {
  constexpr Opcode loop = F::program.instructions[Position].opcode;
  constexpr int after = F::program.instructions[Position].end;
  constexpr int folds = after - loop.arity;
  constexpr int phase = phases_before(F::program, Position);
  constexpr int first_total = totals_before(F::program, Position);
  const Index extent = frame.template size<loop.offset>();
  const Share* const share = frame.share;
  frame.done = share != nullptr && share->phase == phase;
  const Portion own = share == nullptr && (loop.arity == 0 || extent <= static_cast<Index>(loop.bits))
                          ? Portion{0, extent, extent}
                          : portion_of(frame.done ? share : nullptr, extent, loop.pitch, static_cast<Index>(loop.bits));
  frame.share_end = own.end;
  for (bool& filled : frame.filled) filled = false;
  if constexpr (loop.arity == 0) {
    if (share != nullptr && !frame.done) return;
    frame.part_begin = own.begin;
    frame.part_end = frame.share_end;
    run_block<Position + 1, after, all_live>(frame, 0, Upto<1>{});
  } else {
    Slot* saved = share == nullptr
                      ? nullptr
                      : static_cast<Slot*>(share->totals) + first_total * Parts::most + own.first_part * loop.arity;
    for (Index at = own.begin; at < own.end; at += own.part_length) {
      if (share != nullptr && !frame.done) {
        (copy_total<folds + Total, F>(total_at<folds + Total>(frame), saved[Total]), ...);
      } else {
        frame.part_begin = at;
        frame.part_end = own.end - at > own.part_length ? at + own.part_length : own.end;
        run_block<Position + 1, folds, all_live>(frame, 0, Upto<1>{});
        if (share != nullptr) (copy_total<folds + Total, F>(saved[Total], total_at<folds + Total>(frame)), ...);
      }
      run_block<folds, after, all_live>(frame, 0, Upto<1>{});
      if (share != nullptr) saved += loop.arity;
    }
  }
}

template <int Position, int Live, class F, int... Copy>
WEFT_DETAIL_INLINE void run_loop(F& frame, [[maybe_unused]] Index left,
                                 [[maybe_unused]] std::integer_sequence<int, Copy...> copies) {
  constexpr Opcode loop = F::program.instructions[Position].opcode;
  constexpr int body = Position + 1;
  constexpr int after = F::program.instructions[Position].end;
  constexpr Index extent = F::plan.graph.sizes.value_or(loop.offset, dyn);
  constexpr int planned = F::program.instructions[Position].loop;
  if constexpr (extent == dyn && loop.code != Code::parts && may_be_idle(F::plan, F::kernel, planned)) {
    constexpr int first_child = F::plan.loops[planned].first_child;
    if (is_idle<first_child>(frame)) return;
  }
  Index at = loop.in_chunk ? frame.chunk_begin[loop.depth] : loop.in_part ? frame.part_begin : 0;
  Index end = loop.in_chunk  ? frame.chunk_end[loop.depth]
              : loop.in_part ? frame.part_end
                             : frame.template size<loop.offset>();
  const Index whole_end = end - static_cast<Index>(static_cast<std::uint64_t>(end) % loop.pitch);

  if constexpr (loop.code == Code::parts) {
    run_parts<Position>(frame, Upto<loop.arity>{});
  } else if constexpr (loop.code == Code::rest) {
    run_tail<static_cast<int>(loop.bits)>(frame, whole_end, end);
  } else if constexpr (loop.code == Code::chunks) {
    if (loop.whole_steps) end = whole_end;
    for (constexpr auto length = static_cast<Index>(loop.bits); at < end; at = frame.chunk_end[loop.depth]) {
      frame.chunk_begin[loop.depth] = at;
      frame.chunk_end[loop.depth] = end - at > length ? at + length : end;
      run_block<body, after, Live>(frame, left, copies);
    }
  } else if constexpr (is_bare_product(F::plan, F::program, F::program.instructions[body].opcode)) {
    write_product<F::program.instructions[body].opcode>(frame, at, end);
  } else if constexpr (loop.is_one_step) {
    frame.counters[loop.depth] = 0;
    if (end > 0) run_block<body, after, some_live>(frame, end, Upto<1>{});
  } else if constexpr (loop.copies == 0) {
    if constexpr (Live == some_live && loop.innermost && sizeof...(Copy) == 2 && after - body <= 8) {
      // Jumping over a copy that is all padding would double the time of so light a body.
      for (const Index stop = left > F::lanes ? at : end; at < stop; ++at) {
        frame.counters[loop.depth] = at;
        run_unless_padding<body, after, 1, 2>(frame, left);
      }
    }
    for (; at < end; ++at) {
      frame.counters[loop.depth] = at;
      if constexpr (Live == some_live && loop.innermost)
        (run_unless_padding<body, after, Copy, sizeof...(Copy)>(frame, left), ...);
      else
        run_block<body, after, Live>(frame, left, copies);
    }
  } else if constexpr (constexpr int store = simd::register_bytes<simd::Native> == cache_line_bytes
                                                 ? store_to_align(F::plan, F::program, Position)
                                                 : none;
                       store != none) {
    run_aligned<Position, store>(frame, at, end);
  } else {
    if constexpr (loop.innermost && !loop.in_chunk && !loop.in_part && extent > loop.pitch &&
                  extent <= 4 * loop.pitch) {
      // Written out, a short loop has constant addresses, so that small buffers can stay in registers.
#pragma GCC unroll 4
      for (const Index stop = loop.whole_steps ? end : whole_end; at < stop; at += loop.pitch) {
        frame.counters[loop.depth] = at;
        run_block<body, after, all_live>(frame, 0, Upto<loop.copies>{});
      }
    } else if constexpr (extent == dyn || extent >= loop.pitch) {
      for (const Index stop = loop.whole_steps ? end : whole_end; at < stop; at += loop.pitch) {
        frame.counters[loop.depth] = at;
        run_block<body, after, all_live>(frame, 0, Upto<loop.copies>{});
      }
    }
    if constexpr (!loop.whole_steps) run_tail<Position>(frame, at, end);
  }
}

template <class Source, int NodeId>
WEFT_DETAIL_INLINE bool is_worth_streaming([[maybe_unused]] const Index* slots) {
  if constexpr (NodeId == none) {
    return false;
  } else {
    constexpr Node node = plan_of<Source>.graph[NodeId];
    return [&]<int... Axis>(std::integer_sequence<int, Axis...>) {
      return (static_cast<std::uint64_t>(bytes_of(node.dtype)) * ... *
              static_cast<std::uint64_t>(size_value<Source, node.shape.at[Axis]>(slots)));
    }(Upto<node.shape.rank>{}) >= least_streamed_bytes;
  }
}

template <class Source, int Head, int Number, bool IsApart = false>
  requires(is_scalar(program_of<Source, Number>))
WEFT_DETAIL_INLINE void run_kernel(const Index* slots, void* const* allocations, std::byte* /*scratch*/,
                                   const Share* /*share*/, Upto<0> /*areas*/) {
  run_scalar_kernel<Source, Number>(slots, allocations, Upto<program_of<Source, Number>.instructions.size()>{});
}

/// `Number` is `Head` or one of its variants.
template <class Source, int Head, int Number, bool IsApart = false, int... A>
  requires(!is_scalar(program_of<Source, Number>))
WEFT_DETAIL_INLINE void run_kernel(const Index* slots, void* const* allocations, [[maybe_unused]] std::byte* scratch,
                                   const Share* share, std::integer_sequence<int, A...> /*areas*/) {
  using F = Frame<Source, Number, IsApart>;
  F frame;
  copy_each(frame.slots, slots, UsedSlots<Source, Head>{});
  copy_each(frame.allocations, allocations, UsedAllocations<Source, Head>{});
  frame.share = share;
  frame.done = false;
  [[maybe_unused]] const Index own = share == nullptr ? 0 : share->scratch_offset;
  ((frame.areas[A] = scratch + (std::bool_constant<F::program.areas[A].shared>{} ? 0 : own),
    scratch += area_bytes<Source, Number, A>(slots)),
   ...);
  if constexpr (F::works_ahead) {
    if (frame.has_product_ahead()) {
      (work_ahead<A>(frame), ...);
      if (share->phase == Share::ahead) return;
    }
  }
  const bool streams = is_worth_streaming<Source, F::streamed.values>(slots);
  frame.bits_against_streaming = streams ? cache_line_bytes - 1 : ~std::uintptr_t{0};
  run_block<0, F::program.instructions.size(), all_live>(frame, 0, Upto<1>{});
  if (streams) simd::raw::finish_streaming();
}

/// As a function of its own, a kernel gets the registers to itself and keeps its caller quick to compile.
template <class Source, int Head, int Number>
[[gnu::noinline]] WEFT_DETAIL_WHOLE void run_kernel_apart(const Index* slots, void* const* allocations,
                                                          std::byte* scratch, const Share* share) {
  constexpr bool divisible = plan_of<Source>.kernels[Number].divisible;
  run_kernel<Source, Head, Number, true>(slots, allocations, scratch, divisible ? share : nullptr,
                                         Upto<program_of<Source, Number>.areas.size()>{});
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
