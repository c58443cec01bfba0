// Picks one channel out of interleaved elements by shuffles, which beats loading them one by one.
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
      return raw::read<Vector<T, 16>>(from);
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
    return __builtin_shufflevector(a, b, source(Lane)...);
  }
};

}  // namespace WEFT_DETAIL_ARCH
}  // namespace weft::detail::simd::raw
