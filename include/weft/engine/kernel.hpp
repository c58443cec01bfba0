// Unrolls a kernel's program into C++ loops.
#pragma once

#include <cstddef>
#include <utility>

#include "weft/engine/instructions.hpp"

namespace weft::detail {
inline namespace WEFT_DETAIL_ARCH {

template <int Count>
using Upto = std::make_integer_sequence<int, Count>;

template <class T, int... I>
WEFT_DETAIL_INLINE void copy_each([[maybe_unused]] T* to, [[maybe_unused]] const T* from,
                                  std::integer_sequence<int, I...> /*positions*/) {
  [[maybe_unused]] const int each[]{0, (to[I] = from[I], 0)...};
}

/// The state of one kernel. It is a local whose address never escapes, so every member ends up in a register, and no
/// store to a tensor can be suspected of changing it.
template <class Source, int Number>
struct Frame : Lanes<program_of<Source, Number>.lanes> {
  static constexpr const Plan& plan = plan_of<Source>;
  static constexpr const Program& program = program_of<Source, Number>;
  static constexpr unsigned depth_count = program.depths;

  Index slots[plan.graph.sizes.slots + 1U];
  void* homes[plan.homes.size() + 1U];
  std::byte* areas[program.areas.size() + 1U];
  Index counters[depth_count];
  Index chunk_begin[depth_count], chunk_end[depth_count];
  Slot file[program.copies + 0U][program.slots + 0U];

  template <Size S>
  [[nodiscard]] WEFT_DETAIL_INLINE Index size() const {
    return size_value<Source, S>(slots, counters);
  }
};

template <Register R, class File>
WEFT_DETAIL_INLINE Slot& slot_at([[maybe_unused]] Slot* locals, [[maybe_unused]] File& file,
                                 [[maybe_unused]] int copy) {
  if constexpr (R.copy == Register::local)
    return locals[R.slot];
  else
    return file[R.copy == Register::current ? copy : R.copy][R.slot];
}

constexpr bool cares_about_padding(Code code) {
  return code == Code::keep || code == Code::load || code == Code::store || code == Code::load_panel;
}

/// Instructions `Begin + I...`, which hold no loop, for one copy.
template <int Begin, bool Partial, class F, int... I>
WEFT_DETAIL_INLINE void run_stretch(F& frame, Cursor cursor, std::integer_sequence<int, I...> /*instructions*/) {
  constexpr const Instruction* code = F::program.instructions.begin() + Begin;
  Slot locals[F::program.local_slots + 0U];
  // A braced list and not a fold, since Clang refuses to fold more than 256 operands.
  [[maybe_unused]] const int each[]{
      (execute < code[I].opcode,
       Partial && cares_about_padding(code[I].opcode.code) >
                      (frame, cursor, slot_at<code[I].result>(locals, frame.file, cursor.copy),
                       slot_at<code[I].operands[0]>(locals, frame.file, cursor.copy),
                       slot_at<code[I].operands[1]>(locals, frame.file, cursor.copy),
                       slot_at<code[I].operands[2]>(locals, frame.file, cursor.copy),
                       slot_at<code[I].operands[3]>(locals, frame.file, cursor.copy)),
       0)...};
}

/// How many lanes of a copy are within the `left` positions that remain.
WEFT_DETAIL_INLINE int lanes_within(Index left, int copy, int lanes) {
  left -= copy * lanes;
  return left >= lanes ? lanes : copy > 0 && left < 0 ? 0 : static_cast<int>(left);
}

template <int Position, bool Partial, class F, int... Copy>
WEFT_DETAIL_INLINE void run_loop(F& frame, Index left, std::integer_sequence<int, Copy...> copies);

constexpr int next_loop(const Program& program, int position, int end) {
  while (position < end && !is_loop(program.instructions[position].opcode.code)) ++position;
  return position;
}

/// Instructions [Begin, End). If `Partial`, only `left` positions of the enclosing vector loop remain.
template <int Begin, int End, bool Partial, class F, int... Copy>
WEFT_DETAIL_INLINE void run_block(F& frame, [[maybe_unused]] Index left,
                                  [[maybe_unused]] std::integer_sequence<int, Copy...> copies) {
  constexpr int loop = next_loop(F::program, Begin, End);
  if constexpr (loop > Begin)
    (run_stretch<Begin, Partial>(frame, {Copy, Partial ? lanes_within(left, Copy, F::lanes) : F::lanes},
                                 Upto<loop - Begin>{}),
     ...);
  if constexpr (loop < End) {
    run_loop<loop, Partial>(frame, left, copies);
    if constexpr (constexpr int after = F::program.instructions[loop].end; after < End)
      run_block<after, End, Partial>(frame, left, copies);
  }
}

template <int Position, bool Partial, class F, int... Copy>
WEFT_DETAIL_INLINE void run_loop(F& frame, [[maybe_unused]] Index left,
                                 [[maybe_unused]] std::integer_sequence<int, Copy...> copies) {
  constexpr Opcode loop = F::program.instructions[Position].opcode;
  constexpr int body = Position + 1;
  constexpr int after = F::program.instructions[Position].end;
  constexpr bool in_chunk = loop.code == Code::loop && loop.chunked;
  const Index end = in_chunk ? frame.chunk_end[loop.depth] : frame.template size<loop.offset>();
  Index at = in_chunk ? frame.chunk_begin[loop.depth] : 0;

  if constexpr (loop.code == Code::chunks) {
    for (constexpr auto length = static_cast<Index>(loop.bits); at < end; at += length) {
      frame.chunk_begin[loop.depth] = at;
      frame.chunk_end[loop.depth] = end - at > length ? at + length : end;
      run_block<body, after, Partial>(frame, left, copies);
    }
  } else if constexpr (loop.copies == 0) {
    for (; at < end; ++at) {
      frame.counters[loop.depth] = at;
      run_block<body, after, Partial>(frame, left, copies);
    }
  } else {
    constexpr Index step = Index{loop.copies} * F::lanes;
    constexpr Index known = F::plan.graph.sizes.value_or(loop.offset, dyn);
    if constexpr (known == dyn || known >= step) {
      for (; at <= end - step; at += step) {
        frame.counters[loop.depth] = at;
        run_block<body, after, false>(frame, step, Upto<loop.copies>{});
      }
    }
    // The tail is the same body on masked lanes. Around an inner loop it keeps its copies, to run that loop only once.
    if constexpr (known == dyn || known % step != 0) {
      constexpr int tail_copies = loop.innermost ? 1
                                  : known == dyn ? loop.copies
                                                 : static_cast<int>((known % step + F::lanes - 1) / F::lanes);
      constexpr bool masked = known == dyn || known % F::lanes != 0;
      for (; at < end; at += tail_copies * F::lanes) {
        frame.counters[loop.depth] = at;
        run_block<body, after, masked>(frame, end - at, Upto<tail_copies>{});
        if constexpr (tail_copies == loop.copies) break;
      }
    }
  }
}

/// The bytes of one scratch area, in whole cache lines.
template <class Source, int Number, int AreaNumber>
WEFT_DETAIL_INLINE Index area_bytes(const Index* slots) {
  constexpr Area area = program_of<Source, Number>.areas[AreaNumber];
  using T = TypeOf<area.dtype>;
  const auto at_least_zero = [](Index extent) { return extent < 0 ? 0 : extent; };
  Index bytes = 0;
  if constexpr (area.product == none) {
    const Index extent = at_least_zero(size_value<Source, area.extent, true>(slots));
    bytes = checked(SizeKind::multiply, extent, area.pitch * Index{sizeof(T)}) + 2 * simd::register_bytes<simd::Native>;
  } else {
    constexpr PanelProduct product = plan_of<Source>.products[area.product];
    const Index rows = at_least_zero(size_value<Source, product.rows, true>(slots));
    const Index columns = at_least_zero(size_value<Source, product.columns, true>(slots));
    bytes = panel_bytes<T>(rows, columns) +
            simd::product_scratch_bytes<T, simd::Native>(rows, columns,
                                                         at_least_zero(size_value<Source, product.depth, true>(slots)));
  }
  return (bytes + 63) / 64 * 64;
}

template <class Source, int Number>
WEFT_DETAIL_INLINE Index kernel_scratch_bytes([[maybe_unused]] const Index* slots) {
  return [&]<int... A>(std::integer_sequence<int, A...>) {
    return (Index{0} + ... + area_bytes<Source, Number, A>(slots));
  }(Upto<program_of<Source, Number>.areas.size()>{});
}

template <class Source, int Number, int... A>
WEFT_DETAIL_INLINE void run_kernel(const Index* slots, void* const* homes, [[maybe_unused]] std::byte* scratch,
                                   std::integer_sequence<int, A...> /*areas*/) {
  using F = Frame<Source, Number>;
  F frame;
  copy_each(frame.slots, slots, Upto<F::plan.graph.sizes.slots>{});
  copy_each(frame.homes, homes, Upto<F::plan.homes.size()>{});
  ((frame.areas[A] = scratch, scratch += area_bytes<Source, Number, A>(slots)), ...);
  run_block<0, F::program.instructions.size(), false>(frame, 0, Upto<1>{});
}

/// As a function of its own, a kernel gets the registers to itself and keeps its caller quick to compile.
template <class Source, int Number>
[[gnu::noinline]] WEFT_DETAIL_FLATTEN void run_kernel_apart(const Index* slots, void* const* homes,
                                                            std::byte* scratch) {
  run_kernel<Source, Number>(slots, homes, scratch, Upto<program_of<Source, Number>.areas.size()>{});
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
