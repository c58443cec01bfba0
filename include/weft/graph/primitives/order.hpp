// The routines that put positions in order of their elements: all of them, or only those of the greatest few.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/graph/build/axes.hpp"
#include "weft/graph/primitives/lines.hpp"
#include "weft/graph/primitives/traits.hpp"

namespace weft::detail {

/// How many bytes of `sort_key` an element type uses.
template <class T>
inline constexpr int key_bytes = std::is_class_v<T> ? 4 : int{sizeof(T)};

/// An unsigned number that orders as `x` does, with the two zeros equal and every NaN last.
template <class T>
constexpr std::uint64_t sort_key(T x) {
  constexpr std::uint64_t sign = std::uint64_t{1} << (8 * key_bytes<T> - 1);
  constexpr std::uint64_t all = sign | (sign - 1);
  if constexpr (std::is_class_v<T>) {
    return sort_key(static_cast<float>(x));
  } else if constexpr (std::is_floating_point_v<T>) {
    const std::uint64_t bits = std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(x + T{});
    const std::uint64_t key = bits ^ (sign | (all * (bits / sign)));
    return x == x ? key : all;  // NOLINT(misc-redundant-expression)
  } else {
    return (static_cast<std::uint64_t>(x) ^ (std::is_signed_v<T> ? sign : 0)) & all;
  }
}

/// No two of one line are equal, so any sort of them is a stable sort of the elements.
template <class Arch>
struct Keyed {
  std::uint64_t key;
  Index position;

  friend bool operator<(const Keyed& a, const Keyed& b) {
    return a.key != b.key ? a.key < b.key : a.position < b.position;
  }
};

// These three stay out of line, so that element types share them: a session builds the routines for all 13.

template <class Entry>
[[gnu::noinline]] Entry* comparison_sort(Entry* entries, Index count) {
  std::sort(entries, entries + count);
  return entries;
}

/// Moves the `k` least entries to the front, and returns the greatest key among those.
template <class Entry>
[[gnu::noinline]] std::uint64_t keep_least(Entry* entries, Index count, Index k) {
  std::nth_element(entries, entries + k - 1, entries + count);
  return entries[k - 1].key;
}

/// Sorts entries that are in order of position, a byte of the key at a time. `spare` is as long as `entries`, and the
/// result is in whichever of them it returns.
template <int Bytes, class Entry>
[[gnu::noinline]] Entry* radix_sort(Entry* entries, Entry* spare, Index count) {
  const auto digit = [](const Entry& entry, int byte) { return entry.key >> (8 * byte) & 255U; };
  Index places[Bytes][256]{};
  for (Index i = 0; i < count; ++i)
    for (int byte = 0; byte < Bytes; ++byte) ++places[byte][digit(entries[i], byte)];
  for (int byte = 0; byte < Bytes; ++byte) {
    if (places[byte][digit(entries[0], byte)] == count) continue;
    Index total = 0;
    for (Index& place : places[byte]) total += std::exchange(place, total);
    for (Index i = 0; i < count; ++i) spare[places[byte][digit(entries[i], byte)]++] = entries[i];
    std::swap(entries, spare);
  }
  return entries;
}

/// Calls `order(key, length, scratch, kept)` for each line, and writes out the first `kept` positions that it returns.
/// The setting is the axis, and the second operand has room for `2 * kept` entries.
template <class T, class Arch, class Order>
void order_lines(const RoutineCall& call, Order order) {
  const Lines from(call.operands[0].dims, static_cast<int>(call.setting));
  const Lines to(call.result.dims, static_cast<int>(call.setting));
  for (Index line = 0; line < to.count() && to.length > 0; ++line) {
    const T* const x = static_cast<const T*>(call.operands[0].data) + from.start(line);
    const auto key = [x, step = from.inner](Index position) { return sort_key(x[position * step]); };
    const Keyed<Arch>* const sorted =
        order(key, from.length, static_cast<Keyed<Arch>*>(call.operands[1].data), to.length);
    Index* const positions = static_cast<Index*>(call.result.data) + to.start(line);
    for (Index i = 0; i < to.length; ++i) positions[i * to.inner] = sorted[i].position;
  }
}

/// Whether a call is one that `order_lines` can take.
constexpr bool fits_ordering(const RoutineCall& call) {
  const Dims& dims = call.operands[0].dims;
  const RoutineCall::Array& scratch = call.operands[1];
  if (call.setting >= static_cast<Bits>(dims.rank)) return false;
  const auto axis = static_cast<int>(call.setting);
  const Index kept = call.result.dims[axis];
  return call.result.dtype == DType::i64 && kept <= dims[axis] && call.result.dims == with_extent(dims, axis, kept) &&
         scratch.is_scratch && scratch.dtype == DType::i64 && scratch.dims == Dims{kept, 4};
}

/// The base of the routines that call `order_lines`.
struct OrderingRoutine {
  static constexpr Bits on_batch(Bits setting) { return setting + 1; }

  static constexpr Node scratch(Graph& graph, const Node& routine) {
    const bool has_that_axis =
        routine.setting() < static_cast<Bits>(routine.shape.rank);  // `fits` refuses it otherwise
    const Size kept = has_that_axis ? routine.shape[static_cast<int>(routine.setting())] : Sizes::one;
    return {.kind = Kind::uninitialized, .dtype = DType::i64, .shape = {kept, graph.sizes.constant(4)}};
  }
};

namespace prim {

struct Argsort : OrderingRoutine, OnAnyType {
  static constexpr const char* name = "argsort";
  static constexpr bool may_fail = false;
  static constexpr const char* hlo =
      "sort.LT.TOTALORDER(select(compare.NE($0, $0), nan, select(compare.EQ($0, 0), 0, $0)))";
  static constexpr const char* hlo_integer = "sort.LT($0)";

  static constexpr bool fits(const RoutineCall& call) {
    return fits_ordering(call) && call.result.dims == call.operands[0].dims;
  }

  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    order_lines<T, Arch>(call, [](auto key, Index length, auto* entries, Index /*kept*/) {
      for (Index i = 0; i < length; ++i) entries[i] = {key(i), i};
      // Each byte costs a pass over 256 counters, which a short line does not repay.
      if (length > 12 * key_bytes<T>) return radix_sort<key_bytes<T>>(entries, entries + length, length);
      return comparison_sort(entries, length);
    });
  }
};

struct ArgTopK : OrderingRoutine, OnAnyType {
  static constexpr const char* name = "top_k";
  static constexpr bool may_fail = false;
  static constexpr const char* hlo =
      "sort.GT.TOTALORDER(select(compare.NE($0, $0), nan, select(compare.EQ($0, 0), 0, $0)))";
  static constexpr const char* hlo_integer = "sort.GT($0)";

  static constexpr bool fits(const RoutineCall& call) { return fits_ordering(call); }

  /// Collects what beats the k-th best so far, and drops the worse half whenever it holds 2k. That takes linear time
  /// even on rising input.
  template <class T, class Arch>
  static void run(const RoutineCall& call) {
    order_lines<T, Arch>(call, [](auto key, Index length, auto* entries, Index k) {
      Index held = 0;
      Index next = 0;
      const auto keep_best = [&] { return keep_least(entries, std::exchange(held, k), k); };
      for (; next < std::min(length, 2 * k); ++next) entries[held++] = {~key(next), next};
      for (std::uint64_t bar = keep_best(); next < length; ++next) {
        const std::uint64_t candidate = ~key(next);
        if (candidate >= bar) continue;
        entries[held++] = {candidate, next};
        if (held == 2 * k) bar = keep_best();
      }
      keep_best();
      return comparison_sort(entries, k);
    });
  }
};

}  // namespace prim

/// The first `kept` positions along `axis` in `Routine`'s order. The caller sees to it that there are as many.
template <class Routine>
constexpr Value ordered_positions(Value x, int axis, Size kept) {
  return routine<Routine>(DType::i64, with_extent(x.shape(), axis, kept), static_cast<Bits>(axis), x);
}

}  // namespace weft::detail
