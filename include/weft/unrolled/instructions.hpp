// The SIMD code of each instruction.
#pragma once

#include <string>

#include "weft/graph/primitives/bitwise.hpp"
#include "weft/graph/primitives/comparison.hpp"
#include "weft/runtime/journal.hpp"
#include "weft/simd/lanes.hpp"
#include "weft/simd/slot.hpp"
#include "weft/simd/tile.hpp"
#include "weft/unrolled/products.hpp"
#include "weft/unrolled/size_code.hpp"

namespace weft::detail {

/// Whether a load or a store, in its `shared_form`, needs nothing of its kernel but its address.
constexpr bool is_simple_access(const Opcode& opcode) {
  return is_told_address(opcode.code) && opcode.arity == (opcode.code == Code::store ? 1 : 0) && opcode.op_id == 0 &&
         opcode.allocation == none && (opcode.stride == Sizes::one || opcode.stride == Sizes::zero);
}

inline namespace WEFT_DETAIL_ARCH {

using Slot = simd::Slot<simd::Native>;

template <DType D, int N>
using PackOf = simd::Pack<TypeOf<D>, N, simd::Native>;

/// Which copy of a vector loop's body is running, how far its first lane is past the loop's counter, and how many of
/// its lanes are not padding.
struct Cursor {
  int copy;
  int first;
  int count;
  int whole_copies = 0;  // that run beside it, itself included, if none has padding
};

/// As a template argument, `Live` is how many lanes or positions are not padding: a number, or one of these.
inline constexpr int all_live = 0, some_live = -1;

/// All that an instruction without sizes or memory knows of its kernel, so kernels share its instantiation.
template <int N>
struct Lanes {
  static constexpr int lanes = N;
};

// Operands are not const, or GCC would warn of those that an instruction does not have, which may hold no value.
template <Opcode O, int Live, int N>
WEFT_DETAIL_INLINE void execute(const Lanes<N>& /*kernel*/, [[maybe_unused]] Cursor cursor, void* /*array*/,
                                Index /*offset*/, Slot& out, [[maybe_unused]] Slot& a, [[maybe_unused]] Slot& b,
                                [[maybe_unused]] Slot& c, [[maybe_unused]] Slot& d)
  requires(is_pure(O.code))
{
  using P = PackOf<O.dtype, N>;
  using Bools = PackOf<DType::boolean, N>;
  if constexpr (O.code == Code::constant) {
    constexpr auto value = from_bits<TypeOf<O.dtype>>(O.bits);
    out.set(simd::splat<P>(value));
  } else if constexpr (O.code == Code::elementwise) {
    using Op = OpWithId<O.op_id>;
    using S = PackOf<O.source, N>;
    if constexpr (O.arity == 1) out.set(simd::apply<Op>(a.get<S>()));
    if constexpr (O.arity == 2) out.set(simd::apply<Op>(a.get<S>(), b.get<S>()));
    if constexpr (O.arity == 3) out.set(simd::apply<Op>(a.get<S>(), b.get<S>(), c.get<S>()));
    if constexpr (O.arity == 4) out.set(simd::apply<Op>(a.get<S>(), b.get<S>(), c.get<S>(), d.get<S>()));
  } else if constexpr (O.code == Code::select) {
    out.set(simd::select(a.get<Bools>(), b.get<P>(), c.get<P>()));
  } else if constexpr (O.code == Code::cast) {
    out.set(simd::convert<TypeOf<O.dtype>>(a.get<PackOf<O.source, N>>()));
  } else if constexpr (O.code == Code::fold_lanes) {
    out.set(simd::fold_lanes<OpWithId<O.op_id>>(a.get<P>()));
  } else if constexpr (Live != all_live) {
    out.set(simd::select(simd::first_lanes<Bools>(Live == some_live ? cursor.count : Live), a.get<P>(), b.get<P>()));
  } else {
    out.set(a.get<P>());
  }
}

/// How an access moves from lane to lane.
enum class Walk : std::uint8_t {
  single,      // outside any vector loop
  repeated,    // stride 0
  contiguous,  // stride 1
  strided,
  unknown,  // a caller's stride, which is worth testing for 1
};

constexpr Walk walk_of(const Sizes& sizes, const Opcode& opcode) {
  if (!opcode.varying) return Walk::single;
  if (opcode.stride == Sizes::zero) return Walk::repeated;
  if (opcode.stride == Sizes::one) return Walk::contiguous;
  return sizes.is_constant(opcode.stride) ? Walk::strided : Walk::unknown;
}

/// Keeps the compiler from working out an address for each lane of each copy ahead of the loop. They would not fit the
/// registers, and would slow down the contiguous case as well.
template <class T>
WEFT_DETAIL_INLINE void forget(T*& address, Index& stride) {
  asm("" : "+r"(address), "+r"(stride));
}

template <class P, Walk W, int Live>
WEFT_DETAIL_INLINE P read_lanes(const typename P::Element* from, [[maybe_unused]] Index stride,
                                [[maybe_unused]] int count) {
  if constexpr (W == Walk::single || W == Walk::repeated) {
    return simd::splat<P>(*from);
  } else if constexpr (W == Walk::contiguous) {
    if constexpr (Live != all_live)
      return simd::load < P, Live != some_live > (from, count);
    else
      return simd::load<P>(from);
  } else {
    if constexpr (W == Walk::unknown) {
      if (stride == 1) return read_lanes<P, Walk::contiguous, Live>(from, 1, count);
      forget(from, stride);
    }
    return simd::load_strided<P>(from, stride, count);
  }
}

template <Walk W, int Live, class P>
WEFT_DETAIL_INLINE void write_lanes(typename P::Element* to, [[maybe_unused]] Index stride, P value,
                                    [[maybe_unused]] int count) {
  if constexpr (W == Walk::single) {
    *to = simd::first(value);
  } else if constexpr (W == Walk::contiguous) {
    if constexpr (Live != all_live)
      simd::store<Live != some_live>(to, value, count);
    else
      simd::store(to, value);
  } else {
    if constexpr (W == Walk::unknown) {
      if (stride == 1) return write_lanes<Walk::contiguous, Live>(to, 1, value, count);
      forget(to, stride);
    }
    simd::store_strided(to, stride, value, count);
  }
}

/// `start`, `start + stride`, ...
template <class P>
WEFT_DETAIL_INLINE P ramp(Index start, Index stride) {
  return simd::apply<prim::Add>(simd::splat<P>(start),
                                simd::apply<prim::Multiply>(simd::iota<P>(), simd::splat<P>(stride)));
}

[[gnu::noinline]] inline void check_each(const Index* indices, int count, Index extent) {
  for (int lane = 0; lane < count; ++lane) checked_index(indices[lane], extent);
}

/// Whether some lane is not in [0, extent). As an unsigned number, a negative one is beyond the end too.
template <class P>
WEFT_DETAIL_INLINE bool is_any_outside(P indices, Index extent) {
  using Unsigned = typename P::template With<std::uint64_t>;
  const Unsigned positions = simd::convert<std::uint64_t>(indices);
  const Unsigned end = simd::splat<Unsigned>(static_cast<std::uint64_t>(extent));
  auto is_beyond = simd::less_equal(end.part[0], positions.part[0]);
  if constexpr (P::parts == 2) is_beyond = is_beyond | simd::less_equal(end.part[1], positions.part[1]);
  return simd::in_any_lane(is_beyond);
}

/// `checked_index` for the first `count` lanes.
template <class P>
WEFT_DETAIL_INLINE P checked_indices(P indices, Index extent, int count) {
  const P zero = simd::splat<P>(0);
  if (count < P::size) indices = simd::select(simd::first_lanes<typename P::template With<bool>>(count), indices, zero);
  if (!is_any_outside(indices, extent)) [[likely]]
    return indices;
  const P wrapped = simd::select(simd::apply<prim::Less>(indices, zero),
                                 simd::apply<prim::Add>(indices, simd::splat<P>(extent)), indices);
  if (is_any_outside(wrapped, extent)) [[unlikely]] {
    Index each[static_cast<unsigned>(P::size)];
    simd::store(each, indices);
    check_each(each, count, extent);
  }
  return wrapped;
}

struct ScatteredOffsets {
  const Index* indices;
  Index scale, stride;
  WEFT_DETAIL_INLINE Index operator[](int lane) const { return indices[lane] * scale + lane * stride; }
};

/// Adds lane by lane, since two lanes may name one element.
template <class P, class Offsets>
WEFT_DETAIL_INLINE void add_each(typename P::Element* to, Offsets offsets, P value, int count) {
  using T = typename P::Element;
  T values[static_cast<unsigned>(P::size)];
  simd::store_to_reload(values, value);
#pragma GCC unroll 8
  for (int lane = 0; lane < count; ++lane) to[offsets[lane]] = prim::Add::fold<T>(to[offsets[lane]], values[lane]);
}

template <Opcode O, int Live, int N>
WEFT_DETAIL_INLINE void execute(const Lanes<N>& /*kernel*/, Cursor cursor, void* array, Index offset,
                                [[maybe_unused]] Slot& out, [[maybe_unused]] Slot& value, Slot& /*b*/, Slot& /*c*/,
                                Slot& /*d*/)
  requires(is_simple_access(O))
{
  using P = PackOf<O.dtype, N>;
  constexpr Index stride = O.stride == Sizes::one ? 1 : 0;
  constexpr Walk walk = !O.varying ? Walk::single : stride == 0 ? Walk::repeated : Walk::contiguous;
  auto* const at = static_cast<TypeOf<O.dtype>*>(array) + (offset + cursor.first * stride);
  const int count = Live == all_live || Live == some_live ? cursor.count : Live;
  if constexpr (O.code == Code::load)
    out.set(read_lanes<P, walk, Live>(at, stride, count));
  else
    write_lanes<walk, Live>(at, stride, value.get<P>(), count);
}

/// Any other load or store. Its last operand is the gathered or scattered position, where there is one.
template <Opcode O, int Live, class Frame>
WEFT_DETAIL_INLINE void execute(Frame& frame, Cursor cursor, void* array, Index offset, [[maybe_unused]] Slot& out,
                                Slot& value, Slot& second, Slot& /*c*/, Slot& /*d*/)
  requires(is_access(O.code) && !is_simple_access(O))
{
  [[maybe_unused]] const Slot& index = O.code == Code::store ? second : value;
  if constexpr (Live != all_live && Live != some_live) cursor.count = Live;
  constexpr int lanes = Frame::lanes;
  constexpr Walk walk = walk_of(Frame::plan.graph.sizes, O);
  constexpr bool is_indexed = O.arity == (O.code == Code::store ? 2 : 1);
  using T = TypeOf<O.dtype>;
  using P = PackOf<O.dtype, lanes>;
  const Index stride = frame.template size<O.stride>();
  if constexpr (O.code == Code::load_panel) {
    array = frame.areas[O.area];
    offset = frame.template size<O.offset>();
  }
  T* const base = static_cast<T*>(array);
  offset += cursor.first * stride;

  if constexpr (O.varying_index) {
    Index each[static_cast<unsigned>(lanes)];
    simd::store_to_reload(each, index.get<PackOf<DType::i64, lanes>>());
    asm("" : "+m"(each));  // Loading each index beats shuffling it out of its register, and the gather instruction.
    const ScatteredOffsets offsets{each, frame.template size<O.scale>(), stride};
    if constexpr (O.code == Code::store)
      add_each(base + offset, offsets, value.get<P>(), cursor.count);
    else
      out.set(
          simd::load_each<P>(base + offset, offsets, cursor.count, std::make_integer_sequence<int, P::part_size>{}));
  } else {
    if constexpr (is_indexed)
      offset += simd::first(index.get<PackOf<DType::i64, lanes>>()) * frame.template size<O.scale>();
    T* const at = base + offset;
    if constexpr (O.code != Code::store && walk == Walk::strided && Live == all_live) {
      out.set(simd::load_channel<P, Frame::plan.graph.sizes[O.stride].value>(at));
    } else if constexpr (O.code != Code::store) {
      out.set(read_lanes<P, walk, Live>(at, stride, cursor.count));
    } else if constexpr (O.op_id == 0 && walk == Walk::contiguous && Live == all_live && O.allocation != none) {
      if ((reinterpret_cast<std::uintptr_t>(at) & frame.bits_against_streaming) == 0) [[unlikely]]
        simd::stream(at, value.get<P>());
      else
        simd::store(at, value.get<P>());
    } else if constexpr (O.op_id == 0) {
      write_lanes<walk, Live>(at, stride, value.get<P>(), cursor.count);
    } else if constexpr (walk == Walk::single || walk == Walk::contiguous) {
      const P sum = simd::apply<prim::Add>(read_lanes<P, walk, Live>(at, stride, cursor.count), value.get<P>());
      write_lanes<walk, Live>(at, stride, sum, cursor.count);
    } else {
      add_each(at, simd::Strided{stride}, value.get<P>(), cursor.count);
    }
  }
}

template <Opcode O, class Frame, int... Channel>
WEFT_DETAIL_INLINE void store_channels(Frame& frame, Cursor cursor, const Slot* const* operands,
                                       std::integer_sequence<int, Channel...> /*channels*/) {
  using P = PackOf<O.dtype, Frame::lanes>;
  if (cursor.count == 0) return;
  const Index offset = frame.template size<O.offset>() + cursor.first * O.arity;
  simd::store_channels<P, O.arity>(static_cast<TypeOf<O.dtype>*>(frame.allocations[O.allocation]) + offset,
                                   {operands[Channel]->template get<P>()...}, cursor.count);
}

template <Opcode O, int Rows, class Frame>
WEFT_DETAIL_INLINE void move_rows(Frame& frame, Cursor cursor) {
  constexpr auto bytes = static_cast<std::size_t>(bytes_of(O.dtype));
  const Index begin = frame.counters[O.depth] = O.in_chunk ? frame.chunk_begin[O.depth] : 0;
  const Index iterations =
      (O.in_chunk ? frame.chunk_end[O.depth] : frame.template size<static_cast<Size>(O.bits)>()) - begin;
  const Index stride = frame.template size<O.stride>();
  // Empty rows may have no address.
  const Index offset = iterations > 0 ? frame.template size<O.offset>() + cursor.first * stride : 0;
  simd::TileMover<bytes, Frame::lanes, Rows, O.pitch, O.code == Code::flush_tile, simd::Native>::move(
      static_cast<std::byte*>(frame.allocations[O.allocation]) + offset * Index{bytes}, stride,
      frame.template size<O.scale>(), cursor.count, iterations,
      frame.areas[O.area] + cursor.copy * Frame::lanes * Index{bytes});
}

/// In a whole iteration, the first copy fetches for all, and the last flushes for all.
template <Opcode O, class Frame>
WEFT_DETAIL_INLINE void move_tile(Frame& frame, Cursor cursor) {
  constexpr auto all = static_cast<int>(O.pitch);
  if (cursor.count == 0) return;
  if (cursor.whole_copies * Frame::lanes != all)
    move_rows<O, Frame::lanes>(frame, cursor);
  else if (cursor.copy == (O.code == Code::fetch_tile ? 0 : cursor.whole_copies - 1))
    move_rows<O, all>(frame, {0, 0, all});
}

constexpr std::uint64_t reciprocal_of(Index period) {
  return ~std::uint64_t{0} / static_cast<std::uint64_t>(period) + 1;
}

/// `value % period` without a division: the product with 2^64 / period wraps to the fraction of a period that is left.
/// It is exact while `value * period` is below 2^62.
WEFT_DETAIL_INLINE Index remainder_by(Index value, Index period, std::uint64_t reciprocal) {
  const std::uint64_t fraction = (static_cast<std::uint64_t>(value) * reciprocal >> 32U) + 1;
  return static_cast<Index>(fraction * static_cast<std::uint64_t>(period) >> 32U);
}

template <Opcode O, class Frame>
WEFT_DETAIL_INLINE void repeat_row(Frame& frame) {
  using T = TypeOf<O.dtype>;
  constexpr Index length = Frame::program.areas[O.area].iterations;
  constexpr Index longest = Frame::plan.graph.sizes.value_or(O.period, FlatRows::longest);
  const Index period = frame.template size<O.period>();
  frame.reciprocals[O.area] = 0;
  if (frame.template size<O.scale>() == 0) return;
  frame.reciprocals[O.area] = reciprocal_of(period);
  Index& column = frame.counters[O.depth] = 0;
  for (Index at = 0; at < period + (length - longest); ++at, column = column + 1 == period ? 0 : column + 1)
    reinterpret_cast<T*>(frame.areas[O.area])[at] =
        static_cast<const T*>(frame.allocations[O.allocation])[frame.template size<O.offset>()];
}

template <Opcode O, int Live, class Frame>
WEFT_DETAIL_INLINE void execute(Frame& frame, [[maybe_unused]] Cursor cursor, void* /*array*/, Index /*offset*/,
                                [[maybe_unused]] Slot& out, [[maybe_unused]] Slot& a, [[maybe_unused]] Slot& b,
                                [[maybe_unused]] Slot& c, [[maybe_unused]] Slot& d)
  requires(!is_pure(O.code) && !is_access(O.code))
{
  using P = PackOf<O.dtype, Frame::lanes>;
  if constexpr (O.code == Code::position) {
    const Index stride = frame.template size<O.stride>();
    out.set(ramp<P>(frame.template size<O.offset>() + cursor.first * stride, stride));
  } else if constexpr (O.code == Code::index) {
    const Index extent = frame.template size<O.offset>();
    if constexpr (O.varying)
      out.set(checked_indices(a.get<P>(), extent, cursor.count));
    else
      out.set(simd::splat<P>(checked_index(simd::first(a.get<P>()), extent)));
  } else if constexpr (O.code == Code::store_channels) {
    const Slot* const operands[]{&a, &b, &c, &d};
    store_channels<O>(frame, cursor, operands, Upto<O.arity>{});
  } else if constexpr (O.code == Code::product) {
    fill_panel<O>(frame);
  } else if constexpr (O.code == Code::fetch_tile || O.code == Code::flush_tile) {
    move_tile<O>(frame, cursor);
  } else if constexpr (O.code == Code::repeat_row) {
    repeat_row<O>(frame);
  } else if constexpr (O.code == Code::load_repeated) {
    const Index column =
        remainder_by(frame.counters[O.depth], frame.template size<O.period>(), frame.reciprocals[O.area]);
    out.set(simd::load<P>(reinterpret_cast<TypeOf<O.dtype>*>(frame.areas[O.area]) + column + cursor.first));
  } else {
    static_assert(O.code == Code::spill || O.code == Code::reload);
    constexpr Walk walk = O.varying ? Walk::contiguous : Walk::single;
    Index iteration = frame.counters[O.depth];
    if constexpr (O.in_chunk) iteration -= frame.chunk_begin[O.depth];
    auto* const at =
        reinterpret_cast<TypeOf<O.dtype>*>(frame.areas[O.area]) + iteration * O.pitch + cursor.copy * Frame::lanes;
    if constexpr (O.code == Code::spill)
      write_lanes<walk, all_live>(at, 1, a.get<P>(), Frame::lanes);
    else
      out.set(read_lanes<P, walk, all_live>(at, 1, Frame::lanes));
  }
}

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail
