// Reads and writes interleaved channels by shuffles, which beats going element by element.
#pragma once

#include <cstddef>
#include <utility>

#include "weft/base/config.hpp"
#include "weft/base/shape.hpp"
#include "weft/simd/bytes.hpp"

namespace weft::detail::simd::raw {
inline namespace WEFT_DETAIL_ARCH {

/// Reads `Count` elements that lie `Stride` apart. Shuffles are cheapest within 16 bytes, so each 16 bytes of the
/// result come from two loads: one that begins at their first element, and one that ends at their last.
template <class T, int Count, Index Stride>
class ChannelReader {
  static constexpr int loaded = 16 / sizeof(T);
  static constexpr int wanted = Count < loaded ? Count : loaded;
  static constexpr int pieces = Count / wanted;
  /// Where the second load begins.
  static constexpr Index second = Stride > 0 && Stride < loaded ? (wanted - 1) * Stride + 1 - loaded : -1;

 public:
  /// Whether the loads stay between the first element and the last, and miss none.
  static constexpr bool is_possible = second >= 0 && (loaded + Stride - 1) / Stride * Stride >= second;

  WEFT_DETAIL_INLINE static auto read(const void* from) {
    const auto* const first = static_cast<const std::byte*>(from);
    return pick(stack<pieces>(first), stack<pieces>(first + second * Index{sizeof(T)}),
                std::make_integer_sequence<int, pieces * loaded>{});
  }

 private:
  template <int Pieces>
  WEFT_DETAIL_INLINE static auto stack(const std::byte* from) {
    if constexpr (Pieces == 1)
      return raw::read<Builtin<T, 16>>(from);
    else
      return join(stack<Pieces / 2>(from), stack<Pieces / 2>(from + Pieces / 2 * Stride * 16));
  }

  /// Lanes past the wanted ones repeat them.
  static constexpr int source(int lane) {
    const auto at = static_cast<int>(lane % wanted * Stride);
    return lane / loaded * loaded + (at < loaded ? at : pieces * loaded + at - static_cast<int>(second));
  }

  template <class V, int... Lane>
  WEFT_DETAIL_INLINE static V pick(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
    return WEFT_DETAIL_SHUFFLE(a, b, source(Lane)...);
  }
};

/// Writes `Count` registers so that their lanes take turns. Again each shuffle stays within 16 bytes.
template <class V, int Count, class = std::make_integer_sequence<int, lane_count<V>>>
class ChannelWriter;

template <class V, int Count, int... Lane>
class ChannelWriter<V, Count, std::integer_sequence<int, Lane...>> {
 public:
  template <int Part = 0>
  WEFT_DETAIL_INLINE static void write(void* to, const V* channels) {
    V mixed = mix<Part, 0>(channels[0], channels[1]);
    if constexpr (Count == 3)
      mixed =
          WEFT_DETAIL_SHUFFLE(mixed, channels[2], (channel(Part, Lane) < 2 ? Lane : lanes + element(Part, Lane))...);
    if constexpr (Count == 4)
      mixed = WEFT_DETAIL_SHUFFLE(mixed, (mix<Part, 2>(channels[2], channels[3])),
                                  (channel(Part, Lane) < 2 ? Lane : lanes + Lane)...);
    spread(static_cast<std::byte*>(to) + 16 * Part, mixed);
    if constexpr (Part + 1 < Count) write<Part + 1>(to, channels);
  }

 private:
  static constexpr int lanes = sizeof...(Lane);
  static constexpr int piece = 16 / sizeof(LaneOf<V>);

  // Each 16 bytes of the channels make `Count` parts of 16 bytes. These say where a lane of a part comes from.
  static constexpr int channel(int part, int lane) { return (part * piece + lane % piece) % Count; }
  static constexpr int element(int part, int lane) {
    return lane / piece * piece + (part * piece + lane % piece) / Count;
  }

  /// The lanes that come from the channels `First` and `First + 1`.
  template <int Part, int First>
  WEFT_DETAIL_INLINE static V mix(V a, V b) {
    return WEFT_DETAIL_SHUFFLE(
        a, b, (channel(Part, Lane) == First + 1 ? lanes + element(Part, Lane) : element(Part, Lane))...);
  }

  template <class Pieces>
  WEFT_DETAIL_INLINE static void spread(std::byte* to, Pieces pieces) {
    if constexpr (sizeof(Pieces) == 16) {
      raw::write(to, pieces);
    } else {
      spread(to, low_half(pieces));
      spread(to + sizeof(Pieces) / 2 * Count, high_half(pieces));
    }
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::simd::raw
